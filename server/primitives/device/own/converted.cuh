// A load or a store of the dtype in memory, with each item converted in its thread.
#pragma once

#include "coop/own/convert.cuh"
#include "coop/own/load_store.cuh"
#include "coop/own/valid.cuh"

namespace coop::own
{

template <class G, class T, int I, class O>
struct ConvertedLoad {
    using Stored = typename O::memory_dtype_t;
    using At =
        Places<G, I,
               (O::algorithm == TransferAlgorithm::striped ? Arrangement::striped : Arrangement::blocked)>;

    // The caller's default may be no value of the other dtype, so it goes in afterwards.
    struct Settings : O {
        static const bool with_oob_default = O::with_valid_items;
    };

    using Scratch = typename Load<G, Stored, I, Settings>::Scratch;

    static COOP_FUNCTION void run(Scratch *scratch, const Stored *source, T *items, int valid_items,
                                  const T *oob_default, long long offset, long long stride)
    {
        Stored loaded[I], zero{};
        Load<G, Stored, I, Settings>::run(scratch, source, loaded, valid_items, &zero, offset, stride);
        if constexpr (O::with_oob_default) {
            // A branch here would make the caller's next load wait for this one.
            COOP_EACH (i, I)
                items[i] = At::first() + i * At::step < valid_items ? convert<T>(loaded[i]) : *oob_default;
            return;
        }
        if (!O::with_valid_items || At::first() + (I - 1) * At::step < valid_items) {
            COOP_EACH (i, I)
                items[i] = convert<T>(loaded[i]);
            return;
        }
        keep_branch();
        COOP_EACH (i, I)
            if (At::first() + i * At::step < valid_items)
                items[i] = convert<T>(loaded[i]);
    }
};

template <class G, class T, int I, class O>
struct ConvertedStore {
    using Stored = typename O::memory_dtype_t;
    using Scratch = typename Store<G, Stored, I, O>::Scratch;

    static COOP_FUNCTION void run(Scratch *scratch, Stored *destination, const T *items, int valid_items,
                                  long long offset, long long stride)
    {
        Stored converted[I];
        COOP_EACH (i, I)
            converted[i] = convert<Stored>(items[i]);
        Store<G, Stored, I, O>::run(scratch, destination, converted, valid_items, offset, stride);
    }
};

} // namespace coop::own
