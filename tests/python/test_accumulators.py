"""Sums are wide enough, and a fold of nothing is its identity, in all three compilers."""

import coopclient as coop
import numpy as np
import pytest
from frontends import ran
from numpy.testing import assert_array_equal as same

pytestmark = [pytest.mark.compiler_bound, pytest.mark.either_numba]

block = coop.this_block()


def test_narrow_items_are_summed_in_a_type_that_holds_them(dsl):
    @dsl.kernel
    def kernel(ones, halves, out, floats, scanned):
        narrow = coop.load(block, ones, coop.ThreadData(4), oob_default=0)
        out[0], out[1] = coop.sum(block, narrow), coop.sum(block, narrow[0] < 2)
        out[2] = coop.sum(block, narrow, dtype=np.uint8)
        floats[0] = coop.sum(block, coop.load(block, halves, coop.ThreadData(4), oob_default=0))
        carry, total = coop.ThreadData(1, np.int64), coop.ThreadData(1)
        coop.inclusive_sum(block, narrow, aggregate_output=total)
        carry[0] = 2**31 - 1
        coop.store(block, scanned, coop.inclusive_sum(block, narrow, running_prefix=carry))
        out[3], out[4] = total[0], carry[0]

    out, floats, scanned = np.zeros(5, np.int64), np.zeros(1, np.float32), np.zeros(1000, np.int64)
    dsl.launch(kernel, 256, np.ones(1000, np.uint8), np.full(1000, 100, np.float16), out, floats, scanned)
    ran()
    same(out, [1000, 256, 1000 % 256, 1000, 2**31 + 999])
    same(floats, 100000)
    same(scanned, 2**31 + np.arange(1000))


def test_a_carry_that_is_narrower_than_its_sum_is_refused(dsl):
    @dsl.kernel
    def kernel(data):
        carry = coop.ThreadData(1, np.uint8)
        carry[0] = 0
        data[0] = coop.inclusive_sum(block, data[0], running_prefix=carry)

    dsl.refuses("a sum of uint8 is int32, which a running_prefix of uint8", kernel, 32, np.zeros(1, np.uint8))


def test_a_fold_of_no_item_is_the_operators_identity(dsl):
    @dsl.kernel
    def kernel(x, none, ints, floats):
        mine, total = x[0], coop.ThreadData(1)
        ints[0] = coop.reduce(block, mine, binary_op="product", valid_items=none)
        ints[1] = coop.reduce(block, mine, binary_op="min", valid_items=none)
        ints[2] = coop.reduce(block, mine, binary_op="bit_and", valid_items=none)
        ints[3] = coop.argmax(block, mine, valid_items=none)
        coop.inclusive_scan(block, mine, scan_op="max", valid_items=none, aggregate_output=total)
        ints[4] = total[0]
        floats[0] = coop.reduce(block, mine, binary_op="max", valid_items=none, dtype=np.float32)

    ints, floats = np.zeros(5, np.int64), np.zeros(1, np.float32)
    dsl.launch(kernel, 64, np.full(1, 7, np.int32), 0, ints, floats)
    ran()
    same(ints, [1, 2**31 - 1, -1, -1, -(2**31)])
    same(floats, -np.inf)


def test_a_nan_of_either_sign_is_the_greatest_and_the_least(dsl):
    row = dsl.row

    @dsl.kernel
    def kernel(source, out):
        items = coop.load(block, source, coop.ThreadData(2))
        out[0, 0], out[0, 1] = (
            coop.reduce(block, items, binary_op="max"),
            coop.reduce(block, items, binary_op=min),
        )
        coop.store(block, row(out, 1), coop.inclusive_scan(block, items, scan_op="max"))
        coop.store(block, row(out, 2), coop.topk_max_keys(block, items, 8))
        coop.store(block, row(out, 3), coop.merge_sort_keys(block, items))

    source, out = np.arange(128, dtype=np.float32), np.zeros((4, 128), np.float32)
    source[70] = -np.nan
    dsl.launch(kernel, 64, source, out)
    ran()
    same(out[0, :2], np.nan)
    same(out[1], np.maximum.accumulate(source))
    same(np.sort(out[2, :8]), np.sort(source)[-8:])
    same(out[3], np.sort(source))


def test_what_a_narrow_dtype_cannot_hold_saturates(dsl):
    @dsl.kernel
    def kernel(source, floats, ints):
        items = coop.load(block, source, coop.ThreadData(1), oob_default=0)
        coop.store(block, floats, items, memory_dtype="float8_e4m3fn")
        coop.store(block, ints, items)

    floats, ints = np.zeros(3, np.uint8), np.ones(3, np.int8)
    dsl.launch(kernel, 32, np.array([470, -np.inf, np.nan], np.float32), floats, ints)
    ran()
    same([*floats[:2], floats[2] & 0x7F], [0x7E, 0xFE, 0x7F])  # 448, -448 and a NaN
    same(ints, [127, -128, 0])
