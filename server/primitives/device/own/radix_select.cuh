// A radix select, which does far less than a sort. Histograms narrow down the k-th key digit by digit, from
// the top; then one stable partition puts the better keys first, the tied ones next and the rest last. So the
// same input always gives the same output, and of equal keys the earlier are chosen.
#pragma once

#include "coop/own/exchange.cuh"
#include "coop/own/scanner.cuh"
#include "coop/own/total_key.cuh"

namespace coop::own
{

template <class G, class T, int I, class O>
struct RadixSelect {
    using Value = typename O::value_dtype_t;
    using Key = RadixKey<T, O::mode == TopKMode::max>; // the best key has the least bits
    using Bits = Unsigned<(sizeof(T) > 4 ? 8 : 4)>;
    template <class Item>
    using Tile = own::Tile<Item, G::size, I>;

    static const int digit_bits = G::size >= 32 ? 8 : 4;
    static const int digits = 1 << digit_bits;
    static const int digits_per_thread = share<digits, G::size>;

    // The digit of the k-th key, how many keys have it, and how many of those are wanted.
    struct Bucket {
        unsigned digit, size, wanted;
    };

    struct Scratch {
        typename Counter<G>::Scratch scanner;
        Bucket bucket;
        union {
            unsigned counts[digits_per_thread * G::size];
            Tile<T> keys;
            Tile<Value> values;
        };
    };

    // Keys whose bits from `shift` up are less than `prefix` are wanted, and some of those that equal it.
    struct Threshold {
        Bits prefix;
        int shift;
    };

    // Takes the counts, and leaves zeros for the next digit.
    static COOP_FUNCTION Bucket find_bucket(Scratch &scratch, unsigned wanted)
    {
        int first = G::rank() * digits_per_thread;
        unsigned counts[digits_per_thread], sum = 0, total;
        COOP_EACH (i, digits_per_thread) {
            sum += counts[i] = scratch.counts[first + i];
            scratch.counts[first + i] = 0;
        }
        unsigned before = Counter<G>{}.template scan<false, true>(&scratch.scanner, sum, total);
        COOP_EACH (i, digits_per_thread) {
            if (before < wanted && wanted <= before + counts[i])
                scratch.bucket = {unsigned(first + i), counts[i], wanted - before};
            before += counts[i];
        }
        G::sync();
        return scratch.bucket;
    }

    static COOP_FUNCTION Threshold select(Scratch &scratch, const Bits (&bits)[I], int count, unsigned wanted)
    {
        COOP_EACH (i, digits_per_thread)
            scratch.counts[G::rank() + i * G::size] = 0;
        G::sync();
        Threshold found{0, Key::width};
        while (true) {
            found.shift -= digit_bits;
            COOP_EACH (i, I)
                if (Bits top = bits[i] >> found.shift; i < count && top >> digit_bits == found.prefix)
                    atomicAdd(&scratch.counts[top % digits], 1u);
            G::sync();
            Bucket bucket = find_bucket(scratch, wanted);
            found.prefix = found.prefix << digit_bits | bucket.digit;
            wanted = bucket.wanted;
            if (wanted == bucket.size || found.shift == 0)
                return found;
        }
    }

    // One scan counts both the better and the tied keys, in 16 bits each.
    static COOP_FUNCTION void partition(Scratch &scratch, const Bits (&bits)[I], int count,
                                        Threshold threshold, int (&ranks)[I])
    {
        constexpr unsigned better = 1, tied = 1 << 16;
        unsigned kinds[I], sum = 0, total;
        COOP_EACH (i, I) {
            Bits top = bits[i] >> threshold.shift;
            sum += kinds[i] = i >= count || top > threshold.prefix ? 0
                              : top < threshold.prefix             ? better
                                                                   : tied;
        }
        unsigned before = Counter<G>{}.template scan<false, true>(&scratch.scanner, sum, total);
        COOP_EACH (i, I) {
            unsigned ahead = total - before;
            ranks[i] = kinds[i] == better ? before % tied
                       : kinds[i] == tied ? total % tied + before / tied
                                          : G::rank() * I + i + ahead % tied + ahead / tied;
            before += kinds[i];
        }
    }

    template <class Item>
    static COOP_FUNCTION void move(Tile<Item> &scratch, Item *items, int (&ranks)[I])
    {
        Item moved[I];
        copy<I>(moved, items);
        Mover<G, Item, I>::template scatter<Arrangement::blocked>(scratch, moved, ranks);
        copy<I>(items, moved);
    }

    static COOP_FUNCTION Bits bits_of(T key, int begin_bit, int end_bit)
    {
        if constexpr (O::with_begin_bit || O::with_end_bit)
            return Key::part(Key::merge_zeros(Key::encode(key)), begin_bit, end_bit);
        else
            return total_key<T, O::mode == TopKMode::max>(key);
    }

    static COOP_FUNCTION void run(Scratch *scratch, T *keys, Value *values, int k, int valid_items,
                                  int begin_bit = 0, int end_bit = Key::width)
    {
        require_between<O>("end_bit", end_bit, begin_bit + 1, Key::width);
        if (k == 0 || k >= valid_items)
            return;
        int count = O::with_valid_items ? valid_items - G::rank() * I : I;
        Bits bits[I];
        COOP_EACH (i, I)
            bits[i] = bits_of(keys[i], begin_bit, end_bit);
        int ranks[I];
        partition(*scratch, bits, count, select(*scratch, bits, count, k), ranks);
        move(scratch->keys, keys, ranks);
        if constexpr (!same<Value, None>) {
            G::sync();
            move(scratch->values, values, ranks);
        }
    }
};

} // namespace coop::own
