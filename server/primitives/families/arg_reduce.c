#include "server/primitives/families/common.h"

static const Option which = {
    "operator",
    OPTION_CHOICE,
    "Whether to find the greatest item or the least.",
    .device_name = "mode",
    .device_enum = "TopKMode",
    .choices = (const Choice[]){{.name = "max"}, {.name = "min"}, {0}},
};

static const Param result = {"result",
                             "The greatest or least valid item, or a NaN; left alone if there are none.",
                             .direction = DIRECTION_OUT, .extent = &extent_one};
static const Param found = {"index", "Its place in the tile; of equal items, the least.", "int64",
                            DIRECTION_OUT, .extent = &extent_one};
static const Param indices = {"indices", "One for each item, in place of its place in the tile.", "int64",
                              .extent = &extent_items, .optional = true};

const Family arg_reduce_family = {
    .op = "arg_reduce",
    .summary = "Finds a tile's greatest or least item, and where it is.",
    .example = "{'op': 'arg_reduce', 'dtype': 'float32', 'block_dim': 128, 'items_per_thread': 4}",
    .own = {"own/arg_reduce.cuh", "own::ArgReduce"},
    .only_shuffles = true,
    .dtypes = KINDS_ORDERED,
    .options = {&which},
    .params = {&param_items, &result, &found, &param_valid_items, &indices},
};
