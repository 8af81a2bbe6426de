"""The host's time for a launch, beside PyTorch's own op and Triton in the same run. It needs a GPU."""

import ctypes
import statistics
import subprocess
import tempfile
import time

import coopclient as coop
import coopclient.torch
import numba.cuda
import numba_cuda_mlir.cuda
import torch
import triton
import triton.language as tl
from coopclient._launch.code import Form
from numpy import float32, inf

ROWS, WIDTH, THREADS, ITEMS = 8, 1024, 128, 8
# Few enough that the driver's queue never fills, so the GPU's own time does not count.
LAUNCHES, ROUNDS = 200, 101

SOURCE = """
#include <coop.h>
__device__ void softmax(const float *in, float *out, float scale)
{
    float x[COOP_ITEMS], top, total;
    load(in + blockIdx.x * COOP_THREADS * COOP_ITEMS, x);
    row_max(x, &top);
    for (float &item : x)
        item = __expf((item - top) * scale);
    row_sum(x, &total);
    for (float &item : x)
        item /= total;
    store(out + blockIdx.x * COOP_THREADS * COOP_ITEMS, x);
}
__global__ void two(const float *in, float *out) { softmax(in, out, 1); }
__global__ void seven(const float *in, const float *a, const float *b, float *out, int m, int n, float scale)
{
    softmax(in, out, scale + (*a + *b) * (m - n));
}
"""
PRIMITIVES = [
    {"op": "load", "symbol": "load"},
    {"op": "reduce", "operator": "max", "symbol": "row_max"},
    {"op": "sum", "symbol": "row_sum"},
    {"op": "store", "symbol": "store"},
]


def in_cxx():
    shape = {"dtype": "float32", "block_dim": THREADS, "items_per_thread": ITEMS}
    return [coopclient.torch.kernel(SOURCE, name, PRIMITIVES, **shape) for name in ("two", "seven")]


def in_numba(cuda):
    @cuda.jit(device=True)
    def softmax(source, out, scale):
        block, row = coop.this_block(), cuda.blockIdx.x
        x = coop.load(block, source[row], coop.ThreadData(ITEMS), oob_default=-inf)
        top = coop.reduce(block, x, binary_op="max")
        for i in range(ITEMS):
            x[i] = cuda.libdevice.fast_expf((x[i] - top) * scale)
        total = coop.sum(block, x)
        for i in range(ITEMS):
            x[i] /= total
        coop.store(block, out[row], x)

    @coop.jit
    def two(source, out):
        softmax(source, out, float32(cuda.gridDim.y))

    @coop.jit
    def seven(source, a, b, out, m, n, scale):
        softmax(source, out, float32(scale + (a[0] + b[0]) * (m - n) * cuda.gridDim.y))

    return [two, seven]


@coop.jit(compiler="numba-cuda")
def on_rows(source, out):
    row = coop.this_row(source)
    x = coop.load(row, source)
    coop.store(row, out, coop.exp(x - coop.logsumexp(row, x)))


@triton.jit
def triton_softmax(source, out, scale):
    places = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    x = tl.load(source + places)
    x = tl.exp((x - tl.max(x)) * scale)
    tl.store(out + places, x / tl.sum(x))


@triton.jit
def triton_two(source, out):
    triton_softmax(source, out, 1.0)


@triton.jit
def triton_seven(source, a, b, out, m, n, scale):
    triton_softmax(source, out, scale + (tl.load(a) + tl.load(b)) * (m - n))


BARE = """
int cuLaunchKernel(void *, int, int, int, int, int, int, int, void *, void **, void *);
int repeat(int times, void *function, int blocks, int threads, void *in, void *out)
{
    int result = 0;
    while (times--)
        result |= cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, 0, (void *[]){&in, &out}, 0);
    return result;
}
"""


def the_driver_alone(kernel, source, out):
    """What no launcher can go below: microseconds for a launch from a loop in C, which checks nothing."""
    ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)
    with tempfile.NamedTemporaryFile(suffix=".so") as built:
        subprocess.run(
            ["cc", "-O2", "-shared", "-fPIC", "-xc", "-", "-o", built.name], input=BARE.encode(), check=True
        )
        repeat = ctypes.CDLL(built.name).repeat
    form = Form(kernel[ROWS, THREADS].prepare(source, out), "two")
    function, *addresses = map(ctypes.c_void_p, (form.load(0), source.data_ptr(), out.data_ptr()))
    assert repeat(1, function, ROWS, THREADS, *addresses) == 0
    return microseconds({"": lambda: repeat(LAUNCHES, function, ROWS, THREADS, *addresses)}, 1)[""]


def microseconds(entrants, calls=LAUNCHES):
    """The median of each, from turns that they take."""
    times = {name: [] for name in entrants}
    for _ in range(ROUNDS):
        for name, launch in entrants.items():
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(calls):
                launch()
            times[name].append(1e6 * (time.perf_counter() - start) / LAUNCHES)
    return {name: statistics.median(each) for name, each in times.items()}


def race(title, arguments, out, ours, theirs, peers):
    entrants = {
        name: lambda kernel=kernel: kernel[ROWS, THREADS](*arguments) for name, kernel in ours.items()
    }
    entrants["Triton"] = lambda: theirs[(ROWS,)](*arguments)
    source = arguments[0]
    for launch in entrants.values():
        out.zero_()
        launch()
        torch.testing.assert_close(out.cpu(), torch.softmax(source.cpu(), 1))
    times = microseconds(entrants | {"torch.softmax": lambda: torch.softmax(source, 1)})
    print(f"{title}: " + ", ".join(f"{peer} {times[peer]:.2f} us" for peer in peers))
    for name in ours:
        ratios = ", ".join(f"{times[name] / times[peer]:.2f}x {peer}" for peer in peers)
        print(f"  {name:18}{times[name]:6.2f} us: {ratios}")


def main():
    print(torch.cuda.get_device_name())
    x = torch.randn(ROWS, WIDTH, device="cuda")
    out, a, b = torch.empty_like(x), x[0].clone(), x[1].clone()
    kernels = {
        "C++": in_cxx(),
        "numba-cuda": in_numba(numba.cuda),
        "numba-cuda-mlir": in_numba(numba_cuda_mlir.cuda),
    }
    twos, sevens = ({name: pair[place] for name, pair in kernels.items()} for place in (0, 1))
    race("Two tensors", (x, out), out, twos, triton_two, ["Triton", "torch.softmax"])
    race("Seven arguments", (x, a, b, out, 3, 3, 1.0), out, sevens, triton_seven, ["Triton"])
    times = microseconds({"ours": lambda: on_rows(x, out), "theirs": lambda: torch.softmax(x, 1)})
    print(f"On rows: {times['ours']:.2f} us: {times['ours'] / times['theirs']:.2f}x torch.softmax")
    print(f"The driver alone: {the_driver_alone(twos['C++'], x, out):.2f} us")


if __name__ == "__main__":
    main()
