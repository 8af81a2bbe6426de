// Segmented scans. Each thread scans its own items, seeding every segment that begins among them. The
// threads' last values are then scanned, and a prefix joins only the items before its thread's first restart.
//
// The first valid item restarts too. In a partial tile in reverse that cuts off the invalid items, which come
// before it, for any operator.
#pragma once

#include "coop/choices.cuh"
#include "coop/own/marked.cuh"

namespace coop::own
{

// A few items' answers stay in predicate registers. More would be spilled, and are kept as one number.
template <int I>
struct FirstRestart {
    bool none_yet[I];
    int turn = I;

    // In assembly, since the optimiser would turn this one instruction into two.
    COOP_FUNCTION void note(bool restarts, int i)
    {
        none_yet[i] = !restarts && (i == 0 || none_yet[i - 1]);
        asm("{.reg .pred p; setp.ne.b32 p, %1, 0; @p min.s32 %0, %0, %2;}"
            : "+r"(turn)
            : "r"(int(restarts)), "r"(i));
    }

    COOP_FUNCTION bool is_after(int i) const
    {
        return I <= 4 ? none_yet[i] : i < turn;
    }
};

template <class G, class T, int I, class O, bool Inclusive>
struct MarkedScan {
    using Op = typename O::operator_t;
    using Operand = typename Op::Operand;
    using Item = Marked<Operand>;
    using Threads = Scanner<G, MarkedOp<Op, false>, O::method, O::reverse>;

    static const bool totals = O::with_aggregate || O::with_running_prefix;
    static const bool cuts = O::with_valid_items && O::reverse;
    // Then invalid items come last, and the total is the last valid thread's to tell.
    static const bool trails = O::with_valid_items && !O::reverse && totals;
    // Whether a value stands in front of each new segment, and of the one that is open when the tile begins.
    static const bool seeds_new = O::with_initial_value || !Inclusive;
    static const bool seeds_open = seeds_new || O::with_running_prefix;

    struct Scratch {
        typename Threads::Scratch threads;
        Item total;
    };

    Op op;
    Operand fresh, open;
    int valid_items;

    static COOP_FUNCTION int slot(int i)
    {
        return O::reverse ? I - 1 - i : i;
    }

    COOP_FUNCTION bool is_valid(int i) const
    {
        return !O::with_valid_items || Valid<G, I>{valid_items}.has(slot(i));
    }

    COOP_FUNCTION bool opens(int i) const
    {
        return cuts ? G::rank() * I + slot(i) == valid_items - 1 : i == 0 && Threads::turn() == 0;
    }

    // Returns the last value.
    template <bool Seeded>
    COOP_FUNCTION Operand scan_mine(const T *items, const int *heads, Operand (&results)[I],
                                    FirstRestart<I> &first) const
    {
        Operand running{};
        COOP_EACH (i, I) {
            bool is_head = O::with_heads && heads[slot(i)] != 0 && (!trails || is_valid(i));
            bool restarts = is_head || opens(i);
            bool has_before = is_head ? Seeded && seeds_new : restarts ? Seeded && seeds_open : i > 0;
            Operand item = Operand(items[slot(i)]), before = running;
            if constexpr (Seeded && seeds_open)
                before = seeds_new && is_head ? fresh : opens(i) ? open : running;
            Operand next = has_before ? predicated(apply(before, item, op)) : item;
            running = !trails || is_valid(i) ? next : running;
            results[i] = Inclusive ? next : before;
            first.note(restarts, i);
        }
        return running;
    }

    // Returns the value of the tile's last segment.
    template <bool Seeded>
    COOP_FUNCTION Operand scan(Scratch *scratch, const T *items, const int *heads,
                               Operand (&results)[I]) const
    {
        FirstRestart<I> first;
        Item mine{scan_mine<Seeded>(items, heads, results, first), !first.is_after(I - 1)}, total;
        Threads threads{{{op}}};
        Item prefix = threads.template scan<false, (totals && !trails)>(
            G::warps > 1 ? &scratch->threads : nullptr, mine, total);
        if constexpr (trails)
            total = tell_all<G>(scratch, threads.join(G::rank() > 0, prefix, mine), (valid_items - 1) / I);
        COOP_EACH (i, I)
            if (first.is_after(i))
                results[i] =
                    Inclusive || i > 0 ? predicated(apply(prefix.value, results[i], op)) : prefix.value;
        return total.value;
    }

    static COOP_FUNCTION void run(Scratch *scratch, const T *items, T *results, int valid_items,
                                  const T *initial_value, T *running_prefix, T *aggregate, const int *heads,
                                  void *state)
    {
        if (totals && valid_items == 0)
            return;
        MarkedScan tile{with_state<Op>(state), {}, {}, valid_items};
        if constexpr (O::with_initial_value)
            tile.open = tile.fresh = Operand(*initial_value);
        if constexpr (O::with_running_prefix)
            tile.open = Operand(*running_prefix);

        // An aggregate holds no seed, so where there are seeds it takes a scan of its own.
        Operand scanned[I], unseeded;
        if constexpr (O::with_aggregate && seeds_open) {
            unseeded = tile.template scan<false>(scratch, items, heads, scanned);
            if constexpr (G::warps > 1)
                G::sync();
        }
        Operand last = tile.template scan<true>(scratch, items, heads, scanned);
        COOP_EACH (i, I)
            if (tile.is_valid(i))
                results[slot(i)] = T(scanned[i]);
        if constexpr (O::with_running_prefix)
            *running_prefix = T(last);
        if constexpr (O::with_aggregate)
            *aggregate = T(seeds_open ? unseeded : last);
    }
};

template <class G, class T, int I, class O>
using MarkedInclusiveScan = MarkedScan<G, T, I, O, true>;

template <class G, class T, int I, class O>
using MarkedExclusiveScan = MarkedScan<G, T, I, O, false>;

} // namespace coop::own
