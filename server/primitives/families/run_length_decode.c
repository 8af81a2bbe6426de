#include "server/primitives/families/common.h"

static const Option decoded_items = {
    "decoded_items_per_thread", OPTION_NUMBER, "How many results each thread gets.",
    .required = true,           .lowest = 1,   .highest = MAX_ITEMS_PER_THREAD};

static const Option length_dtype = {"length_dtype", OPTION_DTYPE, "The type of a run's length.",
                                    .fallback_dtype = "uint32", .dtypes = KINDS_INTEGER};

static int64_t no_limit(const Primitive *primitive)
{
    (void)primitive;
    return INT64_MAX;
}

static const Extent extent_decoded = {"decoded_items_per_thread", .field = "decoded_items_per_thread"};
static const Range range_offset = {"0 or more", .highest = no_limit};

static const Param values = {"values", "The value of each of this thread's runs.", .extent = &extent_items};
static const Param lengths = {"lengths", "The length of each run. Any may be 0; a negative one traps.",
                              "length_dtype", .extent = &extent_items};
static const Param results = {"results", "This thread's part of the window, with zeros past the end.",
                              .direction = DIRECTION_OUT, .extent = &extent_decoded};
static const Param total = {"total", "The sum of all lengths.", "uint64", DIRECTION_OUT,
                            .extent = &extent_one};
static const Param offset = {"offset", "The decoded item at which the window starts.", .range = &range_offset,
                             .optional = true};
static const Param relative_offsets = {
    "relative_offsets", "Each result's place within its run; 0 past the end.",
    "uint64",           DIRECTION_OUT,
    &extent_decoded,    .optional = true};

const Family run_length_decode_family = {
    .op = "run_length_decode",
    .summary = "Expands runs of (value, length) and gives a window of the items.",
    .example = "{'op': 'run_length_decode', 'dtype': 'int32', 'block_dim': 128, 'items_per_thread': 2, "
               "'decoded_items_per_thread': 4, 'with': ['offset']}",
    .own = {"own/run_length_decode.cuh", "own::RunLengthDecode"},
    .needs = IS_THE_BLOCK,
    .options = {&decoded_items, &length_dtype},
    .params = {&values, &lengths, &results, &total, &offset, &relative_offsets},
};
