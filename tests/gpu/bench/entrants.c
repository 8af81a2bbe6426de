/* Who runs in a race: every algorithm of CUB's that does the job, or every method of coopd's. */
#include "tests/gpu/bench/races.h"
#include "tests/gpu/model/family.h"

#include <string.h>

typedef struct Field {
    const char *ops; /* each between spaces */
    const char *methods[4];
    const char *on_blocks[5], *on_warps;
} Field;

#define TRANSFER(algorithm) "LoadAndStore<BLOCK_LOAD_" algorithm ", BLOCK_STORE_" algorithm ">"
#define REDUCE(algorithm) "BlockReduce<T, THREADS, BLOCK_REDUCE_" algorithm ">"
#define ARG_MAX(algorithm) "BlockReduce<KeyValuePair<int, T>, THREADS, BLOCK_REDUCE_" algorithm ">"
#define SCAN(algorithm) "BlockScan<T, THREADS, BLOCK_SCAN_" algorithm ">"
#define RADIX(bits) "BlockRadixSort<T, THREADS, ITEMS, VALUE, " bits ">"
#define SORTS                                                                                                \
    {                                                                                                        \
        "BlockMergeSort<T, THREADS, ITEMS, VALUE>", RADIX("4"), RADIX("5"), RADIX("6")                       \
    }
#define RANK(choices) "BlockRadixRank<THREADS, 4, false, " choices ">"
#define HISTOGRAM(algorithm) "BlockHistogram<T, THREADS, ITEMS, 256, BLOCK_HISTO_" algorithm ">"

/* clang-format off */
static const Field fields[] = {
    {" load store ", {"elements", "shifted", "traded"},
     .on_blocks = {TRANSFER("DIRECT"), TRANSFER("VECTORIZE"), TRANSFER("TRANSPOSE"), TRANSFER("WARP_TRANSPOSE")}},
    {" reduce ", {"serial", "lanes", "raking"},
     {REDUCE("WARP_REDUCTIONS"), REDUCE("RAKING"), REDUCE("RAKING_COMMUTATIVE_ONLY")}, "WarpReduce<T, GROUP_SIZE>"},
    {" arg_reduce ", {"serial", "lanes", "raking"},
     .on_blocks = {ARG_MAX("WARP_REDUCTIONS"), ARG_MAX("RAKING"), ARG_MAX("RAKING_COMMUTATIVE_ONLY")}},
    {" inclusive_scan exclusive_scan ", {"serial", "lanes", "raking"},
     {SCAN("RAKING"), SCAN("RAKING_MEMOIZE"), SCAN("WARP_SCANS")}, "WarpScan<T, GROUP_SIZE>"},
    {" reduce_batched ", {"shuffles", "redux"}, .on_warps = "WarpReduce<T>"},
    {" exchange ", {0}, {"BlockExchange<T, THREADS, ITEMS>"}, "WarpExchange<T, ITEMS, GROUP_SIZE>"},
    {" shuffle ", .on_blocks = {"BlockShuffle<T, THREADS>"}},
    {" adjacent_difference ", .on_blocks = {"BlockAdjacentDifference<T, THREADS>"}},
    {" discontinuity ", .on_blocks = {"BlockDiscontinuity<T, THREADS>"}},
    {" sort merge_sort radix_sort ", {"mirrored", "halved", "rolled"}, SORTS, "WarpMergeSort<T, ITEMS, GROUP_SIZE, VALUE>"},
    {" topk ", {"halved", "select"}, SORTS, "WarpMergeSort<T, ITEMS, GROUP_SIZE, VALUE>"},
    {" radix_rank ", .on_blocks = {RANK("true, BLOCK_SCAN_WARP_SCANS"), RANK("false, BLOCK_SCAN_WARP_SCANS"), RANK("true, BLOCK_SCAN_RAKING_MEMOIZE")}},
    {" histogram ", .on_blocks = {HISTOGRAM("ATOMIC"), HISTOGRAM("SORT")}},
    {" run_length_decode ", .on_blocks = {"BlockRunLengthDecode<T, THREADS, ITEMS, 2 * ITEMS, unsigned long long>"}},
};
/* clang-format on */

static const Field *field_of(const Spec *spec)
{
    AUTO_FREE char *op = must(coop_format(" %s ", family_of(spec)->op));
    for (const Field *field = fields; field < fields + COUNT_OF(fields); field++)
        if (strstr(field->ops, op))
            return field;
    errx(2, "nothing races%s", op);
}

static bool can_do(const char *class, const Spec *spec)
{
    int threads = spec_threads(spec);
    if (strstr(class, "MergeSort"))
        return (threads & (threads - 1)) == 0;
    if (strstr(class, "RadixSort"))
        return !has(spec, COMPARATOR);
    return !strstr(class, "COMMUTATIVE") || !has_custom_operator(spec);
}

static void enter(Race *race, Role role, const char *name)
{
    race->entrants[race->count++] = (Entrant){.role = role, .name = name};
}

void race_enter(Race *race, bool tuning)
{
    const Field *field = field_of(&race->spec);
    bool has_peer = !has(&race->spec, REVERSE) && !has(&race->spec, HEADS);
    enter(race, DEFAULT, "default");
    if (tuning) {
        for (const char *const *method = field->methods; *method; method++)
            enter(race, METHOD, *method);
        enter(race, CUBS, "cub");
    } else if (has_peer && !is_block(&race->spec)) {
        enter(race, ON_CUB, field->on_warps);
    } else if (has_peer) {
        for (const char *const *class = field->on_blocks; *class; class ++)
            if (can_do(*class, &race->spec))
                enter(race, ON_CUB, *class);
    }
    if (race->heading == PARTIAL_FOLD || (!has_peer && !tuning))
        enter(race, PLAIN, "plain");
    if (race_copies(race))
        enter(race, COPY, "copy");
}
