// The best k items of a row, in one pass.
//
// Each tile's items that beat a bound are appended to a shortlist. When they would not fit, the list is narrowed to
// little more than k, whose worst is the next bound. On most data that happens a few times, and on a rising row once
// a tile. A scan gives each item its place, so the list is the same on every run. At the end a cluster's blocks narrow
// their lists together, and what is left is sorted.
#pragma once

#include "coop/own/network.cuh"
#include "coop/row/shortlist.cuh"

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

// Puts the best first, and ties in the order of their columns.
template <class G, class Operand, class O>
struct Ranking {
    using Team = typename G::Team;
    using Select = Narrowing<G, Operand, O>;
    using List = typename Select::List;
    using Key = typename Select::Key;
    static const int k = least<O::k, G::max_length>;
    // A few are each placed by counting the better ones. A network sorts more.
    static const bool counts = k <= least<128, Team::size>;
    static const int most = counts ? k + least<O::slack, 32> : share<k, Team::size> * Team::size;
    static const int each = share<most, Team::size>;

    // The lowest bit of a tag keeps the sign of a zero, which its key has lost.
    struct WideWord {
        Key key, tag;
    };

    struct Order {
        using Word = If<sizeof(Key) == 4, unsigned long long, WideWord>;

        static COOP_FUNCTION bool before(Word a, Word b)
        {
            if constexpr (sizeof(Key) == 4)
                return a < b;
            else
                return a.key < b.key || (a.key == b.key && a.tag < b.tag);
        }
    };

    using Word = typename Order::Word;
    using Sorter = own::Network<Team, each, Order, Method::rolled, Select::each *(sizeof(Operand) + 4), 8>;
    using Scratch = If<counts && O::sorted, Word[Team::instances][most], None>;

    static COOP_FUNCTION Word word_at(const List &list, unsigned place, unsigned count)
    {
        Key key = Select::ones, tag = key;
        if (place < count) {
            Operand value = list.values[place];
            key = Select::key_of(value);
            tag = 2 * list.columns[place] + (is_float<Operand> && bit_cast<Key>(value) == ~(Select::ones / 2));
        }
        if constexpr (sizeof key == 4)
            return Word(key) << 32 | tag;
        else
            return {key, tag};
    }

    static COOP_FUNCTION void put(List &list, unsigned place, Word word)
    {
        Key key, tag;
        if constexpr (sizeof key == 4)
            key = word >> 32, tag = word;
        else
            key = word.key, tag = word.tag;
        Operand value = RadixKey<Operand, O::mode == TopKMode::max>::decode(key);
        list.values[place] = is_float<Operand> && tag % 2 ? bit_cast<Operand>(~(Select::ones / 2)) : value;
        list.columns[place] = tag / 2;
    }

    static COOP_FUNCTION void by_counting(Scratch &scratch, List &list, unsigned count)
    {
        Word words[each], *all = scratch[Team::index()];
        COOP_EACH (i, each)
            if (unsigned place = i * Team::size + Team::rank(); place < count)
                all[place] = words[i] = word_at(list, place, count);
        Team::sync();
        COOP_EACH (i, each) {
            if (i * Team::size + Team::rank() >= count)
                break;
            unsigned place = 0;
#pragma unroll 8
            for (unsigned other = 0; other < count; other++)
                place += Order::before(all[other], words[i]);
            put(list, place, words[i]);
        }
    }

    static COOP_FUNCTION void by_network(List &list, unsigned count)
    {
        Word words[each];
        COOP_EACH (i, each)
            words[i] = word_at(list, i * Team::size + Team::rank(), count);
        Team::sync();
        Sorter{}.sort(*(typename Sorter::Scratch *)&list, words);
        Team::sync();
        COOP_EACH (i, each)
            put(list, Team::rank() * each + i, words[i]);
    }
};

template <class G, class T, int I, class O>
struct TopK {
    using Team = typename G::Team;
    using Operand = Ordered<T>;
    using Block = If<(G::blocks > 1), Row<Alone<typename G::Layout>>, G>;
    using Own = Narrowing<Block, Operand, O>;
    using Whole = Narrowing<G, Operand, O>;
    using Ranks = Ranking<G, Operand, O>;
    using List = typename Own::List;
    using Found = Best<Operand, O>;
    static const bool largest = O::mode == TopKMode::max;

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
        Operand *next = list.values + best.count + before;
        int *column = list.columns + best.count + before;
        best.count += total;
        if (taken)
            COOP_EACH (i, I)
                if (has_bit(taken, 1u << i))
                    *next++ = Operand(items[i]), *column++ = mask.first + i;
    }

    static COOP_FUNCTION void finish(Scratch &scratch, RowState &row, List &list, Found &best)
    {
        constexpr unsigned slack = O::sorted && Ranks::most > O::k ? Ranks::most - O::k : 0;
        if constexpr (G::blocks > 1)
            Whole::run(scratch.whole, row, list, best.count, slack);
        else if (G::max_length > O::k + slack && best.count > O::k + slack)
            Own::run(scratch.own, row, list, best.count, slack);
        Whole::sync();
        if constexpr (O::sorted) {
            if constexpr (Ranks::counts)
                Ranks::by_counting(scratch.ranks, list, best.count);
            else
                Ranks::by_network(list, best.count);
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
