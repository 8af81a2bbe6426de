// Functions of single numbers. Floats go through assembly, which no compiler fuses and no flag of a link
// changes, so a value is the same however often and wherever it is computed.
#pragma once

#include "coop/dtypes.cuh"

namespace coop::own
{

#define COOP_ROUNDED(name, instruction)                                                                      \
    template <class T>                                                                                       \
    COOP_FUNCTION T name(T a, T b)                                                                           \
    {                                                                                                        \
        if constexpr (same<T, float>)                                                                        \
            asm(instruction ".rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b));                                       \
        else                                                                                                 \
            asm(instruction ".rn.f64 %0, %0, %1;" : "+d"(a) : "d"(b));                                       \
        return a;                                                                                            \
    }

COOP_ROUNDED(plus, "add")
COOP_ROUNDED(minus, "sub")
COOP_ROUNDED(times, "mul")
COOP_ROUNDED(over, "div")

#undef COOP_ROUNDED

// The hardware's power of two flushes subnormals. The square of half the power keeps them, in one instruction.
template <class T>
COOP_FUNCTION T exponential(T x)
{
    if constexpr (same<T, float>) {
        float root = times(x, 0.72134752044f);
        asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(root));
        return times(root, root);
    } else {
        return exp(x);
    }
}

// For many quotients of one divisor: a product with its reciprocal, corrected by the remainder. All that depends
// on the divisor alone is computed once. It is scaled so that its reciprocal is neither subnormal nor infinite.
COOP_FUNCTION float over_common(float a, float divisor)
{
    float size = fabsf(divisor), scale = size > 0x1p100f ? 0x1p-32f : size < 0x1p-100f ? 0x1p32f : 1, inverse;
    size = times(size, scale);
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(size));
    a = times(a, copysignf(scale, divisor));
    float quotient = times(a, inverse);
    asm("{.reg .f32 excess; .reg .pred p; neg.f32 excess, %1; fma.rn.f32 excess, %0, %2, excess; "
        "abs.f32 %1, excess; setp.lt.f32 p, %1, 0f7F800000; neg.f32 excess, excess; "
        "@p fma.rn.f32 %0, excess, %3, %0;}"
        : "+f"(quotient), "+f"(a)
        : "f"(size), "f"(inverse));
    return quotient;
}

} // namespace coop::own
