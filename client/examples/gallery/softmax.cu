/* Softmax, a block to a row.

{"block_dim": $THREADS, "items_per_thread": $ITEMS, "dtype": "float32", "primitives": [
  {"op": "load", "symbol": "load", "memory_dtype": "$DTYPE", "with": ["valid_items", "oob_default"]},
  {"op": "reduce", "symbol": "row_max", "operator": "max"},
  {"op": "sum", "symbol": "row_sum"},
  {"op": "store", "symbol": "store", "memory_dtype": "$DTYPE", "with": ["valid_items"]}]}
*/
#include "shape.h"
#include <coop.h>

extern "C" __global__ void softmax(const Element *in, Element *out, int width)
{
    long long row = (long long)blockIdx.x * width;
    float x[ITEMS], lowest = -INFINITY, top, total;
    load(in + row, x, width, &lowest);
    row_max(x, &top);
    for (float &item : x)
        item = __expf(item - top);
    row_sum(x, &total);
    float scale = 1 / total;
    for (float &item : x)
        item *= scale;
    store(out + row, x, width);
}
