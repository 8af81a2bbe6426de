/* Samples from the fewest of a row's best K that have over p of the mass. Each row has a number from 0 up to 1.

{"group": "row", "row_length": $LENGTH, "aligned": $ALIGNED, "dtype": "float32", "primitives": [
  {"op": "this_row", "symbol": "this_row"}, {"op": "open", "symbol": "open_row"},
  {"op": "load", "symbol": "load", "memory_dtype": "$DTYPE"},
  {"op": "read", "symbol": "read_tile", "memory_dtype": "$DTYPE"},
  {"op": "topk", "symbol": "topk", "k": $K}, {"op": "read_topk", "symbol": "read_topk", "k": $K},
  {"op": "logsumexp", "symbol": "logsumexp", "k": $K}, {"op": "sum", "symbol": "sum", "k": $K},
  {"op": "exclusive_sum", "symbol": "sum_before", "k": $K}, {"op": "locate", "symbol": "locate", "k": $K},
  {"op": "take", "symbol": "take", "dtype": "int64", "k": $K}]}
*/
#include "shape.h"
#include <coop.h>

extern "C" __global__ void sample_top_k(const Element *logits, const float *uniforms, long long *tokens,
                                        float temperature, float p, long long rows, int width)
{
    coop_row row;
    coop_held held;
    coop_partial best, partial, scanned;
    float x[COOP_ITEMS], before[COOP_ITEMS], total, mass, reached;
    long long columns[COOP_ITEMS], token;
    int its_tile;
    this_row(&row, rows);
    open_row(&row, logits += row.index * width, width);
    load(&row, logits, &held);
    COOP_EACH_TILE(tile, row) read_tile(&row, &held, tile, x), topk(&row, tile, x, &best);
    auto scores = [&](int tile) {
        read_topk(&row, &best, tile, x, columns);
        for (float &item : x)
            item /= temperature;
        return x;
    };
    auto kept_shares = [&](int tile) {
        scores(tile);
        for (float &item : x)
            item = __expf(item - total);
        sum_before(&row, tile, x, &scanned, before);
        for (int i = 0; i < COOP_ITEMS; i++)
            x[i] = before[i] <= p ? x[i] : 0;
        return x;
    };
    COOP_EACH_TILE_OF(tile, K) logsumexp(&row, tile, scores(tile), &partial, &total);
    COOP_EACH_TILE_OF(tile, K) sum(&row, tile, kept_shares(tile), &partial, &mass);
    COOP_EACH_TILE_OF(tile, K) {
        kept_shares(tile);
        for (int i = 0; i < COOP_ITEMS; i++)
            x[i] = x[i] > 0 && before[i] <= uniforms[row.index] * mass;
        sum(&row, tile, x, &partial, &reached);
    }
    int place = max(int(reached) - 1, 0);
    locate(&row, place, &its_tile);
    read_topk(&row, &best, its_tile, x, columns);
    take(&row, place, columns, &token);
    if (row.rank == 0)
        tokens[row.index] = token;
}
