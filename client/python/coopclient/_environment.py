"""What this process would link with and run on."""

import ctypes
import functools
import glob
import os
import sys
from pathlib import Path

from . import _library
from ._errors import Error, RequestError

# Where NVRTC and CUB lie in a complete toolkit: NVIDIA's wheels for CUDA 13 and for 12, and conda.
_TOOLKIT_LAYOUTS = (
    ("nvidia/cu*/lib/libnvrtc.so.*", "nvidia/cu*/include/cccl/cub"),
    ("nvidia/cuda_nvrtc/lib/libnvrtc.so.*", "nvidia/cuda_cccl/include/cub"),
    ("conda-meta/cuda-cccl*.json", "lib/libnvrtc.so.*"),
)


def toolkit_setting() -> str:
    """COOPD_TOOLKIT, or the toolkits of this Python environment, activated or not. May be empty."""
    places = dict.fromkeys(Path(place).absolute() for place in (*sys.path, sys.prefix) if place)
    return os.environ.get("COOPD_TOOLKIT") or ",".join(
        str(place).replace(",", "\\,")
        for place in places
        if any(all(glob.glob(pattern, root_dir=place) for pattern in layout) for layout in _TOOLKIT_LAYOUTS)
    )


@functools.cache
def linker_version() -> str | None:
    """The version of the nvJitLink that CUDA Python loads in this process, such as "13.0", or None."""
    try:
        from cuda import pathfinder
    except ImportError:
        return None
    try:
        path = pathfinder.load_nvidia_dynamic_lib("nvJitLink").abs_path
    except pathfinder.DynamicLibNotFoundError:
        return None
    major, minor = ctypes.c_uint(), ctypes.c_uint()
    ctypes.CDLL(path).nvJitLinkVersion(ctypes.byref(major), ctypes.byref(minor))
    return f"{major.value}.{minor.value}"


def current_gpu() -> _library.GpuInfo | None:
    """That of the current context, or the first. None without a GPU or a driver."""
    try:
        found = _library.make("coop_gpu_for", None, 0)
    except Error as error:
        if error.code in ("no_gpu", "driver"):
            return None
        raise
    return ctypes.cast(found, ctypes.POINTER(_library.GpuInfo)).contents


def current_arch() -> str:
    """COOP_ARCH, or the architecture of the current context's GPU, or of the first one that is visible.

    The daemon's "native" would not do: it may be on another machine, and knows no CUDA_VISIBLE_DEVICES.
    """
    arch = os.environ.get("COOP_ARCH") or ((gpu := current_gpu()) and gpu.arch.decode())
    if not arch:
        raise RequestError(
            'arch: this process sees no GPU; pass the target, as in arch="sm_90", or set COOP_ARCH',
            "no_gpu",
            "/arch",
        )
    return str(arch)
