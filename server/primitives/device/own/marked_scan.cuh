// Segmented scans. In a partial tile in reverse, the invalid items come first; an extra head on the first valid
// one then cuts them off, for any operator.
#pragma once

#include "coop/choices.cuh"
#include "coop/own/marked.cuh"

namespace coop::own
{

template <class G, class T, int I, class O, bool Inclusive>
struct MarkedScan {
    using Op = typename O::operator_t;
    using Operand = typename Op::Operand;
    using Item = Marked<Operand>;
    static const bool cuts = O::reverse && O::with_valid_items;
    using Threads = Scanner<G, MarkedOp<Op, cuts>, O::method, O::reverse>;

    static const bool totals = O::with_aggregate || O::with_running_prefix;
    static const bool trails = totals && O::with_valid_items && !O::reverse; // invalid items may spoil the total
    static const bool counts = trails && !has_identity<Op>;
    // Whether a value stands in front of each new segment, and of the one that is open when the tile begins.
    static const bool seeds_new = O::with_initial_value || !Inclusive;
    static const bool seeds_open = seeds_new || O::with_running_prefix;

    struct Scratch {
        typename Threads::Scratch threads;
        Item total;
    };

    struct Seeds {
        Op op;
        Operand fresh, open;

        COOP_FUNCTION Operand before(Item item) const
        {
            bool is_new = item.heads > cuts;
            return (is_new ? seeds_new : seeds_open) ? Operand(apply(is_new ? fresh : open, item.value, op)) : item.value;
        }
    };

    static COOP_FUNCTION int slot(int i)
    {
        return O::reverse ? I - 1 - i : i;
    }

    static COOP_FUNCTION bool is_cut(int i, int valid_items)
    {
        return cuts && G::rank() * I + slot(i) == valid_items - 1;
    }

    static COOP_FUNCTION Item scan_threads(Op op, Scratch *scratch, const Item (&items)[I], int valid_items, Item &total)
    {
        Threads threads{{{op}}};
        Item mine = fold_some(items, counts ? valid_items - G::rank() * I : I, threads.op);
        Item prefix = threads.template scan<false, (totals && !counts)>(G::warps > 1 ? &scratch->threads : nullptr, mine, total);
        if constexpr (counts)
            total = tell_all<G>(scratch, threads.join(G::rank() > 0, prefix, mine), (valid_items - 1) / I);
        return prefix;
    }

    static COOP_FUNCTION void run(Scratch *scratch, const T *items, T *results, int valid_items,
                                  const T *initial_value, T *running_prefix, T *aggregate, const int *heads, void *state)
    {
        if (totals && valid_items == 0)
            return;
        Seeds seeds{with_state<Op>(state), {}, {}};
        if constexpr (O::with_initial_value)
            seeds.open = seeds.fresh = Operand(*initial_value);
        if constexpr (O::with_running_prefix)
            seeds.open = Operand(*running_prefix);

        Item marked[I], total;
        bool is_valid[I], is_head[I];
        COOP_EACH (i, I) {
            is_valid[i] = !O::with_valid_items || Valid<G, I>{valid_items}.has(slot(i));
            is_head[i] = O::with_heads && is_valid[i] && heads[slot(i)] != 0;
            marked[i] = {Operand(items[slot(i)]), is_head[i] + is_cut(i, valid_items)};
            if constexpr (trails && !counts)
                marked[i].value = is_valid[i] ? marked[i].value : identity<Op>();
        }
        Item prefix = scan_threads(seeds.op, scratch, marked, valid_items, total);

        Operand carried = Threads::turn() > 0 ? seeds.before(prefix) : seeds.open;
        COOP_EACH (i, I) {
            bool opens = cuts ? is_cut(i, valid_items) : i == 0 && Threads::turn() == 0;
            if (seeds_open && cuts && opens)
                carried = seeds.open;
            if (seeds_new && is_head[i])
                carried = seeds.fresh;
            Operand next = apply(carried, marked[i].value, seeds.op);
            if (is_head[i] ? !seeds_new : opens && !seeds_open)
                next = marked[i].value;
            if (is_valid[i])
                results[slot(i)] = T(Inclusive ? next : carried);
            carried = next;
        }
        if constexpr (O::with_running_prefix)
            *running_prefix = T(seeds.before(total));
        if constexpr (O::with_aggregate)
            *aggregate = T(total.value);
    }
};

template <class G, class T, int I, class O>
using MarkedInclusiveScan = MarkedScan<G, T, I, O, true>;

template <class G, class T, int I, class O>
using MarkedExclusiveScan = MarkedScan<G, T, I, O, false>;

} // namespace coop::own
