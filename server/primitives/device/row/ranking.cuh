// Sorts a shortlist: the best first, and ties in the order of their columns. There are three ways.
//
//   counting  For a few. Each item's place is the count of better ones.
//   buckets   A histogram deals the items into about as many buckets, and each counts only within its own.
//   network   For all else, and for keys that crowd into a bucket. It takes several times as long.
#pragma once

#include "coop/own/network.cuh"
#include "coop/row/shortlist.cuh"

namespace coop::row
{

// G is one block.
template <class G, class Operand, class O>
struct Ranking {
    using Team = typename G::Team;
    using Select = Narrowing<G, Operand, O>;
    using List = typename Select::List;
    using Key = typename Select::Key;
    static const int k = least<O::k, G::max_length>;
    static const bool counts = k <= least<128, Team::size>;
    // The most items that counting or buckets take, and that the network does; and a thread's share of each.
    static const int most = least<k + (counts ? least<O::slack, 32> : O::slack), O::places>;
    static const int each = share<most, Team::size>, in_network = share<k, Team::size>;
    // The buckets' counts lie in the list, behind the words. A thread has so many.
    static const int spare = (O::places - most) * 2 - 4, own_buckets = least<8, top_bit<(spare > 0 ? spare : 0) / Team::size>>;
    static const int buckets = top_bit<own_buckets * Team::size>, crowded = 96;
    static const bool has_buckets = !counts && Team::warps > 1 && sizeof(Key) == 4 && own_buckets > 1;

    // The lowest bit of a tag keeps the sign of a zero, which its key has lost.
    struct WideWord {
        Key key, tag;
    };

    struct Order {
        using Word = If<sizeof(Key) == 4, unsigned long long, WideWord>;

        static COOP_FUNCTION bool before(Word a, Word b)
        {
            if constexpr (sizeof(Key) == 4)
                return a < b;
            else
                return a.key < b.key || (a.key == b.key && a.tag < b.tag);
        }
    };

    using Word = typename Order::Word;
    static const int list_bytes = Select::each * (sizeof(Operand) + 4); // a thread's, which the sort reuses
    using Sorter = own::Network<Team, in_network, Order, Method::rolled, list_bytes, unsigned long long>;
    using Bits = Total<G, op::bit_or<unsigned>>;

    struct Scratch {
        If<counts && O::sorted, Word[Team::instances][most], None> words;
        If<has_buckets && O::sorted, typename Bits::Scratch, None> bits;
    };

    static COOP_FUNCTION Word word_at(const List &list, unsigned place, unsigned count)
    {
        Key key = Select::ones, tag = key;
        if (place < count) {
            Operand value = list.values[place];
            key = Select::key_of(value);
            tag = 2 * list.columns[place] + (is_float<Operand> && bit_cast<Key>(value) == ~(Select::ones / 2));
        }
        if constexpr (sizeof key == 4)
            return Word(key) << 32 | tag;
        else
            return {key, tag};
    }

    static COOP_FUNCTION void put(List &list, unsigned place, Word word)
    {
        Key key, tag;
        if constexpr (sizeof key == 4)
            key = word >> 32, tag = word;
        else
            key = word.key, tag = word.tag;
        Operand value = RadixKey<Operand, O::mode == TopKMode::max>::decode(key);
        list.values[place] = is_float<Operand> && tag % 2 ? bit_cast<Operand>(~(Select::ones / 2)) : value;
        list.columns[place] = tag / 2;
    }

    static COOP_FUNCTION void by_counting(Scratch &scratch, List &list, unsigned count)
    {
        Word words[each] = {}, *all = scratch.words[Team::index()];
        COOP_EACH (i, each)
            if (unsigned place = i * Team::size + Team::rank(); place < count)
                all[place] = words[i] = word_at(list, place, count);
        Team::sync();
        COOP_EACH (i, each) {
            if (i * Team::size + Team::rank() >= count)
                break;
            unsigned place = 0;
#pragma unroll 8
            for (unsigned other = 0; other < count; other++)
                place += Order::before(all[other], words[i]);
            put(list, place, words[i]);
        }
    }

    // Of this thread's, with its place in the list.
    template <class Body>
    static COOP_FUNCTION void each_word(unsigned count, Body body)
    {
        COOP_EACH (i, each)
            if (unsigned own = i * Team::size + Team::rank(); own < count)
                body(i, own);
    }

    // A word's bucket is its top bits, once those that all keys share are gone from both ends. So many ties, as
    // halves have, are spread by their columns.
    struct Dealer {
        unsigned low;
        int key_shift, tag_shift, key_bits;

        COOP_FUNCTION unsigned operator()(Word word) const
        {
            unsigned tag = __funnelshift_rc(unsigned(word) << tag_shift, 0, key_bits);
            return ((unsigned(word >> 32) - low) << key_shift | tag) / ((1ull << 32) / buckets);
        }
    };

    static COOP_FUNCTION Dealer dealer_for(Scratch &scratch, typename Select::Scratch &select, RowState &row,
                                           const Word (&words)[each], unsigned count, unsigned any_key)
    {
        unsigned low = ~0u, high = ~0u, differing = 0;
        COOP_EACH (i, each)
            if (unsigned key = words[i] >> 32; i * Team::size + Team::rank() < count)
                low = min(low, key), high = min(high, ~key), differing |= key ^ any_key;
        low = Select::Least::template of<O>(&select.low, row, low);
        high = ~Select::Least::template of<O>(&select.high, row, high);
        differing = Bits::template of<O>(&scratch.bits, row, differing);
        int bits = Select::bit_count(high - low);
        return {low, (32 - bits) % 32, __clz(2u * row.length - 1), differing ? bits + 1 - __ffs(differing) : 0};
    }

    // Turns counts into starts. Returns whether any is too large.
    static COOP_FUNCTION bool is_crowded(typename Select::Scratch &select, RowState &row, unsigned *starts)
    {
        unsigned *mine = starts + Team::rank() * own_buckets, sizes[own_buckets], total;
        copy<own_buckets>(sizes, mine);
        unsigned start = Counting<G, O>::before(select.kept, row, fold<op::sum<unsigned>>(sizes), total);
        COOP_EACH (i, own_buckets)
            mine[i] = start, start += sizes[i];
        if (Team::rank() == 0)
            starts[own_buckets * Team::size] = total;
        return Team::any(fold<op::max<unsigned>>(sizes) > crowded);
    }

    // If it returns false, the list has the same items as before.
    static COOP_FUNCTION bool by_buckets(Scratch &scratch, typename Select::Scratch &select, RowState &row, List &list,
                                         unsigned count)
    {
        Word words[each], *dealt = (Word *)&list;
        unsigned places[each] = {}, *starts = (unsigned *)__builtin_assume_aligned(dealt + most + most % 2, 16);
        COOP_EACH (i, each)
            words[i] = word_at(list, i * Team::size + Team::rank(), count);
        Dealer bucket_of = dealer_for(scratch, select, row, words, count, Select::key_of(list.values[0]));
        COOP_EACH (i, own_buckets)
            starts[Team::rank() * own_buckets + i] = 0;
        Team::sync();
        each_word(count, [&](int i, unsigned) { places[i] = atomicAdd(starts + bucket_of(words[i]), 1u); });
        Team::sync();
        bool fails = is_crowded(select, row, starts);
        if (!fails) {
            each_word(count, [&](int i, unsigned) { dealt[starts[bucket_of(words[i])] + places[i]] = words[i]; });
            Team::sync();
        }
        // Neighbours now have the same bucket, so their loops are alike.
        each_word(count, [&](int i, unsigned own) {
            places[i] = own;
            if (fails)
                return;
            const unsigned *bucket = starts + bucket_of(words[i] = dealt[own]);
            places[i] = bucket[0];
#pragma unroll 1
            for (const Word *other = dealt + bucket[0], *end = dealt + bucket[1]; other != end; other++)
                places[i] += *other < words[i];
        });
        Team::sync();
        each_word(count, [&](int i, unsigned) { put(list, places[i], words[i]); });
        return !fails;
    }

    static COOP_FUNCTION void by_network(List &list, unsigned count)
    {
        Word words[in_network];
        COOP_EACH (i, in_network)
            words[i] = word_at(list, i * Team::size + Team::rank(), count);
        Team::sync();
        Sorter{}.sort(*(typename Sorter::Scratch *)&list, words);
        Team::sync();
        COOP_EACH (i, in_network)
            put(list, Team::rank() * in_network + i, words[i]);
    }
};

} // namespace coop::row
