// The items that may yet be among a row's best, and a radix select that drops the others.
//
// A round finds the range of the keys that are still in doubt, and makes a histogram of just that range, so any
// spread of values takes few rounds. Once only equal keys are left, their columns take the keys' place.
#pragma once

#include "coop/choices.cuh"
#include "coop/own/total_key.cuh"
#include "coop/row/reduce.cuh"
#include "coop/row/scan.cuh"

namespace coop::row
{

// In dynamic shared memory, one for each team of a block. row_memory.c chooses its size.
template <class Operand, int Places>
struct Shortlist {
    Operand values[Places];
    int columns[Places];
};

// How many of something the threads before this one have.
template <class G, class O>
struct Counting {
    struct Settings : O {
        using operator_t = op::sum<unsigned>;
        static const bool with_heads = false, reverse = false;
    };

    using Threads = Scan<G, unsigned, 1, Settings, false>;
    using Scratch = typename Threads::Scratch;

    static COOP_FUNCTION unsigned before(Scratch &scratch, RowState &row, unsigned mine, unsigned &total)
    {
        return Threads::join(&scratch, row, mine, total, {});
    }
};

// Of the lists of all of G's blocks together, and with the result in each.
template <class G, class Operand, class O>
struct Narrowing {
    using Team = typename G::Team;
    using List = Shortlist<Operand, O::places>;
    using Key = Unsigned<sizeof(Operand)>; // the best has the least
    using Lanes = Warp<typename G::Home, Team::lanes>;
    using Least = Total<G, op::min<Key>>;
    using Greatest = Total<G, op::max<Key>>;
    static const int each = O::places / Team::size; // odd, so that the threads' stretches begin in different banks
    static const int lane_bins = Team::warps > 1 ? 8 : 4, bins = lane_bins * Team::lanes;
    static const Key ones = ~Key(0);

    struct alignas(16) Bins {
        unsigned of[lane_bins];
    };

    struct Scratch {
        Bins counts[Team::instances][Team::lanes + 1]; // keys that are decided go past the end, which saves a branch
        If<(G::blocks > 1), Bins[Team::lanes], None> of_cluster;
        typename Least::Scratch least;
        typename Greatest::Scratch greatest;
        typename Counting<G, O>::Scratch kept;
    };

    // The bin of the last key that is wanted, how many keys it has, and how many of those are wanted.
    struct Bucket {
        unsigned bin, size, wanted;
    };

    static COOP_FUNCTION Key key_of(Operand value)
    {
        return own::total_key<Operand, O::mode == TopKMode::max>(value);
    }

    static COOP_FUNCTION void sync()
    {
        if constexpr (G::blocks > 1)
            asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
        else
            Team::sync();
    }

    template <class T>
    static COOP_FUNCTION T &in_block(T &mine, int block)
    {
        T *theirs = &mine;
        if constexpr (G::blocks > 1)
            asm("mapa.u64 %0, %1, %2;" : "=l"(theirs) : "l"(&mine), "r"(block));
        return *theirs;
    }

    static COOP_FUNCTION const Bins *gather_counts(Scratch &scratch)
    {
        sync();
        if constexpr (G::blocks > 1) {
            for (int bin = Team::rank(); bin < bins; bin += Team::size) {
                unsigned count = 0;
                COOP_EACH (block, G::blocks)
                    count += in_block(((unsigned *)scratch.counts)[bin], block);
                ((unsigned *)scratch.of_cluster)[bin] = count;
            }
            Team::sync();
            return scratch.of_cluster;
        } else {
            return scratch.counts[Team::index()];
        }
    }

    // Every warp looks for itself, which saves two barriers.
    static COOP_FUNCTION Bucket find_bucket(const Bins *counts, unsigned wanted)
    {
        Bins mine = counts[Lanes::rank()];
        unsigned sum = fold<op::sum<unsigned>>(mine.of), total;
        own::Scanner<Lanes, op::sum<unsigned>, Method::lanes, false> scanner{};
        unsigned before = scanner.template scan<false, false>(nullptr, sum, total);
        Bucket found{};
        COOP_EACH (i, lane_bins) {
            if (before < wanted)
                found = {unsigned(i), mine.of[i], wanted - before};
            before += mine.of[i];
        }
        found.bin += Lanes::rank() * lane_bins;
        unsigned reached = __ballot_sync(Lanes::mask(), before >= wanted) & Lanes::mask();
        return shuffle<From::lane, Team::lanes>(found, __ffs(reached) - 1, Lanes::mask());
    }

    // Lowers `last` until at most `slack` more than k of the words are no greater. Returns the worst key that stays.
    static COOP_FUNCTION Key select(Scratch &scratch, RowState &row, const int *columns, Key (&words)[each], int mine,
                                    unsigned total, unsigned slack, Key &last)
    {
        unsigned *counts = (unsigned *)scratch.counts[Team::index()];
        Key first = 0, tied = 0;
        bool is_tied = false;
        for (Bucket bucket = {0, total, O::k}; bucket.size > bucket.wanted + slack;) {
            Key low = ones, high = 0;
            if (mine > 0)
                COOP_EACH (i, each)
                    if (i < mine && words[i] - first <= last - first)
                        low = min(low, words[i]), high = max(high, words[i]);
            low = Least::template of<O>(&scratch.least, row, low);
            if constexpr (Team::warps == 1)
                Team::sync();
            if (Team::rank() < Team::lanes)
                scratch.counts[Team::index()][Team::rank()] = {};
            high = Greatest::template of<O>(&scratch.greatest, row, high);
            if constexpr (Team::warps == 1)
                Team::sync();
            if (low == high) {
                if (mine > 0)
                    COOP_EACH (i, each) {
                        Key column = Key(columns[i]) + 1;
                        words[i] = words[i] == low ? column : words[i] < low ? 0 : ones;
                    }
                tied = low, is_tied = true, first = 1, last = ones - 1;
                continue;
            }
            int bits = sizeof(Key) == 8 ? 64 - __clzll(high - low) : 32 - __clz(high - low);
            int shift = max(bits - bit_length<bins - 1>, 0);
            if (mine > 0)
                COOP_EACH (i, each)
                    atomicAdd(counts + (i < mine && words[i] - low <= high - low ? unsigned((words[i] - low) >> shift) : bins), 1u);
            bucket = find_bucket(gather_counts(scratch), bucket.wanted);
            first = low + (Key(bucket.bin) << shift);
            last = first + min(high - first, (Key(1) << shift) - 1);
        }
        return is_tied ? tied : last;
    }

    // Keeps the best k, and up to `slack` of the next, in their order. Returns a key that none of them is past.
    static COOP_FUNCTION Key run(Scratch &scratch, RowState &row, List &list, unsigned &count, unsigned slack)
    {
        int start = Team::rank() * each, columns[each];
        // Or all that follows from it would be computed before the caller's loop, and kept in registers.
        asm volatile("" : "+r"(start));
        int mine = count - start;
        unsigned total = count;
        Key words[each], last = ones;
        Operand values[each];
        Team::sync();
        if constexpr (G::blocks > 1)
            Counting<G, O>::before(scratch.kept, row, Team::rank() ? 0 : count, total);
        if (mine > 0)
            COOP_EACH (i, each)
                words[i] = key_of(list.values[start + i]);
        Key worst = select(scratch, row, list.columns + start, words, mine, total, slack, last);

        unsigned kept = 0;
        if (mine > 0)
            COOP_EACH (i, each) {
                kept |= unsigned(i < mine && words[i] <= last) << i;
                values[i] = list.values[start + i], columns[i] = list.columns[start + i];
            }
        // All have read their own once they are counted.
        unsigned place = Counting<G, O>::before(scratch.kept, row, __popc(kept), count);
        if constexpr (G::blocks > 1 || Team::warps == 1)
            sync();
#pragma unroll 1
        for (int block = 0; kept && block < G::blocks; block++) {
            List &to = in_block(list, block);
            unsigned next = place;
            COOP_EACH (i, each)
                if (has_bit(kept, 1u << i))
                    to.values[next] = values[i], to.columns[next++] = columns[i];
        }
        return worst;
    }
};

} // namespace coop::row
