// CUB's histograms write outside their counters for a sample that is out of range, and take no partial tile.
#pragma once

#include "coop/cub/radix.cuh"
#include "coop/own/histogram.cuh"
#include "coop/own/neighbours.cuh"

namespace coop
{

// After a sort, a bin's count is the length of its run.
template <class G, int I, int Bins, unsigned Highest>
struct SortingCounter {
    using Bin = Unsigned<(Highest > 0xFFFF ? 4 : Highest > 0xFF ? 2 : 1)>;
    using Sorter = RadixSorter<G, Bin, I, None, false, Arrangement::blocked>;

    struct Runs {
        own::Neighbours<G, Bin, I, true, false> neighbours;
        unsigned short begin[Bins + 1], end[Bins + 1];
    };

    union {
        typename Sorter::Scratch sorter;
        Runs runs;
    };

    COOP_FUNCTION void clear()
    {
    }

    COOP_FUNCTION void count(const unsigned (&bins)[I])
    {
        Bin sorted[I];
        copy<I>(sorted, bins);
        Sorter::template sort<false>(sorter, sorted, nullptr, 0, 0, bit_length<Highest | 1>);
        G::sync();

        // The last run ends with the tile, and a bin without a run both begins and ends there.
        COOP_EACH (i, (share<Bins, G::size>))
            if (int bin = G::rank() + i * G::size; Bins % G::size == 0 || bin < Bins)
                runs.begin[bin] = runs.end[bin] = G::size * I;
        runs.neighbours.publish(sorted);
        COOP_EACH (i, I) {
            if (!runs.neighbours.has_left(i))
                runs.begin[sorted[i]] = 0;
            else if (Bin before = runs.neighbours.left(sorted, i); before != sorted[i])
                runs.begin[sorted[i]] = runs.end[before] = G::rank() * I + i;
        }
        G::sync();
    }

    COOP_FUNCTION unsigned total(int bin) const
    {
        return runs.end[bin] - runs.begin[bin];
    }
};

template <class G, class T, int I, class O>
using Histogram = own::Histogram<G, T, I, O, SortingCounter>;

} // namespace coop
