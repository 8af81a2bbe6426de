/* Quantises to float8 with a scale for each group. A row is a group, such as 128 items of a token.

{"group": "row", "row_length": $LENGTH, "aligned": $ALIGNED, "dtype": "float32", "primitives": [
  {"op": "this_row", "symbol": "this_row"}, {"op": "open", "symbol": "open_row"},
  {"op": "load", "symbol": "load", "memory_dtype": "$DTYPE"},
  {"op": "read", "symbol": "read_tile", "memory_dtype": "$DTYPE"},
  {"op": "reduce", "symbol": "row_max", "operator": "max"},
  {"op": "store", "symbol": "quantise", "memory_dtype": "float8_e4m3fn"}]}
*/
#include "shape.h"
#include <coop.h>

extern "C" __global__ void float8_by_groups(const Element *in, void *out, float *scales, long long rows, int width)
{
    coop_row row;
    coop_held held;
    coop_partial partial;
    float x[COOP_ITEMS], top;
    this_row(&row, rows);
    open_row(&row, in += row.index * width, width);
    load(&row, in, &held);
    COOP_EACH_TILE(tile, row) {
        read_tile(&row, &held, tile, x);
        for (float &item : x)
            item = fabsf(item);
        row_max(&row, tile, x, &partial, &top);
    }
    float scale = fmaxf(top / 448, 1e-12f);
    if (row.rank == 0)
        scales[row.index] = scale;
    COOP_EACH_TILE(tile, row) {
        read_tile(&row, &held, tile, x);
        for (float &item : x)
            item *= 1 / scale;
        quantise(&row, (char *)out + row.index * width, tile, x);
    }
}
