/* exchange and shuffle. */
#include "tests/gpu/model/family.h"

#include <string.h>

#define EXCHANGE_MODES                                                                                       \
    "scatter_to_striped|striped_to_blocked|blocked_to_striped|warp_striped_to_blocked|blocked_to_warp_"      \
    "striped|scatter_to_blocked"

static bool scatters(const Spec *spec)
{
    return starts(spec, MODE, "scatter");
}

static bool exchange_allows(const Spec *spec)
{
    bool warp_striped = strstr(spec->values[MODE], "warp_striped");
    if (!is_block(spec) && (warp_striped || is(spec, MODE, "scatter_to_blocked") || has(spec, TIME_SLICING)))
        return false;
    return !(warp_striped && spec_threads(spec) % 32) && (scatters(spec) || !has(spec, FLAGS));
}

static void declare_exchange(Trial *trial)
{
    declare_items(trial, ITEMS);
    declare_items(trial, RESULTS);
    if (scatters(trial->spec))
        declare(trial, RANKS, ARRAY, dtype_named("int32"), trial->items);
    declare(trial, FLAGS, ARRAY, dtype_named("int32"), trial->items);
}

/* An item that its flag holds back aims at another's result, so that ignoring the flag shows. */
static void prepare_exchange(Call *call)
{
    static const int negatives[] = {-1, -2, INT32_MIN}, raised[] = {1, -1, 256, INT32_MIN};
    if (!scatters(call->spec))
        return;
    AUTO_FREE int *ranks = NEW(int, call->tile);
    random_order(call->random, ranks, call->tile);
    for (int i = 0; i < call->tile; i++) {
        bool held = takes(call, FLAGS) && one_in(call->random, 4);
        bool skipped = call->number % 2 && one_in(call->random, 4);
        int rank = held ? random_below(call->random, call->tile) : ranks[i];
        set_integer(call, RANKS, i, skipped ? PICK(call->random, negatives) : rank);
        if (takes(call, FLAGS))
            set_integer(call, FLAGS, i, held ? 0 : PICK(call->random, raised));
    }
}

/* Where a tile's item lies, in the arrangement whose name `layout` begins with. */
static int place(const Call *call, const char *layout, int item)
{
    int in_warp = item % (32 * call->items);
    if (strncmp(layout, "warp_striped", 12) == 0)
        return item - in_warp + striped(in_warp, 32, call->items);
    return strncmp(layout, "striped", 7) == 0 ? striped(item, call->group_size, call->items) : item;
}

static void expect_exchange(const Call *call)
{
    const char *from = call->spec->values[MODE], *to = strstr(from, "_to_") + 4;
    expect_anything(call, RESULTS);
    for (int i = 0; i < call->tile; i++) {
        int64_t item = takes(call, RANKS) ? argument_integer(call, RANKS, i) : i;
        if (item >= 0 && (!takes(call, FLAGS) || argument_integer(call, FLAGS, i)))
            expect(call, RESULTS, place(call, to, (int)item), argument(call, ITEMS, place(call, from, i)));
    }
}

const Family exchange_family = {
    .op = "exchange",
    .options = BLOCKS_AND_WARPS "time_slicing flags in_place mode=" EXCHANGE_MODES,
    .crossed = "block_dim=17|48|128 dtype=uint8|int32 items_per_thread=3|8 time_slicing mode=" EXCHANGE_MODES,
    .allows = exchange_allows,
    .declare = declare_exchange,
    .prepare = prepare_exchange,
    .expect = expect_exchange,
};

static bool takes_distance(const Spec *spec)
{
    return is(spec, MODE, "offset") || is(spec, MODE, "rotate");
}

static bool shuffle_allows(const Spec *spec)
{
    return !takes_distance(spec) || !has(spec, ITEMS_PER_THREAD);
}

static void declare_shuffle(Trial *trial)
{
    declare_items(trial, ITEMS);
    declare_items(trial, RESULTS);
    if (takes_distance(trial->spec))
        declare_number(trial, DISTANCE);
}

static void prepare_shuffle(Call *call)
{
    static const int64_t far[] = {INT64_MIN, INT64_MAX, 0x100000000, 0x100000001, -0xffffffffLL, INT32_MIN};
    int size = call->group_size;
    for (int rank = 0; takes(call, DISTANCE) && rank < size; rank++)
        set_integer(call, DISTANCE, rank,
                    one_in(call->random, 4) ? PICK(call->random, far)
                                            : random_below(call->random, 3 * size + 1) - 3 * size / 2);
}

static void expect_shuffle(const Call *call)
{
    int size = call->tile;
    for (int i = 0; i < size; i++) {
        int64_t distance = takes(call, DISTANCE)        ? argument_integer(call, DISTANCE, i)
                           : is(call->spec, MODE, "up") ? -1
                                                        : 1;
        if (is(call->spec, MODE, "rotate"))
            distance = (i + distance % size + size) % size - i;
        if (distance >= -i && distance < size - i)
            expect(call, RESULTS, i, argument(call, ITEMS, (int)(i + distance)));
    }
}

const Family shuffle_family = {
    .op = "shuffle",
    .beyond_cub = true,
    .options = "mode=up|down|offset|rotate in_place",
    .allows = shuffle_allows,
    .declare = declare_shuffle,
    .prepare = prepare_shuffle,
    .expect = expect_shuffle,
};
