// What gpu-bench and gpu-tune time. Each step calls coopd's `primitive0`, or with ON_CUB is written on the
// class Cub as its manual suggests. bench/kernels.c defines a macro for the spec's op and for each of its
// options.
#pragma once

#include "tests/gpu/kernels/bench_shape.h"

#define INLINE static __device__ __forceinline__
#define EACH_ITEM _Pragma("unroll") for (int i = 0; i < ITEMS; i++)

constexpr int TILE = GROUP_SIZE * ITEMS;
constexpr bool IS_FLOAT = T(0.5f) != T(0);

#if defined(op_sort) || defined(op_merge_sort) || defined(op_radix_sort) || defined(op_topk)
#define SORTS
#endif

#define RANK (threadIdx.x % GROUP_SIZE)
#ifdef valid_items_true
#define VALID , valid
#define IS_VALID(i) (int(RANK) * ITEMS + (i) < valid)
#else
#define VALID
#define IS_VALID(i) true
#endif

// Composes maps x -> m x + c, with m in the upper half.
struct Affine {
    __device__ unsigned long long operator()(unsigned long long a, unsigned long long b) const
    {
        unsigned m = b >> 32 | 1;
        return (unsigned long long)((unsigned)(a >> 32 | 1) * m) << 32 | ((unsigned)a * m + (unsigned)b);
    }
};

struct Less {
    __device__ bool operator()(T a, T b) const
    {
#ifdef comparator_true
        return (unsigned short)a < (unsigned short)b;
#elif defined(op_topk)
        return a > b;
#else
        return a < b;
#endif
    }
};

#ifdef ON_CUB
using namespace cub;
#define CUB Cub(scratch)

#if defined(operator_affine)
using Operator = Affine;
constexpr T IDENTITY = 1ull << 32;
#elif defined(operator_max)
using Operator = ::cuda::maximum<>;
constexpr T IDENTITY = ::cuda::std::numeric_limits<T>::lowest();
#elif defined(operator_min)
using Operator = ::cuda::minimum<>;
constexpr T IDENTITY = ::cuda::std::numeric_limits<T>::max();
#else
using Operator = ::cuda::std::plus<>;
constexpr T IDENTITY = 0;
#endif

// As coopd's functions do, a step leaves all of its scratch free. Warps reduce and scan by shuffles alone.
template <class Cub>
INLINE void before_reuse()
{
#ifndef group_warp
    if (sizeof(typename Cub::TempStorage) > 1)
        __syncthreads();
#elif defined(op_exchange) || defined(SORTS)
    __syncwarp(~0u >> (32 - GROUP_SIZE) << (threadIdx.x & (32 - GROUP_SIZE)));
#endif
}

#else
struct Coopd {
    struct TempStorage {
    };
};

template <class Cub>
INLINE void before_reuse()
{
}

#if defined(operator_affine)
extern "C" __device__ void custom_0(const void *a, const void *b, void *result)
{
    *(T *)result = Affine()(*(const T *)a, *(const T *)b);
}
#elif defined(comparator_true)
extern "C" __device__ void custom_test_0(const void *a, const void *b, void *result)
{
    *(bool *)result = Less()(*(const T *)a, *(const T *)b);
}
#endif
#endif

template <class Cub>
INLINE auto &group_scratch()
{
    __shared__ typename Cub::TempStorage scratch[THREADS / GROUP_SIZE];
    return scratch[GROUP_SIZE == THREADS ? 0 : threadIdx.x / GROUP_SIZE];
}

#if defined(op_load) || defined(op_store)
#include "tests/gpu/kernels/bench_rows.cuh"
#else
#include "tests/gpu/kernels/bench_steps.cuh"

// Floats to add have five significant bits, so that sums are exact in any order. Others are of either sign.
INLINE T make_item(unsigned bits)
{
#if defined(SORTS) || defined(operator_max) || defined(op_arg_reduce)
    if constexpr (IS_FLOAT)
        return __uint_as_float(bits & 0xbfffffff);
#endif
    if constexpr (IS_FLOAT)
        return __uint_as_float(0x3f800000 | (bits & 0x007c0000));
    else
        return sizeof(T) == 8 ? (T)((unsigned long long)bits * 0x9e3779b9)
                              : (T)(bits >> (32 - 8 * sizeof(T)) % 32);
}

INLINE unsigned bits_of(T item)
{
    unsigned words[2] = {};
    memcpy(words, &item, sizeof item);
    return words[0] ^ words[1];
}

// Items come from a generator and end in a checksum, so that no memory traffic hides the primitive.
template <class Cub>
INLINE void run(const T *, T *destination, int valid, int)
{
    unsigned checksum = 0, seed = (blockIdx.x * ROUNDS * THREADS + threadIdx.x) * 0x9e3779b9;
#pragma unroll 1
    for (int round = 0; round < ROUNDS; round++, seed += THREADS * 0x9e3779b9) {
        unsigned bits = seed ^ seed >> 15;
        T items[ITEMS];
        EACH_ITEM items[i] = make_item(bits = bits * 1664525 + 1013904223);
        step<Cub>(group_scratch<Cub>(), items, valid);
        before_reuse<Cub>();
        EACH_ITEM checksum = checksum * 33 + bits_of(items[i]);
    }
    ((unsigned *)destination)[blockIdx.x * THREADS + threadIdx.x] = checksum;
}
#endif

template <class Cub>
constexpr bool fits = sizeof(typename Cub::TempStorage) * (THREADS / GROUP_SIZE) <= 48 << 10;

template <class Cub>
INLINE void run_if_it_fits(const T *source, T *destination, int valid, int pitch)
{
    if constexpr (fits<Cub>)
        run<Cub>(source, destination, valid, pitch);
}

// A class whose scratch is too large stays out of the race, which its bound of one thread tells the host.
#define KERNEL(name, ...)                                                                                    \
    extern "C" __global__ void __launch_bounds__(fits<__VA_ARGS__> ? THREADS : 1)                            \
        name(const T *source, T *destination, int valid, int pitch)                                          \
    {                                                                                                        \
        run_if_it_fits<__VA_ARGS__>(source, destination, valid, pitch);                                      \
    }
