/* Lists the tokens by expert, in their order, with each expert's padded to blocks of `size`. A block takes a tile
   of tokens, and counts all the others for itself, so none waits. A thread stands for each of 256 experts, and a
   token with any other number is left out. Blocks past the last tile share the padding, so launch 32 or more.

{"block_dim": 256, "items_per_thread": $ITEMS, "dtype": "uint32", "primitives": [
  {"op": "load", "symbol": "load", "with": ["valid_items", "oob_default"]},
  {"op": "load", "symbol": "load_many", "items_per_thread": 32, "with": ["valid_items", "oob_default"]},
  {"op": "histogram", "symbol": "histogram", "items_per_thread": 32, "bins": 256},
  {"op": "exclusive_sum", "symbol": "sum_before", "items_per_thread": 1},
  {"op": "radix_sort", "symbol": "sort", "value_dtype": "int32", "with": ["end_bit"]}]}
*/
#include "shape.h"
#include <coop.h>

constexpr unsigned NONE = 256, TILE = 256 * ITEMS;

__device__ unsigned count_experts(const unsigned *experts, int first, int end)
{
    unsigned chosen[32], none = NONE, count = 0, more;
    for (; first < end; first += 256 * 32, count += more) {
        load_many(experts + first, chosen, min(end - first, 256 * 32), &none);
        histogram(chosen, &more);
    }
    return count;
}

extern "C" __global__ void align_experts(const int *chosen, int *tokens, int *block_experts, int *total, int size,
                                         int length)
{
    __shared__ int shifts[256];
    const unsigned *experts = (const unsigned *)chosen;
    int first = min(blockIdx.x * TILE, length), end = min(first + TILE, length), rank = threadIdx.x, numbers[ITEMS];
    unsigned earlier = count_experts(experts, 0, first), mine = count_experts(experts, first, end);
    unsigned count = earlier + mine + count_experts(experts, end, length);
    unsigned padded = (count + size - 1) / size * size, start, in_tile, keys[ITEMS], none = NONE;
    sum_before(&padded, &start);
    sum_before(&mine, &in_tile);
    shifts[rank] = start + earlier - in_tile;
    load(experts + first, keys, end - first, &none);
    for (int i = 0; i < ITEMS; i++)
        keys[i] = min(keys[i], NONE), numbers[i] = first + rank * ITEMS + i;
    sort(keys, numbers, 9);
    for (int i = 0; i < ITEMS; i++)
        if (keys[i] < NONE)
            tokens[shifts[keys[i]] + rank * ITEMS + i] = numbers[i];
    for (unsigned place = count + blockIdx.x; place < padded; place += gridDim.x)
        tokens[start + place] = length;
    for (unsigned place = blockIdx.x * size; place < padded; place += gridDim.x * size)
        block_experts[(start + place) / size] = rank;
    if (first == 0 && rank == 255)
        *total = start + padded;
}
