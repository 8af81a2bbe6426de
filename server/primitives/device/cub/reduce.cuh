#pragma once

#include "coop/cub/adapters.cuh"

#include <cub/block/block_reduce.cuh>
#include <cub/warp/warp_reduce.cuh>

namespace coop
{

template <class G, class T, ReduceAlgorithm A, bool = G::is_block>
struct CubReduce {
    // Before 2.8, raking lacks a barrier unless the block is whole warps.
    static constexpr bool racy = CUB_VERSION < 200800 && G::size % 32 != 0;
    static constexpr auto algorithm =
        racy || A == ReduceAlgorithm::warp_reductions ? cub::BLOCK_REDUCE_WARP_REDUCTIONS
        : A == ReduceAlgorithm::raking                ? cub::BLOCK_REDUCE_RAKING
                                                      : cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY;
    using Type = cub::BlockReduce<T, G::x, algorithm, G::y, G::z>;
};

template <class G, class T, ReduceAlgorithm A>
struct CubReduce<G, T, A, false> {
    using Type = cub::WarpReduce<T, G::size>;
};

template <class G, class T, int I, class O>
struct Reduce {
    using Op = typename O::operator_t;
    using Operand = typename Op::Operand;
    using Cub = typename CubReduce<G, Operand, O::algorithm>::Type;

    // With its half types turned off, CUB's thread reduction takes a SIMD path for every type, and asserts
    // there. Only this algorithm reaches it, and never with a sum of integers.
    static constexpr bool disguises = O::algorithm == ReduceAlgorithm::raking_commutative_only &&
                                      !(is_integer<Operand> && same<CubFunctor<Op>, CubSum>);
    using Functor = If<disguises, Disguised<CubFunctor<Op>>, CubFunctor<Op>>;

    struct Scratch {
        typename Cub::TempStorage cub;
        BroadcastSlot<G, Operand> total;
    };

    static constexpr bool counts = O::with_valid_items && !can_pad<Op>;

    static COOP_FUNCTION Operand combine_threads(Scratch &scratch, Operand total, int valid_items)
    {
        if constexpr (counts)
            total = Cub(scratch.cub).Reduce(total, Functor{}, (valid_items + I - 1) / I);
        else
            total = Cub(scratch.cub).Reduce(total, Functor{});
        if constexpr (O::broadcast)
            total = G::broadcast(total, 0, scratch.total);
        return total;
    }

    static COOP_FUNCTION void run(Scratch *scratch, const T *items, T *result, int valid_items)
    {
        if (counts && valid_items == 0)
            return;
        int count = valid_items - G::rank() * I;
        Operand operands[I];
        copy<I>(operands, items);
        if constexpr (O::with_valid_items && !counts)
            pad<Op>(operands, count);
        Operand total = counts ? fold_some<Op>(operands, count) : fold<Op>(operands);
        total = combine_threads(scratch_of<G>(scratch), total, valid_items);
        if (valid_items > 0 && (O::broadcast || G::rank() == 0))
            *result = T(total);
    }
};

} // namespace coop
