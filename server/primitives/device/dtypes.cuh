// The dtypes that C++ lacks. Each has the size and alignment of its NumPy namesake.
#pragma once

#include "coop/base.cuh"

// Unlike assembly, it can move down to its first use, and so does not hold up the loads before that.
extern "C" __device__ float __nv_half2float(unsigned short);

namespace coop
{

struct Float16 {
    unsigned short bits;

    Float16() = default;

    COOP_FUNCTION explicit Float16(float value)
    {
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    }

    COOP_FUNCTION operator float() const
    {
        return __nv_half2float(bits);
    }
};

struct BFloat16 {
    unsigned short bits;

    BFloat16() = default;

    COOP_FUNCTION explicit BFloat16(float value)
    {
#if __CUDA_ARCH__ >= 800
        asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
        unsigned wide = __float_as_uint(value);
        unsigned nearest_even = (wide + 0x7FFF + (wide >> 16 & 1)) >> 16;
        bits = value != value ? 0x7FFF : nearest_even;
#endif
    }

    COOP_FUNCTION operator float() const
    {
        return __uint_as_float(unsigned(bits) << 16);
    }
};

template <class Part>
struct Complex {
    Part real, imaginary;

    COOP_FUNCTION Complex operator+(Complex other) const
    {
        return {real + other.real, imaginary + other.imaginary};
    }

    COOP_FUNCTION Complex operator-(Complex other) const
    {
        return {real - other.real, imaginary - other.imaginary};
    }

    COOP_FUNCTION Complex operator*(Complex other) const
    {
        return {real * other.real - imaginary * other.imaginary,
                real * other.imaginary + imaginary * other.real};
    }

    COOP_FUNCTION bool operator!=(Complex other) const
    {
        return real != other.real || imaginary != other.imaginary;
    }
};

template <int Bytes>
using Unsigned = If<Bytes == 1, unsigned char,
                    If<Bytes == 2, unsigned short, If<Bytes == 4, unsigned, unsigned long long>>>;

// Made of the widest words that its alignment allows, so that it moves in few instructions.
template <int Size, int Align>
struct alignas(Align) Opaque {
    Unsigned<Align> words[Size / sizeof(Unsigned<Align>)];
};

// What one instruction loads or stores.
template <int Bytes>
using Vector = If<Bytes == 16, uint4, If<Bytes == 8, uint2, Unsigned<Bytes>>>;

template <class T>
constexpr bool is_half = same<T, Float16> || same<T, BFloat16>;

template <class T>
constexpr bool is_float = is_half<T> || same<T, float> || same<T, double>;

template <class T>
constexpr bool is_signed = same<T, signed char> || same<T, short> || same<T, int> || same<T, long long>;

// bool counts as an integer of one bit.
template <class T>
constexpr bool is_integer = is_signed<T> || same<T, Unsigned<sizeof(T)>> || same<T, bool>;

template <class T>
COOP_FUNCTION bool is_nan(T number)
{
    if constexpr (is_half<T>)
        return (number.bits & 0x7FFF) > (same<T, Float16> ? 0x7C00 : 0x7F80);
    else
        return is_float<T> && number != number;
}

} // namespace coop
