// A group of Count consecutive warps of a block. Group g waits at the named barrier First + g.
#pragma once

#include "coop/groups.cuh"

namespace coop
{

template <class B, int Count, int First>
struct Warps {
    static const int size = 32 * Count;
    static const int instances = B::size / size;
    static const int lanes = 32, warps = Count;

    // A kernel that computes a barrier's number is charged for all 16, and then only four of its blocks fit
    // in a multiprocessor. Blocks of many groups are large enough not to mind.
    static const bool names_each = instances <= 4;

    static COOP_FUNCTION int rank()
    {
        return unsigned(B::rank()) % size;
    }

    static COOP_FUNCTION int index()
    {
        return unsigned(B::rank()) / size;
    }

    static COOP_FUNCTION unsigned mask()
    {
        return 0xFFFFFFFFu;
    }

    template <int Index = 0, class Action>
    static COOP_FUNCTION void at_barrier(Action action)
    {
        if constexpr (!names_each)
            action(First + index());
        else if (Index == instances - 1 || index() == Index)
            action(First + Index);
        else if constexpr (Index < instances - 1)
            at_barrier<Index + 1>(action);
    }

    static COOP_FUNCTION void sync()
    {
        at_barrier([](int barrier) {
            asm volatile("bar.sync %0, %1;" : : "r"(barrier), "n"(size) : "memory");
        });
    }

    static COOP_FUNCTION bool any(bool mine)
    {
        int vote = mine;
        at_barrier([&](int barrier) {
            asm volatile(
                "{.reg .pred p; setp.ne.b32 p, %0, 0; bar.red.or.pred p, %1, %2, p; selp.b32 %0, 1, 0, p;}"
                : "+r"(vote)
                : "r"(barrier), "n"(size)
                : "memory");
        });
        return vote;
    }

    template <class T>
    static COOP_FUNCTION T broadcast(T value, int from, T &slot)
    {
        if (rank() == from)
            slot = value;
        sync();
        return slot;
    }
};

} // namespace coop
