"""The gallery in Numba. The first five work on rows of any width, and are called with no grid and no block.

The others work on tiles, of their threads x `n` items. There Numba computes Python's numbers in 64 bits, so
constants are wrapped in float32 and int32.
"""

from typing import NamedTuple

from numba import cuda
from numpy import float32, inf, int32, int64, uint32

import coopclient as coop

block = coop.this_block()


@coop.jit
def softmax(source, out):
    row = coop.this_row(source)
    x = coop.load(row, source)
    e = coop.exp(x - coop.reduce(row, x, binary_op="max"))
    coop.store(row, out, e / coop.sum(row, e))


@coop.jit
def rms_norm(source, weights, out, epsilon):
    row = coop.this_row(source)
    x, weight = coop.load(row, source), coop.load(row, weights)
    scale = coop.rsqrt(coop.sum(row, x * x) / row.length + epsilon)
    coop.store(row, out, x * scale * weight)


@coop.jit
def layer_norm(source, weights, biases, out, epsilon):
    row = coop.this_row(source)
    x, weight, bias = coop.load(row, source), coop.load(row, weights), coop.load(row, biases)
    x = x - coop.sum(row, x) / row.length
    scale = coop.rsqrt(coop.sum(row, x * x) / row.length + epsilon)
    coop.store(row, out, x * scale * weight + bias)


@coop.jit
def argmax(source, out):
    row = coop.this_row(source)
    coop.store(row, out, coop.argmax(row, coop.load(row, source)))


@coop.jit
def recurrence(factors, terms, out):
    """h[t] = a[t] h[t - 1] + b[t] along each row."""
    row = coop.this_row(factors)
    steps = coop.load(row, factors), coop.load(row, terms)
    _, h = coop.inclusive_scan(row, steps, scan_op=lambda f, g: (f[0] * g[0], f[1] * g[0] + g[1]))
    coop.store(row, out, h)


@coop.jit
def routing(logits, top_scores, top_experts, n):
    """Each token's 8 best experts, the best first. A warp to a token."""
    warp, experts = coop.this_warp(), logits.shape[1]
    token = warp.rank_as(uint32, "grid")
    if token >= logits.shape[0]:
        return
    scores, numbers = coop.ThreadData(n), coop.ThreadData(n, int32)
    for i in range(n):
        numbers[i] = warp.rank() * n + i
    coop.load(warp, logits[token], scores, addressing="group", valid_items=experts, oob_default=0)
    scores, numbers = coop.topk_max_pairs(warp, scores, numbers, k=8, sorted=True, valid_items=experts)
    coop.store(warp, top_scores[token], scores, addressing="group", valid_items=8)
    coop.store(warp, top_experts[token], numbers, addressing="group", valid_items=8)


@cuda.jit(device=True)
def uniform(counter):
    counter = uint32(uint32(counter ^ counter >> uint32(16)) * uint32(0x7FEB352D))
    counter = uint32(uint32(counter ^ counter >> uint32(15)) * uint32(0x846CA68B))
    return (float32(uint32(counter >> uint32(9))) + float32(0.5)) * float32(2.0**-23)


@cuda.jit(device=True)
def mass_above(group, x, floor, top):
    weights = coop.ThreadData(len(x), float32)
    for i in range(len(x)):
        weights[i] = cuda.libdevice.fast_expf(x[i] - top) if x[i] > floor else float32(0)
    return coop.sum(group, weights)


@coop.jit
def top_p(logits, tokens, p, seed, n):
    """8 blocks to a row. The best score with Gumbel noise is a sample, if it is inside the nucleus."""
    cluster = coop.this_cluster(8)
    row, floor = cuda.blockIdx.x // cluster.count("block"), float32(-inf)
    x, scores = coop.ThreadData(n), coop.ThreadData(n, float32)
    coop.load(cluster, logits[row], x, valid_items=logits.shape[1], oob_default=floor)
    top = coop.reduce(cluster, x, binary_op="max")
    nucleus = float32(p) * mass_above(cluster, x, floor, top)
    for i in range(n):
        scores[i] = uniform(uint32(seed + cuda.grid(1) * n + i))
    for i in range(n):
        scores[i] = x[i] - cuda.libdevice.fast_logf(-cuda.libdevice.logf(scores[i]))
    while True:
        for i in range(n):
            scores[i] = scores[i] if x[i] > floor else float32(-inf)
        token = coop.argmax(cluster, scores)
        floor = logits[row, token]
        if floor >= top or mass_above(cluster, x, floor, top) < nucleus:
            break
    if cluster.rank() == 0:
        tokens[row] = token


@coop.jit
def sort_rows(source, out, indices, n):
    row, width = cuda.blockIdx.x, source.shape[1]
    keys, places = coop.ThreadData(n), coop.ThreadData(n, int32)
    for i in range(n):
        places[i] = block.rank() * n + i
    coop.load(block, source[row], keys, valid_items=width, oob_default=0)
    keys, places = coop.sort_pairs(block, keys, places, valid_items=width)
    coop.store(block, out[row], keys, valid_items=width)
    coop.store(block, indices[row], places, valid_items=width)


@cuda.jit(device=True)
def take_tile(state, size, n):
    """Its number, its first item, and how many it has."""
    tile = coop.next_tile(block, state)
    first = tile * block.count() * n
    return tile, first, min(size - first, block.count() * n)


@coop.jit
def scan(state, source, out, n):
    """An inclusive sum of a whole array, in one pass."""
    tile, first, valid = take_tile(state, len(source), n)
    x, total = coop.ThreadData(n), coop.ThreadData(1)
    coop.load(block, source, x, offset=first, valid_items=valid, oob_default=0)
    x = coop.inclusive_sum(block, x, aggregate_output=total)
    before = coop.grid_prefix(block, state, tile, total[0])
    for i in range(n):
        x[i] += before
    coop.store(block, out, x, offset=first, valid_items=valid)


@coop.jit(launch_bounds=(256, 6))  # so that some blocks can load while others wait for their prefixes
def compact(state, source, out, kept, n):
    """Keeps an array's positive items, in order, in one pass."""
    tile, first, valid = take_tile(state, len(source), n)
    x, positive = coop.ThreadData(n), coop.ThreadData(n)
    coop.load(block, source, x, offset=first, valid_items=valid, oob_default=0)
    for i in range(n):
        positive[i] = x[i] > float32(0)
    x, count = coop.select(block, x, positive)
    before = coop.grid_prefix(block, state, tile, count, dtype=int64)
    coop.store(block, out, x, offset=before, valid_items=count)
    if first + valid == len(source) and block.rank() == 0:
        kept[0] = before + count


class Runs(NamedTuple):
    ended: int64
    open_sum: float32  # of the run that goes on


def join_runs(a, b):
    return Runs(a.ended + b.ended, b.open_sum if b.ended else a.open_sum + b.open_sum)


@coop.jit(launch_bounds=(512, 2))
def reduce_by_key(state, in_keys, in_values, out_keys, out_sums, runs, n):
    """Sums the values of each run of equal keys, in one pass. A tile writes the runs that end in it."""
    tile, first, valid = take_tile(state, len(in_keys), n)
    keys, sums, last = coop.ThreadData(n), coop.ThreadData(n), coop.ThreadData(1, float32)
    coop.load(block, in_keys, keys, offset=first, valid_items=valid, oob_default=0)
    coop.load(block, in_values, sums, offset=first, valid_items=valid, oob_default=0)
    end = first + valid
    goes_on = end < len(in_keys) and in_keys[end - 1] == in_keys[end]
    keys, sums, count = coop.reduce_by_key(block, keys, sums, valid_items=valid, aggregate_output=last)
    mine = Runs(int64(count - goes_on), last[0] if goes_on else float32(0))
    before = coop.grid_prefix(block, state, tile, mine, scan_op=join_runs, initial_value=(0, 0))
    if block.rank() == 0:
        sums[0] += before.open_sum
    coop.store(block, out_keys, keys, offset=before.ended, valid_items=mine.ended)
    coop.store(block, out_sums, sums, offset=before.ended, valid_items=mine.ended)
    if end == len(in_keys) and block.rank() == 0:
        runs[0] = before.ended + mine.ended
