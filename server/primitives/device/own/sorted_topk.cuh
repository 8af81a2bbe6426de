// The best k keys in order. A literal k leaves only one of these in the kernel:
//
//   Rounds     On a warp, for a few. Each lane sorts its keys, and each round takes the best of their heads.
//   Shortlist  For at most one a thread. A radix select finds them, and only they are sorted.
//   otherwise  The whole tile is sorted.
#pragma once

#include "coop/own/topk.cuh"

namespace coop::own
{

template <class G, class T, int I, class O>
struct Rounds {
    using Value = typename O::value_dtype_t;
    static const bool pairs = !same<Value, None>;
    static const int most = I == 1 ? 16 : 32, slot_bits = bit_length<I - 1>;
    using Order = TaggedOrder<Unsigned<sizeof(T)>, slot_bits>;
    using Slots = Unsigned<(I * slot_bits > 32 ? 8 : 4)>;

    // What a lane offers when it has no key left. Only an integer of 32 bits can be mistaken for it.
    static const unsigned nothing = ~0u;
    static const bool counts = is_integer<T> && sizeof(T) == 4;

    union Scratch {
        Tile<T, 32, I> keys;
        If<pairs, Tile<Value, 32, I>, None> values;
    };

    // Gives lane r the place in the tile of the r-th best key.
    static COOP_FUNCTION unsigned find(const T *keys, int k, int count)
    {
        typename Order::Word words[I];
        COOP_EACH (i, I) {
            auto key = total_key<T, O::mode == TopKMode::max>(keys[i]);
            words[i] = Order::join(i < count ? key : Unsigned<sizeof(T)>(nothing), i);
        }
        Network<G, I, Order, Method::mirrored>{}.template sort_mine<I>(words);
        unsigned queue[I + 1], lane = G::rank() % 32u, lower_lanes = (1u << lane) - 1;
        Slots slots = 0;
        COOP_EACH (i, I) {
            queue[i] = sizeof(T) == 4 || i < count ? Order::key(words[i]) : nothing;
            slots |= Slots(Order::tag(words[i])) << i * slot_bits;
        }
        queue[I] = nothing;

        unsigned rounds_won = 0, best_lanes = 1;
#pragma unroll 8
        for (int round = 0; round < k; round++) {
            bool is_best = redux<op::min<unsigned>>(queue[0]) == queue[0] && (!counts || count > 0);
            unsigned votes = __ballot_sync(G::mask(), is_best);
            best_lanes = lane == round ? votes : best_lanes;
            bool wins = is_best && (votes & lower_lanes) == 0;
            COOP_EACH (i, I)
                queue[i] = wins ? queue[i + 1] : queue[i];
            rounds_won |= wins ? 1u << round : 0;
            count -= wins;
        }
        // Rounds past the valid items give nonsense, but within the tile.
        int winner = (__ffs(best_lanes) - 1) & 31;
        int earlier_wins = __popc(shuffle<From::lane, 32>(rounds_won, winner, G::mask()) & lower_lanes);
        slots = shuffle<From::lane, 32>(slots, winner, G::mask());
        return winner * I + unsigned(slots >> min(earlier_wins, I - 1) * slot_bits) % (1 << slot_bits);
    }

    template <class Item>
    static COOP_FUNCTION void gather(Tile<Item, 32, I> &tile, Item *items, unsigned place)
    {
        tile.put(G::rank(), items);
        G::sync();
        Item chosen = tile.at(place);
        if constexpr (I == 1) {
            items[0] = chosen;
        } else {
            G::sync();
            tile.at(G::rank()) = chosen;
            G::sync();
            tile.get(G::rank(), items);
        }
    }

    static COOP_FUNCTION void run(Scratch *scratch, T *keys, Value *values, int k, int valid_items)
    {
        unsigned place = find(keys, k, O::with_valid_items ? min(valid_items - G::rank() * I, I) : I);
        gather(scratch->keys, keys, place);
        if constexpr (pairs) {
            G::sync();
            gather(scratch->values, values, place);
        }
    }
};

template <class G, class T, int I, class O>
struct Shortlist {
    using Value = typename O::value_dtype_t;
    static const bool pairs = !same<Value, None>;
    static const int most = G::size;

    struct Settings : SortSettings<O> {
        static const bool descending = O::mode == TopKMode::max, partial = true;
        static const Method method = Method::mirrored;
    };

    using Selection = RadixSelect<G, T, I, O>;

    union Scratch {
        typename Selection::Scratch selection;
        typename Sorter<G, T, 1, Settings>::Scratch sorter;
        Tile<T, G::size, I> keys;
        If<pairs, Tile<Value, G::size, I>, None> values;
    };

    // The tile's first items, one to a thread.
    template <class Item>
    static COOP_FUNCTION Item spread(Tile<Item, G::size, I> &tile, const Item *items)
    {
        G::sync();
        if (G::rank() * I < G::size)
            tile.put(G::rank(), items);
        G::sync();
        return tile.at(G::rank());
    }

    template <class Item>
    static COOP_FUNCTION void collect(Tile<Item, G::size, I> &tile, Item *items, Item mine)
    {
        G::sync();
        tile.at(G::rank()) = mine;
        G::sync();
        if (G::rank() * I < G::size)
            tile.get(G::rank(), items);
    }

    static COOP_FUNCTION void run(Scratch *scratch, T *keys, Value *values, int k, int valid_items)
    {
        Selection::run(&scratch->selection, keys, values, k, valid_items);
        T key = spread(scratch->keys, keys);
        Value value;
        if constexpr (pairs)
            value = spread(scratch->values, values);
        G::sync();
        Sorter<G, T, 1, Settings>::sort(scratch->sorter, &key, &value, min(k, valid_items));
        collect(scratch->keys, keys, key);
        if constexpr (pairs)
            collect(scratch->values, values, value);
    }
};

struct NoShortcut {
    using Scratch = None;
};

template <class G, class T, int I, class O>
struct SortedTopK {
    using All = SortingTopK<G, T, I, O>;

    static const bool by_bits = All::Settings::by_bits;
    static const bool in_rounds = G::size == 32 && architecture >= 80 && sizeof(T) <= 4 && I <= 16;
    using Few = If<
        by_bits, NoShortcut,
        If<in_rounds, Rounds<G, T, I, O>, If<(G::size >= 32 && I >= 4), Shortlist<G, T, I, O>, NoShortcut>>>;

    union Scratch {
        typename Few::Scratch few;
        typename All::Scratch all;
    };

    static COOP_FUNCTION void run(Scratch *scratch, T *keys, typename O::value_dtype_t *values, int k,
                                  int valid_items, int begin_bit, int end_bit)
    {
        if constexpr (!same<Few, NoShortcut>)
            if (k <= Few::most)
                return Few::run(&scratch->few, keys, values, k, valid_items);
        All::run(&scratch->all, keys, values, k, valid_items, begin_bit, end_bit);
    }
};

} // namespace coop::own
