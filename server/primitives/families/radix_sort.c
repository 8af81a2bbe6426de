#include "server/primitives/families/common.h"

static const Option layout = {
    "layout",
    OPTION_CHOICE,
    "The arrangement of the sorted tile; the input is always blocked.",
    .device_enum = "Arrangement",
    .choices = (const Choice[]){{.name = "blocked"}, {.name = "striped"}, {0}},
};

static bool suits_cub(const Primitive *primitive)
{
    return group_can(primitive->shape.group, IS_THE_BLOCK);
}

const Family radix_sort_family = {
    .op = "radix_sort",
    .summary = "Sorts a tile in place by the bits of its keys; stable.",
    .example = "{'op': 'radix_sort', 'dtype': 'uint32', 'block_dim': 128, 'items_per_thread': 4, "
               "'value_dtype': 'int32'}",
    .own = {"own/sort.cuh", "own::RadixSort"},
    .cub = {"cub/radix_sort.cuh", "RadixSort"},
    .suits_cub = suits_cub,
    .needs = SHARES_TILE,
    .dtypes = KINDS_ORDERED,
    .max_tile = RADIX_MAX_TILE,
    .options = {&option_descending, &option_value_dtype, &layout},
    .params = {&param_keys, &param_values, &param_valid_items, &param_begin_bit, &param_end_bit},
};
