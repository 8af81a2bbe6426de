// What a kernel on rows does first: find its row, and learn where that lies.
#pragma once

#include "coop/row/vector.cuh"

namespace coop::row
{

template <class G, class T, int I, class O>
struct ThisRow {
    using Scratch = None;
    static const int per_block = G::Team::instances;

    static COOP_FUNCTION void check_launch(long long rows)
    {
        enter<typename G::Home, O>();
        long long most = G::sums ? ~0ull >> 2 : (long long)(gridDim.x / G::blocks) * per_block;
        require_between<O>("rows, for this grid,", rows, 0, most);
        if constexpr (G::shared_bytes > 0) {
            unsigned bytes;
            asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
            require_between<O>("the launch's shared bytes", bytes, G::shared_bytes, ~0u);
        }
        if constexpr (G::blocks > 1) {
            int blocks;
            asm("mov.u32 %0, %%cluster_nctaid.x;" : "=r"(blocks));
            require_between<O>("the launch's cluster_dim x", blocks, G::blocks, G::blocks);
        }
    }

    static COOP_FUNCTION void run(Scratch *, void *state, long long rows)
    {
        if constexpr (G::prechecked)
            declare_block<typename G::Home>();
        else
            check_launch(rows);
        if constexpr (G::blocks > 1)
            asm volatile("// coopd cluster %0, 1, 1" : : "n"(G::blocks));
        // A link knows by this how its kernels are launched.
        asm volatile("// coopd rows %0, %1" : : "n"(per_block), "n"(G::shared_bytes));
        long long index = G::team();
        // Where there are sums, a team that has no row still adds its zeros.
        if constexpr (G::sums == 0)
            asm volatile("{.reg .pred p; setp.ge.s64 p, %0, %1; @p exit;}" : : "l"(index), "l"(rows) : "memory");
        RowState &row = *(RowState *)state;
        if constexpr (!G::prechecked)
            row = {};
        row.index = index, row.rank = G::rank(), row.length = 0, row.tiles = 1;
        row.skew = row.joins = row.own_joins = row.has_met = 0;
        if constexpr (G::sums > 0) {
            row.rows = rows;
            COOP_EACH (load, G::loads)
                row.sources[load] = nullptr;
            G::meet_cluster(row);
        }
    }
};

// Without sums the grid has a team for each row, so there is none.
template <class G, class T, int I, class O>
struct NextRow {
    using Scratch = None;

    static COOP_FUNCTION void run(Scratch *, void *state)
    {
        ((RowState *)state)->index += (long long)(gridDim.x / G::blocks) * G::Team::instances;
    }
};

template <class G, class T, int I, class O>
struct Open {
    using Scratch = None;

    static COOP_FUNCTION void run(Scratch *, void *state, const void *source, long long length)
    {
        RowState &row = *(RowState *)state;
        row.length = length;
        if constexpr (G::sums > 0 && !G::prechecked)
            require_between<O>("the row's index", row.index, 0, row.rows - 1);
        if constexpr (G::min_length > 0 && !G::prechecked)
            require_between<O>("length, for its min_row_length,", length, G::min_length, 1 << 30);
        __builtin_assume(row.length >= G::min_length);
        if constexpr (G::aligned && !G::prechecked)
            require_between<O>("what an aligned row has over whole vectors", row.length % unsigned(I), 0, 0);
        constexpr unsigned size = sizeof(Stored<char[G::item_bytes], O>);
        row.skew = G::ragged && length ? unsigned((unsigned long long)source) / size % I & -G::skew_step : 0;
        unsigned filled = unsigned(row.skew + row.length + G::threads * I - 1) / (G::threads * I);
        row.tiles = G::fixed_tiles ? G::fixed_tiles : max(filled, 1u);
    }
};

template <class G, class T, int I, class O>
struct Columns {
    using Scratch = None;

    static COOP_FUNCTION void run(Scratch *, const void *state, int tile, int *columns)
    {
        RowMask<G> mask(*(const RowState *)state, tile);
        COOP_EACH (i, I)
            columns[i] = !O::marks_padding || mask.has(i) ? mask.first + i : -1;
    }
};

} // namespace coop::row
