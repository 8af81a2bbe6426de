/* A sum over all rows. In a kernel that has one, each team of threads takes row after row. */
#include "server/primitives/families/rows.h"

static int64_t longest_sum(const Primitive *primitive)
{
    int k = primitive_value(primitive, "k")->number;
    return k ? k : primitive->shape.row.length;
}

static const Extent extent_workspace = {"workspace_bytes for each block", .unbounded = true};
static const Range range_length = {"0 to row_length, or to k", .highest = longest_sum};

static const Param workspace = {"workspace", "The kernel's last parameter, which a launch supplies.",
                                .direction = DIRECTION_INOUT, .extent = &extent_workspace, .untyped = true};
static const Param new_sums = {"sums", "This thread's part of the sum.", .direction = DIRECTION_OUT,
                               .extent = &extent_held, .untyped = true};
static const Param sums = {"sums", "From open_sum.", .direction = DIRECTION_INOUT, .extent = &extent_held,
                           .untyped = true};
static const Param length = {"length", "The items of destination.", .range = &range_length};

static const Option memory_dtype = {"memory_dtype", OPTION_DTYPE,
                                    "The type in memory, if it is not the items'. It converts as in C.",
                                    .dtypes = KINDS_NUMERIC | KIND_FLOAT8};

const Family next_row_family = {
    .op = "next_row",
    .summary = "Goes on to this thread's next row, or to an index past the last.",
    .example = ROW_EXAMPLE("'op': 'next_row'"),
    .own = {"row/start.cuh", "row::NextRow"},
    .needs = IS_A_ROW,
    .typeless = true,
    .params = {&param_row},
};

const Family open_sum_family = {
    .op = "open_sum",
    .summary = "Begins a sum over all rows, before the first.",
    .example = ROW_EXAMPLE("'op': 'open_sum', 'dtype': 'float32'"),
    .own = {"row/sum.cuh", "row::OpenSum"},
    .needs = IS_A_ROW,
    .on_row = ROW_OPENS_SUM,
    .dtypes = KINDS_REAL,
    .options = {&option_of_k},
    .params = {&param_same_row, &workspace, &new_sums},
};

const Family add_to_sum_family = {
    .op = "add_to_sum",
    .summary = "Adds one tile of a row to a sum over all rows.",
    .example = ROW_EXAMPLE("'op': 'add_to_sum', 'dtype': 'float32'"),
    .own = {"row/sum.cuh", "row::AddToSum"},
    .needs = IS_A_ROW,
    .dtypes = KINDS_REAL,
    .options = {&option_of_k},
    .params = {&param_same_row, &param_tile, &param_items, &sums},
};

const Family store_sum_family = {
    .op = "store_sum",
    .summary = "Writes a sum over all rows, after the last.",
    .example = ROW_EXAMPLE("'op': 'store_sum', 'dtype': 'float32', 'memory_dtype': 'bfloat16'"),
    .own = {"row/sum.cuh", "row::StoreSum"},
    .needs = IS_A_ROW,
    .dtypes = KINDS_REAL,
    .options = {&memory_dtype, &option_of_k},
    .params = {&param_same_row, &sums, &param_row_destination, &length, &param_row_stride},
};
