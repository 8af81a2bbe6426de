/* Top-p sampling from any vocabulary, with no sort. With Gumbel noise added, the best score is a sample. If the
   likelier tokens hold over p, it is outside the nucleus, and so is every token no likelier.

{"group": "row", "row_length": $LENGTH, "aligned": $ALIGNED, "dtype": "float32", "primitives": [
  {"op": "this_row", "symbol": "this_row"}, {"op": "open", "symbol": "open_row"},
  {"op": "load", "symbol": "load", "memory_dtype": "$DTYPE"},
  {"op": "read", "symbol": "read_tile", "memory_dtype": "$DTYPE"},
  {"op": "columns", "symbol": "columns_of"}, {"op": "logsumexp", "symbol": "logsumexp"},
  {"op": "arg_reduce", "symbol": "row_argmax"}, {"op": "sum", "symbol": "row_sum"},
  {"op": "locate", "symbol": "locate"}, {"op": "take", "symbol": "take"}]}
*/
#include "shape.h"
#include <coop.h>

__device__ unsigned mix(unsigned word)
{
    word = (word ^ word >> 16) * 0x7feb352d;
    word = (word ^ word >> 15) * 0x846ca68b;
    return word ^ word >> 16;
}

__device__ float gumbel(unsigned column, unsigned stream)
{
    return -__logf(-logf(((mix(column * (stream | 1) + stream) >> 9) + 0.5f) / (1 << 23)));
}

extern "C" __global__ void sample_top_p(const Element *logits, long long *tokens, float temperature, float p,
                                        unsigned seed, long long rows, int width)
{
    coop_row row;
    coop_held held;
    coop_partial partial;
    float x[COOP_ITEMS], total, floor = -INFINITY, best, mass;
    int columns[COOP_ITEMS], its_tile;
    long long token;
    this_row(&row, rows);
    open_row(&row, logits += row.index * width, width);
    load(&row, logits, &held);
    auto scores = [&](int tile) {
        read_tile(&row, &held, tile, x);
        columns_of(&row, tile, columns);
        for (float &item : x)
            item = __fmul_rn(item, 1 / temperature);
        return x;
    };
    unsigned stream = mix(mix(seed) + row.index);
    COOP_EACH_TILE(tile, row) logsumexp(&row, tile, scores(tile), &partial, &total);
    do {
        COOP_EACH_TILE(tile, row) {
            scores(tile);
            for (int i = 0; i < COOP_ITEMS; i++)
                x[i] = x[i] > floor ? x[i] + gumbel(columns[i], stream) : -INFINITY;
            row_argmax(&row, tile, x, &partial, &best, &token);
        }
        locate(&row, token, &its_tile);
        COOP_EACH_TILE(tile, row) if (tile == its_tile) take(&row, token, scores(tile), &floor);
        COOP_EACH_TILE(tile, row) {
            scores(tile);
            for (float &item : x)
                item = item > floor ? __expf(item - total) : 0;
            row_sum(&row, tile, x, &partial, &mass);
        }
    } while (mass > fmaxf(p, 0));
    if (row.rank == 0)
        tokens[row.index] = token;
}
