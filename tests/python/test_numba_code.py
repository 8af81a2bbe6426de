"""What the adapters ask for, and what is left of it after linking."""

import re

import coopclient as coop
import numpy as np
import pytest
from frontends import integers, needs_gpu, ran
from processes import run_python
from support.cubin import registers, symbols

pytestmark = [pytest.mark.compiler_bound, pytest.mark.filterwarnings("ignore:.*Grid size")]


def test_a_kernel_with_helpers_is_one_request_and_leaves_no_calls_or_local_memory(numba, requests):
    @numba.cuda.jit(device=True, inline="never")
    def scanned(group, items, start=None):
        return coop.inclusive_scan(group, items, scan_op=lambda a, b: a ^ b, initial_value=start)

    @numba.cuda.jit
    def kernel(data, count):
        block = coop.this_block()
        items = coop.ThreadData(4)
        coop.load(block, data, items, valid_items=count, oob_default=0)
        coop.store(block, data, scanned(block, coop.radix_sort_keys(block, items)))

    ptx = numba.build(kernel, (16, 4), np.zeros(256, np.int32), 100)()
    (bundle,) = requests
    assert sorted(function.request["op"] for function in bundle.primitives) == [
        "inclusive_scan",
        "load",
        "radix_sort",
        "store",
    ]
    assert all(function.request["block_dim"] == [16, 4, 1] for function in bundle.primitives)
    assert not re.search(r"\.local|\bcall\b", ptx)
    guards = re.findall(r"%ntid\.(\w); setp\.eq\.u32 p, n, (\d+); @!p trap", ptx)
    assert guards == [("x", "16"), ("y", "4"), ("z", "1")]


def test_a_kernel_is_held_to_the_registers_that_its_block_can_have(numba):
    def scan(data):
        block = coop.this_block()
        items = coop.ThreadData(32)
        coop.load(block, data, items)
        coop.store(block, data, coop.inclusive_sum(block, items))

    def used(threads, **options):
        numba.build(numba.cuda.jit(**options)(scan), threads, np.zeros(32 * threads))
        return registers(numba.cubin)

    assert used(1024) <= 64 < used(128)
    assert used(1024, max_registers=40) <= 40


@pytest.mark.parametrize("auto_sync", [True, False])
def test_temp_storage_is_shared_or_exclusive(numba, requests, auto_sync):
    def build(sharing):
        scratch = coop.TempStorage(sharing=sharing, auto_sync=auto_sync)

        @numba.cuda.jit
        def kernel(small, large):
            block = coop.this_block()
            small[0] = coop.sum(block, small[block.rank()], temp_storage=scratch)
            large[0] = coop.sum(block, large[block.rank()], temp_storage=scratch)

        ptx = numba.build(kernel, 96, np.zeros(96, np.int8), np.zeros(96, np.float64))()
        return sum(map(int, re.findall(r"\.shared .*\[(\d+)\];", ptx)))

    sizes = {sharing: build(sharing) for sharing in ("shared", "exclusive")}
    layout = requests[0].manifest["caller_storage"]
    assert sizes == {sharing: layout[sharing]["size"] for sharing in sizes}
    assert sizes["shared"] < sizes["exclusive"]
    assert {function.sync for function in requests[0].primitives} == {"block" if auto_sync else "none"}


def test_editing_an_operator_does_not_compile_the_primitives_again(numba, requests):
    for combine in (lambda a, b: a | b, lambda a, b: a & b):

        @numba.cuda.jit
        def kernel(data):
            data[0] = coop.reduce(coop.this_block(), data[0], binary_op=combine)  # noqa: B023

        numba.build(kernel, 32, np.zeros(1, np.int32))
    assert requests[1].key == requests[0].key


def test_a_kernel_without_coop_makes_no_request(numba, requests):
    @numba.cuda.jit
    def kernel(data):
        def closure():
            return len(data)

        data[0] = closure()

    assert "trap" not in numba.build(kernel, 32, np.zeros(1, np.int32))()
    assert not requests


LATE = """
import numpy as np, frontends
{before}
import coopclient as coop
for spelling in ({name!r}, {name!r}.replace("-", "_").upper()):
    coop.register(spelling)
numba = frontends.open_numba({name!r}, setattr)

@numba.cuda.jit
def kernel(data):
    data[0] = coop.sum(coop.this_block(block_dim=32), data[0])

data = np.ones(1, np.int32)
numba.launch(kernel, 32, data)
print("first", data[0], flush=True)
{after}
"""
COMPILE_FIRST = """
import {package} as cuda
from {types}.cudadrv import devices
if not frontends.HAS_GPU:
    devices._runtime.get_or_create_context = lambda _: frontends.STAND_IN
cuda.compile(lambda: None, (), cc=(9, 0))
"""


def test_registering_after_the_compiler_has_been_used(numba, daemon):
    before = COMPILE_FIRST.format(package=numba.cuda.__name__, types=numba.devices.__name__.rsplit(".", 2)[0])
    assert "first" in run_python(daemon, "-c", LATE.format(name=numba.name, before=before, after="")).stdout


@needs_gpu
@pytest.mark.gpu
def test_a_launch_with_another_shape_is_an_error(numba, daemon):
    after = "numba.launch(kernel, (4, 8), data); print('second')"
    result = run_python(daemon, "-c", LATE.format(name=numba.name, before="", after=after), check=False)
    assert result.stdout == "first 32\n"
    assert re.search("LAUNCH_FAILED|ILLEGAL_INSTRUCTION", result.stderr), result.stderr


@needs_gpu
@pytest.mark.gpu
def test_a_strided_array_is_followed_after_a_contiguous_one_was_taken(numba):
    @numba.cuda.jit
    def kernel(data, value):
        coop.store(coop.this_block(block_dim=32), data, value)

    data = numba.cuda.to_device(np.zeros(64, np.int32))
    kernel[1, 32](data, 1)
    kernel[1, 32](data[::2], 2)
    assert data.copy_to_host().tolist() == [2, 1] * 16 + [2, 0] * 16


def test_plain_cuda_jit_gets_launch_bounds_unless_it_has_its_own(numba):
    def kernel(data):
        data[0] = coop.sum(coop.this_block(), data[0])

    def bounds(**options):
        return re.findall(
            r"\.maxntid (\d+)", numba.build(numba.cuda.jit(**options)(kernel), (16, 4), np.zeros(1))()
        )

    assert bounds() == ["64"]
    assert bounds(launch_bounds=256) == ["256"]


@pytest.mark.parametrize("aligned", [True, False])
def test_an_operator_that_picks_a_record_needs_no_local_memory(numba, aligned):
    def by_value(a, b):
        return b if b.value > a.value else a

    def by_both(a, b):
        if a.value > b.value or (a.value == b.value and a.place < b.place):
            return a
        return b

    @numba.cuda.jit
    def kernel(source, out):
        items = coop.load(coop.this_block(), source, coop.ThreadData(4))
        out[0] = coop.reduce(coop.this_block(), items, binary_op=by_value).place
        out[1] = coop.reduce(coop.this_block(), items, binary_op=by_both).place

    source, out = (
        np.zeros(256, np.dtype([("value", "f4"), ("place", "i4")], align=aligned)),
        np.zeros(2, np.int32),
    )
    source["value"], source["place"] = integers(256, 0, 40), np.arange(256)
    assert ".local" not in numba.build(kernel, 64, source, out)()
    numba.launch(kernel, 64, source, out)
    ran()
    assert out.tolist() == [source["value"].argmax()] * 2


def test_debug_explains_a_trap(numba, requests):
    @numba.cuda.jit(debug=True, opt=False)
    def kernel(data, count):
        coop.store(coop.this_block(), data, count, valid_items=count)

    numba.build(kernel, 32, np.zeros(33, np.int64), 33)
    assert requests[0].primitives[0].request["checks"] == "explain"
    assert b"outside its range" in numba.cubin


ONE_PAST = """
import numpy as np, frontends, coopclient as coop
numba = frontends.open_numba({name!r}, setattr)

@numba.kernel(debug=True, opt=False)
def kernel(data, count):
    coop.store(coop.this_block(), data, count, valid_items=count)

numba.launch(kernel, 32, np.zeros(33, np.int64), 33)
"""


@needs_gpu
@pytest.mark.gpu
def test_the_explanation_is_printed(numba, daemon):
    result = run_python(daemon, "-c", ONE_PAST.format(name=numba.name), check=False)
    assert result.returncode != 0
    assert "valid_items is 33, outside its range of 0 to 32" in result.stdout


def test_lineinfo_inlines_the_primitives_or_warns(numba, recwarn):
    @numba.cuda.jit(lineinfo=True)
    def kernel(data):
        data[0] = coop.sum(coop.this_block(), data[0])

    numba.build(kernel, 32, np.zeros(1, np.int32))
    is_called = any(name.startswith("coop_") and "reduce" in name for name in symbols(numba.cubin))
    assert (
        is_called
        == any(each.category is coop.KernelWarning for each in recwarn)
        == (numba.name == "numba-cuda")
    )


def test_an_unknown_frontend_is_refused():
    with pytest.raises(
        coop.RequestError, match="'triton'; there are 'numba-cuda', 'numba-cuda-mlir', 'cutlass'"
    ):
        coop.register("triton")
