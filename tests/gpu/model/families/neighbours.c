/* adjacent_difference and discontinuity. */
#include "tests/gpu/model/family.h"

/* The item before (-1) or after (+1) item `index`. False at an edge that has none. */
static bool neighbour(const Call *call, int index, int side, Value *value)
{
    Name outside = side < 0 ? PREDECESSOR : SUCCESSOR;
    if (index + side >= 0 && index + side < valid_items(call))
        *value = argument(call, ITEMS, index + side);
    else if (takes(call, outside))
        *value = argument(call, outside, 0);
    else
        return false;
    return true;
}

static bool difference_allows(const Spec *spec)
{
    if (has(spec, is(spec, MODE, "right") ? PREDECESSOR : SUCCESSOR))
        return false;
    return has(spec, OPERATION) ? custom_operator_fits(spec) : spec_dtype(spec).kind != OPAQUE;
}

static void declare_difference(Trial *trial)
{
    declare_items(trial, ITEMS);
    declare_items(trial, RESULTS);
    declare_number(trial, VALID_ITEMS);
    declare_single(trial, PREDECESSOR);
    declare_single(trial, SUCCESSOR);
    declare_state(trial, STATE);
}

static void expect_difference(const Call *call)
{
    int side = is(call->spec, MODE, "right") ? 1 : -1;
    for (int i = 0; i < call->tile; i++) {
        Value item = argument(call, ITEMS, i), other;
        if (i >= valid_items(call) || !neighbour(call, i, side, &other))
            expect(call, RESULTS, i, item);
        else if (has(call->spec, OPERATION))
            expect(call, RESULTS, i, call_combine(call, "minus", item, other));
        else
            expect_computed(call, RESULTS, i, call_combine(call, "minus", item, other), true);
    }
}

const Family adjacent_difference_family = {
    .op = "adjacent_difference",
    .beyond_cub = true,
    .options = "mode=|right operator=|affine|matrix valid_items predecessor successor in_place stateful",
    .allows = difference_allows,
    .declare = declare_difference,
    .expect = expect_difference,
};

static bool flags_heads(const Spec *spec)
{
    return !is(spec, MODE, "tails");
}

static bool flags_tails(const Spec *spec)
{
    return has(spec, MODE) && !is(spec, MODE, "heads");
}

static bool discontinuity_allows(const Spec *spec)
{
    return (flags_heads(spec) || !has(spec, PREDECESSOR)) && (flags_tails(spec) || !has(spec, SUCCESSOR)) &&
           (has(spec, PREDICATE) || spec_dtype(spec).kind != OPAQUE);
}

static void declare_discontinuity(Trial *trial)
{
    declare_items(trial, ITEMS);
    if (flags_heads(trial->spec))
        declare_always(trial, HEADS, ARRAY, dtype_named("int32"), trial->items);
    if (flags_tails(trial->spec))
        declare(trial, TAILS, ARRAY, dtype_named("int32"), trial->items);
    declare_single(trial, PREDECESSOR);
    declare_single(trial, SUCCESSOR);
    declare_state(trial, STATE);
}

/* Makes runs, which also reach over the tile's edges. */
static void prepare_discontinuity(Call *call)
{
    for (int i = 1; i < call->tile; i++)
        if (one_in(call->random, 2))
            set_argument(call, ITEMS, i, argument(call, ITEMS, i - 1));
    if (one_in(call->random, 2))
        set_single(call, PREDECESSOR, argument(call, ITEMS, 0));
    if (one_in(call->random, 2))
        set_single(call, SUCCESSOR, argument(call, ITEMS, call->tile - 1));
}

static bool breaks(const Call *call, Value earlier, Value later)
{
    return has(call->spec, PREDICATE) ? call_rises(call, earlier, later)
                                      : !value_equal(call->dtype, earlier, later);
}

static void expect_discontinuity(const Call *call)
{
    for (int i = 0; i < call->tile; i++) {
        Value item = argument(call, ITEMS, i), other;
        if (takes(call, HEADS))
            expect_integer(call, HEADS, i, !neighbour(call, i, -1, &other) || breaks(call, other, item));
        if (takes(call, TAILS))
            expect_integer(call, TAILS, i, !neighbour(call, i, 1, &other) || breaks(call, item, other));
    }
}

const Family discontinuity_family = {
    .op = "discontinuity",
    .beyond_cub = true,
    .options = "mode=|tails|heads_and_tails predicate predecessor successor stateful",
    .allows = discontinuity_allows,
    .declare = declare_discontinuity,
    .prepare = prepare_discontinuity,
    .expect = expect_discontinuity,
};
