/* The ops on a row. All but this_row, open and load work on one tile of a pass. */
#include "server/primitives/families/rows.h"

static const Extent extent_row = {"a coop_row", .unbounded = true};
const Extent extent_held = {"a coop_held", .unbounded = true};
const Extent extent_partial = {"a coop_partial", .unbounded = true};
const Extent extent_row_in_memory = {"the row's length", .unbounded = true};

static int64_t longest_row(const Primitive *primitive)
{
    return primitive->shape.row.length;
}

/* Any further, and an address could wrap round to valid memory. */
static int64_t longest_stride(const Primitive *primitive)
{
    return INT64_MAX / primitive_memory_dtype(primitive).size / ROW_MAX_LENGTH;
}

static const Range range_length = {"0 to row_length", .highest = longest_row};
static const Range range_stride = {"any, if the longest row spans less than 2^63 bytes", 1, longest_stride,
                                   .mirrored = true};

static const Param new_row = {"row", "This thread's row.", .direction = DIRECTION_OUT, .extent = &extent_row,
                              .untyped = true};
const Param param_row = {"row", "From this_row.", .direction = DIRECTION_INOUT, .extent = &extent_row,
                         .untyped = true};
const Param param_same_row = {"row", "From this_row.", .extent = &extent_row, .untyped = true};
static const Param rows = {"rows", .summary = "How many rows there are."};
static const Param lead = {"source", "The row in memory whose aligned vectors the tiles follow.",
                           .extent = &extent_row_in_memory, .untyped = true};
static const Param length = {"length", "The items of this row.", .range = &range_length};
const Param param_tile = {"tile", .summary = "From 0 up to the row's tiles."};
static const Param columns = {"columns", "Each item's place in the row, or -1.", "int32", DIRECTION_OUT,
                              .extent = &extent_items};
static const Param source = {"source", "The row's first item.", .extent = &extent_row_in_memory,
                             .dtype_override = "memory_dtype"};
const Param param_row_destination = {"destination", "The row's first item.", .direction = DIRECTION_OUT,
                                     .extent = &extent_row_in_memory, .dtype_override = "memory_dtype"};
const Param param_row_stride = {"stride", "Elements between neighbours in memory.", .range = &range_stride,
                                .optional = true};
static const Param new_held = {"held", "The row, for read.", .direction = DIRECTION_OUT,
                               .extent = &extent_held, .untyped = true};
static const Param held = {"held", "From load.", .extent = &extent_held, .untyped = true};
static const Param loaded = {"items", "This thread's items of the tile.", .direction = DIRECTION_OUT,
                             .extent = &extent_items};
const Param param_partial = {"partial", "What the pass carries from tile to tile.",
                             .direction = DIRECTION_INOUT, .extent = &extent_partial, .untyped = true};
static const Param result = {"result", "Written in the pass's last tile.", .direction = DIRECTION_OUT,
                             .extent = &extent_one};
static const Param found = {"index", "Its column; of equal items, the least. In an empty row, -1.", "int64",
                            DIRECTION_OUT, .extent = &extent_one};
static const Param initial_value = {"initial_value", "A value that stands in front of the first item.",
                                    .extent = &extent_one, .optional = true};
static const Param heads = {"heads",       "Not 0 for an item at which the scan starts again.",
                            "int32",       .extent = &extent_items,
                            .flags = true, .optional = true};

static const Option memory_dtype = {"memory_dtype", OPTION_DTYPE,
                                    "The type in memory, if it is not the items'. It converts as in C.",
                                    .dtypes = KINDS_IN_MEMORY};
static const Option lead_dtype = {"memory_dtype", OPTION_DTYPE,
                                  "The type of source, if it is not that of the bundle's first load.",
                                  .dtypes = KINDS_IN_MEMORY};
static const Option common = {"common", OPTION_FLAG,
                              .summary = "Whether all rows load the same memory, such as weights."};
const Option option_reverse_pass = {"reverse", OPTION_FLAG,
                                    .summary = "Whether the pass goes from the last tile to the first."};
const Option option_of_k = {"k", OPTION_NUMBER,
                            "The length of a row that topk gave, or 0 for the kernel's own row.",
                            .highest = ROW_MAX_K};
static const Option marks_padding = {
    "marks_padding", OPTION_FLAG, "Whether padding gets -1. Otherwise it gets any number, which is faster.",
    .fallback = true};
static const Option commutative = {
    "commutative", OPTION_FLAG,
    .summary = "Whether your operator may meet the items in any order, which is faster."};
static const Option which = {"operator",
                             OPTION_CHOICE,
                             "Whether to find the greatest item or the least.",
                             .device_name = "mode",
                             .device_enum = "TopKMode",
                             .choices = (const Choice[]){{.name = "max"}, {.name = "min"}, {0}}};

static const Family this_row_family = {
    .op = "this_row",
    .summary = "Finds this thread's row. A thread that has none leaves the kernel.",
    .example = ROW_EXAMPLE("'op': 'this_row'"),
    .own = {"row/start.cuh", "row::ThisRow"},
    .needs = IS_A_ROW,
    .typeless = true,
    .params = {&new_row, &rows},
};

static const Family open_family = {
    .op = "open",
    .summary = "Gives the row its length, and cuts it into tiles.",
    .example = ROW_EXAMPLE("'op': 'open'"),
    .own = {"row/start.cuh", "row::Open"},
    .needs = IS_A_ROW,
    .typeless = true,
    .options = {&lead_dtype},
    .params = {&param_row, &lead, &length},
};

static const Family columns_family = {
    .op = "columns",
    .summary = "Tells where a thread's items of a tile are.",
    .example = ROW_EXAMPLE("'op': 'columns'"),
    .own = {"row/start.cuh", "row::Columns"},
    .needs = IS_A_ROW,
    .typeless = true,
    .options = {&option_of_k, &marks_padding},
    .params = {&param_same_row, &param_tile, &columns},
};

static const Family load_family = {
    .op = "load",
    .summary = "Asks memory for a whole row.",
    .example = ROW_EXAMPLE("'op': 'load', 'dtype': 'float32', 'memory_dtype': 'bfloat16'"),
    .own = {"row/transfer.cuh", "row::Load"},
    .needs = IS_A_ROW,
    .on_row = ROW_LOADS,
    .dtypes = KINDS_NUMERIC,
    .options = {&memory_dtype, &common},
    .params = {&param_row, &source, &new_held, &param_row_stride},
};

static const Family read_family = {
    .op = "read",
    .summary = "Gives one tile of a row that has been loaded.",
    .example = ROW_EXAMPLE("'op': 'read', 'dtype': 'float32', 'memory_dtype': 'bfloat16'"),
    .own = {"row/transfer.cuh", "row::Read"},
    .needs = IS_A_ROW,
    .on_row = ROW_READS,
    .dtypes = KINDS_NUMERIC,
    .options = {&memory_dtype, &common, &option_reverse_pass},
    .params = {&param_same_row, &held, &param_tile, &loaded},
};

static const Family store_family = {
    .op = "store",
    .summary = "Writes one tile of a row.",
    .example = ROW_EXAMPLE("'op': 'store', 'dtype': 'float32'"),
    .own = {"row/transfer.cuh", "row::Store"},
    .needs = IS_A_ROW,
    .on_row = ROW_STORES,
    .dtypes = KINDS_NUMERIC,
    .options = {&memory_dtype, &option_of_k},
    .params = {&param_row, &param_row_destination, &param_tile, &param_items, &param_row_stride},
};

static const Family reduce_family = {
    .op = "reduce",
    .sum_alias = "sum",
    .summary = "Combines a row into one value.",
    .example = ROW_EXAMPLE("'op': 'reduce', 'dtype': 'float32', 'operator': 'max'"),
    .own = {"row/reduce.cuh", "row::Reduce"},
    .needs = IS_A_ROW,
    .on_row = ROW_REDUCES,
    .options = {&option_operator, &commutative, &option_reverse_pass, &option_of_k},
    .params = {&param_row, &param_tile, &param_items, &param_partial, &result, &param_state},
};

static const Family arg_reduce_family = {
    .op = "arg_reduce",
    .summary = "Finds a row's greatest or least item, and where it is.",
    .example = ROW_EXAMPLE("'op': 'arg_reduce', 'dtype': 'float32'"),
    .own = {"row/arg_reduce.cuh", "row::ArgReduce"},
    .needs = IS_A_ROW,
    .on_row = ROW_REDUCES,
    .dtypes = KINDS_ORDERED,
    .options = {&which, &option_reverse_pass, &option_of_k},
    .params = {&param_row, &param_tile, &param_items, &param_partial, &result, &found},
};

static const Family logsumexp_family = {
    .op = "logsumexp",
    .summary = "The logarithm of the sum of a row's exponentials.",
    .example = ROW_EXAMPLE("'op': 'logsumexp', 'dtype': 'float32'"),
    .own = {"row/logsumexp.cuh", "row::LogSumExp"},
    .needs = IS_A_ROW,
    .on_row = ROW_REDUCES,
    .dtypes = KIND_FLOAT,
    .options = {&option_reverse_pass, &option_of_k},
    .params = {&param_row, &param_tile, &param_items, &param_partial, &result},
};

static const Param column = {"column", .summary = "From 0 up to the row's length."};
static const Param its_tile = {"tile", "The tile that has that column.", "int32", DIRECTION_OUT,
                               .extent = &extent_one};
static const Param taken = {"result", "The item in that column.", .direction = DIRECTION_OUT,
                            .extent = &extent_one};

static const Family locate_family = {
    .op = "locate",
    .summary = "Tells which tile has a column. One outside the row traps.",
    .example = ROW_EXAMPLE("'op': 'locate'"),
    .own = {"row/take.cuh", "row::Locate"},
    .needs = IS_A_ROW,
    .typeless = true,
    .options = {&option_of_k},
    .params = {&param_same_row, &column, &its_tile},
};

static const Family take_family = {
    .op = "take",
    .summary = "Gives every thread one column's item, from the items of the tile that locate told.",
    .example = ROW_EXAMPLE("'op': 'take', 'dtype': 'float32'"),
    .own = {"row/take.cuh", "row::Take"},
    .needs = IS_A_ROW,
    .on_row = ROW_REDUCES,
    .dtypes = KINDS_ORDERED,
    .options = {&option_of_k},
    .params = {&param_row, &column, &param_items, &taken},
};

static bool check_first_result(const Primitive *primitive, CoopProblem *problem)
{
    if (!primitive_value(primitive, "operator")->function.text[0] ||
        primitive_with(primitive, "initial_value"))
        return true;
    return primitive_refuse(
        primitive, problem, COOP_CODE_INVALID_VALUE, "with",
        "an exclusive scan with an operator of yours needs initial_value for its first result");
}

static const Family inclusive_scan_family = {
    .op = "inclusive_scan",
    .sum_alias = "inclusive_sum",
    .summary = "Combines each item with all that come before it in its row.",
    .example = ROW_EXAMPLE("'op': 'inclusive_scan', 'dtype': 'int32'"),
    .own = {"row/scan.cuh", "row::InclusiveScan"},
    .needs = IS_A_ROW,
    .on_row = ROW_SCANS,
    .options = {&option_operator, &option_reverse_pass, &option_of_k},
    .params = {&param_row, &param_tile, &param_items, &param_partial, &param_results, &initial_value, &heads,
               &param_state},
};

static const Family exclusive_scan_family = {
    .op = "exclusive_scan",
    .sum_alias = "exclusive_sum",
    .summary = "Gives each item the combination of all that come before it in its row.",
    .example = ROW_EXAMPLE("'op': 'exclusive_scan', 'dtype': 'int32'"),
    .own = {"row/scan.cuh", "row::ExclusiveScan"},
    .needs = IS_A_ROW,
    .on_row = ROW_SCANS,
    .options = {&option_operator, &option_reverse_pass, &option_of_k},
    .params = {&param_row, &param_tile, &param_items, &param_partial, &param_results, &initial_value, &heads,
               &param_state},
    .check = check_first_result,
};

extern const Family elementwise_family;

const Family *const row_families[] = {&this_row_family,       &open_family,           &columns_family,
                                      &load_family,           &read_family,           &store_family,
                                      &reduce_family,         &arg_reduce_family,     &logsumexp_family,
                                      &inclusive_scan_family, &exclusive_scan_family, &elementwise_family,
                                      &row_topk_family,       &read_topk_family,      &next_row_family,
                                      &open_sum_family,       &add_to_sum_family,     &store_sum_family,
                                      &locate_family,         &take_family,           NULL};
