// Keeps a sort of floats alone stable. The only keys that compare equal but differ are the two zeros, and a
// tile seldom has a -0. If it does, the zeros' signs are noted in their order, and put back after the sort.
#pragma once

#include "coop/own/scanner.cuh"

namespace coop::own
{

template <class G, int I>
struct Zeros {
    static const bool narrow = G::size * I < 0x10000;
    using Counts = Unsigned<(narrow ? 4 : 8)>; // of zeros, and above it of the keys that precede them
    static const int split = 4 * sizeof(Counts);

    bool any_negative;
    unsigned signs[share<I, 32>] = {}; // for each of this thread's results, if it will be a zero

    // `Order` encodes -0 as -1 and +0 as 0. The scratch has two bytes an item.
    template <class Order, class Word>
    COOP_FUNCTION void note(unsigned char *scratch, const Word (&words)[I])
    {
        bool mine = false;
        COOP_EACH (i, I)
            mine |= words[i] == -1;
        any_negative = G::any(mine);
        if (__builtin_expect(!any_negative, true))
            return;

        Counts counts = 0, total;
        COOP_EACH (i, I)
            counts += words[i] == -1 || words[i] == 0 ? 1 : Counts(Order::before(words[i], 0)) << split;
        // The scratch may be aligned to as little as 2, but is far larger than the warps' totals.
        using Threads = Counter<G, Counts>;
        auto *totals = (typename Threads::Scratch *)(scratch + -(unsigned long long)scratch % 16);
        Counts before = Threads{}.template scan<false, true>(totals, counts, total);
        G::sync();
        unsigned place = unsigned(before % (Counts(1) << split) + (total >> split));
        COOP_EACH (i, I)
            if (words[i] == -1 || words[i] == 0)
                scratch[place++] = words[i] & 1;
        G::sync();
        COOP_EACH (i, I)
            signs[i / 32] |= (scratch[G::rank() * I + i] & 1u) << i % 32;
        G::sync();
    }

    template <class Word>
    COOP_FUNCTION void restore(Word (&words)[I]) const
    {
        if (__builtin_expect(any_negative, false))
            COOP_EACH (i, I)
                if (words[i] == -1 || words[i] == 0)
                    words[i] = -Word(signs[i / 32] >> i % 32 & 1);
    }
};

} // namespace coop::own
