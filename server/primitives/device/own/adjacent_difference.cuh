#pragma once

#include "coop/operators.cuh"
#include "coop/own/neighbours.cuh"
#include "coop/own/valid.cuh"

namespace coop
{
enum class DifferenceMode { left, right };
}

namespace coop::own
{

template <class G, class T, int I, class O>
struct AdjacentDifference {
    using Op = typename O::operator_t;
    using Operand = typename Op::Operand;
    static const bool left = O::mode == DifferenceMode::left;
    using Scratch = Neighbours<G, T, I, left, !left>;

    static COOP_FUNCTION T difference(T current, T neighbour, void *state)
    {
        return T(apply(Operand(current), Operand(neighbour), with_state<Op>(state)));
    }

    // `count` is how many valid items there are from this thread's first one to the end of the tile.
    static COOP_FUNCTION T result(const Scratch &scratch, const T (&items)[I], int i, int count,
                                  const T *edge, void *state)
    {
        bool inside = left                  ? Scratch::has_left(i)
                      : O::with_valid_items ? i + 1 < count
                                            : Scratch::has_right(i);
        if (!inside && !O::with_predecessor && !O::with_successor)
            return items[i];
        T neighbour;
        if (!inside)
            neighbour = *edge;
        else if constexpr (left)
            neighbour = scratch.left(items, i);
        else
            neighbour = scratch.right(items, i);
        return difference(items[i], neighbour, state);
    }

    static COOP_FUNCTION void run(Scratch *scratch, const T *items, T *results, int valid_items,
                                  const T *predecessor, const T *successor, void *state)
    {
        T mine[I], edge{};
        copy<I>(mine, items);
        if constexpr (O::with_predecessor || O::with_successor)
            edge = left ? *predecessor : *successor;
        scratch->publish(mine);
        Valid<G, I> valid{valid_items};
        COOP_EACH (i, I) {
            T changed = result(*scratch, mine, i, valid_items - G::rank() * I, &edge, state);
            results[i] = !O::with_valid_items || valid.has(i) ? changed : mine[i];
        }
    }
};

} // namespace coop::own
