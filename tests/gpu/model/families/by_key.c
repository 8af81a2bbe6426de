/* reduce_by_key. */
#include "tests/gpu/model/families/terms.h"

static bool by_key_allows(const Spec *spec)
{
    return fold_allows(spec) && (has(spec, PREDICATE) || spec_dtype(spec).kind != OPAQUE);
}

static void declare_by_key(Trial *trial)
{
    Dtype values = spec_operand(trial->spec);
    declare_items(trial, KEYS);
    declare(trial, VALUES, ARRAY, values, trial->items);
    declare_items(trial, UNIQUE_KEYS);
    declare(trial, AGGREGATES, ARRAY, values, trial->items);
    declare(trial, COUNT, ARRAY, dtype_named("int32"), 1);
    declare_number(trial, VALID_ITEMS);
    declare(trial, AGGREGATE, ARRAY, values, 1);
    declare_state(trial, STATE);
}

static Call on_values(const Call *call)
{
    Call values = *call;
    values.dtype = spec_operand(call->spec);
    return values;
}

/* Runs of many lengths, which reach into the invalid items too. */
static void prepare_by_key(Call *call)
{
    const int lengths[] = {3, 1, 40, INT32_MAX, 2, call->tile / 2, 9};
    int length = PICK(call->random, lengths);
    for (int i = 1; i < call->tile; i++)
        if (!one_in(call->random, length))
            set_argument(call, KEYS, i, argument(call, KEYS, i - 1));
    Call values = on_values(call);
    for (int i = 0, valid = valid_items(call); i < valid; i++)
        set_argument(call, VALUES, i, draw_term(&values, i));
}

static bool begins_run(const Call *call, int index)
{
    if (index == 0)
        return true;
    Value earlier = argument(call, KEYS, index - 1), key = argument(call, KEYS, index);
    return has(call->spec, PREDICATE) ? call_rises(call, earlier, key)
                                      : !value_equal(call->dtype, earlier, key);
}

static void expect_by_key(const Call *call)
{
    Call values = on_values(call);
    expect_anything(call, UNIQUE_KEYS);
    expect_anything(call, AGGREGATES);
    int count = 0;
    Value total = {0};
    for (int i = 0, valid = valid_items(call); i < valid; i++) {
        Value value = argument(call, VALUES, i);
        total = begins_run(call, i) ? value : combine(&values, total, value);
        if (begins_run(call, i))
            expect(call, UNIQUE_KEYS, count++, argument(call, KEYS, i));
        expect_folded(&values, AGGREGATES, count - 1, total, false);
    }
    if (count > 0)
        expect_in_every_thread(&values, AGGREGATE, total, false);
    for (int rank = 0; rank < call->group_size; rank++)
        expect_integer(call, COUNT, rank, count);
}

const Family reduce_by_key_family = {
    .op = "reduce_by_key",
    .options =
        BLOCKS_AND_WARPS OPERATORS "predicate valid_items aggregate in_place "
                                   "value_dtype=int32|uint8|bool|float16|float32|int64|complex128|opaque12/4",
    .allows = by_key_allows,
    .declare = declare_by_key,
    .prepare = prepare_by_key,
    .expect = expect_by_key,
    .beyond_cub = true,
};
