// A radix select, or for a small tile simply a sort.
#pragma once

#include "coop/own/radix_select.cuh"
#include "coop/own/sort.cuh"

namespace coop::own
{

template <class G, class T, int I, class O>
struct SortingTopK {
    struct Settings : SortSettings<O> {
        static const bool descending = O::mode == TopKMode::max, stable = O::sorted,
                          by_bits = O::with_begin_bit || O::with_end_bit;
    };

    using Scratch = typename Sorter<G, T, I, Settings>::Scratch;

    static COOP_FUNCTION void run(Scratch *scratch, T *keys, typename Settings::Value *values, int,
                                  int valid_items, int begin_bit, int end_bit)
    {
        require_between<O>("end_bit", end_bit, begin_bit + 1, 8 * sizeof(T));
        Sorter<G, T, I, Settings>::sort(*scratch, keys, values, valid_items, begin_bit, end_bit);
    }
};

template <class G, class T, int I, class O>
using TopK = If<O::method == Method::select, RadixSelect<G, T, I, O>, SortingTopK<G, T, I, O>>;

} // namespace coop::own
