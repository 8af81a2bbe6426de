/* Holds arguments to a kernel's parameters, and lays them out as the driver takes them. It needs no GPU. */
#pragma once

#include "client/lib/error.h"
#include "client/lib/launch/signature.h"

typedef union Slot {
    int64_t integer;
    void *address;
    char bytes[NUMBER_LARGEST];
} Slot;

/* The bytes that an array's items lie in. */
typedef struct Span {
    char *start;
    size_t size;
} Span;

bool argument_is_array(const CoopArgument *argument);
/* For an array that has been checked. */
Span argument_span(const CoopArgument *argument);

/* `slots` and `pointers` have room for the signature's slots. An array's `data` is passed as it is. */
CoopError *pack_arguments(const Signature *signature, const CoopArgument *arguments, int count, Slot *slots,
                          void **pointers);

/* Names the kernel and its parameter, and then says `format`. */
CoopError *refuse_argument(const Signature *signature, int place, const char *format, ...) PRINTF_LIKE(3);
