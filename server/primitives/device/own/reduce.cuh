// Each thread folds its items, and the threads' totals are then combined.
#pragma once

#include "coop/choices.cuh"
#include "coop/own/number_order.cuh"
#include "coop/own/reducer.cuh"
#include "coop/own/valid.cuh"

namespace coop::own
{

template <class G, class T, int I, class O>
struct Reduce {
    using Op = typename O::operator_t;
    using Operand = typename Op::Operand;
    static const bool largest = same<typename Op::Functor, Extreme<true>>;

    // The least or greatest float is found among integers of the same order, which the hardware reduces. At
    // either end of that order is a NaN.
    static const bool as_integers =
        is_float<Operand> && (largest || same<typename Op::Functor, Extreme<false>>);
    using Numbers = NumberOrder<Operand, false>;
    using Across = If<as_integers, Operator<typename Numbers::Word, typename Op::Functor>, Op>;

    static const bool counts = O::with_valid_items && !has_identity<Op>;
    using Threads = Reducer<G, Across, O::method, counts>;
    using Scratch = typename Threads::Scratch;

    static COOP_FUNCTION auto fold_mine(Operand (&operands)[I], int valid_items, Op op)
    {
        Operand total;
        if constexpr (O::with_valid_items)
            total = fold_valid<G>(operands, valid_items, op);
        else
            total = fold(operands, op);
        if constexpr (as_integers)
            return is_nan(total) ? extreme<typename Numbers::Word, largest>() : Numbers::encode(total);
        else
            return total;
    }

    static COOP_FUNCTION void run(Scratch *scratch, const T *items, T *result, int valid_items, void *state)
    {
        Operand operands[I];
        copy<I>(operands, items);
        auto total = fold_mine(operands, valid_items, with_state<Op>(state));
        Threads threads{with_state<Across>(state)};
        total = threads.template reduce<O::broadcast>(scratch, total,
                                                      counts ? (valid_items + I - 1) / I : G::size);
        if (valid_items > 0 && (O::broadcast || G::rank() == 0)) {
            if constexpr (as_integers)
                *result = T(Numbers::decode(total));
            else
                *result = T(total);
        }
    }
};

} // namespace coop::own
