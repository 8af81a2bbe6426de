"""Every op and group, in all three compilers, against NumPy. Without a GPU kernels are only linked."""

import operator

import coopclient as coop
import numpy as np
import pytest
from frontends import integers, ran
from numpy.testing import assert_array_equal as same
from primitives.machine_code import barriers
from support.cubin import sections

pytestmark = [pytest.mark.compiler_bound, pytest.mark.either_numba]


def rows(count, width, dtype=np.int32):
    return np.full((count, width), -1, dtype)


def test_loads_and_stores_convert_and_follow_strides(dsl):
    row, column, int32 = dsl.row, dsl.column, dsl.int32

    @dsl.kernel
    def kernel(halves, table, count, wide, out):
        block = coop.this_block()
        x = coop.ThreadData(2, np.float32)
        coop.load(block, halves, x, valid_items=count, oob_default=0.5)
        coop.store(block, wide, x)
        items = coop.load(block, column(table, 1), coop.ThreadData(2), offset=3, algorithm="transpose")
        coop.store(block, column(out, 2), items, valid_items=count, offset=1)
        coop.load(block, column(table, 0), items, stride=-1, offset=99, algorithm="striped")
        coop.store(block, column(out, 0), items, algorithm="striped")
        warp = coop.this_warp().group_by(4)
        coop.load(warp, row(table, warp.rank("block")), x, addressing="group", valid_items=3, oob_default=0)
        out[block.rank(), 1] = int32(coop.sum(warp, x))

    halves, table = integers(50, dtype=np.float16), integers(300).reshape(100, 3)
    wide, out = np.zeros(64), rows(64, 3)
    dsl.launch(kernel, 32, halves, table, 50, wide, out)
    ran()
    same(wide, [*halves, *[0.5] * 14])
    same(out[:, 2], [-1, *table[3:53, 1], *[-1] * 13])
    same(out[:, 0], table[99:35:-1, 0])
    same(out[:32, 1], np.repeat(table[:8].sum(1), 4))


def test_reductions(dsl):
    @dsl.kernel
    def kernel(source, out):
        block, warp = coop.this_block(), coop.this_warp()
        t = block.rank()
        items = coop.load(block, source, coop.ThreadData(3))
        out[0, t] = coop.sum(block, items, dtype=np.int64)
        out[1, t] = coop.reduce(warp, items, binary_op="maximum", dtype=np.int64)
        out[2, t] = coop.argmax(block, items)
        out[3, t] = coop.argmin(warp, items, valid_items=40)
        best, place = coop.arg_reduce(block, items[0], indices=1000 - t)
        out[4, t] = place * 1000 + best
        out[5, t] = coop.reduce_batched(warp.group_by(4), items, binary_op="+", dtype=np.int64)[0]
        out[6, t] = coop.exclusive_sum(block, items[0] > 0, dtype=np.int64)

    source, out = integers(192, -120, 120, np.int8), rows(7, 64, np.int64)
    dsl.launch(kernel, (16, 4), source, out)
    ran()
    firsts = source[::3]
    same(out[0], source.sum(dtype=np.int64))
    same(out[1], np.repeat(source.reshape(2, 96).max(1), 32))
    same(out[2], source.argmax())
    same(out[3], np.repeat(source.reshape(2, 96)[:, :40].argmin(1), 32))
    same(out[4], (1000 - np.flatnonzero(firsts == firsts.max())[-1]) * 1000 + int(firsts.max()))
    same(out[5].reshape(16, 4)[:, :3], source.reshape(16, 4, 3).sum(1, dtype=np.int64))
    same(out[6], np.cumsum(firsts > 0) - (firsts > 0))


def test_scans_forward_in_reverse_and_by_segments(dsl):
    row = dsl.row

    @dsl.kernel
    def kernel(source, marks, out):
        block = coop.this_block()
        items, heads = coop.ThreadData(2), coop.ThreadData(2)
        coop.load(block, source, items)
        coop.load(block, marks, heads)
        total, carried = coop.ThreadData(1), coop.ThreadData(1, np.int32)
        coop.store(block, row(out, 0), coop.inclusive_sum(block, items, reverse=True, aggregate_output=total))
        coop.store(block, row(out, 1), coop.inclusive_scan(block, items, scan_op="max", heads=heads))
        carried[0] = total[0]
        for turn in range(2, 4):
            coop.store(block, row(out, turn), coop.exclusive_sum(block, items, running_prefix=carried))

    source, out = integers(96), rows(4, 96)
    marks = (np.arange(96) % 12 == 0).astype(np.int64) << 32
    dsl.launch(kernel, 48, source, marks, out)
    ran()
    same(out[0], source[::-1].cumsum()[::-1])
    same(out[1], np.maximum.accumulate(source.reshape(8, 12), 1).ravel())
    same(out[2:].ravel(), np.tile(source, 2).cumsum() - np.tile(source, 2) + source.sum())


def test_sorts_and_ranks(dsl):
    row = dsl.row

    @dsl.kernel
    def kernel(source, out):
        block, warp = coop.this_block(), coop.this_warp()
        keys, places = coop.load(block, source, coop.ThreadData(2)), coop.ThreadData(2, np.int32)
        for i in range(2):
            places[i] = 2 * block.rank() + i
        coop.store(block, row(out, 0), coop.sort_keys(block, keys, descending=True))
        coop.store(
            block,
            row(out, 1),
            coop.sort_pairs(block, keys, places, compare_op=lambda a, b: a % 10 < b % 10)[1],
        )
        coop.store(block, row(out, 2), coop.merge_sort_keys(warp, keys, compare_op=operator.gt))
        coop.store(block, row(out, 3), coop.radix_sort_pairs(block, keys, places, end_bit=4)[1])
        coop.store(block, row(out, 4), coop.radix_rank(block, keys, radix_bits=3))
        coop.store(
            block, row(out, 5), coop.topk_max_pairs(block, keys, places, k=5, sorted=True)[1], valid_items=5
        )
        coop.store(block, row(out, 6), coop.topk_min_keys(block, keys, k=7), valid_items=7)

    source, out = integers(128, 0, 90), rows(7, 128)
    dsl.launch(kernel, 64, source, out)
    ran()
    same(out[0], -np.sort(-source))
    same(out[1], np.argsort(source % 10, kind="stable"))
    same(out[2], -np.sort(-source.reshape(2, 64)).ravel())
    same(out[3], np.argsort(source % 16, kind="stable"))
    same(out[4], np.argsort(np.argsort(source % 8, kind="stable")))
    same(out[5, :5], np.argsort(-source, kind="stable")[:5])
    same(np.sort(out[6, :7]), np.sort(source)[:7])


def test_selecting_and_runs(dsl):
    row = dsl.row

    @dsl.kernel
    def kernel(source, out):
        block = coop.this_block()
        items, odd = coop.load(block, source, coop.ThreadData(2)), coop.ThreadData(2)
        for i in range(2):
            odd[i] = items[i] % 2 == 1
        chosen, count = coop.select(block, items, odd)
        coop.store(block, row(out, 0), chosen, valid_items=count)
        parted, flags, count = coop.partition(block, items, odd, values=odd)
        coop.store(block, row(out, 1), parted)
        coop.store(block, row(out, 2), flags)
        keys, sums, count = coop.reduce_by_key(block, odd, items)
        coop.store(block, row(out, 3), keys, valid_items=count)
        coop.store(block, row(out, 4), sums, valid_items=count)
        coop.store(block, row(out, 5), coop.histogram(block, items, bins=50), algorithm="striped")
        total = coop.ThreadData(1)
        decoded = coop.run_length_decode(
            block, items, items, decoded_items_per_thread=2, offset=5, total_decoded_size=total
        )
        coop.store(block, row(out, 6), decoded)
        coop.store(block, row(out, 7), total)

    source, out = integers(64, 0, 50), rows(8, 64)
    dsl.launch(kernel, 32, source, out)
    ran()
    odd = source % 2 == 1
    firsts = np.flatnonzero(np.diff(odd, prepend=~odd[0]))
    same(out[0][out[0] >= 0], source[odd])
    same(out[1], [*source[odd], *source[~odd]])
    same(out[2], np.sort(odd)[::-1])
    same(out[3][out[3] >= 0], odd[firsts])
    same(out[4][out[4] >= 0], np.add.reduceat(source, firsts))
    same(out[5], np.bincount(source, minlength=64))
    same(out[6], np.repeat(source, source)[5:69])
    same(out[7, :32], source.sum())


def test_rearranging_and_neighbours(dsl):
    row = dsl.row

    @dsl.kernel
    def kernel(source, out):
        block, scratch = coop.this_block(), coop.TempStorage()
        items = coop.load(block, source, coop.ThreadData(2))
        striped = coop.exchange(block, items, mode="blocked_to_striped", temp_storage=scratch)
        coop.store(block, row(out, 0), striped, algorithm="direct")
        coop.store(
            block, row(out, 1), coop.adjacent_difference(block, items, difference_op=lambda a, b: a * b)
        )
        heads, tails = coop.discontinuity(block, items, mode="heads_and_tails", flag_op=lambda a, b: a < b)
        coop.store(block, row(out, 2), heads)
        coop.store(block, row(out, 3), tails)
        for turn in range(3):
            if turn != 1:
                items = coop.shuffle(block, items, mode="down", temp_storage=scratch)
            coop.store(block, row(out, 4), items)

    source, out = integers(64, 0, 8), rows(5, 64)
    dsl.launch(kernel, 32, source, out)
    ran()
    same(out[0], source.reshape(2, 32).T.ravel())
    same(out[1], source * [1, *source[:-1]])
    same(out[2], [1, *(np.diff(source) > 0)])
    same(out[3], [*(np.diff(source) > 0), 1])
    same(out[4], [*source[2:], source[-1], source[-1]])


def test_a_whole_array_is_scanned_in_one_pass(dsl):
    @dsl.kernel
    def kernel(state, source, out):
        block = coop.this_block()
        tile = coop.next_tile(block, state)
        items, total = coop.load(block, source, coop.ThreadData(4), offset=tile * 256), coop.ThreadData(1)
        sums = coop.inclusive_sum(block, items, aggregate_output=total)
        before = coop.grid_prefix(block, state, tile, total[0])
        for i in range(4):
            sums[i] += before
        coop.store(block, out, sums, offset=tile * 256)

    source, out = integers(256 * 300), np.zeros(256 * 300, np.int32)
    dsl.launch(kernel, 64, np.zeros(coop.state_bytes(300, np.int32), np.uint8), source, out, grid=300)
    ran()
    same(out, source.cumsum())


def test_a_sync_of_groups_of_warps_takes_a_barrier_for_each(dsl):
    @dsl.kernel
    def kernel(out):
        pair = coop.this_block().group_by(2)
        pair.sync()
        out[0] = pair.count()

    dsl.build(kernel, 128, np.zeros(1, np.int32))
    (name,) = [each.removeprefix(".text.") for each in sections(dsl.cubin) if each.startswith(".text.")]
    assert barriers(dsl.cubin, name) == 3


def test_groups_of_warps_have_barriers_of_their_own(dsl, requests):
    @dsl.kernel
    def kernel(source, out):
        block = coop.this_block()
        t, two, three = block.rank(), block.group_by(2), block.group_by(3)
        out[0, t] = coop.sum(two, source[t])
        out[1, t] = coop.inclusive_sum(three, source[t])
        out[2, t] = source[t]
        two.sync()
        out[3, t] = out[2, t ^ 32]

    source, out = integers(192), rows(4, 192)
    dsl.launch(kernel, 192, source, out)
    assert [each.request["first_barrier"] for each in requests[-1].primitives] == [1, 4]
    ran()
    same(out[0], np.repeat(source.reshape(3, 64).sum(1), 64))
    same(out[1], source.reshape(2, 96).cumsum(1).ravel())
    same(out[3], source[np.arange(192) ^ 32])


@pytest.mark.parametrize("stated", [True, False])
def test_a_cluster_reduces_together(dsl, stated):
    cluster = coop.this_cluster(2 if stated else None)

    @dsl.kernel
    def kernel(source, out):
        t = coop.this_grid().rank()
        out[0, t] = coop.sum(cluster, source[t])
        out[1, t] = cluster.rank() + 1000 * cluster.rank("block") + 10000 * cluster.rank_as(np.int32, "grid")
        out[2, t] = source[t]
        cluster.sync()
        out[3, t] = out[2, t ^ 64]

    source, out, t = integers(384), rows(4, 384), np.arange(384)
    dsl.launch(kernel, 64, source, out, grid=6, cluster=None if stated and dsl.name != "cutlass" else 2)
    ran()
    same(out[0], np.repeat(source.reshape(3, 128).sum(1), 128))
    same(out[1], t % 128 + 1000 * (t // 64 % 2) + 10000 * (t // 128))
    same(out[3], source[t ^ 64])


def test_groups_say_where_a_thread_is(dsl):
    @dsl.kernel
    def kernel(out):
        block, grid = coop.this_block(), coop.this_grid()
        eight, five = coop.this_warp().group_by(8), coop.this_warp().group_by(5, exhaustive=False)
        pair, t = block.group_by(2, exhaustive=False), grid.rank()
        out[0, t] = block.rank("warp") + 10 * block.count("warp") + 100 * block.count()
        out[1, t] = (
            block.rank_as(np.int32, "grid")
            + 10 * block.count_as(np.int32, "grid")
            + 100 * grid.count_as(np.int32)
        )
        out[2, t] = (
            eight.rank() + 10 * eight.rank("warp") + 100 * eight.count("warp") + 1000 * eight.rank("block")
        )
        out[3, t] = coop.this_warp().rank_as(np.int32, "grid") + coop.this_thread().rank()
        if five.is_member():
            five.sync_aligned()
            out[4, t] = five.rank() + 10 * five.rank("warp") + 100 * five.count("warp")
        if pair.is_member():
            out[5, t] = pair.rank("warp") + 10 * pair.count()

    out, t = rows(6, 576), np.arange(576)
    dsl.launch(kernel, (8, 4, 3), out, grid=(3, 2))
    ran()
    same(out[0], t % 96 // 32 + 30 + 9600)
    same(out[1], t // 96 + 60 + 57600)
    same(out[2], t % 8 + 10 * (t % 32 // 8) + 400 + 1000 * (t % 96 // 8))
    same(out[3], t // 32)
    same(out[4], np.where(t % 32 < 30, t % 32 % 5 + 10 * (t % 32 // 5) + 600, -1))
    same(out[5], np.where(t % 96 < 64, t % 96 // 32 + 640, -1))


def test_scratch_over_the_static_limit_is_sized_by_the_launch(dsl):
    @dsl.kernel
    def kernel(source, out):
        block = coop.this_block()
        key = source[block.rank()]
        out[coop.radix_rank(block, key, radix_bits=8, temp_storage=coop.TempStorage())] = key

    source, out = integers(128, 0, 256), np.zeros(128, np.int32)
    dsl.launch(kernel, 128, source, out)
    ran()
    same(out, np.sort(source))


def test_a_declared_primitive_is_called_with_its_parameters(dsl):
    shape = {"dtype": np.int32, "block_dim": 64, "items_per_thread": 2, "arch": "sm_75"}
    scan = coop.declare("inclusive_scan", operator=lambda a, b: a ^ b, storage="caller", **shape)

    @dsl.kernel
    def kernel(data):
        items = coop.load(coop.this_block(), data, coop.ThreadData(2))
        scan(coop.TempStorage(), items, items)
        coop.store(coop.this_block(), data, items)

    source = integers(128)
    data = source.copy()
    dsl.launch(kernel, 64, data)
    ran()
    same(data, np.bitwise_xor.accumulate(source))
