/* The references, against worked examples; the judge; and the pairwise choice. */
#include "tests/gpu/model/cover.h"
#include "tests/unit/suite.h"

#include <math.h>
#include <string.h>

/* Arguments as "name=a,b,c ...", for the first group's first call. "?" leaves one as it was drawn. */
typedef struct Example {
    const char *spec;
    const char *given;
    const char *right; /* the arguments that change */
    const char *wrong; /* one slip, laid over the right answer */
} Example;

#define TWO_BY_TWO " block_dim=2 items_per_thread=2"

/* clang-format off */
static const Example examples[] = {
    {"load algorithm=striped valid_items oob_default" TWO_BY_TWO, "source=1,2,3,4 valid_items=3 oob_default=9,9",
     "items=1,3,2,9", "items=1,2,3,9"},
    {"load algorithm=transpose valid_items" TWO_BY_TWO, "source=1,2,3,4 items=5,6,7,8 valid_items=1",
     "items=1", "items=1,2"},
    {"store algorithm=striped valid_items" TWO_BY_TWO, "destination=0,0,0,0 items=1,2,3,4 valid_items=3",
     "destination=1,3,2", "destination=1,3,2,4"},
    {"store" TWO_BY_TWO, "items=1,2,3,4", "destination=1,2,3,4", "items=1,3,2,4"},
    {"reduce operator=max valid_items" TWO_BY_TWO, "items=-5,-6,-7,99 valid_items=3", "result=-5,-5", "result=-5,0"},
    {"reduce dtype=int8 broadcast=false" TWO_BY_TWO, "items=100,100,1,2 result=0,0", "result=-53", "result=-53,-53"},
    {"reduce valid_items" TWO_BY_TWO, "result=7,7 valid_items=0", "", "result=0,0"},
    {"reduce dtype=float16 block_dim=2", "items=-0,-0", "result=-0,-0", "result=0,0"},
    {"reduce dtype=float32 operator=min block_dim=2", "items=1,-nan", "result=nan,-nan", "result=1"},
    {"store dtype=float32 memory_dtype=int8" TWO_BY_TWO, "items=300,-300,nan,-1.5", "destination=127,-128,0,-1",
     "destination=44"},
    {"reduce dtype=float32 block_dim=2", "items=inf,-inf", "result=nan,-nan", "result=inf"},
    {"reduce dtype=bfloat16 operator=min block_dim=2", "items=0,-0", "result=-0,0", "result=1"},
    {"reduce dtype=uint64 operator=min block_dim=2", "items=-1,0x100000000", "result=0x100000000,0x100000000", "result=0"},
    /* 3x + 1, then 5x + 2. */
    {"reduce operator=affine block_dim=2", "items=0x30001,0x50002", "result=0xf0007,0xf0007", "result=0xf0007,0xf0008"},
    /* [1 2; 4 3] [5 1; 2 7] = [9 15; 26 25]. */
    {"reduce operator=matrix broadcast=false block_dim=2", "items=0x03040201,0x07020105", "result=0x191a0f09",
     "result=0x191e0d09"},
    {"reduce operator=argmax broadcast=false block_dim=3", "items=0x102,0x207,0x307", "result=0x207", "result=0x307"},
    {"inclusive_scan operator=product valid_items running_prefix aggregate" TWO_BY_TWO,
     "items=2,3,4,5 results=0,0,0,0 valid_items=3 running_prefix=10,10",
     "results=20,60,240 running_prefix=240,240 aggregate=24,24", "aggregate=240"},
    {"exclusive_scan in_place" TWO_BY_TWO, "items=1,2,3,4", "results=0,1,3,6", "items=1"},
    {"exclusive_scan operator=bit_or initial_value" TWO_BY_TWO, "items=1,2,4,8 initial_value=16,16",
     "results=16,17,19,23", "initial_value=31"},
    {"reduce_batched group=warp warp_width=2 items_per_thread=3", "items=1,2,3,10,20,30",
     "results=11,33,22", "results=11,22,33"},
    {"reduce_batched group=warp warp_width=2 items_per_thread=3 layout=blocked", "items=1,2,3,10,20,30",
     "results=11,22,33", "results=11,33,22"},
    {"exchange mode=blocked_to_striped block_dim=2 items_per_thread=3", "items=0,1,2,3,4,5",
     "results=0,2,4,1,3,5", "results=0,3,1,4,2,5"},
    {"exchange mode=striped_to_blocked block_dim=2 items_per_thread=3", "items=0,2,4,1,3,5",
     "results=0,1,2,3,4,5", "results=0,4,3,2,1,5"},
    {"exchange mode=scatter_to_striped flags" TWO_BY_TWO, "items=5,6,7,8 ranks=1,-1,1,2 flags=1,1,0,4",
     "results=?,8,5", "results=?,8,7"},
    {"shuffle mode=up" TWO_BY_TWO, "items=1,2,3,4 results=0,0,0,0", "results=0,1,2,3", "results=4"},
    {"shuffle mode=down in_place" TWO_BY_TWO, "items=1,2,3,4", "results=2,3,4", "results=2,3,4,1"},
    {"shuffle mode=offset block_dim=3", "items=1,2,3 results=0,0,0 distance=2,0x100000000,-1", "results=3,0,2", "results=3,2"},
    {"shuffle mode=rotate block_dim=3", "items=1,2,3 distance=-1,0x100000000,7", "results=3,3,1", "results=3,2"},
    {"adjacent_difference valid_items predecessor" TWO_BY_TWO, "items=5,7,10,20 valid_items=3 predecessor=1,1",
     "results=4,2,3,20", "results=4,2,3,10"},
    {"adjacent_difference mode=right" TWO_BY_TWO, "items=5,7,10,20", "results=-2,-3,-10,20", "results=2"},
    {"discontinuity dtype=float32 mode=heads_and_tails successor" TWO_BY_TWO, "items=nan,nan,0,-0 successor=0,0",
     "heads=1,1,1,0 tails=1,1,0,0", "heads=1,0"},
    {"discontinuity predicate" TWO_BY_TWO, "items=1,2,1,1", "heads=1,1,0,0", "heads=1,1,1"},
    {"merge_sort descending value_dtype=int32 valid_items" TWO_BY_TWO, "keys=1,2,1,9 values=0,1,2,3 valid_items=3",
     "keys=2,1,1,77 values=1,0,2,77", "values=1,2,0"},
    {"merge_sort comparator" TWO_BY_TWO, "keys=34,2,33,1", "keys=33,1,34,2", "keys=1,2,33,34"},
    {"radix_sort dtype=float32 value_dtype=int32 block_dim=6", "keys=nan,1,0,-inf,-0,-nan values=0,1,2,3,4,5",
     "keys=-nan,-inf,0,-0,1,nan values=5,3,2,4,1,0", "values=5,3,4,2"},
    {"radix_sort layout=striped begin_bit end_bit" TWO_BY_TWO, "keys=0x131,0x22,0x13,0x220 begin_bit=4 end_bit=8",
     "keys=0x13,0x220,0x22,0x131", "keys=0x13,0x22,0x220"},
    {"radix_rank dtype=int8 radix_bits=2 descending begin_bit digit_prefix" TWO_BY_TWO, "keys=-128,64,0,100 begin_bit=6",
     "ranks=3,0,2,1 digit_prefix=3,3,2,0", "ranks=3,1,2,0"},
    {"topk value_dtype=int32" TWO_BY_TWO, "keys=5,9,5,1 values=0,1,2,3 k=2", "keys=5,9 values=2,1", "keys=5,5 values=2,0"},
    {"topk mode=min valid_items" TWO_BY_TWO, "keys=5,9,7,1 k=4 valid_items=3", "keys=9,7,5,0", "keys=5,7,5"},
    {"topk sorted dtype=float32 value_dtype=int32" TWO_BY_TWO, "keys=5,nan,5,9 values=0,1,2,3 k=3", "keys=nan,9,5 values=1,3,0",
     "values=1,3,2"},
    {"sort dtype=float32 value_dtype=int32 block_dim=5", "keys=-nan,inf,0,nan,-0 values=0,1,2,3,4",
     "keys=0,-0,inf,-nan,nan values=2,4,1,0,3", "keys=0,-0,inf,nan,-nan"},
    {"sort dtype=float16 descending block_dim=3", "keys=1,-nan,2", "keys=-nan,2,1", "keys=2,1,-nan"},
    /* With the state 1, the keys compare as 3, 2, 1 and 0. */
    {"sort comparator stateful" TWO_BY_TWO, "keys=2,3,0,1 state=1,1", "keys=1,0,3,2", "keys=0,1,2,3"},
    {"arg_reduce valid_items" TWO_BY_TWO, "items=3,7,7,9 valid_items=3", "result=7,7 index=1,1", "index=1,2"},
    {"arg_reduce operator=min dtype=float32 indices" TWO_BY_TWO, "items=-inf,nan,nan,0 indices=0,9,8,1",
     "result=nan,-nan index=8,8", "index=9,9"},
    {"inclusive_scan reverse valid_items" TWO_BY_TWO, "items=1,2,4,8 results=0,0,0,0 valid_items=3", "results=7,6,4",
     "results=15"},
    {"exclusive_scan heads initial_value running_prefix aggregate" TWO_BY_TWO,
     "items=1,2,4,8 heads=0,0,-1,0 initial_value=100,100 running_prefix=50,50",
     "results=50,51,100,104 running_prefix=112,112 aggregate=12,12", "results=50,51,53"},
    {"inclusive_scan heads reverse" TWO_BY_TWO, "items=1,2,4,8 heads=0,1,0,0", "results=3,2,12,8", "results=1,14"},
    {"select mode=partition value_dtype=int8 valid_items" TWO_BY_TWO, "items=5,6,7,8 flags=0,0,2,1 values=1,2,3,4 valid_items=3",
     "results=7,5,6 value_results=3,1,2 count=1,1", "results=7,6,5"},
    {"reduce_by_key value_dtype=int32 aggregate" TWO_BY_TWO, "keys=5,6,6,5 values=1,2,4,8",
     "unique_keys=5,6,5 aggregates=1,6,8 count=3,3 aggregate=8,8", "aggregates=9"},
    {"grid_prefix operator=max initial_value block_dim=2", "aggregate=9,9 initial_value=4,4", "prefix=4,4", "prefix=4,9"},
    /* 2^-10 is half way from 0 to the least subnormal, and 464 from the greatest number to what would come next. */
    {"store dtype=float32 memory_dtype=float8_e4m3fn" TWO_BY_TWO, "items=0x1p-10,17,464,465", "destination=0,16,448,448",
     "destination=0,18"},
    {"load dtype=int8 memory_dtype=float16" TWO_BY_TWO, "source=-1.75,127.5,300,0.5", "items=-1,127,127,0", "items=-2"},
    {"load group=thread addressing=group" TWO_BY_TWO, "source=1,2", "items=1,2", "items=2,1"},
    {"histogram dtype=int64 bins=3 block_dim=2 items_per_thread=3", "samples=2,2,1,3,-1,0x100000000",
     "counts=0,2,1,0", "counts=1"},
    {"run_length_decode decoded_items_per_thread=2 offset relative_offsets" TWO_BY_TWO,
     "values=5,6,7,8 lengths=3,0,1,0 offset=1", "results=5,5,7,0 total=4,4 relative_offsets=1,2,0,0", "results=5,5,6"},
};
/* clang-format on */

static void write_arguments(const Call *call, uint8_t *image, const char *text)
{
    AUTO_FREE char *copy = strdup(text);
    for (char *rest = copy, *list; (list = strsep(&rest, " ")) && *list;) {
        const char *label = strsep(&list, "=");
        Name name = name_of(label, strlen(label));
        Dtype dtype = call->trial->params[name].dtype;
        ck_assert_msg(takes(call, name), "no parameter %s", label);
        int index = 0;
        for (char *item; (item = strsep(&list, ",")); index++) {
            Value value = dtype.kind == REAL ? from_floating(dtype, strtod(item, NULL), 0)
                                             : from_integer(dtype, strtoll(item, NULL, 0));
            if (strcmp(item, "-nan") == 0)
                value.bytes[dtype.size - 1] |= 0x80;
            if (*item != '?')
                memcpy(image + position(call, name, index), value.bytes, dtype.size);
        }
    }
}

static bool accepts(Trial *trial, const Call *call)
{
    AUTO_BYTES CoopBytes report = {0};
    memcpy(trial->expected, trial->before, trial->size);
    memset(trial->significant, 0xff, trial->size);
    family_of(trial->spec)->expect(call);
    bool accepted = trial_judge(trial, &report);
    ck_assert(accepted == (report.size == 0));
    return accepted;
}

START_TEST(references_take_the_right_answer_and_refuse_a_slip)
{
    const Example *example = &examples[_i];
    Spec spec = spec_parse(example->spec);
    AUTO(trial_clear) Trial trial = trial_prepare(&spec, 1);
    Call call = trial_call(&trial, 0, 0);
    write_arguments(&call, trial.before, example->given);
    memcpy(trial.after, trial.before, trial.size);
    write_arguments(&call, trial.after, example->right);
    ck_assert_msg(accepts(&trial, &call), "%s: refused %s", example->spec, example->right);
    write_arguments(&call, trial.after, example->wrong);
    ck_assert_msg(!accepts(&trial, &call), "%s: took %s", example->spec, example->wrong);
}

START_TEST(a_change_to_any_byte_shows)
{
    Spec spec = spec_parse("store block_dim=2 group=thread dtype=int16 valid_items offset");
    AUTO(trial_clear) Trial trial = trial_prepare(&spec, 1);
    trial_expect(&trial);
    memcpy(trial.after, trial.expected, trial.size);
    for (size_t at = 0; at < trial.size; at += 7) {
        AUTO_BYTES CoopBytes report = {0};
        trial.after[at] ^= 1;
        ck_assert(!trial_judge(&trial, &report));
        trial.after[at] ^= 1;
    }
    ck_assert(trial_judge(&trial, NULL));
}

START_TEST(floats_round_as_the_hardware_does)
{
    Dtype single = dtype_named("float32"), half = dtype_named("float16"), brain = dtype_named("bfloat16");
    Random random = {1};
    for (int i = 0; i < 2000; i++) {
        Value a = value_draw(single, i % 3, &random), b = value_draw(single, i % 3, &random);
        float x, y, difference;
        memcpy(&x, a.bytes, sizeof x);
        memcpy(&y, b.bytes, sizeof y);
        difference = x - y;
        Value ours = value_combine(single, "minus", a, b), native = {0};
        memcpy(native.bytes, &difference, sizeof difference);
        ck_assert(isnan(difference) ? value_is_nan(single, ours) : ours.bits == native.bits);
    }
    ck_assert_uint_eq(from_floating(half, 65504, 0).bits, 0x7bff);
    ck_assert_uint_eq(from_floating(half, 65520, 0).bits, 0x7c00);
    ck_assert_uint_eq(from_floating(half, -0x1p-24, 0).bits, 0x8001);
    ck_assert_uint_eq(from_floating(half, 2049, 0).bits, 0x6800);
    ck_assert_uint_eq(from_floating(brain, 259, 0).bits, 0x4382);
    Dtype narrow = dtype_named("float8_e4m3fn"), wide = dtype_named("float8_e5m2");
    ck_assert_uint_eq(from_floating(narrow, 448, 0).bits, 0x7e);
    ck_assert_uint_eq(from_floating(narrow, 256, 0).bits, 0x78);
    ck_assert_uint_eq(from_floating(narrow, -0x1p-9, 0).bits, 0x81);
    ck_assert_uint_eq(from_floating(narrow, INFINITY, 0).bits, 0x7e);
    ck_assert_uint_eq(from_floating(wide, 57344, 0).bits, 0x7b);
    ck_assert_uint_eq(from_floating(wide, 61440, 0).bits, 0x7c);
    /* By way of a double, this would be a tie, and go down. */
    Value odd = {.bits = 0x4040000000000001};
    odd = value_convert(dtype_named("int64"), brain, odd);
    ck_assert_uint_eq(odd.bits, 0x5e81);
}

static const char *const folds[] = {
    "dtype=bfloat16",
    "dtype=float16",
    "dtype=float32",
    "dtype=complex128",
    "dtype=float16 operator=product",
    "dtype=complex64 operator=product",
    "dtype=opaque3/1 operator=affine",
    "dtype=int64 operator=affine",
    "dtype=opaque16/16 operator=matrix",
    "dtype=int32 operator=matrix",
    "dtype=int16 operator=argmax",
};

static Value fold_from_the_right(const Call *call, const char *operation)
{
    Value total = argument(call, ITEMS, call->tile - 1);
    for (int i = call->tile - 2; i >= 0; i--)
        total = value_combine(call->dtype, operation, argument(call, ITEMS, i), total);
    return total;
}

/* Otherwise a right kernel could fail, for grouping its terms in its own way. */
START_TEST(no_grouping_of_the_drawn_terms_changes_a_fold)
{
    AUTO_FREE char *text = coop_format("reduce block_dim=1 items_per_thread=1500 %s", folds[_i]);
    Spec spec = spec_parse(text);
    AUTO(trial_clear) Trial trial = trial_prepare(&spec, 1);
    trial_expect(&trial);
    memcpy(trial.after, trial.expected, trial.size);
    for (int number = 0; number < CALLS; number++) {
        Call call = trial_call(&trial, number, 0);
        Value total = fold_from_the_right(&call, word(&spec, OPERATION, "sum"));
        memcpy(trial.after + position(&call, RESULT, 0), total.bytes, call.dtype.size);
    }
    AUTO_BYTES CoopBytes report = {0};
    ck_assert_msg(trial_judge(&trial, &report), "%s\n%s", text, coop_bytes_text(&report));
}

static bool meet(const Specs *specs, const Spec *sample, Name a, Name b)
{
    for (int i = 0; i < specs->count; i++)
        if (is(&specs->at[i], a, sample->values[a]) && is(&specs->at[i], b, sample->values[b]))
            return true;
    return false;
}

static void check_pairs_of(const Specs *specs, const Spec *sample, const Axis *axes, int count)
{
    for (int a = 0; a < count; a++)
        for (int b = a + 1; b < count; b++)
            if (!meet(specs, sample, axes[a].name, axes[b].name))
                ck_abort_msg("%s: %s=%s never meets %s=%s", family_of(sample)->op, names[axes[a].name],
                             sample->values[axes[a].name], names[axes[b].name], sample->values[axes[b].name]);
}

static int count_distinct_requests(const Specs *specs)
{
    int distinct = 0;
    for (int i = 0; i < specs->count; i++) {
        int earlier = 0;
        while (memcmp(specs->at[earlier].values, specs->at[i].values, FIRST_UNSENT * WORD_SIZE) != 0)
            earlier++;
        distinct += earlier == i;
    }
    return distinct;
}

/* A random walk over the legal specs finds their pairs in another way than the chooser does. */
START_TEST(every_legal_pair_meets_in_over_2000_distinct_specs)
{
    Random random = {2};
    int distinct = 0;
    for (int family = 0; family < FAMILY_COUNT; family++) {
        Specs specs = {0};
        Axis axes[MAX_AXES];
        int count = family_axes(family, axes);
        cover_family(&specs, family, 1);
        distinct += count_distinct_requests(&specs);
        Spec sample = specs.at[0];
        for (int step = 0; step < 4000; step++) {
            Spec next = sample;
            const Axis *axis = &axes[random_below(&random, count)];
            spec_set(&next, axis->name, axis->values[random_below(&random, axis->count)]);
            sample = spec_allowed(&next) ? next : sample;
            if (step % 10 == 0)
                check_pairs_of(&specs, &sample, axes, count);
        }
        free(specs.at);
    }
    ck_assert_int_gt(distinct, 2000);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, references_take_the_right_answer_and_refuse_a_slip, 0, COUNT_OF(examples));
    tcase_add_test(tests, a_change_to_any_byte_shows);
    tcase_add_test(tests, floats_round_as_the_hardware_does);
    tcase_add_loop_test(tests, no_grouping_of_the_drawn_terms_changes_a_fold, 0, COUNT_OF(folds));
    tcase_add_test(tests, every_legal_pair_meets_in_over_2000_distinct_specs);
}
