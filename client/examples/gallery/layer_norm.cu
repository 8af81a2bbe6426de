/* Layer normalisation, a block to a row. One reduction merges the threads' moments by Welford's rule.

{"block_dim": $THREADS, "items_per_thread": $ITEMS, "dtype": "float32", "primitives": [
  {"op": "load", "symbol": "load", "memory_dtype": "$DTYPE", "with": ["valid_items", "oob_default"]},
  {"op": "reduce", "symbol": "row_moments", "dtype": {"size": 12, "align": 4}, "items_per_thread": 1,
   "operator": {"symbol": "merge"}},
  {"op": "store", "symbol": "store", "memory_dtype": "$DTYPE", "with": ["valid_items"]}]}
*/
#include "shape.h"
#include <coop.h>

struct Moments {
    float count, mean, deviations; // the sum of their squares
};

extern "C" __device__ void merge(const void *left, const void *right, void *result)
{
    Moments a = *(const Moments *)left, b = *(const Moments *)right;
    float count = a.count + b.count, gap = b.mean - a.mean, step = gap * __fdividef(b.count, fmaxf(count, 1));
    *(Moments *)result = {count, a.mean + step, a.deviations + b.deviations + gap * step * a.count};
}

extern "C" __global__ void layer_norm(const Element *in, const Element *weights, const Element *biases,
                                      Element *out, int width, float epsilon)
{
    long long row = (long long)blockIdx.x * width;
    int count = max(0, min(width - int(threadIdx.x) * ITEMS, ITEMS));
    float x[ITEMS], weight[ITEMS], bias[ITEMS], zero = 0;
    load(in + row, x, width, &zero);
    Moments mine = {float(count)}, all;
    for (float item : x)
        mine.mean += item;
    mine.mean /= max(count, 1);
    for (int i = 0; i < ITEMS; i++)
        mine.deviations += i < count ? (x[i] - mine.mean) * (x[i] - mine.mean) : 0;
    row_moments(&mine, &all);
    float scale = rsqrtf(all.deviations / width + epsilon);
    load(weights, weight, width, &zero);
    for (int i = 0; i < ITEMS; i++)
        x[i] = (x[i] - all.mean) * scale * weight[i];
    load(biases, bias, width, &zero);
    for (int i = 0; i < ITEMS; i++)
        x[i] += bias[i];
    store(out + row, x, width);
}
