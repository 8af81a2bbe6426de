/* histogram and run_length_decode. */
#include "tests/gpu/model/family.h"

static bool histogram_allows(const Spec *spec)
{
    Dtype dtype = spec_dtype(spec);
    if (is(spec, COUNTER_DTYPE, "uint8") &&
        spec_threads(spec) * number(spec, ITEMS_PER_THREAD, 1) > UINT8_MAX)
        return false;
    /* One thread holding a thousand counters takes long to compile and shows nothing new. */
    return (is_integer(dtype) || dtype.kind == BOOLEAN) && number(spec, BINS, 1) <= 64 * spec_threads(spec);
}

static int histogram_scratch(const Spec *spec)
{
    return 40 + (int)divide_up(16 * number(spec, BINS, 1), spec_threads(spec));
}

static void declare_histogram(Trial *trial)
{
    declare_items(trial, SAMPLES);
    declare(trial, COUNTS, ARRAY, dtype_named(word(trial->spec, COUNTER_DTYPE, "uint32")),
            (int)divide_up(number(trial->spec, BINS, 1), trial->group_size));
    declare_number(trial, VALID_ITEMS);
}

/* Some samples miss the range by one, and some would fall in it if they were narrowed. */
static void prepare_histogram(Call *call)
{
    static const int64_t misses[] = {0x100, 0x10000, 0x100000000, INT64_MIN};
    int bins = number(call->spec, BINS, 1);
    for (int i = 0; i < call->tile; i++) {
        int64_t bin = call->pattern == TIES ? bins - 1 : random_below(call->random, bins + 2) - 1;
        if (call->pattern != EXTREMES)
            set_integer(call, SAMPLES, i, bin);
        else if (one_in(call->random, 2))
            set_integer(call, SAMPLES, i, bin ^ PICK(call->random, misses));
    }
}

static void expect_histogram(const Call *call)
{
    int bins = number(call->spec, BINS, 1);
    int each = call->trial->params[COUNTS].count;
    AUTO_FREE int *counts = NEW(int, each * call->group_size);
    for (int i = 0, valid = valid_items(call); i < valid; i++) {
        int64_t bin = argument_integer(call, SAMPLES, i);
        if (bin >= 0 && bin < bins)
            counts[bin]++;
    }
    for (int bin = 0; bin < each * call->group_size; bin++)
        expect_integer(call, COUNTS, striped(bin, call->group_size, each), counts[bin]);
}

const Family histogram_family = {
    .op = "histogram",
    .options = "bins=7|1|32|128|256|300|1000 counter_dtype=|uint8|int16|int32|int64|uint64 algorithm=|sort "
               "valid_items",
    .allows = histogram_allows,
    .declare = declare_histogram,
    .prepare = prepare_histogram,
    .expect = expect_histogram,
    .scratch = histogram_scratch,
};

static int decode_scratch(const Spec *spec)
{
    return number(spec, ITEMS_PER_THREAD, 1) * (spec_dtype(spec).size + 8) + 10;
}

static void declare_decode(Trial *trial)
{
    int decoded = number(trial->spec, DECODED_ITEMS_PER_THREAD, 1);
    declare_items(trial, VALUES);
    declare(trial, LENGTHS, ARRAY, dtype_named(word(trial->spec, LENGTH_DTYPE, "uint32")), trial->items);
    declare(trial, RESULTS, ARRAY, trial->dtype, decoded);
    declare(trial, TOTAL, ARRAY, dtype_named("uint64"), 1);
    declare_number(trial, OFFSET);
    declare(trial, RELATIVE_OFFSETS, ARRAY, dtype_named("uint64"), decoded);
}

/* Empty runs come anywhere, and long ones take the total past 32 bits. The window begins near a run's end. */
static void prepare_decode(Call *call)
{
    Dtype dtype = call->trial->params[LENGTHS].dtype;
    int64_t longest = ((int64_t)1 << smaller(8 * dtype.size - (dtype.kind == SIGNED), 40)) - 1;
    int runs = call->number % 4 == 2 ? random_below(call->random, call->tile)
               : call->number == 5   ? 0
                                     : call->tile;
    int chosen = random_below(call->random, call->tile);
    int64_t total = 0, boundary = 0;
    for (int i = 0; i < call->tile; i++) {
        int64_t length = random_below(call->random, call->pattern == TIES ? 2 : 6);
        length = i >= runs ? 0 : call->pattern == EXTREMES && one_in(call->random, 3) ? longest : length;
        set_integer(call, LENGTHS, i, length);
        total += length;
        boundary = i == chosen ? total : boundary;
    }
    const int64_t offsets[] = {0,           boundary, larger(0, boundary - 3), larger(0, boundary - 1), total,
                               0x100000000, INT64_MAX};
    set_control(call, OFFSET, PICK(call->random, offsets));
}

static void expect_decoded(const Call *call, int index, Value value, int64_t place)
{
    expect(call, RESULTS, index, value);
    if (takes(call, RELATIVE_OFFSETS))
        expect_integer(call, RELATIVE_OFFSETS, index, place);
}

static void expect_decode(const Call *call)
{
    uint64_t window = (uint64_t)call->group_size * call->trial->params[RESULTS].count;
    uint64_t offset = control(call, OFFSET, 0), start = 0;
    for (int i = 0; i < (int)window; i++)
        expect_decoded(call, i, (Value){0}, 0);
    for (int run = 0; run < call->tile; run++) {
        uint64_t end = start + argument_integer(call, LENGTHS, run);
        for (uint64_t at = start > offset ? start : offset; at < end && at - offset < window; at++)
            expect_decoded(call, (int)(at - offset), argument(call, VALUES, run), (int64_t)(at - start));
        start = end;
    }
    for (int rank = 0; rank < call->group_size; rank++)
        expect_integer(call, TOTAL, rank, (int64_t)start);
}

const Family run_length_decode_family = {
    .op = "run_length_decode",
    .beyond_cub = true,
    .options = "decoded_items_per_thread=1|2|4|9 length_dtype=|int8|uint8|int16|uint16|int32|int64|uint64 "
               "offset relative_offsets",
    .declare = declare_decode,
    .prepare = prepare_decode,
    .expect = expect_decode,
    .scratch = decode_scratch,
};
