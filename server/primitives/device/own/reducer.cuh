// The threads' values are combined in one of three ways:
//
//   serial  each warp reduces its lanes, and a thread folds the warps' totals
//   lanes   likewise, but a warp reduces the warps' totals as it did its lanes
//   raking  the first warp folds all threads' totals from shared memory, so no other shuffles
#pragma once

#include "coop/own/redux.cuh"
#include "coop/own/rows.cuh"

namespace coop::own
{

// Combines one value a thread, in order. With Counted, only the first `threads` have one.
template <class G, class Op, Method M, bool Counted>
struct Reducer {
    using Operand = typename Op::Operand;
    static const int warps = G::warps;
    static const bool whole = G::size % G::lanes == 0;
    static const bool counted = Counted || !whole;
    static const bool rakes = M == Method::raking && warps > 1 && whole;

    struct alignas(warps > 2 ? 16 : alignof(Operand)) Totals {
        Operand of[warps];
    };

    struct Grid {
        Rows<Operand, warps> threads;
        Operand total;
    };

    using Scratch = If<rakes, Grid, Totals>;

    Op op;

    COOP_FUNCTION Operand fold_first(const Operand (&totals)[warps], int count)
    {
        if constexpr (counted)
            return fold_some(totals, count, op);
        else
            return fold(totals, op);
    }

    // Over the first `count` of Width lanes, with the result in the first, or in all.
    template <int Width, bool Some, bool ToAll>
    COOP_FUNCTION Operand across_lanes(Operand value, int count)
    {
        if constexpr (has_redux<Op> && G::lanes == 32 && Width > 2 && !Some) {
            return redux<Op>(value);
        } else if constexpr (has_float_redux<Op> && G::lanes == 32 && Width > 2 && !Some) {
            return redux_float<typename Op::Functor>(value);
        } else {
            // Both lanes of a pair get the same bits only if the operands' order cannot show.
            constexpr bool pairs = ToAll && !Some && has_identity<Op>;
            int lane = unsigned(G::rank()) % G::lanes;
            COOP_EACH (bit, bit_length<Width - 1>) {
                Operand other =
                    shuffle<(pairs ? From::across : From::above), G::lanes>(value, 1 << bit, G::mask());
                if (!Some || lane + (1 << bit) < count)
                    value = apply(value, other, op);
            }
            if constexpr (ToAll && !pairs)
                value =
                    shuffle<From::lane, G::lanes>(value, whole ? 0 : G::Home::rank() - G::rank(), G::mask());
            return value;
        }
    }

    template <bool ToAll>
    COOP_FUNCTION Operand across_warps(const Totals &totals, int count)
    {
        if constexpr (M == Method::lanes && whole) {
            constexpr int width = has_redux<Op> ? 32 : 1 << bit_length<warps - 1>;
            constexpr bool has_spare_lanes = width != warps, pads = has_spare_lanes && has_identity<Op>;
            constexpr bool only_some = counted || (has_spare_lanes && !pads);
            int lane = unsigned(G::rank()) % width;
            Operand value = totals.of[!has_spare_lanes || lane < warps ? lane : 0];
            if constexpr (pads)
                value = lane < warps ? value : identity<Op>();
            return across_lanes<width, only_some, ToAll>(value, count);
        } else {
            Totals all = totals;
            return fold_first(all.of, count);
        }
    }

    template <bool ToAll>
    COOP_FUNCTION Operand rake(Grid &grid, Operand value, int threads)
    {
        int rank = G::rank();
        // Where the order cannot show, a lane takes whichever totals it can read in the widest accesses.
        constexpr int together = least<share<16, sizeof(Operand)>, (warps & -warps)>;
        constexpr bool in_order = counted || !has_identity<Op>;
        if constexpr (in_order)
            grid.threads.at(rank) = value;
        else
            grid.threads.of[rank] = value;
        G::sync();
        if (rank < 32) {
            Operand row[warps];
            COOP_EACH (i, warps)
                if constexpr (in_order)
                    row[i] = grid.threads.row(rank)[i];
                else
                    row[i] = grid.threads.of[(i / together * 32 + rank) * together + i % together];
            value = fold_first(row, threads - rank * warps);
            value = across_lanes<32, counted, false>(value, (threads + warps - 1) / warps);
        }
        return ToAll ? G::broadcast(value, 0, grid.total) : value;
    }

    // The result is in rank 0, or in all.
    template <bool ToAll>
    COOP_FUNCTION Operand reduce(Scratch *scratch, Operand value, int threads)
    {
        if constexpr (G::size == 1) {
            return value;
        } else if constexpr (warps == 1) {
            return across_lanes<G::size, counted, ToAll>(value, threads);
        } else if constexpr (rakes) {
            return rake<ToAll>(*scratch, value, threads);
        } else {
            unsigned rank = G::rank();
            value = across_lanes<32, counted, false>(value, threads - (rank & ~31));
            if (rank % 32 == 0)
                scratch->of[rank / 32] = value;
            G::sync();
            return ToAll || rank < 32 ? across_warps<ToAll>(*scratch, (threads + 31) / 32) : value;
        }
    }
};

} // namespace coop::own
