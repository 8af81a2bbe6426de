"""Tuples, operators that read the kernel's values, and inferred dtypes, in all three compilers."""

from typing import NamedTuple

import coopclient as coop
import numpy as np
import pytest
from frontends import integers, ran
from numpy.testing import assert_array_equal as same
from support.cubin import stack_bytes

pytestmark = [pytest.mark.compiler_bound, pytest.mark.either_numba]


class Best(NamedTuple):
    value: float
    place: int


def test_tuples_are_items_and_stay_in_registers(dsl):
    @dsl.jit
    def better(a, b):
        return b if b.value > a.value else a

    @dsl.kernel
    def kernel(source, scales, out):
        block = coop.this_block()
        t = block.rank()
        x, a = coop.load(block, source, coop.ThreadData(4)), coop.load(block, scales, coop.ThreadData(4))
        steps, marked = coop.ThreadData(4), coop.ThreadData(4, Best(np.float32, np.int32))
        for i in range(4):
            steps[i] = (a[i], x[i])
            marked[i] = Best(x[i], 4 * t + i)
        scanned = coop.inclusive_scan(block, steps, scan_op=lambda f, g: (f[0] * g[0], f[1] * g[0] + g[1]))
        for i in range(len(scanned)):
            out[0, 4 * t + i] = scanned[i][1]
        out[1, t] = coop.reduce(block, marked, binary_op=better).place
        low, (high, count) = coop.reduce(
            block,
            (x[-1], (x[-1], 1)),
            binary_op=lambda p, q: (min(p[0], q[0]), (max(p[1][0], q[1][0]), p[1][1] + q[1][1])),
        )
        out[2, t] = low + 100 * high + 10000 * count
        out[3, t] = coop.exclusive_scan(block, Best(x[0], t), scan_op=better, initial_value=(-1, -7)).place

    source, scales = integers(256, 0, 90), integers(256, -1, 2)
    out = np.zeros((4, 256), np.int32)
    dsl.build(kernel, 64, source, scales, out)
    assert stack_bytes(dsl.cubin) == 0
    dsl.launch(kernel, 64, source, scales, out)
    ran()
    state = 0
    same(out[0], [state := state * a + x for a, x in zip(scales, source, strict=True)])
    same(out[1, :64], source.argmax())
    same(out[2, :64], source[3::4].min() + 100 * source[3::4].max() + 640000)
    same(out[3, :64], [-7, *(source[: 4 * t : 4].argmax() for t in range(1, 64))])


def test_operators_read_the_kernels_arguments_and_variables(dsl):
    row = dsl.row

    @dsl.kernel
    def kernel(source, table, modulus, out):
        block = coop.this_block()
        items = coop.load(block, source, coop.ThreadData(2))
        coop.store(
            block, row(out, 0), coop.inclusive_scan(block, items, scan_op=lambda a, b: a * b % modulus)
        )
        weights = row(table, 1)

        def lighter(a, b):
            return weights[a] < weights[b]

        coop.store(block, row(out, 1), coop.sort_keys(block, items, compare_op=lighter))
        step, floor = modulus // 10, table[0, 0]
        keys, tops, count = coop.reduce_by_key(
            block,
            items,
            items,
            flag_op=lambda a, b: a // step != b // step,
            binary_op=lambda a, b: max(a, b, floor),
        )
        coop.store(block, row(out, 2), keys, valid_items=count)
        coop.store(block, row(out, 3), tops, valid_items=count)

    source, table, out = integers(64, 1, 20), integers(40, 0, 9).reshape(2, 20), np.zeros((4, 64), np.int32)
    table[0, 0] = 15
    dsl.build(kernel, 32, source, table, 101, out)
    assert stack_bytes(dsl.cubin) == 0
    dsl.launch(kernel, 32, source, table, 101, out)
    ran()
    product, firsts = 1, np.flatnonzero(np.diff(source // 10, prepend=-1))
    same(out[0], [product := product * int(item) % 101 for item in source])
    same(out[1], source[np.argsort(table[1, source], kind="stable")])
    same(out[2, : len(firsts)], source[firsts])
    same(
        out[3, : len(firsts)],
        [max(*run, 15) if len(run) > 1 else run[0] for run in np.split(source, firsts[1:])],
    )


def test_an_operator_brings_what_it_links(dsl):
    @dsl.kernel
    def kernel(data):
        block = coop.this_block()
        data[block.rank()] = coop.reduce(block, data[block.rank()], binary_op=lambda p, q: p + q)

    data = np.arange(64, dtype=np.float16)
    dsl.launch(kernel, 64, data)
    ran()
    same(data, 2016)


def test_a_dtype_follows_from_what_is_assigned(dsl, requests):
    @dsl.kernel
    def kernel(source, out):
        block = coop.this_block()
        items = coop.ThreadData(256 // block.count(), alignment=16)
        halves = coop.ThreadData(items.items_per_thread)
        for i in range(items.items_per_thread):
            items[i] = source[4 * block.rank() + i]
            halves[i] = items[i] / items[0]
        items[0] = 0
        out[0] = coop.sum(block, items)
        out[1] = coop.sum(block, halves)

    source, out = np.tile(np.float32([2, 1, 3, 5]), 64), np.zeros(2, np.float32)
    dsl.launch(kernel, 64, source, out)
    assert {
        (each.request["dtype"], each.request["items_per_thread"]) for each in requests[-1].primitives
    } == {("float32", 4)}
    ran()
    same(out, [9 * 64, 5.5 * 64])


def test_a_warp_that_is_given_a_row_must_say_whose_it_is(dsl):
    row = dsl.row

    def copy(addressing):
        @dsl.kernel
        def kernel(x, out):
            warp = coop.this_warp()
            coop.store(
                warp,
                out,
                coop.load(warp, row(x, warp.rank("block")), coop.ThreadData(1), addressing=addressing),
            )

        return kernel

    x, out = integers(512).reshape(4, 128), np.zeros((2, 128), np.int32)
    dsl.refuses('addressing="group" if .*addressing="block" if', copy(None), 128, x, out[0])
    dsl.launch(copy("group"), 128, x, out[0])
    dsl.launch(copy("block"), 128, x, out[1])
    ran()
    same(out[0], x[:, :32].ravel())
    same(out[1], x.reshape(4, 4, 32)[range(4), range(4)].ravel())


def test_a_load_decides_a_dtype_before_a_store_does(numba, requests):
    @numba.kernel
    def kernel(wide, narrow):
        items = coop.ThreadData(2)
        for turn in range(2):
            if turn:
                coop.store(coop.this_block(), narrow, items)
            coop.load(coop.this_block(), wide, items)

    numba.build(kernel, 32, np.zeros(64, np.float64), np.zeros(64, np.float16))
    assert {each.request["dtype"] for each in requests[0].primitives} == {"float64"}
