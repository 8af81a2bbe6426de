// Reductions of a whole warp in hardware, which sm_80 and later have for 32-bit integers. Wider ones go in
// parts.
#pragma once

#include "coop/groups.cuh"
#include "coop/operators.cuh"

namespace coop::own
{

template <class Op>
constexpr bool has_redux = architecture >= 80 && Op::commutes &&is_integer<typename Op::Operand> &&
                           !same<typename Op::Functor, Times>;

// Only the family of sm_100 has it for floats. A NaN wins, and +0 is greater than -0, as in Extreme.
template <class Op>
constexpr bool has_float_redux = family / 10 == 10 && same<typename Op::Operand, float> &&
                                 (same<typename Op::Functor, Extreme<true>> || same<typename Op::Functor, Extreme<false>>);

template <class Functor>
COOP_FUNCTION float redux_float(float value)
{
    if constexpr (same<Functor, Extreme<true>>)
        asm volatile("redux.sync.max.NaN.f32 %0, %0, -1;" : "+f"(value));
    else
        asm volatile("redux.sync.min.NaN.f32 %0, %0, -1;" : "+f"(value));
    return value;
}

template <class Functor, class Word>
COOP_FUNCTION Word redux_word(Word value)
{
#define COOP_REDUX(operation) asm volatile("redux.sync." operation " %0, %1, -1;" : "=r"(value) : "r"(value))
    if constexpr (same<Functor, Plus>)
        COOP_REDUX("add.u32");
    else if constexpr (same<Functor, BitAnd>)
        COOP_REDUX("and.b32");
    else if constexpr (same<Functor, BitOr>)
        COOP_REDUX("or.b32");
    else if constexpr (same<Functor, BitXor>)
        COOP_REDUX("xor.b32");
    else if constexpr (same<Functor, Extreme<true>> && is_signed<Word>)
        COOP_REDUX("max.s32");
    else if constexpr (same<Functor, Extreme<true>>)
        COOP_REDUX("max.u32");
    else if constexpr (is_signed<Word>)
        COOP_REDUX("min.s32");
    else
        COOP_REDUX("min.u32");
#undef COOP_REDUX
    return value;
}

// Gives every lane the result.
template <class Op, class Operand>
COOP_FUNCTION Operand redux(Operand value)
{
    using Functor = typename Op::Functor;
    if constexpr (sizeof value == 4) {
        return redux_word<Functor>(value);
    } else if constexpr (same<Functor, Plus>) {
        // The sum of the lower word's top bits tells how often the sum of those words carried.
        unsigned low = redux_word<Plus>(unsigned(value)), tops = redux_word<Plus>(unsigned(value) >> 16);
        unsigned carries = (tops >> 16) + (low < tops << 16);
        return Operand(redux_word<Plus>(unsigned(value >> 32)) + carries) << 32 | low;
    } else {
        If<is_signed<Operand>, int, unsigned> mine = value >> 32, high = redux_word<Functor>(mine);
        constexpr bool selects = same<Functor, Extreme<true>> || same<Functor, Extreme<false>>;
        unsigned low = selects && mine != high ? identity<Operator<unsigned, Functor>>() : unsigned(value);
        return Operand((unsigned long long)high << 32 | redux_word<Functor>(low));
    }
}

} // namespace coop::own
