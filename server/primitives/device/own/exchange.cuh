// Moves a tile through shared memory: whole, or to save room one warp's share of it at a time.
#pragma once

#include "coop/choices.cuh"
#include "coop/groups.cuh"
#include "coop/own/tile.cuh"

namespace coop::own
{

template <class G, class T, int I, bool Sliced = false>
struct Mover {
    static const int threads = Sliced ? least<G::size, 32> : G::size;
    static const int slices = share<G::size, threads>;
    static const unsigned span = threads * I;
    using Scratch = Tile<T, threads, I>;

    // Between the items and those of their places that lie in the slice.
    template <Arrangement A, bool Out>
    static COOP_FUNCTION void access(Scratch &tile, T *items, int slice)
    {
        unsigned rank = G::rank();
        __builtin_assume(rank < G::size);
        if constexpr (A == Arrangement::blocked) {
            if (rank / threads == slice)
                Out ? tile.put(rank % threads, items) : tile.get(rank % threads, items);
        } else {
            using At = Places<G, I, A>;
            COOP_EACH (i, I) {
                unsigned first = At::first() - slice * span;
                if (slices > 1 &&
                    (A == Arrangement::striped ? first + i * At::step >= span : rank / 32 != slice))
                    continue;
                T &place = slices > 1 ? tile.at(first + i * At::step) : tile.at(first, i * At::step);
                Out ? place = items[i] : items[i] = place;
            }
        }
    }

    template <Arrangement A, Arrangement B>
    static COOP_FUNCTION void move(Scratch &tile, T (&items)[I])
    {
        T given[I];
        copy<I>(given, items);
        COOP_EACH (slice, slices) {
            if (slice > 0)
                G::sync();
            access<A, true>(tile, given, slice);
            if constexpr (A == Arrangement::warp_striped || B == Arrangement::warp_striped)
                __syncwarp();
            else
                G::sync();
            access<B, false>(tile, items, slice);
        }
    }

    // Items go singly here, so single items are what must be spread over the banks.
    static COOP_FUNCTION T &scattered(Scratch &tile, unsigned place)
    {
        constexpr bool spreads = I > 4 && (I & (I - 1)) == 0;
        return tile.anywhere(spreads ? place ^ place / 32 % least<I, 32> : place);
    }

    // Skips the items whose place is negative.
    template <Arrangement B>
    static COOP_FUNCTION void scatter(Scratch &tile, T (&items)[I], const int (&places)[I])
    {
        using At = Places<G, I, B>;
        T given[I];
        copy<I>(given, items);
        COOP_EACH (slice, slices) {
            if (slice > 0)
                G::sync();
            COOP_EACH (i, I)
                if (unsigned place = places[i] - slice * span; slices > 1 ? place < span : places[i] >= 0)
                    scattered(tile, place) = given[i];
            G::sync();
            COOP_EACH (i, I)
                if (unsigned place = At::first() + i * At::step - slice * span; slices == 1 || place < span)
                    items[i] = scattered(tile, place);
        }
    }
};

// Gives -1 for an item to skip.
template <class O, int I>
COOP_FUNCTION void read_ranks(int (&places)[I], const int *ranks, const int *flags, int tile)
{
    int highest = -1;
    COOP_EACH (i, I) {
        places[i] = !O::with_flags || flags[i] ? ranks[i] : -1;
        highest = max(highest, places[i]);
    }
    require_between<O>("a rank", highest, -0x80000000ll, tile - 1);
}

template <class G, class T, int I, class O>
struct Exchange {
    using Mode = ExchangeMode;
    using Moves = Mover<G, T, I, O::time_slicing>;
    using Scratch = typename Moves::Scratch;
    static const Arrangement blocked = Arrangement::blocked;
    static const Arrangement other =
        O::mode == Mode::scatter_to_blocked ? blocked
        : O::mode == Mode::warp_striped_to_blocked || O::mode == Mode::blocked_to_warp_striped
            ? Arrangement::warp_striped
            : Arrangement::striped;

    static COOP_FUNCTION void run(Scratch *scratch, const T *items, T *results, const int *ranks,
                                  const int *flags)
    {
        T moved[I];
        copy<I>(moved, items);
        if constexpr (O::mode >= Mode::scatter_to_striped) {
            int places[I];
            read_ranks<O>(places, ranks, flags, G::size * I);
            Moves::template scatter<other>(*scratch, moved, places);
        } else if constexpr (O::mode == Mode::striped_to_blocked ||
                             O::mode == Mode::warp_striped_to_blocked) {
            Moves::template move<other, blocked>(*scratch, moved);
        } else {
            Moves::template move<blocked, other>(*scratch, moved);
        }
        copy<I>(results, moved);
    }
};

} // namespace coop::own
