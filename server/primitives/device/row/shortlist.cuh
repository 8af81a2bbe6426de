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

    // The items whose bits are set, from that place on.
    template <int Count, class Item, class Columns>
    COOP_FUNCTION void append(unsigned place, unsigned marks, const Item *items, Columns column_of)
    {
        Operand *next = values + place;
        COOP_EACH (i, Count) {
            if (!has_bit(marks, 1u << i))
                continue;
            // Where one address serves both, the optimiser would not see it.
            (sizeof(Operand) == 4 ? ((int *)next)[Places] : columns[next - values]) = column_of(i);
            *next++ = Operand(items[i]);
        }
    }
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
    static const int each = O::places / Team::size; // odd, so that the threads' stretches begin in different banks
    static const int lane_bins = Team::warps > 1 ? 8 : 4, bins = lane_bins * Team::lanes;
    static const Key ones = ~Key(0);

    struct alignas(16) Bins {
        unsigned of[lane_bins];
    };

    struct Scratch {
        Bins counts[Team::instances][Team::lanes + 1]; // keys that are decided go past the end, which saves a branch
        If<(G::blocks > 1), Bins[Team::lanes], None> of_cluster;
        typename Least::Scratch low, high;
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

    static COOP_FUNCTION int bit_count(Key number)
    {
        return sizeof(Key) == 8 ? 64 - __clzll(number) : 32 - __clz(number);
    }

    // In assembly, or each bit would take a selection too.
    static COOP_FUNCTION void mark_if_at_most(Key word, Key last, unsigned &marks, unsigned bit)
    {
        if constexpr (sizeof word == 4)
            asm("{.reg .pred p; setp.le.u32 p, %1, %2; @p or.b32 %0, %0, %3;}" : "+r"(marks) : "r"(word), "r"(last), "r"(bit));
        else
            marks |= word <= last ? bit : 0;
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

    static COOP_FUNCTION Bucket bucket_of_all(Scratch &scratch, unsigned wanted)
    {
        sync();
        if constexpr (G::blocks > 1) {
            for (int bin = Team::rank(); bin < bins; bin += Team::size) {
                unsigned count = 0;
                COOP_EACH (block, G::blocks)
                    count += in_block(((unsigned *)scratch.counts)[bin], block);
                ((unsigned *)scratch.of_cluster)[bin] = count;
            }
            // No block zeroes its counts again before all have read them. The search hides the wait.
            asm volatile("barrier.cluster.arrive;" ::: "memory");
            Team::sync();
            Bucket found = find_bucket(scratch.of_cluster, wanted);
            asm volatile("barrier.cluster.wait;" ::: "memory");
            return found;
        } else {
            return find_bucket(scratch.counts[Team::index()], wanted);
        }
    }

    // Lowers `last` until at most `slack` more than k of the words are no greater. Returns the worst key that stays.
    // Differences wrap round, so words that are decided need no test: they are never the least, and they count past
    // the last bin. A few that are out may count in the last, which can only cost a round.
    static COOP_FUNCTION Key select(Scratch &scratch, RowState &row, const int *columns, Key (&words)[each], int mine,
                                    unsigned total, unsigned slack, Key &last)
    {
        unsigned *counts = (unsigned *)scratch.counts[Team::index()];
        Key first = 0, tied = 0;
        bool is_tied = false;
        for (Bucket bucket = {0, total, O::k}; bucket.size > bucket.wanted + slack;) {
            Key low = ones, high = ones;
            if (mine > 0)
                COOP_EACH (i, each)
                    low = min(low, words[i] - first), high = min(high, last - words[i]);
            low = first + Least::template of<O>(&scratch.low, row, low);
            if constexpr (Team::warps == 1)
                Team::sync();
            if (Team::rank() < Team::lanes)
                scratch.counts[Team::index()][Team::rank()] = {};
            high = last - Least::template of<O>(&scratch.high, row, high);
            if constexpr (Team::warps == 1)
                Team::sync();
            if (low == high && is_tied)
                break;
            if (low == high) {
                if (mine > 0)
                    COOP_EACH (i, each) {
                        Key column = Key(columns[i]) + 1;
                        words[i] = words[i] < low ? 0 : words[i] == low && i < mine ? column : ones;
                    }
                tied = low, is_tied = true, first = 1, last = ones - 1;
                continue;
            }
            int shift = max(bit_count(high - low) - bit_length<bins - 1>, 0);
            if (mine > 0)
                COOP_EACH (i, each)
                    atomicAdd(counts + min((words[i] - low) >> shift, Key(bins)), 1u);
            bucket = bucket_of_all(scratch, bucket.wanted);
            first = low + (Key(bucket.bin) << shift);
            last = first + min(high - first, (Key(1) << shift) - 1);
        }
        return is_tied ? tied : last;
    }

    // Keeps the best k, and up to `slack` of the next, in their order. Returns a key that none of them is past.
    static COOP_FUNCTION Key run(Scratch &scratch, RowState &row, List &list, unsigned &count, unsigned slack)
    {
        int start = Team::rank() * each;
        // Or all that follows from it would be computed before the caller's loop, and kept in registers.
        asm volatile("" : "+r"(start));
        int mine = count - start;
        unsigned total = count;
        // An array that some path leaves unset would keep its registers all through the caller's loop.
        Key words[each] = {}, last = is_float<Operand> ? ones - 1 : ones; // no float's key has all bits set
        Team::sync();
        if constexpr (G::blocks > 1)
            Counting<G, O>::before(scratch.kept, row, Team::rank() ? 0 : count, total);
        if (mine > 0)
            COOP_EACH (i, each)
                words[i] = key_of(list.values[start + i]);
        if (mine > 0 && mine < each) {
            own::keep_branch();
            COOP_EACH (i, each)
                words[i] = i < mine ? words[i] : ones;
        }
        Key worst = select(scratch, row, list.columns + start, words, mine, total, slack, last);

        unsigned kept = 0;
        if (mine > 0)
            COOP_EACH (i, each)
                mark_if_at_most(words[i], last, kept, 1u << i);
        kept &= __funnelshift_lc(~0u, 0, max(mine, 0));
        Operand values[each] = {};
        int columns[each] = {};
        if (kept)
            COOP_EACH (i, each)
                values[i] = list.values[start + i], columns[i] = list.columns[start + i];
        // All have read their own once they are counted.
        unsigned place = Counting<G, O>::before(scratch.kept, row, __popc(kept), count);
        if constexpr (G::blocks > 1 || Team::warps == 1)
            sync();
#pragma unroll 1
        for (int block = 0; kept && block < G::blocks; block++) {
            in_block(list, block).template append<each>(place, kept, values, [&](int i) { return columns[i]; });
        }
        return worst;
    }
};

} // namespace coop::row
