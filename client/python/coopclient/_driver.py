"""The few calls of the CUDA driver that find the GPU and launch a cubin."""

import contextlib
import ctypes
import functools
from collections.abc import Iterator, Sequence
from ctypes import byref, c_int, c_size_t, c_void_p

from ._descriptors import Shape
from ._errors import Error

_INVALID_VALUE = 1
_INVALID_CONTEXT = 201
_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
_COMPUTE_CAPABILITY = (75, 76)  # major, minor


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(name: str, *arguments: object, tolerated: int = 0) -> bool:
    """False if the call ends with the tolerated status."""
    status: int = getattr(_library(), name)(*arguments)
    if status not in (0, tolerated):
        text = ctypes.c_char_p()
        _library().cuGetErrorString(status, byref(text))
        raise Error(f"{name}: {(text.value or b'').decode()} ({status})", "driver")
    return status == 0


def gpu_arch() -> str | None:
    """That of the current context's GPU, or of the first. None without a GPU or a driver."""
    device, major, minor = c_int(), c_int(), c_int()
    try:
        _call("cuInit", 0)
        if not _call("cuCtxGetDevice", byref(device), tolerated=_INVALID_CONTEXT):
            _call("cuDeviceGet", byref(device), 0)
        for part, attribute in zip((major, minor), _COMPUTE_CAPABILITY, strict=True):
            _call("cuDeviceGetAttribute", byref(part), attribute, device)
    except (OSError, Error):
        return None
    return f"sm_{major.value}{minor.value}"


@functools.cache
def _primary_context(device: int) -> c_void_p:
    context = c_void_p()
    _call("cuDevicePrimaryCtxRetain", byref(context), device)
    return context


@contextlib.contextmanager
def on_device(device: int) -> Iterator[None]:
    """A framework's own threads may have no context yet."""
    current, wanted = c_void_p(), _primary_context(device)
    _call("cuCtxGetCurrent", byref(current))
    if current.value != wanted.value:
        _call("cuCtxSetCurrent", wanted)
    try:
        yield
    finally:
        if current.value not in (None, wanted.value):
            _call("cuCtxSetCurrent", current)


class Function:
    """A kernel of a cubin, in the current context. `sizes` are its parameters' bytes."""

    def __init__(self, cubin: bytes, symbol: str) -> None:
        module, self._handle, self._shared = c_void_p(), c_void_p(), 0
        _call("cuModuleLoadData", byref(module), cubin)
        _call("cuModuleGetFunction", byref(self._handle), module, symbol.encode())
        self.sizes: list[int] = []
        offset, size = c_size_t(), c_size_t()
        # The driver gives no count: it refuses the first index past the end.
        while _call(
            "cuFuncGetParamInfo",
            self._handle,
            c_size_t(len(self.sizes)),
            byref(offset),
            byref(size),
            tolerated=_INVALID_VALUE,
        ):
            self.sizes.append(size.value)

    def launch(self, grid: Shape, block: Shape, shared: int, stream: int, arguments: Sequence[bytes]) -> None:
        if shared > self._shared:
            _call("cuFuncSetAttribute", self._handle, _MAX_DYNAMIC_SHARED_SIZE_BYTES, c_int(shared))
            self._shared = shared
        pointers = (ctypes.c_char_p * len(arguments))(*arguments)
        _call("cuLaunchKernel", self._handle, *grid, *block, shared, c_void_p(stream), pointers, None)
