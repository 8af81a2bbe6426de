"""What a form costs to compile, beside Triton, and to tune; and what a tile's converting loads cost."""

import functools
import os
import statistics
import tempfile
import time

import coopclient as coop
import numpy as np
import torch
import triton
import triton.language as tl
from gallery.cases import numba_gallery
from rows import work

COMPILERS = ("numba-cuda", "numba-cuda-mlir")
# The first also warms each compiler, and is not counted.
WIDTHS = (64, 128, 256, 501, 1024, 2047, 4096, 8192, 16384, 32000)


@triton.jit
def softmax(source, out, width, size: tl.constexpr):
    columns = tl.arange(0, size)
    places = tl.program_id(0) * width + columns
    x = tl.load(source + places, mask=columns < width, other=-float("inf")).to(tl.float32)
    powers = tl.exp(x - tl.max(x))
    tl.store(out + places, powers / tl.sum(powers), mask=columns < width)


def milliseconds(first_launch, dtype):
    times = []
    for width in WIDTHS:
        x = torch.zeros(100, width, dtype=dtype, device="cuda")
        start = time.perf_counter()
        first_launch(x, x)
        times.append(1000 * (time.perf_counter() - start))
    return statistics.geometric_mean(times[1:])


def compile_times():
    def in_triton(x, out):
        softmax[(len(x),)](x, out, x.shape[1], triton.next_power_of_2(x.shape[1]))

    # A dtype each, so that neither finds the other's primitives in the daemon's cache.
    for compiler, dtype in zip(COMPILERS, (torch.bfloat16, torch.float16), strict=True):
        ours, theirs = (milliseconds(each, dtype) for each in (numba_gallery(compiler)["softmax"], in_triton))
        print(f"One more form, {compiler}: {ours:.0f} ms, {ours / theirs:.2f} of Triton's {theirs:.0f} ms")


def tuning_costs():
    """Each pair has dtypes of its own, so that the daemon's cache serves neither."""
    function = numba_gallery(COMPILERS[0])["softmax"].py_func
    plain, tuned = (
        coop.jit(function, compiler=COMPILERS[0], cache=True, tune=each) for each in (False, True)
    )
    for width in (1537, 50257):
        x, seconds = torch.randn(2**26 // width, width, device="cuda"), []
        for kernel, dtype in ((plain, torch.float16), (tuned, torch.bfloat16)):
            out, start = torch.empty_like(x, dtype=dtype), time.perf_counter()
            kernel(x, out)
            seconds.append(time.perf_counter() - start)
        before, after = (work.microseconds(functools.partial(each, x, out), 2) for each in (plain, tuned))
        cost = f"{seconds[1]:.1f} s, {seconds[1] / seconds[0]:.1f} times one compile"
        print(f"Tuning a softmax of {width}: {cost}; it then takes {after / before:.2f} of the time")


def converting(first, second, out):
    block = coop.this_block()
    row, a, b = block.rank("grid"), coop.ThreadData(8, np.float32), coop.ThreadData(8, np.float32)
    coop.load(block, first[row], a, oob_default=0)
    coop.load(block, second[row], b, oob_default=0)
    coop.store(block, out[row], a * b)


def raw(first, second, out):
    block = coop.this_block()
    row, a, b = block.rank("grid"), coop.ThreadData(8), coop.ThreadData(8)
    coop.load(block, first[row], a, oob_default=0)
    coop.load(block, second[row], b, oob_default=0)
    coop.store(block, out[row], a.astype(np.float32) * b.astype(np.float32))


def converting_loads():
    launches = [coop.jit(each, compiler=COMPILERS[0]) for each in (converting, raw)]
    for width in (4096, 4095):
        first, second, out = (
            torch.randn(1 << 15, width, device="cuda", dtype=torch.float16) for _ in range(3)
        )
        times = []
        for kernel in launches:
            launch = functools.partial(kernel[len(out), 512], first, second, out.zero_())
            times.append(work.microseconds(launch, 4))
            assert torch.equal(out, first * second)
        print(
            f"Two converting loads of {width}: {times[0] / times[1]:.2f} of the raw ones' {times[1]:.0f} us"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["TRITON_CACHE_DIR"]:
        compile_times()
    tuning_costs()
    converting_loads()
