#include "server/primitives/families/common.h"

static const Option mode = {
    "mode",
    OPTION_CHOICE,
    "Whether the greatest or the least keys are best.",
    .device_enum = "TopKMode",
    .choices = (const Choice[]){{.name = "max"}, {.name = "min"}, {0}},
};

static const Option sorted = {"sorted", OPTION_FLAG,
                              .summary = "Whether the best key comes first, and ties in their order."};

static const DeviceCode *variant(const Primitive *primitive)
{
    static const DeviceCode in_order = {"own/sorted_topk.cuh", "own::SortedTopK"};
    return primitive_value(primitive, "sorted")->number || group_can(primitive->shape.group, IN_ONE_WARP)
               ? &in_order
               : NULL;
}

static const Param k = {"k", "How many keys to select.", .range = &range_tile};

const Family topk_family = {
    .op = "topk",
    .summary = "Moves the best k keys to the front of the tile.",
    .example =
        "{'op': 'topk', 'dtype': 'float32', 'block_dim': 128, 'items_per_thread': 4, 'value_dtype': 'int32'}",
    .own = {"own/topk.cuh", "own::TopK"},
    .variant = variant,
    .needs = SHARES_TILE,
    .dtypes = KINDS_ORDERED,
    .max_tile = RADIX_MAX_TILE,
    .options = {&mode, &option_value_dtype, &sorted},
    .params = {&param_keys, &param_values, &k, &param_valid_items, &param_begin_bit, &param_end_bit},
};
