// A bitonic sorting network over a group's blocked words, whose order must be total. Each thread sorts its
// own words, and then runs of 1, 2, 4... threads are merged, in one of these ways:
//
//   mirrored  A thread sees all of its partner's words, and keeps the lesser or the greater of each pair. The
//             lesser always goes to the lower rank, so threads that do not exist can count as the greatest.
//   halved    Partners trade half of their words, and each orders both words of its pairs. That takes half
//             the shuffles and comparisons, but a power of two threads and an even number of words.
//   rolled    Halved where that can be, with the merges in a loop. For many words the loop costs
//             little, and unrolled code would be slow to link.
#pragma once

#include "coop/dtypes.cuh"
#include "coop/groups.cuh"

namespace coop::own
{

// Passes words between warps, in rounds of up to Bytes a thread.
template <class G, class Piece, int Bytes>
struct Mailbox {
    static const int rows = Bytes / sizeof(Piece);

    Piece slots[rows][G::size];

    // Writes to slot `at` and reads from `at ^ step`. With Walks a thread next writes where it has just read,
    // which no other does, and so one barrier a round is enough.
    template <bool Walks, int Done = 0, class Words>
    COOP_FUNCTION void pass(Words &words, unsigned &at, unsigned step)
    {
        constexpr int left = sizeof(Words) / sizeof(Piece) - Done, count = least<left, rows>;
        auto *pieces = (Piece *)&words + Done;
        if constexpr (!Walks)
            G::sync();
        COOP_EACH (i, count)
            slots[i][at] = pieces[i];
        G::sync();
        COOP_EACH (i, count)
            pieces[i] = slots[i][at ^ step];
        at ^= Walks ? step : 0;
        if constexpr (left > count)
            pass<Walks, Done + count>(words, at, step);
    }
};

// A block's mailboxes take 16 KiB at most, which leaves room for other blocks; a block that is too large for
// that fills much of a multiprocessor anyway.
template <class G>
constexpr int usual_round = G::Home::size > 512 ? 32 : 16384 / G::Home::size;

// Order has a type Word, and before(a, b).
template <class G, int I, class Order, Method M, int Round = usual_round<G>, class Piece = unsigned>
struct Network {
    using Word = typename Order::Word;
    static const int levels = bit_length<G::size - 1>, lane_levels = least<levels, 5>;
    static const bool complete = G::size == 1 << levels;
    static const bool halves = M != Method::mirrored && complete && I % 2 == 0;
    static const int half = I / 2;
    static const int unrolled = M == Method::rolled ? 1 : 10;
    // A thread's own sort grows faster than its words, so it is rolled sooner than other loops.
    static const int unrolled_words = I > 64 || I * sizeof(Word) > 768 ? 1 : I;

    using Scratch = If<(G::warps > 1), Mailbox<G, Piece, least<Round, I * sizeof(Word)>>, None>;

    Order rule;

    COOP_FUNCTION void order(Word &first, Word &second, bool reversed)
    {
        Word a = first, b = second;
        bool swaps = rule.before(b, a) != reversed;
        first = swaps ? b : a;
        second = swaps ? a : b;
    }

    // Batcher's merge exchange, which takes any count. It sorts each stretch of Count words.
    template <int Count, int P = top_bit<Count - 1>, int Q = P, int R = 0, int Distance = P>
    COOP_FUNCTION void sort_mine(Word (&words)[I])
    {
#pragma unroll unrolled_words
        for (int i = 0; i < I - Distance; i++)
            if (Count > 1 && i % Count < Count - Distance && (i % Count & P) == R)
                order(words[i], words[i + Distance], false);
        if constexpr (Q != P)
            sort_mine<Count, P, Q / 2, P, Q - P>(words);
        else if constexpr (P > 1)
            sort_mine<Count, P / 2, top_bit<Count - 1>, 0, P / 2>(words);
    }

    // Sorts each stretch of Count words, which rise and fall from any start.
    template <int Count>
    COOP_FUNCTION void merge_mine(Word (&words)[I])
    {
        if constexpr (Count % 2 == 0) {
#pragma unroll unrolled_words
            for (int pair = 0; pair < I / 2; pair++) {
                int i = pair + pair / (Count / 2) * (Count / 2);
                order(words[i], words[i + Count / 2], false);
            }
            merge_mine<Count / 2>(words);
        } else if constexpr (Count > 1) {
            sort_mine<Count>(words);
        }
    }

    // Gives the words of rank ^ step, backwards.
    template <bool Far, int Count>
    COOP_FUNCTION void mirror(Scratch &scratch, unsigned &slot, const Word *words, Word (&theirs)[Count],
                              unsigned step)
    {
        COOP_EACH (i, Count)
            theirs[i] = words[Count - 1 - i];
        if constexpr (Far)
            if (step >= 32)
                return scratch.template pass<complete>(theirs, slot,
                                                       complete || (slot ^ step) < G::size ? step : 0);
        COOP_EACH (i, Count)
            theirs[i] = shuffle<From::across, G::lanes>(theirs[i], step, G::mask());
    }

    template <bool Far>
    COOP_FUNCTION void mirrored_level(Scratch &scratch, unsigned &slot, Word (&words)[I], unsigned top)
    {
        unsigned rank = G::rank();
        auto keep = [&](int i, Word theirs, unsigned step, unsigned bit) {
            if (complete || (rank ^ step) < G::size)
                order(words[i], theirs, has_bit(rank, bit));
        };
        Word theirs[I];
        mirror<Far>(scratch, slot, words, theirs, 2 * top - 1);
        COOP_EACH (i, I)
            keep(i, theirs[i], 2 * top - 1, top);
        COOP_EACH (stage, (Far ? levels : lane_levels) - 1) {
            unsigned bit = (1 << (Far ? levels : lane_levels)) / 4 >> stage;
            if (bit >= top)
                continue;
            if constexpr (Far && G::warps > 2) {
                if (bit >= 32) {
                    copy<I>(theirs, words);
                    scratch.template pass<complete>(theirs, slot,
                                                    complete || (rank ^ bit) < G::size ? bit : 0);
                }
            }
            COOP_EACH (i, I) {
                if (bit < 32)
                    theirs[i] = shuffle<From::across, G::lanes>(words[i], bit, G::mask());
                keep(i, theirs[i], bit, bit);
            }
        }
    }

    // Each trade moves one bit of a word's place from the rank into the thread, and another back, so a level
    // turns the rank's bits round. Lanes join from the highest bit down, and then warps likewise; that leaves
    // each in its own order, and the lane more significant than the warp.
    static COOP_FUNCTION unsigned joining(int level)
    {
        return level < lane_levels ? (1 << lane_levels) / 2 >> level : G::size * 16 >> level & ~31;
    }

    template <bool Far>
    COOP_FUNCTION void halved_level(Scratch &scratch, unsigned &slot, Word (&words)[I], int level)
    {
        // Every other run is to fall, which the next level will find in the bit that joins then.
        unsigned turns = G::rank() & joining(level + 1) ? ~G::rank() : G::rank();
        Word sent[half];
        mirror<Far>(scratch, slot, words + half, sent, joining(level));
        COOP_EACH (stage, (Far ? levels : lane_levels) - 1) {
            if (stage >= level)
                continue;
            COOP_EACH (i, half) {
                order(words[i], sent[i], has_bit(turns, joining(stage)));
                if (stage < 5)
                    sent[i] = shuffle<From::across, G::lanes>(sent[i], joining(stage), G::mask());
            }
            if constexpr (Far && G::warps > 2)
                if (stage >= 5)
                    scratch.template pass<true>(sent, slot, joining(stage));
        }
        COOP_EACH (i, half)
            order(words[i], sent[i], has_bit(turns, joining(level)));
        mirror<Far>(scratch, slot, sent, *(Word(*)[half])(words + half), joining(level));
    }

    // Only Far levels can leave the warp. Those that cannot are kept apart, so as not to be slow to link.
    template <bool Far, int First, int End>
    COOP_FUNCTION void merge(Scratch &scratch, unsigned &slot, Word (&words)[I])
    {
#pragma unroll unrolled
        for (int level = First; level < End; level++) {
            if constexpr (halves)
                halved_level<Far>(scratch, slot, words, level);
            else
                mirrored_level<Far>(scratch, slot, words, 1 << level);
            merge_mine<I>(words);
        }
    }

    // Gives rank r the words that halved levels leave in lane r / warps of warp r % warps.
    COOP_FUNCTION void put_warps_first(Scratch &scratch, Word (&words)[I])
    {
        constexpr unsigned spread = 32 / G::warps; // keeps the readers in different banks
        unsigned rank = G::rank(), warp = rank % G::warps, slot = rank ^ rank / 32 * spread;
        scratch.template pass<false>(words, slot, slot ^ (warp * 32 + (rank / G::warps ^ warp * spread)));
    }

    // Leaves reads of the scratch unfinished.
    COOP_FUNCTION void sort(Scratch &scratch, Word (&words)[I])
    {
        unsigned slot = G::rank();
        sort_mine<I>(words);
        constexpr int near = M == Method::rolled && G::warps > 1 ? 0 : lane_levels;
        if constexpr (near > 0)
            merge<false, 0, near>(scratch, slot, words);
        if constexpr (G::warps > 1)
            merge<true, near, levels>(scratch, slot, words);
        if constexpr (halves && G::warps > 1)
            put_warps_first(scratch, words);
    }
};

} // namespace coop::own
