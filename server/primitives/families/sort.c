#include "server/primitives/families/common.h"

const Family sort_family = {
    .op = "sort",
    .summary = "Sorts a tile of any size in place; stable, with NaN the greatest.",
    .example =
        "{'op': 'sort', 'dtype': 'float32', 'block_dim': 128, 'items_per_thread': 4, 'value_dtype': 'int64'}",
    .own = {"own/sort.cuh", "own::Sort"},
    .needs = IN_ONE_BLOCK,
    .options = {&option_descending, &option_value_dtype, &option_comparator},
    .params = {&param_keys, &param_values, &param_valid_items, &param_state},
};
