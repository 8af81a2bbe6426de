#pragma once

#include "coop/groups.cuh"
#include "coop/operators.cuh"

namespace coop
{

enum class SampleRoute { own, opposite };

template <class G, class T, int I, class O>
struct Sample {
    using Op = typename O::operator_t;
    using Tag = typename O::tag_dtype_t;

    struct Scratch {
        T tile[G::size][I];
    };

    static COOP_FUNCTION void run(Scratch *scratch, const T *items, T *results, Tag *tags, T *folded,
                                  int bias)
    {
        int from = G::rank();
        if constexpr (O::route == SampleRoute::opposite) {
            copy<I>(scratch->tile[from], items);
            G::sync();
            from = G::size - 1 - from;
            items = scratch->tile[from];
        }
        typename Op::Operand reversed[I];
        COOP_EACH (i, I)
            reversed[i] = items[I - 1 - i];
        copy<I>(results, reversed);
        if constexpr (!same<Tag, None>)
            COOP_EACH (i, I)
                tags[i] = from * I + (I - 1 - i) + (O::with_bias ? bias : 0);
        if constexpr (O::with_folded)
            *folded = T(fold<Op>(reversed));
    }
};

} // namespace coop
