"""The gallery in Numba. Those that call this_row work on rows of any width, with no grid and no block.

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
def cross_entropy(logits, labels, losses, gradients, scale):
    """Each row's loss, and its gradient times `scale`. A negative label is ignored. It may work in place."""
    row = coop.this_row(logits)
    x, label = coop.load(row, logits), coop.load(row, labels, dtype=int32, per_row=True)
    total, picked = coop.logsumexp(row, x), coop.take(row, x, max(label, 0))
    coop.store(row, losses, coop.where(label < 0, 0, total - picked))
    excess = coop.exp(x - total) - (row.columns() == label)
    coop.store(row, gradients, excess * coop.where(label < 0, 0, float32(scale)))


@coop.jit
def rms_norm_backward(source, weights, out_gradients, gradients, weight_gradients, epsilon):
    row = coop.this_row(source)
    x, dy, weight = coop.load(row, source), coop.load(row, out_gradients), coop.load(row, weights)
    weighted = dy * weight
    squares, overlap = coop.sum(row, (x * x, x * weighted))
    scale = coop.rsqrt(squares / row.length + epsilon)
    normal = x * scale
    coop.store(row, gradients, (weighted - normal * (overlap * scale / row.length)) * scale)
    coop.store(row, weight_gradients, dy * normal, operator="sum")


@coop.jit
def add_rms_norm_float8(source, residual, weights, out, scales, epsilon):
    """Adds to the residual, and gives its norm in float8_e4m3fn, with a scale for each token."""
    row = coop.this_row(source)
    x, weight = coop.load(row, source) + coop.load(row, residual), coop.load(row, weights)
    coop.store(row, residual, x)
    norm = coop.rsqrt(coop.sum(row, x * x) / row.length + epsilon)
    scale = coop.maximum(coop.reduce(row, abs(x * weight), binary_op="max") * norm / 448, 1e-12)
    coop.store(row, scales, scale)
    coop.store(row, out, x * weight * (norm / scale), memory_dtype="float8_e4m3fn")


@coop.jit
def float8_by_groups(source, out, scales):
    """A row is a group, so view the arrays as (tokens, groups, 128)."""
    row = coop.this_row(source)
    x = coop.load(row, source)
    scale = coop.maximum(coop.reduce(row, abs(x), binary_op="max") / 448, 1e-12)
    coop.store(row, scales, scale)
    coop.store(row, out, x / scale, memory_dtype="float8_e4m3fn")


@coop.jit
def mxfp4(source, out, scales):
    """A row is a block, so view the source as (..., 32), and `out` as (..., 16)."""
    row = coop.this_row(source)
    x = coop.load(row, source)
    top = coop.maximum(coop.reduce(row, abs(x), binary_op="max"), 2.0**-125)
    # The standard's scale: the greatest item's power of two, over that of float4's greatest.
    exponent = (cuda.libdevice.float_as_int(float32(top)) >> 23) - 2
    coop.store(row, scales, cuda.libdevice.int_as_float(int32(exponent << 23)), memory_dtype="float8_e8m0fnu")
    inverse = cuda.libdevice.int_as_float(int32(254 - exponent << 23))
    coop.store(row, out, x * inverse, memory_dtype="float4_e2m1fn_x2")


@coop.jit
def top_k(source, values, indices, k):
    row = coop.this_row(source)
    best, columns = coop.topk(row, coop.load(row, source), k)
    coop.store(row, values, best)
    coop.store(row, indices, columns)


@coop.jit
def sample_top_k(logits, uniforms, tokens, temperature, k, p):
    """Samples from the fewest of the best k that have over `p` of the mass. `uniforms` are in [0, 1)."""
    row = coop.this_row(logits)
    x, columns = coop.topk(row, coop.load(row, logits), k)
    share = coop.exp(x / temperature - coop.logsumexp(row, x / temperature))
    before = coop.exclusive_sum(row, share)
    is_kept = (before <= p) & (share > 0)
    point = coop.load(row, uniforms, per_row=True) * coop.sum(row, coop.where(is_kept, share, 0))
    place = coop.sum(row, is_kept & (before <= point)) - 1
    coop.store(row, tokens, coop.take(row, columns, max(place, 0)))


@cuda.jit(device=True)
def mix(word):
    word = uint32(uint32(word ^ word >> uint32(16)) * uint32(0x7FEB352D))
    word = uint32(uint32(word ^ word >> uint32(15)) * uint32(0x846CA68B))
    return uint32(word ^ word >> uint32(16))


@cuda.jit(device=True)
def uniform(counter):
    return (float32(uint32(mix(counter) >> uint32(9))) + float32(0.5)) * float32(2.0**-23)


def gumbel(column, stream):
    return -cuda.libdevice.fast_logf(
        -cuda.libdevice.logf(uniform(uint32(uint32(column) * uint32(stream | 1) + stream)))
    )


@coop.jit
def sample_top_p(logits, tokens, temperature, p, seed):
    """With no k and no sort. The best score with Gumbel noise is a sample, if it is inside the nucleus."""
    row = coop.this_row(logits)
    x, columns = coop.load(row, logits) * (1 / temperature), row.columns()
    scores = x + coop.map(gumbel, columns, mix(uint32(mix(uint32(seed)) + row.index)))
    total, floor, mass, token = coop.logsumexp(row, x), float32(-inf), float32(inf), int64(0)
    while mass > max(p, 0):
        token = coop.argmax(row, coop.where(x > floor, scores, -inf))
        floor = coop.take(row, x, token)
        mass = coop.sum(row, coop.where(x > floor, coop.exp(x - total), 0))
    coop.store(row, tokens, token)


@cuda.jit(device=True)
def count_experts(experts, first, end):
    """Of the tokens from `first` up to `end`, how many went to this thread's expert."""
    count, chosen = int32(0), coop.ThreadData(32, int32)
    for start in range(first, end, 256 * 32):
        coop.load(
            block, experts, chosen, offset=start, valid_items=min(end - start, 256 * 32), oob_default=-1
        )
        count = int32(count + coop.histogram(block, chosen, bins=256)[0])
    return count


@coop.jit
def align_experts(experts, tokens, block_experts, total, size, n):
    """Lists tokens by expert, each one's padded to blocks of `size`. A thread to each of 256 experts."""
    rank, length = block.rank(), len(experts)
    first, end = min(cuda.blockIdx.x * 256 * n, length), min((cuda.blockIdx.x + 1) * 256 * n, length)
    earlier, mine = count_experts(experts, 0, first), count_experts(experts, first, end)
    count = earlier + mine + count_experts(experts, end, length)
    padded = int32((count + size - 1) // size * size)
    start, shifts = coop.exclusive_sum(block, padded), cuda.shared.array(256, int32)
    shifts[rank] = start + earlier - coop.exclusive_sum(block, mine)
    keys, numbers = coop.ThreadData(n, uint32), coop.ThreadData(n, int32)
    coop.load(block, experts, keys, offset=first, oob_default=256)
    for i in range(n):
        keys[i], numbers[i] = min(keys[i], uint32(256)), first + rank * n + i
    keys, numbers = coop.radix_sort_pairs(block, keys, numbers, end_bit=9)
    for i in range(n):
        if keys[i] < 256:
            tokens[shifts[keys[i]] + rank * n + i] = numbers[i]
    for place in range(count + cuda.blockIdx.x, padded, cuda.gridDim.x):
        tokens[start + place] = length
    for place in range(cuda.blockIdx.x * size, padded, cuda.gridDim.x * size):
        block_experts[(start + place) // size] = rank
    if first == 0 and rank == 255:
        total[0] = start + padded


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
