/* Each row's K greatest items and their columns, the greatest first.

{"group": "row", "row_length": $LENGTH, "aligned": $ALIGNED, "dtype": "float32", "primitives": [
  {"op": "this_row", "symbol": "this_row"}, {"op": "open", "symbol": "open_row"},
  {"op": "load", "symbol": "load", "memory_dtype": "$DTYPE"},
  {"op": "read", "symbol": "read_tile", "memory_dtype": "$DTYPE"},
  {"op": "topk", "symbol": "topk", "k": $K}, {"op": "read_topk", "symbol": "read_topk", "k": $K},
  {"op": "store", "symbol": "store_values", "memory_dtype": "$DTYPE", "k": $K},
  {"op": "store", "symbol": "store_indices", "dtype": "int64", "k": $K}]}
*/
#include "shape.h"
#include <coop.h>

extern "C" __global__ void top_k(const Element *in, Element *values, long long *indices, long long rows, int width)
{
    coop_row row;
    coop_held held;
    coop_partial best;
    float x[COOP_ITEMS];
    long long columns[COOP_ITEMS];
    this_row(&row, rows);
    open_row(&row, in += row.index * width, width);
    load(&row, in, &held);
    COOP_EACH_TILE(tile, row) read_tile(&row, &held, tile, x), topk(&row, tile, x, &best);
    COOP_EACH_TILE_OF(tile, K) {
        read_topk(&row, &best, tile, x, columns);
        store_values(&row, values + row.index * K, tile, x);
        store_indices(&row, indices + row.index * K, tile, columns);
    }
}
