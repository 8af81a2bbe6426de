"""Kernels as NVIDIA's cuda.coop spells them, in all three compilers."""

import coopclient as coop
import numpy as np
import pytest
from frontends import integers, ran
from numpy.testing import assert_array_equal as same
from processes import run_python

pytestmark = [pytest.mark.compiler_bound, pytest.mark.either_numba]


def test_keywords_modes_and_defaults(dsl):
    row = dsl.row

    @dsl.kernel
    def kernel(source, out):
        block = coop.this_block()
        items, ranks = (
            coop.load(block, source, coop.ThreadData(2, dtype=np.int32)),
            coop.ThreadData(2, np.int64),
        )
        coop.store(block, row(out, 0), coop.scan(block, items))
        coop.store(block, row(out, 1), coop.scan(block, items, mode="inclusive", scan_op=np.minimum))
        coop.store(block, row(out, 2), coop.exchange(block, items))
        coop.store(block, row(out, 3), coop.shuffle(block, items, distance=1))
        coop.store(block, row(out, 4), coop.shuffle(block, items[0], mode="rotate"))
        coop.store(
            block,
            row(out, 5),
            coop.adjacent_difference(block, items, direction="right", tile_successor_item=1),
        )
        coop.store(block, row(out, 6), coop.discontinuity(block, items, tile_predecessor_item=-1))
        for i in range(2):
            ranks[i] = 63 - 2 * block.rank() - i
        scattered = coop.exchange(
            block, items, mode="scatter_to_striped_flagged", ranks=ranks, valid_flags=items
        )
        coop.store(block, row(out, 7), scattered, algorithm="striped")
        coop.store(
            block,
            row(out, 8),
            coop.radix_sort_keys(block, items, blocked_to_striped=True),
            algorithm="striped",
        )
        coop.store(block, row(out, 9), coop.merge_sort_keys(block, items, valid_items=50, oob_default=99))
        before = coop.ThreadData(1)
        coop.store(
            block,
            row(out, 10),
            coop.radix_rank_keys(block, items, begin_bit=1, end_bit=3, exclusive_digit_prefix=before),
        )
        coop.store(block, row(out, 11), before)
        coop.store(
            block, row(out, 12), coop.histogram(block, items, bins=9, bins_per_thread=2), algorithm="striped"
        )
        coop.store(
            block,
            row(out, 13),
            coop.reduce_batched(coop.this_warp(), items, binary_op="^", output_layout="blocked"),
        )

    source, out = integers(64, 1, 9), np.zeros((14, 64), np.int32)
    dsl.launch(kernel, 32, source, out)
    ran()
    digits = source >> 1 & 3
    same(out[0], source.cumsum() - source)
    same(out[1], np.minimum.accumulate(source))
    same(out[2], source.reshape(32, 2).T.ravel())
    same(out[3], [*source[1:], source[-1]])
    same(out[4, :32], np.roll(source[::2], -1))
    same(out[5], -np.diff(source, append=1))
    same(out[6], np.diff(source, prepend=-1) != 0)
    same(out[7], source[::-1])
    same(out[8], np.sort(source))
    same(out[9, :50], np.sort(source[:50]))
    same(out[10], np.argsort(np.argsort(digits, kind="stable")))
    same(out[11, :4], [(digits < digit).sum() for digit in range(4)])
    same(out[12], np.bincount(source, minlength=64))
    same(out[13, :2], np.bitwise_xor.reduce(source.reshape(32, 2)))


def test_runs_are_decoded_by_the_window_or_whole(dsl):
    @dsl.kernel
    def kernel(source, lengths, window, whole, places, totals):
        block = coop.this_block()
        values, runs = (
            coop.load(block, source, coop.ThreadData(2)),
            coop.load(block, lengths, coop.ThreadData(2)),
        )
        total, within = coop.ThreadData(1, np.uint32), coop.ThreadData(1, np.uint32)
        decoded = coop.run_length_decode(
            block,
            values,
            runs,
            decoded_items_per_thread=1,
            decoded_window_offset=3,
            total_decoded_size=total,
            relative_offsets=within,
        )
        coop.store(block, window, decoded)
        coop.store(block, window, within, offset=32)
        totals[0] = total[0]
        totals[1] = coop.run_length_decode_into(
            block,
            values,
            runs,
            whole,
            decoded_items_per_thread=3,
            destination_offset=2,
            relative_offsets=places,
            decoded_offset_dtype=np.uint32,
            temp_storage=coop.TempStorage(auto_sync=False),
        )

    source, lengths = integers(64), integers(64, 0, 9)
    window, totals = np.zeros(64, np.int32), np.zeros(2, np.uint32)
    whole, places = np.full(lengths.sum() + 3, -1, np.int32), np.zeros(lengths.sum() + 2, np.uint32)
    dsl.launch(kernel, 32, source, lengths, window, whole, places, totals)
    ran()
    decoded, within = np.repeat(source, lengths), np.concatenate([np.arange(length) for length in lengths])
    same(window, [*decoded[3:35], *within[3:35]])
    same(whole, [-1, -1, *decoded, -1])
    same(places[2:], within)
    same(totals, lengths.sum())


def test_a_decode_gives_items_and_marks_the_places_past_its_end(dsl):
    @dsl.kernel
    def kernel(late, out, places):
        block = coop.this_block()
        t, total, within = block.rank(), coop.ThreadData(1), coop.ThreadData(2)
        decoded = coop.run_length_decode(
            block, t, t % 3, decoded_items_per_thread=2, total_decoded_size=total, relative_offsets=within
        )
        out[0, t], out[1, t] = decoded[1], total[0]
        places[0, t] = within[1]
        coop.run_length_decode(
            block,
            t,
            t % 3,
            decoded_items_per_thread=2,
            decoded_window_offset=late[0],
            relative_offsets=within,
        )
        places[1, t] = within[0]

    @dsl.kernel
    def unpacks(out):
        items, total = coop.run_length_decode(coop.this_block(), out[0], out[1], decoded_items_per_thread=2)
        out[0] = items + total

    out, places = np.zeros((2, 32), np.int64), np.zeros((2, 32), np.int64)
    dsl.refuses("returns only the items", unpacks, 32, out[0])
    dsl.launch(kernel, 32, np.full(1, 2**63, np.uint64), out, places)
    ran()
    lengths = np.arange(32) % 3
    same(out[0, :15], np.repeat(np.arange(32), lengths)[1::2])
    same(out[1], 31)
    same(places[0], [*np.concatenate([np.arange(n) for n in lengths])[1::2], *[2**32 - 1] * 17])
    same(places[1], 2**32 - 1)


def test_made_items_reservations_odd_groups_and_signed_counts(dsl):
    row, hierarchy = dsl.row, coop.Hierarchy.current()

    @dsl.kernel
    def kernel(source, out):
        block, storage = coop.this_block(), coop.TempStorage()
        t, shared = block.rank(), storage.reserve(128, np.int32)
        a, b = coop.ThreadData(1), coop.ThreadData(1)
        coop.load(block, source, a)
        coop.load(block, source, b, offset=128)
        shared[127 - t] = a[0]
        items = coop.load(block, source, items_per_thread=2)
        coop.store(block, row(out, 0), coop.sort_keys(block, items, temp_storage=storage))
        storage.sync()
        out[1, t] = shared[t]
        out[2, t] = coop.histogram(block, a, bins=128)[0] - coop.histogram(block, b, bins=128)[0]
        three, five = block.group_by(3, exhaustive=False), coop.this_warp().group_by(5, exhaustive=False)
        of_warps, of_lanes = coop.sum(three, a), coop.sum(five, a)
        if three.is_member():
            out[3, t] = of_warps
        if five.is_member():
            out[4, t] = of_lanes
        coop.store(block, row(out, 5), coop.exclusive_sum(block, a, block_prefix_callback_op=lambda _: 7))
        coop.store(block, row(out, 6), coop.topk_max_keys(block, a, 4, begin_bit=3, end_bit=6))
        out[7, t] = hierarchy.implicit

    source, out = integers(256, 0, 128), np.full((8, 256), -1, np.int64)
    dsl.launch(kernel, 128, source, out)
    ran()
    a, b = source.reshape(2, 128)
    same(out[0], np.sort(source))
    same(out[1, :128], a[::-1])
    same(out[2, :128], np.bincount(a, minlength=128) - np.bincount(b, minlength=128))
    same(out[3, :128], [a[:96].sum()] * 96 + [-1] * 32)
    same(out[4, :128].reshape(4, 32)[:, :30], a.reshape(4, 32)[:, :30].reshape(4, 6, 5).sum(2).repeat(5, 1))
    same(out[5, :128], 7 + a.cumsum() - a)
    same(np.sort(out[6, :4] >> 3 & 7), np.sort(a >> 3 & 7)[-4:])
    same(out[7, :128], 1)


def test_declare_takes_the_factories_keywords(client):
    fold = coop.declare(
        "reduce", dtype=np.int32, threads_per_block=64, arch="sm_90", binary_op="max"
    ).function.request
    assert (fold["block_dim"], fold["operator"]) == ([64, 1, 1], "max")
    sort = coop.declare(
        "merge_sort", dtype=np.int32, threads_per_block=64, arch="sm_90", compare_op=lambda a, b: a > b
    )
    assert "symbol" in sort.function.request["comparator"]


def carry(state, aggregate):
    before = state[0]
    state[0] = before + aggregate
    return before


def test_a_callback_gives_a_scan_its_prefix(dsl):
    row, running = dsl.row, coop.StatefulFunction(carry, np.int32)

    @dsl.kernel
    def kernel(source, base, out):
        block = coop.this_block()
        items, state = coop.ThreadData(2, np.int32), coop.ThreadData(1, np.int32)
        state[0] = 5
        for start in range(0, 384, 128):
            coop.load(block, source, items, offset=start)
            coop.store(
                block, row(out, 0), coop.exclusive_sum(block, items, state, prefix_op=running), offset=start
            )
        coop.store(block, row(out, 1), coop.inclusive_sum(block, items, prefix_op=lambda total: base - total))

    source, out = integers(384), np.zeros((2, 384), np.int32)
    dsl.launch(kernel, 64, source, 9, out)
    ran()
    same(out[0], 5 + source.cumsum() - source)
    same(out[1, :128], 9 - source[256:].sum() + source[256:].cumsum())


QUALIFIED = """
import numpy as np, frontends, sys
import coopclient.numba_mlir as coop
assert "coopclient._numba.mlir" in sys.modules
from numba_cuda_mlir import cuda

@cuda.jit
def kernel(data):
    items = coop.local.array(1, np.int32)
    items[0] = 1
    data[0] = coop.sum(coop.this_block(), items)

data = np.zeros(1, np.int32)
frontends.open_numba("numba-cuda-mlir", setattr).launch(kernel, 32, data)
print(coop.__version__, data[0])
"""


def test_the_qualified_module_registers_as_it_is_imported(daemon, client):
    version, total = run_python(daemon, "-c", QUALIFIED).stdout.split()
    assert version == client.info()["version"]
    ran()
    assert total == "32"


# None of the test's own set-up may register the compiler.
UNREGISTERED = """
import {first}
import {second} as coop
import coopclient, frontends, numpy as np
name, coopclient.register = "{name}", lambda _: None
dsl = frontends.Cute() if name == "cutlass" else frontends.open_numba(name, setattr)
dsl.kernel = dsl.kernel if name == "cutlass" else dsl.cuda.jit

@dsl.kernel
def kernel(data):
    data[0] = coop.sum(coop.this_block(), 1)

data = np.zeros(1, np.int32)
dsl.launch(kernel, 32, data)
print(data[0])
"""


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("numba-cuda", "numba.cuda", "coopclient"),
        ("numba-cuda-mlir", "numba_cuda_mlir.cuda", "coopclient"),
        ("cutlass", "cutlass", "coopclient"),
        ("cutlass", "sys", "coopclient.cutlass"),
    ],
)
def test_a_compiler_that_was_imported_first_needs_no_register(daemon, tmp_path, name, first, second):
    (script := tmp_path / "script.py").write_text(UNREGISTERED.format(name=name, first=first, second=second))
    total = run_python(daemon, script).stdout.split()[-1]
    ran()
    assert total == "32"
