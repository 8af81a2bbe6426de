// A scan gives each run's end, and each thread searches for the run at which its part of the window begins.
// The ends are stored relative to the window and clamped to it: however long the runs are, the search is in
// 32 bits. CUB's decoder is not offered, since it goes wrong after an empty run.
#pragma once

#include "coop/own/scanner.cuh"

namespace coop::own
{

template <class G, class T, int I, class O>
struct RunLengthDecode {
    using Length = typename O::length_dtype_t;
    using Wide = unsigned long long;
    static const int runs = G::size * I;
    static const int decoded = O::decoded_items_per_thread;
    static const unsigned window = G::size * decoded;

    using Position = If<(sizeof(Length) < 4 && runs <= 0x10000), unsigned, Wide>;
    using Threads = Counter<G, Position>;

    struct Scratch {
        typename Threads::Scratch scanner;
        Wide skipped; // items of the window's first run that lie before the window
        unsigned ends[runs];
        T values[runs];
    };

    static COOP_FUNCTION unsigned in_window(Wide position, Wide offset)
    {
        return position <= offset ? 0 : unsigned(min(position - offset, Wide(window)));
    }

    // Returns the total length.
    static COOP_FUNCTION Wide publish(Scratch &scratch, const T *values, const Length *lengths, Wide offset)
    {
        Position sum = 0, total;
        long long shortest = 0;
        bool overflows = false;
        COOP_EACH (i, I) {
            if constexpr (is_signed<Length>)
                shortest = O::explains ? min(shortest, (long long)lengths[i]) : shortest | lengths[i];
            sum += Position(lengths[i]);
        }
        Position begin = Threads{}.template scan<false, true>(&scratch.scanner, sum, total);
        COOP_EACH (i, I) {
            Position end = begin + Position(lengths[i]);
            if constexpr (sizeof(Length) == 8)
                overflows |= end < begin;
            if (O::with_relative_offsets && begin <= offset && offset < end)
                scratch.skipped = offset - begin;
            scratch.ends[G::rank() * I + i] = in_window(end, offset);
            scratch.values[G::rank() * I + i] = values[i];
            begin = end;
        }
        require_between<O>("a length", shortest, 0, ~0ull >> 1);
        require_between<O>("the bit length of the total", 64 + overflows, 0, 64);
        G::sync();
        return total;
    }

    // The first run that ends after `place`, or the last run if none does.
    static COOP_FUNCTION int find_run(const Scratch &scratch, unsigned place)
    {
        int run = 0;
#pragma unroll
        for (int left = runs; left > 1; left -= left / 2)
            if (scratch.ends[run + left / 2 - 1] <= place)
                run += left / 2;
        return run;
    }

    static COOP_FUNCTION void run(Scratch *scratch, const T *values, const Length *lengths, T *results,
                                  Wide *total, long long offset, Wide *relative_offsets)
    {
        Wide length = publish(*scratch, values, lengths, offset);
        unsigned limit = in_window(length, offset);
        unsigned first = G::rank() * decoded;
        int run = find_run(*scratch, first);
        unsigned begin = run > 0 ? scratch->ends[run - 1] : 0;
        unsigned end = scratch->ends[run];
        T value = scratch->values[run];
        COOP_EACH (i, decoded) {
            unsigned place = first + i;
            if (i > 0 && place == end && place < limit) {
                begin = end;
#pragma unroll 1
                do
                    end = scratch->ends[++run];
                while (end == begin);
                value = scratch->values[run];
            }
            results[i] = place < limit ? value : T{};
            if constexpr (O::with_relative_offsets)
                relative_offsets[i] = place < limit ? place - begin + (begin == 0 ? scratch->skipped : 0) : 0;
        }
        *total = length;
    }
};

} // namespace coop::own
