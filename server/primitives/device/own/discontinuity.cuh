#pragma once

#include "coop/operators.cuh"
#include "coop/own/neighbours.cuh"

namespace coop
{
enum class DiscontinuityMode { heads, tails, heads_and_tails };
}

namespace coop::own
{

template <class G, class T, int I, class O>
struct Discontinuity {
    static const bool wants_heads = O::mode != DiscontinuityMode::tails;
    static const bool wants_tails = O::mode != DiscontinuityMode::heads;
    using Scratch = Neighbours<G, T, I, wants_heads, wants_tails>;

    static COOP_FUNCTION void run(Scratch *scratch, const T *items, int *heads, int *tails,
                                  const T *predecessor, const T *successor, void *state)
    {
        auto differ = with_state<typename O::predicate_t>(state).functor;
        T mine[I];
        copy<I>(mine, items);
        scratch->publish(mine);

        // breaks[i] lies before item i, so it is both that item's head and the tail of the one before.
        bool breaks[I + 1];
        COOP_EACH (i, I)
            if (i > 0)
                breaks[i] = differ(mine[i - 1], mine[i]);
        if constexpr (wants_heads) {
            if (Scratch::has_left(0))
                breaks[0] = differ(scratch->left(mine, 0), mine[0]);
            else
                breaks[0] = !O::with_predecessor || differ(*predecessor, mine[0]);
            copy<I>(heads, breaks);
        }
        if constexpr (wants_tails) {
            if (Scratch::has_right(I - 1))
                breaks[I] = differ(mine[I - 1], scratch->right(mine, I - 1));
            else
                breaks[I] = !O::with_successor || differ(mine[I - 1], *successor);
            copy<I>(tails, breaks + 1);
        }
    }
};

} // namespace coop::own
