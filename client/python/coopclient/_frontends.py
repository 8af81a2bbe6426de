"""The compilers whose kernels can call coop."""

import importlib
import sys
from collections.abc import Iterable
from types import ModuleType

from ._errors import Error, RequestError
from ._versions import failure, is_tested

_ADAPTERS = {"numba-cuda": "._numba.llvm", "numba-cuda-mlir": "._numba.mlir", "cutlass": "._cute.tracing"}
# What a kernel imports of each.
MODULES = {"numba-cuda": "numba.cuda", "numba-cuda-mlir": "numba_cuda_mlir.cuda", "cutlass": "cutlass.cute"}
_OTHER_NAMES = {"cute": "cutlass", "cute-dsl": "cutlass", "numba-mlir": "numba-cuda-mlir"}


def canonical_name(frontend: str) -> str:
    name = str(frontend).strip().lower().replace("_", "-").replace(".", "-")
    name = _OTHER_NAMES.get(name, name)
    if name not in _ADAPTERS:
        known = ", ".join(map(repr, _ADAPTERS))
        raise RequestError(f"there is no adapter for {frontend!r}; there are {known}", "unknown_frontend")
    return name


def adapter(frontend: str) -> ModuleType:
    name = canonical_name(frontend)
    try:
        module = importlib.import_module(_ADAPTERS[name], __package__)
    except (AttributeError, ImportError) as error:
        raise failure(name, error) from error
    is_tested(name)
    return module


def register(frontend: str) -> None:
    """Lets kernels of "numba-cuda", "numba-cuda-mlir" or "cutlass" call coop. It may be repeated."""
    adapter(frontend)


def register_imported(frontends: Iterable[str] = MODULES) -> None:
    """One that cannot be used is no error until it is asked for, since the program may have no use for it."""
    for frontend in frontends:
        if MODULES[frontend] in sys.modules:
            try:
                adapter(frontend)
            except Error:
                is_tested(frontend)
