// One segmented scan gives each head its run's number, and the aggregate of the run before it. The first invalid
// item counts as a head, and so ends the last run.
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
    using Item = Marked<typename Op::Operand>;
    using Threads = Scanner<G, MarkedOp<Op, true>, (G::warps <= 4 ? Method::serial : Method::lanes), false>;

    struct Scratch {
        typename Threads::Scratch threads;
        union {
            Neighbours<G, T, I, true, false> neighbours;
            Tile<T, G::size, I> keys;
            Tile<Value, G::size, I> values;
        };
    };

    static COOP_FUNCTION void find_heads(Scratch &scratch, const T (&keys)[I], Item (&items)[I], int valid_items, void *state)
    {
        auto differ = with_state<typename O::predicate_t>(state).functor;
        scratch.neighbours.publish(keys);
        COOP_EACH (i, I) {
            bool is_head = !scratch.neighbours.has_left(i) || differ(scratch.neighbours.left(keys, i), keys[i]);
            int place = G::rank() * I + i;
            items[i].heads = !O::with_valid_items || place < valid_items ? is_head : place == valid_items;
        }
        // With more warps, the scan has a barrier.
        if constexpr (G::warps == 1)
            G::sync();
    }

    static COOP_FUNCTION void run(Scratch *scratch, const T *keys, const Value *values, T *unique_keys,
                                  Value *aggregates, int *count, int valid_items, Value *aggregate, void *state)
    {
        T mine[I];
        Item items[I], total;
        copy<I>(mine, keys);
        COOP_EACH (i, I)
            items[i].value = typename Op::Operand(values[i]);
        find_heads(*scratch, mine, items, valid_items, state);
        Threads threads{{{with_state<Op>(state)}}};
        Item before = threads.template scan<false, true>(&scratch->threads, fold(items, threads.op), total);
        before.heads = G::rank() > 0 ? before.heads : 0;

        int run = before.heads;
        COOP_EACH (i, I) {
            if (items[i].heads)
                scratch->keys.at(run) = mine[i];
            run += items[i].heads;
        }
        G::sync();
        scratch->keys.get(G::rank(), unique_keys);
        G::sync();
        COOP_EACH (i, I) {
            if (items[i].heads && (i > 0 || G::rank() > 0))
                scratch->values.at(before.heads - 1) = Value(before.value);
            before = apply(before, items[i], threads.op);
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
