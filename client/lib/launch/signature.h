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
    PART_HALVES,
    PART_WORKSPACE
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
    const cJSON *extents; /* for each axis a number or null; NULL if any shape will do */
    bool is_dropped;      /* the machine code has no parameter for it */
} Param;

/* Its strings point into the manifest. */
typedef struct Signature {
    CoopKernelInfo info;
    Param *params;
    size_t slots; /* the parameters that the machine code has */
    /* Of a kernel that sums its rows: the bytes for each block, and the slot that takes their address. */
    size_t workspace_bytes, zeroed_bytes, workspace_slot;
    bool is_cooperative, needs_dynamic_shared;
    int carveout;      /* or -1 */
    const char *fault; /* why it cannot be launched, or NULL */
} Signature;

/* False without memory. Either way `params` is the caller's to free. */
bool signature_read(const cJSON *manifest, const cJSON *json, Signature *signature);
