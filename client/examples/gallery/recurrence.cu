/* h[t] = a[t] h[t - 1] + b[t] along each row.

{"group": "row", "row_length": $LENGTH, "aligned": $ALIGNED, "dtype": "float32", "primitives": [
  {"op": "this_row", "symbol": "this_row"}, {"op": "open", "symbol": "open_row"},
  {"op": "load", "symbol": "load", "memory_dtype": "$DTYPE"},
  {"op": "read", "symbol": "read_tile", "memory_dtype": "$DTYPE"},
  {"op": "load", "symbol": "load_terms", "memory_dtype": "$DTYPE"},
  {"op": "inclusive_scan", "symbol": "compose_all", "dtype": {"size": 8, "align": 4},
   "operator": {"symbol": "compose"}},
  {"op": "store", "symbol": "store", "memory_dtype": "$DTYPE"}]}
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

extern "C" __global__ void recurrence(const Element *factors, const Element *terms, Element *out, long long rows,
                                      int width)
{
    coop_row row;
    coop_held held_a, held_b;
    coop_partial partial;
    this_row(&row, rows);
    long long start = row.index * width;
    open_row(&row, factors + start, width);
    load(&row, factors + start, &held_a);
    load_terms(&row, terms + start, &held_b);
    COOP_EACH_TILE(tile, row) {
        float a[COOP_ITEMS], b[COOP_ITEMS];
        Step steps[COOP_ITEMS];
        read_tile(&row, &held_a, tile, a);
        read_tile(&row, &held_b, tile, b);
        for (int i = 0; i < COOP_ITEMS; i++)
            steps[i] = {a[i], b[i]};
        compose_all(&row, tile, steps, &partial, steps);
        for (int i = 0; i < COOP_ITEMS; i++)
            b[i] = steps[i].b;
        store(&row, out + start, tile, b);
    }
}
