// One function of each of a thread's items, as NumPy has it. Halves are computed in float32 and rounded once.
#pragma once

#include "coop/own/convert.cuh"
#include "coop/own/functions.cuh"

namespace coop
{

enum class Function {
    convert,
    add,
    subtract,
    multiply,
    divide,
    divide_by,
    floor_divide,
    remainder,
    power,
    maximum,
    minimum,
    bit_and,
    bit_or,
    bit_xor,
    less,
    less_equal,
    equal,
    not_equal,
    where,
    negative,
    absolute,
    invert,
    exp,
    log,
    sqrt,
    rsqrt,
    tanh
};

} // namespace coop

namespace coop::own
{

template <class G, class T, int I, class O>
struct Elementwise {
    using Scratch = None;
    using F = Function;
    using Result = If<same<typename O::result_dtype_t, None>, T, typename O::result_dtype_t>;
    using Number = Ordered<T>;
    using Bits = Wrapping<T>;
    static const F f = O::function;

    // Its sign is the divisor's.
    static COOP_FUNCTION Number modulo(Number a, Number b)
    {
        Number rest;
        if constexpr (is_float<T>)
            rest = fmod(a, b);
        else
            rest = b == 0 || (is_signed<T> && b == Number(-1)) ? 0 : a % b;
        if (rest != 0)
            return (rest < 0) != (b < 0) ? rest + b : rest;
        return is_float<T> ? Number(copysign(0.0f, float(b))) : 0;
    }

    static COOP_FUNCTION Number floored(Number a, Number b)
    {
        if constexpr (is_float<T>) {
            Number rest = fmod(a, b), whole = rint(over(a - rest, b)) - (rest != 0 && (rest < 0) != (b < 0));
            return b == 0 ? over(a, b) : whole == 0 ? copysign(whole, over(a, b)) : whole;
        } else {
            if (b == 0 || (is_signed<T> && b == Number(-1)))
                return b == 0 ? 0 : 0 - Bits(a);
            return a / b - (a % b != 0 && (a < 0) != (b < 0));
        }
    }

    static COOP_FUNCTION Number raised(Number a, Number b)
    {
        if constexpr (is_float<T>) {
            return b == 2 ? times(a, a) : pow(a, b);
        } else {
            if (b < 0)
                return a == 1 || a == Number(-1) ? (b & 1 ? a : 1) : 0;
            Bits product = 1;
            for (Bits base = a, left = b; left; left /= 2, base *= base)
                product *= left & 1 ? base : 1;
            return product;
        }
    }

    static COOP_FUNCTION auto of_one(Number a)
    {
        if constexpr (f == F::negative && is_complex<T>)
            return T{-a.real, -a.imaginary};
        else if constexpr (f == F::negative)
            return -Bits(a);
        else if constexpr (f == F::absolute && is_float<T>)
            return fabs(a);
        else if constexpr (f == F::absolute)
            return a < 0 ? -Bits(a) : Bits(a);
        else if constexpr (f == F::invert)
            return same<T, bool> ? !a : ~a;
        else if constexpr (f == F::exp)
            return exponential(a);
        else if constexpr (f == F::log)
            return log(a);
        else if constexpr (f == F::sqrt)
            return sqrt(a);
        else if constexpr (f == F::rsqrt)
            return rsqrt(a);
        else
            return tanh(a);
    }

    static COOP_FUNCTION auto of_two(Number a, Number b)
    {
        if constexpr (f <= F::multiply && is_float<T>)
            return f == F::add ? plus(a, b) : f == F::subtract ? minus(a, b) : times(a, b);
        else if constexpr (f <= F::multiply)
            return f == F::add ? Bits(a) + Bits(b) : f == F::subtract ? Bits(a) - Bits(b) : Bits(a) * Bits(b);
        else if constexpr (f <= F::divide_by)
            return over(a, b);
        else if constexpr (f == F::floor_divide)
            return floored(a, b);
        else if constexpr (f == F::remainder)
            return modulo(a, b);
        else if constexpr (f == F::power)
            return raised(a, b);
        else if constexpr (f <= F::minimum)
            return Extreme<f == F::maximum>{}(a, b);
        else if constexpr (f <= F::bit_xor)
            return f == F::bit_and ? a & b : f == F::bit_or ? a | b : a ^ b;
        else if constexpr (f <= F::less_equal)
            return f == F::less ? a < b : a <= b;
        else
            return (a != b) == (f == F::not_equal);
    }

    static COOP_FUNCTION void run(Scratch *, const T *a, Result *results, const T *b, const bool *condition)
    {
        if constexpr (f == F::divide_by && same<Number, float>) {
            Divisor divisor(b[0]);
            COOP_EACH (i, I)
                results[i] = convert<Result>(T(divisor.divide(a[i])));
            return;
        }
        COOP_EACH (i, I) {
            if constexpr (f == F::convert)
                results[i] = convert<Result>(a[i]);
            else if constexpr (f == F::where)
                results[i] = convert<Result>(T(condition[i] ? T(a[i]) : T(b[i])));
            else if constexpr (f >= F::less && f <= F::not_equal)
                results[i] = convert<Result>(of_two(a[i], b[i]));
            else if constexpr (f < F::where)
                results[i] = convert<Result>(T(of_two(a[i], b[i])));
            else
                results[i] = convert<Result>(T(of_one(a[i])));
        }
    }
};

} // namespace coop::own
