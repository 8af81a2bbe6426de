// Stable sorts on the network. Numbers that travel alone are sorted as they are, since equal ones cannot be
// told apart. Otherwise a key's place in the tile breaks ties, and values are fetched by it once, at the end.
#pragma once

#include "coop/own/exchange.cuh"
#include "coop/own/nans.cuh"
#include "coop/own/network.cuh"
#include "coop/own/number_order.cuh"
#include "coop/own/tagged_orders.cuh"
#include "coop/own/zeros.cuh"

namespace coop::own
{

// S has: Value, or None; Less, the caller's comparator, or None; descending; partial; by_bits, whether a
// range of the key's bits is given; stable, which top-k is not; with_nans, whether they are all the
// greatest, or go by their bits; and method.
template <class G, class T, int I, class S>
struct Sorter {
    using Value = typename S::Value;
    static const bool pairs = !same<Value, None>, custom = !same<typename S::Less, None>;
    static const bool tagged = pairs || custom || S::by_bits;
    static const bool nans = S::with_nans && is_float<T> && !custom && !S::by_bits;
    static const bool fetches_keys = S::by_bits || (nans && tagged); // a word then does not tell its key

    // A tag is a rank, a slot, and the sign of a float's zero. Above them, a bit marks the padding.
    static const int sign_bits = is_float<T> && !custom && !nans;
    static const int slot_bits = bit_length<I - 1>,
                     tag_bits = bit_length<G::size - 1> + slot_bits + sign_bits;
    static const unsigned invalid = custom && S::partial ? 1u << tag_bits : 0;

    using Bits = Unsigned<sizeof(T)>;
    using Order = If<!tagged, NumberOrder<T, S::descending>,
                     If<custom, PairedOrder<T, typename S::Less, invalid>,
                        If<sizeof(T) == 8, PairedOrder<Bits, Less, 0>, TaggedOrder<Bits, tag_bits>>>>;
    using Word = typename Order::Word;
    using Net = Network<G, I, Order, S::method>;

    template <class Item>
    struct Stripes {
        Item of[I][G::size];
    };

    static const bool keeps_zeros = !tagged && is_float<T> && S::stable;

    union Scratch {
        typename Net::Scratch network;
        If<pairs, Stripes<Value>, None> values;
        If<fetches_keys, Stripes<T>, None> keys;
        If<keeps_zeros, typename Zeros<G, I>::Scratch, None> zeros;
        If<nans && !tagged, typename Nans<G, T, I, S::descending>::Scratch, None> given_nans;
    };

    template <class Item>
    static COOP_FUNCTION void fetch(Stripes<Item> &stripes, Item *items, const Word (&words)[I])
    {
        if (G::warps > 1 || fetches_keys)
            G::sync();
        COOP_EACH (i, I)
            stripes.of[i][G::rank()] = items[i];
        G::sync();
        COOP_EACH (i, I) {
            unsigned place = (Order::tag(words[i]) & ~invalid) >> sign_bits;
            items[i] = stripes.of[place % (1 << slot_bits)][place >> slot_bits];
        }
    }

    static COOP_FUNCTION void sort_numbers(Scratch &scratch, T *keys, int count, int valid_items)
    {
        Word words[I];
        bool has_rare = false;
        COOP_EACH (i, I) {
            words[i] = i < count ? Order::encode(keys[i]) : extreme<Word, !S::descending>();
            has_rare |= (keeps_zeros && words[i] == -1) || (nans && i < count && is_nan(keys[i]));
        }
        // Few tiles have a -0 or a NaN, so one vote spares the rest all care for either.
        Zeros<G, I> zeros;
        if constexpr (keeps_zeros || nans)
            has_rare = G::any(has_rare);
        if (__builtin_expect(has_rare, false)) {
            keep_branch();
            COOP_EACH (i, I)
                words[i] = nans && i < count && is_nan(keys[i]) ? extreme<Word, true>() : words[i];
            if constexpr (keeps_zeros)
                zeros.template note<Order>(scratch.zeros, words);
        }
        Net{}.sort(scratch.network, words);
        T sorted[I];
        COOP_EACH (i, I)
            sorted[i] = Order::decode(words[i]);
        if (__builtin_expect(has_rare, false)) {
            keep_branch();
            if constexpr (keeps_zeros)
                zeros.template restore<Order>(words, sorted);
            if constexpr (nans)
                Nans<G, T, I, S::descending>::restore(scratch.given_nans, keys, sorted, count, valid_items);
        }
        copy<I>(keys, sorted);
    }

    // Padding has the last key and comes later in the tile, so it stays behind.
    static COOP_FUNCTION Word tag_key(T key, unsigned tag, bool valid, int begin_bit, int end_bit)
    {
        if constexpr (custom) {
            return Order::join(key, valid ? tag : tag | invalid);
        } else if constexpr (nans) {
            return Order::join(valid ? total_key<T, S::descending>(key) : Bits(~0ull), tag);
        } else {
            using Key = RadixKey<T, S::descending>;
            Bits exact = Key::encode(key), bits = Key::merge_zeros(exact);
            tag |= bits != exact;
            if constexpr (S::by_bits)
                bits = Key::part(bits, begin_bit, end_bit);
            return Order::join(valid ? bits : Key::ones, tag);
        }
    }

    static COOP_FUNCTION T untag_key(Word word)
    {
        if constexpr (custom)
            return Order::key(word);
        else
            return RadixKey<T, S::descending>::decode(Order::key(word) ^
                                                      Bits(-Bits(Order::tag(word) & sign_bits)));
    }

    static COOP_FUNCTION void sort(Scratch &scratch, T *keys, Value *values, int valid_items,
                                   int begin_bit = 0, int end_bit = 0, typename S::Less less = {})
    {
        int count = S::partial ? valid_items - G::rank() * I : I;
        if constexpr (tagged) {
            Word words[I];
            COOP_EACH (i, I)
                words[i] = tag_key(keys[i], (G::rank() << slot_bits | i) << sign_bits, i < count, begin_bit,
                                   end_bit);
            if constexpr (custom)
                Net{{less}}.sort(scratch.network, words);
            else
                Net{}.sort(scratch.network, words);
            if constexpr (fetches_keys) {
                fetch(scratch.keys, keys, words);
            } else {
                COOP_EACH (i, I)
                    keys[i] = untag_key(words[i]);
            }
            if constexpr (pairs)
                fetch(scratch.values, values, words);
        } else {
            sort_numbers(scratch, keys, count, valid_items);
        }
    }
};

// The settings of a plain sort.
template <class O>
struct SortSettings {
    using Value = typename O::value_dtype_t;
    using Less = None;
    static const bool partial = O::with_valid_items, by_bits = false, stable = true, with_nans = true;
    static const Method method = O::method;
};

template <class G, class T, int I, class O>
struct Sort {
    using Comparator = typename O::comparator_t;
    static const bool custom = !same<typename Comparator::Functor, Less>;

    struct Before {
        Comparator comparator;

        COOP_FUNCTION bool operator()(T a, T b) const
        {
            return O::descending ? apply(b, a, comparator) : apply(a, b, comparator);
        }
    };

    struct Settings : SortSettings<O> {
        using Less = If<custom, Before, None>;
        static const bool descending = O::descending;
    };

    using Sorts = Sorter<G, T, I, Settings>;
    using Scratch = typename Sorts::Scratch;

    static COOP_FUNCTION void sort(Scratch &scratch, T *keys, typename Settings::Value *values,
                                   int valid_items, void *state)
    {
        if constexpr (custom)
            Sorts::sort(scratch, keys, values, valid_items, 0, 0, {with_state<Comparator>(state)});
        else
            Sorts::sort(scratch, keys, values, valid_items);
    }

    static COOP_FUNCTION void run(Scratch *scratch, T *keys, typename Settings::Value *values,
                                  int valid_items, void *state)
    {
        if constexpr (G::size == 1) {
            Scratch local; // a thread is given none
            sort(local, keys, values, valid_items, state);
        } else {
            sort(*scratch, keys, values, valid_items, state);
        }
    }
};

template <class G, class T, int I, class O>
struct RadixSort {
    using Value = typename O::value_dtype_t;
    static const bool stripes = O::layout == Arrangement::striped;

    struct Settings : SortSettings<O> {
        static const bool descending = O::descending, by_bits = O::with_begin_bit || O::with_end_bit,
                          with_nans = false;
    };

    template <class Item>
    using Tile = typename Mover<G, Item, I>::Scratch;

    union Scratch {
        typename Sorter<G, T, I, Settings>::Scratch sorter;
        If<stripes, Tile<T>, None> keys;
        If<stripes, Tile<Value>, None> values;
    };

    template <class Item>
    static COOP_FUNCTION void stripe(Tile<Item> &tile, Item *items)
    {
        G::sync();
        Mover<G, Item, I>::template move<Arrangement::blocked, Arrangement::striped>(tile,
                                                                                     *(Item(*)[I])items);
    }

    static COOP_FUNCTION void run(Scratch *scratch, T *keys, Value *values, int valid_items, int begin_bit,
                                  int end_bit)
    {
        require_between<O>("end_bit", end_bit, begin_bit + 1, 8 * sizeof(T));
        Sorter<G, T, I, Settings>::sort(scratch->sorter, keys, values, valid_items, begin_bit, end_bit);
        if constexpr (stripes)
            stripe(scratch->keys, keys);
        if constexpr (stripes && !same<Value, None>)
            stripe(scratch->values, values);
    }
};

} // namespace coop::own
