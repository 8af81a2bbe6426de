// The parts from which suite/source.c puts a bundle's kernel together.
#pragma once

#include "tests/gpu/kernels/frame.h"
#include "tests/gpu/kernels/operators.h"

#define INLINE __device__ __forceinline__

// The result is spoilt first, which shows a call in which it lies over an operand.
#define DEFINE_OPERATOR(symbol, operation, size)                                                             \
    extern "C" __device__ void symbol(const void *a, const void *b, void *result)                            \
    {                                                                                                        \
        memset(result, 1, size);                                                                             \
        operation(a, b, result, size);                                                                       \
    }

#define DEFINE_TEST(symbol)                                                                                  \
    extern "C" __device__ void symbol(const void *a, const void *b, void *result)                            \
    {                                                                                                        \
        *(unsigned char *)result = rises(a, b);                                                              \
    }

// A state is a byte that flips bits in every byte of the operands and the result, which keeps an operator
// associative.
template <int Size>
struct Disguised {
    unsigned char bytes[Size];

    INLINE Disguised(const void *value, const void *state)
    {
#pragma unroll
        for (int i = 0; i < Size; i++)
            bytes[i] = ((const unsigned char *)value)[i] ^ *(const unsigned char *)state;
    }
};

#define DEFINE_STATEFUL_OPERATOR(symbol, operation, size)                                                    \
    extern "C" __device__ void symbol(const void *a, const void *b, void *result, void *state)               \
    {                                                                                                        \
        operation(Disguised<size>(a, state).bytes, Disguised<size>(b, state).bytes, result, size);           \
        memcpy(result, Disguised<size>(result, state).bytes, size);                                          \
    }

#define DEFINE_STATEFUL_TEST(symbol)                                                                         \
    extern "C" __device__ void symbol(const void *a, const void *b, void *result, void *state)               \
    {                                                                                                        \
        *(unsigned char *)result = rises(Disguised<1>(a, state).bytes, Disguised<1>(b, state).bytes);        \
    }

// Becomes whichever pointer the manifest's declaration wants.
struct Pointer {
    void *address;

    template <class T>
    INLINE operator T *() const
    {
        return (T *)address;
    }
};

static INLINE int thread_rank()
{
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

// The grid is BLOCKS clusters side by side; without clusters, X, Y and Z are 1.
template <int X, int Y, int Z>
struct Grid {
    static INLINE int first_call()
    {
        return blockIdx.x / X * ROUNDS;
    }

    static INLINE int rank()
    {
        int block = blockIdx.x % X + X * (blockIdx.y % Y + Y * (blockIdx.z % Z));
        return block * (blockDim.x * blockDim.y * blockDim.z) + thread_rank();
    }
};

template <class Grid, int Threads, int GroupSize, int FrameSize>
struct Frame {
    char *image;
    int call;

    INLINE char *of(int rank) const
    {
        return image + (size_t)(call * Threads + rank) * FrameSize;
    }

    INLINE volatile FrameHeader &header() const
    {
        return *(FrameHeader *)of(Grid::rank());
    }

    INLINE Pointer at(int offset) const
    {
        return {of(Grid::rank()) + offset};
    }

    INLINE long long number(int offset) const
    {
        return *(long long *)at(offset);
    }

    INLINE Pointer window(int offset) const
    {
        return {image + number(offset)};
    }

    // An idle group stays away until its sibling is done, so a barrier that counts on it cannot complete.
    // Its patience has to outlast a sort under racecheck.
    INLINE bool idles() const
    {
        if (GroupSize == Threads || !header().idle)
            return false;
        const volatile FrameHeader *sibling = (FrameHeader *)of((thread_rank() / GroupSize ^ 1) * GroupSize);
        for (int patience = 1 << 21; !sibling->returned; patience--)
            if (patience == 0) {
                header().fault = SIBLING_NEVER_RETURNED;
                break;
            }
        return true;
    }
};

// An argument and its two guards in a local variable, which the compiler may keep in registers.
template <class Word, int Words, int Count>
struct Local {
    Word words[(Count + 2) * Words];
    Word *home;

    INLINE Local(Pointer elements) : home((Word *)elements - Words)
    {
#pragma unroll
        for (int i = 0; i < (Count + 2) * Words; i++)
            words[i] = home[i];
    }

    INLINE ~Local()
    {
#pragma unroll
        for (int i = 0; i < (Count + 2) * Words; i++)
            home[i] = words[i];
    }

    INLINE Pointer pointer()
    {
        return {words + Words};
    }
};

extern __shared__ __align__(1024) char dynamic_shared[];

// Caller-owned scratch, no better aligned than the manifest asks, and followed by a guard.
template <int Threads, int Size, int Align>
struct Storage {
    INLINE Storage()
    {
        for (int i = thread_rank(); i < STORAGE_GUARD; i += Threads)
            dynamic_shared[Align + Size + i] = 0x5a;
    }

    INLINE Pointer pointer() const
    {
        return {dynamic_shared + Align};
    }

    // Overwrites it at once, as a caller may when the primitive's barrier has passed.
    INLINE void reuse(volatile FrameHeader &header) const
    {
        volatile char *bytes = dynamic_shared + Align;
        for (int i = thread_rank(); i < Size; i += Threads)
            bytes[i] = 0x7b;
        for (int i = thread_rank(); i < STORAGE_GUARD; i += Threads)
            if (bytes[Size + i] != 0x5a)
                header.fault = WROTE_PAST_STORAGE;
        __syncthreads();
    }
};
