/* Where each row's greatest item is, a block to a row. Padding never wins, since ties go to the first.

{"block_dim": $THREADS, "items_per_thread": $ITEMS, "dtype": "float32", "primitives": [
  {"op": "load", "symbol": "load", "memory_dtype": "$DTYPE", "with": ["valid_items", "oob_default"]},
  {"op": "arg_reduce", "symbol": "row_argmax"}]}
*/
#include "shape.h"
#include <coop.h>

extern "C" __global__ void argmax(const Element *in, long long *out, int width)
{
    float x[ITEMS], lowest = -INFINITY, best;
    long long index;
    load(in + (long long)blockIdx.x * width, x, width, &lowest);
    row_argmax(x, &best, &index);
    if (threadIdx.x == 0)
        out[blockIdx.x] = index;
}
