// One item of a row, in every thread. Only its own tile need be computed, which `locate` tells.
#pragma once

#include "coop/row/reduce.cuh"

namespace coop::row
{

template <class G, class T, int I, class O>
struct Locate {
    using Scratch = None;

    static COOP_FUNCTION void run(Scratch *, const void *state, long long column, int *tile)
    {
        const RowState &row = *(const RowState *)state;
        require_between<O>("column", column, 0, G::length(row) - 1);
        *tile = unsigned(column + G::skew(row)) / (G::threads * I);
    }
};

template <class G, class T, int I, class O>
struct Take {
    using Bits = Unsigned<sizeof(T)>;
    using Threads = Total<G, op::bit_or<Bits>>;
    using Scratch = typename Threads::Scratch;

    static COOP_FUNCTION void run(Scratch *scratch, void *state, long long column, const T *items, T *result)
    {
        RowState &row = *(RowState *)state;
        unsigned place = unsigned(column + G::skew(row)) % (G::threads * I) - G::rank() * I;
        Wrapping<Bits> mine = 0;
        COOP_EACH (i, I)
            mine |= bit_cast<Bits>(items[i]) & -Wrapping<Bits>(place == i); // a selection would become an index
        *result = bit_cast<T>(Bits(Threads::template of<O>(scratch, row, mine)));
    }
};

} // namespace coop::row
