#include "server/primitives/row_layout.h"

#include "server/primitives/row_memory.h"
#include "server/primitives/row_rules.h"
#include "server/primitives/row_work.h"

enum {
    SHARED_BLOCK_THREADS = 128, /* where a block has several rows */
    MOST_HELD_ITEMS = 128,
    FEW_WORDS = 24,
    OTHER_REGISTERS = 32,  /* than for items */
    STATIC_ROOM = 8 << 10, /* left beside the stages, for scratch */
    SORTED_BY_A_THREAD = 8,
    MOST_SELECTING = 512,     /* threads; more would lack the registers to narrow a shortlist */
    SELECTING_THREADS = 1024, /* on a multiprocessor */
    MOST_SHORTLISTED = 31,    /* for a thread, which has a bit for each */
    LONGEST_SUMMED = 1 << 19,
    LARGEST_WORKSPACE = 16 << 20, /* of a block */
};

static unsigned power_of_two_from(unsigned number)
{
    return number <= 1 ? 1 : 1U << (32 - __builtin_clz(number - 1));
}

/* Every array's vectors are whole if the widest has 16 bytes. But one of narrow items should have at least 4.
 */
static unsigned vector_items(const RowWork *work)
{
    return most(ROW_VECTOR_BYTES / work->widest,
                least(4, ROW_VECTOR_BYTES / least(work->narrowest, work->widest)));
}

/* Only the largest GPUs run clusters of more than 8. */
static unsigned most_blocks(unsigned capability)
{
    return capability < 90 ? 1 : capability < 110 ? 16 : 8;
}

static unsigned blocks_for(const RowShape *stated, const RowRule *rule, uint64_t bytes, unsigned capability)
{
    if (stated->blocks)
        return (unsigned)stated->blocks;
    if (!rule->per_block || (stated->threads && stated->threads <= WARP_THREADS))
        return 1;
    unsigned allowed = least(rule->blocks, most_blocks(capability));
    return most(1, least(power_of_two_from(share(bytes, rule->per_block)), allowed));
}

/* A power of two within a warp, and otherwise whole warps. */
static unsigned threads_for(const RowRule *rule, unsigned vectors, unsigned vector_bytes, unsigned blocks)
{
    unsigned wanted = share(vectors, (uint64_t)blocks * share(rule->per_thread, vector_bytes));
    unsigned threads =
        wanted <= WARP_THREADS ? power_of_two_from(wanted) : share(wanted, WARP_THREADS) * WARP_THREADS;
    return most(least(threads, rule->threads), blocks > 1 ? 2 * WARP_THREADS : 1);
}

/* The sorting network is fastest on a power of two threads. */
static unsigned threads_to_select(const RowWork *work, unsigned wanted)
{
    unsigned needed =
        share(work->selected, work->traits & ROWS_FEW ? SORTED_BY_A_THREAD / 2 : SORTED_BY_A_THREAD);
    return work->selected ? least(power_of_two_from(most(wanted, needed)), MOST_SELECTING) : wanted;
}

/* The registers that a thread's loads fill, and its sums. */
static uint64_t held_words(const RowLayout *layout, const Bundle *bundle, bool with_common)
{
    uint64_t words = 0;
    for (const Member *member = bundle->members; member < bundle->members + bundle->count; member++) {
        const Primitive *primitive = &member->primitive;
        if (primitive->family->on_row == ROW_LOADS && (with_common || !row_is_common(primitive)))
            words += share((uint64_t)layout->items * primitive_memory_dtype(primitive).size, 4);
        if (primitive->family->on_row == ROW_OPENS_SUM && !row_fixed_length(primitive))
            words += layout->items * row_operand_bytes(primitive) / 4;
    }
    return words * layout->fixed_tiles;
}

/* The one with the most places, or zeros. */
static RowShortlist longest_shortlist(const RowLayout *layout, const Bundle *bundle)
{
    RowShortlist longest = {0};
    for (const Member *member = bundle->members; member < bundle->members + bundle->count; member++) {
        if (member->primitive.family->on_row != ROW_SELECTS)
            continue;
        RowShortlist list = row_shortlist(layout, &member->primitive);
        longest.places = most(longest.places, list.places);
        longest.overflows |= list.overflows;
    }
    return longest;
}

/* The compiler also keeps a float for each item from one pass to the next. And each unrolled tile would have
 * its own code to narrow a shortlist. */
static bool holds_too_much(const RowLayout *layout, const Bundle *bundle)
{
    uint64_t words = held_words(layout, bundle, layout->keeps_common);
    uint64_t items = (uint64_t)layout->fixed_tiles * layout->items;
    return (words > items ? words : items) + OTHER_REGISTERS > block_max_registers(layout->block_threads) ||
           (layout->fixed_tiles > 1 && longest_shortlist(layout, bundle).overflows);
}

static uint64_t bytes_of(const RowWork *work)
{
    return (uint64_t)work->first->shape.row.length * most(work->loaded_bytes, work->first_bytes);
}

/* All that follows from its method, threads, blocks and items. */
static RowLayout completed(RowLayout layout, const RowWork *work)
{
    const Bundle *bundle = work->bundle;
    layout.block_threads = layout.threads > WARP_THREADS ? layout.threads : SHARED_BLOCK_THREADS;
    layout.fixed_tiles = layout.method == ROW_HELD ? row_tiles(&layout, layout.length) : 0;
    /* A compiler would spend them on narrowing a shortlist, which is rare, and leave too few threads to read.
     */
    layout.resident = work->selected ? SELECTING_THREADS / layout.block_threads : 0;
    /* A thread sums the same columns of every row. */
    layout.skew_step = work->traits & ROWS_SUMMED ? layout.items : work->has_pairs ? 2 : 1;
    /* A read in the middle of a pass waits for the cache, which only other work can hide. */
    layout.keeps_common = (work->traits & ROWS_FEW) ||
                          (layout.method == ROW_HELD && held_words(&layout, bundle, true) <= FEW_WORDS);
    RowPlace end = row_place(&layout, bundle, bundle->count);
    layout.shared_bytes = end.stage;
    layout.workspace_bytes = end.slots;
    layout.zeroed_bytes = row_place(&layout, bundle, 0).slots;
    /* As in coop::row::Held, and the Partial of arg_reduce.cuh. */
    layout.held_bytes =
        32 + most(least(layout.fixed_tiles, MOST_HELD_ITEMS), 1) * layout.items * ROW_VECTOR_BYTES;
    layout.partial_bytes =
        whole_vectors(most(work->largest_dtype + ROW_VECTOR_BYTES, 8 * (layout.items + 2)));
    return layout;
}

static bool fits_shared_memory(const RowLayout *layout, unsigned capability)
{
    return layout->shared_bytes + STATIC_ROOM <= max_shared_bytes(capability);
}

/* By the rule, but for what is `stated`. */
static RowLayout lay_out(const RowWork *work, const RowShape *stated, const RowRule *rule,
                         unsigned capability)
{
    RowLayout layout = {stated->method ? (RowMethod)stated->method : rule->method,
                        (unsigned)stated->length,
                        (unsigned)stated->min_length,
                        work->loads,
                        work->sums,
                        .prechecked = stated->prechecked,
                        .item_bytes = work->first_bytes,
                        .aligned = work->first->shape.aligned};
    /* Registers cannot be dealt by an address. */
    bool singly = layout.method == ROW_HELD && !layout.aligned;
    layout.items = stated->items ? (unsigned)stated->items : singly ? 1 : vector_items(work);
    layout.blocks = blocks_for(stated, rule, bytes_of(work), capability);
    unsigned vector_bytes = layout.items * most(work->loaded_bytes, work->first_bytes);
    unsigned threads = threads_for(rule, share(layout.length, layout.items), vector_bytes, layout.blocks);
    layout.threads = stated->threads ? (unsigned)stated->threads : threads_to_select(work, threads);
    layout = completed(layout, work);
    /* A streamed row has only shortlists there, and those shrink with a tile. */
    while (layout.method == ROW_STREAMED && !stated->items && layout.items > 1U + work->has_pairs &&
           !fits_shared_memory(&layout, capability)) {
        layout.items /= 2;
        layout = completed(layout, work);
    }
    return layout;
}

/* Why it cannot be had, or NULL. */
static const char *objection(const RowLayout *layout, const RowWork *work, unsigned capability)
{
    if (layout->blocks > most_blocks(capability))
        return "has more blocks than a cluster of this architecture can";
    if (layout->items > 1 && layout->items * least(work->narrowest, work->widest) > ROW_VECTOR_BYTES)
        return "has vectors of more than 16 bytes; use fewer items";
    if (layout->method == ROW_HELD && !layout->aligned && layout->items > 1)
        return "holds vectors in registers, which needs \"aligned\"; use 1 item, or another method";
    if (layout->items == 1 && work->has_pairs)
        return "gives a thread half a byte of float4; use 2 items or more";
    if ((uint64_t)layout->fixed_tiles * layout->items > MOST_HELD_ITEMS)
        return "holds more than 128 items in a thread; use more threads, or another method";
    if (longest_shortlist(layout, work->bundle).places > MOST_SHORTLISTED * layout->threads)
        return "has too few threads for a topk with so large a k";
    if (layout->workspace_bytes > LARGEST_WORKSPACE)
        return "has too few threads for a sum of such long rows";
    if (fits_shared_memory(layout, capability))
        return NULL;
    return layout->method == ROW_STAGED
               ? "stages more than a block's shared memory holds; use more blocks, or another method"
               : "needs more shared memory for topk than a block has; use a smaller k, or a narrower dtype";
}

static bool applies(const RowRule *rule, const RowWork *work)
{
    return (work->traits & (rule->with | rule->without)) == rule->with &&
           (!rule->up_to || bytes_of(work) <= rule->up_to);
}

static bool check_limits(const RowWork *work, CoopProblem *problem)
{
    if (work->loads > ROW_MAX_LOADS)
        return coop_fail_field(problem, COOP_CODE_LIMIT_EXCEEDED, "", "primitives",
                               "a kernel may load %d rows, got %u", ROW_MAX_LOADS, work->loads);
    if (work->sums > ROW_MAX_SUMS)
        return coop_fail_field(problem, COOP_CODE_LIMIT_EXCEEDED, "", "primitives",
                               "a kernel may have %d sums over its rows, got %u", ROW_MAX_SUMS, work->sums);
    if ((work->traits & ROWS_SUMMED) && work->first->shape.row.length > LONGEST_SUMMED)
        return primitive_refuse(work->first, problem, COOP_CODE_LIMIT_EXCEEDED, "row_length",
                                "rows that are summed may have %d items at most", LONGEST_SUMMED);
    return true;
}

bool row_layout_choose(const Bundle *bundle, unsigned capability, RowLayout *layout, CoopProblem *problem)
{
    RowWork work = row_work_of(bundle);
    const RowShape *stated = &work.first->shape.row;
    if (!check_limits(&work, problem))
        return false;
    const char *reason = NULL;
    for (const RowRule *rule = row_rules; rule->method; rule++) {
        if (!applies(rule, &work))
            continue;
        *layout = lay_out(&work, stated, rule, capability);
        if (!(reason = objection(layout, &work, capability)) &&
            (stated->method || !holds_too_much(layout, bundle)))
            return true;
    }
    return primitive_refuse(work.first, problem, COOP_CODE_INVALID_VALUE, "row_layout", "%s", reason);
}

static bool is_same(const RowLayout *a, const RowLayout *b)
{
    return a->method == b->method && a->threads == b->threads && a->blocks == b->blocks;
}

/* One step from the chosen layout, and in the order in which such steps have paid on an H100. */
size_t row_layout_rivals(const Bundle *bundle, unsigned capability, const RowLayout *chosen,
                         RowLayout rivals[ROW_MAX_RIVALS])
{
    enum { MOST_THREADS = 1024 };
    RowWork work = row_work_of(bundle);
    RowMethod own = chosen->method;
    RowMethod next = own == ROW_STAGED ? ROW_HELD : ROW_STAGED;
    RowMethod last = own == ROW_STREAMED ? ROW_HELD : ROW_STREAMED;
    unsigned threads = chosen->threads;
    unsigned blocks = chosen->blocks;
    unsigned fewer = threads > WARP_THREADS ? share(threads / 2, WARP_THREADS) * WARP_THREADS : threads / 2;
    unsigned more = least(2 * threads, MOST_THREADS);
    unsigned all = least(threads * blocks, MOST_THREADS);
    const unsigned steps[][3] = {{own, fewer, blocks},
                                 {own, more, blocks},
                                 {next, threads, blocks},
                                 {own, more, blocks / 2},
                                 {last, all, 1},
                                 {own, fewer, 2 * blocks},
                                 {own, threads, blocks / 2},
                                 {own, threads, 2 * blocks},
                                 {next, fewer, blocks},
                                 {next, more, blocks},
                                 {last, fewer, blocks}};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(steps) && count < ROW_MAX_RIVALS; i++) {
        RowShape stated = work.first->shape.row;
        stated.method = (int)steps[i][0];
        stated.threads = steps[i][1];
        stated.blocks = steps[i][2];
        if (!stated.threads || !stated.blocks || (stated.blocks > 1 && stated.threads <= WARP_THREADS))
            continue;
        RowLayout rival = lay_out(&work, &stated, row_rules, capability);
        bool is_new = !is_same(&rival, chosen);
        for (size_t earlier = 0; earlier < count; earlier++)
            is_new &= !is_same(&rival, &rivals[earlier]);
        if (is_new && !objection(&rival, &work, capability) && !holds_too_much(&rival, bundle))
            rivals[count++] = rival;
    }
    return count;
}
