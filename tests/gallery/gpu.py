"""Launches a cubin on PyTorch's tensors, and times things side by side."""

import ctypes
import itertools
import statistics
from collections.abc import Callable
from dataclasses import dataclass

import torch

REPEATS = 15


@dataclass
class Race:
    """`ours` fills the outputs that `check` compares with a reference on the host."""

    ours: Callable
    check: Callable
    torch: Callable | None = None
    cub: Callable | None = None


def as_argument(value):
    if isinstance(value, torch.Tensor):
        return ctypes.c_void_p(value.data_ptr())
    return {int: ctypes.c_int, float: ctypes.c_float}.get(type(value), lambda typed: typed)(value)


class Kernel:
    def __init__(self, case, artifact):
        self.case, self.artifact = case, artifact
        self.driver = ctypes.CDLL("libcuda.so.1")
        module, self.function = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("cuModuleLoadData", ctypes.byref(module), artifact.data)
        self.call("cuModuleGetFunction", ctypes.byref(self.function), module, case.kernel.encode())

    def call(self, name, *arguments):
        if status := getattr(self.driver, name)(*arguments):
            raise RuntimeError(f"{self.case}: {name} gave error {status}")

    def bind(self, blocks, *arguments):
        """A launch on the default stream. It holds on to the tensors."""
        typed = [as_argument(argument) for argument in arguments]
        pointers = (ctypes.c_void_p * len(typed))(*map(ctypes.addressof, typed))
        shape = (blocks, 1, 1, self.case.threads, 1, 1)
        return lambda _kept=(arguments, typed): self.call(
            "cuLaunchKernel", self.function, *shape, 0, None, pointers, None
        )


def microseconds(entrants):
    """The median of each. They take turns, behind enough work that the GPU never waits for the host."""
    for entrant in entrants:
        entrant()
    filler = torch.empty(1 << 30, dtype=torch.uint8, device="cuda")
    for _ in range(40):
        filler.zero_()
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(REPEATS * len(entrants) + 1)]
    marks[0].record()
    for entrant, mark in zip(entrants * REPEATS, marks[1:], strict=True):
        entrant()
        mark.record()
    torch.cuda.synchronize()
    times = [1000 * start.elapsed_time(end) for start, end in itertools.pairwise(marks)]
    return [statistics.median(times[i :: len(entrants)]) for i in range(len(entrants))]
