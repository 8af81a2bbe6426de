// A thread keeps the sum of the exponentials of its items less their greatest, and scales it when that grows.
// The shift is kept finite, so that an infinity is never taken from itself.
#pragma once

#include "coop/row/reduce.cuh"

namespace coop::row
{

template <class G, class T, int I, class O>
struct LogSumExp {
    using Real = Wrapping<T>;

    // The greatest is 1, so a subnormal one may be lost, which saves an instruction.
    static COOP_FUNCTION Real term(Real x)
    {
        if constexpr (same<Real, float>)
            asm("mul.rn.f32 %0, %0, 0f3FB8AA3B; ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
        else
            x = exp(x);
        return x;
    }

    struct Shifted {
        Real shift, sum;

        COOP_FUNCTION Real at(Real greater) const
        {
            return sum * term(shift - greater);
        }
    };

    using Greatest = TotalFor<G, op::max<Real>>;
    using Sum = Total<G, op::sum<Real>>;

    struct Scratch {
        typename Greatest::Scratch greatest;
        typename Sum::Scratch sum;
    };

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
            powers[i] = term(Real(items[i]) - shift);
        kept = {shift, before.at(shift) + fold_tile<Padded<op::sum<Real>>, G, I>(mask, powers)};
        if (pass.ends) {
            shift = Greatest::template of<O>(&scratch->greatest, row, shift, op::max<Real>{});
            *result = T(log(Sum::template of<O>(&scratch->sum, row, kept.at(shift))) + shift);
        }
    }
};

} // namespace coop::row
