// For items of up to 32 bits, the best key is found first and its place after, so that only the threads that
// have it need search. Otherwise candidates are reduced as records.
#pragma once

#include "coop/choices.cuh"
#include "coop/own/number_order.cuh"
#include "coop/own/reducer.cuh"
#include "coop/own/total_key.cuh"
#include "coop/own/valid.cuh"

namespace coop::own
{

// Floats in assembly, which never flushes.
template <bool Largest>
struct ExtremeOrNan {
    COOP_FUNCTION float operator()(float a, float b) const
    {
        if constexpr (architecture < 80)
            return total_key<float, Largest, true>(b) < total_key<float, Largest, true>(a) ? b : a;
        else if constexpr (Largest)
            asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
        else
            asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
        return a;
    }
};

template <class G, class T, int I, class O>
struct NarrowArgReduce {
    static const bool largest = O::mode == TopKMode::max;
    static const bool in_two_steps = G::warps > 1 && !spans_blocks<G>;
    using Plain = If<largest, op::max<T>, op::min<T>>;
    using Operand = typename Plain::Operand;
    using Within = If<is_float<T>, Operator<float, ExtremeOrNan<largest>>, Plain>;
    using Numbers = NumberOrder<Operand, false>;
    using Key = typename Numbers::Word;
    // In one step, a key goes above a place.
    using Word = If<in_two_steps, Key, If<is_signed<Key>, long long, unsigned long long>>;
    using Threads = Reducer<G, op::max<Word>, O::method, 16, false>;

    struct Scratch {
        typename Threads::Scratch threads;
        unsigned place;
    };

    // Makes the best the greatest, and merges the zeros. It is its own inverse.
    static COOP_FUNCTION Operand orient(Operand item)
    {
        if constexpr (!is_float<T>)
            return largest ? item : ~item;
        else if constexpr (largest)
            asm("add.rn.f32 %0, 0f00000000, %0;" : "+f"(item));
        else
            asm("sub.rn.f32 %0, 0f00000000, %0;" : "+f"(item));
        return item;
    }

    static COOP_FUNCTION Key key_of(Operand item)
    {
        return is_nan(item) ? extreme<Key, true>() : Numbers::encode(orient(item));
    }

    // Twice the place in the tile of this thread's first `best`, plus 1 if it is a -0.
    static COOP_FUNCTION unsigned place_of(Operand best, const Operand (&items)[I])
    {
        unsigned found = 2 * (I - 1);
        if (is_float<T> && (I == 1 || best == 0 || is_nan(best))) {
            keep_branch();
            COOP_EACH (i, I)
                if (Operand item = items[I - 1 - i]; key_of(item) == key_of(best))
                    found = 2 * (I - 1 - i) + (bit_cast<unsigned>(item) == 1u << 31);
        } else {
            COOP_EACH (i, I - 1)
                if (bit_cast<unsigned>(items[I - 2 - i]) == bit_cast<unsigned>(best))
                    found = 2 * (I - 2 - i);
        }
        return 2 * I * G::rank() + found;
    }

    // Padding never wins, since ties go to the first.
    static COOP_FUNCTION void run(Scratch *scratch, const T *items, T *result, long long *index,
                                  int valid_items, const long long *)
    {
        Operand mine[I];
        copy<I>(mine, items);
        if (O::with_valid_items && !Valid<G, I>{valid_items}.is_worth_skipping()) {
            keep_branch();
            pad<Plain>(mine, valid_items - G::rank() * I);
        }
        Operand best = fold<Within>(mine);
        Key key;
        unsigned place;
        if constexpr (in_two_steps) {
            if (G::rank() == 0)
                scratch->place = ~0u;
            key = Threads{}.template reduce<true>(&scratch->threads, key_of(best), G::size);
            if (key == key_of(best))
                atomicMin(&scratch->place, place_of(best, mine));
            G::sync();
            place = scratch->place;
        } else {
            Word both = (unsigned long long)key_of(best) << 32 | ~place_of(best, mine);
            both = Threads{}.template reduce<true>(spans_blocks<G> ? &scratch->threads : nullptr, both, G::size);
            key = Key(both >> 32);
            place = ~unsigned(both);
        }
        if (valid_items > 0) {
            unsigned bits = bit_cast<unsigned>(orient(Numbers::decode(key)));
            *result = T(bit_cast<Operand>(is_float<T> ? bits | place << 31 : bits));
            *index = place / 2;
        }
    }
};

template <class G, class T, int I, class O>
struct WideArgReduce {
    struct Candidate {
        T item;
        If<O::with_indices, long long, int> index;
    };

    struct Better {
        COOP_FUNCTION Candidate operator()(Candidate a, Candidate b) const
        {
            auto first = total_key<T, O::mode == TopKMode::max, true>(a.item);
            auto second = total_key<T, O::mode == TopKMode::max, true>(b.item);
            return second < first || (O::with_indices && second == first && b.index < a.index) ? b : a;
        }
    };

    using Op = Operator<Candidate, Better, false>;
    using Threads = Reducer<G, Op, O::method, 16, O::with_valid_items>;
    using Scratch = typename Threads::Scratch;

    static COOP_FUNCTION void run(Scratch *scratch, const T *items, T *result, long long *index, int valid_items, const long long *indices)
    {
        Candidate mine[I];
        COOP_EACH (i, I) {
            mine[i].item = items[i];
            mine[i].index = O::with_indices ? indices[i] : G::rank() * I + i;
        }
        Candidate best = fold_some<Op>(mine, O::with_valid_items ? valid_items - G::rank() * I : I);
        best = Threads{}.template reduce<true>(scratch, best, (valid_items + I - 1) / I);
        if (valid_items > 0) {
            *result = best.item;
            *index = best.index;
        }
    }
};

template <class G, class T, int I, class O>
using ArgReduce =
    If<(sizeof(T) <= 4 && !O::with_indices), NarrowArgReduce<G, T, I, O>, WideArgReduce<G, T, I, O>>;

} // namespace coop::own
