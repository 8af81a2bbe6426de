// A thread's items of one tile, as they are in memory.
#pragma once

#include "coop/own/convert.cuh"
#include "coop/row/row.cuh"

namespace coop::row
{

template <class T, class O>
using Stored = If<same<typename O::memory_dtype_t, None>, T, typename O::memory_dtype_t>;

// The row as elements of its memory.
template <class G, class S>
using ElementsOf = If<own::items_in<S> == 1, G, Row<InPairs<typename G::Layout>>>;

// They stay packed in words until a pass needs them, so that no load is waited for before the next is issued.
template <class S, int I>
struct Packed {
    static const int bytes = I * sizeof(S), words = share<bytes, 4>;
    static const int width = I == 1 ? alignof(S) : least<bytes, 16>; // of one access
    static const int in_word = share<4, sizeof(S)>;

    unsigned of[words];

    COOP_FUNCTION S get(int i) const
    {
        S item;
        if constexpr (sizeof item < 4)
            item = bit_cast<S>(Unsigned<sizeof item>(of[i / in_word] >> i % in_word * 8 * sizeof item));
        else
            memcpy(&item, of + i * sizeof item / 4, sizeof item);
        return item;
    }

    // Into a place that holds zeros.
    COOP_FUNCTION void put(int i, S item)
    {
        if constexpr (sizeof item < 4)
            of[i / in_word] |= unsigned(bit_cast<Unsigned<sizeof item>>(item)) << i % in_word * 8 * sizeof item;
        else
            memcpy(of + i * sizeof item / 4, &item, sizeof item);
    }

    static COOP_FUNCTION unsigned skew_of(const void *address)
    {
        return I == 1 ? 0 : unsigned((unsigned long long)address) % width;
    }

    static COOP_FUNCTION Packed read(const void *address)
    {
        Packed packed{};
        COOP_EACH (i, bytes / width) {
            Vector<width> part = ((const Vector<width> *)address)[i];
            if constexpr (width < 4)
                packed.of[0] = part;
            else
                memcpy(packed.of + i * width / 4, &part, width);
        }
        return packed;
    }

    COOP_FUNCTION void write(void *address) const
    {
        COOP_EACH (i, bytes / width) {
            Vector<width> part;
            if constexpr (width < 4)
                part = of[0];
            else
                memcpy(&part, of + i * width / 4, width);
            ((Vector<width> *)address)[i] = part;
        }
    }

    // In assembly, or the optimiser splits a vector, and computes each address again behind a branch.
    COOP_FUNCTION void write_global_if(bool is_wanted, void *address) const
    {
#define COOP_STORE(type, values, ...)                                                                        \
    asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p st.global." type " [%1], " values ";}"             \
                 :                                                                                           \
                 : "r"(unsigned(is_wanted)), "l"(__cvta_generic_to_global(address) + i * width), __VA_ARGS__ \
                 : "memory")
        COOP_EACH (i, bytes / width) {
            const unsigned *part = of + i * width / 4;
            if constexpr (width == 16)
                COOP_STORE("v4.b32", "{%2, %3, %4, %5}", "r"(part[0]), "r"(part[1]), "r"(part[2]), "r"(part[3]));
            else if constexpr (width == 8)
                COOP_STORE("v2.b32", "{%2, %3}", "r"(part[0]), "r"(part[1]));
            else if constexpr (width == 4)
                COOP_STORE("b32", "%2", "r"(part[0]));
            else if constexpr (width == 2)
                COOP_STORE("b16", "%2", "h"((unsigned short)part[0]));
            else
                COOP_STORE("b8", "%2", "h"((unsigned short)part[0]));
        }
#undef COOP_STORE
    }

    // From the two aligned vectors that hold it.
    static COOP_FUNCTION Packed read_across(const char *address)
    {
        unsigned skew = skew_of(address), both[2 * words];
        copy<words>(both, read(address - skew).of);
        copy<words>(both + words, read(address - skew + bytes).of);
        if constexpr (width > 8)
            COOP_EACH (i, 2 * words - 2)
                both[i] = skew & 8 ? both[i + 2] : both[i];
        if constexpr (width > 4)
            COOP_EACH (i, 2 * words - 1)
                both[i] = skew & 4 ? both[i + 1] : both[i];
        Packed packed;
        COOP_EACH (i, words)
            packed.of[i] = sizeof(S) < 4 ? __funnelshift_r(both[i], both[i + 1], 8 * skew) : both[i];
        return packed;
    }

    template <class T>
    COOP_FUNCTION void unpack(T *items) const
    {
        S stored[I];
        COOP_EACH (i, I)
            stored[i] = get(i);
        own::convert_all<I * own::items_in<S>>(items, stored);
    }

    template <class T>
    static COOP_FUNCTION Packed pack(const T *items)
    {
        Packed packed{};
        if constexpr (same<T, float> && is_half<S> && I > 1 && architecture >= 80) {
            COOP_EACH (i, words) {
                float low = items[2 * i], high = items[2 * i + 1];
                if constexpr (same<S, Float16>)
                    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(packed.of[i]) : "f"(high), "f"(low));
                else
                    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(packed.of[i]) : "f"(high), "f"(low));
            }
        } else {
            S stored[I];
            own::convert_all<I * own::items_in<S>>(stored, items);
            if constexpr (own::is_float8<S> && I > 1) {
                memcpy(packed.of, stored, bytes);
            } else {
                COOP_EACH (i, I)
                    packed.put(i, stored[i]);
            }
        }
        return packed;
    }
};

// A row in global memory. It may lie otherwise than the one that the vectors were cut for.
template <class G, class S, int I>
struct InMemory {
    using Items = Packed<S, I>;

    S *start;
    long long stride;

    template <class O>
    COOP_FUNCTION void check(const RowState &row) const
    {
        if constexpr (G::aligned && I > 1 && !G::prechecked) {
            require_between<O>("the stride of an aligned row", stride, 1, 1);
            require_between<O>("the bytes by which a row is not aligned", G::length(row) ? Items::skew_of(start) : 0,
                               0, 0);
        }
    }

    COOP_FUNCTION S *at(int column) const
    {
        S *item = start + column * (G::aligned && I > 1 ? 1 : stride);
        __builtin_assume(__isGlobal(item));
        return item;
    }

    // Whether each whole vector is one access.
    COOP_FUNCTION bool is_in_step(const RowState &row) const
    {
        return !G::ragged || (stride == 1 && Items::skew_of(start - G::skew(row)) == 0);
    }

    COOP_FUNCTION Items read_singly(RowMask<G> mask) const
    {
        Items items{};
        S loaded[I] = {};
        COOP_EACH (i, I)
            if (mask.has(i))
                loaded[i] = at(mask.first)[i * stride];
        COOP_EACH (i, I)
            items.put(i, loaded[i]);
        return items;
    }

    // Zeros outside the row, whose memory is not read.
    COOP_FUNCTION Items read(const RowState &row, RowMask<G> mask) const
    {
        if (is_in_step(row) && mask.all())
            return Items::read(at(mask.first));
        if constexpr (G::ragged && Items::bytes >= 4 && Items::bytes <= 16)
            if (stride == 1 && mask.first >= I && mask.first + 2 * I <= G::length(row))
                return Items::read_across((const char *)at(mask.first));
        return G::ragged && mask.any() ? read_singly(mask) : Items{};
    }

    COOP_FUNCTION void write(const RowState &row, RowMask<G> mask, Items items) const
    {
        bool is_whole = is_in_step(row) && mask.all();
        items.write_global_if(is_whole, at(mask.first));
        if (G::ragged && !is_whole && mask.any()) {
            COOP_EACH (i, I)
                if (mask.has(i))
                    at(mask.first)[i * stride] = items.get(i);
        }
    }
};

// Until this thread's copies to shared memory are done.
template <class G>
COOP_FUNCTION void await_staging()
{
    if constexpr (G::method == RowMethod::staged && architecture >= 80)
        asm volatile("cp.async.wait_group 0;" ::: "memory");
}

} // namespace coop::row
