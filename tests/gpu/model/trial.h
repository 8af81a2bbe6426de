/* A trial is one spec, called many times with different arguments. All of them lie in one image, which goes
 * to the GPU and comes back whole, so a changed input or guard is found just as a wrong result is.
 *
 *   image  = { frame } for each call and thread, then { window } for each call
 *   frame  = FrameHeader, then each argument: a long long, or elements between two guard elements
 *   window = the global memory that a load or store addresses, between guards
 */
#pragma once

#include "tests/gpu/kernels/frame.h"
#include "tests/gpu/model/spec.h"

enum { CALLS = BLOCKS * ROUNDS, MAX_PARAMS = 9, LONGEST_STRIDE = 3 };

typedef enum Passing {
    ABSENT,
    BY_VALUE, /* a long long */
    ARRAY,    /* elements private to the thread */
    SINGLE,   /* likewise one element, equal across the group */
    WINDOW    /* global memory; the frame holds the pointer's distance from the image */
} Passing;

typedef struct Param {
    Passing passing;
    Dtype dtype;
    int count;     /* elements a thread */
    int offset;    /* of the first of them in a frame */
    bool overlays; /* it lies over the input that it is made from */
} Param;

typedef struct Trial {
    const Spec *spec;
    Dtype dtype;
    int threads;                 /* that make one call: a block's, or a cluster's */
    int group_size, items, tile; /* the contract's G, I and N */
    Param params[NAME_COUNT];
    Name order[MAX_PARAMS];
    int param_count;
    int frame_size, window_size;
    size_t size;
    size_t device_size; /* a load's image ends at its last valid item, so that memcheck sees a read past it */
    uint8_t *before, *after, *expected;
    uint8_t *significant; /* the bits of `expected` that the contract fixes */
} Trial;

/* One group's part in one call. */
typedef struct Call {
    Trial *trial;
    const Spec *spec;
    Dtype dtype;
    int group_size, items, tile;
    int number, group;
    Pattern pattern; /* these two are set only for Family.prepare */
    Random *random;
} Call;

/* The parameters and sizes, without images. */
Trial trial_layout(const Spec *spec);
/* The same with the arguments in `before`. They follow from the spec and the seed alone. */
Trial trial_prepare(const Spec *spec, uint64_t seed);
/* Runs the reference. `after` must be filled first, since some ops have several right answers. */
void trial_expect(Trial *trial);
/* Whether `after` is as expected. If not, describes the first wrong call. */
bool trial_judge(Trial *trial, CoopBytes *report);
void trial_clear(Trial *trial);

Call trial_call(Trial *trial, int number, int group);

/* ---- For Family.declare. An optional parameter is declared only if the spec asks for it. ---- */

void declare(Trial *trial, Name name, Passing passing, Dtype dtype, int count);
/* For a parameter that is optional only in other ops. */
void declare_always(Trial *trial, Name name, Passing passing, Dtype dtype, int count);
/* The state of a stateful spec's functions: a byte that disguises their operands. */
void declare_state(Trial *trial, Name name);
void declare_number(Trial *trial, Name name);
void declare_items(Trial *trial, Name name);
void declare_single(Trial *trial, Name name);

/* ---- For Family.prepare and Family.expect. An index counts through the group's threads in blocked order;
 * that of a window counts from the start of the group's tile. ---- */

size_t position(const Call *call, Name name, int index);
/* The elements between a window's neighbours in this call. */
int stride_of(const Call *call);
bool takes(const Call *call, Name name);

Value argument(const Call *call, Name name, int index);
int64_t argument_integer(const Call *call, Name name, int index);
/* A by-value argument, or `absent`. */
int64_t control(const Call *call, Name name, int64_t absent);
int valid_items(const Call *call);
Value outcome(const Call *call, Name name, int index);

void set_argument(const Call *call, Name name, int index, Value value);
void set_integer(const Call *call, Name name, int index, int64_t integer);
/* These two set every thread's, and do nothing if the parameter is absent. */
void set_single(const Call *call, Name name, Value value);
void set_control(const Call *call, Name name, int64_t integer);
/* Makes every thread's pointer to a window point at this position of the image. */
void set_pointer(const Call *call, Name name, int64_t at);
/* Draws int32 flags, if the parameter is there: none, few, half or all, as the call's number has it. */
void draw_flags(const Call *call, Name name);
/* Redraws the NaNs among the first `count` elements. */
void remove_nans(const Call *call, Name name, int count);

void expect(const Call *call, Name name, int index, Value value);
void expect_integer(const Call *call, Name name, int index, int64_t integer);
/* A result of arithmetic; see value_significant_bits. */
void expect_computed(const Call *call, Name name, int index, Value value, bool signed_zero);
/* The value's very bits, but any NaN for a NaN. */
void expect_number(const Call *call, Name name, int index, Value value);
/* Any value is right, except in the elements that are expected afterwards. */
void expect_anything(const Call *call, Name name);

/* The spec's operator (or `absent`), and its comparator or predicate, with the call's state. */
Value call_combine(const Call *call, const char *absent, Value a, Value b);
bool call_rises(const Call *call, Value a, Value b);

/* Where item `item` of a striped arrangement with `count` a thread lies in blocked order. */
static inline int striped(int item, int threads, int count)
{
    return item % threads * count + item / threads;
}
