/* The types of items. */
#pragma once

#include "proto/digest.h"
#include "proto/fields.h"

enum { DTYPE_MAX_SIZE = 1024, DTYPE_MAX_ALIGN = 16 };

/* Bits, so that a rule can name a set of kinds. */
typedef enum DtypeKind {
    KIND_SIGNED = 1 << 0,
    KIND_UNSIGNED = 1 << 1,
    KIND_BOOL = 1 << 2,
    KIND_FLOAT = 1 << 3,
    KIND_COMPLEX = 1 << 4,
    KIND_OPAQUE = 1 << 5,
    KIND_FLOAT8 = 1 << 6, /* only ever in memory, so in none of the sets but KINDS_IN_MEMORY */
    KIND_FLOAT4 = 1 << 7, /* likewise; its size is that of two items */

    KINDS_INTEGER = KIND_SIGNED | KIND_UNSIGNED,
    KINDS_BITWISE = KINDS_INTEGER | KIND_BOOL,
    KINDS_REAL = KINDS_INTEGER | KIND_FLOAT,
    KINDS_ORDERED = KINDS_BITWISE | KIND_FLOAT,
    KINDS_NUMERIC = KINDS_ORDERED | KIND_COMPLEX,
    KINDS_IN_MEMORY = KINDS_NUMERIC | KIND_FLOAT8 | KIND_FLOAT4,
    KINDS_ALL = KINDS_NUMERIC | KIND_OPAQUE,
} DtypeKind;

typedef struct Dtype {
    const char *name; /* NULL for no dtype at all */
    DtypeKind kind;
    unsigned size;
    unsigned align;
    const char *device_type; /* NULL if opaque */
} Dtype;

/* For a canonical name. */
Dtype dtype_named(const char *name);
bool dtype_equal(const Dtype *a, const Dtype *b);

/* Leaves `dtype` alone if the member is absent. An unknown name is answered with `suggested`, or 0 for all.
 */
bool dtype_read(const CoopFields *fields, const char *name, DtypeKind suggested, Dtype *dtype);
void dtype_describe(const Dtype *dtype, CoopJsonWriter *json, cJSON *parent, const char *name);
void dtype_hash(const Dtype *dtype, CoopHasher *hasher);

/* Appends the name of each dtype among `kinds` to a JSON array. */
void dtype_list(DtypeKind kinds, CoopJsonWriter *json, cJSON *array);
/* For a message: "an integer or bool". */
const char *dtype_kinds_phrase(DtypeKind kinds);

/* Appends the type's name in coopd's device code. */
void dtype_print_device_type(const Dtype *dtype, CoopBytes *text);
/* What a pointer to it points at in a declaration: "void" where C++ has no such type, so any will do. */
const char *dtype_declared_type(const Dtype *dtype);
