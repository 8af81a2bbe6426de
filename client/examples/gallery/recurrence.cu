/* h[t] = a[t] h[t - 1] + b[t] along each row, or from its end with h[t + 1]. A block to a row.

{"block_dim": $THREADS, "items_per_thread": $ITEMS, "dtype": "float32", "primitives": [
  {"op": "load", "symbol": "load", "with": ["valid_items", "oob_default"]},
  {"op": "inclusive_scan", "symbol": "compose_all", "dtype": {"size": 8, "align": 4},
   "operator": {"symbol": "compose"}, "reverse": $REVERSE},
  {"op": "store", "symbol": "store", "with": ["valid_items"]}]}
*/
#include "shape.h"
#include <coop.h>

struct Step {
    float a, b;
};

extern "C" __device__ void compose(const void *earlier, const void *later, void *result)
{
    Step first = *(const Step *)earlier, second = *(const Step *)later;
    *(Step *)result = {first.a * second.a, first.b * second.a + second.b};
}

extern "C" __global__ void recurrence(const float *in_a, const float *in_b, float *out, int width)
{
    long long row = (long long)blockIdx.x * width;
    float a[ITEMS], b[ITEMS], zero = 0;
    load(in_a + row, a, width, &zero);
    load(in_b + row, b, width, &zero);
    Step steps[ITEMS];
    for (int i = 0; i < ITEMS; i++)
        steps[i] = {a[i], b[i]};
    compose_all(steps, steps);
    for (int i = 0; i < ITEMS; i++)
        b[i] = steps[i].b;
    store(out + row, b, width);
}
