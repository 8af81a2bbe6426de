/* grid_prefix and next_tile. A trial's calls are the tiles of one grid, whose state is the first call's
 * window. suite/look_back.c has the grids that are larger than the GPU. */
#include "tests/gpu/model/families/terms.h"

#include <string.h>

static int state_bytes(const Trial *trial)
{
    Dtype dtype = trial->dtype;
    int lines = family_of(trial->spec) == &grid_prefix_family ? CALLS * (int)divide_up(dtype.size, 64) : 0;
    return 128 * (2 + lines);
}

static void declare_grid_state(Trial *trial)
{
    declare(trial, STATE, WINDOW, dtype_named("uint64"),
            (int)divide_up(state_bytes(trial) / 8, trial->threads));
}

static void prepare_grid_state(Call *call)
{
    Call first = trial_call(call->trial, 0, 0);
    set_pointer(call, STATE, (int64_t)position(&first, STATE, 0));
    memset(call->trial->before + position(&first, STATE, 0), 0, state_bytes(call->trial));
}

static void expect_grid_state(const Call *call)
{
    Call first = trial_call(call->trial, 0, 0);
    memset(call->trial->significant + position(&first, STATE, 0), 0, state_bytes(call->trial));
}

/* ---- grid_prefix ---- */

static bool grid_prefix_allows(const Spec *spec)
{
    return fold_allows(spec) && (!has(spec, OPERATION) || has(spec, INITIAL_VALUE));
}

static void declare_grid_prefix(Trial *trial)
{
    declare_grid_state(trial);
    declare_number(trial, TILE);
    declare_always(trial, AGGREGATE, ARRAY, trial->dtype, 1);
    declare(trial, PREFIX, ARRAY, trial->dtype, 1);
    declare_single(trial, INITIAL_VALUE);
    declare_state(trial, OPERATOR_STATE);
}

static void prepare_grid_prefix(Call *call)
{
    Call first = trial_call(call->trial, 0, 0), terms = *call;
    terms.tile = CALLS;
    prepare_grid_state(call);
    set_control(call, TILE, call->number);
    set_argument(call, AGGREGATE, 0, draw_term(&terms, 0));
    set_single(call, INITIAL_VALUE, draw_term(&terms, 1));
    if (takes(call, OPERATOR_STATE))
        set_single(call, OPERATOR_STATE, argument(&first, OPERATOR_STATE, 0));
}

static void expect_grid_prefix(const Call *call)
{
    Call first = trial_call(call->trial, 0, 0);
    Value prefix = takes(call, INITIAL_VALUE) ? argument(&first, INITIAL_VALUE, 0) : (Value){0};
    for (Call earlier = first; earlier.number < call->number; earlier.number++)
        prefix = combine(call, prefix, argument(&earlier, AGGREGATE, 0));
    expect_in_every_thread(call, PREFIX, prefix, !takes(call, INITIAL_VALUE));
    expect_grid_state(call);
}

/* The values of the tiles in reach of one look. */
static int earlier_values(const Spec *spec)
{
    return 5 * (int)larger(spec_dtype(spec).size, 4);
}

const Family grid_prefix_family = {
    .op = "grid_prefix",
    .options = OPERATORS "initial_value",
    .allows = grid_prefix_allows,
    .declare = declare_grid_prefix,
    .prepare = prepare_grid_prefix,
    .expect = expect_grid_prefix,
    .scratch = earlier_values,
    .beyond_cub = true,
};

/* ---- next_tile ---- */

static bool next_tile_allows(const Spec *spec)
{
    return is(spec, DTYPE, "int32") && !has(spec, ITEMS_PER_THREAD);
}

static void declare_next_tile(Trial *trial)
{
    declare_grid_state(trial);
    declare(trial, TILE, ARRAY, dtype_named("int64"), 1);
}

/* The blocks may take turns in any way. So a call's number is its place among all that were handed out, and
 * where two are equal the later call is wrong. */
static void expect_next_tile(const Call *call)
{
    int64_t mine = (int64_t)outcome(call, TILE, 0).bits, place = 0;
    for (Call other = trial_call(call->trial, 0, 0); other.number < CALLS; other.number++) {
        int64_t theirs = (int64_t)outcome(&other, TILE, 0).bits;
        bool same_block = other.number / ROUNDS == call->number / ROUNDS;
        place += same_block || theirs == mine ? other.number < call->number : theirs < mine;
    }
    for (int rank = 0; rank < call->group_size; rank++)
        expect_integer(call, TILE, rank, place);
    expect_grid_state(call);
}

const Family next_tile_family = {
    .op = "next_tile",
    .options = "checks=|explain",
    .allows = next_tile_allows,
    .declare = declare_next_tile,
    .prepare = prepare_grid_state,
    .expect = expect_next_tile,
    .beyond_cub = true,
};
