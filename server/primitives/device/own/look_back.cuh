// Decoupled look-back. A tile publishes its aggregate, reads back to the nearest tile that has published its
// inclusive prefix, folds from there, and publishes its own.
//
// The fold is strictly from left to right, so it gives the same bits wherever it began. A value is published in
// cells that each carry its status too, so no fence is needed at any width.
#pragma once

#include "coop/own/redux.cuh"

namespace coop::own
{

// manifest.c repeats this layout. The counter has a line to itself, since the cells are polled.
struct GridState {
    unsigned long long next_tile, unused[15];

    COOP_FUNCTION unsigned long long *cells()
    {
        return (unsigned long long *)(this + 1);
    }
};

enum class Published : unsigned { nothing, aggregate, prefix };

template <class Value>
struct Cells {
    static const int count = share<sizeof(Value), 4>;
    unsigned long long *all;

    COOP_FUNCTION void write(int tile, Value value, Published status) const
    {
        unsigned words[count] = {};
        memcpy(words, &value, sizeof value);
        COOP_EACH (i, count)
            asm volatile("st.relaxed.gpu.u64 [%0], %1;"
                         :
                         : "l"(all + (long long)tile * count + i), "l"((unsigned long long)status << 32 | words[i])
                         : "memory");
    }

    // A value that is being replaced counts as nothing.
    COOP_FUNCTION Published read(int tile, Value &value) const
    {
        unsigned long long cells[count];
        COOP_EACH (i, count)
            asm volatile("ld.relaxed.gpu.u64 %0, [%1];" : "=l"(cells[i]) : "l"(all + (long long)tile * count + i) : "memory");
        unsigned words[count], status = ~0u;
        COOP_EACH (i, count) {
            words[i] = unsigned(cells[i]);
            status &= unsigned(cells[i] >> 32);
        }
        memcpy(&value, words, sizeof value);
        return Published(status);
    }
};

template <class G, class T, int I, class O>
struct GridPrefix {
    using Op = typename O::operator_t;
    using Operand = typename Op::Operand;
    static const int lanes = least<G::size, 32>;
    static const unsigned mask = ~0u >> (32 - lanes);
    // Prefixes advance by no more tiles than this for each trip to memory.
    static const int depth = sizeof(Operand) <= 16 ? 4 : 1, reach = lanes * depth;
    static const int pause = 200; // nanoseconds between polls
    static const bool in_hardware = has_redux<Op> && lanes == 32;

    struct Scratch {
        If<in_hardware, None, Operand[reach]> earlier;
        Operand prefix;
    };

    // values[d] is of the tile d * lanes + rank + 1 back. Returns where among those the nearest prefix is.
    static COOP_FUNCTION int wait(Cells<Operand> cells, int tile, Operand (&values)[depth])
    {
        while (true) {
            Published status[depth];
            COOP_EACH (d, depth)
                status[d] = cells.read(max(tile - 1 - d * lanes - G::rank(), 0), values[d]);
            int prefix = reach, gap = reach;
            COOP_EACH (i, depth) {
                int d = depth - 1 - i;
                unsigned prefixes = __ballot_sync(mask, status[d] == Published::prefix);
                unsigned gaps = __ballot_sync(mask, status[d] == Published::nothing);
                prefix = prefixes ? d * lanes + __ffs(prefixes) - 1 : prefix;
                gap = gaps ? d * lanes + __ffs(gaps) - 1 : gap;
            }
            if (prefix < gap)
                return prefix;
            __nanosleep(pause);
        }
    }

    // The result is in rank 0.
    static COOP_FUNCTION Operand look_back(Scratch &scratch, Cells<Operand> cells, int tile, Op op)
    {
        Operand values[depth];
        int nearest = wait(cells, tile, values);
        __syncwarp(mask);
        if constexpr (in_hardware) {
            COOP_EACH (d, depth)
                values[d] = d * lanes + G::rank() <= nearest ? values[d] : identity<Op>();
            return redux<Op>(fold(values, op));
        } else {
            COOP_EACH (d, depth)
                scratch.earlier[d * lanes + G::rank()] = values[d];
            __syncwarp(mask);
            Operand prefix = scratch.earlier[nearest];
#pragma unroll(sizeof(Operand) <= 16 ? 8 : 1)
            for (int back = nearest - 1; back >= 0; back--)
                prefix = apply(prefix, scratch.earlier[back], op);
            return prefix;
        }
    }

    static COOP_FUNCTION void run(Scratch *scratch, void *state, int tile, const T *aggregate, T *prefix,
                                  const T *initial_value, void *operator_state)
    {
        Op op = with_state<Op>(operator_state);
        Cells<Operand> cells{((GridState *)state)->cells()};
        Operand mine = Operand(*aggregate), before{};
        if constexpr (O::with_initial_value)
            before = Operand(*initial_value);
        if (tile > 0 && G::rank() == 0)
            cells.write(tile, mine, Published::aggregate);
        if (tile > 0 && G::rank() < lanes)
            before = look_back(*scratch, cells, tile, op);
        if (G::rank() == 0)
            cells.write(tile, apply(before, mine, op), Published::prefix);
        *prefix = T(G::broadcast(before, 0, scratch->prefix));
    }
};

template <class G, class T, int I, class O>
struct NextTile {
    using Scratch = long long;

    static COOP_FUNCTION void run(Scratch *scratch, void *state, long long *tile)
    {
        long long next = G::rank() == 0 ? atomicAdd(&((GridState *)state)->next_tile, 1ull) : 0;
        *tile = G::broadcast(next, 0, *scratch);
    }
};

} // namespace coop::own
