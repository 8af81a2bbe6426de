/* An inclusive sum of a whole array, in one pass.

{"block_dim": $THREADS, "items_per_thread": $ITEMS, "dtype": "$DTYPE", "primitives": [
  {"op": "grid_prefix", "symbol": "earlier_tiles"},
  {"op": "next_tile", "symbol": "next_tile"},
  {"op": "load", "symbol": "load", "with": ["valid_items", "oob_default"]},
  {"op": "inclusive_sum", "symbol": "tile_scan", "with": ["aggregate"]},
  {"op": "store", "symbol": "store", "with": ["valid_items"]}]}
*/
#include "shape.h"
#include <coop.h>

extern "C" __global__ void scan(void *state, const Element *in, Element *out, long long size)
{
    long long tile;
    next_tile(state, &tile);
    long long first = tile * THREADS * ITEMS, valid = min(size - first, (long long)THREADS * ITEMS);
    Element x[ITEMS], zero = 0, total, before;
    load(in + first, x, valid, &zero);
    tile_scan(x, x, &total);
    earlier_tiles(state, tile, &total, &before);
    for (Element &item : x)
        item += before;
    store(out + first, x, valid);
}
