// A count of the flags gives each item its place, and the items go there through a tile.
#pragma once

#include "coop/own/scanner.cuh"
#include "coop/own/tile.cuh"

namespace coop
{
enum class SelectMode { select, partition };
}

namespace coop::own
{

template <class G, class T, int I, class O>
struct Select {
    using Value = typename O::value_dtype_t;
    static const bool pairs = !same<Value, None>;

    struct Scratch {
        typename Counter<G>::Scratch counter;
        union {
            Tile<T, G::size, I> items;
            If<pairs, Tile<Value, G::size, I>, None> values;
        };
    };

    // Invalid items count as not flagged, which in a partition leaves them last.
    template <class Item>
    static COOP_FUNCTION void move(Tile<Item, G::size, I> &tile, const Item *items, Item *results,
                                   const bool (&flagged)[I], unsigned before, unsigned total)
    {
        COOP_EACH (i, I) {
            if constexpr (O::mode == SelectMode::partition)
                tile.at(flagged[i] ? before : G::rank() * I + i + total - before) = items[i];
            else if (flagged[i])
                tile.at(before) = items[i];
            before += flagged[i];
        }
        G::sync();
        tile.get(G::rank(), results);
    }

    static COOP_FUNCTION void run(Scratch *scratch, const T *items, const int *flags, T *results, int *count,
                                  const Value *values, Value *value_results, int valid_items)
    {
        bool flagged[I];
        unsigned mine = 0, total;
        COOP_EACH (i, I)
            mine += flagged[i] = flags[i] != 0 && (!O::with_valid_items || Valid<G, I>{valid_items}.has(i));
        unsigned before = Counter<G>{}.template scan<false, true>(&scratch->counter, mine, total);
        move(scratch->items, items, results, flagged, before, total);
        if constexpr (pairs) {
            G::sync();
            move(scratch->values, values, value_results, flagged, before, total);
        }
        *count = total;
    }
};

} // namespace coop::own
