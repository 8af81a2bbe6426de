/* Where each row's greatest item is.

{"group": "row", "row_length": $LENGTH, "aligned": $ALIGNED, "dtype": "float32", "primitives": [
  {"op": "this_row", "symbol": "this_row"}, {"op": "open", "symbol": "open_row"},
  {"op": "load", "symbol": "load", "memory_dtype": "$DTYPE"},
  {"op": "read", "symbol": "read_tile", "memory_dtype": "$DTYPE"},
  {"op": "arg_reduce", "symbol": "find_max"}]}
*/
#include "shape.h"
#include <coop.h>

extern "C" __global__ void argmax(const Element *in, long long *out, long long rows, int width)
{
    coop_row row;
    coop_held held;
    coop_partial partial;
    float x[COOP_ITEMS], top;
    long long column;
    this_row(&row, rows);
    open_row(&row, in += row.index * width, width);
    load(&row, in, &held);
    COOP_EACH_TILE(tile, row) {
        read_tile(&row, &held, tile, x);
        find_max(&row, tile, x, &partial, &top, &column);
    }
    if (row.rank == 0)
        out[row.index] = column;
}
