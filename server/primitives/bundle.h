/* The inside of a Bundle, for the planner. */
#pragma once

#include "server/primitives/primitive.h"
#include "server/primitives/primitives.h"

typedef enum Abi { ABI_C, ABI_NUMBA } Abi;
extern const char *const abi_names[];

/* A function that the caller must define. */
typedef struct Extern {
    const char *symbol;
    const Option *option; /* the first that names it */
    Dtype operand;
    Dtype result;
    bool has_state;
} Extern;

typedef struct Member {
    Primitive primitive;
    CoopDigest digest;
} Member;

struct Bundle {
    Abi abi;
    unsigned block_threads; /* 0 if there is neither a primitive nor a block_dim */
    bool has_rows;
    Extern *externs; /* each once, in the order of first use */
    size_t extern_count;
    size_t count;
    Member members[];
};
