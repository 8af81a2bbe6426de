#include "server/primitives/families/common.h"

static bool suits_cub(const Primitive *primitive)
{
    return shape_halves_evenly(&primitive->shape);
}

/* One family under two names. A request's digest has the name, so neither can be an alias of the other. */
#define SORT_FAMILY(name, about)                                                                             \
    {                                                                                                        \
        .op = (name), .summary = (about),                                                                    \
        .example = "{'op': '" name "', 'dtype': 'float32', 'block_dim': 128, 'items_per_thread': 4, "        \
                   "'value_dtype': 'int32'}",                                                                \
        .own = {"own/sort.cuh", "own::Sort"}, .cub = {"cub/merge_sort.cuh", "MergeSort"},                    \
        .suits_cub = suits_cub, .needs = IN_ONE_BLOCK,                                                       \
        .options = {&option_descending, &option_value_dtype, &option_comparator},                            \
        .params = {&param_keys, &param_values, &param_valid_items, &param_state},                            \
    }

const Family sort_family = SORT_FAMILY("sort", "Sorts a tile in place; stable, with NaN the greatest.");
const Family merge_sort_family = SORT_FAMILY("merge_sort", "The same as sort, under cuda.coop's name.");
