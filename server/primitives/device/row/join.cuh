// Combines one value from each of a row's threads, in order, with one barrier.
//
// Scratch has two halves, which joins take in turn. A thread that writes a half again has passed the barrier of
// the join between, and so all have read it. In a cluster each block sends its total to every block, where an
// mbarrier counts the bytes. That needs no fence, and a block may leave once it has what was sent to it.
#pragma once

#include "coop/operators.cuh"
#include "coop/row/row.cuh"

namespace coop::row
{

template <class G>
constexpr Method join_method = G::Team::warps <= 4 ? Method::serial : Method::lanes;

// A logical warp whose siblings are all here too. Shuffles with a mask that is no constant take turns, and
// finding whose turn it is takes longer than they do.
template <class Team>
struct InStep : Team {
    static COOP_FUNCTION unsigned mask()
    {
        return ~0u;
    }
};

template <class G>
constexpr bool shares_a_warp = G::Team::size > 1 && G::Team::size < 32;

template <class G, class Local, class Operand>
struct JoinScratch {
    static const int words = share<sizeof(Operand), 4>;

    struct Half {
        typename Local::Scratch local;
        alignas(16) unsigned totals[G::blocks][words];
    } halves[2];

    // Every block's `total`.
    static COOP_FUNCTION void gather(Half &half, unsigned turn, Operand total, Operand (&all)[G::blocks])
    {
        unsigned barrier = G::shared(turn % 2 * 8), mine[words] = {};
        memcpy(mine, &total, sizeof total);
        if (threadIdx.x == 0)
            asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                         :
                         : "r"(barrier), "n"(sizeof half.totals)
                         : "memory");
        if (threadIdx.x < G::blocks)
            COOP_EACH (i, words)
                asm volatile("{.reg .b32 to, counter; mapa.shared::cluster.u32 to, %0, %2; "
                             "mapa.shared::cluster.u32 counter, %1, %2; "
                             "st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [to], %3, [counter];}"
                             :
                             : "r"(unsigned(__cvta_generic_to_shared(&half.totals[G::block()][i]))),
                               "r"(barrier), "r"(threadIdx.x), "r"(mine[i])
                             : "memory");
        asm volatile("{.reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; "
                     "@!p bra again;}"
                     :
                     : "r"(barrier), "r"(turn / 2 % 2)
                     : "memory");
        COOP_EACH (block, G::blocks)
            memcpy(&all[block], half.totals[block], sizeof total);
    }
};

// An operand or none, for an operator that has no identity to pad a row with. A segment's first is a head.
template <class Operand>
struct Optional {
    enum { absent, present, head };
    Operand value;
    int state;
};

template <class Op, bool Segmented>
struct Skipping {
    using Operand = Optional<typename Op::Operand>;
    Op op;

    COOP_FUNCTION Operand operator()(Operand a, Operand b) const
    {
        if (a.state && b.state && !(Segmented && b.state == Operand::head))
            return {apply(a.value, b.value, op), a.state};
        return b.state ? b : a;
    }
};

// Makes any operator one that can leave items out.
template <class Op, bool Segmented = false, bool Pads = has_identity<Op> && !Segmented>
struct Padded {
    using Item = typename Op::Operand;
    using Outer = If<Pads, Op, Operator<Optional<Item>, Skipping<Op, Segmented>, false>>;
    using Operand = typename Outer::Operand;

    static COOP_FUNCTION Outer make(void *state)
    {
        if constexpr (Pads)
            return {};
        else
            return {{with_state<Op>(state)}};
    }

    static COOP_FUNCTION Operand wrap(Item item, int state)
    {
        if constexpr (Pads)
            return state ? item : identity<Op>();
        else
            return {item, state};
    }

    static COOP_FUNCTION Operand nothing()
    {
        return wrap({}, 0);
    }

    // Of nothing, the identity, or zeros where there is none.
    static COOP_FUNCTION Item unwrap(Operand operand)
    {
        if constexpr (Pads)
            return operand;
        else if constexpr (has_identity<Op>)
            return operand.state ? operand.value : identity<Op>();
        else if constexpr (same<typename Op::Functor, Times>) // of complex numbers
            return operand.state ? operand.value : Item{1, 0};
        else
            return operand.state ? operand.value : Item{};
    }
};

} // namespace coop::row
