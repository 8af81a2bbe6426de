"""coopclient.torch. All of it needs PyTorch and a GPU."""

import threading
from typing import NamedTuple

import coopclient as coop
import numpy as np
import pytest
from frontends import needs_gpu, open_numba
from gallery.cases import FOLDER
from rows import in_cpp

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
from coopclient.torch import kernel  # noqa: E402

pytestmark = [
    needs_gpu,
    pytest.mark.gpu,
    pytest.mark.compiler_bound,
    pytest.mark.filterwarnings("ignore:.*Grid size"),
]

SOURCE = """
#include <coop.h>
template <int N> __global__ void sums(const float *in, float *out, int width, double scale)
{
    float x[N], zero = 0;
    load(in + blockIdx.x * width, x, width, &zero);
    scan(x, x);
    for (float &item : x)
        item *= scale;
    store(out + blockIdx.x * width, x, width);
}
"""
PRIMITIVES = [
    {"op": "load", "symbol": "load", "with": ["valid_items", "oob_default"]},
    {"op": "inclusive_sum", "symbol": "scan"},
    {"op": "store", "symbol": "store", "with": ["valid_items"]},
]


def row_sums(source, out, width, scale):
    block = coop.this_block()
    row, x = block.rank("grid"), coop.ThreadData(4, np.float32)
    coop.load(block, source[row], x, valid_items=width, oob_default=0)
    x = coop.inclusive_sum(block, x)
    for i in range(4):
        x[i] *= scale
    coop.store(block, out[row], x, valid_items=width)


@pytest.fixture(params=["c++", "numba-cuda", "numba-cuda-mlir", "cuda.jit"])
def made(request, client):
    if request.param == "c++":
        return kernel(SOURCE, "sums<4>", PRIMITIVES, dtype=torch.float32, block_dim=32, items_per_thread=4)
    if request.param == "cuda.jit":
        return kernel(open_numba("numba-cuda", setattr).cuda.jit(row_sums))
    return open_numba(request.param, setattr).kernel(row_sums)


@pytest.fixture
def sums(made):
    def call(x):
        out = torch.empty(x.shape, dtype=x.dtype, device=x.device)
        made[len(x), 32](x, out, x.shape[1], 2.0)
        return out

    return call


def small(rows=5, seed=0):
    return torch.from_numpy(
        np.random.default_rng(seed).integers(-1, 2, (rows, 100)).astype(np.float32)
    ).cuda()


def expected(x):
    return 2 * x.detach().float().cpu().numpy().cumsum(1)


def test_a_launch_is_ordered_on_the_current_stream_of_any_thread(sums):
    x, results = small().requires_grad_(), []
    sums(x)

    def run():
        with torch.cuda.stream(torch.cuda.Stream()):
            late = torch.zeros_like(x)
            torch.cuda._sleep(50_000_000)
            results.append(sums(late.add_(x)).cpu())

    thread = threading.Thread(target=run)
    thread.start()
    thread.join()
    np.testing.assert_array_equal(results[0], expected(x))
    assert sums(small(0)).shape == (0, 100)


def test_it_is_captured_in_a_graph(sums):
    x, graph = small(), torch.cuda.CUDAGraph()
    sums(x)
    with torch.cuda.graph(graph):
        out = sums(x)
    x.copy_(small(seed=1))
    graph.replay()
    np.testing.assert_array_equal(out.cpu(), expected(x))


def test_it_serves_a_custom_op_under_torch_compile(sums):
    torch.compiler.reset()

    @torch.library.custom_op("coop_test::sums", mutates_args=())
    def op(x: torch.Tensor) -> torch.Tensor:
        return sums(x)

    op.register_fake(torch.empty_like)
    whole = torch.compile(lambda x: op(x + 1) - 1, fullgraph=True, mode="reduce-overhead")
    for seed in range(4):
        np.testing.assert_array_equal(whole(small(seed=seed)).cpu(), expected(small(seed=seed) + 1) - 1)


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_torch_compile_takes_a_launch_whole(sums, mode):
    torch.compiler.reset()
    whole = torch.compile(lambda x: sums(x + 1) - 1, fullgraph=True, mode=mode)
    for seed, rows in enumerate((5, 5, 5, 9, 9, 3)):
        x = small(rows, seed)
        np.testing.assert_array_equal(whole(x).cpu(), expected(x + 1) - 1)


class Scaled(NamedTuple):
    data: torch.Tensor
    factor: float


def test_torch_compile_takes_constants_tuples_and_writes_in_place(numba):
    @numba.kernel
    def scale(scaled, n, shift):
        block = coop.this_block()
        x = coop.load(block, scaled.data, coop.ThreadData(n), oob_default=0)
        for i in range(n):
            x[i] = x[i] * scaled.factor + shift
        coop.store(block, scaled.data, x)

    @torch.compile(fullgraph=True)
    def twice(x):
        y = x * 2
        scale[1, 32](Scaled(y, 3.0), -(-len(x) // 32), shift=np.float32(0.5))
        scale[1, 32](Scaled(x, -1.0), 8, 0)
        return y + x

    torch.compiler.reset()
    for size in (32, 100, 101, 200):
        x = torch.arange(size, device="cuda", dtype=torch.float32)
        np.testing.assert_array_equal(twice(x).cpu(), 5 * np.arange(size) + 0.5)
        np.testing.assert_array_equal(x.cpu(), -np.arange(size))


def test_autograd_hears_of_what_is_written_and_of_nothing_else(made):
    weight, saved = torch.ones((), device="cuda", requires_grad=True), small()
    loss = (weight * saved).sum()
    made[5, 32](saved, small(), 100, 2.0)
    loss.backward(retain_graph=True)
    assert weight.grad == saved.sum()
    made[5, 32](small(), saved, 100, 2.0)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        made[5, 32](small(), small(), 100, 2.0)


def test_a_lazy_view_is_refused(made):
    z = torch.ones(5, 100, dtype=torch.complex64, device="cuda")
    for view, cure in ((z.conj(), "resolve_conj"), (z.conj().imag, "resolve_neg")):
        with pytest.raises(coop.RequestError, match=f"argument 0 is a lazy view.*{cure}"):
            made[5, 32](view, small(), 100, 2.0)


def test_a_first_launch_with_state_and_other_libraries_arrays_in_a_graph(numba):
    @numba.kernel
    def scan(state, data, step):
        block = coop.this_block()
        tile = coop.next_tile(block, state)
        data[tile] = coop.grid_prefix(block, state, tile, step[0])

    state, data = (
        torch.ones(coop.state_bytes(9, np.int32), dtype=torch.uint8, device="cuda"),
        small().int()[0, :9],
    )
    step, graph = numba.cuda.to_device(np.array([3], np.int32)), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        scan[9, 32](state, data, step)
    for _ in range(3):
        data.zero_()
        graph.replay()
        assert data.tolist() == list(range(0, 27, 3))


@pytest.mark.parametrize("made", ["numba-cuda"], indirect=True)
def test_a_tensor_without_the_exchange_api_is_taken_too(made):
    class Older(torch.Tensor):
        __dlpack_c_exchange_api__ = None

    x, out = small().bfloat16()[:, ::2], torch.zeros(5, 50, device="cuda").as_subclass(Older)
    version = out._version
    made[5, 32](x.as_subclass(Older), out, 50, 2.0)
    assert out.tolist() == expected(x).tolist() and out._version == version + 1


@pytest.mark.parametrize("made", ["numba-cuda", "numba-cuda-mlir"], indirect=True)
def test_numba_gets_a_tensors_dtype_and_strides(sums):
    for x in (
        small().bfloat16(),
        small().half(),
        small().to(torch.int16),
        small()[:, ::2],
        small().T.contiguous().T,
    ):
        np.testing.assert_array_equal(sums(x).float().cpu(), expected(x))


@pytest.mark.parametrize("made", ["numba-cuda", "numba-cuda-mlir"], indirect=True)
@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2])
def test_numba_takes_float8(made, dtype):
    x, out, narrow = small(), small(), small().to(dtype)
    made[5, 32](x.to(dtype), out, 100, 2.0)
    np.testing.assert_array_equal(out.cpu(), expected(x))
    made[5, 32](x, narrow, 100, 2.0)
    np.testing.assert_array_equal(narrow.float().cpu(), torch.from_numpy(expected(x)).to(dtype).float())


@pytest.mark.parametrize("made", ["c++"], indirect=True)
def test_arguments_are_held_to_the_kernels_parameters(made):
    x = small()
    made[5, 32](x, out := small(), 100.0, 2)
    np.testing.assert_array_equal(out.cpu(), expected(x))
    faults = {
        "takes 4 arguments, but got 2": (x, x),
        r"argument 2 \(int width\) takes a value, but got an array": (x, x, x, 1.0),
        "takes int32, but got 1099511627776": (x, x, 2**40, 1.0),
        "takes an array of float32, but got one of bfloat16": (x, x.bfloat16(), 1, 1.0),
        r"\(float const\* in\) takes a contiguous array": (x.T, x, 1, 1.0),
        "argument 1 is a tensor that is not on a GPU": (x, x.cpu(), 1, 1.0),
    }
    for message, arguments in faults.items():
        with pytest.raises(coop.RequestError, match=message):
            made[1, 32](*arguments)
    with pytest.raises(coop.RequestError, match="built for blocks of"):
        made[1, 64](x, x, 1, 1.0)


def scaled_softmax(source, out, scale):
    row = coop.this_row(source)
    x = coop.load(row, source) * scale
    coop.store(row, out, coop.exp(x - coop.logsumexp(row, x)))


@pytest.mark.parametrize("dynamic", [False, True])
def test_torch_compile_takes_a_launch_on_rows_of_changing_shapes(numba, dynamic):
    softmax = numba.kernel(scaled_softmax)

    @torch.compile(fullgraph=True, dynamic=dynamic)
    def model(x):
        out = torch.empty_like(x)
        softmax(x + 1, out, 0.5)
        return 2 * out

    torch.compiler.reset()
    for shape in [(3, 5, 64), (70, 2, 1001), (2, 2, 40000)]:
        x = torch.randn(shape, device="cuda")
        torch.testing.assert_close(model(x).cpu(), 2 * torch.softmax(x.cpu() * 0.5, -1))


def test_a_launch_on_rows_takes_a_stream_a_graph_and_narrow_floats(numba):
    softmax, stream, graph = numba.kernel(scaled_softmax), torch.cuda.Stream(), torch.cuda.CUDAGraph()
    x = torch.randn(9, 50257, device="cuda").to(torch.float8_e4m3fn)
    outs = torch.zeros(2, *x.shape, device="cuda", dtype=torch.bfloat16)
    stream.wait_stream(torch.cuda.current_stream())
    softmax.on(stream)(x, outs[0], scale=2)
    with torch.cuda.graph(graph):
        softmax(x, outs[1], 2)
    graph.replay()
    torch.cuda.synchronize()
    for out in outs:
        torch.testing.assert_close(
            out.cpu().float(), torch.softmax(x.cpu().float() * 2, -1), rtol=2**-8, atol=0
        )


def test_cpp_on_rows_is_launched_by_their_count(client):
    source = "using Element = float;\n" + (FOLDER / "softmax.cu").read_text().replace(
        '#include "shape.h"', ""
    )
    request = in_cpp.request("softmax", "float32", 100_000, False)
    softmax = kernel(source, "softmax", request.pop("primitives"), **request)
    for shape in [(5, 100_000), (300, 77)]:
        x = torch.randn(shape, device="cuda")
        softmax.rows(len(x))(x, out := torch.zeros_like(x), *shape)
        torch.testing.assert_close(out.cpu(), torch.softmax(x.cpu(), -1))


def test_tuned_kernels_under_torch_compile(numba):
    @numba.kernel(tune=True)
    def centre(data):
        row = coop.this_row(data)
        x = coop.load(row, data)
        coop.store(row, data, x - coop.reduce(row, x, binary_op="min"))

    @coop.autotune(threads=[64, 128], n=[2, 4])
    @numba.kernel
    def add(n, source, out):
        block = coop.this_block()
        first = block.rank_as(np.int64, "grid") * block.count() * n
        a = coop.load(block, source, items_per_thread=n, offset=first, oob_default=0)
        b = coop.load(block, out, items_per_thread=n, offset=first, oob_default=0)
        coop.store(block, out, a + b, offset=first)

    @torch.compile(fullgraph=True, backend="aot_eager")
    def both(x):
        y = x * 2
        centre(y)
        add[lambda threads, n: -(-x.numel() // (threads * n)) if n > 2 else None](x.flatten(), y.view(-1))
        return y

    for rows in (100, 300, 301):
        x = torch.randint(50, (rows, 64), device="cuda").float()
        assert torch.equal(both(x), 3 * x - 2 * x.amin(1, keepdim=True))
    assert add.best["n"] == 4


def test_pytorchs_own_float4_and_scales(numba):
    @numba.kernel
    def quantise(source, out, scales, back):
        row = coop.this_row(source)
        coop.store(row, out, coop.load(row, source))
        coop.store(row, scales, 3.0)
        coop.store(row, back, coop.load(row, out) * coop.load(row, scales))

    x = torch.tensor([[0.3, -1.4, 2.6, 100.0] * 8] * 3, device="cuda")
    out, scales = (torch.zeros(shape, dtype=torch.uint8, device="cuda") for shape in [(3, 16), (3,)])
    quantise(x, out.view(torch.float4_e2m1fn_x2), scales.view(torch.float8_e8m0fnu), x)
    assert (out[2, :2].tolist(), scales.tolist(), x[2, :4].tolist()) == (
        [0xB1, 0x75],
        [129] * 3,
        [2, -6, 12, 24],
    )
