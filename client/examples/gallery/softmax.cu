/* Softmax, on rows of any width.

{"group": "row", "row_length": $LENGTH, "aligned": $ALIGNED, "dtype": "float32", "primitives": [
  {"op": "this_row", "symbol": "this_row"}, {"op": "open", "symbol": "open_row"},
  {"op": "load", "symbol": "load", "memory_dtype": "$DTYPE"},
  {"op": "read", "symbol": "read_tile", "memory_dtype": "$DTYPE"},
  {"op": "reduce", "symbol": "row_max", "operator": "max"}, {"op": "sum", "symbol": "row_sum"},
  {"op": "store", "symbol": "store", "memory_dtype": "$DTYPE"}]}
*/
#include "shape.h"
#include <coop.h>

extern "C" __global__ void softmax(const Element *in, Element *out, long long rows, int width)
{
    coop_row row; coop_held held; coop_partial partial;
    float x[COOP_ITEMS], top, total;
    this_row(&row, rows);
    open_row(&row, in += row.index * width, width);
    load(&row, in, &held);
    auto powers = [&](int tile, float scale) {
        read_tile(&row, &held, tile, x);
        for (float &item : x) item = __expf(item - top) * scale;
        return x;
    };
    COOP_EACH_TILE(tile, row) read_tile(&row, &held, tile, x), row_max(&row, tile, x, &partial, &top);
    COOP_EACH_TILE(tile, row) row_sum(&row, tile, powers(tile, 1), &partial, &total);
    COOP_EACH_TILE(tile, row) store(&row, out + row.index * width, tile, powers(tile, 1 / total));
}
