/* Adds to a residual, and gives its RMSNorm in float8, with a scale for each token.

{"group": "row", "row_length": $LENGTH, "aligned": $ALIGNED, "dtype": "float32", "primitives": [
  {"op": "this_row", "symbol": "this_row"}, {"op": "open", "symbol": "open_row"},
  {"op": "load", "symbol": "load", "memory_dtype": "$DTYPE"},
  {"op": "read", "symbol": "read_tile", "memory_dtype": "$DTYPE"},
  {"op": "load", "symbol": "load_other", "memory_dtype": "$DTYPE"},
  {"op": "load", "symbol": "load_weights", "memory_dtype": "$DTYPE", "common": true},
  {"op": "read", "symbol": "read_common", "memory_dtype": "$DTYPE", "common": true},
  {"op": "sum", "symbol": "row_sum"}, {"op": "reduce", "symbol": "row_max", "operator": "max"},
  {"op": "store", "symbol": "store", "memory_dtype": "$DTYPE"},
  {"op": "store", "symbol": "quantise", "memory_dtype": "float8_e4m3fn"}]}
*/
#include "shape.h"
#include <coop.h>

extern "C" __global__ void add_rms_norm_float8(const Element *in, Element *residual, const Element *weights, void *out,
                                               float *scales, float epsilon, long long rows, int width)
{
    coop_row row;
    coop_held held, held_residual, held_weights;
    coop_partial first, second;
    float x[COOP_ITEMS], y[COOP_ITEMS], squares, top;
    this_row(&row, rows);
    open_row(&row, in += row.index * width, width);
    load(&row, in, &held);
    load_other(&row, residual += row.index * width, &held_residual);
    load_weights(&row, weights, &held_weights);
    auto read_all = [&](int tile) {
        read_tile(&row, &held, tile, x);
        read_tile(&row, &held_residual, tile, y);
        for (int i = 0; i < COOP_ITEMS; i++)
            x[i] += y[i];
        read_common(&row, &held_weights, tile, y);
    };
    COOP_EACH_TILE(tile, row) {
        read_all(tile);
        for (int i = 0; i < COOP_ITEMS; i++)
            y[i] = fabsf(x[i] * y[i]), x[i] *= x[i];
        row_sum(&row, tile, x, &first, &squares);
        row_max(&row, tile, y, &second, &top);
    }
    float norm = rsqrtf(squares / width + epsilon), scale = fmaxf(top * norm / 448, 1e-12f);
    if (row.rank == 0)
        scales[row.index] = scale;
    COOP_EACH_TILE(tile, row) {
        read_all(tile);
        store(&row, residual, tile, x);
        for (int i = 0; i < COOP_ITEMS; i++)
            y[i] *= x[i] * (norm / scale);
        quantise(&row, (char *)out + row.index * width, tile, y);
    }
}
