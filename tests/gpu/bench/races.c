/* The jobs that are timed. */
#include "tests/gpu/bench/races.h"

#include "tests/gpu/harness/pool.h"
#include "tests/gpu/model/family.h"

#include <stdio.h>
#include <string.h>

enum { MAX_RACES = 2048 };

/* A spec, once for each shape: THREADSxITEMS, where either may list several with commas. */
typedef struct Series {
    Heading heading;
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
#define ROWS(heading, op, with) \
    {heading, op " dtype=uint8" with, "256x2,16"}, \
    {heading, op " dtype=int16" with, "256x1,3,4,7,8,16"}, \
    {heading, op " dtype=int32" with, "256x1,3,4,7,8,15,16 32x4 1024x4"}, \
    {heading, op " dtype=int64" with, "128x1,5,8"}

static const Series benched[] = {
    ROWS(ALIGNED_ROWS, "load", ""),
    ROWS(ALIGNED_ROWS, "load", " valid_items"),
    ROWS(SKEWED_ROWS, "load", " valid_items"),

    {ANY_RACE, "reduce", MANY},
    {ANY_RACE, "reduce dtype=float32", MANY},
    {ANY_RACE, "reduce dtype=float32 broadcast=false", SOME},
    {ANY_RACE, "reduce dtype=float64", SOME},
    {ANY_RACE, "reduce dtype=int64", FEW},
    {ANY_RACE, "reduce dtype=uint64 operator=affine", FEW},
    {FLOAT_EXTREME, "reduce dtype=float32 operator=max", MANY},
    {FLOAT_EXTREME, "reduce dtype=float32 operator=min", FEW},
    {PARTIAL_FOLD, "reduce valid_items", SOME},
    {PARTIAL_FOLD, "reduce dtype=float32 valid_items", SOME},
    {ANY_RACE, "reduce group=warp", "128x1,4"},
    {ANY_RACE, "reduce group=warp dtype=float32", "128x1,7"},
    {ANY_RACE, "reduce group=warp warp_width=8 dtype=float32", "128x1"},

    {ARG_MAX, "arg_reduce dtype=float32", MANY},

    {ANY_RACE, "exclusive_scan", MANY},
    {ANY_RACE, "inclusive_scan dtype=float32", MANY},
    {ANY_RACE, "inclusive_scan dtype=float64", SOME},
    {ANY_RACE, "exclusive_scan dtype=int64 initial_value aggregate", FEW},
    {ANY_RACE, "inclusive_scan dtype=uint64 operator=affine", FEW},
    {PARTIAL_FOLD, "exclusive_scan valid_items", SOME},
    {PARTIAL_FOLD, "inclusive_scan dtype=float32 valid_items", SOME},
    {ANY_RACE, "inclusive_scan group=warp warp_width=16", "128x1"},
    {ANY_RACE, "exclusive_scan group=warp dtype=float32", "128x1"},
    {REVERSE_SCAN, "exclusive_scan reverse", SOME},
    {REVERSE_SCAN, "inclusive_scan dtype=float32 reverse", SOME},
    {SEGMENTED_SCAN, "exclusive_scan heads", SOME},
    {SEGMENTED_SCAN, "inclusive_scan dtype=float32 heads", SOME},

    {ANY_RACE, "reduce_batched group=warp", "128x3,16"},
    {ANY_RACE, "reduce_batched group=warp dtype=float32", "128x3,8,16"},
    {ANY_RACE, "exchange mode=striped_to_blocked", SOME},
    {ANY_RACE, "exchange mode=blocked_to_striped dtype=int16", FEW},
    {ANY_RACE, "exchange mode=blocked_to_warp_striped dtype=int64", FEW},
    {ANY_RACE, "exchange mode=scatter_to_striped", FEW},
    {ANY_RACE, "exchange mode=blocked_to_striped group=warp", "128x3,4,16"},
    {ANY_RACE, "shuffle mode=up", FEW},
    {ANY_RACE, "shuffle mode=rotate", "32,256,1024x1"},
    {ANY_RACE, "adjacent_difference", FEW},
    {ANY_RACE, "adjacent_difference valid_items", FEW},
    {ANY_RACE, "discontinuity mode=heads_and_tails", FEW},

    {KEYS_TO_32_BITS, "radix_sort dtype=uint32", TO_2048 " 96x4 384x3"},
    {KEYS_TO_32_BITS, "merge_sort dtype=float32", TO_2048},
    {KEYS_TO_32_BITS, "merge_sort valid_items", SOME},
    {KEYS_TO_32_BITS, "radix_sort dtype=uint16", FEW},
    {KEYS_TO_32_BITS, "radix_sort dtype=uint8", FEW},
    {ANY_RACE, "radix_sort dtype=uint32", "256x16 1024x8"},
    {ANY_RACE, "radix_sort dtype=int64", FEW},
    {PAIRS_OF_16_BITS, "radix_sort dtype=uint16 value_dtype=int32", TO_2048},
    {PAIRS_OF_32_BITS, "radix_sort dtype=float32 value_dtype=int32", TO_1024},
    {PAIRS_OF_32_BITS, "merge_sort value_dtype=int32 valid_items", "32x4 128x4 512x1"},
    {ANY_RACE, "merge_sort value_dtype=int32", "128x16 256x7,8 1024x8"},
    {ANY_RACE, "merge_sort dtype=int64 value_dtype=int32", FEW},
    {ANY_RACE, "merge_sort comparator value_dtype=int32", FEW},
    {WARP_SORT, "merge_sort group=warp", WARPS},
    {WARP_SORT, "merge_sort group=warp dtype=float32", WARPS},
    {ANY_RACE, "merge_sort group=warp value_dtype=int32 valid_items", "128x1,4,7"},
    {ANY_RACE, "topk dtype=float32 value_dtype=int32", SOME},
    {WARP_TOP_8, "topk group=warp dtype=float32 sorted", "128x4,8,16"},
    {WARP_TOP_8, "topk group=warp dtype=float32 value_dtype=int32 sorted", "128x4,8,16"},
    {ANY_RACE, "topk group=warp dtype=float32 value_dtype=int32 sorted", "128x1,2"},
    {ANY_RACE, "topk dtype=float32 value_dtype=int32 sorted", SOME},
    {ANY_RACE, "sort dtype=float32", FEW},
    {ANY_RACE, "sort dtype=float32 value_dtype=int32", FEW},
    {RANKING, "radix_rank dtype=uint32 begin_bit", MANY " 96x4 128x8"},
    {ANY_RACE, "histogram dtype=uint32 bins=256", SOME},
    {DECODING, "run_length_decode dtype=uint32 decoded_items_per_thread=2", "32,256,1024x1"},
    {DECODING, "run_length_decode dtype=uint32 decoded_items_per_thread=4", "64,96,128,512x2"},
    {DECODING, "run_length_decode dtype=uint32 decoded_items_per_thread=8", "128,256x4"},
    {DECODING, "run_length_decode dtype=uint32 decoded_items_per_thread=14", "128x7"},
    {0},
};

#define FOLDS "64,128,256,512,1024x1,4,16"
#define SORTS "32,128,256x1,2,4,8,16 512x2,8 256x3,7 1024x1,4"

static const Series tuned[] = {
    ROWS(ALIGNED_ROWS, "load", ""),
    ROWS(SKEWED_ROWS, "load", " valid_items"),
    ROWS(ALIGNED_ROWS, "store", ""),
    ROWS(SKEWED_ROWS, "store", " valid_items"),
    {ANY_RACE, "reduce", FOLDS},
    {ANY_RACE, "reduce broadcast=false", FOLDS},
    {ANY_RACE, "reduce dtype=float32", FOLDS},
    {ANY_RACE, "reduce dtype=float32 broadcast=false", FOLDS},
    {ANY_RACE, "reduce dtype=float32 operator=max", FOLDS},
    {ANY_RACE, "reduce dtype=int64", FOLDS},
    {ANY_RACE, "reduce dtype=float64", FOLDS},
    {ANY_RACE, "reduce dtype=uint64 operator=affine", FOLDS},
    {ANY_RACE, "arg_reduce dtype=float32", FOLDS},
    {ANY_RACE, "inclusive_scan dtype=float32 heads", FOLDS},
    {ANY_RACE, "exclusive_scan heads", FOLDS},
    {ANY_RACE, "exclusive_scan", FOLDS},
    {ANY_RACE, "inclusive_scan dtype=float32", FOLDS},
    {ANY_RACE, "exclusive_scan dtype=int64 initial_value aggregate", FOLDS},
    {ANY_RACE, "inclusive_scan dtype=float64", FOLDS},
    {ANY_RACE, "inclusive_scan dtype=uint64 operator=affine", FOLDS},
    {ANY_RACE, "reduce_batched group=warp", "128x2,4,8,16,32"},
    {ANY_RACE, "reduce_batched group=warp dtype=int64", "128x2,4,8"},
    {ANY_RACE, "radix_sort dtype=uint8", SORTS},
    {ANY_RACE, "radix_sort dtype=uint16", SORTS},
    {ANY_RACE, "radix_sort dtype=uint32", SORTS " 256x32 512x16 1024x8"},
    {ANY_RACE, "radix_sort dtype=uint8 value_dtype=int32", SORTS},
    {ANY_RACE, "radix_sort dtype=uint16 value_dtype=int32", SORTS},
    {ANY_RACE, "radix_sort dtype=uint32 value_dtype=int32", SORTS " 256x32 512x16 1024x8"},
    {ANY_RACE, "merge_sort dtype=int64", SORTS},
    {ANY_RACE, "merge_sort dtype=int64 value_dtype=int32", SORTS},
    {ANY_RACE, "merge_sort comparator", SORTS},
    {ANY_RACE, "merge_sort comparator value_dtype=int32", SORTS},
    {ANY_RACE, "topk dtype=float32", SORTS},
    {ANY_RACE, "topk dtype=float32 value_dtype=int32", SORTS},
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
    coop_bytes_puts(name, race->heading == SKEWED_ROWS ? ", skewed" : "");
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
    Race race = {.spec = spec_parse(series->spec), .heading = series->heading};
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
