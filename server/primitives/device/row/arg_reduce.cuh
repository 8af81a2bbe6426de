// A thread keeps the tile that has its best item, and looks for the item's place only at the end. The threads'
// best keys are then joined with their columns beneath them, so that ties go to the first.
#pragma once

#include "coop/choices.cuh"
#include "coop/own/total_key.cuh"
#include "coop/row/reduce.cuh"

namespace coop::row
{

template <class G, class T, int I, class O>
struct ArgReduce {
    static const bool largest = O::mode == TopKMode::max;
    using Op = If<largest, op::max<T>, op::min<T>>;
    using Operand = typename Op::Operand;

    struct Partial {
        Operand best, items[I];
        int first;
    };

    struct Candidate {
        Operand item;
        unsigned column;
    };

    // The best has the least.
    static COOP_FUNCTION auto key_of(Operand item)
    {
        return own::total_key<Operand, largest, true>(item);
    }

    struct Better {
        COOP_FUNCTION Candidate operator()(Candidate a, Candidate b) const
        {
            auto first = key_of(a.item), second = key_of(b.item);
            return second < first || (second == first && b.column < a.column) ? b : a;
        }
    };

    static const bool is_narrow = sizeof(Operand) == 4;
    using Threads = Total<G, If<is_narrow, op::min<unsigned long long>, Operator<Candidate, Better, false>>>;
    using Scratch = typename Threads::Scratch;

    // A NaN beats any number, and no other NaN.
    static COOP_FUNCTION bool beats(Operand a, Operand b)
    {
        return !(largest ? a <= b : a >= b) && !is_nan(b);
    }

    // Padding is the worst item, and past any column.
    static COOP_FUNCTION Candidate candidate_of(const RowState &row, const Partial &kept)
    {
        Candidate found = {kept.best, 1u << 30};
        COOP_EACH (back, I) {
            int i = I - 1 - back;
            bool is_best = kept.items[i] == kept.best || is_nan(kept.items[i]);
            if (is_best && (!G::ragged || kept.first + i >= 0))
                found = {kept.items[i], unsigned(kept.first + i)};
        }
        return found;
    }

    static COOP_FUNCTION Candidate join(Scratch *scratch, RowState &row, Candidate mine)
    {
        if constexpr (is_narrow) {
            // The lowest bit keeps the sign of a zero, which its key has lost.
            unsigned is_negative_zero = is_float<T> && bit_cast<unsigned>(mine.item) == 1u << 31;
            auto both = (unsigned long long)key_of(mine.item) << 32 | 2 * mine.column | is_negative_zero;
            both = Threads::template of<O>(scratch, row, both);
            Operand item = RadixKey<Operand, largest>::decode(unsigned(both >> 32));
            if constexpr (is_float<T>)
                item = item == 0 ? bit_cast<float>(unsigned(both) << 31) : item;
            return {item, unsigned(both) / 2};
        } else {
            return Threads::template of<O>(scratch, row, mine);
        }
    }

    static COOP_FUNCTION void run(Scratch *scratch, void *state, int tile, const T *items, void *partial,
                                  T *result, long long *index)
    {
        RowState &row = *(RowState *)state;
        RowPass<G, O::reverse> pass(row, tile);
        RowMask<G> mask(row, tile);
        Partial mine, &kept = *(Partial *)partial;
        COOP_EACH (i, I)
            mine.items[i] = !G::ragged || mask.has(i) ? Operand(items[i]) : identity<Op>();
        mine.best = Padded<Op>::wrap(fold<Op>(mine.items), mask.any());
        mine.first = mask.first;
        if (pass.begins || (O::reverse ? !beats(kept.best, mine.best) : beats(mine.best, kept.best)))
            kept = mine;
        if (!pass.ends)
            return;
        Candidate none = {identity<Op>(), 1u << 30};
        Candidate best = join(scratch, row, kept.first < G::length(row) ? candidate_of(row, kept) : none);
        *result = G::length(row) ? T(best.item) : extreme<T, !largest>();
        *index = G::length(row) ? int(best.column) : -1;
    }
};

} // namespace coop::row
