/* The dtypes that are numbers, and how an argument becomes one. */
#pragma once

#include "proto/base.h"

#include <coopclient.h>

typedef enum NumberKind {
    NUMBER_BOOL,
    NUMBER_SIGNED,
    NUMBER_UNSIGNED,
    NUMBER_FLOAT,
    NUMBER_COMPLEX
} NumberKind;

typedef struct Number {
    const char *dtype;
    NumberKind kind;
    unsigned size;
    /* Of a float that C lacks. */
    unsigned fraction_bits;
    unsigned overflow; /* the bits of what a value too large becomes */
} Number;

enum { NUMBER_LARGEST = 16 };

/* NULL for any other dtype, and for NULL. */
const Number *number_named(const char *dtype);
const Number *number_sized(NumberKind kind, size_t size);

/* Converts as C would, except where that loses more than a float's last bits. Returns why not, or NULL. */
const char *number_convert(const CoopArgument *argument, const Number *number, void *bytes);
