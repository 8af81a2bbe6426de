#include "tests/gpu/model/family.h"

#include <math.h>
#include <string.h>

enum { WINDOW_GUARD = 256 };

/* ---- Layout ---- */

/* The input that an output may lie over, or else the parameter itself. */
static Name input_under(Name name)
{
    return name == RESULT || name == RESULTS             ? ITEMS
           : name == VALUE_RESULTS || name == AGGREGATES ? VALUES
           : name == UNIQUE_KEYS                         ? KEYS
                                                         : name;
}

void declare_always(Trial *trial, Name name, Passing passing, Dtype dtype, int count)
{
    Param *param = &trial->params[name];
    *param = (Param){.passing = passing, .dtype = dtype, .count = count};
    trial->order[trial->param_count++] = name;
    param->overlays = input_under(name) != name && has(trial->spec, IN_PLACE);
    if (param->overlays) {
        param->offset = trial->params[input_under(name)].offset;
    } else if (passing == BY_VALUE || passing == WINDOW) {
        param->offset = (int)round_up(trial->frame_size, 8);
        trial->frame_size = param->offset + 8;
    } else {
        param->offset = (int)round_up(trial->frame_size, dtype.align) + dtype.size;
        trial->frame_size = param->offset + (count + 1) * dtype.size;
    }
    int span = trial->threads * count * dtype.size * (has(trial->spec, STRIDE) ? LONGEST_STRIDE : 1);
    if (passing == WINDOW)
        trial->window_size = (int)round_up(span + 3 * WINDOW_GUARD, 256);
}

void declare(Trial *trial, Name name, Passing passing, Dtype dtype, int count)
{
    if (name >= OPTION_COUNT || has(trial->spec, name))
        declare_always(trial, name, passing, dtype, count);
}

void declare_state(Trial *trial, Name name)
{
    if (has(trial->spec, STATEFUL))
        declare(trial, name, SINGLE, dtype_named("uint8"), 1);
}

void declare_number(Trial *trial, Name name)
{
    declare(trial, name, BY_VALUE, dtype_named("int64"), 1);
}

void declare_items(Trial *trial, Name name)
{
    declare(trial, name, ARRAY, trial->dtype, trial->items);
}

void declare_single(Trial *trial, Name name)
{
    declare(trial, name, SINGLE, trial->dtype, 1);
}

static size_t frames_size(const Trial *trial)
{
    return round_up((int64_t)CALLS * trial->threads * trial->frame_size, 256);
}

Trial trial_layout(const Spec *spec)
{
    Trial trial = {
        .spec = spec,
        .dtype = spec_dtype(spec),
        .threads = spec_blocks(spec) * spec_threads(spec),
        .group_size = spec_group_size(spec),
        .items = number(spec, ITEMS_PER_THREAD, 1),
        .frame_size = sizeof(FrameHeader),
    };
    trial.tile = trial.group_size * trial.items;
    family_of(spec)->declare(&trial);
    trial.frame_size = (int)round_up(trial.frame_size, sizeof(Value));
    trial.size = trial.device_size = frames_size(&trial) + (size_t)CALLS * trial.window_size;
    return trial;
}

Call trial_call(Trial *trial, int number, int group)
{
    return (Call){trial,       trial->spec, trial->dtype, trial->group_size, trial->items,
                  trial->tile, number,      group,        ARBITRARY,         NULL};
}

static size_t frame_position(const Call *call, int rank)
{
    size_t thread = (size_t)call->number * call->trial->threads + call->group * call->group_size + rank;
    return thread * call->trial->frame_size;
}

/* The last call's is 1, for the sake of device_size. Only a load can have 0. */
int stride_of(const Call *call)
{
    static const int strides[] = {1, LONGEST_STRIDE, -1, 2, -2};
    if (!takes(call, STRIDE))
        return 1;
    return call->number == 6 && takes(call, SOURCE) ? 0 : strides[call->number % COUNT_OF(strides)];
}

size_t position(const Call *call, Name name, int index)
{
    const Trial *trial = call->trial;
    const Param *param = &trial->params[name];
    if (param->passing != WINDOW)
        return frame_position(call, index / param->count) + param->offset +
               index % param->count * param->dtype.size;
    /* Every other call is aligned for any vector; the rest are 1 to 8 alignments of the dtype off that. */
    int skew = call->number % 2 ? (call->number / 2 + 1) * param->dtype.align : 0;
    int stride = stride_of(call), first = stride < 0 ? trial->threads * param->count - 1 : 0;
    return frames_size(trial) + (size_t)call->number * trial->window_size + WINDOW_GUARD + skew +
           (size_t)((call->group * call->tile + index - first) * stride) * param->dtype.size;
}

/* ---- Arguments ---- */

bool takes(const Call *call, Name name)
{
    return call->trial->params[name].passing != ABSENT;
}

static Value read_value(const uint8_t *image, const Call *call, Name name, int index)
{
    Value value = {0};
    memcpy(value.bytes, image + position(call, name, index), call->trial->params[name].dtype.size);
    return value;
}

static void write_value(uint8_t *image, const Call *call, Name name, int index, Value value)
{
    memcpy(image + position(call, name, index), value.bytes, call->trial->params[name].dtype.size);
}

Value argument(const Call *call, Name name, int index)
{
    return read_value(call->trial->before, call, name, index);
}

int64_t argument_integer(const Call *call, Name name, int index)
{
    return to_integer(call->trial->params[name].dtype, argument(call, name, index));
}

int64_t control(const Call *call, Name name, int64_t absent)
{
    return takes(call, name) ? argument_integer(call, name, 0) : absent;
}

int valid_items(const Call *call)
{
    return (int)control(call, VALID_ITEMS, call->tile);
}

Value outcome(const Call *call, Name name, int index)
{
    return read_value(call->trial->after, call, name, index);
}

void set_argument(const Call *call, Name name, int index, Value value)
{
    write_value(call->trial->before, call, name, index, value);
}

void set_integer(const Call *call, Name name, int index, int64_t integer)
{
    set_argument(call, name, index, from_integer(call->trial->params[name].dtype, integer));
}

void set_single(const Call *call, Name name, Value value)
{
    for (int rank = 0; takes(call, name) && rank < call->group_size; rank++)
        set_argument(call, name, rank, value);
}

void set_control(const Call *call, Name name, int64_t integer)
{
    set_single(call, name, (Value){.bits = (uint64_t)integer});
}

void set_pointer(const Call *call, Name name, int64_t at)
{
    for (int rank = 0; rank < call->group_size; rank++)
        memcpy(call->trial->before + frame_position(call, rank) + call->trial->params[name].offset, &at,
               sizeof at);
}

void draw_flags(const Call *call, Name name)
{
    static const int set[] = {1, 1, -1, 2, 0x100, 0x10000, INT32_MIN};
    const int odds[] = {9, 2, call->tile, INT32_MAX, 70, 1, 3};
    for (int i = 0; takes(call, name) && i < call->tile; i++) {
        bool is_set = one_in(call->random, odds[(call->number + 2 * call->group) % COUNT_OF(odds)]);
        set_integer(call, name, i, is_set ? PICK(call->random, set) : 0);
    }
}

void remove_nans(const Call *call, Name name, int count)
{
    for (int i = 0; i < count; i++)
        while (value_is_nan(call->dtype, argument(call, name, i)))
            set_argument(call, name, i, value_draw(call->dtype, call->pattern, call->random));
}

/* ---- Expectations ---- */

void expect(const Call *call, Name name, int index, Value value)
{
    write_value(call->trial->expected, call, name, index, value);
    memset(call->trial->significant + position(call, name, index), 0xff,
           call->trial->params[name].dtype.size);
}

void expect_integer(const Call *call, Name name, int index, int64_t integer)
{
    expect(call, name, index, from_integer(call->trial->params[name].dtype, integer));
}

void expect_computed(const Call *call, Name name, int index, Value value, bool signed_zero)
{
    expect(call, name, index, value);
    write_value(call->trial->significant, call, name, index,
                value_significant_bits(call->dtype, value, signed_zero));
}

void expect_number(const Call *call, Name name, int index, Value value)
{
    Dtype dtype = call->trial->params[name].dtype;
    Value found = outcome(call, name, index);
    int parts = dtype.kind == COMPLEX ? 2 : dtype.kind == REAL;
    for (int part = 0, size = dtype.size / (int)larger(1, parts); part < parts; part++)
        if (isnan(to_floating(dtype, value, part)) && isnan(to_floating(dtype, found, part)))
            memcpy(value.bytes + part * size, found.bytes + part * size, size);
    expect(call, name, index, value);
}

void expect_anything(const Call *call, Name name)
{
    for (int i = 0; i < call->group_size * call->trial->params[name].count; i++)
        write_value(call->trial->significant, call, name, i, (Value){0});
}

/* ---- The caller's functions ---- */

static Value disguised(const Call *call, Value value, int size)
{
    Name state = takes(call, OPERATOR_STATE) ? OPERATOR_STATE : STATE;
    for (int i = 0; has(call->spec, STATEFUL) && i < size; i++)
        value.bytes[i] ^= argument(call, state, 0).bytes[0];
    return value;
}

Value call_combine(const Call *call, const char *absent, Value a, Value b)
{
    int size = has_custom_operator(call->spec) ? call->dtype.size : 0;
    const char *operation = word(call->spec, OPERATION, absent);
    return disguised(
        call, value_combine(call->dtype, operation, disguised(call, a, size), disguised(call, b, size)),
        size);
}

bool call_rises(const Call *call, Value a, Value b)
{
    return value_rises(disguised(call, a, 1), disguised(call, b, 1));
}

/* ---- Preparing ---- */

static void draw_argument(const Call *call, Name name)
{
    const Param *param = &call->trial->params[name];
    if (param->passing == SINGLE)
        set_single(call, name, value_draw(param->dtype, call->pattern, call->random));
    if (param->overlays || param->passing == SINGLE || param->passing == BY_VALUE)
        return;
    /* Only the first argument follows the pattern: the rest stay distinct, to show where each one went. */
    Pattern pattern = name == call->trial->order[0] ? call->pattern : ARBITRARY;
    for (int i = 0; i < call->group_size * param->count; i++)
        set_argument(call, name, i, value_draw(param->dtype, pattern, call->random));
}

static int draw_valid_items(const Call *call)
{
    int any = random_below(call->random, call->tile + 1);
    const int counts[] = {call->tile, any, 0, 1, call->tile - 1, any - any % call->items, call->tile, any};
    return counts[(call->number + call->group) % COUNT_OF(counts)];
}

static void prepare_call(Call call, bool idle, Random *random)
{
    static const Pattern patterns[] = {ARBITRARY, TIES, EXTREMES, ARBITRARY, ARBITRARY, EXTREMES, TIES};
    call.random = random;
    /* The first loop meets every pattern, and the others pair them with other counts. */
    call.pattern = call.number < (int)COUNT_OF(patterns) ? patterns[call.number] : PICK(random, patterns);
    for (int rank = 0; rank < call.group_size; rank++)
        *(FrameHeader *)(call.trial->before + frame_position(&call, rank)) = (FrameHeader){.idle = idle};
    for (int i = 0; i < call.trial->param_count; i++)
        draw_argument(&call, call.trial->order[i]);
    set_control(&call, VALID_ITEMS, draw_valid_items(&call));
    if (family_of(call.spec)->prepare)
        family_of(call.spec)->prepare(&call);
}

static void plant_trap(Call call)
{
    const char *trap = call.spec->values[TRAP];
    size_t length = strcspn(trap, ":");
    Name name = name_of(trap, length);
    if (!takes(&call, name) || !trap[length])
        errx(2, "trap=%s: expected a parameter of the op, a colon and a number", trap);
    int64_t value = strtoll(trap + length + 1, NULL, 0);
    if (call.trial->params[name].passing == BY_VALUE)
        set_control(&call, name, value);
    else
        set_integer(&call, name, call.tile - 1, value);
}

Trial trial_prepare(const Spec *spec, uint64_t seed)
{
    Trial trial = trial_layout(spec);
    Random random = {seed};
    trial.before = NEW(uint8_t, trial.size);
    trial.after = NEW(uint8_t, trial.size);
    trial.expected = NEW(uint8_t, trial.size);
    trial.significant = NEW(uint8_t, trial.size);
    for (size_t i = 0; i < trial.size / 8; i++)
        ((uint64_t *)trial.before)[i] = random_bits(&random);

    int groups = trial.threads / trial.group_size;
    for (int number = 0; number < CALLS; number++) {
        /* In every third call, one group of most pairs stays out. */
        int absentee = 0;
        for (int group = 0; group < groups; group++) {
            if (group % 2 == 0)
                absentee = number % 3 == 1 && group + 1 < groups ? random_below(&random, 3) : 2;
            prepare_call(trial_call(&trial, number, group), group % 2 == absentee, &random);
        }
    }
    if (has(spec, TRAP) && !starts(spec, TRAP, names[CLUSTER_DIM]))
        plant_trap(trial_call(&trial, 0, groups - 1));
    return trial;
}

void trial_expect(Trial *trial)
{
    memcpy(trial->expected, trial->before, trial->size);
    memset(trial->significant, 0xff, trial->size);
    for (int number = 0; number < CALLS; number++)
        for (int group = 0; group < trial->threads / trial->group_size; group++) {
            Call call = trial_call(trial, number, group);
            if (((FrameHeader *)(trial->before + frame_position(&call, 0)))->idle)
                continue;
            for (int rank = 0; rank < call.group_size; rank++)
                ((FrameHeader *)(trial->expected + frame_position(&call, rank)))->returned = 1;
            family_of(trial->spec)->expect(&call);
        }
}

void trial_clear(Trial *trial)
{
    free(trial->before);
    free(trial->after);
    free(trial->expected);
    free(trial->significant);
    *trial = (Trial){0};
}
