// A key's ordered form in which every key has its place: the zeros are equal, and so are all NaNs.
#pragma once

#include "coop/operators.cuh"
#include "coop/radix_key.cuh"

namespace coop::own
{

// A NaN is the greatest key, unless it is to come first. No float's form has all bits set.
template <class T, bool Descending, bool NanFirst = Descending>
COOP_FUNCTION auto total_key(T key)
{
    using Key = RadixKey<T, Descending>;
    typename Key::Bits bits;
    if constexpr (same<T, float>) {
        // Merges the zeros in one instruction, which in assembly never flushes.
        asm("add.rn.f32 %0, %0, 0f00000000;" : "+f"(key));
        int exact = __float_as_int(key);
        bits = exact ^ (exact >> 31 | Key::sign) ^ Key::direction;
    } else {
        bits = Key::merge_zeros(Key::encode(key));
    }
    return is_nan(key) ? typename Key::Bits(NanFirst ? 0 : Key::ones - 1) : bits;
}

} // namespace coop::own
