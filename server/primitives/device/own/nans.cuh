// Keeps a sort of floats alone stable where NaNs are allowed. They are sorted as one key, and put back
// afterwards, in their order and each with its own bits.
#pragma once

#include "coop/own/scanner.cuh"
#include "coop/own/total_key.cuh"

namespace coop::own
{

template <class G, class T, int I, bool Descending>
struct Nans {
    union Scratch {
        typename Counter<G>::Scratch counter;
        T keys[G::size * I];
    };

    // `given` are the keys before the sort, of which this thread has `count` valid ones.
    static COOP_FUNCTION void restore(Scratch &scratch, const T *given, T (&sorted)[I], int count,
                                      int valid_items)
    {
        unsigned mine = 0, total;
        COOP_EACH (i, I)
            mine += i < count && is_nan(given[i]);
        G::sync();
        unsigned before = Counter<G>{}.template scan<false, true>(&scratch.counter, mine, total);
        G::sync();
        unsigned first = Descending ? 0 : valid_items - total;
        COOP_EACH (i, I)
            if (i < count && is_nan(given[i]))
                scratch.keys[before++] = given[i];
        G::sync();
        COOP_EACH (i, I)
            if (unsigned place = G::rank() * I + i - first; place < total)
                sorted[i] = scratch.keys[place];
    }
};

} // namespace coop::own
