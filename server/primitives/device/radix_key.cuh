// The ordered form of a key.
#pragma once

#include "coop/dtypes.cuh"

namespace coop
{

// Maps a key to an unsigned number that sorts the same way, and back.
template <class T, bool Descending>
struct RadixKey {
    using Bits = Unsigned<sizeof(T)>;
    static const int width = 8 * sizeof(T);
    static const Bits ones = Bits(~0ull);
    static const Bits sign = Bits(1ull << (width - 1));
    static const Bits direction = Descending ? ones : 0;

    static COOP_FUNCTION Bits encode(T key)
    {
        Bits bits = bit_cast<Bits>(key);
        Bits flip = is_float<T> && (bits & sign) ? ones : is_float<T> || is_signed<T> ? sign : 0;
        return bits ^ flip ^ direction;
    }

    static COOP_FUNCTION T decode(Bits bits)
    {
        bits ^= direction;
        Bits flip = is_float<T> && !(bits & sign) ? ones : is_float<T> || is_signed<T> ? sign : 0;
        // Padding would be no value of a bool.
        return bit_cast<T>(Bits(same<T, bool> ? bits & 1 : bits ^ flip));
    }

    // For comparing only: the two zeros are equal, so they keep their order, and each keeps its sign.
    static COOP_FUNCTION Bits merge_zeros(Bits bits)
    {
        return is_float<T> && bits == Bits(~sign ^ direction) ? sign ^ direction : bits;
    }

    static COOP_FUNCTION Bits part(Bits bits, int begin_bit, int end_bit)
    {
        return Bits(bits >> begin_bit) & ones >> (width - (end_bit - begin_bit));
    }

    // Picks a digit, in the form that CUB's ranking also takes.
    struct Digits {
        int begin_bit;
        unsigned mask;

        COOP_FUNCTION unsigned Digit(Bits bits) const
        {
            return unsigned(merge_zeros(bits) >> begin_bit) & mask;
        }
    };
};

} // namespace coop
