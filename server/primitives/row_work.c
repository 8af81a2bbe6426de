#include "server/primitives/row_work.h"

#include "server/primitives/row_rules.h"

#include <string.h>

enum { FEW_ROWS = 64, SMALL_K = 512 };

bool row_is_common(const Primitive *load)
{
    return primitive_value(load, "common")->number;
}

unsigned row_fixed_length(const Primitive *primitive)
{
    int option = family_option_index(primitive->family, "k");
    return option < 0 || primitive->family->on_row == ROW_SELECTS
               ? 0
               : (unsigned)primitive->values[option].number;
}

unsigned row_selected(const Primitive *topk)
{
    return least((unsigned)primitive_value(topk, "k")->number, (unsigned)topk->shape.row.length);
}

bool row_has_own_memory(const Primitive *primitive)
{
    RowRole role = primitive->family->on_row;
    return role == ROW_LOADS || role == ROW_OPENS_SUM || role == ROW_SELECTS;
}

static bool joins_in_order(const Primitive *primitive)
{
    if (family_option_index(primitive->family, "commutative") < 0)
        return primitive->family->on_row == ROW_SCANS;
    return primitive_value(primitive, "operator")->function.text[0] &&
           !primitive_value(primitive, "commutative")->number;
}

static void note_transfer(RowWork *work, const Primitive *primitive)
{
    unsigned size = primitive_memory_dtype(primitive).size;
    bool loads = primitive->family->on_row == ROW_LOADS;
    work->loads += loads;
    work->narrowest = least(work->narrowest, size);
    if (loads && row_is_common(primitive))
        return;
    work->widest = most(work->widest, size);
    work->loaded_bytes += loads ? size : 0;
    if (loads && !work->first_bytes)
        work->first_bytes = size;
}

/* Only the kernel's own rows are long enough to shape the layout. */
static void note_pass(RowWork *work, const Primitive *primitive)
{
    RowRole role = primitive->family->on_row;
    if (role == ROW_LOADS || role == ROW_STORES)
        note_transfer(work, primitive);
    work->traits |= joins_in_order(primitive) ? ROWS_IN_ORDER : 0;
    work->traits |= role == ROW_OPENS_SUM ? ROWS_SUMMED : role == ROW_SELECTS ? ROWS_SELECTED : 0;
    work->traits |= strcmp(primitive->family->op, "logsumexp") == 0 ? ROWS_LOGSUMEXP : 0;
    if (role == ROW_SELECTS)
        work->selected = most(work->selected, row_selected(primitive));
}

RowWork row_work_of(const Bundle *bundle)
{
    const Member *first = bundle->members;
    while (first->primitive.shape.group != GROUP_ROW)
        first++;
    RowWork work = {bundle, &first->primitive, .narrowest = ROW_VECTOR_BYTES};
    unsigned reductions = 0;
    bool stores = false;
    for (const Member *member = bundle->members; member < bundle->members + bundle->count; member++) {
        const Primitive *primitive = &member->primitive;
        RowRole role = primitive->family->on_row;
        work.sums += role == ROW_OPENS_SUM;
        work.has_pairs |= primitive_memory_dtype(primitive).kind == KIND_FLOAT4;
        if (role >= ROW_REDUCES)
            work.largest_dtype = most(work.largest_dtype, primitive->shape.dtype.size);
        if (row_fixed_length(primitive))
            continue;
        note_pass(&work, primitive);
        reductions += role == ROW_REDUCES || role == ROW_SELECTS;
        stores |= role == ROW_STORES || role == ROW_OPENS_SUM;
    }
    const Shape *shape = &work.first->shape;
    work.widest = work.widest ? work.widest : 4;
    work.first_bytes = work.first_bytes ? work.first_bytes : work.widest;
    work.traits |= reductions + stores <= 1 ? ROWS_ONE_PASS : 0;
    work.traits |= work.first_bytes < 4 ? ROWS_NARROW : 0;
    work.traits |= work.loaded_bytes > work.first_bytes ? ROWS_SEVERAL : 0;
    work.traits |= work.selected > SMALL_K ? ROWS_SORTED : 0;
    work.traits |= shape->aligned ? ROWS_ALIGNED : 0;
    work.traits |= shape->row.count && shape->row.count <= FEW_ROWS ? ROWS_FEW : 0;
    return work;
}
