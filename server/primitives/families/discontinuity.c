#include "server/primitives/families/common.h"

static const Option mode = {
    "mode",
    OPTION_CHOICE,
    "Whether to flag the first item of each run, the last, or both.",
    .device_enum = "DiscontinuityMode",
    .choices = (const Choice[]){{.name = "heads"}, {.name = "tails"}, {.name = "heads_and_tails"}, {0}},
};

#define FOR_HEADS .when = "mode", .when_choices = {"heads", "heads_and_tails"}
#define FOR_TAILS .when = "mode", .when_choices = {"tails", "heads_and_tails"}

static const Param heads = {
    "heads", "1 for an item that begins a run, else 0.", "int32", DIRECTION_OUT, &extent_items, FOR_HEADS};
static const Param tails = {
    "tails", "1 for an item that ends a run, else 0.", "int32", DIRECTION_OUT, &extent_items, FOR_TAILS};
static const Param predecessor = {"predecessor", "The item before the tile.", .extent = &extent_one,
                                  .optional = true, FOR_HEADS};
static const Param successor = {"successor", "The item after the tile.", .extent = &extent_one,
                                .optional = true, FOR_TAILS};

const Family discontinuity_family = {
    .op = "discontinuity",
    .summary = "Flags where runs of equal items begin and end.",
    .example = "{'op': 'discontinuity', 'dtype': 'int32', 'block_dim': 128, 'items_per_thread': 4, 'mode': "
               "'heads_and_tails'}",
    .own = {"own/discontinuity.cuh", "own::Discontinuity"},
    .needs = IS_THE_BLOCK,
    .options = {&mode, &option_predicate},
    .params = {&param_items, &heads, &tails, &predecessor, &successor, &param_state},
};
