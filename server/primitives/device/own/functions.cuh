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
// The factor is half of log2(e).
template <class T>
COOP_FUNCTION T exponential(T x)
{
    if constexpr (same<T, float>) {
        asm("mul.rn.f32 %0, %0, 0f3F38AA3B; ex2.approx.ftz.f32 %0, %0; mul.rn.f32 %0, %0, %0;" : "+f"(x));
        return x;
    } else {
        return exp(x);
    }
}

// For many quotients of one divisor: a product with its reciprocal, corrected by the remainder. It is scaled so
// that its reciprocal is neither subnormal nor infinite.
struct Divisor {
    float size, inverse, scale;

    COOP_FUNCTION explicit Divisor(float divisor)
    {
        size = fabsf(divisor);
        scale = size > 0x1p100f ? 0x1p-32f : size < 0x1p-100f ? 0x1p32f : 1;
        size = times(size, scale);
        asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(size));
        scale = copysignf(scale, divisor);
    }

    // With an infinity the remainder means nothing.
    COOP_FUNCTION float divide(float a) const
    {
        asm("{.reg .f32 rest, size; .reg .pred p; mul.rn.f32 rest, %0, %3; mul.rn.f32 %0, rest, %2; "
            "neg.f32 rest, rest; fma.rn.f32 rest, %0, %1, rest; abs.f32 size, rest; neg.f32 rest, rest; "
            "setp.lt.f32 p, size, 0f7F800000; @p fma.rn.f32 %0, rest, %2, %0;}"
            : "+f"(a)
            : "f"(size), "f"(inverse), "f"(scale));
        return a;
    }
};

} // namespace coop::own
