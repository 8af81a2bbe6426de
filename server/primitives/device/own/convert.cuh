// Conversions between dtypes, as C has them. Floats go through assembly, which no flag of the link can make
// flush subnormals.
#pragma once

#include "coop/operators.cuh"

namespace coop
{

// With 4 bits of exponent there is no infinity, and what is too large becomes the greatest number.
template <int Exponent>
struct Float8 {
    static const int fraction = 7 - Exponent, bias = (1 << (Exponent - 1)) - 1;
    static const unsigned not_a_number = 0x7F, too_large = Exponent == 4 ? 0x7E : 0x7C;

    unsigned char bits;

    Float8() = default;

    COOP_FUNCTION explicit Float8(float value)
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
        bits = wide >> 31 << 7 | (size > 0x7F800000 ? not_a_number : min(code, too_large));
    }

    // A float16 has room for either kind, subnormals too.
    COOP_FUNCTION operator float() const
    {
        if constexpr (Exponent == 5)
            return bit_cast<Float16>((unsigned short)(bits << 8));
        unsigned size = (bits & 0x7F) == not_a_number ? 0x7FFF : (bits & 0x7F) << 7;
        return 256 * float(bit_cast<Float16>((unsigned short)(bits >> 7 << 15 | size)));
    }
};

} // namespace coop

namespace coop::own
{

template <class T>
constexpr bool is_narrow_float = is_half<T> || same<T, Float8<4>> || same<T, Float8<5>>;

template <class T>
constexpr bool is_complex = same<T, Complex<float>> || same<T, Complex<double>>;

COOP_FUNCTION double widen(float value)
{
    double wide;
    asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(value));
    return wide;
}

// Rounds towards zero, and sets the last bit if any was lost. Rounding that again gives what rounding once
// would.
template <class From>
COOP_FUNCTION float round_to_odd(From value)
{
    float cut;
    if constexpr (same<From, double>) {
        asm("cvt.rz.f32.f64 %0, %1;" : "=f"(cut) : "d"(value));
        return __uint_as_float(__float_as_uint(cut) | (widen(cut) != value));
    } else if constexpr (is_integer<From> && sizeof value > 2) {
        cut = is_signed<From> ? __ll2float_rz(value) : __ull2float_rz(value);
        return __uint_as_float(__float_as_uint(cut) | (From(cut) != value));
    } else {
        return value;
    }
}

// C leaves open what an integer cannot hold. This gives the nearest that it can, and 0 for a NaN.
template <class To, class From>
COOP_FUNCTION To saturate(From value)
{
    if constexpr (sizeof(To) == 8 && same<From, float>) {
        return is_nan(value) ? 0 : is_signed<To> ? To(__float2ll_rz(value)) : To(__float2ull_rz(value));
    } else if constexpr (sizeof(To) == 8) {
        return is_nan(value) ? 0 : is_signed<To> ? To(__double2ll_rz(value)) : To(__double2ull_rz(value));
    } else {
        using Word = If<is_signed<To>, int, unsigned>;
        Word word;
        if constexpr (same<From, float>)
            word = is_signed<To> ? Word(__float2int_rz(value)) : Word(__float2uint_rz(value));
        else
            word = is_nan(value)   ? 0
                   : is_signed<To> ? Word(__double2int_rz(value))
                                   : Word(__double2uint_rz(value));
        return To(max(min(word, Word(extreme<To, true>())), Word(extreme<To, false>())));
    }
}

template <class To, class From>
COOP_FUNCTION To convert(From value)
{
    if constexpr (same<To, From>) {
        return value;
    } else if constexpr (is_complex<To> && is_complex<From>) {
        return {convert<decltype(To::real)>(value.real), convert<decltype(To::real)>(value.imaginary)};
    } else if constexpr (is_complex<To>) {
        return {convert<decltype(To::real)>(value), 0};
    } else if constexpr (is_complex<From> && same<To, bool>) {
        return convert<bool>(value.real) || convert<bool>(value.imaginary);
    } else if constexpr (is_complex<From>) {
        return convert<To>(value.real);
    } else if constexpr (is_narrow_float<From>) {
        return convert<To>(float(value));
    } else if constexpr (is_narrow_float<To>) {
        return To(round_to_odd(value));
    } else if constexpr (same<From, float> && same<To, bool>) {
        return __float_as_uint(value) << 1 != 0;
    } else if constexpr (same<From, float> && same<To, double>) {
        return widen(value);
    } else if constexpr (same<From, double> && same<To, float>) {
        float narrow;
        asm("cvt.rn.f32.f64 %0, %1;" : "=f"(narrow) : "d"(value));
        return narrow;
    } else if constexpr (is_float<From> && is_integer<To> && !same<To, bool>) {
        return saturate<To>(value);
    } else {
        return To(value);
    }
}

} // namespace coop::own
