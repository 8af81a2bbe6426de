// CUB does the transposing. The reads and writes are here, because CUB's scramble the slots of a partial load,
// and permute a store's input.
#pragma once

#include "coop/cub/transpose.cuh"

namespace coop
{

// What load and store have in common.
template <class G, class T, int I, class O>
struct Transfer {
    static constexpr Arrangement in_memory =
        O::algorithm == TransferAlgorithm::transpose ? Arrangement::striped : Arrangement::warp_striped;
    using At = Places<G, I, in_memory>;
    using Mover = Transpose<G, T, I, in_memory, O::algorithm == TransferAlgorithm::warp_transpose_timesliced>;
    using Scratch = typename Mover::Scratch;

    template <class Pointer>
    static COOP_FUNCTION Pointer first_of(Pointer tiles, long long offset)
    {
        return tiles + offset + G::index() * G::size * I + At::first();
    }

    static COOP_FUNCTION bool is_valid(int i, int valid_items)
    {
        return !O::with_valid_items || At::first() + i * At::step < valid_items;
    }
};

template <class G, class T, int I, class O>
struct Load {
    using X = Transfer<G, T, I, O>;
    using Scratch = typename X::Scratch;

    static COOP_FUNCTION void run(Scratch *scratch, const T *source, T *items, int valid_items,
                                  const T *oob_default, long long offset)
    {
        constexpr bool keeps_slots = O::with_valid_items && !O::with_oob_default;
        const T *mine = X::first_of(source, offset);
        T loaded[I];
        COOP_EACH (i, I) {
            if constexpr (O::with_oob_default)
                loaded[i] = *oob_default;
            if (X::is_valid(i, valid_items))
                loaded[i] = mine[i * X::At::step];
        }
        X::Mover::to_blocked(*scratch, loaded);
        COOP_EACH (i, I)
            if (!keeps_slots || G::rank() * I + i < valid_items)
                items[i] = loaded[i];
    }
};

template <class G, class T, int I, class O>
struct Store {
    using X = Transfer<G, T, I, O>;
    using Scratch = typename X::Scratch;

    static COOP_FUNCTION void run(Scratch *scratch, T *destination, const T *items, int valid_items,
                                  long long offset)
    {
        T *mine = X::first_of(destination, offset);
        T stored[I];
        copy<I>(stored, items);
        X::Mover::from_blocked(*scratch, stored);
        COOP_EACH (i, I)
            if (X::is_valid(i, valid_items))
                mine[i * X::At::step] = stored[i];
    }
};

} // namespace coop
