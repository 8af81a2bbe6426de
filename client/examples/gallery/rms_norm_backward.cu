/* RMSNorm's backward pass. The weights' gradient is a sum over all rows, so each thread takes many.

{"group": "row", "row_length": $LENGTH, "aligned": $ALIGNED, "dtype": "float32", "primitives": [
  {"op": "this_row", "symbol": "this_row"}, {"op": "open", "symbol": "open_row"},
  {"op": "load", "symbol": "load", "memory_dtype": "$DTYPE"},
  {"op": "read", "symbol": "read_tile", "memory_dtype": "$DTYPE"},
  {"op": "load", "symbol": "load_other", "memory_dtype": "$DTYPE"},
  {"op": "load", "symbol": "load_weights", "memory_dtype": "$DTYPE", "common": true},
  {"op": "read", "symbol": "read_common", "memory_dtype": "$DTYPE", "common": true},
  {"op": "sum", "symbol": "sum_squares"}, {"op": "sum", "symbol": "sum_overlap"},
  {"op": "store", "symbol": "store", "memory_dtype": "$DTYPE"}, {"op": "next_row", "symbol": "next_row"},
  {"op": "open_sum", "symbol": "open_sum"}, {"op": "add_to_sum", "symbol": "add_to_sum"},
  {"op": "store_sum", "symbol": "store_sum", "memory_dtype": "$DTYPE"}]}
*/
#include "shape.h"
#include <coop.h>

extern "C" __global__ void rms_norm_backward(const Element *in, const Element *weights, const Element *out_gradients,
                                             Element *gradients, Element *weight_gradients, float epsilon,
                                             long long rows, int width, void *workspace)
{
    coop_row row;
    coop_held held, held_dy, held_weights, sums;
    coop_partial first, second;
    float x[COOP_ITEMS], dy[COOP_ITEMS], weight[COOP_ITEMS], squares, overlap;
    auto read_all = [&](int tile) {
        read_tile(&row, &held, tile, x);
        read_tile(&row, &held_dy, tile, dy);
        read_common(&row, &held_weights, tile, weight);
    };
    this_row(&row, rows);
    for (open_sum(&row, workspace, &sums); row.index < rows; next_row(&row)) {
        long long start = row.index * width;
        open_row(&row, in + start, width);
        load(&row, in + start, &held);
        load_other(&row, out_gradients + start, &held_dy);
        load_weights(&row, weights, &held_weights);
        COOP_EACH_TILE(tile, row) {
            read_all(tile);
            for (int i = 0; i < COOP_ITEMS; i++)
                dy[i] *= x[i] * weight[i], x[i] *= x[i];
            sum_squares(&row, tile, x, &first, &squares);
            sum_overlap(&row, tile, dy, &second, &overlap);
        }
        float scale = rsqrtf(squares / width + epsilon), along = overlap * scale / width;
        COOP_EACH_TILE(tile, row) {
            read_all(tile);
            for (int i = 0; i < COOP_ITEMS; i++) {
                float normal = x[i] * scale;
                x[i] = (dy[i] * weight[i] - normal * along) * scale, dy[i] *= normal;
            }
            store(&row, gradients + start, tile, x);
            add_to_sum(&row, tile, dy, &sums);
        }
    }
    store_sum(&row, &sums, weight_gradients, width);
}
