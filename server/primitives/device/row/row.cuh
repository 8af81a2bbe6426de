// The threads that work on one row, and the places of its items.
//
// A row is cut into vectors of V items, which are dealt to the threads in turn. A tile is one vector from each
// thread. Vectors begin where the row's memory is aligned, so the first may begin before the row and the last
// end after it. Between passes, a loaded row is:
//
//   held      in registers, as it was in memory
//   staged    in shared memory, likewise. A thread reads only what it has put there, so there is no barrier
//   streamed  nowhere: each pass reads it again
#pragma once

#include "coop/dtypes.cuh"
#include "coop/entry.cuh"

namespace coop
{

enum class RowMethod { held, staged, streamed };

// It begins as the header's coop_row does. row_layout.h has its size.
struct RowState {
    long long index;
    int rank, length, tiles;
    int skew;           // the places of the first vector that lie before the row
    unsigned joins;     // how often the threads have exchanged values
    unsigned own_joins; // and how often those of a cluster's block have, among themselves
    bool has_met;       // the cluster's other blocks
    unsigned loads[16]; // how often each load has been called
    const void *sources[16];     // of each load of a streamed row, or of the team's last row
    unsigned char ends_lost[16]; // 1 once a store has replaced its first tile, and 2 its last
    long long rows;              // of the launch, where a team takes several
};

// What the layout of a kernel's own rows has, and the views of it below change.
struct PlainRows {
    static const int fixed_length = 0;
    static const bool in_pairs = false, is_alone = false;
};

// A row of K items, such as topk gives, on the same threads.
template <class L, int K>
struct OfLength : L {
    static const int fixed_length = K, min_length = K, max_length = K;
    static const int fixed_tiles = share<K, L::Team::size * L::blocks * L::items>;
    static const bool aligned = false;
};

// The bytes of a row that has two items in each.
template <class L>
struct InPairs : L {
    static const int items = L::items / 2, min_length = L::min_length / 2;
    static const bool in_pairs = true;
};

// One block of a cluster, by itself.
template <class L>
struct Alone : L {
    static const int blocks = 1;
    static const bool is_alone = true;
};

// L is the layout that row_layout.c chose. Its Team is a logical warp or the block, and a row has `blocks` of those.
template <class L>
struct Row : L {
    using Layout = L;
    using Team = typename L::Team;
    using Home = typename Team::Home;
    static const int threads = Team::size * L::blocks;
    static const int instances = 1; // of a primitive's scratch, which a team within a warp never uses
    static const bool ragged = !L::aligned && L::items > 1; // a vector may be partly in the row

    static COOP_FUNCTION int index()
    {
        return 0;
    }

    static COOP_FUNCTION unsigned block()
    {
        return blockIdx.x % L::blocks;
    }

    static COOP_FUNCTION int rank()
    {
        return block() * Team::size + Team::rank();
    }

    static COOP_FUNCTION int tiles(const RowState &row)
    {
        return L::fixed_tiles ? L::fixed_tiles : row.tiles;
    }

    static COOP_FUNCTION int length(const RowState &row)
    {
        return ((L::fixed_length ? L::fixed_length : row.length) + L::in_pairs) >> L::in_pairs;
    }

    static COOP_FUNCTION int skew(const RowState &row)
    {
        return ragged && !L::fixed_length ? row.skew >> L::in_pairs : 0;
    }

    static COOP_FUNCTION unsigned take_turn(RowState &row)
    {
        return L::is_alone ? row.own_joins++ : row.joins++;
    }

    // Of the launch. A team's first row has its number.
    static COOP_FUNCTION unsigned teams()
    {
        return gridDim.x / L::blocks * Team::instances;
    }

    static COOP_FUNCTION long long team()
    {
        return (long long)(blockIdx.x / L::blocks) * Team::instances + Team::index();
    }

    // The column of this thread's first item in the tile.
    static COOP_FUNCTION int first(const RowState &row, int tile)
    {
        return (tile * threads + rank()) * L::items - skew(row);
    }

    // An address in the block's dynamic shared memory.
    static COOP_FUNCTION unsigned shared(int offset)
    {
        extern __shared__ uint4 coop_row_memory[];
        return unsigned(__cvta_generic_to_shared(coop_row_memory)) + offset;
    }

    // No block may send to the two barriers of join.cuh before all are there and ready. That is waited for
    // once the loads are under way.
    static COOP_FUNCTION void meet_cluster(RowState &row)
    {
        if (L::blocks == 1 || row.has_met)
            return;
        row.has_met = true;
        if constexpr (L::blocks > 1) {
            if (threadIdx.x == 0)
                asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; mbarrier.init.shared::cta.b64 [%0 + 8], 1; "
                             "fence.mbarrier_init.release.cluster;"
                             :
                             : "r"(shared(0))
                             : "memory");
            asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
        }
    }
};

// Which of a thread's items in a tile are in the row.
template <class G>
struct RowMask {
    int first, length;
    bool is_sure; // even the shortest row fills the tile

    COOP_FUNCTION RowMask(const RowState &row, int tile)
        : first(G::first(row, tile)), length(G::length(row)),
          is_sure(G::fixed_tiles && (tile + 1) * G::threads * G::items <= G::min_length)
    {
    }

    COOP_FUNCTION bool any() const
    {
        return is_sure || first < length;
    }

    COOP_FUNCTION bool all() const
    {
        return G::ragged ? first >= 0 && first + G::items <= length : any();
    }

    // One for each item.
    COOP_FUNCTION unsigned bits() const
    {
        if constexpr (G::ragged)
            return __funnelshift_lc(~0u, 0, max(length - first, 0)) & ~0u << max(-first, 0);
        else
            return any() ? ~0u : 0;
    }

    // One instruction makes seven predicates from bits, where each would take a comparison.
    COOP_FUNCTION bool has(int i) const
    {
        if constexpr (G::ragged)
            return has_bit(bits(), 1u << i);
        else
            return any();
    }
};

// Where a pass is. In reverse it goes from the last tile to the first.
template <class G, bool Reverse>
struct RowPass {
    bool begins, ends;

    COOP_FUNCTION RowPass(const RowState &row, int tile)
        : begins(tile == (Reverse ? G::tiles(row) - 1 : 0)), ends(tile == (Reverse ? 0 : G::tiles(row) - 1))
    {
    }
};

} // namespace coop
