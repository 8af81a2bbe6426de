// Where a key and a place fit in one integer, the least such integer is the answer, and the hardware finds it.
// Otherwise candidates are reduced as records.
#pragma once

#include "coop/choices.cuh"
#include "coop/own/reducer.cuh"
#include "coop/own/total_key.cuh"
#include "coop/own/valid.cuh"

namespace coop::own
{

template <class G, class T, int I, class O>
struct PackedArgReduce {
    static const bool largest = O::mode == TopKMode::max;
    using Key = RadixKey<T, largest>;
    using Word = unsigned long long; // a total key, then a place, then whether the item is a -0
    using Threads = Reducer<G, op::min<Word>, O::method, 16, false>;
    using Scratch = typename Threads::Scratch;

    // Floats in assembly, which never flushes. Nothing beats a NaN.
    static COOP_FUNCTION bool beats(T later, T earlier)
    {
        if constexpr (is_float<T>) {
            int wins;
            asm("{.reg .pred p; setp.num.f32 p, %1, %1; setp.gtu.and.f32 p, %2, %3, p; selp.b32 %0, 1, 0, p;}"
                : "=r"(wins)
                : "f"(float(earlier)), "f"(float(largest ? later : earlier)), "f"(float(largest ? earlier : later)));
            return wins;
        } else {
            return largest ? earlier < later : later < earlier;
        }
    }

    static COOP_FUNCTION void run(Scratch *scratch, const T *items, T *result, long long *index, int valid_items, const long long *)
    {
        Valid<G, I> valid{valid_items};
        T best = items[0];
        unsigned slot = 0;
        COOP_EACH (i, I - 1) {
            bool wins = beats(items[i + 1], best) & (!O::with_valid_items || valid.has(i + 1));
            best = wins ? items[i + 1] : best;
            slot = wins ? i + 1 : slot;
        }
        bool minus_zero = is_float<T> && bit_cast<typename Key::Bits>(best) == Key::sign;
        Word word = Word(total_key<T, largest, true>(best)) << 32 | (G::rank() * I + slot) * 2 + minus_zero;
        word = Threads{}.template reduce<true>(scratch, !O::with_valid_items || valid.has(0) ? word : ~0ull, G::size);
        if (valid_items > 0) {
            *result = is_float<T> && word % 2 ? bit_cast<T>(Key::sign) : Key::decode(word >> 32);
            *index = unsigned(word) / 2;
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
using ArgReduce = If<(sizeof(T) <= 4 && !O::with_indices), PackedArgReduce<G, T, I, O>, WideArgReduce<G, T, I, O>>;

} // namespace coop::own
