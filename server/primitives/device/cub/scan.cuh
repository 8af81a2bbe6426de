// Each thread folds its items, CUB scans the threads' totals, and each thread then scans its items from its
// prefix. Invalid items come after all valid ones, so they reach no valid result; only the total needs care.
#pragma once

#include "coop/cub/adapters.cuh"

#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_scan.cuh>

namespace coop
{

template <class G, class T, ScanAlgorithm A, bool = G::is_block>
struct CubScan {
    static constexpr auto algorithm = A == ScanAlgorithm::raking           ? cub::BLOCK_SCAN_RAKING
                                      : A == ScanAlgorithm::raking_memoize ? cub::BLOCK_SCAN_RAKING_MEMOIZE
                                                                           : cub::BLOCK_SCAN_WARP_SCANS;
    using Type = cub::BlockScan<T, G::x, algorithm, G::y, G::z>;
};

template <class G, class T, ScanAlgorithm A>
struct CubScan<G, T, A, false> {
    using Type = cub::WarpScan<T, G::size>;
};

template <class G, class T, int I, class O, bool Inclusive>
struct Scan {
    using Op = typename O::operator_t;
    using Operand = typename Op::Operand;
    // Where CUB knows that it is adding, a block of partial warps adds +0 as padding, which turns -0 into +0.
    static constexpr bool hides_sum =
        is_float<Operand> && same<CubFunctor<Op>, CubSum> && G::is_block && G::size % 32 != 0;
    using Functor = If<hides_sum, Disguised<CubSum>, CubFunctor<Op>>;
    using Cub = typename CubScan<G, Operand, O::algorithm>::Type;

    // Whether a value stands in front of the first item. For an exclusive sum that is given none, it is zero.
    static constexpr bool seeded = O::with_initial_value || O::with_running_prefix || !Inclusive;
    static constexpr bool totals = O::with_aggregate || O::with_running_prefix;
    // CUB's aggregate would include the invalid items, unless they can be padded.
    static constexpr bool totals_some = totals && O::with_valid_items && !can_pad<Op>;
    // Then CUB's inclusive scan is the whole answer.
    static constexpr bool direct = I == 1 && !seeded && !totals_some;

    struct Scratch {
        typename Cub::TempStorage cub;
        BroadcastSlot<G, Operand> total;
    };

    // All that comes before this thread; undefined in rank 0 unless seeded.
    static COOP_FUNCTION Operand scan_threads(Scratch &scratch, Operand mine, Operand seed, int valid_items,
                                              Operand &total)
    {
        Operand prefix = seed;
        if constexpr (totals_some) {
            Cub(scratch.cub).ExclusiveScan(mine, prefix, Functor{});
            Operand so_far = G::rank() == 0 ? mine : Operand(apply<Op>(prefix, mine));
            total = G::broadcast(so_far, (valid_items - 1) / I, scratch.total);
            if constexpr (seeded)
                prefix = G::rank() == 0 ? seed : Operand(apply<Op>(seed, prefix));
        } else if constexpr (seeded && totals) {
            Cub(scratch.cub).ExclusiveScan(mine, prefix, seed, Functor{}, total);
        } else if constexpr (seeded) {
            Cub(scratch.cub).ExclusiveScan(mine, prefix, seed, Functor{});
        } else if constexpr (totals) {
            Cub(scratch.cub).ExclusiveScan(mine, prefix, Functor{}, total);
        } else {
            Cub(scratch.cub).ExclusiveScan(mine, prefix, Functor{});
        }
        return prefix;
    }

    static COOP_FUNCTION void scan_items(Operand (&items)[I], Operand prefix)
    {
        COOP_EACH (i, I) {
            Operand next = items[i];
            if (seeded || i > 0 || G::rank() > 0)
                next = apply<Op>(prefix, next);
            items[i] = Inclusive ? next : prefix;
            prefix = next;
        }
    }

    // Returns the total, if one is wanted.
    static COOP_FUNCTION Operand scan(Scratch &scratch, Operand (&items)[I], Operand seed, int valid_items)
    {
        Operand total{};
        if constexpr (direct && totals) {
            Cub(scratch.cub).InclusiveScan(items[0], items[0], Functor{}, total);
        } else if constexpr (direct) {
            Cub(scratch.cub).InclusiveScan(items[0], items[0], Functor{});
        } else {
            Operand mine = totals_some ? fold_some<Op>(items, valid_items - G::rank() * I) : fold<Op>(items);
            scan_items(items, scan_threads(scratch, mine, seed, valid_items, total));
        }
        return total;
    }

    static COOP_FUNCTION void run(Scratch *scratch, const T *items, T *results, int valid_items,
                                  const T *initial_value, T *running_prefix, T *aggregate)
    {
        if (totals && valid_items == 0)
            return;
        int count = O::with_valid_items ? valid_items - G::rank() * I : I;
        Operand operands[I], seed{};
        copy<I>(operands, items);
        if constexpr (O::with_valid_items && can_pad<Op>)
            pad<Op>(operands, count);
        if constexpr (O::with_initial_value)
            seed = Operand(*initial_value);
        if constexpr (O::with_running_prefix)
            seed = Operand(*running_prefix);

        Operand total = scan(scratch_of<G>(scratch), operands, seed, valid_items);
        COOP_EACH (i, I)
            if (i < count)
                results[i] = T(operands[i]);
        if constexpr (O::with_running_prefix)
            *running_prefix = T(apply<Op>(seed, total));
        if constexpr (O::with_aggregate)
            *aggregate = T(total);
    }
};

template <class G, class T, int I, class O>
using InclusiveScan = Scan<G, T, I, O, true>;

template <class G, class T, int I, class O>
using ExclusiveScan = Scan<G, T, I, O, false>;

} // namespace coop
