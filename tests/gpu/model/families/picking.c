/* arg_reduce and select. */
#include "tests/gpu/model/family.h"

static void declare_arg_reduce(Trial *trial)
{
    declare_items(trial, ITEMS);
    declare(trial, RESULT, ARRAY, trial->dtype, 1);
    declare(trial, INDEX, ARRAY, dtype_named("int64"), 1);
    declare_number(trial, VALID_ITEMS);
    declare(trial, INDICES, ARRAY, dtype_named("int64"), trial->items);
}

/* A large tile of arbitrary bits nearly always has a NaN. In one of zeros, the sign shows which was taken. */
static void prepare_arg_reduce(Call *call)
{
    if (call->number % 3 != 2)
        remove_nans(call, ITEMS, valid_items(call));
    for (int i = 0; call->number == 9 && call->dtype.kind == REAL && i < call->tile; i++)
        set_argument(call, ITEMS, i, from_floating(call->dtype, one_in(call->random, 2) ? 0.0 : -0.0, 0));
}

static int64_t index_of(const Call *call, int place)
{
    return takes(call, INDICES) ? argument_integer(call, INDICES, place) : place;
}

static bool beats(const Call *call, int place, int other)
{
    Value a = argument(call, ITEMS, place), b = argument(call, ITEMS, other);
    if (value_is_nan(call->dtype, a) || value_is_nan(call->dtype, b))
        return !value_is_nan(call->dtype, b);
    return is(call->spec, OPERATION, "min") ? value_less(call->dtype, a, b) : value_less(call->dtype, b, a);
}

static void expect_arg_reduce(const Call *call)
{
    int best = 0, valid = valid_items(call);
    for (int i = 1; i < valid; i++)
        if (beats(call, i, best) || (!beats(call, best, i) && index_of(call, i) < index_of(call, best)))
            best = i;
    for (int rank = 0; valid > 0 && rank < call->group_size; rank++) {
        expect_number(call, RESULT, rank, argument(call, ITEMS, best));
        expect_integer(call, INDEX, rank, index_of(call, best));
    }
}

const Family arg_reduce_family = {
    .op = "arg_reduce",
    .options = EVERY_GROUP "operator=|min valid_items indices in_place",
    .allows = has_ordered_dtype,
    .declare = declare_arg_reduce,
    .prepare = prepare_arg_reduce,
    .expect = expect_arg_reduce,
    .beyond_cub = true,
};

static void declare_select(Trial *trial)
{
    declare_items(trial, ITEMS);
    declare_always(trial, FLAGS, ARRAY, dtype_named("int32"), trial->items);
    declare_items(trial, RESULTS);
    declare(trial, COUNT, ARRAY, dtype_named("int32"), 1);
    if (has(trial->spec, VALUE_DTYPE)) {
        Dtype values = dtype_named(trial->spec->values[VALUE_DTYPE]);
        declare(trial, VALUES, ARRAY, values, trial->items);
        declare(trial, VALUE_RESULTS, ARRAY, values, trial->items);
    }
    declare_number(trial, VALID_ITEMS);
}

static void prepare_select(Call *call)
{
    draw_flags(call, FLAGS);
}

/* Expects the valid items that are flagged, or those that are not, from `slot` on. Returns the next slot. */
static int expect_those(const Call *call, bool flagged, int slot)
{
    for (int i = 0, valid = valid_items(call); i < valid; i++) {
        if ((argument_integer(call, FLAGS, i) != 0) != flagged)
            continue;
        if (takes(call, VALUES))
            expect(call, VALUE_RESULTS, slot, argument(call, VALUES, i));
        expect(call, RESULTS, slot++, argument(call, ITEMS, i));
    }
    return slot;
}

static void expect_select(const Call *call)
{
    expect_anything(call, RESULTS);
    expect_anything(call, VALUE_RESULTS);
    int count = expect_those(call, true, 0);
    if (is(call->spec, MODE, "partition"))
        expect_those(call, false, count);
    for (int rank = 0; rank < call->group_size; rank++)
        expect_integer(call, COUNT, rank, count);
}

const Family select_family = {
    .op = "select",
    .options = BLOCKS_AND_WARPS VALUE_DTYPES "mode=|partition valid_items in_place",
    .declare = declare_select,
    .prepare = prepare_select,
    .expect = expect_select,
    .beyond_cub = true,
};
