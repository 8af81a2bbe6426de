// A load or a store of the dtype in memory, with each item converted in its thread.
#pragma once

#include "coop/own/convert.cuh"
#include "coop/own/load_store.cuh"
#include "coop/own/valid.cuh"

namespace coop::own
{

// An offset counts items, and a tile cannot begin inside a byte.
template <class Stored, class O>
COOP_FUNCTION long long element_at(long long offset)
{
    if constexpr (items_in<Stored> > 1)
        require_between<O>("what the offset has over whole bytes", offset % 2, 0, 0);
    return offset / items_in<Stored>;
}

template <class G, class T, int I, class O>
struct ConvertedLoad {
    using Stored = typename O::memory_dtype_t;
    static const int per = items_in<Stored>, count = I / per;
    using At =
        Places<G, I,
               (O::algorithm == TransferAlgorithm::striped ? Arrangement::striped : Arrangement::blocked)>;

    // The caller's default may be no value of the other dtype, so it goes in afterwards.
    struct Settings : O {
        static const bool with_oob_default = O::with_valid_items;
    };

    using Scratch = typename Load<G, Stored, count, Settings>::Scratch;

    static COOP_FUNCTION void run(Scratch *scratch, const Stored *source, T *items, int valid_items,
                                  const T *oob_default, long long offset, long long stride)
    {
        Stored loaded[count], zero{};
        Load<G, Stored, count, Settings>::run(scratch, source, loaded, (valid_items + per - 1) / per, &zero,
                                              element_at<Stored, O>(offset), stride);
        T converted[I];
        convert_all<I>(converted, loaded);
        if constexpr (O::with_oob_default) {
            // A branch here would make the caller's next load wait for this one.
            COOP_EACH (i, I)
                items[i] = At::first() + i * At::step < valid_items ? converted[i] : *oob_default;
            return;
        }
        if (!O::with_valid_items || At::first() + (I - 1) * At::step < valid_items) {
            copy<I>(items, converted);
            return;
        }
        keep_branch();
        COOP_EACH (i, I)
            if (At::first() + i * At::step < valid_items)
                items[i] = converted[i];
    }
};

template <class G, class T, int I, class O>
struct ConvertedStore {
    using Stored = typename O::memory_dtype_t;
    static const int per = items_in<Stored>, count = I / per;
    using Scratch = typename Store<G, Stored, count, O>::Scratch;

    static COOP_FUNCTION void run(Scratch *scratch, Stored *destination, const T *items, int valid_items,
                                  long long offset, long long stride)
    {
        Stored converted[count];
        convert_all<I>(converted, items);
        offset = element_at<Stored, O>(offset);
        if constexpr (per > 1 && O::with_valid_items)
            COOP_EACH (i, count)
                if (G::rank() * I + 2 * i + 1 == valid_items)
                    destination[Transfer<G, Stored, count, O>::start(offset, 1) + valid_items / 2].take_first(
                        converted[i]);
        Store<G, Stored, count, O>::run(scratch, destination, converted, valid_items / per, offset, stride);
    }
};

} // namespace coop::own
