// Each thread counts its own keys of each digit in shared memory. In the order of digit and then thread, the
// sum of all earlier counters is the rank of a thread's first key of that digit.
//
// A word has two counters, for a digit of the lower half and for its like in the upper half, so one scan serves
// both. A thread counts in words of one bank, and scans a stretch of neighbouring ones as vectors.
#pragma once

#include "coop/own/scanner.cuh"
#include "coop/radix_key.cuh"

namespace coop::own
{

template <class G, class T, int I, class O>
struct RadixRank {
    using Key = RadixKey<T, false>;
    using Threads = Counter<G>;
    static const int digits = 1 << O::radix_bits, words = digits / 2;
    static const int prefixes = share<digits, G::size>;
    static const int together = least<words, 4>, vectors = words / together;

    struct alignas(4 * together) Words {
        unsigned of[together];
    };

    struct Scratch {
        alignas(16) unsigned counters[words][G::size];
        typename Threads::Scratch scanner;
    };

    static COOP_FUNCTION unsigned short *counter_of(Scratch &scratch, unsigned digit, unsigned thread)
    {
        unsigned place = O::descending ? digits - 1 - digit : digit;
        return (unsigned short *)&scratch.counters[place % words][thread] + place / words;
    }

    // Eight threads' vectors are served at once. So that those lie in different banks, each thread begins at
    // another of its own, and wraps round to the ones before it.
    static COOP_FUNCTION void scan(Scratch &scratch)
    {
        constexpr unsigned turns = least<vectors, 8>;
        unsigned rank = G::rank(), first = rank / (8 / turns) % turns;
        Words *stretch = (Words *)scratch.counters + rank * vectors, mine[vectors];
        unsigned sum = 0, wrapped = 0, total;
        COOP_EACH (v, vectors) {
            mine[v] = stretch[(first + v) % vectors];
            unsigned part = fold<op::sum<unsigned>>(mine[v].of);
            sum += part;
            wrapped += first + v >= vectors ? part : 0;
        }
        unsigned start = Threads{}.template scan<false, true>(&scratch.scanner, sum, total);
        start += total << 16; // the upper half's digits follow all of the lower half's
        unsigned before = start + wrapped;
        COOP_EACH (v, vectors) {
            before = first + v == vectors ? start : before;
            Words scanned;
            COOP_EACH (i, together) {
                scanned.of[i] = before;
                before += mine[v].of[i];
            }
            stretch[(first + v) % vectors] = scanned;
        }
    }

    static COOP_FUNCTION void run(Scratch *scratch, const T *keys, int *ranks, int begin_bit,
                                  int *digit_prefix)
    {
        unsigned rank = G::rank(), earlier[I];
        unsigned short *counters[I];
        __builtin_assume(rank < G::size);
        COOP_EACH (row, words)
            scratch->counters[row][rank] = 0;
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
