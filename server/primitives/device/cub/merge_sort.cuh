#pragma once

#include "coop/cub/radix.cuh"
#include "coop/own/reducer.cuh"

#include <cub/block/block_merge_sort.cuh>
#include <cub/warp/warp_merge_sort.cuh>

namespace coop
{

template <class G, class Key, int I, class Value, bool = G::is_block>
struct CubMergeSort {
    using Type = cub::BlockMergeSort<Key, G::x, I, Value, G::y, G::z>;
};

template <class G, class Key, int I, class Value>
struct CubMergeSort<G, Key, I, Value, false> {
    using Type = cub::WarpMergeSort<Key, I, G::size, Value>;
};

template <class G, class T, int I, class O>
struct Merging {
    using Value = typename O::value_dtype_t;
    static constexpr bool pairs = !same<Value, None>;
    using CubValue = If<pairs, Value, cub::NullType>;
    using Cub = typename CubMergeSort<G, T, I, CubValue>::Type;

    using Comparator = typename O::comparator_t;
    static constexpr bool by_number = same<typename Comparator::Functor, Less>;

    // A NaN is the greatest number. The caller's order is made strict, as `<=` would let padding pass a key.
    static COOP_FUNCTION bool less(T a, T b)
    {
        if constexpr (by_number && is_float<T>)
            return !(a >= b) && !is_nan(a);
        else if constexpr (O::with_valid_items)
            return apply<Comparator>(a, b) && !apply<Comparator>(b, a);
        else
            return apply<Comparator>(a, b);
    }

    struct Before {
        COOP_FUNCTION bool operator()(const T &a, const T &b) const
        {
            return O::descending ? less(b, a) : less(a, b);
        }
    };

    struct Later {
        COOP_FUNCTION T operator()(T a, T b) const
        {
            return Before{}(a, b) ? b : a;
        }
    };

    using LaterOp = Operator<T, Later, false>;
    using Search = own::Reducer<G, LaterOp, Method::serial, true>;

    union Scratch {
        typename Cub::TempStorage cub;
        typename Search::Scratch search;
    };

    // CUB asks for a key that no valid key follows. Under the caller's order only a search can find one.
    static COOP_FUNCTION T last_key(Scratch &scratch, const T (&keys)[I], int valid_items)
    {
        if constexpr (by_number && is_float<T> && !O::descending) {
            return T(__uint_as_float(0x7FFFFFFF));
        } else if constexpr (by_number) {
            return extreme<T, !O::descending>();
        } else {
            T last = fold_some<LaterOp>(keys, valid_items - G::rank() * I);
            last = Search{}.template reduce<true>(&scratch.search, last, (valid_items + I - 1) / I);
            G::sync();
            return last;
        }
    }

    static COOP_FUNCTION void run(Scratch *scratch, T *keys, Value *values, int valid_items)
    {
        T sorted[I];
        CubValue carried[I];
        copy<I>(sorted, keys);
        if constexpr (pairs)
            copy<I>(carried, values);

        if constexpr (O::with_valid_items)
            Cub(scratch->cub)
                .StableSort(sorted, carried, Before{}, valid_items, last_key(*scratch, sorted, valid_items));
        else
            Cub(scratch->cub).StableSort(sorted, carried, Before{});

        copy<I>(keys, sorted);
        if constexpr (pairs)
            copy<I>(values, carried);
    }
};

// Under coopd's own choice, narrow keys may go to the radix sort.
template <class G, class T, int I, class O>
struct MergeSortByRadix {
    using Value = typename O::value_dtype_t;
    using Sorter = RadixSorter<G, T, I, Value, O::descending, Arrangement::blocked>;
    using Scratch = typename Sorter::Scratch;

    static COOP_FUNCTION void run(Scratch *scratch, T *keys, Value *values, int valid_items)
    {
        Sorter::template sort<O::with_valid_items>(*scratch, keys, values, valid_items, 0, 8 * sizeof(T));
    }
};

template <class G, class T, int I, class O>
using MergeSort = If<O::method == Method::radix, MergeSortByRadix<G, T, I, O>, Merging<G, T, I, O>>;

} // namespace coop
