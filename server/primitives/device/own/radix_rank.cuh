// Each thread counts its own keys of each digit in shared memory. In the order of digit and then thread, the
// sum of all earlier counters is the rank of a thread's first key of that digit.
//
// A word has two counters, for a digit of the lower half and for its like in the upper half, so one scan serves
// both. A thread counts in words of one bank, and scans a stretch of neighbouring ones as vectors.
#pragma once

#include "coop/own/scanner.cuh"
#include "coop/own/tile.cuh"
#include "coop/radix_key.cuh"

namespace coop::own
{

template <class G, class T, int I, class O>
struct RadixRank {
    using Key = RadixKey<T, false>;
    using Threads = Counter<G>;
    static const int digits = 1 << O::radix_bits, words = digits / 2;
    static const int prefixes = share<digits, G::size>;

    struct Scratch {
        Tile<unsigned, G::size, words> counters;
        typename Threads::Scratch scanner;
    };

    static COOP_FUNCTION unsigned &word_of(Scratch &scratch, unsigned row, unsigned thread)
    {
        // The tile's order of vectors repeats every 8 threads' words, so rows of whole periods share it.
        if constexpr (G::size % (8 * words) == 0)
            return (&scratch.counters.at(thread))[row * G::size];
        else
            return scratch.counters.at(row * G::size + thread);
    }

    static COOP_FUNCTION unsigned short *counter_of(Scratch &scratch, unsigned digit, unsigned thread)
    {
        unsigned place = O::descending ? digits - 1 - digit : digit;
        return (unsigned short *)&word_of(scratch, place % words, thread) + place / words;
    }

    static COOP_FUNCTION void scan(Scratch &scratch)
    {
        unsigned mine[words], sum = 0, total;
        scratch.counters.get(G::rank(), mine);
        COOP_EACH (i, words)
            sum += mine[i];
        unsigned before = Threads{}.template scan<false, true>(&scratch.scanner, sum, total);
        before += total << 16; // the upper half's digits follow all of the lower half's
        COOP_EACH (i, words) {
            unsigned count = mine[i];
            mine[i] = before;
            before += count;
        }
        scratch.counters.put(G::rank(), mine);
    }

    static COOP_FUNCTION void run(Scratch *scratch, const T *keys, int *ranks, int begin_bit,
                                  int *digit_prefix)
    {
        unsigned rank = G::rank(), earlier[I];
        unsigned short *counters[I];
        __builtin_assume(rank < G::size);
        COOP_EACH (row, words)
            word_of(*scratch, row, rank) = 0;
        asm volatile("" ::: "memory"); // the optimiser may take words and their halves for different memory
        COOP_EACH (i, I) {
            unsigned digit = typename Key::Digits{begin_bit, digits - 1}.Digit(Key::encode(keys[i]));
            counters[i] = counter_of(*scratch, digit, rank);
            earlier[i] = (*counters[i])++;
        }
        G::sync();
        scan(*scratch);
        G::sync();
        COOP_EACH (i, I)
            ranks[i] = earlier[i] + *counters[i];
        if constexpr (O::with_digit_prefix)
            COOP_EACH (i, prefixes)
                if (unsigned digit = rank * prefixes + i; digit < digits)
                    digit_prefix[i] = *counter_of(*scratch, digit, 0);
    }
};

} // namespace coop::own
