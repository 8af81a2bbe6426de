/* A stable sort of each row, with the places that its items came from. A block to a row.

{"block_dim": $THREADS, "items_per_thread": $ITEMS, "dtype": "float32", "primitives": [
  {"op": "load", "symbol": "load", "with": ["valid_items"]},
  {"op": "sort", "symbol": "sort", "value_dtype": "int32", "with": ["valid_items"]},
  {"op": "store", "symbol": "store_keys", "with": ["valid_items"]},
  {"op": "store", "symbol": "store_places", "dtype": "int32", "memory_dtype": "int64",
   "with": ["valid_items"]}]}
*/
#include "shape.h"
#include <coop.h>

extern "C" __global__ void sort_rows(const float *in, float *out, long long *indices, int width)
{
    long long row = (long long)blockIdx.x * width;
    float keys[ITEMS] = {};
    int places[ITEMS];
    for (int i = 0; i < ITEMS; i++)
        places[i] = threadIdx.x * ITEMS + i;
    load(in + row, keys, width);
    sort(keys, places, width);
    store_keys(out + row, keys, width);
    store_places(indices + row, places, width);
}
