#include "server/primitives/families/common.h"

static const Option mode = {
    "mode",
    OPTION_CHOICE,
    "Whether the items that are not flagged are dropped, or follow the others.",
    .device_enum = "SelectMode",
    .choices = (const Choice[]){{.name = "select"}, {.name = "partition"}, {0}},
};

static const Param flags = {"flags", "Not 0 for an item to select.", "int32", .extent = &extent_items,
                            .flags = true};
static const Param count = {"count", "How many valid items are flagged, in every thread.", "int32",
                            DIRECTION_OUT, .extent = &extent_one};
static const Param values = {"values", "This thread's values, which move with their items.", "value_dtype",
                             .extent = &extent_items, .when = "value_dtype"};
static const Param value_results = {"value_results", "The values of the results; may be values itself.",
                                    "value_dtype",   DIRECTION_OUT,
                                    &extent_items,   .when = "value_dtype"};

const Family select_family = {
    .op = "select",
    .summary = "Moves the flagged items to the front of the tile, in order.",
    .example = "{'op': 'select', 'dtype': 'float32', 'block_dim': 128, 'items_per_thread': 4}",
    .own = {"own/select.cuh", "own::Select"},
    .needs = SHARES_TILE,
    .options = {&mode, &option_value_dtype},
    .params = {&param_items, &flags, &param_results, &count, &values, &value_results, &param_valid_items},
};
