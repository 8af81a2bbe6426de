/* Top-p sampling with no sort, a cluster to a row. With Gumbel noise added, the best score is a sample. If
   the likelier tokens already hold top_p, it is outside the nucleus, and so is every token no likelier.

{"block_dim": $THREADS, "items_per_thread": $ITEMS, "dtype": "float32", "group": "cluster",
 "cluster_dim": $BLOCKS, "primitives": [
  {"op": "load", "symbol": "load", "with": ["valid_items", "oob_default"]},
  {"op": "reduce", "symbol": "row_max", "operator": "max"},
  {"op": "sum", "symbol": "row_sum"},
  {"op": "arg_reduce", "symbol": "row_argmax"}]}
*/
#include "shape.h"
#include <coop.h>

__device__ float gumbel(unsigned counter)
{
    counter = (counter ^ counter >> 16) * 0x7feb352d;
    counter = (counter ^ counter >> 15) * 0x846ca68b;
    counter ^= counter >> 16;
    return -__logf(-logf(((counter >> 9) + 0.5f) / (1 << 23)));
}

__device__ float mass_above(const float (&x)[ITEMS], float floor, float top)
{
    float weights[ITEMS], mass;
    for (int i = 0; i < ITEMS; i++)
        weights[i] = x[i] > floor ? __expf(x[i] - top) : 0;
    row_sum(weights, &mass);
    return mass;
}

extern "C" __global__ void __cluster_dims__(BLOCKS, 1, 1)
    top_p(const float *logits, long long *tokens, int width, float p, unsigned seed)
{
    int row = blockIdx.x / BLOCKS;
    logits += (long long)row * width;
    float x[ITEMS], scores[ITEMS], floor = -INFINITY, top, best;
    load(logits, x, width, &floor);
    row_max(x, &top);
    float nucleus = p * mass_above(x, floor, top);
    for (int i = 0; i < ITEMS; i++)
        scores[i] = x[i] + gumbel(seed + (blockIdx.x * THREADS + threadIdx.x) * ITEMS + i);
    long long token;
    do {
        for (int i = 0; i < ITEMS; i++)
            scores[i] = x[i] > floor ? scores[i] : -INFINITY;
        row_argmax(scores, &best, &token);
        floor = logits[token];
    } while (floor < top && mass_above(x, floor, top) >= nucleus);
    if (blockIdx.x % BLOCKS == 0 && threadIdx.x == 0)
        tokens[row] = token;
}
