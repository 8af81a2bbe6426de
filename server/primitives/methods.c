/* The table below chooses each primitive's implementation and method; choices within a method are the device
 * code's. `make gpu-tune` times all methods on a GPU, and shows where the table does not take the fastest. */
#include "server/primitives/methods.h"

#include <string.h>

typedef enum Trait {
    IN_HARDWARE = 1 << 0, /* redux.sync has the operator, and the group has whole warps for it */
    CUSTOM = 1 << 1,      /* the operator or comparator is the caller's */
    PAIRS = 1 << 2,       /* values move with the keys */
    SOME_BITS = 1 << 3,   /* a range of the key's bits is given */
    TO_ALL = 1 << 4,      /* every thread gets the result */
    ODD = 1 << 5,         /* the network cannot be halved: items are odd, or threads no power of two */
    SWAPS = 1 << 6,       /* either of CUB's sorts can do the job, in static shared memory */
    PARTIAL = 1 << 7,     /* valid_items is given */
    SORTED = 1 << 8,      /* a top-k that is in order: by request, or because it is on a warp */
} Trait;

/* Both ends count. A range that a rule leaves out holds everything. */
typedef struct Between {
    unsigned lowest, highest;
} Between;

enum { UP = 0 }; /* no upper end */

typedef struct Rule {
    const char *ops; /* each between spaces */
    const char *method;
    ImplementationKind implementation;
    unsigned with, without; /* traits */
    Between threads, items;
    Between size;  /* of the dtype */
    Between words; /* a thread's bytes over the dtype's alignment */
} Rule;

#define ON_CUB IMPLEMENTATION_CUB
#define LOAD " load "
#define STORE " store "
#define REDUCE " reduce "
#define ARG_REDUCE " arg_reduce "
#define SCANS " inclusive_scan exclusive_scan "
#define BATCHED " reduce_batched "
#define SORTS " merge_sort radix_sort sort "
#define TOPK " topk "
#define SORT " sort merge_sort "
#define RADIX_SORT " radix_sort "

/* The first rule that fits decides. The device code's opening comments say what each method is. */
/* clang-format off */
static const Rule rules[] = {
    {LOAD,       "elements", .without = PARTIAL, .size = {8, 8}, .words = {1, 5}},
    {LOAD,       "shifted",  .with = PARTIAL, .words = {4, 4}},
    {LOAD,       "shifted",  .words = {5, 128}},
    {LOAD,       "elements", .words = {1, UP}},
    {STORE,      "elements", .threads = {1, 512}, .size = {2, 4}, .words = {4, 4}},
    {STORE,      "traded",   .words = {3, 128}},
    {STORE,      "elements", .words = {1, UP}},

    {REDUCE,     "raking",   .without = TO_ALL, .threads = {64, 64}, .items = {1, 2}, .size = {1, 8}},
    {REDUCE,     "serial",   .threads = {1, 64}},
    {REDUCE,     "serial",   .with = IN_HARDWARE | TO_ALL, .threads = {1, 128}, .size = {1, 4}},
    {REDUCE,     "lanes",    .with = IN_HARDWARE | TO_ALL, .size = {1, 4}},
    {REDUCE,     "lanes",    .with = IN_HARDWARE, .threads = {513, UP}, .size = {1, 4}},
    {REDUCE,     "lanes",    .threads = {513, UP}, .items = {9, UP}},
    {REDUCE,     "raking",   .size = {1, 8}},
    {REDUCE,     "serial",   .threads = {1, 256}},
    {REDUCE,     "lanes",    .threads = {1, UP}},

    {ARG_REDUCE, "serial",   .threads = {1, 128}},
    {ARG_REDUCE, "lanes",    .threads = {1, UP}},

    {SCANS,      "serial",   .threads = {1, 64}},
    {SCANS,      "lanes",    .with = IN_HARDWARE, .without = PARTIAL, .threads = {257, UP}, .size = {1, 4}},
    {SCANS,      "lanes",    .with = IN_HARDWARE, .threads = {129, UP}, .items = {9, UP}, .size = {1, 4}},
    {SCANS,      "lanes",    .with = CUSTOM, .threads = {129, UP}, .items = {9, UP}, .size = {5, UP}},
    {SCANS,      "raking",   .threads = {1, 256}, .size = {1, 8}},
    {SCANS,      "raking",   .without = IN_HARDWARE, .threads = {1, 512}, .items = {1, 8}, .size = {1, 4}},
    {SCANS,      "raking",   .with = IN_HARDWARE, .threads = {1, 512}, .items = {1, 1}},
    {SCANS,      "serial",   .threads = {1, 128}},
    {SCANS,      "lanes",    .threads = {1, UP}},

    {BATCHED,    "redux",    .with = IN_HARDWARE, .items = {1, 5}, .size = {1, 4}},
    {BATCHED,    "shuffles", .threads = {1, UP}},

    {RADIX_SORT, "radix",    ON_CUB, .with = SOME_BITS},
    {RADIX_SORT, "radix",    ON_CUB, .threads = {128, UP}, .items = {3, UP}, .size = {1, 1}},
    {RADIX_SORT, "radix",    ON_CUB, .without = PAIRS, .items = {13, UP}, .size = {1, 1}},
    {SORT,       "radix",    ON_CUB, .with = SWAPS, .threads = {128, 512}, .items = {3, 16}, .size = {1, 1}},
    {SORT,       "merge",    ON_CUB, .with = CUSTOM, .threads = {33, UP}, .items = {3, UP}},
    {SORT,       "merge",    ON_CUB, .with = CUSTOM, .without = PAIRS, .items = {5, UP}},
    {SORT,       "merge",    ON_CUB, .with = CUSTOM, .size = {17, UP}},
    {SORT,       "merge",    ON_CUB, .with = ODD, .items = {5, UP}, .size = {8, UP}},
    {SORT,       "merge",    ON_CUB, .with = ODD | PAIRS, .threads = {33, UP}, .items = {3, UP}, .size = {8, UP}},
    {RADIX_SORT, "merge",    ON_CUB, .with = ODD | PAIRS | SWAPS, .items = {3, UP}, .size = {8, UP}},
    {RADIX_SORT, "merge",    ON_CUB, .with = ODD | SWAPS, .items = {5, UP}, .size = {8, UP}},
    {SORT,       "merge",    ON_CUB, .items = {33, UP}},
    {RADIX_SORT, "radix",    ON_CUB, .items = {33, UP}},
    {SORTS,      "rolled",   .items = {17, UP}},
    {SORTS,      "mirrored", .without = CUSTOM | PAIRS, .items = {1, 2}},
    {SORTS,      "mirrored", .without = CUSTOM, .items = {1, 2}, .size = {1, 2}},
    {SORTS,      "halved",   .threads = {1, UP}},

    {TOPK,       "rolled",   .with = SORTED, .items = {17, UP}},
    {TOPK,       "halved",   .with = SORTED},
    {TOPK,       "halved",   .threads = {1, 32}, .items = {1, 2}},
    {TOPK,       "halved",   .without = PAIRS, .threads = {1, 32}, .items = {1, 4}},
    {TOPK,       "halved",   .without = PAIRS, .threads = {1, 128}, .items = {1, 1}},
    {TOPK,       "select",   .threads = {1, UP}},
};
/* clang-format on */

static const Value *find_value(const Primitive *primitive, const char *option)
{
    return family_option_index(primitive->family, option) >= 0 ? primitive_value(primitive, option) : NULL;
}

static bool is_in_hardware(const Primitive *primitive, unsigned capability)
{
    const Value *operation = find_value(primitive, "operator");
    if (capability < 80 || !operation || operation->function.text[0] || primitive_with(primitive, "heads") ||
        shape_local_threads(&primitive->shape) % WARP_THREADS != 0)
        return false;
    if (primitive->shape.dtype.kind & KINDS_BITWISE)
        return !primitive_chose(primitive, "operator", "product");
    /* A reduction finds the extreme of floats among integers. */
    return find_value(primitive, "broadcast") &&
           (primitive_chose(primitive, "operator", "min") || primitive_chose(primitive, "operator", "max"));
}

static bool sorts_can_swap(const Primitive *primitive)
{
    enum { LARGEST_TILE = 32 << 10 };
    const Shape *shape = &primitive->shape;
    const Value *values = find_value(primitive, "value_dtype");
    const Value *comparator = find_value(primitive, "comparator");
    unsigned size = values && values->dtype.size > shape->dtype.size ? values->dtype.size : shape->dtype.size;
    if (!group_can(shape->group, IS_THE_BLOCK) || !shape_halves_evenly(shape) ||
        (uint64_t)size * primitive_tile(primitive) > LARGEST_TILE)
        return false;
    if (comparator)
        return !comparator->function.text[0];
    return find_value(primitive, "layout") && primitive_chose(primitive, "layout", "blocked");
}

static unsigned traits_of(const Primitive *primitive, unsigned capability)
{
    const Value *values = find_value(primitive, "value_dtype");
    const Value *broadcast = find_value(primitive, "broadcast");
    const Value *sorted = find_value(primitive, "sorted");
    unsigned traits = is_in_hardware(primitive, capability) ? IN_HARDWARE : 0;
    for (size_t i = 0; primitive->family->options[i]; i++)
        traits |= primitive->values[i].function.text[0] ? CUSTOM : 0;
    traits |= values && values->dtype.name ? PAIRS : 0;
    traits |= primitive_with(primitive, "begin_bit") || primitive_with(primitive, "end_bit") ? SOME_BITS : 0;
    traits |= primitive_with(primitive, "valid_items") ? PARTIAL : 0;
    traits |= sorted && (sorted->number || group_can(primitive->shape.group, IN_ONE_WARP)) ? SORTED : 0;
    traits |= broadcast && broadcast->number ? TO_ALL : 0;
    traits |= primitive->shape.items_per_thread % 2 || !shape_halves_evenly(&primitive->shape) ? ODD : 0;
    traits |= sorts_can_swap(primitive) ? SWAPS : 0;
    return traits;
}

static bool is_between(unsigned number, Between range)
{
    return number >= range.lowest && (range.highest == UP || number <= range.highest);
}

static bool names_op(const char *ops, const char *op)
{
    for (const char *found = ops; (found = strstr(found, op)); found++)
        if (found[-1] == ' ' && found[strlen(op)] == ' ')
            return true;
    return false;
}

static bool fits(const Rule *rule, const Primitive *primitive, unsigned traits)
{
    const Shape *shape = &primitive->shape;
    Dtype dtype = primitive_memory_dtype(primitive);
    return names_op(rule->ops, primitive->family->op) &&
           (traits & (rule->with | rule->without)) == rule->with &&
           is_between(shape_local_threads(shape), rule->threads) &&
           is_between(shape->items_per_thread, rule->items) && is_between(dtype.size, rule->size) &&
           is_between(shape->items_per_thread * dtype.size / dtype.align, rule->words);
}

static bool names_cub(const Primitive *primitive)
{
    for (size_t i = 0; primitive->family->options[i]; i++) {
        const Choice *choice = option_choice(primitive->family->options[i], &primitive->values[i]);
        if (choice && choice->cub_only)
            return true;
    }
    return primitive->shape.wants_cub;
}

static Method first_fit(const Primitive *primitive, unsigned traits, bool with_cub)
{
    for (const Rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
        if ((with_cub || rule->implementation != ON_CUB) && fits(rule, primitive, traits))
            return (Method){rule->implementation, rule->method};
    return (Method){IMPLEMENTATION_OWN, "only"};
}

Method method_choose(const Bundle *bundle, const Primitive *primitive, const PlanTarget *target)
{
    if (bundle->has_rows)
        return (Method){IMPLEMENTATION_OWN, "only"};
    bool cub_can = !primitive_beyond_cub(primitive);
    if (cub_can && names_cub(primitive))
        return (Method){IMPLEMENTATION_CUB, "only"};
    return first_fit(primitive, traits_of(primitive, target->capability), cub_can && !target->cub_absence);
}
