// The best k items of a row, in one pass.
//
// Each tile's items that beat a bound are appended to a shortlist. When they would not fit, the list is narrowed to
// little more than k, whose worst is the next bound. On most data that happens a few times, and on a rising row once
// a tile. A scan gives each item its place, so the list is the same on every run. At the end a cluster's blocks narrow
// their lists together, and what is left is sorted.
#pragma once

#include "coop/row/ranking.cuh"

namespace coop::row
{

// What a coop_partial has.
template <class Operand, class O>
struct Best {
    static const int mark = O::operand_dtype + O::k;

    unsigned values, columns; // addresses in shared memory
    unsigned count;
    int as;
    Operand bound; // and after the pass, what pads a short row
    bool has_bound;

    template <class Item>
    static COOP_FUNCTION Item *at(unsigned address)
    {
        Item *found = (Item *)__cvta_shared_to_generic(address);
        __builtin_assume(__isShared(found));
        return found;
    }
};

template <class G, class T, int I, class O>
struct TopK {
    using Team = typename G::Team;
    using Operand = Ordered<T>;
    using Block = If<(G::blocks > 1), Row<Alone<typename G::Layout>>, G>;
    using Own = Narrowing<Block, Operand, O>;
    using Whole = Narrowing<G, Operand, O>;
    using Ranks = Ranking<Block, Operand, O>;
    using List = typename Own::List;
    using Found = Best<Operand, O>;
    static const bool largest = O::mode == TopKMode::max;
    static const int spare_in_network = Ranks::in_network * Team::size - Ranks::k;

    struct Scratch {
        typename Own::Scratch own;
        If<(G::blocks > 1), typename Whole::Scratch, None> whole;
        typename Ranks::Scratch ranks;
    };

    // Going forwards, an item that ties with the bound comes too late. Any NaN passes, and all pass a bound that is
    // one. The list drops what need not have.
    static COOP_FUNCTION void mark_if_passes(Operand item, const Found &best, unsigned &marks, unsigned bit)
    {
        if constexpr (same<Operand, float>) {
            // In assembly, which no flag of the link can make flush subnormals.
#define COOP_COMPARE(test)                                                                                   \
    asm("{.reg .pred p; setp." test ".f32 p, %1, %2; @p or.b32 %0, %0, %3;}"                                 \
        : "+r"(marks)                                                                                        \
        : "f"(largest ? item : best.bound), "f"(largest ? best.bound : item), "r"(bit))
            if constexpr (O::reverse)
                COOP_COMPARE("geu");
            else
                COOP_COMPARE("gtu");
#undef COOP_COMPARE
        } else {
            auto key = Own::key_of(item), bound = Own::key_of(best.bound);
            marks |= !best.has_bound || key < bound || (O::reverse && key == bound) ? bit : 0;
        }
    }

    static COOP_FUNCTION void collect(Scratch &scratch, RowState &row, RowMask<G> mask, const T *items, List &list,
                                      Found &best)
    {
        unsigned taken, before, total;
        auto count = [&] {
            taken = 0;
            COOP_EACH (i, I)
                mark_if_passes(Operand(items[i]), best, taken, 1u << i);
            taken &= mask.bits();
            before = Counting<Block, O>::before(scratch.own.kept, row, __popc(taken), total);
        };
        count();
        if (O::overflows && __builtin_expect(best.count + total > O::places, false)) {
            best.bound = RadixKey<Operand, largest>::decode(Own::run(scratch.own, row, list, best.count, O::slack));
            best.has_bound = true;
            count();
        }
        if (taken)
            list.template append<I>(best.count + before, taken, items, [&](int i) { return mask.first + i; });
        best.count += total;
    }

    static COOP_FUNCTION void sort(Scratch &scratch, RowState &row, List &list, Found &best)
    {
        if constexpr (Ranks::counts)
            return Ranks::by_counting(scratch.ranks, list, best.count);
        if constexpr (Ranks::has_buckets) {
            if (Ranks::by_buckets(scratch.ranks, scratch.own, row, list, best.count))
                return;
            Own::run(scratch.own, row, list, best.count, spare_in_network);
            Team::sync();
        }
        if constexpr (!Ranks::counts)
            Ranks::by_network(list, best.count);
    }

    static COOP_FUNCTION void finish(Scratch &scratch, RowState &row, List &list, Found &best)
    {
        constexpr unsigned slack = !O::sorted ? 0 : Ranks::counts || Ranks::has_buckets ? Ranks::most - Ranks::k : spare_in_network;
        if constexpr (G::blocks > 1)
            Whole::run(scratch.whole, row, list, best.count, slack);
        else if (G::max_length > O::k + slack && best.count > O::k + slack)
            Own::run(scratch.own, row, list, best.count, slack);
        Whole::sync();
        if constexpr (O::sorted) {
            sort(scratch, row, list, best);
            Team::sync();
        }
        best.bound = Operand(extreme<T, !largest>());
    }

    static COOP_FUNCTION void run(Scratch *scratch, void *state, int tile, const T *items, void *partial)
    {
        RowState &row = *(RowState *)state;
        RowPass<G, O::reverse> pass(row, tile);
        Found &best = *(Found *)partial;
        unsigned address = G::shared(O::stage + Team::index() * O::stage_pitch);
        List &list = *Found::template at<List>(address);
        if (pass.begins) {
            Operand none = same<Operand, float> ? Operand(__uint_as_float(0x7FFFFFFF)) : Operand();
            best = {address, address + unsigned(sizeof list.values), 0, Found::mark, none, false};
            // Some lanes may still be reading the last call's. A block meets before it writes.
            if constexpr (Team::warps == 1)
                Team::sync();
        }
        collect(*scratch, row, {row, tile}, items, list, best);
        if (pass.ends)
            finish(*scratch, row, list, best);
    }
};

// G is the row of k.
template <class G, class T, int I, class O>
struct ReadTopK {
    using Scratch = None;
    using Found = Best<Ordered<T>, O>;

    static COOP_FUNCTION void run(Scratch *, const void *state, const void *partial, int tile, T *values,
                                  long long *indices)
    {
        const Found &best = *(const Found *)partial;
        if constexpr (!G::prechecked)
            require_between<O>("whether its topk has another dtype or k", best.as != Found::mark, 0, 0);
        unsigned first = G::first(*(const RowState *)state, tile);
        COOP_EACH (i, I) {
            bool exists = first + i < best.count;
            values[i] = T(exists ? Found::template at<Ordered<T>>(best.values)[first + i] : best.bound);
            indices[i] = exists ? Found::template at<int>(best.columns)[first + i] : -1;
        }
    }
};

} // namespace coop::row
