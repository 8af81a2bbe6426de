/* One of a manifest's `kernels`, read into what the launcher checks and packs by. */
#pragma once

#include "client/lib/launch/numbers.h"
#include "proto/json.h"

/* What a word of `passed_as` stands for. */
typedef enum Part {
    PART_ZERO,
    PART_DATA,
    PART_COUNT,
    PART_ITEM_SIZE,
    PART_SHAPE,
    PART_STRIDES,
    PART_HALVES
} Part;

enum { MOST_PARTS = 8, MOST_AXES = 64 };

typedef struct Param {
    CoopKernelParamInfo info;
    const Number *number; /* of a value, if it is one */
    bool takes_any_dtype;
    int rank;    /* or -1 for any */
    char layout; /* 'C', 'F', or 'A' for any strides */
    int64_t stride_unit;
    Part parts[MOST_PARTS];
    int part_count;
    bool is_dropped; /* the machine code has no parameter for it */
} Param;

/* Its strings point into the manifest. */
typedef struct Signature {
    CoopKernelInfo info;
    Param *params;
    size_t slots; /* the parameters that the machine code has */
    bool is_cooperative, needs_dynamic_shared;
    int carveout;      /* or -1 */
    const char *fault; /* why it cannot be launched, or NULL */
} Signature;

/* False without memory. Either way `params` is the caller's to free. */
bool signature_read(const cJSON *manifest, const cJSON *json, Signature *signature);
