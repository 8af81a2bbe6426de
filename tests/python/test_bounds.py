"""Loads and stores end with their arrays, in all three compilers."""

import coopclient as coop
import numpy as np
import pytest
from frontends import HAS_GPU, Guarded, integers, ran
from numpy.testing import assert_array_equal as same

pytestmark = [pytest.mark.compiler_bound, pytest.mark.either_numba]


def test_a_last_tile_ends_with_the_array_or_its_row(dsl):
    row = dsl.row

    @dsl.kernel
    def kernel(source, out, rows):
        block = coop.this_block()
        tile = block.rank("grid")
        items = coop.load(block, source, coop.ThreadData(4), offset=512 * tile, oob_default=-1)
        coop.store(block, row(out, 0), items, offset=512 * tile)
        coop.store(block, row(rows, 2 * tile), items)

    source = integers(1000, dtype=np.float32)
    out, rows = np.zeros((2, 1000), np.float32), np.zeros((4, 500), np.float32)
    dsl.launch(kernel, 128, source, out, rows, grid=2)
    ran()
    same(out, [source, np.zeros(1000)])
    same(rows, [source[:500], np.zeros(500), [*source[512:], *[-1] * 12], np.zeros(500)])


# A block's threads, items a thread, a dtype, the warps' width if they work apart, and two algorithms.
SHAPES = [
    (64, 4, np.int32, 0, "vectorize", "vectorize"),
    (96, 3, np.int8, 0, "transpose", "warp_transpose"),
    (64, 2, np.int64, 8, "striped", "striped"),
]


@pytest.mark.parametrize(("threads", "count", "dtype", "width", "loading", "storing"), SHAPES)
def test_no_byte_changes_outside_arrays_of_any_lengths(dsl, threads, count, dtype, width, loading, storing):
    block, tile = coop.this_block(), threads * count
    group = coop.this_warp().group_by(width) if width else block

    @dsl.kernel
    def kernel(source, copy, spaced, sums, kept, counts, length, shortest):
        items, flags = coop.ThreadData(count), coop.ThreadData(count, np.int32)
        for start in range(0, shortest, tile):
            coop.load(group, source, items, offset=start, oob_default=0, algorithm=loading)
            coop.store(group, copy, items, offset=start, algorithm=storing)
            coop.store(group, spaced, items, offset=start, algorithm=storing)
        coop.load(block, source, items, valid_items=min(length, tile))
        coop.store(block, sums, coop.inclusive_sum(block, items))
        coop.store(block, counts, coop.histogram(block, items, bins=100))
        for i in range(count):
            flags[i] = items[i] % 2
        coop.store(block, kept, coop.select(block, items, flags)[0])

    random = np.random.default_rng(threads + count)
    for _ in range(200 if HAS_GPU else 1):
        lengths = random.integers(2, random.choice([8, tile + 2, 3 * tile]), 6).tolist()
        source = random.integers(0, 100, lengths[0]).astype(dtype)
        arrays = [
            Guarded(source),
            *(Guarded(np.full(n, -1, dtype), step) for n, step in zip(lengths[1:3], (1, 3), strict=True)),
            *(Guarded(np.full(n, -1, np.int64)) for n in lengths[3:]),
        ]
        shortest = min(lengths[:3])
        dsl.launch_guarded(kernel, threads, *arrays, len(source), shortest)
        ran()
        first, copied = source[:tile], np.append(source, np.zeros(tile))[: -(-shortest // tile) * tile]
        wanted = [source, copied, copied, first.cumsum(), first[first % 2 == 1]]
        wanted.append(np.bincount(first, minlength=-(-100 // threads) * threads))
        for array, values in zip(arrays, wanted, strict=True):
            same(array.values, np.append(values, np.full(len(array.values), -1))[: len(array.values)])
