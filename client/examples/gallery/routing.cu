/* Routing for a mixture of experts: each token's best experts, the best first. A warp to a token.

{"block_dim": $THREADS, "items_per_thread": $ITEMS, "dtype": "float32", "group": "warp", "primitives": [
  {"op": "load", "symbol": "load", "addressing": "group", "with": ["valid_items"]},
  {"op": "topk", "symbol": "best", "sorted": true, "value_dtype": "int32", "with": ["valid_items"]},
  {"op": "store", "symbol": "store_scores", "addressing": "group", "with": ["valid_items"]},
  {"op": "store", "symbol": "store_experts", "addressing": "group", "dtype": "int32", "memory_dtype": "int64",
   "with": ["valid_items"]}]}
*/
#include "shape.h"
#include <coop.h>

constexpr int K = 8;

extern "C" __global__ void routing(const float *logits, float *top_scores, long long *top_experts, int tokens,
                                   int experts)
{
    long long token = (long long)blockIdx.x * (THREADS / 32) + threadIdx.x / 32;
    if (token >= tokens)
        return;
    float scores[ITEMS] = {};
    int numbers[ITEMS];
    for (int i = 0; i < ITEMS; i++)
        numbers[i] = threadIdx.x % 32 * ITEMS + i;
    load(logits + token * experts, scores, experts);
    best(scores, numbers, K, experts);
    store_scores(top_scores + token * K, scores, K);
    store_experts(top_experts + token * K, numbers, K);
}
