// One segmented scan gives each head its run's number, and the aggregate of the run before it. The first
// invalid item counts as a head, and so ends the last run.
#pragma once

#include "coop/own/marked.cuh"
#include "coop/own/neighbours.cuh"
#include "coop/own/tile.cuh"

namespace coop::own
{

template <class G, class T, int I, class O>
struct ReduceByKey {
    using Value = typename O::value_dtype_t;
    using Op = typename O::operator_t;
    using Operand = typename Op::Operand;
    using Item = Marked<Operand>;
    using Threads = Scanner<G, MarkedOp<Op, true>, (G::warps <= 4 ? Method::serial : Method::lanes), false>;

    struct Scratch {
        typename Threads::Scratch threads;
        union {
            Neighbours<G, T, I, true, false> neighbours;
            Tile<T, G::size, I> keys;
            Tile<Value, G::size, I> values;
        };
    };

    // A bit for each item, since a register for each would halve the resident blocks.
    struct Heads {
        unsigned words[share<I, 32>];

        COOP_FUNCTION bool has(int i) const
        {
            return words[i / 32] & 1u << i % 32;
        }

        COOP_FUNCTION int count() const
        {
            int count = 0;
            COOP_EACH (i, (share<I, 32>))
                count += __popc(words[i]);
            return count;
        }
    };

    static COOP_FUNCTION Heads find_heads(Scratch &scratch, const T (&keys)[I], int valid_items, void *state)
    {
        auto differ = with_state<typename O::predicate_t>(state).functor;
        scratch.neighbours.publish(keys);
        Heads heads{};
        COOP_EACH (i, I)
            if (!scratch.neighbours.has_left(i) || differ(scratch.neighbours.left(keys, i), keys[i]))
                heads.words[i / 32] |= 1u << i % 32;
        COOP_EACH (i, (share<I, 32>)) {
            int valid = valid_items - G::rank() * I - 32 * i;
            if (O::with_valid_items && valid < min(I - 32 * i, 32))
                heads.words[i] = valid < 0 ? 0 : (heads.words[i] & ((1u << valid) - 1)) | 1u << valid;
            asm("" : "+r"(heads.words[i]));
        }
        // With more warps, the scan has a barrier.
        if constexpr (G::warps == 1)
            G::sync();
        return heads;
    }

    static COOP_FUNCTION void run(Scratch *scratch, const T *keys, const Value *values, T *unique_keys,
                                  Value *aggregates, int *count, int valid_items, Value *aggregate,
                                  void *state)
    {
        T my_keys[I];
        Operand mine[I];
        copy<I>(my_keys, keys);
        copy<I>(mine, values);
        Op op = with_state<Op>(state);
        Heads heads = find_heads(*scratch, my_keys, valid_items, state);
        Item last{mine[0], heads.count()}, total;
        COOP_EACH (i, I - 1)
            last.value = heads.has(i + 1) ? mine[i + 1] : Operand(apply(last.value, mine[i + 1], op));
        Item before = Threads{{{op}}}.template scan<false, true>(&scratch->threads, last, total);
        before.heads = G::rank() > 0 ? before.heads : 0;

        int run = before.heads;
        COOP_EACH (i, I)
            if (heads.has(i))
                scratch->keys.at(run++) = my_keys[i];
        G::sync();
        scratch->keys.get(G::rank(), unique_keys);
        G::sync();
        COOP_EACH (i, I) {
            if (heads.has(i) && (i > 0 || G::rank() > 0))
                scratch->values.at(before.heads - 1) = Value(before.value);
            before.value = heads.has(i) ? mine[i] : Operand(apply(before.value, mine[i], op));
            before.heads += heads.has(i);
        }
        bool is_full = valid_items == G::size * I;
        if (is_full && G::rank() == G::size - 1)
            scratch->values.at(before.heads - 1) = Value(before.value);
        G::sync();
        scratch->values.get(G::rank(), aggregates);
        *count = total.heads - !is_full;
        if (O::with_aggregate && valid_items > 0)
            *aggregate = scratch->values.at(*count - 1);
    }
};

} // namespace coop::own
