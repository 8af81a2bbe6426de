// A thread's consecutive vectors, two at a time where the GPU has accesses of 32 bytes. Those need sm_100, PTX 8.8,
// global memory and their own alignment.
#pragma once

#include "coop/base.cuh"

namespace coop::own
{

template <int Vectors>
constexpr bool may_be_wide =
    architecture >= 100 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1209 && Vectors % 2 == 0;

COOP_FUNCTION bool is_wide(const void *address)
{
    return __isGlobal(address) && (unsigned long long)address % 32 == 0;
}

// Each returns whether it could.
template <int Vectors>
COOP_FUNCTION bool read_wide(const void *address, uint4 (&vectors)[Vectors])
{
    if (!is_wide(address))
        return false;
    COOP_EACH (i, Vectors / 2) {
        uint4 &a = vectors[2 * i], &b = vectors[2 * i + 1];
        asm volatile("ld.global.v8.b32 {%0, %1, %2, %3, %4, %5, %6, %7}, [%8];"
                     : "=r"(a.x), "=r"(a.y), "=r"(a.z), "=r"(a.w), "=r"(b.x), "=r"(b.y), "=r"(b.z), "=r"(b.w)
                     : "l"(__cvta_generic_to_global(address) + 32 * i)
                     : "memory");
    }
    return true;
}

template <int Vectors>
COOP_FUNCTION bool write_wide(void *address, const void *items)
{
    if (!is_wide(address))
        return false;
    uint4 vectors[Vectors];
    memcpy(vectors, items, sizeof vectors);
    COOP_EACH (i, Vectors / 2) {
        uint4 a = vectors[2 * i], b = vectors[2 * i + 1];
        asm volatile("st.global.v8.b32 [%8], {%0, %1, %2, %3, %4, %5, %6, %7};"
                     :
                     : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y), "r"(b.z), "r"(b.w),
                       "l"(__cvta_generic_to_global(address) + 32 * i)
                     : "memory");
    }
    return true;
}

} // namespace coop::own
