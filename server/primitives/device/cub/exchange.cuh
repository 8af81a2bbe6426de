#pragma once

#include "coop/cub/transpose.cuh"
#include "coop/own/exchange.cuh"

namespace coop
{

// Only when it slices time can CUB skip an item in every kind of scatter.
template <class G, class T, int I, Arrangement To>
struct SlicedScatter {
    using Cub = typename CubExchange<G, T, I, true>::Type;
    using Scratch = typename Cub::TempStorage;

    static COOP_FUNCTION void run(Scratch &scratch, T (&items)[I], int (&ranks)[I])
    {
        // CUB subtracts each slice's start from a rank, which must not overflow.
        COOP_EACH (i, I)
            ranks[i] = max(ranks[i], -1);
        if constexpr (To == Arrangement::striped)
            Cub(scratch).ScatterToStriped(items, items, ranks);
        else
            Cub(scratch).ScatterToBlocked(items, items, ranks);
    }
};

template <class G, class T, int I, class O>
struct Exchange {
    using Mode = ExchangeMode;
    static constexpr bool scatters = O::mode >= Mode::scatter_to_striped;
    static constexpr Arrangement other =
        O::mode == Mode::scatter_to_blocked ? Arrangement::blocked
        : O::mode == Mode::warp_striped_to_blocked || O::mode == Mode::blocked_to_warp_striped
            ? Arrangement::warp_striped
            : Arrangement::striped;

    using Mover = If<scatters, SlicedScatter<G, T, I, other>, Transpose<G, T, I, other, O::time_slicing>>;
    using Scratch = typename Mover::Scratch;

    static COOP_FUNCTION void run(Scratch *scratch, const T *items, T *results, const int *ranks,
                                  const int *flags)
    {
        T moved[I];
        copy<I>(moved, items);
        if constexpr (scatters) {
            int places[I];
            own::read_ranks<O>(places, ranks, flags, G::size * I);
            Mover::run(*scratch, moved, places);
        } else if constexpr (O::mode == Mode::striped_to_blocked ||
                             O::mode == Mode::warp_striped_to_blocked) {
            Mover::to_blocked(*scratch, moved);
        } else {
            Mover::from_blocked(*scratch, moved);
        }
        copy<I>(results, moved);
    }
};

} // namespace coop
