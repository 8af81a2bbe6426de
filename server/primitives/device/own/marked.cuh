// Makes a segmented scan out of a plain one: an operand also counts the heads among its items, and its value
// is that of the items from the last head on.
#pragma once

#include "coop/own/scanner.cuh"

namespace coop::own
{

template <class Value>
struct Marked {
    Value value;
    int heads;
};

// Without Counts, `heads` only tells none from some.
template <class Op, bool Counts>
struct Restarting {
    using Operand = Marked<typename Op::Operand>;
    Op op;

    COOP_FUNCTION Operand operator()(Operand a, Operand b) const
    {
        typename Op::Operand joined = apply(a.value, b.value, op);
        return {b.heads ? b.value : joined, Counts ? a.heads + b.heads : a.heads | b.heads};
    }

    // One vote tells each lane how far back its segment reaches, so the heads need no shuffles.
    template <class G, int Width, bool Backwards>
    COOP_FUNCTION Operand through_lanes(Operand mine) const
    {
        int lane = unsigned(G::rank()) % G::lanes, earlier = Backwards ? G::lanes - 1 - lane : lane;
        unsigned votes = __ballot_sync(G::mask(), mine.heads) & G::mask();
        if constexpr (G::lanes < 32)
            votes >>= __clz(__brev(G::mask()));
        int nearest = __clz(Backwards ? __brev(votes) << lane : votes << (31 - lane));
        int reach = min(nearest, earlier);
        COOP_EACH (bit, bit_length<Width - 1>) {
            auto other = shuffle<(Backwards ? From::above : From::below), G::lanes>(mine.value, 1 << bit, G::mask());
            typename Op::Operand joined = apply(other, mine.value, op);
            mine.value = reach >= 1 << bit ? joined : mine.value;
        }
        return {mine.value, nearest < 32};
    }
};

template <class Op>
constexpr bool scans_lanes<Restarting<Op, false>> = true;

template <class Op, bool Counts>
using MarkedOp = Operator<Marked<typename Op::Operand>, Restarting<Op, Counts>, false>;

} // namespace coop::own
