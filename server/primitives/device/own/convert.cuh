// Conversions between dtypes, as C has them. Floats go through assembly, which no flag of the link can make
// flush subnormals.
#pragma once

#include "coop/operators.cuh"
#include "coop/own/narrow_floats.cuh"

namespace coop::own
{

template <class T>
constexpr bool is_float8 = same<T, Float8<4>> || same<T, Float8<5>>;

template <class T>
constexpr bool is_narrow_float = is_half<T> || is_float8<T> || same<T, Float8<8>>;

// The items in one element of memory.
template <class T>
constexpr int items_in = same<T, Float4Pair> ? 2 : 1;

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

// A float that narrows as the value itself would.
template <class From>
COOP_FUNCTION float before_narrowing(From value)
{
    if constexpr (is_complex<From>)
        return round_to_odd(value.real);
    else
        return round_to_odd(value);
}

// Of I items. The narrowest floats go in pairs, as the hardware takes them.
template <int I, class To, class From>
COOP_FUNCTION void convert_all(To *to, const From *from)
{
    constexpr bool widens = is_float8<From> || same<From, Float4Pair>;
    constexpr bool in_pairs = widens != (is_float8<To> || same<To, Float4Pair>) && I % 2 == 0;
    COOP_EACH (i, in_pairs ? I / 2 : I) {
        if constexpr (!in_pairs) {
            to[i] = convert<To>(from[i]);
        } else if constexpr (widens) {
            float2 both;
            if constexpr (is_float8<From>)
                both = From::decode(from[2 * i].bits | from[2 * i + 1].bits << 8);
            else
                both = from[i].decode();
            to[2 * i] = convert<To>(both.x), to[2 * i + 1] = convert<To>(both.y);
        } else {
            auto both = To::encode(before_narrowing(from[2 * i]), before_narrowing(from[2 * i + 1]));
            memcpy(to + 2 * i / items_in<To>, &both, sizeof both);
        }
    }
}

} // namespace coop::own
