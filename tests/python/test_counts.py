"""A partial load's count and a result's order follow the items, in all three compilers."""

import coopclient as coop
import numpy as np
import pytest
from frontends import integers, ran
from numpy.testing import assert_array_equal as same
from support.cubin import stack_bytes

pytestmark = [pytest.mark.compiler_bound, pytest.mark.either_numba]

block = coop.this_block()


def test_slots_that_a_load_left_alone_do_not_count(dsl):
    @dsl.kernel
    def kernel(source, n, out):
        items, squares, total, squared = coop.ThreadData(4), coop.ThreadData(4, np.int32), 0, 0
        for start in range(0, n, 512):
            coop.load(block, source, items, offset=start, valid_items=min(n - start, 512))
            total += coop.sum(block, items)
            for i in range(4):
                squares[i] = items[i] * items[i] + 1
            squared += coop.sum(block, squares)
        out[0], out[1] = total, squared
        out[2], out[3] = coop.reduce(block, items, binary_op="min"), coop.argmin(block, items)
        out[4 + block.rank("warp")] = coop.sum(coop.this_warp(), items)

    source, out = integers(900, 1), np.zeros(8, np.int64)
    dsl.build(kernel, 128, source, 900, out)
    assert stack_bytes(dsl.cubin) == 0
    dsl.launch(kernel, 128, source, 900, out)
    ran()
    last = source[512:]
    same(out[:4], [source.sum(), (source**2 + 1).sum(), last.min(), last.argmin()])
    same(out[4:], np.add.reduceat(last, range(0, 388, 128)))


def test_slots_that_the_kernel_gave_a_value_count(dsl):
    @dsl.kernel
    def kernel(source, n, out):
        before, after, chosen = coop.ThreadData(2, np.int32), coop.ThreadData(2), coop.ThreadData(2, np.int32)
        for i in range(2):
            before[i] = 1000
        out[0] = coop.sum(block, coop.load(block, source, before, valid_items=n))
        coop.load(block, source, after, valid_items=n)
        for i in range(2):
            chosen[i] = after[i] if 2 * block.rank() + i < n else 3
        out[1] = coop.sum(block, chosen)
        for i in range(2):
            if 2 * block.rank() + i >= n:
                after[i] = 5
        out[2] = coop.sum(block, after)

    source, out = integers(64), np.zeros(3, np.int32)
    dsl.launch(kernel, 32, source, 21, out)
    ran()
    same(out, source[:21].sum() + 43 * np.array([1000, 3, 5]))


def test_a_count_passes_through_calls_to_the_store(dsl):
    row = dsl.row

    @dsl.kernel
    def kernel(source, n, out):
        items = coop.load(block, source, coop.ThreadData(2), valid_items=n)
        coop.store(block, row(out, 0), coop.inclusive_sum(block, coop.sort_keys(block, items)))
        coop.store(block, row(out, 1), coop.discontinuity(block, items))
        coop.store(block, row(out, 2), coop.topk_max_keys(block, items, 5, sorted=True))
        striped = coop.load(block, source, coop.ThreadData(2), valid_items=n, algorithm="striped")
        coop.store(block, row(out, 3), striped)
        coop.store(block, row(out, 4), coop.exchange(block, striped))
        out[5, block.rank()] = coop.reduce(block, striped, binary_op="max")

    source, out = integers(64, -9, -1), np.full((6, 64), 99, np.int32)
    dsl.launch(kernel, 32, source, 37, out)
    ran()
    valid = source[:37]
    wanted = [np.sort(valid).cumsum(), np.diff(valid, prepend=0) != 0, np.sort(valid)[:-6:-1], valid, valid]
    for got, values in zip(out, [*wanted, [valid.max()] * 32], strict=True):
        same(got, [*values, *[99] * (64 - len(values))])


def test_a_result_that_comes_striped_is_stored_in_order(dsl):
    row = dsl.row

    @dsl.kernel
    def kernel(source, out):
        items = coop.load(block, source, coop.ThreadData(2))
        counts, doubled = coop.histogram(block, items, bins=256), coop.ThreadData(2, np.int32)
        coop.store(block, row(out, 0), counts)
        for i in range(2):
            doubled[i] = 2 * counts[i]
        coop.store(block, row(out, 1), doubled)
        coop.store(block, row(out, 2), coop.radix_sort_keys(block, items, layout="striped"))
        coop.store(block, row(out, 3), counts, algorithm="direct")

    source, out = integers(256, 0, 256), np.zeros((4, 256), np.int32)
    dsl.launch(kernel, 128, source, out)
    ran()
    counts = np.bincount(source, minlength=256)
    same(out, [counts, 2 * counts, np.sort(source), counts.reshape(2, 128).T.ravel()])


def test_a_call_that_would_misread_its_items_is_refused(dsl):
    @dsl.kernel
    def reads_the_next(data, n):
        coop.store(
            block, data, coop.shuffle(block, coop.load(block, data, coop.ThreadData(2), valid_items=n))
        )

    @dsl.kernel
    def scans_stripes(data, n):
        coop.store(block, data, coop.inclusive_sum(block, coop.histogram(block, n, bins=64)))

    @dsl.kernel
    def has_no_carry(data, n):
        carry = coop.ThreadData(1, np.int32)
        for i in range(n):
            data[i] = coop.inclusive_sum(block, data[i], running_prefix=carry)

    data = np.zeros(64, np.int32)
    dsl.refuses("left slots of items without a value.*oob_default", reads_the_next, 32, data, 5)
    dsl.refuses("items came striped.*striped_to_blocked", scans_stripes, 32, data, 5)
    dsl.refuses("running_prefix has no value yet", has_no_carry, 32, data, 5)
