/* reduce, the scans and reduce_batched. */
#include "tests/gpu/model/families/terms.h"

#define SCAN_OPTIONS                                                                                         \
    EVERY_GROUP OPERATORS "in_place algorithm=|raking_memoize|warp_scans valid_items initial_value "         \
                          "running_prefix aggregate reverse heads"

#define CROSSED_FOLDS                                                                                        \
    "block_dim=256|200 group=|warp dtype=int32|float32|int64 items_per_thread=|4 valid_items "
#define CROSSED_SCANS CROSSED_FOLDS "algorithm=|raking_memoize|warp_scans operator=|max|affine running_prefix"

/* ---- Reductions ---- */

static Value fold(const Call *call, int first, int stride, int count)
{
    Value total = argument(call, ITEMS, first);
    for (int i = 1; i < count; i++)
        total = combine(call, total, argument(call, ITEMS, first + i * stride));
    return total;
}

static void expect_reduce(const Call *call)
{
    if (valid_items(call) == 0)
        return;
    Value total = fold(call, 0, 1, valid_items(call));
    if (is(call->spec, BROADCAST, "false"))
        expect_folded(call, RESULT, 0, total, false);
    else
        expect_in_every_thread(call, RESULT, total, false);
}

static void expect_batched(const Call *call)
{
    int count = call->trial->params[RESULTS].count;
    bool blocked = is(call->spec, LAYOUT, "blocked");
    for (int slot = 0; slot < call->items; slot++)
        expect_folded(call, RESULTS, blocked ? slot : striped(slot, call->group_size, count),
                      fold(call, slot, call->items, call->group_size), false);
}

static void declare_reduce(Trial *trial)
{
    declare_items(trial, ITEMS);
    declare(trial, RESULT, ARRAY, trial->dtype, 1);
    declare_number(trial, VALID_ITEMS);
    declare_state(trial, STATE);
}

static void declare_batched(Trial *trial)
{
    declare_items(trial, ITEMS);
    declare(trial, RESULTS, ARRAY, trial->dtype, (int)divide_up(trial->items, trial->group_size));
    declare_state(trial, STATE);
}

const Family reduce_family = {
    .op = "reduce",
    .options = EVERY_GROUP OPERATORS
    "in_place algorithm=|raking|raking_commutative_only broadcast=|false valid_items",
    .crossed =
        CROSSED_FOLDS "algorithm=|raking|raking_commutative_only operator=|product|min|max|bit_or|affine",
    .allows = fold_allows,
    .declare = declare_reduce,
    .prepare = prepare_fold,
    .expect = expect_reduce,
};

const Family reduce_batched_family = {
    .op = "reduce_batched",
    .beyond_cub = true,
    .options = OPERATORS "in_place group=warp warp_width=|1|2|4|8|16 layout=|blocked",
    .allows = fold_allows,
    .declare = declare_batched,
    .prepare = prepare_fold,
    .expect = expect_batched,
};

/* ---- Scans ---- */

static bool is_exclusive(const Spec *spec)
{
    return family_of(spec) == &exclusive_scan_family;
}

static bool scan_allows(const Spec *spec)
{
    bool initial = has(spec, INITIAL_VALUE), running = has(spec, RUNNING_PREFIX), segments = has(spec, HEADS);
    bool every_start_is_seeded = initial || (running && !segments);
    if ((initial && running && !segments) ||
        (is_exclusive(spec) && has(spec, OPERATION) && !every_start_is_seeded))
        return false;
    return fold_allows(spec) && !(is(spec, ALGORITHM, "warp_scans") && spec_threads(spec) % 32);
}

static void declare_scan(Trial *trial)
{
    declare_items(trial, ITEMS);
    declare_items(trial, RESULTS);
    declare_number(trial, VALID_ITEMS);
    declare_single(trial, INITIAL_VALUE);
    declare_single(trial, RUNNING_PREFIX);
    declare(trial, AGGREGATE, ARRAY, trial->dtype, 1);
    declare(trial, HEADS, ARRAY, dtype_named("int32"), trial->items);
    declare_state(trial, STATE);
}

static void prepare_scan(Call *call)
{
    prepare_fold(call);
    draw_flags(call, HEADS);
}

/* A fold that may not have begun. */
typedef struct Running {
    Value value;
    bool begun;
} Running;

static Running begin_with(const Call *call, Name seed)
{
    return takes(call, seed) ? (Running){argument(call, seed, 0), true} : (Running){0};
}

static Running extend(const Call *call, Running running, Value item)
{
    return (Running){running.begun ? combine(call, running.value, item) : item, true};
}

static void expect_scan(const Call *call)
{
    int valid = valid_items(call);
    if (valid == 0)
        return;
    Running seeded = begin_with(call, takes(call, RUNNING_PREFIX) ? RUNNING_PREFIX : INITIAL_VALUE),
            alone = {0};
    bool exclusive = is_exclusive(call->spec), from_zero = exclusive && !seeded.begun;
    for (int turn = 0; turn < valid; turn++) {
        int i = has(call->spec, REVERSE) ? valid - 1 - turn : turn;
        if (takes(call, HEADS) && argument_integer(call, HEADS, i) != 0) {
            seeded = begin_with(call, INITIAL_VALUE);
            alone = (Running){0};
            from_zero = exclusive && !seeded.begun;
        }
        Value before = seeded.value;
        seeded = extend(call, seeded, argument(call, ITEMS, i));
        alone = extend(call, alone, argument(call, ITEMS, i));
        expect_folded(call, RESULTS, i, exclusive ? before : seeded.value, from_zero);
    }
    expect_in_every_thread(call, RUNNING_PREFIX, seeded.value, from_zero);
    expect_in_every_thread(call, AGGREGATE, alone.value, false);
}

const Family inclusive_scan_family = {
    .op = "inclusive_scan",
    .options = SCAN_OPTIONS,
    .crossed = CROSSED_SCANS,
    .allows = scan_allows,
    .declare = declare_scan,
    .prepare = prepare_scan,
    .expect = expect_scan,
};

const Family exclusive_scan_family = {
    .op = "exclusive_scan",
    .options = SCAN_OPTIONS,
    .crossed = CROSSED_SCANS,
    .allows = scan_allows,
    .declare = declare_scan,
    .prepare = prepare_scan,
    .expect = expect_scan,
};
