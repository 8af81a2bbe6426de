// Blocked items go straight to and from memory, in vectors. Striped ones go singly, and the transposing
// algorithms turn those into blocked ones.
#pragma once

#include "coop/own/exchange.cuh"
#include "coop/own/vectors.cuh"
#include "coop/own/wide.cuh"

namespace coop::own
{

// What load and store have in common.
template <class G, class T, int I, class O>
struct Transfer {
    static const TransferAlgorithm algorithm = O::algorithm;
    static const bool transposes = algorithm >= TransferAlgorithm::transpose;
    static const Arrangement in_memory =
        algorithm == TransferAlgorithm::direct || algorithm == TransferAlgorithm::vectorize
            ? Arrangement::blocked
        : algorithm <= TransferAlgorithm::transpose ? Arrangement::striped
                                                    : Arrangement::warp_striped;
    using At = Places<G, I, in_memory>;

    // Guarding a vector costs more than it saves on two elements. Past 1 KiB the items are in no registers,
    // and guards for over 256 elements are slow to link.
    static const int elements = I * sizeof(T) / alignof(T);
    static const bool
        in_vectors = in_memory == Arrangement::blocked &&
                     elements > (O::with_valid_items ? 2 : 1) && elements <= 256 && I * sizeof(T) <= 1024;
    using Moves = Mover<G, T, I, algorithm == TransferAlgorithm::warp_transpose_timesliced>;
    using Scratch = If<transposes, typename Moves::Scratch, None>;

    static COOP_FUNCTION bool is_valid(int i, int valid_items)
    {
        return !O::with_valid_items || At::first() + i * At::step < valid_items;
    }

    // With `aligned`, where a thread's items are whole vectors, each is either valid or not.
    static const bool is_whole = O::aligned && in_vectors && I * sizeof(T) % 16 == 0 && 16 % sizeof(T) == 0;
    static const int vectors = share<I * sizeof(T), 16>;
    static const bool is_wide = is_whole && !O::with_valid_items && may_be_wide<vectors>;

    static COOP_FUNCTION void check_aligned(const T *start, int valid_items, long long stride)
    {
        if constexpr (O::aligned) {
            require_between<O>("the stride of an aligned tile", stride, 1, 1);
            require_between<O>("the bytes by which the tile is not aligned",
                               (unsigned((unsigned long long)start) | valid_items * unsigned(sizeof(T))) % 16, 0, 0);
        }
    }

    // Of the group's tile, in elements.
    static COOP_FUNCTION long long start(long long offset, long long stride)
    {
        return offset + (O::addressing == Addressing::block ? G::index() * G::size * I : 0) * stride;
    }
};

template <class G, class T, int I, class O>
struct Load {
    using X = Transfer<G, T, I, O>;
    using Scratch = typename X::Scratch;

    static COOP_FUNCTION void run(Scratch *scratch, const T *source, T *items, int valid_items,
                                  const T *oob_default, long long offset, long long stride)
    {
        constexpr bool keeps_slots = O::with_valid_items && !O::with_oob_default;
        T loaded[I];
        if constexpr (O::with_oob_default) {
            COOP_EACH (i, I)
                loaded[i] = *oob_default;
        } else if constexpr (keeps_slots && !X::transposes) {
            copy<I>(loaded, items);
        }
        const T *start = source + X::start(offset, stride);
        // Packing single narrow items would wait for them, and so hold up the caller's next load.
        constexpr bool in_vectors =
            X::in_vectors && !(O::method == Method::elements && sizeof(T) < 4 && I % 2);
        X::check_aligned(start, valid_items, stride);
        if constexpr (X::is_whole) {
            uint4 vectors[X::vectors];
            if constexpr (O::with_valid_items)
                memcpy(vectors, loaded, sizeof vectors);
            bool is_read = false;
            if constexpr (X::is_wide)
                is_read = read_wide(start + X::At::first(), vectors);
            COOP_EACH (i, X::vectors)
                if (!is_read && X::is_valid(i * 16 / sizeof(T), valid_items))
                    vectors[i] = ((const uint4 *)(start + X::At::first()))[i];
            memcpy(loaded, vectors, sizeof vectors);
        } else if (in_vectors && stride == 1) {
            if constexpr (in_vectors)
                Vectors<G, T, I, O::method>::template read<O::with_valid_items>(start, loaded, valid_items);
        } else {
            COOP_EACH (i, I)
                if (X::is_valid(i, valid_items))
                    loaded[i] = (start + X::At::first() * stride)[i * X::At::step * stride];
        }
        if constexpr (X::transposes)
            X::Moves::template move<X::in_memory, Arrangement::blocked>(*scratch, loaded);
        COOP_EACH (i, I)
            if (!keeps_slots || !X::transposes || G::rank() * I + i < valid_items)
                items[i] = loaded[i];
    }
};

template <class G, class T, int I, class O>
struct Store {
    using X = Transfer<G, T, I, O>;
    using Scratch = typename X::Scratch;

    static COOP_FUNCTION void run(Scratch *scratch, T *destination, const T *items, int valid_items,
                                  long long offset, long long stride)
    {
        T stored[I];
        copy<I>(stored, items);
        if constexpr (X::transposes)
            X::Moves::template move<Arrangement::blocked, X::in_memory>(*scratch, stored);
        T *start = destination + X::start(offset, stride);
        X::check_aligned(start, valid_items, stride);
        if constexpr (O::aligned) {
            __builtin_assume((unsigned long long)start % 16 == 0 && stride == 1);
            __builtin_assume(valid_items * sizeof(T) % 16 == 0);
        }
        if constexpr (X::is_wide)
            if (write_wide<X::vectors>(start + X::At::first(), stored))
                return;
        if (X::in_vectors && stride == 1) {
            if constexpr (X::in_vectors)
                Vectors<G, T, I, O::method>::template write<O::with_valid_items>(start, stored, valid_items);
        } else {
            COOP_EACH (i, I)
                if (X::is_valid(i, valid_items))
                    (start + X::At::first() * stride)[i * X::At::step * stride] = stored[i];
        }
    }
};

} // namespace coop::own
