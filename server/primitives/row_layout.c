#include "server/primitives/row_layout.h"

#include "server/primitives/row_rules.h"

#include <string.h>

enum {
    VECTOR_BYTES = 16,
    FEW_ROWS = 64,
    SHARED_BLOCK_THREADS = 128, /* where a block has several rows */
    BARRIER_BYTES = 16,         /* a cluster's, in front of the stages */
    MOST_HELD_ITEMS = 128,
    FEW_WORDS = 24,
    OTHER_REGISTERS = 32,  /* than for items */
    STATIC_ROOM = 8 << 10, /* left beside the stages, for scratch */
};

/* What a bundle does to each row. */
typedef struct Work {
    const Primitive *first; /* on a row; all have its row's fields */
    unsigned traits;
    unsigned loads;
    unsigned loaded_bytes;               /* for each column */
    unsigned narrowest, widest;          /* item in memory */
    unsigned first_bytes, largest_dtype; /* of the first load's items, and of any that are combined */
} Work;

static unsigned least(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

static unsigned most(unsigned a, unsigned b)
{
    return a > b ? a : b;
}

static unsigned share(uint64_t count, uint64_t parts)
{
    return (unsigned)((count + parts - 1) / parts);
}

static unsigned power_of_two_from(unsigned number)
{
    return number <= 1 ? 1 : 1U << (32 - __builtin_clz(number - 1));
}

static bool is_common(const Primitive *load)
{
    return primitive_value(load, "common")->number;
}

static bool joins_in_order(const Primitive *primitive)
{
    if (family_option_index(primitive->family, "commutative") < 0)
        return primitive->family->on_row == ROW_SCANS;
    return primitive_value(primitive, "operator")->function.text[0] &&
           !primitive_value(primitive, "commutative")->number;
}

static void note_transfer(Work *work, const Primitive *primitive)
{
    unsigned size = primitive_memory_dtype(primitive).size;
    bool loads = primitive->family->on_row == ROW_LOADS;
    work->loads += loads;
    work->narrowest = least(work->narrowest, size);
    if (loads && is_common(primitive))
        return;
    work->widest = most(work->widest, size);
    work->loaded_bytes += loads ? size : 0;
    if (loads && !work->first_bytes)
        work->first_bytes = size;
}

static Work work_of(const Bundle *bundle)
{
    const Member *first = bundle->members;
    while (first->primitive.shape.group != GROUP_ROW)
        first++;
    Work work = {&first->primitive, .narrowest = VECTOR_BYTES};
    unsigned reductions = 0;
    bool stores = false;
    for (const Member *member = bundle->members; member < bundle->members + bundle->count; member++) {
        const Primitive *primitive = &member->primitive;
        RowRole role = primitive->family->on_row;
        if (role == ROW_LOADS || role == ROW_STORES)
            note_transfer(&work, primitive);
        if (role >= ROW_REDUCES)
            work.largest_dtype = most(work.largest_dtype, primitive->shape.dtype.size);
        work.traits |= joins_in_order(primitive) ? ROWS_IN_ORDER : 0;
        reductions += role == ROW_REDUCES;
        stores |= role == ROW_STORES;
    }
    work.widest = work.widest ? work.widest : 4;
    work.first_bytes = work.first_bytes ? work.first_bytes : work.widest;
    work.traits |= reductions + stores <= 1 ? ROWS_ONE_PASS : 0;
    work.traits |= work.first_bytes < 4 ? ROWS_NARROW : 0;
    return work;
}

static unsigned traits_of(const Work *work)
{
    const Shape *shape = &work->first->shape;
    bool are_few = shape->row.count && shape->row.count <= FEW_ROWS;
    return work->traits | (shape->aligned ? ROWS_ALIGNED : 0) | (are_few ? ROWS_FEW : 0);
}

/* Every array's vectors are whole if the widest has 16 bytes. But one of narrow items should have at least 4.
 */
static unsigned vector_items(const Work *work)
{
    return most(VECTOR_BYTES / work->widest, least(4, VECTOR_BYTES / least(work->narrowest, work->widest)));
}

/* Only the largest GPUs run clusters of more than 8. */
static unsigned most_blocks(unsigned capability)
{
    return capability < 90 ? 1 : capability < 110 ? 16 : 8;
}

static unsigned tiles_of(const RowLayout *layout)
{
    return share(layout->length, (uint64_t)layout->items * layout->threads * layout->blocks);
}

RowStage row_layout_stage(const RowLayout *layout, const Bundle *bundle, size_t index)
{
    RowStage stage = {.start = layout->blocks > 1 ? BARRIER_BYTES : 0};
    /* A row that is not aligned may reach one vector further, which is then its first thread's. */
    uint64_t vectors = (uint64_t)tiles_of(layout) * layout->threads + !layout->aligned;
    for (size_t i = 0; i <= index && i < bundle->count; i++) {
        const Primitive *load = &bundle->members[i].primitive;
        if (load->family->on_row != ROW_LOADS)
            continue;
        bool is_staged = layout->method == ROW_STAGED && (layout->keeps_common || !is_common(load));
        uint64_t bytes = is_staged ? vectors * layout->items * primitive_memory_dtype(load).size : 0;
        /* Any more is refused, and must not wrap. */
        stage.pitch = least(share(bytes, VECTOR_BYTES), 1 << 14) * VECTOR_BYTES;
        if (i < index) {
            stage.load++;
            stage.start += stage.pitch * (layout->block_threads / layout->threads);
        }
    }
    return stage;
}

static unsigned blocks_for(const RowShape *stated, const RowRule *rule, uint64_t bytes, unsigned capability)
{
    if (stated->blocks)
        return (unsigned)stated->blocks;
    if (!rule->per_block || (stated->threads && stated->threads <= WARP_THREADS))
        return 1;
    return least(power_of_two_from(share(bytes, rule->per_block)),
                 least(rule->blocks, most_blocks(capability)));
}

/* A power of two within a warp, and otherwise whole warps. */
static unsigned threads_for(const RowRule *rule, unsigned vectors, unsigned vector_bytes, unsigned blocks)
{
    unsigned wanted = share(vectors, (uint64_t)blocks * share(rule->per_thread, vector_bytes));
    unsigned threads =
        wanted <= WARP_THREADS ? power_of_two_from(wanted) : share(wanted, WARP_THREADS) * WARP_THREADS;
    return most(least(threads, rule->threads), blocks > 1 ? 2 * WARP_THREADS : 1);
}

/* The registers that a thread's loads fill. */
static uint64_t held_words(const RowLayout *layout, const Bundle *bundle, bool with_common)
{
    uint64_t words = 0;
    for (const Member *member = bundle->members; member < bundle->members + bundle->count; member++)
        if (member->primitive.family->on_row == ROW_LOADS && (with_common || !is_common(&member->primitive)))
            words += share((uint64_t)layout->items * primitive_memory_dtype(&member->primitive).size, 4);
    return words * layout->fixed_tiles;
}

/* The compiler also keeps a float for each item from one pass to the next. */
static bool would_spill(const RowLayout *layout, const Bundle *bundle)
{
    uint64_t words = held_words(layout, bundle, layout->keeps_common);
    uint64_t items = (uint64_t)layout->fixed_tiles * layout->items;
    return (words > items ? words : items) + OTHER_REGISTERS > block_max_registers(layout->block_threads);
}

static uint64_t bytes_of(const Work *work)
{
    return (uint64_t)work->first->shape.row.length * most(work->loaded_bytes, work->first_bytes);
}

/* By the rule, but for what the request states. */
static RowLayout lay_out(const Bundle *bundle, const Work *work, const RowRule *rule, unsigned capability)
{
    const RowShape *stated = &work->first->shape.row;
    RowLayout layout = {stated->method ? (RowMethod)stated->method : rule->method,
                        (unsigned)stated->length,
                        (unsigned)stated->min_length,
                        work->loads,
                        .prechecked = stated->prechecked,
                        .item_bytes = work->first_bytes,
                        .aligned = work->first->shape.aligned};
    /* Registers cannot be dealt by an address. */
    bool singly = layout.method == ROW_HELD && !layout.aligned;
    layout.items = stated->items ? (unsigned)stated->items : singly ? 1 : vector_items(work);
    layout.blocks = blocks_for(stated, rule, bytes_of(work), capability);
    unsigned vector_bytes = layout.items * most(work->loaded_bytes, work->first_bytes);
    layout.threads = stated->threads
                         ? (unsigned)stated->threads
                         : threads_for(rule, share(layout.length, layout.items), vector_bytes, layout.blocks);
    layout.block_threads = layout.threads > WARP_THREADS ? layout.threads : SHARED_BLOCK_THREADS;
    layout.fixed_tiles = layout.method == ROW_HELD ? tiles_of(&layout) : 0;
    /* A read in the middle of a pass waits for the cache, which only other work can hide. */
    layout.keeps_common = (traits_of(work) & ROWS_FEW) ||
                          (layout.method == ROW_HELD && held_words(&layout, bundle, true) <= FEW_WORDS);
    layout.shared_bytes = row_layout_stage(&layout, bundle, bundle->count).start;
    /* As in coop::row::Held, and the Partial of arg_reduce.cuh. */
    layout.held_bytes =
        32 + most(least(layout.fixed_tiles, MOST_HELD_ITEMS), 1) * layout.items * VECTOR_BYTES;
    layout.partial_bytes =
        share(most(work->largest_dtype + VECTOR_BYTES, 8 * (layout.items + 2)), VECTOR_BYTES) * VECTOR_BYTES;
    return layout;
}

/* Why it cannot be had, or NULL. */
static const char *objection(const RowLayout *layout, const Work *work, unsigned capability)
{
    if (layout->blocks > most_blocks(capability))
        return "has more blocks than a cluster of this architecture can";
    if (layout->items > 1 && layout->items * least(work->narrowest, work->widest) > VECTOR_BYTES)
        return "has vectors of more than 16 bytes; use fewer items";
    if (layout->method == ROW_HELD && !layout->aligned && layout->items > 1)
        return "holds vectors in registers, which needs \"aligned\"; use 1 item, or another method";
    if ((uint64_t)layout->fixed_tiles * layout->items > MOST_HELD_ITEMS)
        return "holds more than 128 items in a thread; use more threads, or another method";
    if (layout->shared_bytes + STATIC_ROOM > max_shared_bytes(capability))
        return "stages more than a block's shared memory holds; use more blocks, or another method";
    return NULL;
}

static bool applies(const RowRule *rule, const Work *work)
{
    return (traits_of(work) & (rule->with | rule->without)) == rule->with &&
           (!rule->up_to || bytes_of(work) <= rule->up_to);
}

bool row_layout_choose(const Bundle *bundle, unsigned capability, RowLayout *layout, CoopProblem *problem)
{
    Work work = work_of(bundle);
    if (work.loads > ROW_MAX_LOADS)
        return coop_fail_field(problem, COOP_CODE_LIMIT_EXCEEDED, "", "primitives",
                               "a kernel may load %d rows, got %u", ROW_MAX_LOADS, work.loads);
    const char *reason = NULL;
    for (const RowRule *rule = row_rules; rule->method; rule++) {
        if (!applies(rule, &work))
            continue;
        *layout = lay_out(bundle, &work, rule, capability);
        bool spills = !work.first->shape.row.method && would_spill(layout, bundle);
        if (!(reason = objection(layout, &work, capability)) && !spills)
            return true;
    }
    return primitive_refuse(work.first, problem, COOP_CODE_INVALID_VALUE, "row_layout", "%s", reason);
}

void row_layout_describe(const RowLayout *layout, CoopJsonWriter *manifest)
{
    cJSON *launch = coop_json_object(manifest, manifest->root, "launch");
    coop_json_add(manifest, launch, "block_dim",
                  cJSON_CreateIntArray((int[]){(int)layout->block_threads, 1, 1}, 3));
    coop_json_add(manifest, launch, "cluster_dim",
                  layout->blocks > 1 ? cJSON_CreateIntArray((int[]){(int)layout->blocks, 1, 1}, 3)
                                     : cJSON_CreateNull());
    unsigned rows_per_block = layout->block_threads / layout->threads;
    coop_json_number(manifest, launch, "rows_per_block", rows_per_block);
    coop_json_number(manifest, launch, "shared_bytes", layout->shared_bytes);

    cJSON *row = coop_json_object(manifest, manifest->root, "row_layout");
    coop_json_string(manifest, row, "method", row_method_names[layout->method]);
    coop_json_number(manifest, row, "threads", layout->threads);
    coop_json_number(manifest, row, "blocks", layout->blocks);
    coop_json_number(manifest, row, "items", layout->items);

    cJSON *types = coop_json_object(manifest, manifest->root, "row_types");
    coop_json_number(manifest, types, "tiles", layout->fixed_tiles);
    coop_json_number(manifest, types, "coop_row", ROW_STATE_BYTES);
    coop_json_number(manifest, types, "coop_held", layout->held_bytes);
    coop_json_number(manifest, types, "coop_partial", layout->partial_bytes);
}
