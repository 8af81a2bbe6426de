// Decoupled look-back. A tile publishes its aggregate, reads back to the nearest tile that has published its
// inclusive prefix, folds from there, and publishes its own.
//
// The fold is strictly from left to right, so it gives the same bits wherever it began. A value is published
// in cells that each carry its status too, so no fence is needed at any width.
//
// State that was not zeroed would give an earlier launch's results, so a tile traps if its cell is in use,
// and the counter if another launch has had it.
#pragma once

#include "coop/own/redux.cuh"

namespace coop::own
{

// plan.h repeats this layout. The counter and each tile have cache lines of their own, since a write to
// a line waits for those who poll it.
struct GridState {
    static const int line = 128;
    static const int tile_bits = 40;
    unsigned long long counter; // the next tile, and above it a mark of the launch that counts, or 0

    // A link knows by the comment which of a kernel's parameters a launch must zero.
    static COOP_FUNCTION GridState &at(void *state)
    {
        asm volatile("// coopd state %0" : : "l"(state));
        return *(GridState *)state;
    }

    COOP_FUNCTION char *lines()
    {
        return (char *)this + line + (-(unsigned long long)this & (line - 1));
    }
};

enum class Published : unsigned { nothing, aggregate, prefix };

template <class Value>
struct Cells {
    static const int pairs = share<sizeof(Value), 8>;
    static const int pitch = share<16 * pairs, GridState::line> * GridState::line;
    char *lines;

    COOP_FUNCTION char *pair(int tile, int i) const
    {
        return lines + (long long)tile * pitch + 16 * i;
    }

    // If it `Replaces`, it returns the old status. A read for that would hold up the write and its waiters.
    template <bool Replaces = false>
    COOP_FUNCTION Published write(int tile, Value value, Published status) const
    {
        unsigned words[2 * pairs] = {};
        memcpy(words, &value, sizeof value);
        unsigned long long top = (unsigned long long)status << 32, first = 0;
        COOP_EACH (i, pairs)
            if (i > 0 || !Replaces)
                asm volatile("st.relaxed.gpu.v2.u64 [%0], {%1, %2};"
                             :
                             : "l"(pair(tile, i)), "l"(top | words[2 * i]), "l"(top | words[2 * i + 1])
                             : "memory");
        if constexpr (Replaces && sizeof value > 4)
            asm volatile("st.relaxed.gpu.u64 [%0+8], %1;"
                         :
                         : "l"(pair(tile, 0)), "l"(top | words[1])
                         : "memory");
        if constexpr (Replaces)
            asm volatile("atom.relaxed.gpu.exch.b64 %0, [%1], %2;"
                         : "=l"(first)
                         : "l"(pair(tile, 0)), "l"(top | words[0])
                         : "memory");
        return Published(first >> 32);
    }

    // A value that is being replaced counts as nothing.
    COOP_FUNCTION Published read(int tile, Value &value) const
    {
        unsigned long long cells[2 * pairs];
        COOP_EACH (i, pairs)
            asm volatile("ld.relaxed.gpu.v2.u64 {%0, %1}, [%2];"
                         : "=l"(cells[2 * i]), "=l"(cells[2 * i + 1])
                         : "l"(pair(tile, i))
                         : "memory");
        unsigned words[share<sizeof value, 4>], status = ~0u;
        COOP_EACH (i, (share<sizeof value, 4>)) {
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
    // A sum in hardware needs no order, so it reads back any distance. Other folds keep what they read.
    static const bool in_hardware = has_redux<Op> && lanes == 32;
    static const int reach = lanes * (sizeof(Operand) <= 16 ? 4 : 1);
    static const int first_pause = 500, pause = 200; // in nanoseconds

    struct Scratch {
        If<in_hardware, None, Operand[reach]> earlier;
        Operand prefix;
    };

    // Reads a tile a lane, from `nearest` back, until none is missing before the first prefix. Returns the
    // lanes that found a prefix.
    static COOP_FUNCTION unsigned wait(Cells<Operand> cells, int nearest, bool needs_prefix, Operand &value)
    {
        while (true) {
            Published status = cells.read(max(nearest - G::rank(), 0), value);
            unsigned prefixes = __ballot_sync(mask, status == Published::prefix);
            unsigned gaps = __ballot_sync(mask, status == Published::nothing);
            if ((gaps & (prefixes ^ (prefixes - 1))) == 0 && (prefixes || !needs_prefix))
                return prefixes;
            __nanosleep(pause);
        }
    }

    static COOP_FUNCTION Operand look_back(Scratch &scratch, Cells<Operand> cells, int tile, Op op)
    {
        Operand prefix;
        if constexpr (in_hardware)
            prefix = identity<Op>();
        // The tile before this one began at much the same time, and an early poll would only delay it.
        __nanosleep(first_pause);
        int back = 0;
        for (unsigned prefixes = 0; !prefixes; back += prefixes ? __ffs(prefixes) - 1 : lanes) {
            Operand value;
            prefixes = wait(cells, tile - 1 - back, !in_hardware && back + lanes == reach, value);
            if constexpr (!in_hardware)
                scratch.earlier[back + G::rank()] = value;
            else if ((prefixes & ((1u << G::rank()) - 1)) == 0)
                prefix = apply(prefix, value, op);
        }
        __syncwarp(mask);
        if constexpr (in_hardware) {
            return redux<Op>(prefix);
        } else {
            prefix = scratch.earlier[back];
#pragma unroll(sizeof(Operand) <= 16 ? 8 : 1)
            while (back-- > 0)
                prefix = apply(prefix, scratch.earlier[back], op);
            return prefix;
        }
    }

    static COOP_FUNCTION void run(Scratch *scratch, void *state, int tile, const T *aggregate, T *prefix,
                                  const T *initial_value, void *operator_state)
    {
        Op op = with_state<Op>(operator_state);
        Cells<Operand> cells{GridState::at(state).lines()};
        Operand mine = Operand(*aggregate), before{};
        if constexpr (O::with_initial_value)
            before = Operand(*initial_value);
        // The first tile's aggregate would send a look-back past the start.
        Published first = tile > 0 ? Published::aggregate : Published::nothing;
        unsigned found = G::rank() == 0 ? unsigned(cells.template write<true>(tile, mine, first)) : 0;
        if (tile > 0 && G::rank() < lanes)
            before = look_back(*scratch, cells, tile, op);
        asm volatile("" : "+r"(found)); // so that it is waited for only now
        require_between<O>("the number of times that this tile of state was used before", found != 0, 0, 0);
        if (G::rank() == 0)
            cells.write(tile, apply(before, mine, op), Published::prefix);
        *prefix = T(G::broadcast(before, 0, scratch->prefix));
    }
};

template <class G, class T, int I, class O>
struct NextTile {
    using Scratch = long long;

    static COOP_FUNCTION long long take(GridState &state)
    {
        unsigned long long launch, found = atomicAdd(&state.counter, 1ull);
        asm("mov.u64 %0, %%gridid;" : "=l"(launch));
        const int shift = GridState::tile_bits;
        unsigned long long mark = launch << shift | 1ull << 63;
        if (found == 0)
            atomicAdd(&state.counter, mark);
        unsigned owner = found >> shift, mine = mark >> shift;
        require_between<O>("the number of launches that used this state before", owner && owner != mine, 0,
                           0);
        return found & ((1ull << shift) - 1);
    }

    static COOP_FUNCTION void run(Scratch *scratch, void *state, long long *tile)
    {
        *tile = G::broadcast(G::rank() == 0 ? take(GridState::at(state)) : 0, 0, *scratch);
    }
};

} // namespace coop::own
