/* The constants lie in an inline namespace that is named after them. So a unit may have the headers of
 * several requests, and a name to which those give two meanings is ambiguous, and never silently the first
 * one's. */
#include "server/primitives/plan.h"

#include <stdio.h>
#include <string.h>

unsigned state_bytes_per_tile(const Primitive *primitive)
{
    enum { PAYLOAD = 4, PER_LINE = STATE_LINE / STATE_CELL * PAYLOAD };
    unsigned size = primitive->family->typeless ? 0 : primitive->shape.dtype.size;
    return (size + PER_LINE - 1) / PER_LINE * STATE_LINE;
}

/* An enumerator, since NVRTC would leave a `constexpr int` in the caller's cubin as a variable. The macro
 * makes it an int again; an earlier header's must not rewrite this declaration. */
static void print_constant(CoopBytes *text, const char *name, const char *symbol, unsigned value)
{
    char whole[sizeof "COOP_STATE_BYTES_PER_TILE_" + sizeof(Symbol)];
    snprintf(whole, sizeof whole, "COOP_%s%s%s", name, *symbol ? "_" : "", symbol);
    coop_bytes_printf(text, "#undef %s\nenum : int { %s = %u };\n#define %s (+%s)\n", whole, whole, value,
                      whole, whole);
}

static void print_own(CoopBytes *text, const Primitive *primitive)
{
    const char *symbol = primitive->symbol.text;
    if (primitive->shape.group == GROUP_ROW)
        return;
    print_constant(text, "THREADS", symbol, shape_group_threads(&primitive->shape));
    print_constant(text, "ITEMS", symbol, primitive->shape.items_per_thread);
    if (primitive->family->looks_back)
        print_constant(text, "STATE_BYTES_PER_TILE", symbol, state_bytes_per_tile(primitive));
}

static void print_rows(CoopBytes *text, const RowLayout *row)
{
    print_constant(text, "ITEMS", "", row->items);
    print_constant(text, "TILES", "", row->fixed_tiles);
    print_constant(text, "BLOCK_DIM", "", row->block_threads);
    print_constant(text, "CLUSTER_DIM", "", row->blocks);
    print_constant(text, "ROWS_PER_BLOCK", "", row->block_threads / row->threads);
    print_constant(text, "ROW_THREADS", "", row->threads * row->blocks);
    print_constant(text, "SHARED_BYTES", "", row->shared_bytes);
    print_constant(text, "WORKSPACE_BYTES", "", row->workspace_bytes);
    print_constant(text, "ZEROED_BYTES", "", row->zeroed_bytes);
    coop_bytes_printf(text,
                      "struct alignas(16) coop_held { unsigned char opaque[%u]; };\n"
                      "struct alignas(16) coop_partial { unsigned char opaque[%u]; };\n",
                      row->held_bytes, row->partial_bytes);
}

static void print_all(CoopBytes *text, const Plan *plan)
{
    unsigned items = 1;
    unsigned per_tile = 0;
    bool agree = true;
    bool looks_back = false;
    for (const Function *each = plan->functions; each < plan->functions + plan->bundle->count; each++) {
        const Primitive *primitive = each->primitive;
        if (primitive->symbol.text[0] && each == &plan->functions[each->definition])
            print_own(text, primitive);
        /* Beside a tile's primitives, others work on single values. */
        if (primitive->shape.items_per_thread > 1) {
            agree &= items == 1 || items == primitive->shape.items_per_thread;
            items = primitive->shape.items_per_thread;
        }
        looks_back |= primitive->family->looks_back;
        if (primitive->family->looks_back && state_bytes_per_tile(primitive) > per_tile)
            per_tile = state_bytes_per_tile(primitive);
    }
    print_constant(text, "THREADS", "", shape_block_threads(&plan->functions[0].primitive->shape));
    if (plan->bundle->has_rows)
        print_rows(text, &plan->row);
    else if (agree)
        print_constant(text, "ITEMS", "", items);
    if (looks_back) {
        print_constant(text, "STATE_BYTES", "", STATE_HEADER);
        print_constant(text, "STATE_BYTES_PER_TILE", "", per_tile);
    }
}

void constants_print(CoopBytes *text, const Plan *plan)
{
    if (plan->bundle->count == 0)
        return;
    AUTO_BYTES CoopBytes list = {0};
    print_all(&list, plan);
    CoopDigest digest = coop_digest(coop_bytes_text(&list), list.size);
    coop_bytes_printf(text,
                      "#ifndef COOP_HAS_%1$.16s\n#define COOP_HAS_%1$.16s\n"
                      "inline namespace coop_request_%1$.16s {\n%2$s}\n#endif\n",
                      coop_digest_hex(&digest).text, coop_bytes_text(&list));
    text->failed |= list.failed;
}
