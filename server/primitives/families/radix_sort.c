#include "server/primitives/families/common.h"

static const Option layout = {
    "layout",
    OPTION_CHOICE,
    "The arrangement of the sorted tile; the input is always blocked.",
    .device_enum = "Arrangement",
    .choices = (const Choice[]){{.name = "blocked"}, {.name = "striped"}, {0}},
};

static int64_t key_width(const Primitive *primitive)
{
    return 8 * primitive->shape.dtype.size;
}

static const Range range_end_bit = {"past begin_bit, up to the key's width", 1, key_width,
                                    .absent_is_highest = true};

static const Param begin_bit = {"begin_bit", "The lowest bit to sort by.", .range = &range_begin_bit,
                                .optional = true};
static const Param end_bit = {"end_bit", "One past the highest bit to sort by.", .range = &range_end_bit,
                              .optional = true};

const Family radix_sort_family = {
    .op = "radix_sort",
    .summary = "Sorts a tile in place by the bits of its keys; stable.",
    .example = "{'op': 'radix_sort', 'dtype': 'uint32', 'block_dim': 128, 'items_per_thread': 4, "
               "'value_dtype': 'int32'}",
    .own = {"own/sort.cuh", "own::RadixSort"},
    .cub = {"cub/radix_sort.cuh", "RadixSort"},
    .cub_needs = IS_THE_BLOCK,
    .needs = SHARES_TILE,
    .dtypes = KINDS_ORDERED,
    .max_tile = RADIX_MAX_TILE,
    .options = {&option_descending, &option_value_dtype, &layout},
    .params = {&param_keys, &param_values, &param_valid_items, &begin_bit, &end_bit},
};
