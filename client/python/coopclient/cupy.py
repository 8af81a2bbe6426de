"""CuPy kernels from CUDA C++ that calls primitives. coopd compiles, links and caches the whole kernel."""

import functools
import re
import types
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cupy

from . import _cuda_source
from ._artifact import Artifact
from ._cuda_source import Options, Source
from ._descriptors import Shape
from ._errors import RequestError
from ._launch import driver
from ._launch.code import Code, Form
from ._launch.kernel import Launch, Launchable
from ._request import Primitives
from ._versions import is_tested

is_tested("cupy")

Size = int | Sequence[int]

_HEADERS = Path(cupy.__file__).parent / "_core/include"
# A RawKernel's, in the order of CUfunction_attribute. The last two can be set.
_ATTRIBUTES = (
    *("max_threads_per_block", "shared_size_bytes", "const_size_bytes", "local_size_bytes", "num_regs"),
    *("ptx_version", "binary_version", "cache_mode_ca"),
    *("max_dynamic_shared_size_bytes", "preferred_shared_memory_carveout"),
)


class Kernel(Launchable):
    """Used like a `cupy.RawKernel`, but its arguments and its block are held to what it was built for."""

    def __init__(self, artifact: Artifact, name: str, module: "Module | None" = None) -> None:
        super().__init__(name)
        self.artifact, self.name = artifact, name
        self._module = module or Module(artifact)
        self.enable_cooperative_groups = self._module.enable_cooperative_groups

    @functools.cached_property
    def _only_form(self) -> Form:
        return Form(self.artifact, self.name, self._module._code)

    def _form(self, device: int, block: Shape, cluster: Shape | None, arguments: tuple[Any, ...]) -> Form:
        return self._only_form

    def _stream(self) -> Any:
        return cupy.cuda.get_current_stream()

    def rows(self, count: int, stream: Any = None) -> Launch:
        """For C++ that works on rows, in place of a grid and a block."""
        return self._on_rows(count, stream)

    def __call__(
        self, grid: Size, block: Size, args: Sequence[Any], *, shared_mem: int = 0, stream: Any = None
    ) -> None:
        self[grid, block, stream, shared_mem](*args)

    def _function(self) -> int:
        form = self._only_form
        return form.load(cupy.cuda.runtime.getDevice())

    def compile(self, log_stream: Any = None) -> None:
        """It is compiled already, so this only loads it."""
        self._function()

    @property
    def attributes(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in _ATTRIBUTES}

    @property
    def kernel(self) -> Any:
        """Its CUfunction, as `ptr`."""
        return types.SimpleNamespace(ptr=self._function())

    def __getattr__(self, name: str) -> int:
        if name not in _ATTRIBUTES:
            raise AttributeError(name)
        return driver.attribute(self._function(), _ATTRIBUTES.index(name))

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _ATTRIBUTES[-2:]:
            driver.set_attribute(self._function(), _ATTRIBUTES.index(name), value)
        else:
            super().__setattr__(name, value)


class Module:
    """As a `cupy.RawModule`."""

    def __init__(self, artifact: Artifact, enable_cooperative_groups: bool = False) -> None:
        self.artifact, self.enable_cooperative_groups = artifact, enable_cooperative_groups
        self._code = Code({**artifact.manifest, "cooperative": enable_cooperative_groups}, artifact.data)

    def get_function(self, name: str) -> Kernel:
        return Kernel(self.artifact, name, self)

    def get_global(self, name: str) -> Any:
        device, symbol = (
            cupy.cuda.runtime.getDevice(),
            self.artifact.manifest.get("lowered_names", {}).get(name, name),
        )
        with driver.on_device(device):
            address, size = driver.variable(self._code.load(), symbol)
        return cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(address, size, self, device), 0)


def module(
    source: Source,
    primitives: Primitives = (),
    /,
    *,
    options: Options = (),
    name_expressions: Sequence[str] | None = None,
    backend: str = "nvrtc",
    translate_cucomplex: bool = False,
    enable_cooperative_groups: bool = False,
    jitify: bool = False,
    **fields: Any,
) -> Module:
    """Takes the keywords of `cupy.RawModule`, and a request's `fields`. <coop.h> has the primitives."""
    if backend != "nvrtc" or jitify:
        raise RequestError("coopd compiles with NVRTC alone; leave out backend and jitify", "bad_argument")
    if translate_cucomplex and isinstance(source, str):
        source = re.sub(r'(#\s*include\s*)[<"]cuComplex\.h[>"]', r"\1<cupy/cuComplex_bridge.h>", source)
        source = f"#include <cupy/complex.cuh>\n#line 1\n{source}"
    artifact = _cuda_source.link(source, name_expressions or (), primitives, options, [_HEADERS], fields)
    return Module(artifact, enable_cooperative_groups)


def kernel(source: Source, name: str, primitives: Primitives = (), /, **keywords: Any) -> Kernel:
    """The `__global__` function `name`, such as "scale" or "scale<3>". `keywords` are those of `module`."""
    return module(source, primitives, name_expressions=[name], **keywords).get_function(name)
