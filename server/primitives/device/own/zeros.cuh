// Keeps a sort of floats alone stable. The only keys that compare equal but differ are the two zeros, so
// their signs are noted in their order, and put back after the sort.
#pragma once

#include "coop/own/scanner.cuh"

namespace coop::own
{

template <class G, int I>
struct Zeros {
    static const bool narrow = G::size * I < 0x10000;
    using Counts = Unsigned<(narrow ? 4 : 8)>; // of zeros, and above it of the keys that precede them
    static const int split = 4 * sizeof(Counts);
    using Threads = Counter<G, Counts>;

    union Scratch {
        typename Threads::Scratch counter;
        unsigned char signs[G::size * I];
    };

    unsigned signs[share<I, 32>] = {}; // for each of this thread's results, if it will be a zero

    // `Order` encodes -0 as -1 and +0 as 0.
    template <class Order, class Word>
    COOP_FUNCTION void note(Scratch &scratch, const Word (&words)[I])
    {
        Counts counts = 0, total;
        COOP_EACH (i, I)
            counts += words[i] == -1 || words[i] == 0 ? 1 : Counts(Order::before(words[i], 0)) << split;
        Counts before = Threads{}.template scan<false, true>(&scratch.counter, counts, total);
        G::sync();
        unsigned place = unsigned(before % (Counts(1) << split) + (total >> split));
        COOP_EACH (i, I)
            if (words[i] == -1 || words[i] == 0)
                scratch.signs[place++] = words[i] & 1;
        G::sync();
        COOP_EACH (i, I)
            signs[i / 32] |= (scratch.signs[G::rank() * I + i] & 1u) << i % 32;
        G::sync();
    }

    template <class Order, class Word, class T>
    COOP_FUNCTION void restore(const Word (&words)[I], T (&sorted)[I]) const
    {
        COOP_EACH (i, I)
            if (words[i] == -1 || words[i] == 0)
                sorted[i] = Order::decode(-Word(signs[i / 32] >> i % 32 & 1));
    }
};

} // namespace coop::own
