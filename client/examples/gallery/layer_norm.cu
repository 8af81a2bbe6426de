/* Layer normalisation, on rows of any width. Memory is read once, however many passes there are.

{"group": "row", "row_length": $LENGTH, "aligned": $ALIGNED, "dtype": "float32", "primitives": [
  {"op": "this_row", "symbol": "this_row"}, {"op": "open", "symbol": "open_row"},
  {"op": "load", "symbol": "load", "memory_dtype": "$DTYPE"},
  {"op": "read", "symbol": "read_tile", "memory_dtype": "$DTYPE"},
  {"op": "read", "symbol": "read_common", "memory_dtype": "$DTYPE", "common": true},
  {"op": "load", "symbol": "load_weights", "memory_dtype": "$DTYPE", "common": true},
  {"op": "load", "symbol": "load_biases", "memory_dtype": "$DTYPE", "common": true},
  {"op": "sum", "symbol": "row_sum"},
  {"op": "store", "symbol": "store", "memory_dtype": "$DTYPE"}]}
*/
#include "shape.h"
#include <coop.h>

extern "C" __global__ void layer_norm(const Element *in, const Element *weights, const Element *biases,
                                      Element *out, float epsilon, long long rows, int width)
{
    coop_row row;
    coop_held held, held_weights, held_biases;
    coop_partial partial;
    float x[COOP_ITEMS], weight[COOP_ITEMS], bias[COOP_ITEMS], total, squares;
    this_row(&row, rows);
    open_row(&row, in += row.index * width, width);
    load(&row, in, &held);
    load_weights(&row, weights, &held_weights);
    load_biases(&row, biases, &held_biases);
    COOP_EACH_TILE(tile, row) {
        read_tile(&row, &held, tile, x);
        row_sum(&row, tile, x, &partial, &total);
    }
    float mean = total / width;
    COOP_EACH_TILE(tile, row) {
        read_tile(&row, &held, tile, x);
        for (float &item : x)
            item = (item - mean) * (item - mean);
        row_sum(&row, tile, x, &partial, &squares);
    }
    float scale = rsqrtf(squares / width + epsilon);
    COOP_EACH_TILE(tile, row) {
        read_tile(&row, &held, tile, x);
        read_common(&row, &held_weights, tile, weight);
        read_common(&row, &held_biases, tile, bias);
        for (int i = 0; i < COOP_ITEMS; i++)
            x[i] = (x[i] - mean) * scale * weight[i] + bias[i];
        store(&row, out + row.index * width, tile, x);
    }
}
