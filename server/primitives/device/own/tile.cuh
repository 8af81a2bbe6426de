// A tile in shared memory, of which a thread reads or writes its blocked items in the widest accesses.
//
// Threads whose items lie an even number of vectors apart would meet in the same banks. So each keeps its
// vectors in an order of its own, which unlike padding takes no room.
#pragma once

#include "coop/dtypes.cuh"

namespace coop::own
{

template <class T, int Threads, int I>
struct alignas(16) Tile {
    static const int bytes = I * sizeof(T);
    static const int width = least<16, (bytes & -bytes)>;
    static const int pieces = bytes / width;
    static const int turns = width == 16 && 16 % sizeof(T) == 0 ? least<8, (pieces & -pieces)> : 1;

    Vector<width> vectors[Threads * pieces];

    // Eight threads' vectors are served at once.
    static COOP_FUNCTION unsigned turn(unsigned owner)
    {
        return owner / (8 / turns) % turns;
    }

    // The turns repeat, so the constant part of a place mostly stays a constant part of the address.
    COOP_FUNCTION T &at(unsigned place, unsigned constant = 0)
    {
        unsigned periods = constant / (8 * I) * (8 * I);
        place += constant - periods;
        return ((T *)vectors + periods)[place ^ turn(place / I) * unsigned(16 / sizeof(T))];
    }

    // Ignores the turns.
    COOP_FUNCTION T &anywhere(unsigned place)
    {
        return ((T *)vectors)[place];
    }

    COOP_FUNCTION void put(unsigned owner, const T *items)
    {
        Vector<width> mine[pieces];
        memcpy(mine, items, bytes);
        COOP_EACH (i, pieces)
            vectors[owner * pieces + (i ^ turn(owner))] = mine[i];
    }

    COOP_FUNCTION void get(unsigned owner, T *items) const
    {
        Vector<width> mine[pieces];
        COOP_EACH (i, pieces)
            mine[i] = vectors[owner * pieces + (i ^ turn(owner))];
        memcpy(items, mine, bytes);
    }
};

} // namespace coop::own
