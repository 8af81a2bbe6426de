#include "server/primitives/families/rows.h"

static const Option k = {"k",         OPTION_NUMBER,       "How many items to select.", .required = true,
                         .lowest = 1, .highest = ROW_MAX_K};
static const Option mode = {"mode", OPTION_CHOICE, "Whether the greatest or the least items are best.",
                            .device_enum = "TopKMode",
                            .choices = (const Choice[]){{.name = "max"}, {.name = "min"}, {0}}};
static const Option sorted = {
    "sorted", OPTION_FLAG, "Whether the best item comes first, and ties in their order.", .fallback = true};

static const Param best = {"partial", "From topk, after its pass.", .extent = &extent_partial,
                           .untyped = true};
static const Param values = {"values", "This thread's items of the tile.", .direction = DIRECTION_OUT,
                             .extent = &extent_items};
static const Param indices = {"indices", "Their columns. Past the end of a short row, -1.", "int64",
                              DIRECTION_OUT, .extent = &extent_items};

const Family row_topk_family = {
    .op = "topk",
    .summary = "Finds a row's best k items, and keeps them for read_topk.",
    .example = ROW_EXAMPLE("'op': 'topk', 'dtype': 'float32', 'k': 50"),
    .own = {"row/topk.cuh", "row::TopK"},
    .needs = IS_A_ROW,
    .on_row = ROW_SELECTS,
    .dtypes = KINDS_ORDERED,
    .options = {&k, &mode, &sorted, &option_reverse_pass},
    .params = {&param_row, &param_tile, &param_items, &param_partial},
};

const Family read_topk_family = {
    .op = "read_topk",
    .summary = "Gives one tile of the row of k that topk has found.",
    .example = ROW_EXAMPLE("'op': 'read_topk', 'dtype': 'float32', 'k': 50"),
    .own = {"row/topk.cuh", "row::ReadTopK"},
    .needs = IS_A_ROW,
    .dtypes = KINDS_ORDERED,
    .options = {&k},
    .params = {&param_same_row, &best, &param_tile, &values, &indices},
};
