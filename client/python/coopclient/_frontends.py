"""The compilers whose kernels can call coop."""

import contextlib
import importlib
import sys
from collections.abc import Iterable
from types import ModuleType

from ._errors import Error, RequestError

# Each with its adapter, and its name on PyPI.
_ADAPTERS = {
    "numba-cuda": ("._numba.llvm", "numba-cuda"),
    "numba-cuda-mlir": ("._numba.mlir", "numba-cuda-mlir"),
    "cutlass": ("._cute.tracing", "nvidia-cutlass-dsl"),
}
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
    module, package = _ADAPTERS[name]
    try:
        return importlib.import_module(module, __package__)
    except ImportError as error:
        raise Error(
            f"{name} is not installed, or is too old ({error}); try: pip install --upgrade {package}",
            "no_frontend",
        ) from error


def register(frontend: str) -> None:
    """Lets kernels of "numba-cuda", "numba-cuda-mlir" or "cutlass" call coop. It may be repeated."""
    adapter(frontend)


def register_imported(frontends: Iterable[str] = MODULES) -> None:
    """One that is too old says so only when it is asked for, since the program may have no use for it."""
    for frontend in frontends:
        if MODULES[frontend] in sys.modules:
            with contextlib.suppress(Error):
                adapter(frontend)
