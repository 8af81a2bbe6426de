/* Quantises to MXFP4. A row is a block of 32, whose scale is its greatest item's power of two, over 4.

{"group": "row", "row_length": $LENGTH, "aligned": $ALIGNED, "dtype": "float32", "primitives": [
  {"op": "this_row", "symbol": "this_row"}, {"op": "open", "symbol": "open_row"},
  {"op": "load", "symbol": "load", "memory_dtype": "$DTYPE"},
  {"op": "read", "symbol": "read_tile", "memory_dtype": "$DTYPE"},
  {"op": "reduce", "symbol": "row_max", "operator": "max"},
  {"op": "store", "symbol": "quantise", "memory_dtype": "float4_e2m1fn_x2"},
  {"op": "elementwise", "symbol": "write_scale", "group": "thread", "function": "convert",
   "result_dtype": "float8_e8m0fnu"}]}
*/
#include "shape.h"
#include <coop.h>

extern "C" __global__ void mxfp4(const Element *in, void *out, void *scales, long long rows, int width)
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
    int exponent = max(__float_as_int(top) >> 23, 2) - 2;
    float scale = __int_as_float(exponent << 23);
    if (row.rank == 0)
        write_scale(&scale, (char *)scales + row.index);
    COOP_EACH_TILE(tile, row) {
        read_tile(&row, &held, tile, x);
        for (float &item : x)
            item *= __int_as_float((254 - exponent) << 23);
        quantise(&row, (char *)out + row.index * ((width + 1) / 2), tile, x);
    }
}
