"""Kernels in both Numbas, against NumPy. Without a GPU they are only compiled and linked."""

import math
import operator

import coopclient as coop
import numpy as np
import pytest
from frontends import integers, ran
from numpy.testing import assert_array_equal as same

pytestmark = [pytest.mark.compiler_bound, pytest.mark.either_numba]


def striped(tile, threads):
    """Each thread's striped items, thread after thread."""
    return tile.reshape(-1, threads).T.ravel()


def test_a_partial_tile_is_copied_and_summed_at_each_launch_shape(numba):
    @numba.cuda.jit
    def kernel(source, destination, count, totals):
        block = coop.this_block()
        items = coop.ThreadData(2, dtype=np.int32)
        coop.load(block, source, items, valid_items=count, oob_default=0)
        total = coop.sum(block, items)
        coop.store(block, destination, items, valid_items=count)
        totals[block.rank()] = total

    source, runs = integers(256), []
    for block, threads, count in ((128, 128, 201), ((8, 3, 2), 48, 96), (128, 128, 0)):
        destination, totals = np.full(256, -1, np.int32), np.full(threads, -1, np.int32)
        numba.launch(kernel, block, source, destination, count, totals)
        runs.append((count, destination, totals))
    ran()
    for count, destination, totals in runs:
        same(destination[:count], source[:count])
        same(destination[count:], -1)
        same(totals, source[:count].sum())


def test_a_running_prefix_is_carried_over_tiles(numba):
    @numba.cuda.jit
    def kernel(source, destination, tile_sums):
        block = coop.this_block()
        scratch = coop.TempStorage()
        items = coop.ThreadData(4)
        prefix = coop.ThreadData(1, source.dtype)
        aggregate = coop.ThreadData(1, source.dtype)
        prefix[0] = 7
        for start in range(0, len(source), 4 * block.count()):
            count = min(len(source) - start, 4 * block.count())
            coop.load(
                block,
                source,
                items,
                algorithm="warp_transpose",
                offset=start,
                valid_items=count,
                temp_storage=scratch,
            )
            items = coop.exclusive_sum(
                block,
                items,
                running_prefix=prefix,
                aggregate_output=aggregate,
                valid_items=count,
                temp_storage=scratch,
            )
            coop.store(block, destination[start:], items, algorithm="transpose", valid_items=count)
            tile_sums[start // 256] = aggregate[0]

    source = integers(1000, -(2**40), 2**40, np.int64)
    destination, tile_sums = np.zeros_like(source), np.zeros(4, np.int64)
    numba.launch(kernel, 64, source, destination, tile_sums)
    ran()
    same(destination, 7 + np.cumsum(source) - source)
    same(tile_sums, np.add.reduceat(source, [0, 256, 512, 768]))


def test_pairs_are_sorted_stably_and_the_inputs_kept(numba):
    cuda = numba.cuda

    def by_last_digit(a, b):
        return a % 10 < b % 10

    @numba.cuda.jit
    def kernel(source, out_keys, out_values):
        block = coop.this_block()
        keys = coop.ThreadData(3)
        values = cuda.local.array(3, np.float64)
        coop.load(block, source, keys)
        for i in range(3):
            values[i] = 3 * block.rank() + i
        sorted_keys, sorted_values = coop.radix_sort_pairs(block, keys, values, descending=True)
        coop.store(block, out_keys[0], sorted_keys)
        coop.store(block, out_values[0], sorted_values)
        sorted_keys, sorted_values = coop.merge_sort_pairs(block, keys, values, compare_op=by_last_digit)
        coop.store(block, out_keys[1], sorted_keys)
        coop.store(block, out_values[1], sorted_values)

    source = integers(192, 0, 50)
    keys, values = np.zeros((2, 192), np.int32), np.zeros((2, 192))
    numba.launch(kernel, 64, source, keys, values)
    ran()
    for row, order in enumerate(np.argsort(by, kind="stable") for by in (-source, source % 10)):
        same(keys[row], source[order])
        same(values[row], order)


def compose(f, g):
    """Affine maps modulo 2**16, as scale << 16 | shift. They do not commute."""
    scale = (f >> 16) * (g >> 16) & 0xFFFF
    return scale << 16 | ((f & 0xFFFF) * (g >> 16) + (g & 0xFFFF)) & 0xFFFF


def test_python_functions_are_operators(numba):
    @numba.cuda.jit(device=True)
    def further_from_zero(a, b):
        return b if abs(b) > abs(a) else a

    @numba.cuda.jit
    def kernel(maps, numbers, out):
        block = coop.this_block()
        t = block.rank()
        out[0, t] = coop.reduce(block, maps[t], binary_op=compose)
        out[1, t] = coop.inclusive_scan(block, maps[t], scan_op=compose)
        out[2, t] = coop.reduce(block, numbers[t], binary_op=further_from_zero)
        out[3, t] = coop.reduce(block, numbers[t], binary_op=lambda a, b: b, valid_items=50)
        out[4, t] = coop.exclusive_scan(block, numbers[t], scan_op=max, initial_value=-5)

    maps, numbers = integers(96, 0, 2**32, np.int64) | 1 << 16, integers(96).astype(np.float32)
    out = np.zeros((5, 96), np.int64)
    numba.launch(kernel, 96, maps, numbers, out)
    ran()
    scanned = np.frompyfunc(compose, 2, 1).accumulate(maps.astype(object)).astype(np.int64)
    same(out[0], scanned[-1])
    same(out[1], scanned)
    same(out[2], numbers[np.abs(numbers).argmax()])
    same(out[3], numbers[49])
    same(out[4], np.maximum.accumulate([-5, *numbers[:-1]]))


def test_records_take_a_custom_operator(numba):
    pair = np.dtype([("value", np.float32), ("index", np.int32)], align=True)

    def larger(a, b):
        return b if b["value"] > a["value"] else a

    @numba.cuda.jit
    def kernel(source, out):
        items = coop.ThreadData(2)
        coop.load(coop.this_block(), source, items)
        out[0] = coop.reduce(coop.this_block(), items, binary_op=larger)["index"]

    source, out = np.zeros(128, pair), np.zeros(1, np.int32)
    source["value"], source["index"] = integers(128, 0, 40), np.arange(128)
    numba.launch(kernel, 64, source, out)
    ran()
    assert out[0] == source["value"].argmax()


def test_warps_logical_warps_and_threads(numba):
    @numba.cuda.jit
    def kernel(source, out):
        eight = coop.this_warp().group_by(8)
        t = coop.this_block().rank()
        items = coop.ThreadData(2)
        coop.load(eight, source, items, algorithm="transpose")
        coop.store(eight, out[0], coop.merge_sort_keys(eight, items, compare_op=operator.gt))
        coop.store(coop.this_warp(), out[1], coop.inclusive_sum(coop.this_warp(), items))
        eight.sync()
        out[2, t] = coop.reduce(coop.this_thread(), items, binary_op="min")
        out[3, t] = coop.reduce_batched(coop.this_warp().group_by(2), items)[0]
        out[4, t] = eight.rank() + 100 * eight.count()

    source, out = integers(128), np.zeros((5, 128), np.int32)
    numba.launch(kernel, (16, 4), source, out)
    ran()
    same(out[0], -np.sort(-source.reshape(8, 16)).ravel())
    same(out[1], source.reshape(2, 64).cumsum(1).ravel())
    same(out[2, :64], source.reshape(64, 2).min(1))
    same(out[3, :64], source.reshape(32, 2, 2).sum(1).ravel())
    same(out[4, :64], np.arange(64) % 8 + 800)


def test_rearranging_and_neighbours(numba):
    @numba.cuda.jit
    def kernel(source, out):
        block = coop.this_block()
        items = coop.ThreadData(2)
        coop.load(block, source, items)
        coop.store(block, out[0], coop.exchange(block, items, mode="blocked_to_striped"), algorithm="direct")
        ranks = coop.radix_rank(block, items, radix_bits=2, begin_bit=1)
        coop.store(block, out[1], coop.exchange(block, items, mode="scatter_to_blocked", ranks=ranks))
        coop.store(block, out[2], coop.adjacent_difference(block, items, predecessor=3))
        heads, tails = coop.discontinuity(block, items, mode="heads_and_tails")
        coop.store(block, out[3], heads)
        coop.store(block, out[4], tails)
        coop.store(block, out[5], coop.shuffle(block, items[0], mode="rotate", distance=-1))
        first = items[0]
        for _ in range(3):
            items = coop.shuffle(block, items, mode="down")
            out[5, 32 + block.rank()] = first  # an item of the last turn, unlike its array, may be kept
            first = items[0]
        coop.store(block, out[6], items)

    source, out = integers(64, 0, 8), np.zeros((7, 64), np.int32)
    numba.launch(kernel, 32, source, out)
    ran()
    same(out[0], striped(source, 32))
    same(out[1], source[np.argsort(source >> 1, kind="stable")])
    same(out[2], np.diff(source, prepend=3))
    same(out[3], np.diff(source, prepend=-1) != 0)
    same(out[4], np.diff(source, append=-1) != 0)
    same(out[5, :32], np.roll(source[::2], 1))
    same(out[5, 32:], [*source[2::2], source[-1]])
    same(out[6], [*source[3:], *[source[-1]] * 3])


def test_selecting_counting_and_decoding(numba):
    @numba.cuda.jit
    def kernel(source, lengths, out, places, totals):
        block = coop.this_block()
        scratch = coop.TempStorage(sharing="exclusive", auto_sync=False)
        items = coop.ThreadData(2)
        runs = coop.ThreadData(2)
        offsets = coop.ThreadData(3, np.uint64)
        coop.load(block, source, items)
        coop.load(block, lengths, runs)
        coop.store(block, out[0], coop.topk_min_keys(block, items, k=5, temp_storage=scratch), valid_items=5)
        counts = coop.histogram(block, items, bins=40, counter_dtype=np.int32, temp_storage=scratch)
        coop.store(block, out[1], counts, algorithm="striped", valid_items=40)
        total = coop.ThreadData(1, np.uint64)
        decoded = coop.run_length_decode(
            block,
            items,
            runs,
            decoded_items_per_thread=3,
            offset=4,
            relative_offsets=offsets,
            total_decoded_size=total,
            temp_storage=scratch,
        )
        coop.store(block, out[2], decoded)
        coop.store(block, places, offsets)
        totals[0] = total[0]

    source, lengths = integers(64, 0, 40), integers(64, 2, 5, np.uint32)
    out, places, totals = np.zeros((3, 96), np.int32), np.zeros(96, np.uint64), np.zeros(1, np.uint64)
    numba.launch(kernel, 32, source, lengths, out, places, totals)
    ran()
    same(np.sort(out[0, :5]), np.sort(source)[:5])
    same(out[1, :40], np.bincount(source, minlength=40))
    same(out[2], np.repeat(source, lengths)[4:100])
    same(places, np.concatenate([np.arange(length) for length in lengths])[4:100])
    assert totals[0] == lengths.sum()


def test_narrow_wide_and_complex_dtypes(numba):
    cuda = numba.cuda

    @cuda.jit(device=True)
    def total(group, source, destination, fill):
        items = coop.ThreadData(2)
        coop.load(group, source, items, valid_items=40, oob_default=fill)
        coop.store(group, destination, coop.sum(group, items))

    @cuda.jit
    def kernel(a, b, c, d, flags):
        block = coop.this_block()
        total(block, a, a[64:], -1)
        total(block, b, b[64:], 0.5)
        total(block, c, c[64:], 1)
        total(block, d, d[64:], 2**40)
        flags[64] = coop.reduce(block, flags[block.rank()], binary_op="bit_or")

    arrays = [integers(96, 0, 4, dtype) for dtype in (np.int8, np.float16, np.complex64, np.uint64)]
    arrays[2] *= 1 + 2j
    flags = np.arange(65) == 17
    numba.launch(kernel, 32, *arrays, flags)
    ran()
    for array, fill in zip(arrays, (-1, 0.5, 1, 2**40), strict=True):
        same(array[64:], array[:40].sum().item() + 24 * fill)
    assert flags[64]


WEIGHTS = np.arange(4, dtype=np.int32)
PER_THREAD = 1


def test_the_rest_of_a_kernel_is_left_to_numba(numba):
    cuda = numba.cuda

    @cuda.jit("int8(int32)", device=True)
    def narrow_total(value):
        return coop.sum(coop.this_block(32), value)

    @cuda.jit(device=True)
    def loaded(source):
        items = coop.ThreadData(2 * PER_THREAD)
        coop.load(coop.this_warp(), source, items)
        return items, source[0]

    @cuda.jit("void(int32[::1], int64[:, ::1])")
    def kernel(source, out):
        t, block = cuda.grid(1), coop.this_block(block_dim=32)

        def weighted(value):
            return value * WEIGHTS[t % 4]

        items, first = loaded(source)
        staged = cuda.shared.array(64, np.int32)
        coop.store(block, staged, items)
        block.sync()
        total, turns = 0, 0
        while turns < 2:
            total = coop.sum(block, total + weighted(staged[63 - t]))
            turns += 1
        if first > 1000:
            print("out of range", first)
        out[0, t] = total
        out[1, t] = coop.exclusive_sum(coop.this_warp(), cuda.laneid)
        out[2, t] = narrow_total(items[0])

    source, out = integers(64), np.zeros((3, 32), np.int64)
    numba.launch(kernel, 32, source, out)
    ran()
    same(out[0], 33 * (source[:31:-1] * np.tile(WEIGHTS, 8)).sum())
    same(out[1], np.arange(32) * np.arange(-1, 31) // 2)
    # numba-cuda-mlir ignores a device function's stated return type, with or without coop.
    same(out[2], source[::2].sum().astype(np.int8 if numba.name == "numba-cuda" else np.int32))


def test_bfloat16(numba):
    bfloat16 = numba.types.bfloat16

    @numba.cuda.jit
    def kernel(data):
        items = coop.ThreadData(1, bfloat16)
        items[0] = bfloat16(data[coop.this_block().rank()])
        data[coop.this_block().rank()] = np.float32(coop.inclusive_sum(coop.this_block(), items)[0])

    source = integers(32, -4, 5, np.float32)
    data = source.copy()
    numba.launch(kernel, 32, data)
    ran()
    same(data, source.cumsum())


def test_scratch_over_the_static_limit_is_dynamic(numba):
    @numba.cuda.jit
    def kernel(source, out):
        block = coop.this_block()
        rank = coop.radix_rank(block, source[block.rank()], radix_bits=8, temp_storage=coop.TempStorage())
        out[rank] = source[block.rank()]

    source, out = integers(128, 0, 256, np.uint32), np.zeros(128, np.uint32)
    numba.launch(kernel, 128, source, out, shared=70_000 if numba.name == "numba-cuda" else 0)
    ran()
    same(out, np.sort(source))


def test_declared_primitives_are_called_with_their_parameters(numba):
    cuda, shape = numba.cuda, {"dtype": np.int32, "block_dim": 64, "items_per_thread": 2, "arch": "sm_75"}
    load = coop.declare("load", with_=["valid_items", "oob_default"], **shape)
    scan = coop.declare("inclusive_scan", operator=lambda a, b: a ^ b, storage="caller", **shape)
    total = coop.declare("sum", storage="caller", **shape)
    size, alignment = scan.temp_storage_bytes, max(scan.temp_storage_alignment, 8)

    @cuda.jit(link=load.files + scan.files)
    def kernel(source, out):
        scratch = cuda.shared.array(size, np.uint8, alignment=alignment)
        items = cuda.local.array(2, np.int32)
        result = cuda.local.array(1, np.int32)
        load(source, items, 100, oob_default=1)
        total(coop.TempStorage(), items, result)
        scan(scratch, items, items)
        out[0, cuda.threadIdx.x] = items[1]
        out[1, cuda.threadIdx.x] = result[0]

    source, out = integers(100), np.zeros((2, 64), np.int32)
    numba.launch(kernel, 64, source, out)
    ran()
    padded = np.append(source, [1] * 28)
    same(out[0], np.bitwise_xor.accumulate(padded)[1::2])
    same(out[1], padded.sum())


@pytest.mark.parametrize(
    "options", [{"lto": False}, {"lineinfo": True}, {"debug": True, "opt": False}], ids=min
)
def test_kernels_built_for_debuggers_and_profilers(numba, options):
    @numba.cuda.jit(**options)
    def kernel(data):
        block = coop.this_block(block_dim=64)
        data[block.rank()] = coop.inclusive_scan(block, data[block.rank()], scan_op=compose)

    maps = integers(64, 0, 2**32, np.int64) | 1 << 16
    data = maps.copy()
    numba.launch(kernel, 64, data)
    ran()
    same(data, np.frompyfunc(compose, 2, 1).accumulate(maps.astype(object)))


def test_an_operator_keeps_its_signature(numba):
    @numba.cuda.jit("float64(float64, float64)", device=True)
    def hypotenuse(a, b):
        return math.sqrt(a * a + b * b)

    @numba.cuda.jit
    def kernel(data):
        data[0] = coop.reduce(coop.this_block(), data[coop.this_block().rank()], binary_op=hypotenuse)

    data = np.full(64, 1e25, np.float32)
    numba.launch(kernel, 64, data)
    ran()
    assert data[0] == pytest.approx(8e25)


def test_device_functions_of_one_factory_keep_their_own_operators(numba):
    def folding(combine):
        @numba.cuda.jit("int32(int32)", device=True)
        def fold(value):
            return coop.reduce(coop.this_block(32), value, binary_op=combine)

        return fold

    either, both = folding(lambda a, b: a | b), folding(lambda a, b: a & b)

    @numba.cuda.jit
    def kernel(data):
        mine = data[cuda.threadIdx.x]
        data[32], data[33] = either(mine), both(mine)

    cuda, data = numba.cuda, np.arange(64, 98, dtype=np.int32)
    numba.launch(kernel, 32, data)
    ran()
    same(data[32:], [95, 64])


TILE = np.int64(256)


def test_constants_and_views_as_people_write_them(numba):
    @numba.cuda.jit
    def kernel(qkv, n, fields, out):
        block = coop.this_block()
        items = coop.ThreadData(max(TILE // 64, 1))
        coop.load(block, qkv[:, :n][1], items, valid_items=n, oob_default=0)
        coop.store(block, out[0][::-1], items)
        coop.load(block, fields.b, items, offset=2)
        coop.store(block, out[1], items)
        out[2, 0] = coop.sum(block, items, dtype=out.dtype)

    qkv, out = integers(600).reshape(2, 300), np.zeros((3, 128), np.int64)
    fields = integers(260).view([("a", "i4"), ("b", "i4")])
    numba.launch(kernel, 32, qkv, 100, fields, out)
    ran()
    same(out[0, ::-1], [*qkv[1, :100], *[0] * 28])
    same(out[1], fields["b"][2:])
    assert out[2, 0] == fields["b"][2:].sum()


@pytest.mark.parametrize("plain", [True, False], ids=["cuda.jit", "coop.jit"])
def test_a_kernel_is_specialised_on_the_arguments_that_must_be_constant(numba, requests, plain):
    @(numba.cuda.jit if plain else numba.kernel)
    def kernel(data, n, width, descending):
        group = coop.this_warp().group_by(width)
        items = coop.load(group, data, coop.ThreadData(n))
        coop.store(group, data, coop.sort_keys(group, items, descending=descending))

    launches = [(2, 32, False), (3, 8, False), (2, 32, True), (2, 32, False), (3, 8, False)]
    arrays = [integers(32 * n) for n, _, _ in launches]
    for data, settings in zip(arrays, launches, strict=True):
        numba.launch(kernel, 32, data, *settings)
    assert len(requests) == 3
    ran()
    for data, (n, width, descending) in zip(arrays, launches, strict=True):
        same(
            data.reshape(-1, n * width),
            np.sort(integers(32 * n).reshape(-1, n * width))[:, :: -1 if descending else 1],
        )


def test_thread_data_is_an_array_to_any_function(numba):
    @numba.cuda.jit(device=True, inline="never")
    def doubled(items):
        for i in range(len(items)):
            items[i] *= 2
        return items

    @numba.cuda.jit
    def kernel(data):
        items = coop.load(coop.this_block(), data, coop.ThreadData(2))
        doubled(items)
        items[0] = items.sum()
        coop.store(coop.this_block(), data, items)

    data = np.arange(64, dtype=np.int32)
    numba.launch(kernel, 32, data)
    ran()
    same(data.reshape(32, 2).T, [8 * np.arange(32) + 2, 4 * np.arange(32) + 2])


def test_closures_are_read_when_the_call_is_made_also_in_helpers(numba):
    @numba.cuda.jit(device=True)
    def folded(value, modulus):
        return coop.reduce(coop.this_block(), value, binary_op=lambda a, b: (a + b) % modulus)

    @numba.cuda.jit
    def kernel(data, step):
        extra, pair, mine = 0, (step, data), coop.ThreadData(1, np.int32)
        mine[0] = 100

        def cost():
            return extra + mine[0]

        def join(a, b):
            return a + b + pair[0] * pair[1][3] + cost()

        extra = step * 10
        data[0] = coop.reduce(coop.this_block(), 0, binary_op=join)
        data[1], data[2] = folded(5, step), folded(5, step + 2)

    data = np.array([0, 0, 0, 2], np.int64)
    numba.launch(kernel, 32, data, 7)
    ran()
    same(data[:3], [31 * (70 + 14 + 100), 160 % 7, 160 % 9])
