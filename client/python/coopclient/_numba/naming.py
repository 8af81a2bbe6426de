"""The name under which a form is stored. It holds versions and contents, and no path or time."""

import enum
import functools
import hashlib
import os
import re
import sys
from pathlib import Path
from typing import Any

from .._environment import current_gpu
from .._versions import installed
from .fingerprint import Fingerprint, Unkeyable, digest
from .sorts import Extended, Sort
from .wanted import Definition, Wanted

_COMPILERS = {"numba-cuda": ("numba-cuda", "numba", "llvmlite"), "numba-cuda-mlir": ("numba-cuda-mlir",)}
_TOOLKIT_WHEELS = ("nvidia-nvvm", "nvidia-nvjitlink", "nvidia-cuda-nvcc-cu12", "nvidia-nvjitlink-cu12")
# Numba's variables for its own caches, its paths and logs, and its work on the CPU.
_IDLE_VARIABLES = re.compile(
    r"CACHE|PATH$|_DIR$|_DRIVER$|_LOG|WARN|THREAD|_CPU_|COLOR|_DEALLOCS_|MEMORY_MANAGER"
)


def _toolkit() -> Any:
    """NVVM's and nvJitLink's version, without the time that it takes to load them."""
    wheels = [installed().get(name) for name in _TOOLKIT_WHEELS]
    if any(wheels):
        return wheels
    homes = (sys.prefix, os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda")
    folders = [Path(home, folder) for home in homes if home for folder in ("lib", "lib64")]
    folders += [Path(each) for each in os.environ.get("LD_LIBRARY_PATH", "").split(":") if each]
    for library in (
        path.resolve() for folder in folders for path in sorted(folder.glob("libnvJitLink.so.*"))
    ):
        # Some layouts name it by its major version alone.
        return library.name if len(library.suffixes) > 2 else (library.name, library.stat().st_size)
    raise Unkeyable("the version of its CUDA toolkit cannot be told; set CUDA_HOME")


def _own_contents() -> str:
    hasher, root = hashlib.sha256(), Path(__file__).parents[1]
    for folder in (root, root / "_core", root / "_core/rows", root / "_numba", root / "_launch"):
        for name in sorted(name for name in os.listdir(folder) if name.endswith((".py", ".json"))):
            with open(f"{folder}/{name}", "rb", buffering=0) as file:
                hasher.update(file.read())
    return hasher.hexdigest()


@functools.cache
def _tools(compiler: str) -> str:
    versions = [installed().get(name) for name in (*_COMPILERS[compiler], "numpy")]
    if not versions[0]:
        raise Unkeyable(f"{compiler} states no version")
    gpu = current_gpu()
    driver = gpu and gpu.driver.split(b".")[0]
    # A linked C++ source goes through NVRTC, whose plain char has the sign of its host's.
    python = sys.implementation.cache_tag, os.uname().machine
    return digest(compiler, python, versions, _toolkit(), driver, _own_contents())


def _numba_settings() -> Any:
    settings = Path(".numba_config.yaml")
    variables = [
        name for name in os.environ if name.startswith("NUMBA_") and not _IDLE_VARIABLES.search(name)
    ]
    return [
        (name, os.environ[name]) for name in sorted(variables)
    ], settings.is_file() and settings.read_bytes()


def _spelt(sort: Sort, fingerprint: Fingerprint) -> Any:
    kind = sort.kind
    if isinstance(kind, str):
        return kind, sort.described
    if issubclass(kind, tuple) and not issubclass(kind, Extended):
        return (
            kind.__name__,
            getattr(kind, "_fields", None),
            [_spelt(each, fingerprint) for each in sort.members],
        )
    return (None if sort.sample is None else fingerprint.of(kind)), issubclass(
        kind, enum.Enum
    ) or sort.described


def name_of(definition: Definition, wanted: Wanted) -> tuple[str, Fingerprint]:
    fingerprint = Fingerprint()
    kernel = fingerprint.of(definition.function), fingerprint.options(definition.options)
    launch = (
        wanted.arch,
        wanted.block,
        wanted.cluster,
        wanted.constants,
        wanted.row_layout or fingerprint.of(definition.row_layout),
    )
    sorts = [_spelt(sort, fingerprint) for sort in wanted.sorts]
    signatures = [str(each) for each in definition.signatures]
    return digest(
        kernel, signatures, launch, sorts, _tools(definition.compiler), _numba_settings()
    ), fingerprint
