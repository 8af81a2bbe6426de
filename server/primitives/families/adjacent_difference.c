#include "server/primitives/families/common.h"

static const Option mode = {
    "mode",
    OPTION_CHOICE,
    "Which neighbour is subtracted.",
    .device_enum = "DifferenceMode",
    .choices = (const Choice[]){{.name = "left"}, {.name = "right"}, {0}},
};

static const Option difference = {
    "operator",
    OPTION_OPERATOR,
    "subtract, or {\"symbol\": NAME} for a function of (current, neighbour).",
    .choices = (const Choice[]){{"subtract", .dtypes = KINDS_NUMERIC}, {0}},
};

static const Param predecessor = {"predecessor",         "The left neighbour of the first item.",
                                  .extent = &extent_one, .optional = true,
                                  .when = "mode",        .when_choices = {"left"}};
static const Param successor = {"successor",           "The right neighbour of the last valid item.",
                                .extent = &extent_one, .optional = true,
                                .when = "mode",        .when_choices = {"right"}};

const Family adjacent_difference_family = {
    .op = "adjacent_difference",
    .summary = "Subtracts from each item its neighbour; an item without one is copied.",
    .example = "{'op': 'adjacent_difference', 'dtype': 'int32', 'block_dim': 128, 'items_per_thread': 4, "
               "'with': ['predecessor']}",
    .own = {"own/adjacent_difference.cuh", "own::AdjacentDifference"},
    .needs = IS_THE_BLOCK,
    .options = {&mode, &difference},
    .params = {&param_items, &param_results, &param_valid_items, &predecessor, &successor, &param_state},
};
