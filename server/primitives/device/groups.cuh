// The threads that make one call together, and the scratch that they share.
#pragma once

#include "coop/checks.cuh"

namespace coop
{

enum class From { lane, below, above, across };

// The `value` of another of `Width` lanes. From below or above, `inside` gets whether there is such a lane,
// no further than `last`; if there is not, the value is this lane's.
template <From Where, int Width, class T>
COOP_FUNCTION T shuffle(T value, int which, unsigned mask, int *inside = nullptr,
                        int last = Where == From::below ? 0 : 31)
{
    int bounds = (32 - Width) << 8 | last;
    if constexpr (sizeof value == 4) {
        unsigned word = __builtin_bit_cast(unsigned, value);
        int found;
#define COOP_SHUFFLE(mode)                                                                                   \
    asm volatile("{.reg .pred p; shfl.sync." mode ".b32 %0|p, %2, %3, %4, %5; selp.b32 %1, 1, 0, p;}"        \
                 : "=r"(word), "=r"(found)                                                                   \
                 : "r"(word), "r"(which), "r"(bounds), "r"(mask))
        if constexpr (Where == From::lane)
            COOP_SHUFFLE("idx");
        else if constexpr (Where == From::below)
            COOP_SHUFFLE("up");
        else if constexpr (Where == From::above)
            COOP_SHUFFLE("down");
        else
            COOP_SHUFFLE("bfly");
#undef COOP_SHUFFLE
        if (inside)
            *inside = found;
        return __builtin_bit_cast(T, word);
    } else if constexpr (sizeof value == 8) {
        auto bits = __builtin_bit_cast(unsigned long long, value);
        unsigned long long high = shuffle<Where, Width>(unsigned(bits >> 32), which, mask, nullptr, last);
        unsigned low = shuffle<Where, Width>(unsigned(bits), which, mask, inside, last);
        return __builtin_bit_cast(T, high << 32 | low);
    } else {
        unsigned words[share<sizeof value, 4>] = {};
        memcpy(words, &value, sizeof value);
        COOP_EACH (i, (share<sizeof value, 4>))
            words[i] = shuffle<Where, Width>(words[i], which, mask, inside, last);
        memcpy(&value, words, sizeof value);
        return value;
    }
}

// Every group has: Home, its block; size, its threads; instances, how many there are in a block; rank(), this
// thread's place in its group; index(), this group's place in the block; sync(), its barrier; and any(), a
// vote. Its threads shuffle in `warps` warps of `lanes` lanes, named by mask(). The last warp of a block may
// lack some, which present() leaves out. CUB has classes for blocks and for warps, and is_block tells which.
template <int X, int Y, int Z>
struct Block {
    using Home = Block;
    static const bool is_block = true;
    static const int x = X, y = Y, z = Z;
    static const int size = X * Y * Z;
    static const int instances = 1;
    static const int lanes = 32, warps = share<size, 32>;

    static COOP_FUNCTION int rank()
    {
        return (Z > 1 ? threadIdx.z * X * Y : 0) + (Y > 1 ? threadIdx.y * X : 0) + threadIdx.x;
    }

    static COOP_FUNCTION int index()
    {
        return 0;
    }

    static COOP_FUNCTION unsigned mask()
    {
        return 0xFFFFFFFFu;
    }

    static COOP_FUNCTION unsigned present()
    {
        return size % 32 && rank() >= size / 32 * 32 ? (1u << size % 32) - 1 : mask();
    }

    static COOP_FUNCTION void sync()
    {
        __syncthreads();
    }

    static COOP_FUNCTION bool any(bool mine)
    {
        return warps > 1 ? __syncthreads_or(mine) : __any_sync(mask(), mine);
    }

    // The value of rank `from`, in every thread.
    template <class T>
    static COOP_FUNCTION T broadcast(T value, int from, T &slot)
    {
        if (rank() == from)
            slot = value;
        sync();
        return slot;
    }
};

template <class B, int Width>
struct Warp {
    using Home = B;
    static const bool is_block = false;
    static const int size = Width;
    static const int instances = B::size / Width;
    static const int lanes = Width, warps = 1;

    static COOP_FUNCTION int rank()
    {
        return unsigned(B::rank()) % Width;
    }

    static COOP_FUNCTION int index()
    {
        return unsigned(B::rank()) / Width;
    }

    // Only this logical warp's lanes: its siblings may be elsewhere.
    static COOP_FUNCTION unsigned mask()
    {
        return 0xFFFFFFFFu >> (32 - Width) << (B::rank() & (32 - Width));
    }

    static COOP_FUNCTION unsigned present()
    {
        return mask();
    }

    static COOP_FUNCTION void sync()
    {
        __syncwarp(mask());
    }

    static COOP_FUNCTION bool any(bool mine)
    {
        return __any_sync(mask(), mine);
    }

    template <class T>
    static COOP_FUNCTION T broadcast(T value, int from, None)
    {
        return shuffle<From::lane, Width>(value, from, mask());
    }
};

template <class B>
struct Thread {
    using Home = B;
    static const bool is_block = false;
    static const int size = 1;
    static const int instances = B::size;
    static const int lanes = 1, warps = 1;

    static COOP_FUNCTION int rank()
    {
        return 0;
    }

    static COOP_FUNCTION int index()
    {
        return B::rank();
    }

    static COOP_FUNCTION unsigned present()
    {
        return 1u << B::rank() % 32;
    }

    static COOP_FUNCTION void sync()
    {
    }

    static COOP_FUNCTION bool any(bool mine)
    {
        return mine;
    }
};

// Whether the group's threads have no shared memory in common.
template <class G>
constexpr bool spans_blocks = false;

// The scratch that G::broadcast takes.
template <class G, class T>
using BroadcastSlot = If<G::is_block, T, None>;

enum class Arrangement { blocked, striped, warp_striped };

// A thread's item i is item first() + i * step of the tile.
template <class G, int I, Arrangement A>
struct Places {
    static const int step = A == Arrangement::blocked ? 1 : A == Arrangement::striped ? G::size : 32;

    static COOP_FUNCTION int first()
    {
        int rank = G::rank();
        return A == Arrangement::blocked   ? rank * I
               : A == Arrangement::striped ? rank
                                           : (rank & ~31) * I + (rank & 31);
    }
};

// One slice for each group of a block. The primitives of that shape take turns in it, which is safe because
// each ends with the group's barrier. plan.c repeats this arithmetic for shared_bytes.
template <class G, class... Scratch>
struct alignas(16) Region {
    static constexpr __device__ int stride()
    {
        int size = 1, align = 1;
        ((size = sizeof(Scratch) > size ? sizeof(Scratch) : size), ...);
        ((align = alignof(Scratch) > align ? alignof(Scratch) : align), ...);
        return (size + align - 1) / align * align;
    }

    unsigned char slices[G::instances][stride()];

    COOP_FUNCTION void *slice()
    {
        return slices[G::index()];
    }
};

// The lowered name of layout_carrier<Layout<size, align, ...>> takes the numbers out of the compiler. Only its
// name is needed, so it is never defined.
template <unsigned... Numbers>
struct Layout;

template <class L>
extern __device__ char layout_carrier;

} // namespace coop
