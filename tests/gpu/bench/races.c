/* The jobs that are timed. */
#include "tests/gpu/bench/races.h"

#include "tests/gpu/harness/pool.h"
#include "tests/gpu/model/family.h"

#include <stdio.h>
#include <string.h>

enum { MAX_RACES = 2048 };

/* A spec, once for each shape: THREADSxITEMS, where either may list several with commas. */
typedef struct Series {
    Goal goal;
    const char *spec;
    const char *shapes;
} Series;

#define TO_1024 "32x1,8 64x3 128x4 256x1,4 512x1 1024x1"
#define TO_2048 TO_1024 " 128x16 256x7,8 512x4"
#define MANY TO_2048 " 1024x8"
#define SOME "32x4 128x4,16 256x7 512x1 1024x2"
#define FEW "64x3 128x16 256x4 1024x1"
#define WARPS "128x1,3,4,8,16"

/* clang-format off */
#define ROWS(goal, op, with) \
    {goal, op " dtype=uint8" with, "256x2,16"}, \
    {goal, op " dtype=int16" with, "256x1,3,4,7,8,16"}, \
    {goal, op " dtype=int32" with, "256x1,3,4,7,8,15,16 32x4 1024x4"}, \
    {goal, op " dtype=int64" with, "128x1,5,8"}

static const Series benched[] = {
    ROWS(ALIGNED_ROWS, "load", ""),
    ROWS(ALIGNED_ROWS, "load", " valid_items"),
    ROWS(SKEWED_ROWS, "load", " valid_items"),

    {NO_GOAL, "reduce", MANY},
    {NO_GOAL, "reduce dtype=float32", MANY},
    {NO_GOAL, "reduce dtype=float32 broadcast=false", SOME},
    {NO_GOAL, "reduce dtype=float64", SOME},
    {NO_GOAL, "reduce dtype=int64", FEW},
    {NO_GOAL, "reduce dtype=uint64 operator=affine", FEW},
    {FLOAT_EXTREME, "reduce dtype=float32 operator=max", MANY},
    {FLOAT_EXTREME, "reduce dtype=float32 operator=min", FEW},
    {PARTIAL_FOLD, "reduce valid_items", SOME},
    {PARTIAL_FOLD, "reduce dtype=float32 valid_items", SOME},
    {NO_GOAL, "reduce group=warp", "128x1,4"},
    {NO_GOAL, "reduce group=warp dtype=float32", "128x1,7"},
    {NO_GOAL, "reduce group=warp warp_width=8 dtype=float32", "128x1"},

    {ARG_MAX, "arg_reduce dtype=float32", MANY},

    {NO_GOAL, "exclusive_scan", MANY},
    {NO_GOAL, "inclusive_scan dtype=float32", MANY},
    {NO_GOAL, "inclusive_scan dtype=float64", SOME},
    {NO_GOAL, "exclusive_scan dtype=int64 initial_value aggregate", FEW},
    {NO_GOAL, "inclusive_scan dtype=uint64 operator=affine", FEW},
    {PARTIAL_FOLD, "exclusive_scan valid_items", SOME},
    {PARTIAL_FOLD, "inclusive_scan dtype=float32 valid_items", SOME},
    {NO_GOAL, "inclusive_scan group=warp warp_width=16", "128x1"},
    {NO_GOAL, "exclusive_scan group=warp dtype=float32", "128x1"},
    {REVERSE_SCAN, "exclusive_scan reverse", SOME},
    {REVERSE_SCAN, "inclusive_scan dtype=float32 reverse", SOME},
    {SEGMENTED_SCAN, "exclusive_scan heads", SOME},
    {SEGMENTED_SCAN, "inclusive_scan dtype=float32 heads", SOME},

    {NO_GOAL, "reduce_batched group=warp", "128x3,16"},
    {NO_GOAL, "reduce_batched group=warp dtype=float32", "128x3,8,16"},
    {NO_GOAL, "exchange mode=striped_to_blocked", SOME},
    {NO_GOAL, "exchange mode=blocked_to_striped dtype=int16", FEW},
    {NO_GOAL, "exchange mode=blocked_to_warp_striped dtype=int64", FEW},
    {NO_GOAL, "exchange mode=scatter_to_striped", FEW},
    {NO_GOAL, "exchange mode=blocked_to_striped group=warp", "128x3,4,16"},
    {NO_GOAL, "shuffle mode=up", FEW},
    {NO_GOAL, "shuffle mode=rotate", "32,256,1024x1"},
    {NO_GOAL, "adjacent_difference", FEW},
    {NO_GOAL, "adjacent_difference valid_items", FEW},
    {NO_GOAL, "discontinuity mode=heads_and_tails", FEW},

    {KEYS_TO_32_BITS, "radix_sort dtype=uint32", TO_2048 " 96x4 384x3"},
    {KEYS_TO_32_BITS, "merge_sort dtype=float32", TO_2048},
    {KEYS_TO_32_BITS, "merge_sort valid_items", SOME},
    {KEYS_TO_32_BITS, "radix_sort dtype=uint16", FEW},
    {KEYS_TO_32_BITS, "radix_sort dtype=uint8", FEW},
    {NO_GOAL, "radix_sort dtype=uint32", "256x16 1024x8"},
    {NO_GOAL, "radix_sort dtype=int64", FEW},
    {PAIRS_OF_16_BITS, "radix_sort dtype=uint16 value_dtype=int32", TO_2048},
    {PAIRS_OF_32_BITS, "radix_sort dtype=float32 value_dtype=int32", TO_1024},
    {PAIRS_OF_32_BITS, "merge_sort value_dtype=int32 valid_items", "32x4 128x4 512x1"},
    {NO_GOAL, "merge_sort value_dtype=int32", "128x16 256x7,8 1024x8"},
    {NO_GOAL, "merge_sort dtype=int64 value_dtype=int32", FEW},
    {NO_GOAL, "merge_sort comparator value_dtype=int32", FEW},
    {WARP_SORT, "merge_sort group=warp", WARPS},
    {WARP_SORT, "merge_sort group=warp dtype=float32", WARPS},
    {NO_GOAL, "merge_sort group=warp value_dtype=int32 valid_items", "128x1,4,7"},
    {NO_GOAL, "topk dtype=float32 value_dtype=int32", SOME},
    {WARP_TOP_8, "topk group=warp dtype=float32 sorted", "128x4,8,16"},
    {WARP_TOP_8, "topk group=warp dtype=float32 value_dtype=int32 sorted", "128x4,8,16"},
    {NO_GOAL, "topk group=warp dtype=float32 value_dtype=int32 sorted", "128x1,2"},
    {NO_GOAL, "topk dtype=float32 value_dtype=int32 sorted", SOME},
    {NO_GOAL, "sort dtype=float32", FEW},
    {NO_GOAL, "sort dtype=float32 value_dtype=int32", FEW},
    {NO_GOAL, "radix_rank dtype=uint32 begin_bit", "128x8 256x4"},
    {NO_GOAL, "histogram dtype=uint32 bins=256", SOME},
    {NO_GOAL, "run_length_decode dtype=uint32 decoded_items_per_thread=4", "128,512x2"},
    {0},
};

#define FOLDS "64,128,256,512,1024x1,4,16"
#define SORTS "32,128,256x1,2,4,8,16 512x2,8 256x3,7 1024x1,4"

static const Series tuned[] = {
    ROWS(ALIGNED_ROWS, "load", ""),
    ROWS(SKEWED_ROWS, "load", " valid_items"),
    ROWS(ALIGNED_ROWS, "store", ""),
    ROWS(SKEWED_ROWS, "store", " valid_items"),
    {NO_GOAL, "reduce", FOLDS},
    {NO_GOAL, "reduce broadcast=false", FOLDS},
    {NO_GOAL, "reduce dtype=float32", FOLDS},
    {NO_GOAL, "reduce dtype=float32 broadcast=false", FOLDS},
    {NO_GOAL, "reduce dtype=float32 operator=max", FOLDS},
    {NO_GOAL, "reduce dtype=int64", FOLDS},
    {NO_GOAL, "reduce dtype=float64", FOLDS},
    {NO_GOAL, "reduce dtype=uint64 operator=affine", FOLDS},
    {NO_GOAL, "arg_reduce dtype=float32", FOLDS},
    {NO_GOAL, "inclusive_scan dtype=float32 heads", FOLDS},
    {NO_GOAL, "exclusive_scan heads", FOLDS},
    {NO_GOAL, "exclusive_scan", FOLDS},
    {NO_GOAL, "inclusive_scan dtype=float32", FOLDS},
    {NO_GOAL, "exclusive_scan dtype=int64 initial_value aggregate", FOLDS},
    {NO_GOAL, "inclusive_scan dtype=float64", FOLDS},
    {NO_GOAL, "inclusive_scan dtype=uint64 operator=affine", FOLDS},
    {NO_GOAL, "reduce_batched group=warp", "128x2,4,8,16,32"},
    {NO_GOAL, "reduce_batched group=warp dtype=int64", "128x2,4,8"},
    {NO_GOAL, "radix_sort dtype=uint8", SORTS},
    {NO_GOAL, "radix_sort dtype=uint16", SORTS},
    {NO_GOAL, "radix_sort dtype=uint32", SORTS " 256x32 512x16 1024x8"},
    {NO_GOAL, "radix_sort dtype=uint8 value_dtype=int32", SORTS},
    {NO_GOAL, "radix_sort dtype=uint16 value_dtype=int32", SORTS},
    {NO_GOAL, "radix_sort dtype=uint32 value_dtype=int32", SORTS " 256x32 512x16 1024x8"},
    {NO_GOAL, "merge_sort dtype=int64", SORTS},
    {NO_GOAL, "merge_sort dtype=int64 value_dtype=int32", SORTS},
    {NO_GOAL, "merge_sort comparator", SORTS},
    {NO_GOAL, "merge_sort comparator value_dtype=int32", SORTS},
    {NO_GOAL, "topk dtype=float32", SORTS},
    {NO_GOAL, "topk dtype=float32 value_dtype=int32", SORTS},
    {0},
};
/* clang-format on */

bool race_copies(const Race *race)
{
    return family_of(&race->spec) == &load_family || family_of(&race->spec) == &store_family;
}

void race_name(const Race *race, CoopBytes *name)
{
    spec_print(name, &race->spec, OPTION_COUNT);
    coop_bytes_puts(name, race->goal == SKEWED_ROWS ? ", skewed" : "");
}

static void add_race(Races *races, Race race, bool tuning, const char *only)
{
    AUTO_BYTES CoopBytes name = {0};
    race_name(&race, &name);
    if (!strstr(coop_bytes_text(&name), only))
        return;
    if (races->count == MAX_RACES)
        errx(2, "more than %d races", MAX_RACES);
    race_enter(&race, tuning);
    races->at[races->count++] = race;
}

static void add_series(Races *races, const Series *series, bool tuning, const char *only)
{
    Race race = {.spec = spec_parse(series->spec), .goal = series->goal};
    AUTO_FREE char *shapes = must(strdup(series->shapes));
    for (char *rest = shapes, *all_items; (all_items = strsep(&rest, " "));) {
        for (char *all_threads = strsep(&all_items, "x"), *threads; (threads = strsep(&all_threads, ","));) {
            AUTO_FREE char *copy = must(strdup(must(all_items)));
            for (char *left = copy, *items; (items = strsep(&left, ","));) {
                spec_set(&race.spec, BLOCK_DIM, threads);
                spec_set(&race.spec, ITEMS_PER_THREAD, items);
                add_race(races, race, tuning, only);
            }
        }
    }
}

Races races_list(bool tuning, const char *only)
{
    Races races = {pool_shared(MAX_RACES * sizeof(Race)), 0};
    for (const Series *series = tuning ? tuned : benched; series->spec; series++)
        add_series(&races, series, tuning, only);
    return races;
}
