// For items of up to 32 bits, the best key is found first and its place after, so that only the threads that
// have it need search. Otherwise candidates are reduced as records.
#pragma once

#include "coop/choices.cuh"
#include "coop/own/reducer.cuh"
#include "coop/own/total_key.cuh"
#include "coop/own/valid.cuh"

namespace coop::own
{

template <class G, class T, int I, class O>
struct NarrowArgReduce {
    static const bool largest = O::mode == TopKMode::max;
    static const bool in_two_steps = G::warps > 1 && G::size % 32 == 0 && !spans_blocks<G>;
    using Plain = If<largest, op::max<T>, op::min<T>>;
    using Operand = typename Plain::Operand;
    using Key = If<is_float<T>, int, Operand>;
    // In one step, a key goes above a place.
    using Word = If<in_two_steps, Key, If<is_signed<Key>, long long, unsigned long long>>;
    using Threads = Reducer<G, op::max<Word>, O::method, false>;

    struct alignas(8) Winner {
        Operand item;
        unsigned place;
    };

    struct TwoSteps {
        typename Threads::Totals totals;
        Winner winner;
    };

    using Scratch = If<in_two_steps, TwoSteps, typename Threads::Scratch>;

    // Between sign and magnitude and two's complement, which has one zero. It is its own inverse.
    static COOP_FUNCTION int recode(int bits)
    {
        return bits < 0 ? int((1u << 31) - bits) : bits;
    }

    // The best has the greatest.
    static COOP_FUNCTION Key key_of(Operand item)
    {
        if constexpr (is_float<T>)
            return is_nan(item) ? extreme<int, true>() : recode(bit_cast<int>(item) ^ !largest << 31);
        else
            return largest ? item : ~item;
    }

    static COOP_FUNCTION Winner winner_of(Key key, unsigned marked_place)
    {
        if constexpr (!is_float<T>) {
            return {largest ? key : ~key, marked_place / 2};
        } else {
            unsigned bits = recode(largest ? key : -key) | marked_place << 31;
            return {bit_cast<float>(bits), marked_place / 2};
        }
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

    // Only a warp that has the best key goes on to ask whether it is the first.
    static COOP_FUNCTION Winner find_in_two_steps(TwoSteps &scratch, Operand best, const Operand (&items)[I])
    {
        unsigned rank = G::rank(), warp = rank / 32, lane = rank % 32;
        Key mine = key_of(best), of_warp = Threads{}.template across_lanes<32, false, true>(mine, 32);
        if (lane == 0)
            scratch.totals.of[warp] = of_warp;
        G::sync();
        Key key = Threads{}.template across_warps<true>(scratch.totals, G::warps);
        if (of_warp == key) {
            keep_branch();
            bool is_earlier = lane < warp && scratch.totals.of[lane] == key;
            unsigned earlier_warps = __ballot_sync(~0u, is_earlier), lanes = __ballot_sync(~0u, mine == key);
            if (!earlier_warps && lane == __ffs(lanes) - 1)
                scratch.winner = winner_of(key, place_of(best, items));
        }
        G::sync();
        return scratch.winner;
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
        Operand best = fold<Plain>(mine);
        Winner winner;
        if constexpr (in_two_steps) {
            winner = find_in_two_steps(*scratch, best, mine);
        } else {
            Word both = (unsigned long long)key_of(best) << 32 | ~place_of(best, mine);
            bool has_scratch = G::warps > 1 || spans_blocks<G>;
            both = Threads{}.template reduce<true>(has_scratch ? scratch : nullptr, both, G::size);
            winner = winner_of(Key(both >> 32), ~unsigned(both));
        }
        if (valid_items > 0) {
            *result = T(winner.item);
            *index = winner.place;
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
    using Threads = Reducer<G, Op, O::method, O::with_valid_items>;
    using Scratch = typename Threads::Scratch;

    static COOP_FUNCTION void run(Scratch *scratch, const T *items, T *result, long long *index,
                                  int valid_items, const long long *indices)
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
