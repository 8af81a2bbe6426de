/* The C++ that only a bundle with rows has. */
#include "server/primitives/plan.h"
#include "server/primitives/row_memory.h"
#include "server/primitives/row_work.h"

void row_print_header(CoopBytes *text)
{
    coop_bytes_printf(text,
                      "#ifndef COOP_EACH_TILE\n"
                      "struct coop_row { long long index; int rank, length, tiles; int opaque[%d]; };\n",
                      ROW_STATE_BYTES / 4 - 5);
    /* Items stay in registers only if the loop is unrolled. */
    coop_bytes_puts(text,
                    "#define COOP_EACH_TILE(tile, row) _Pragma(\"unroll (COOP_TILES ? COOP_TILES : 1)\") "
                    "for (int tile = 0; tile < (COOP_TILES ? COOP_TILES : (row).tiles); tile++)\n"
                    "#define COOP_EACH_TILE_OF(tile, k) "
                    "for (int tile = 0; tile * COOP_ROW_THREADS * COOP_ITEMS < (k); tile++)\n"
                    "#endif\n");
}

void row_print_group(CoopBytes *text, const Plan *plan)
{
    const RowLayout *row = &plan->row;
    coop_bytes_puts(text, "\nstruct coop_row_layout : coop::PlainRows {\n    using Team = ");
    if (row->threads > WARP_THREADS)
        coop_bytes_puts(text, "coop_block");
    else
        coop_bytes_printf(text, "coop::Warp<coop_block, %u>", row->threads);
    coop_bytes_printf(text, ";\n    static const auto method = coop::RowMethod::%s;\n",
                      row_method_names[row->method]);
    coop_bytes_printf(text,
                      "    static const int min_length = %u, blocks = %u, items = %u, fixed_tiles = %u;\n",
                      row->min_length, row->blocks, row->items, row->fixed_tiles);
    coop_bytes_printf(text, "    static const int item_bytes = %u, shared_bytes = %u, loads = %u;\n",
                      row->item_bytes, row->shared_bytes, row->loads);
    coop_bytes_printf(text, "    static const int max_length = %u, skew_step = %u, sums = %u;\n", row->length,
                      row->skew_step, row->sums);
    coop_bytes_printf(text, "    static const int workspace_bytes = %u, zeroed_bytes = %u;\n",
                      row->workspace_bytes, row->zeroed_bytes);
    coop_bytes_printf(text, "    static const bool aligned = %d, prechecked = %d, keeps_common = %d;\n",
                      row->aligned, row->prechecked, row->keeps_common);
    coop_bytes_puts(text, "};\nusing coop_rows = coop::Row<coop_row_layout>;\n");
}

void row_print_view(CoopBytes *text, const Primitive *primitive)
{
    if (row_fixed_length(primitive))
        coop_bytes_printf(text, "coop::Row<coop::OfLength<coop_row_layout, %u>>",
                          row_fixed_length(primitive));
    else
        coop_bytes_puts(text, "coop_rows");
}

/* A number for each dtype that memory can have. */
static unsigned dtype_number(const Dtype *dtype)
{
    unsigned number = 0;
    for (const char *letter = dtype->name; *letter; letter++)
        number = (number * 31 + (unsigned char)*letter) % 1000003;
    return number;
}

void row_print_settings(CoopBytes *text, const Plan *plan, size_t index)
{
    const Primitive *primitive = plan->functions[index].primitive;
    RowRole role = primitive->family->on_row;
    Dtype stored = primitive_memory_dtype(primitive);
    if (role == ROW_LOADS || role == ROW_READS)
        coop_bytes_printf(text, "    static const int stored_dtype = %u;\n", dtype_number(&stored));
    if (family_option_index(primitive->family, "k") >= 0)
        coop_bytes_printf(text, "    static const int operand_dtype = %u;\n",
                          dtype_number(&primitive->shape.dtype));
    if (row_has_own_memory(primitive)) {
        RowPlace place = row_place(&plan->row, plan->bundle, index);
        coop_bytes_printf(text, "    static const int load = %u, sum = %u, slots = %u;\n", place.load,
                          place.sum, place.slots);
        coop_bytes_printf(text, "    static const int stage = %u, stage_pitch = %u;\n", place.stage,
                          place.pitch);
    }
    if (role == ROW_SELECTS) {
        RowShortlist list = row_shortlist(&plan->row, primitive);
        coop_bytes_printf(text, "    static const int places = %u, slack = %u, overflows = %d;\n",
                          list.places, list.slack, list.overflows);
    }
}
