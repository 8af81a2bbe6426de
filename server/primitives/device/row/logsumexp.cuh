// A thread keeps the sum of the exponentials of its items less their greatest, and scales it when that grows.
// The shift is kept finite, so that an infinity is never taken from itself.
#pragma once

#include "coop/own/functions.cuh"
#include "coop/row/reduce.cuh"

namespace coop::row
{

template <class G, class T, int I, class O>
struct LogSumExp {
    using Real = Wrapping<T>;

    struct Shifted {
        Real shift, sum;

        COOP_FUNCTION Real at(Real greater) const
        {
            return sum * own::exponential(shift - greater);
        }
    };

    struct Merge {
        COOP_FUNCTION Shifted operator()(Shifted a, Shifted b) const
        {
            Real shift = fmax(a.shift, b.shift);
            return {shift, a.at(shift) + b.at(shift)};
        }
    };

    using Threads = Total<G, Operator<Shifted, Merge, false>>;
    using Scratch = typename Threads::Scratch;

    static COOP_FUNCTION void run(Scratch *scratch, void *state, int tile, const T *items, void *partial, T *result)
    {
        constexpr Real greatest = same<Real, float> ? 0x1.fffffep127 : 0x1.fffffffffffffp1023;
        RowState &row = *(RowState *)state;
        RowPass<G, O::reverse> pass(row, tile);
        RowMask<G> mask(row, tile);
        Shifted &kept = *(Shifted *)partial, before = pass.begins ? Shifted{-greatest, 0} : kept;
        Real shift = fmin(fmax(before.shift, fold_tile<Padded<op::max<T>>, G, I>(mask, items)), greatest);
        Real powers[I];
        COOP_EACH (i, I)
            powers[i] = own::exponential(Real(items[i]) - shift);
        kept = {shift, before.at(shift) + fold_tile<Padded<op::sum<Real>>, G, I>(mask, powers)};
        if (pass.ends) {
            Shifted all = Threads::template of<O>(scratch, row, kept);
            *result = T(log(all.sum) + all.shift);
        }
    }
};

} // namespace coop::row
