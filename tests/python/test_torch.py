"""coopclient.torch. All of it needs PyTorch and a GPU."""

import threading

import coopclient as coop
import numpy as np
import pytest
from frontends import needs_gpu, open_numba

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


@pytest.fixture(params=["c++", "numba-cuda", "numba-cuda-mlir"])
def made(request, client):
    if request.param == "c++":
        return kernel(SOURCE, "sums<4>", PRIMITIVES, dtype=torch.float32, block_dim=32, items_per_thread=4)
    return kernel(open_numba(request.param, setattr).kernel(row_sums))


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
    broken = torch.compile(lambda x: sums(x + 1) - 1, backend="eager")
    np.testing.assert_array_equal(broken(small()).cpu(), expected(small() + 1) - 1)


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


@pytest.mark.parametrize("made", ["c++"], indirect=True)
def test_arguments_are_held_to_the_kernels_parameters(made):
    x = small()
    faults = {
        "takes 4 arguments, but got 2": (x, x),
        "argument 2 has 4 bytes, which cannot hold a tensor": (x, x, x, 1.0),
        "argument 2 has 4 bytes, which cannot hold 1099511627776": (x, x, 2**40, 1.0),
        "argument 3 has 8 bytes": (x, x, 1, np.float32(1)),
        "on one GPU, but are on cpu, cuda:0": (x, x.cpu(), 1, 1.0),
    }
    for message, arguments in faults.items():
        with pytest.raises(coop.RequestError, match=message):
            made[1, 32](*arguments)
    with pytest.raises(coop.RequestError, match="built for blocks of"):
        made[1, 64](x, x, 1, 1.0)
