/* Cross-entropy, and its gradient times a scale. A negative label is ignored. It may work in place.

{"group": "row", "row_length": $LENGTH, "aligned": $ALIGNED, "dtype": "float32", "primitives": [
  {"op": "this_row", "symbol": "this_row"}, {"op": "open", "symbol": "open_row"},
  {"op": "load", "symbol": "load", "memory_dtype": "$DTYPE"},
  {"op": "read", "symbol": "read_tile", "memory_dtype": "$DTYPE"},
  {"op": "columns", "symbol": "columns_of", "marks_padding": false}, {"op": "logsumexp", "symbol": "logsumexp"},
  {"op": "locate", "symbol": "locate"}, {"op": "take", "symbol": "take"},
  {"op": "store", "symbol": "store", "memory_dtype": "$DTYPE"}]}
*/
#include "shape.h"
#include <coop.h>

extern "C" __global__ void cross_entropy(const Element *logits, const long long *labels, float *losses,
                                         Element *gradients, float scale, long long rows, int width)
{
    coop_row row;
    coop_held held;
    coop_partial partial;
    float x[COOP_ITEMS], total, picked;
    int columns[COOP_ITEMS];
    this_row(&row, rows);
    open_row(&row, logits += row.index * width, width);
    load(&row, logits, &held);
    int label = labels[row.index], its_tile;
    locate(&row, max(label, 0), &its_tile);
    COOP_EACH_TILE(tile, row) {
        read_tile(&row, &held, tile, x);
        logsumexp(&row, tile, x, &partial, &total);
        if (tile == its_tile)
            take(&row, max(label, 0), x, &picked);
    }
    if (row.rank == 0)
        losses[row.index] = label < 0 ? 0 : total - picked;
    COOP_EACH_TILE(tile, row) {
        read_tile(&row, &held, tile, x);
        columns_of(&row, tile, columns);
        for (int i = 0; i < COOP_ITEMS; i++)
            x[i] = label < 0 ? 0 : (__expf(x[i] - total) - (columns[i] == label)) * scale;
        store(&row, gradients + row.index * width, tile, x);
    }
}
