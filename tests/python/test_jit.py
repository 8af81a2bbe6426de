"""coop.jit: what it compiles, and what its launches do on a GPU."""

import enum
from typing import NamedTuple

import coopclient as coop
import numpy as np
import pytest
from frontends import needs_gpu, ran

pytestmark = pytest.mark.compiler_bound


def total(data):
    data[0] = coop.sum(coop.this_block(), data[1])


def test_one_compile_for_each_signature_and_block_whatever_the_grid(numba, requests):
    kernel, results = numba.kernel(total), []
    for grid, block, dtype in [
        (1, 32, "i4"),
        (7, 32, "i4"),
        ((2, 2), (32, 1), "i4"),
        (7, 64, "i4"),
        (9, 32, "f4"),
        (3, 64, "i4"),
    ]:
        results.append(np.ones(2, dtype))
        numba.launch(kernel, block, results[-1], grid=grid)
    assert len(requests) == 3
    assert ".maxntid 64" in numba.build(kernel, 64, results[-1])()
    ran()
    assert [data[0] for data in results] == [32, 32, 32, 64, 32, 64]


def test_it_takes_the_options_of_cuda_jit(numba):
    helper = numba.kernel(device=True)(lambda value: coop.sum(coop.this_block(), value))

    @numba.kernel("void(float32[::1])", launch_bounds=(128, 2))
    def kernel(data):
        data[0] = helper(data[1]) / data[1]

    ptx = numba.build(kernel, 64, np.ones(2, np.float32))()
    assert ".maxntid 128" in ptx
    assert ".minnctapersm 2" in ptx
    with pytest.raises(TypeError, match="No matching definition"):
        numba.build(kernel, 64, np.ones(2, np.int32))
    with pytest.raises(coop.RequestError, match=r"kernel\[grid, block\]"):
        kernel.prepare(np.ones(2, np.float32))


def test_it_finds_its_compiler_or_says_that_it_cannot(numba):
    cuda = numba.cuda
    assert coop.jit(lambda: cuda.syncthreads())._definition.compiler == numba.name
    coop.register("numba-cuda"), coop.register("numba-cuda-mlir")
    with pytest.raises(coop.RequestError, match="both Numbas are imported"):
        coop.jit(total)


@needs_gpu
def test_every_kind_of_argument_arrives(numba):
    class Pair(NamedTuple):
        count: int
        rest: tuple

    @numba.kernel
    def kernel(out, flag, half, z, colour, pair, record, columns, n=7):
        out[0], out[1], out[2], out[3] = flag, half, z.real + 10 * z.imag, colour.value
        out[4], out[5], out[6], out[7] = pair.count + pair.rest[0], pair.rest[1][2], columns[2, 1], n
        record.b = record.a + 0.5

    colour, records = (
        enum.IntEnum("Colour", "RED GREEN"),
        np.ones(2, np.dtype([("a", "i4"), ("b", "f8")], align=True)),
    )
    matrix, out = np.arange(6.0).reshape(2, 3), np.zeros(8)
    pair = Pair(4, (0.25, numba.cuda.to_device(matrix.ravel())[::2]))
    kernel[1, 1](
        out, True, np.float16(1.5), np.complex64(2 + 3j), colour.GREEN, pair, records[1], columns=matrix.T
    )
    assert out.tolist() == [1, 1.5, 32, 2, 4.25, 4, 5, 7] and records["b"].tolist() == [1, 1.5]


@needs_gpu
def test_look_back_state_is_zeroed_for_each_launch(numba):
    @numba.kernel
    def scan(state, data):
        block = coop.this_block()
        tile = coop.next_tile(block, state)
        data[tile] = coop.grid_prefix(block, state, tile, np.int32(2))

    state = numba.cuda.to_device(np.full(coop.state_bytes(50, np.int32), 0xFF, np.uint8))
    for stream in (0, numba.cuda.stream()):
        data = numba.cuda.to_device(np.zeros(50, np.int32))
        scan[50, 32, stream](state, data)
        assert data.copy_to_host().tolist() == list(range(0, 100, 2))


@needs_gpu
def test_under_debug_an_exception_is_raised_once(numba):
    @numba.kernel(debug=True, opt=False)
    def kernel(n):
        if n:
            raise ValueError("not zero")

    with pytest.raises(ValueError):
        kernel[1, 1](1)
    kernel[1, 1](0)


@needs_gpu
def test_linked_codes_callbacks_get_the_library_that_runs(numba):
    from cuda.bindings import driver

    def set_up(loaded):
        _, address, size = driver.cuLibraryGetGlobal(loaded.handle, b"answer")
        driver.cuMemsetD32(address, 42, size // 4)

    text = 'extern "C" { __device__ int answer; __device__ int ask(int *out) { *out = answer; return 0; } }'
    ask = numba.cuda.declare_device("ask", "int32()", link=numba.cuda.CUSource(text, setup_callback=set_up))

    @numba.kernel
    def kernel(out):
        out[0] = ask()

    kernel[1, 1](out := np.zeros(1, np.int32))
    assert out[0] == 42


@needs_gpu
def test_a_kernel_that_synchronises_its_grid_is_launched_cooperatively(numba):
    cuda = numba.cuda

    @numba.kernel
    def kernel(data):
        data[0, cuda.blockIdx.x] = cuda.blockIdx.x
        cuda.cg.this_grid().sync()
        data[1, cuda.blockIdx.x] = data[0, 7 - cuda.blockIdx.x]

    kernel[8, 1](data := np.zeros((2, 8), np.int32))
    assert data[1].tolist() == list(range(7, -1, -1))


@pytest.mark.either_numba
def test_a_tile_has_a_form_for_aligned_arrays_and_one_for_the_others(numba, client, monkeypatch):
    @numba.kernel
    def double(source, out):
        block = coop.this_block()
        row, items = block.rank("grid"), coop.ThreadData(8, np.float32)
        coop.load(block, source[row], items, oob_default=0)
        coop.store(block, out[row], items * 2)

    def promises(source, out):
        double[3, 32].prepare(source, out)
        return [each.get("aligned", False) for each in asked[-1]["primitives"]]

    asked, real = [], client.compile
    monkeypatch.setattr(
        client, "compile", lambda listed, **more: asked.append(listed) or real(listed, **more)
    )
    whole, odd = np.zeros((3, 256), np.float16), np.zeros((3, 255), np.float16)
    assert (sum(promises(whole, whole)), sum(promises(whole, odd)), sum(promises(odd, odd))) == (2, 1, 0)
    ran()
    import cupy

    for width, offset in [(256, 0), (256, 1), (200, 0), (255, 0), (8, 0)]:
        source = cupy.arange(3 * width + offset, dtype=np.float16)[offset:].reshape(3, width)
        double[3, 32](source, out := cupy.zeros_like(source))
        assert np.array_equal(out.get(), 2 * source.get())
