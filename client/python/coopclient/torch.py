"""Kernels for PyTorch's tensors. They run on its current stream, in CUDA graphs and under torch.compile."""

import functools
import os
from collections.abc import Callable, Sequence
from typing import Any

import torch

from . import _cuda_source
from ._artifact import Artifact
from ._cuda_source import Options
from ._descriptors import Shape
from ._environment import current_arch
from ._errors import RequestError
from ._launch import driver
from ._launch.code import Form
from ._launch.kernel import Launch, Launchable
from ._numba import jit
from ._request import Primitives
from ._versions import is_tested

is_tested("torch")

Size = int | Sequence[int]


class Kernel:
    """Launched as `kernel[grid, block](*arguments)`, or as `kernel(grid, block, arguments, shared_mem=0)`."""

    def __init__(self, launchable: Launchable) -> None:
        self._launchable = launchable

    def __getitem__(self, settings: tuple[Any, ...]) -> Launch:
        return self._launchable[settings]

    def rows(self, count: int, stream: Any = None) -> Launch:
        """For C++ that works on rows, in place of a grid and a block."""
        return self._launchable._on_rows(count, stream)

    def __call__(self, grid: Size, block: Size, args: Sequence[Any], shared_mem: int = 0) -> None:
        self._launchable[grid, block, 0, shared_mem](*args)


class _FromSource(Launchable):
    """Linked at its first launch on each kind of GPU."""

    def __init__(self, name: str, link: Callable[[], Artifact]) -> None:
        super().__init__(name)
        self._link = link
        self._forms: dict[str | None, Form] = {}

    def _form(self, device: int, block: Shape, cluster: Shape | None, arguments: tuple[Any, ...]) -> Form:
        with driver.on_device(device):
            arch = current_arch() if device >= 0 else None
            if arch not in self._forms:
                self._forms[arch] = Form(self._link(), self._name)
        return self._forms[arch]

    def _stream(self) -> Any:
        return torch.cuda.current_stream()


def kernel(
    source: Any,
    name: str | None = None,
    primitives: Primitives = (),
    /,
    *,
    options: Options = (),
    **fields: Any,
) -> Kernel:
    """From a kernel of `coop.jit` or `cuda.jit`; or from CUDA C++, as in `coopclient.cupy`."""
    if hasattr(source, "py_func"):
        return Kernel(source if isinstance(source, jit.Kernel) else jit.adopt(source))
    if name is None:
        raise RequestError(
            "give a kernel of coop.jit, or CUDA C++ and the name of its __global__ function", "bad_argument"
        )
    link = functools.partial(_cuda_source.link, source, [name], primitives, options, [], fields, os.getcwd())
    return Kernel(_FromSource(name, link))
