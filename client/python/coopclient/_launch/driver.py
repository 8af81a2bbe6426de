"""The few calls of the CUDA driver that are no part of a launch."""

import contextlib
import ctypes
import functools
from collections.abc import Iterator
from ctypes import byref, c_int, c_size_t, c_void_p

from .._errors import Error


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(name: str, *arguments: object) -> None:
    if status := getattr(_library(), name)(*arguments):
        text = ctypes.c_char_p()
        _library().cuGetErrorString(status, byref(text))
        raise Error(f"{name}: {(text.value or b'').decode()} (CUDA error {status})", "driver")


@functools.cache
def _primary_context(device: int) -> c_void_p:
    context = c_void_p()
    _call("cuDevicePrimaryCtxRetain", byref(context), device)
    return context


@contextlib.contextmanager
def on_device(device: int) -> Iterator[None]:
    """A compiler takes its target from the current context. A device of -1 means that there is no GPU."""
    current = c_int(-1)
    if device >= 0:
        _library().cuCtxGetDevice(byref(current))
    if current.value == device:
        yield
        return
    _call("cuCtxPushCurrent_v2", _primary_context(device))
    try:
        yield
    finally:
        _call("cuCtxPopCurrent_v2", byref(c_void_p()))


def variable(library: int, symbol: str) -> tuple[int, int]:
    """Its address and size, in the current context."""
    address, size = c_void_p(), c_size_t()
    _call("cuLibraryGetGlobal", byref(address), byref(size), c_void_p(library), symbol.encode())
    return address.value or 0, size.value


def take_integer(library: int, symbol: str) -> int:
    """Waits for the GPU, reads an int32, and leaves it 0."""
    address, value = c_void_p(variable(library, symbol)[0]), c_int()
    _call("cuCtxSynchronize")
    _call("cuMemcpyDtoH_v2", byref(value), address, c_size_t(4))
    if value.value:
        _call("cuMemcpyHtoD_v2", address, byref(c_int()), c_size_t(4))
    return value.value


def attribute(function: int, which: int) -> int:
    value = c_int()
    _call("cuFuncGetAttribute", byref(value), which, c_void_p(function))
    return value.value


def set_attribute(function: int, which: int, value: int) -> None:
    _call("cuFuncSetAttribute", c_void_p(function), which, c_int(value))
