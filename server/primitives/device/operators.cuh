// Operators, comparators and predicates.
//
// An operator works on Operand<T>, and its result is converted back to T once, at the end. That is where
// integers wrap, a sum of bools becomes "any", and a half is rounded.
#pragma once

#include "coop/dtypes.cuh"

namespace coop
{

// Unsigned, since signed overflow is undefined; at least 32 bits, which the hardware reduces in one step.
template <class T>
using Wrapping = If<is_half<T>, float, If<is_integer<T>, Unsigned<(sizeof(T) > 4 ? 8 : 4)>, T>>;

template <class T>
using Ordered = If<is_half<T>, float, If<is_integer<T> && (sizeof(T) < 4), int, T>>;

template <class OperandType, class FunctorType, bool Commutes = true>
struct Operator {
    using Operand = OperandType;
    using Functor = FunctorType;
    static const bool commutes = Commutes;
    Functor functor;
};

#define COOP_FUNCTOR(Name, Result, symbol)                                                                   \
    struct Name {                                                                                            \
        template <class T>                                                                                   \
        COOP_FUNCTION Result operator()(T a, T b) const                                                      \
        {                                                                                                    \
            return a symbol b;                                                                               \
        }                                                                                                    \
    }

COOP_FUNCTOR(Plus, T, +);
COOP_FUNCTOR(Minus, T, -);
COOP_FUNCTOR(Times, T, *);
COOP_FUNCTOR(BitAnd, T, &);
COOP_FUNCTOR(BitOr, T, |);
COOP_FUNCTOR(BitXor, T, ^);
COOP_FUNCTOR(Less, bool, <);
COOP_FUNCTOR(NotEqual, bool, !=);

#undef COOP_FUNCTOR

// A NaN wins.
template <bool Largest>
struct Extreme {
    template <class T>
    COOP_FUNCTION T operator()(T a, T b) const
    {
        // In assembly, which no flag of the link can make flush subnormals.
        if constexpr (same<T, float> && architecture >= 80 && Largest)
            asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
        else if constexpr (same<T, float> && architecture >= 80)
            asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
        else if ((Largest ? a < b : b < a) || is_nan(b))
            a = b;
        return a;
    }
};

using CallersFunction = void (*)(const void *, const void *, void *);

// The arguments are copies, so the result overlaps neither.
template <class T, class Result, CallersFunction Function>
struct Call {
    COOP_FUNCTION Result operator()(T a, T b) const
    {
        Result result;
        Function(&a, &b, &result);
        return result;
    }
};

using StatefulFunction = void (*)(const void *, const void *, void *, void *);

// It has no default, so code that forgets to pass an operator on does not compile.
template <class T, class Result, StatefulFunction Function>
struct StatefulCall {
    void *state;

    COOP_FUNCTION explicit StatefulCall(void *given) : state(given)
    {
    }

    COOP_FUNCTION Result operator()(T a, T b) const
    {
        Result result;
        Function(&a, &b, &result, state);
        return result;
    }
};

// Named as requests name them.
namespace op
{
template <class T>
using sum = Operator<Wrapping<T>, Plus>;
template <class T>
using product = Operator<Wrapping<T>, Times>;
template <class T>
using min = Operator<Ordered<T>, Extreme<false>>;
template <class T>
using max = Operator<Ordered<T>, Extreme<true>>;
template <class T>
using bit_and = Operator<Wrapping<T>, BitAnd>;
template <class T>
using bit_or = Operator<Wrapping<T>, BitOr>;
template <class T>
using bit_xor = Operator<Wrapping<T>, BitXor>;
template <class T>
using subtract = Operator<Wrapping<T>, Minus, false>;
template <class T>
using less = Operator<T, Less, false>;
template <class T>
using not_equal = Operator<T, NotEqual>;

// Result is T for an operator, and a byte for a comparator or a predicate: any byte but 0 is true.
template <class T, class Result, CallersFunction Function>
using custom = Operator<T, Call<T, Result, Function>, false>;
template <class T, class Result, StatefulFunction Function>
using stateful = Operator<T, StatefulCall<T, Result, Function>, false>;
} // namespace op

template <class Op>
COOP_FUNCTION Op with_state(void *state)
{
    if constexpr (__is_empty(typename Op::Functor))
        return {};
    else
        return {typename Op::Functor(state)};
}

template <class Op>
COOP_FUNCTION auto apply(typename Op::Operand a, typename Op::Operand b, Op op = {})
{
    return op.functor(a, b);
}

// The greatest number of a type, or the least.
template <class T, bool Greatest>
COOP_FUNCTION T extreme()
{
    if constexpr (is_float<T>)
        return T(__uint_as_float(Greatest ? 0x7F800000 : 0xFF800000));
    else
        return T((Greatest ? ~0ull : 0) ^ (is_signed<T> ? 1ull << (8 * sizeof(T) - 1) : 0));
}

// Whether some operand changes no number, so that a partial tile can be padded with it. A product with 1 + 0i
// turns an infinity into a NaN.
template <class Op>
constexpr bool has_identity = Op::commutes &&
                              (is_integer<typename Op::Operand> || is_float<typename Op::Operand> ||
                               same<typename Op::Functor, Plus>);

template <class Op>
COOP_FUNCTION auto identity()
{
    using Operand = typename Op::Operand;
    using Functor = typename Op::Functor;
    if constexpr (same<Functor, Extreme<true>> || same<Functor, Extreme<false>>)
        return extreme<Operand, same<Functor, Extreme<false>>>();
    else if constexpr (is_integer<Operand>)
        return same<Functor, BitAnd> ? ~Operand(0) : Operand(same<Functor, Times>);
    else if constexpr (is_float<Operand>)
        return Operand(same<Functor, Times> ? 1.0f : -0.0f); // +0 would change -0
    else
        return Operand{-0.0f, -0.0f};
}

template <class Op, int I, class Operand>
COOP_FUNCTION void pad(Operand (&items)[I], int count)
{
    COOP_EACH (i, I)
        items[i] = i < count ? items[i] : identity<Op>();
}

// Of the first `count` items, or the first alone if there are none.
template <class Op, int I, class Operand>
COOP_FUNCTION Operand fold_some(const Operand (&items)[I], int count, Op op = {})
{
    Operand total = items[0];
    COOP_EACH (i, I)
        if (i > 0 && i < count)
            total = apply(total, items[i], op);
    return total;
}

// Floats go by a tree, which shortens the chain of dependent instructions and keeps the order.
template <class Op, int I, class Operand>
COOP_FUNCTION Operand fold(const Operand (&items)[I], Op op = {})
{
    if constexpr (same<Operand, float>) {
        Operand tree[I];
        copy<I>(tree, items);
#pragma unroll
        for (int step = 1; step < I; step *= 2)
            COOP_EACH (i, I)
                if (i % (2 * step) == 0 && i + step < I)
                    tree[i] = apply(tree[i], tree[i + step], op);
        return tree[0];
    } else {
        return fold_some(items, I, op);
    }
}

} // namespace coop
