#include "server/primitives/families/common.h"

static const Option bins = {"bins",           OPTION_NUMBER, "How many bins there are.",
                            .required = true, .lowest = 1,   .highest = 65536};

static const Option counter_dtype = {"counter_dtype", OPTION_DTYPE, "The type of a count.",
                                     .fallback_dtype = "uint32", .dtypes = KINDS_INTEGER};

static const Option algorithm = {
    "algorithm",
    OPTION_CHOICE,
    "How to count. Unless the implementation is cub, both use atomics.",
    .device_enum = "HistogramAlgorithm",
    .choices = (const Choice[]){{.name = "atomic"}, {.name = "sort"}, {0}},
};

static const Extent extent_counters = {"ceil(bins / threads)", .field = "bins", .spread = true};

static const Param samples = {"samples", "This thread's bin numbers; one out of range is skipped.",
                              .extent = &extent_items};
static const Param counts = {"counts", "This thread's counters, striped.", "counter_dtype", DIRECTION_OUT,
                             .extent = &extent_counters};

static bool check(const Primitive *primitive, CoopProblem *problem)
{
    unsigned tile = primitive_tile(primitive);
    const Dtype *counter = &primitive_value(primitive, "counter_dtype")->dtype;
    unsigned counter_bits = 8 * counter->size - (counter->kind == KIND_SIGNED);
    if (counter_bits < 32 && tile >> counter_bits)
        return primitive_refuse(primitive, problem, COOP_CODE_INVALID_VALUE, "counter_dtype",
                                "%s cannot count a tile's %u samples; use \"uint32\"", counter->name, tile);
    unsigned counters = primitive_count(primitive, &extent_counters);
    if (counters > MAX_ITEMS_PER_THREAD)
        return primitive_refuse(primitive, problem, COOP_CODE_INVALID_VALUE, "bins",
                                "a thread holds at most %d counters, and would need %u; use more threads",
                                MAX_ITEMS_PER_THREAD, counters);
    if (primitive_chose(primitive, "algorithm", "sort") && tile > RADIX_MAX_TILE)
        return primitive_refuse(primitive, problem, COOP_CODE_INVALID_VALUE, "items_per_thread",
                                "the sort algorithm takes at most %d samples, got %u; use \"atomic\"",
                                RADIX_MAX_TILE, tile);
    return true;
}

static bool sorts(const Primitive *primitive)
{
    return primitive_chose(primitive, "algorithm", "sort");
}

const Family histogram_family = {
    .op = "histogram",
    .summary = "Counts how many of a tile's samples fall in each bin.",
    .example = "{'op': 'histogram', 'dtype': 'uint8', 'block_dim': 128, 'items_per_thread': 4, 'bins': 256}",
    .own = {"own/histogram.cuh", "own::Histogram"},
    .cub = {"cub/histogram.cuh", "Histogram"},
    .suits_cub = sorts,
    .needs = IS_THE_BLOCK,
    .dtypes = KINDS_BITWISE,
    .options = {&bins, &counter_dtype, &algorithm},
    .params = {&samples, &counts, &param_valid_items},
    .check = check,
};
