#include "server/primitives/row_memory.h"

#include "server/primitives/row_work.h"

enum { BARRIER_BYTES = 16, COUNTER_BYTES = 4, COLUMN_BYTES = 4 };

unsigned row_tiles(const RowLayout *layout, unsigned length)
{
    return share(length, (uint64_t)layout->items * layout->threads * layout->blocks);
}

unsigned row_operand_bytes(const Primitive *primitive)
{
    return most(primitive->shape.dtype.size, 4);
}

RowShortlist row_shortlist(const RowLayout *layout, const Primitive *topk)
{
    unsigned tile = layout->threads * layout->items;
    unsigned slack = (row_selected(topk) + layout->threads) / 8;
    unsigned kept = row_selected(topk) + slack;
    /* A cluster's blocks each end with the whole result. */
    unsigned all = layout->blocks <= 1 ? layout->length
                                       : most(row_tiles(layout, layout->length) * tile + layout->items, kept);
    unsigned places = (share(least(all, kept + tile), layout->threads) | 1) * layout->threads;
    return (RowShortlist){places, slack, places < all};
}

/* Of one team, in one block. */
static uint64_t slot_bytes(const RowLayout *layout, const Primitive *sum)
{
    unsigned tiles = row_tiles(layout, row_fixed_length(sum) ? row_fixed_length(sum) : layout->length);
    return (uint64_t)tiles * layout->threads * layout->items * row_operand_bytes(sum);
}

/* Likewise. */
static uint64_t shared_bytes(const RowLayout *layout, const Primitive *primitive)
{
    RowRole role = primitive->family->on_row;
    if (role == ROW_SELECTS)
        return (uint64_t)row_shortlist(layout, primitive).places *
               (row_operand_bytes(primitive) + COLUMN_BYTES);
    if (layout->method != ROW_STAGED)
        return 0;
    if (role == ROW_OPENS_SUM)
        return row_fixed_length(primitive) ? 0 : slot_bytes(layout, primitive);
    if (row_is_common(primitive) && !layout->keeps_common)
        return 0;
    /* A row that is not aligned may reach one vector further, which is then its first thread's. */
    uint64_t vectors = (uint64_t)row_tiles(layout, layout->length) * layout->threads + !layout->aligned;
    return vectors * layout->items * primitive_memory_dtype(primitive).size;
}

RowPlace row_place(const RowLayout *layout, const Bundle *bundle, size_t index)
{
    enum { TOO_MANY = 1 << 18 }; /* any more is refused, and must not wrap */
    unsigned teams = layout->block_threads / layout->threads;
    RowPlace place = {.stage = layout->blocks > 1 ? BARRIER_BYTES : 0,
                      .slots = whole_vectors((uint64_t)layout->sums * teams * COUNTER_BYTES)};
    for (size_t i = 0; i <= index && i < bundle->count; i++) {
        const Primitive *primitive = &bundle->members[i].primitive;
        if (!row_has_own_memory(primitive))
            continue;
        uint64_t bytes = shared_bytes(layout, primitive);
        place.pitch = whole_vectors(bytes < TOO_MANY ? bytes : TOO_MANY);
        if (i == index)
            break;
        place.stage += place.pitch * teams;
        place.load += primitive->family->on_row == ROW_LOADS;
        if (primitive->family->on_row == ROW_OPENS_SUM) {
            place.sum++;
            place.slots += whole_vectors(slot_bytes(layout, primitive) * teams);
        }
    }
    return place;
}
