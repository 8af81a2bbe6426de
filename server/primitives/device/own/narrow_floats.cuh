// Floats of 8 and 4 bits, which exist only in memory. The hardware converts two at once. Where it cannot, the
// same bits are computed.
#pragma once

#include "coop/dtypes.cuh"

namespace coop
{

COOP_FUNCTION float half_in(unsigned bits)
{
    return bit_cast<Float16>((unsigned short)bits);
}

// With 4 bits of exponent there is no infinity, and what is too large becomes the greatest number.
template <int Exponent>
struct Float8 {
    static const int fraction = 7 - Exponent, bias = (1 << (Exponent - 1)) - 1;
    static const unsigned not_a_number = 0x7F, too_large = Exponent == 4 ? 0x7E : 0x7C;
    static const bool in_hardware = architecture >= 89;

    unsigned char bits;

    static COOP_FUNCTION unsigned computed(float value)
    {
        constexpr int dropped = 23 - fraction;
        // Adding this leaves a subnormal's last place in the sum's last bit, rounded by the hardware.
        constexpr unsigned aligner = (127 + 1 - bias + dropped) << 23;
        unsigned wide = __float_as_uint(value), size = wide & 0x7FFFFFFF,
                 normal = size - ((127 - bias) << 23);
        unsigned code =
            size < (127 + 1 - bias) << 23
                ? __float_as_uint(__fadd_rn(__uint_as_float(size), __uint_as_float(aligner))) - aligner
                : (normal + (1 << (dropped - 1)) - 1 + (normal >> dropped & 1)) >> dropped;
        return size > 0x7F800000 ? not_a_number : wide >> 31 << 7 | min(code, too_large);
    }

    static COOP_FUNCTION unsigned short encode(float low, float high)
    {
        unsigned short both;
        if constexpr (!in_hardware) {
            both = computed(low) | computed(high) << 8;
        } else if constexpr (Exponent == 4) {
            asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(both) : "f"(high), "f"(low));
        } else {
            // The instruction stops at the greatest number, whose code is the one before infinity's.
            constexpr float overflows = 61440;
            asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(both) : "f"(high), "f"(low));
            both += (fabsf(low) >= overflows) + 256 * (fabsf(high) >= overflows);
        }
        return both;
    }

    // A float16 has room for either kind, subnormals too.
    static COOP_FUNCTION float2 decode(unsigned short both)
    {
        if constexpr (Exponent == 5) {
            return {half_in(both << 8), half_in(both & 0xFF00)};
        } else if constexpr (in_hardware) {
            unsigned halves;
            asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(both));
            return {half_in(halves), half_in(halves >> 16)};
        } else {
            auto of = [](unsigned code) {
                unsigned size = code & 0x7F;
                return 256 * half_in(size == not_a_number ? 0x7FFF : (code & 0x80) << 8 | size << 7);
            };
            return {of(both), of(both >> 8)};
        }
    }

    Float8() = default;

    COOP_FUNCTION explicit Float8(float value) : bits(encode(value, 0))
    {
    }

    COOP_FUNCTION operator float() const
    {
        return decode(bits).x;
    }
};

// A power of two from 2^-127 to 2^127, or a NaN. It is a block's scale, so a number's size is rounded up.
template <>
struct Float8<8> {
    unsigned char bits;

    Float8() = default;

    COOP_FUNCTION explicit Float8(float value)
    {
        unsigned size = __float_as_uint(value) & 0x7FFFFFFF;
        if constexpr (family >= 100) {
            unsigned short both;
            asm("cvt.rp.satfinite.ue8m0x2.f32 %0, %1, %1;" : "=h"(both) : "f"(__uint_as_float(size)));
            bits = both;
        } else {
            bits = size > 0x7F800000 ? 255 : size <= 0x400000 ? 0 : min((size + 0x7FFFFF) >> 23, 254u);
        }
    }

    COOP_FUNCTION operator float() const
    {
        return __uint_as_float(bits == 255 ? 0x7FFFFFFF : max(unsigned(bits) << 23, 0x400000u));
    }
};

// Two of 0, 0.5, 1, 1.5, 2, 3, 4 and 6, with their signs. The first is in the low bits, and a NaN becomes 6.
struct Float4Pair {
    unsigned char bits;

    // A size's code is the least of three lines and of 7. Adding 2^23 rounds each to the nearest even integer.
    static COOP_FUNCTION unsigned computed(float value)
    {
        constexpr float whole = 0x1p23f;
        float size = fabsf(value), fine = __fmaf_rn(size, 2, whole), coarse = __fmaf_rn(size, 0.5f, whole + 4);
        float code = fminf(fminf(fine, __fadd_rn(size, whole + 2)), fminf(coarse, whole + 7));
        return (__float_as_uint(code) & 7) | (is_nan(value) ? 0 : __float_as_uint(value) >> 28 & 8);
    }

    static COOP_FUNCTION Float4Pair encode(float low, float high)
    {
        unsigned both;
        if constexpr (family >= 100)
            asm("{.reg .b8 pair; cvt.rn.satfinite.e2m1x2.f32 pair, %1, %2; cvt.u32.u8 %0, pair;}"
                : "=r"(both)
                : "f"(high), "f"(low));
        else
            both = computed(low) | computed(high) << 4;
        return {(unsigned char)both};
    }

    COOP_FUNCTION float2 decode() const
    {
        if constexpr (family >= 100) {
            unsigned halves;
            asm("{.reg .b8 pair; cvt.u8.u32 pair, %1; cvt.rn.f16x2.e2m1x2 %0, pair;}"
                : "=r"(halves)
                : "r"(unsigned(bits)));
            return {half_in(halves), half_in(halves >> 16)};
        } else {
            auto of = [](unsigned code) { return 0x1p14f * half_in((code & 8) << 12 | (code & 7) << 9); };
            return {of(bits), of(bits >> 4)};
        }
    }

    // For an odd count of items, whose last shares its byte with one that must stay.
    COOP_FUNCTION void take_first(Float4Pair other)
    {
        bits = (bits & 0xF0) | (other.bits & 0x0F);
    }
};

} // namespace coop
