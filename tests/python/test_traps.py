"""What would be a wrong value or a stray write ends the kernel, in all three compilers."""

import re

import coopclient as coop
import numpy as np
import pytest
import traps
from frontends import needs_gpu
from processes import run_python
from support.cubin import stack_bytes

pytestmark = pytest.mark.compiler_bound

block = coop.this_block()


def skip_returns(dsl, make):
    if make is traps.returns and dsl.name == "cutlass":
        pytest.skip("the CuTe DSL has no early return")


@pytest.mark.parametrize("make", [traps.ends, traps.explained, traps.threads, traps.returns])
def test_the_kernels_of_the_cases_build(dsl, make):
    skip_returns(dsl, make)
    dsl.build(make(dsl), 128, 0, 0, *traps.arrays())
    assert (b"must be at most" in dsl.cubin) == (make is traps.explained)
    assert (stack_bytes(dsl.cubin) > 0) == (make is traps.explained)


@needs_gpu
@pytest.mark.parametrize("name", traps.CASES)
def test_a_mistake_traps(daemon, dsl, name):
    skip_returns(dsl, traps.CASES[name][0])
    ended = run_python(daemon, traps.__file__, dsl.name, name, check=False)
    assert "the right one ran" in ended.stdout, ended.stderr
    assert re.search("(?i)launch.?fail|illegal.?instruction", ended.stderr), ended.stderr
    if dsl.name != "cutlass" and name in traps.REPORTS:
        assert f"coopclient: a kernel trapped: {traps.REPORTS[name]}" in ended.stderr
    if name == "explained":
        assert re.search(
            r"coop.store in line \d+: valid_items, .* is 101, and must be at most 100", ended.stdout
        )


def test_a_call_that_all_threads_reach_needs_no_count_of_them(numba):
    def counts_threads(is_in_doubt):
        @numba.kernel
        def kernel(data, n):
            if (block.rank() if is_in_doubt else block.rank("grid")) < n:
                data[0] = coop.sum(block, data[1])

        return "red.popc" in numba.build(kernel, 128, np.zeros(2, np.int32), 1)()

    assert counts_threads(True) and not counts_threads(False)


def test_a_shared_array_that_is_too_small_a_scratch_is_refused(numba):
    cuda, sort = (
        numba.cuda,
        coop.declare(
            "merge_sort", dtype=np.int32, block_dim=128, storage="caller", arch="sm_90", items_per_thread=4
        ),
    )

    @numba.kernel
    def kernel(data):
        items = coop.load(block, data, coop.ThreadData(4))
        sort(cuda.shared.array(16, np.uint8, alignment=16), items)

    numba.refuses(
        f"storage has 16 bytes, but it needs {sort.temp_storage_bytes}", kernel, 128, np.zeros(512, np.int32)
    )


def test_more_scratch_than_a_block_can_have_is_refused_with_both_sizes(dsl):
    @dsl.kernel
    def kernel(data):
        data[0] = coop.sum(block, data[0], temp_storage=coop.TempStorage(258192))

    dsl.refuses(r"needs 258192 bytes .* sm_\d+ has at most \d+", kernel, 128, np.zeros(1, np.int32))
