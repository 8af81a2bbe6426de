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

    // One vote tells each lane where its segment begins, and a shuffle that is bounded there says whether it
    // stayed inside. So the heads need no shuffles.
    template <class G, int Width, bool Backwards>
    COOP_FUNCTION Operand through_lanes(Operand mine) const
    {
        unsigned lane = unsigned(G::rank()) % G::lanes, votes = __ballot_sync(G::mask(), mine.heads);
        if constexpr (G::lanes < 32)
            votes = (votes & G::mask()) >> __clz(__brev(G::mask()));
        votes &= Backwards ? ~0u << lane : ~(~1u << lane);
        int start = Backwards ? __ffs(votes | 1u << 31) - 1 : 31 - __clz(votes | 1);
        COOP_EACH (bit, bit_length<Width - 1>) {
            int inside;
            auto other = shuffle<(Backwards ? From::above : From::below), G::lanes>(
                mine.value, 1 << bit, G::mask(), &inside, start);
            mine.value = apply_if(inside, other, mine.value, op);
        }
        return {mine.value, votes != 0};
    }
};

template <class Op>
constexpr bool scans_lanes<Restarting<Op, false>> = true;

template <class Op, bool Counts>
using MarkedOp = Operator<Marked<typename Op::Operand>, Restarting<Op, Counts>, false>;

} // namespace coop::own
