// The threads' values are scanned in one of three ways:
//
//   serial  each warp scans its lanes, and a thread folds the earlier warps' totals
//   lanes   likewise, but a warp scans the warps' totals as it did its lanes
//   raking  the first warp scans all threads' totals in shared memory, so no other shuffles
//
// In reverse, shuffles go the other way, and what goes to shared memory is stored in the order of its turn.
#pragma once

#include "coop/own/redux.cuh"
#include "coop/own/rows.cuh"
#include "coop/own/valid.cuh"

namespace coop::own
{

// Whether the operator has a way of its own to scan a warp's lanes.
template <class Functor>
constexpr bool scans_lanes = false;

// Scans one value a thread, in order.
template <class G, class Op, Method M, bool Reverse>
struct Scanner {
    using Operand = typename Op::Operand;
    static const int warps = G::warps;
    static const bool whole = G::size % G::lanes == 0;
    static const bool rakes = M == Method::raking && warps > 1 && whole;

    struct alignas(16) Totals {
        Operand of[warps];
    };

    struct Grid {
        Rows<Operand, warps> threads;
        Operand total;
    };

    using Scratch = If<rakes, Grid, Totals>;

    Op op;

    // How many threads come before this one.
    static COOP_FUNCTION unsigned turn()
    {
        return Reverse ? G::size - 1 - G::rank() : G::rank();
    }

    // Where nothing comes before, a prefix is the identity if there is one, and otherwise must not be used.
    COOP_FUNCTION Operand join(bool has_prefix, Operand prefix, Operand value)
    {
        return has_identity<Op> || has_prefix ? Operand(apply(prefix, value, op)) : value;
    }

    COOP_FUNCTION Operand or_identity(bool exists, Operand prefix)
    {
        if constexpr (has_identity<Op>)
            return exists ? prefix : identity<Op>();
        else
            return prefix;
    }

    // A lane with none so far before it reads its own value, or nonsense.
    template <bool Backwards>
    static COOP_FUNCTION Operand earlier_lane(Operand value, int distance, int &exists)
    {
        value =
            shuffle<(Backwards ? From::above : From::below), G::lanes>(value, distance, G::mask(), &exists);
        if constexpr (Backwards && !whole)
            exists &= G::rank() + distance < G::size;
        return value;
    }

    template <int Width, bool Backwards = false>
    COOP_FUNCTION Operand through_lanes(Operand value)
    {
        if constexpr (scans_lanes<typename Op::Functor> && whole) {
            return op.functor.template through_lanes<G, Width, Backwards>(value);
        } else {
            COOP_EACH (bit, bit_length<Width - 1>) {
                int exists;
                Operand earlier = earlier_lane<Backwards>(value, 1 << bit, exists);
                if constexpr (Backwards && !whole)
                    earlier = exists ? earlier : value;
                value = apply_if(exists, earlier, value, op);
            }
            return value;
        }
    }

    // From an inclusive scan of the lanes to an exclusive one.
    template <bool Backwards = false>
    COOP_FUNCTION Operand without(Operand through, Operand mine)
    {
        if constexpr (is_integer<Operand> && same<typename Op::Functor, Plus>) {
            return through - mine;
        } else {
            int exists;
            Operand earlier = earlier_lane<Backwards>(through, 1, exists);
            return or_identity(exists, earlier);
        }
    }

    template <bool Total>
    COOP_FUNCTION Operand before_warp(const Totals &totals, int warp, Operand &total)
    {
        if constexpr (M == Method::lanes && whole) {
            int lane = G::rank() & 31;
            Operand value = totals.of[warps == 32 || lane < warps ? lane : 0];
            if constexpr (has_redux<Op>) {
                if constexpr (Total)
                    total = redux<Op>(or_identity(lane < warps, value));
                return redux<Op>(or_identity(lane < warp, value));
            } else {
                value = through_lanes<warps>(value);
                if constexpr (Total)
                    total = shuffle<From::lane, 32>(value, warps - 1, G::mask());
                return or_identity(warp > 0, shuffle<From::lane, 32>(value, warp - 1, G::mask()));
            }
        } else {
            Totals all = totals;
            total = all.of[0];
            Operand prefix = or_identity(warp > 0, total);
            COOP_EACH (i, warps - 1) {
                if (Total)
                    total = apply(total, all.of[i + 1], op);
                if (i + 2 < warps && i + 1 < warp)
                    prefix = Total ? total : Operand(apply(prefix, all.of[i + 1], op));
            }
            return prefix;
        }
    }

    // Replaces each of a row's values with all that comes before it.
    COOP_FUNCTION void pass_along(Operand *row, Operand prefix, bool has_prefix)
    {
        COOP_EACH (i, warps) {
            Operand next = join(i > 0 || has_prefix, prefix, row[i]);
            row[i] = prefix;
            prefix = next;
        }
    }

    template <bool Total>
    COOP_FUNCTION Operand rake(Grid &grid, Operand mine, Operand &total)
    {
        int rank = G::rank();
        grid.threads.at(turn()) = mine;
        G::sync();
        if (rank < 32) {
            Operand row[warps];
            copy<warps>(row, grid.threads.row(rank));
            Operand sum = fold(row, op), through = through_lanes<32>(sum), prefix = without(through, sum);
            if (Total && rank == 31)
                grid.total = through;
            // A long row of wide values is read again, since every warp would pay for the registers.
            if constexpr (sizeof(Operand) > 4 && sizeof row > 32) {
                asm volatile("" ::: "memory");
                pass_along(grid.threads.row(rank), prefix, rank > 0);
            } else {
                pass_along(row, prefix, rank > 0);
                copy<warps>(grid.threads.row(rank), row);
            }
        }
        G::sync();
        if constexpr (Total)
            total = grid.total;
        return grid.threads.at(turn());
    }

    // All that comes before this thread, and if Inclusive its own value too. Sets `total` if Total.
    template <bool Inclusive, bool Total>
    COOP_FUNCTION Operand scan(Scratch *scratch, Operand mine, Operand &total)
    {
        unsigned rank = G::rank();
        if constexpr (G::size == 1) {
            total = mine;
            return Inclusive ? mine : or_identity(false, mine);
        } else if constexpr (rakes) {
            Operand prefix = rake<Total>(*scratch, mine, total);
            return Inclusive ? join(turn() > 0, prefix, mine) : prefix;
        } else {
            Operand through = through_lanes<least<G::size, 32>, Reverse>(mine);
            Operand in_warp = Inclusive ? through : without<Reverse>(through, mine);
            if constexpr (warps == 1) {
                if constexpr (Total)
                    total = shuffle<From::lane, G::lanes>(through, Reverse ? 0 : G::size - 1, G::mask());
                return in_warp;
            } else {
                bool lowest = rank % 32 == 0, highest = rank % 32 == 31 || (!whole && rank == G::size - 1);
                unsigned warp = Reverse ? warps - 1 - rank / 32 : rank / 32;
                if (Reverse ? lowest : highest)
                    scratch->of[warp] = through;
                G::sync();
                Operand before = before_warp<Total>(*scratch, warp, total);
                bool leads = Reverse ? highest : lowest;
                return Inclusive || has_identity<Op> || !leads ? join(warp > 0, before, in_warp) : before;
            }
        }
    }
};

// The value of rank `from`, in every thread. A single warp has no scratch.
template <class G, class Scratch, class T>
COOP_FUNCTION T tell_all(Scratch *scratch, T value, int from)
{
    if constexpr (G::warps > 1)
        return G::broadcast(value, from, scratch->total);
    else if constexpr (G::size > 1)
        return shuffle<From::lane, G::lanes>(value, from, G::mask());
    else
        return value;
}

// For counting, wherever that is a small part of the work.
template <class G, class Word = unsigned>
using Counter = Scanner<G, op::sum<Word>, (G::warps <= 4 ? Method::serial : Method::lanes), false>;

} // namespace coop::own
