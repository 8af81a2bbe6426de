/* RMSNorm, a block to a row.

{"block_dim": $THREADS, "items_per_thread": $ITEMS, "dtype": "float32", "primitives": [
  {"op": "load", "symbol": "load", "memory_dtype": "$DTYPE", "with": ["valid_items", "oob_default"]},
  {"op": "sum", "symbol": "row_sum"},
  {"op": "store", "symbol": "store", "memory_dtype": "$DTYPE", "with": ["valid_items"]}]}
*/
#include "shape.h"
#include <coop.h>

extern "C" __global__ void rms_norm(const Element *in, const Element *weights, Element *out, int width,
                                    float epsilon)
{
    long long row = (long long)blockIdx.x * width;
    float x[ITEMS], squares[ITEMS], weight[ITEMS], zero = 0, total;
    load(in + row, x, width, &zero);
    for (int i = 0; i < ITEMS; i++)
        squares[i] = x[i] * x[i];
    row_sum(squares, &total);
    float scale = rsqrtf(total / width + epsilon);
    load(weights, weight, width, &zero);
    for (int i = 0; i < ITEMS; i++)
        x[i] *= scale * weight[i];
    store(out + row, x, width);
}
