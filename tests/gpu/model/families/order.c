/* sort, merge_sort, radix_sort, radix_rank and topk. */
#include "tests/gpu/model/family.h"

#include <string.h>

/* The network packs keys by their width, and merges by the counts of threads and items. */
#define CROSSED_SORTS                                                                                        \
    "block_dim=32|256 dtype=uint8|bfloat16|int32|float32|float64 items_per_thread=|2|5|8 "                   \
    "value_dtype=|int32 "

/* ---- The stable order, which all of them share ---- */

static int key_width(const Call *call)
{
    return 8 * call->dtype.size;
}

static uint64_t digits(const Call *call, int index)
{
    int begin = (int)control(call, BEGIN_BIT, 0);
    int count = takes(call, RANKS) ? number(call->spec, RADIX_BITS, 4)
                                   : (int)control(call, END_BIT, key_width(call)) - begin;
    return value_radix_key(call->dtype, argument(call, KEYS, index)) >> begin & UINT64_MAX >> (64 - count);
}

static bool precedes(const Call *call, int a, int b)
{
    const Family *family = family_of(call->spec);
    bool descending = has(call->spec, DESCENDING) || (family == &topk_family && !is(call->spec, MODE, "min"));
    int low = descending ? b : a, high = descending ? a : b;
    if (family == &radix_sort_family || family == &radix_rank_family || takes(call, BEGIN_BIT) ||
        takes(call, END_BIT))
        return digits(call, low) < digits(call, high);
    Value first = argument(call, KEYS, low), second = argument(call, KEYS, high);
    return has(call->spec, COMPARATOR) ? call_rises(call, first, second)
                                       : value_less_in_total(call->dtype, first, second);
}

static int compare_indices(const void *left, const void *right, void *call)
{
    int a = *(const int *)left, b = *(const int *)right;
    return precedes(call, a, b) ? -1 : precedes(call, b, a) ? 1 : a - b;
}

/* The indices of the valid keys. */
static int *stable_order(const Call *call)
{
    int valid = valid_items(call), *order = NEW(int, valid);
    for (int i = 0; i < valid; i++)
        order[i] = i;
    qsort_r(order, valid, sizeof *order, compare_indices, (void *)call);
    return order;
}

static void expect_pair(const Call *call, int slot, int origin)
{
    expect(call, KEYS, slot, argument(call, KEYS, origin));
    if (takes(call, VALUES))
        expect(call, VALUES, slot, argument(call, VALUES, origin));
}

/* ---- Sorts ---- */

static bool sort_allows(const Spec *spec)
{
    return has(spec, COMPARATOR) || has_ordered_dtype(spec);
}

static void declare_sort(Trial *trial)
{
    declare_items(trial, KEYS);
    if (has(trial->spec, VALUE_DTYPE))
        declare(trial, VALUES, ARRAY, dtype_named(trial->spec->values[VALUE_DTYPE]), trial->items);
    if (family_of(trial->spec) == &topk_family)
        declare_number(trial, K);
    declare_number(trial, VALID_ITEMS);
    declare_number(trial, BEGIN_BIT);
    declare_number(trial, END_BIT);
    declare_state(trial, STATE);
}

/* A tile with no NaN may take another way. */
static void prepare_sort(Call *call)
{
    if (call->number % 4 == 3 && !has(call->spec, COMPARATOR))
        remove_nans(call, KEYS, valid_items(call));
}

static void prepare_radix(Call *call)
{
    int width = key_width(call);
    int begin = takes(call, BEGIN_BIT) && !one_in(call->random, 4) ? random_below(call->random, width) : 0;
    set_control(call, BEGIN_BIT, begin);
    set_control(call, END_BIT,
                width - (one_in(call->random, 4) ? 0 : random_below(call->random, width - begin)));
}

static void expect_sorted(const Call *call)
{
    AUTO_FREE int *order = stable_order(call);
    bool stripes = is(call->spec, LAYOUT, "striped");
    expect_anything(call, KEYS);
    expect_anything(call, VALUES);
    for (int i = 0, valid = valid_items(call); i < valid; i++)
        expect_pair(call, stripes ? striped(i, call->group_size, call->items) : i, order[i]);
}

/* Two bytes for each of a digit's values, and padding. */
static int digit_counters(const Spec *spec)
{
    return (2 << number(spec, RADIX_BITS, 4)) + 8;
}

const Family sort_family = {
    .op = "sort",
    .options =
        "group=|warp|thread|warps " WITHIN_A_BLOCK VALUE_DTYPES "descending comparator valid_items stateful",
    .crossed =
        "block_dim=96 dtype=bfloat16|float32|float64 items_per_thread=|5|8 value_dtype=|int64 descending",
    .allows = sort_allows,
    .declare = declare_sort,
    .prepare = prepare_sort,
    .expect = expect_sorted,
};

const Family merge_sort_family = {
    .op = "merge_sort",
    .options = BLOCKS_AND_WARPS VALUE_DTYPES "descending comparator valid_items stateful",
    .crossed = CROSSED_SORTS "valid_items",
    .allows = sort_allows,
    .declare = declare_sort,
    .prepare = prepare_sort,
    .expect = expect_sorted,
};

const Family radix_sort_family = {
    .op = "radix_sort",
    .options = BLOCKS_AND_WARPS VALUE_DTYPES "descending layout=|striped valid_items begin_bit end_bit",
    .crossed = CROSSED_SORTS "descending",
    .allows = has_ordered_dtype,
    .declare = declare_sort,
    .prepare = prepare_radix,
    .expect = expect_sorted,
    .scratch = digit_counters,
};

/* ---- radix_rank ---- */

static void declare_rank(Trial *trial)
{
    int digit_count = 1 << number(trial->spec, RADIX_BITS, 4);
    declare_items(trial, KEYS);
    declare(trial, RANKS, ARRAY, dtype_named("int32"), trial->items);
    declare_number(trial, BEGIN_BIT);
    declare(trial, DIGIT_PREFIX, ARRAY, dtype_named("int32"), (int)divide_up(digit_count, trial->group_size));
}

static void prepare_rank(Call *call)
{
    int width = key_width(call), top = width - number(call->spec, RADIX_BITS, 4);
    set_control(call, BEGIN_BIT, one_in(call->random, 4) ? top : random_below(call->random, width));
}

static void expect_rank(const Call *call)
{
    AUTO_FREE int *order = stable_order(call);
    int counts[256] = {0}, digit_count = 1 << number(call->spec, RADIX_BITS, 4);
    for (int i = 0; i < call->tile; i++) {
        expect_integer(call, RANKS, order[i], i);
        counts[digits(call, i)]++;
    }
    for (int i = 0, before = 0; takes(call, DIGIT_PREFIX) && i < digit_count; i++) {
        int digit = has(call->spec, DESCENDING) ? digit_count - 1 - i : i;
        expect_integer(call, DIGIT_PREFIX, digit, before);
        before += counts[digit];
    }
}

const Family radix_rank_family = {
    .op = "radix_rank",
    .options = "radix_bits=|1|2|3|5|6|7|8 descending begin_bit digit_prefix",
    .allows = has_ordered_dtype,
    .declare = declare_rank,
    .prepare = prepare_rank,
    .expect = expect_rank,
    .scratch = digit_counters,
};

/* ---- topk ---- */

static void prepare_topk(Call *call)
{
    int any = random_below(call->random, call->tile + 1);
    int few = random_below(call->random, 34), threads = call->group_size + random_below(call->random, 2);
    const int counts[] = {0,   1,   call->tile, valid_items(call), any, any / 4, any / call->items,
                          few, few, threads};
    prepare_sort(call);
    prepare_radix(call);
    set_control(call, K, smaller(PICK(call->random, counts), call->tile));
}

static bool came_from(const Call *call, Name name, int slot, int origin)
{
    return !takes(call, name) ||
           memcmp(outcome(call, name, slot).bytes, argument(call, name, origin).bytes, sizeof(Value)) == 0;
}

/* Unless sorted, any order is right, and so is any choice among the keys that tie for last place. So each
 * slot is expected to hold what it does hold, if that is a winner not yet used; otherwise, the best winner
 * that is left. */
static void expect_topk(const Call *call)
{
    AUTO_FREE int *order = stable_order(call);
    int valid = valid_items(call), count = (int)smaller(control(call, K, 0), valid);
    expect_anything(call, KEYS);
    expect_anything(call, VALUES);
    for (int slot = 0; has(call->spec, SORTED) && slot < count; slot++)
        expect_pair(call, slot, order[slot]);
    if (count == 0 || has(call->spec, SORTED))
        return;
    int certain = 0, possible = count;
    while (precedes(call, order[certain], order[count - 1]))
        certain++;
    while (possible < valid && !precedes(call, order[count - 1], order[possible]))
        possible++;

    AUTO_FREE bool *used = NEW(bool, valid);
    for (int slot = 0, first = 0, ties_left = count - certain; slot < count; slot++) {
        while (used[first])
            first++;
        int found = first, end = ties_left ? possible : certain;
        while (found < end && (used[found] || !came_from(call, KEYS, slot, order[found]) ||
                               !came_from(call, VALUES, slot, order[found])))
            found++;
        found = found < end ? found : first;
        used[found] = true;
        ties_left -= found >= certain;
        expect_pair(call, slot, order[found]);
    }
}

const Family topk_family = {
    .op = "topk",
    .beyond_cub = true,
    .options = BLOCKS_AND_WARPS VALUE_DTYPES "mode=|min valid_items sorted begin_bit end_bit",
    .crossed = "block_dim=64 group=|warp dtype=uint8|bfloat16|int32|float32 items_per_thread=|2|5|16 "
               "value_dtype=int32 valid_items sorted=true",
    .allows = has_ordered_dtype,
    .declare = declare_sort,
    .prepare = prepare_topk,
    .expect = expect_topk,
    .scratch = digit_counters,
};
