"""What the benchmarks on rows share: each kernel's tensors, its limit, its reference, and the clock."""

import statistics
from typing import NamedTuple

import numpy as np
import torch
from rows import reference

BYTES = 1 << 28  # of one array, which is far more than a GPU's caches hold
DTYPES = ("bfloat16", "float32")


class Job(NamedTuple):
    kernel: str
    dtype: str
    width: int
    rows: int | None  # or as many as fill BYTES

    @property
    def is_aligned(self):
        return self.width * getattr(torch, self.dtype).itemsize % 16 == 0


def tensors(kernel, dtype, width, rows=None):
    """Its arrays, of which the last is the output."""
    kind = getattr(torch, dtype)
    rows = rows or BYTES // kind.itemsize // width

    def random(*shape):
        return torch.randn(*shape, device="cuda", dtype=kind)

    x = random(rows, width).mul_(2)
    if kernel == "argmax":
        return [x, torch.empty(rows, dtype=torch.int64, device="cuda")]
    if kernel == "recurrence":
        return [x.add_(2).sigmoid_(), random(rows, width), torch.empty_like(x)]
    weights = [random(width) for _ in range(reference.WEIGHTS.get(kernel, 0))]
    return [x, *weights, torch.empty_like(x)]


def limit(kernel, arrays):
    """An elementwise kernel that moves as many bytes."""
    if kernel == "recurrence":
        return lambda: torch.add(arrays[0], arrays[1], out=arrays[2])
    if kernel != "argmax":
        return lambda: torch.neg(arrays[0], out=arrays[-1])
    source = torch.zeros((arrays[0].nbytes + arrays[1].nbytes) // 8, device="cuda")
    out = torch.empty_like(source)
    return lambda: torch.neg(source, out=out)


def _sample(array):
    """Rows from both ends, with every alignment that the first few have."""
    picked = array if len(array) <= 8 else torch.cat([array[:5], array[-3:]])
    return picked.double().cpu().numpy()


def expected(kernel, arrays):
    """Of the sampled rows."""
    given = [_sample(each) if each.ndim > 1 else each.double().cpu().numpy() for each in arrays[:-1]]
    return getattr(reference, kernel)(*given)


def check(kernel, arrays, launch, wanted):
    out = arrays[-1].fill_(-7)
    launch()
    relative = 2**-7 if out.dtype == torch.bfloat16 else 0 if kernel == "argmax" else 1e-5
    np.testing.assert_allclose(_sample(out), wanted, relative, 0 if kernel == "softmax" else 2e-5)


def microseconds(launch, repeats):
    """On the GPU alone: the median of three replays of a graph of so many launches."""
    launch()
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        graph.capture_begin()
        for _ in range(repeats):
            launch()
        graph.capture_end()
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(4)]
    for mark in marks:
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    return statistics.median(1000 * marks[i].elapsed_time(marks[i + 1]) / repeats for i in range(3))
