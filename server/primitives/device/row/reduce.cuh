// Each thread folds its items of every tile, and the threads are joined after the last. An operator whose
// operands may not change places joins them in each tile, since a thread's vectors are not neighbours.
#pragma once

#include "coop/own/number_order.cuh"
#include "coop/own/reducer.cuh"
#include "coop/own/valid.cuh"
#include "coop/row/join.cuh"

namespace coop::row
{

// Gives every thread the result.
template <class G, class Op>
struct Total {
    using Operand = typename Op::Operand;
    using Local = own::Reducer<typename G::Team, Op, join_method<G>, false>;
    using Scratch = JoinScratch<G, Local, Operand>;

    template <class O>
    static COOP_FUNCTION Operand of(Scratch *scratch, RowState &row, Operand value, Op op = {})
    {
        if constexpr (shares_a_warp<G>)
            if (__activemask() == ~0u)
                return own::Reducer<InStep<typename G::Team>, Op, join_method<G>, false>{op}
                    .template reduce<true>(nullptr, value, G::Team::size);
        enter<typename G::Team, O>();
        G::meet_cluster(row);
        unsigned turn = G::take_turn(row);
        auto &half = scratch->halves[turn % 2];
        value = Local{op}.template reduce<true>(&half.local, value, G::Team::size);
        if constexpr (G::blocks > 1) {
            Operand totals[G::blocks];
            Scratch::gather(half, turn, value, totals);
            value = fold(totals, op);
        }
        return value;
    }
};

// The greatest or least float is found among integers of the same order, which a warp reduces in hardware.
template <class G, bool Largest>
struct ExtremeTotal {
    using Numbers = own::NumberOrder<float, false>;
    using Words = Total<G, Operator<int, Extreme<Largest>>>;
    using Scratch = typename Words::Scratch;

    template <class O, class Op>
    static COOP_FUNCTION float of(Scratch *scratch, RowState &row, float value, Op)
    {
        int word = is_nan(value) ? extreme<int, Largest>() : Numbers::encode(value);
        return Numbers::decode(Words::template of<O>(scratch, row, word));
    }
};

template <class G, class Op, bool Largest = same<typename Op::Functor, Extreme<true>>>
using TotalFor = If<same<typename Op::Operand, float> && G::Team::lanes == 32 && !own::has_float_redux<Op> &&
                        (Largest || same<typename Op::Functor, Extreme<false>>),
                    ExtremeTotal<G, Largest>, Total<G, Op>>;

// Of a thread's items in one tile.
template <class P, class G, int I, class T>
COOP_FUNCTION auto fold_tile(RowMask<G> mask, const T *items, typename P::Outer op = {})
{
    typename P::Operand mine[I];
    auto take = [&](bool are_all) {
        COOP_EACH (i, I)
            mine[i] = P::wrap(typename P::Item(items[i]), are_all || mask.has(i));
    };
    if constexpr (!G::ragged && has_identity<typename P::Outer>) {
        take(true);
        return P::wrap(fold(mine, op), mask.any());
    } else {
        // Only a row's two ends need a mask.
        if (G::ragged && G::threads > 32 && mask.all()) {
            take(true);
            return fold_some(mine, I, op);
        }
        if constexpr (G::ragged && G::threads > 32)
            own::keep_branch();
        take(false);
        return fold_some(mine, I, op);
    }
}

template <class G, class T, int I, class O>
struct Reduce {
    using Op = typename O::operator_t;
    using P = Padded<Op>;
    using Operand = typename P::Operand;
    using Threads = TotalFor<G, typename P::Outer>;
    using Scratch = typename Threads::Scratch;
    static const bool commutes = Op::commutes || O::commutative;

    static COOP_FUNCTION void run(Scratch *scratch, void *row_state, int tile, const T *items, void *partial,
                                  T *result, void *state)
    {
        RowState &row = *(RowState *)row_state;
        RowPass<G, O::reverse> pass(row, tile);
        auto op = P::make(state);
        Operand value = fold_tile<P, G, I>({row, tile}, items, op), &kept = *(Operand *)partial;
        if constexpr (!commutes)
            value = Threads::template of<O>(scratch, row, value, op);
        if (!pass.begins)
            value = O::reverse ? apply(value, kept, op) : apply(kept, value, op);
        kept = value;
        if (!pass.ends)
            return;
        if constexpr (commutes)
            value = Threads::template of<O>(scratch, row, value, op);
        // A sum is padded with -0.
        *result = T(same<typename Op::Functor, Plus> && G::length(row) == 0 ? typename P::Item{} : P::unwrap(value));
    }
};

} // namespace coop::row
