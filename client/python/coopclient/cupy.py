"""CuPy kernels from CUDA C++ that calls primitives. coopd compiles, links and caches the whole kernel."""

import functools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cupy

from . import _cuda_source
from ._artifact import Artifact
from ._cuda_source import Options, Source
from ._descriptors import shape_of
from ._errors import RequestError
from ._request import Primitives

_HEADERS = Path(cupy.__file__).parent / "_core/include"
_SETTINGS = ("max_dynamic_shared_size_bytes", "preferred_shared_memory_carveout")


class Kernel:
    """Used like a `cupy.RawKernel`, but refuses a block shape that its primitives were not built for."""

    def __init__(self, artifact: Artifact, name: str, module: "Module | None" = None) -> None:
        self.artifact = artifact
        self.name = name
        self._module = module or Module(artifact)
        self._shapes = _cuda_source.block_shapes(artifact)

    @functools.cached_property
    def raw(self) -> cupy.RawKernel:
        """The first use loads the cubin."""
        return self._module.raw.get_function(_cuda_source.symbol_of(self.artifact, self.name))

    def __call__(
        self, grid: int | Sequence[int], block: int | Sequence[int], args: Sequence[Any], **options: Any
    ) -> None:
        _cuda_source.check_block(self.name, self._shapes, shape_of(block))
        self.raw(shape_of(grid, "grid"), shape_of(block), tuple(args), **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(cupy.RawKernel, name):
            raise AttributeError(name)
        return getattr(self.raw, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _SETTINGS:
            setattr(self.raw, name, value)
        else:
            super().__setattr__(name, value)


class Module:
    """As a `cupy.RawModule`."""

    def __init__(self, artifact: Artifact, enable_cooperative_groups: bool = False) -> None:
        self.artifact = artifact
        self._is_cooperative = enable_cooperative_groups

    @functools.cached_property
    def raw(self) -> cupy.RawModule:
        return cupy.RawModule(path=str(self.artifact.save()), enable_cooperative_groups=self._is_cooperative)

    def get_function(self, name: str) -> Kernel:
        return Kernel(self.artifact, name, self)

    def get_global(self, name: str) -> Any:
        return self.raw.get_global(_cuda_source.symbol_of(self.artifact, name))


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
