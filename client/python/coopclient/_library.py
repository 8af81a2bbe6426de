"""libcoopclient, through ctypes. Calls release the GIL."""

import ctypes
import functools
import importlib
import os
import queue
import threading
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

from ._errors import CompileError, Error, RequestError, ToolchainError, UnavailableError

SONAME = "libcoopclient.so.0"
# What a wheel carries: bin/, include/ and lib/. A checkout has no such folder.
BUNDLED = Path(__file__).parent / "_native"

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class _Failure(ctypes.Structure):
    _fields_ = (("status", c_int), *((name, c_char_p) for name in ("message", "code", "field", "log")))


class ArtifactInfo(ctypes.Structure):
    """The leading members of CoopArtifactInfo. The manifest holds the rest."""

    _fields_ = tuple(
        (name, c_char_p)
        for name in (
            *("key", "format", "arch", "abi", "nvrtc", "cccl"),
            *("header", "source", "log", "cache", "endpoint", "manifest"),
        )
    )


class GpuInfo(ctypes.Structure):
    _fields_ = (("device", c_int), *((name, c_char_p) for name in ("name", "arch", "driver")))


class _KernelParamInfo(ctypes.Structure):
    _fields_ = (
        *((name, c_char_p) for name in ("name", "type", "dtype")),
        ("size", ctypes.c_int64),
        *((name, c_int) for name in ("pointer", "written")),
    )


_RESULT = POINTER(c_void_p)
_FAILURE = POINTER(POINTER(_Failure))
_PROTOTYPES = {
    "coop_error_free": (None, POINTER(_Failure)),
    "coop_client_open": (c_int, POINTER(c_char_p), _RESULT, _FAILURE),
    "coop_client_close": (None, c_void_p),
    "coop_request_from_json": (c_void_p, c_char_p, c_size_t),
    "coop_request_free": (None, c_void_p),
    "coop_request_add_source": (None, c_void_p, c_char_p, c_char_p, c_char_p, c_size_t, c_char_p),
    "coop_request_add_headers": (None, c_void_p, POINTER(c_char_p)),
    "coop_compile": (c_int, c_void_p, c_void_p, _RESULT, _FAILURE),
    "coop_plan": (c_int, c_void_p, c_void_p, _RESULT, _FAILURE),
    "coop_link": (c_int, c_void_p, c_void_p, _RESULT, _FAILURE),
    "coop_fetch": (c_int, c_void_p, c_char_p, _RESULT, _FAILURE),
    "coop_get": (c_int, c_void_p, c_char_p, _RESULT, _FAILURE),
    "coop_text_free": (None, c_void_p),
    "coop_stop": (c_int, c_void_p, _FAILURE),
    "coop_artifact_data": (c_void_p, c_void_p, POINTER(c_size_t)),
    "coop_artifact_info": (POINTER(ArtifactInfo), c_void_p),
    "coop_artifact_free": (None, c_void_p),
    "coop_artifact_new": (c_int, c_char_p, c_char_p, c_size_t, _RESULT, _FAILURE),
    "coop_artifact_load": (c_int, c_void_p, _RESULT, _FAILURE),
    "coop_gpu_for": (c_int, c_void_p, c_int, _RESULT, _FAILURE),
    "coop_kernel_open": (c_int, c_void_p, c_char_p, _RESULT, _FAILURE),
    "coop_kernel_close": (None, c_void_p),
    "coop_kernel_param": (POINTER(_KernelParamInfo), c_void_p, c_int),
    "coop_kernel_load": (c_int, c_void_p, c_int, _RESULT, _FAILURE),
    "coop_last_trap": (c_char_p,),
    "coop_fetch_kernel": (c_int, c_void_p, c_char_p, _RESULT, _RESULT, _FAILURE),
    "coop_store_kernel": (c_int, c_void_p, c_char_p, c_void_p, _FAILURE),
    "coop_claim_free": (None, c_void_p),
}

# By CoopStatus.
_EXCEPTIONS: dict[int, type[Error]] = {
    1: RequestError,
    3: UnavailableError,
    4: UnavailableError,
    7: RequestError,
    8: CompileError,
    9: ToolchainError,
    11: UnavailableError,
}


def exception_for(status: int) -> type[Error]:
    return _EXCEPTIONS.get(status, Error)


def path() -> Path:
    """Only the name, if the loader is to find it."""
    bundled = BUNDLED / "lib/libcoopclient-coop.so.0"
    return Path(os.environ.get("COOP_LIBRARY") or (bundled if bundled.exists() else SONAME))


def get_include() -> str:
    """The folder that has coopclient.h. The wheel's library and CMake package are in ../lib."""
    checkout = Path(__file__).parents[2] / "include"
    return str(BUNDLED / "include" if BUNDLED.exists() else checkout)


@functools.cache
def library() -> ctypes.CDLL:
    if not path().is_relative_to(BUNDLED):
        # Only the wheel's has an OpenSSL of its own. Any other shares the first that the process loads, and
        # Python may need a newer one than the system's.
        importlib.import_module("ssl")
    try:
        loaded = ctypes.CDLL(os.environ.get("COOP_LIBRARY") or str(path()))
    except OSError as error:
        raise Error(
            f"cannot load libcoopclient: {error}; install coopclient's wheel, or name the library in "
            "COOP_LIBRARY",
            "no_library",
        ) from None
    for name, (result, *parameters) in _PROTOTYPES.items():
        if not hasattr(loaded, name):
            raise Error(f"{path()} is older than this coopclient, and lacks {name}; upgrade it", "no_library")
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, parameters
    return loaded


def call(name: str, *arguments: object) -> None:
    """Calls a function whose last parameter is a CoopError**, and raises its failure."""
    failure = POINTER(_Failure)()
    status = getattr(library(), name)(*arguments, ctypes.byref(failure))
    if status == 0:
        return
    found = failure.contents
    texts = [text.decode(errors="replace") for text in (found.message, found.code, found.field, found.log)]
    library().coop_error_free(failure)
    raise exception_for(status)(*texts)


def make(name: str, *arguments: object) -> c_void_p:
    """As `call`, for a function that stores a pointer through its next to last parameter."""
    made = c_void_p()
    call(name, *arguments, ctypes.byref(made))
    return made


def interruptible(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Python handles a signal only between its instructions, so the main thread waits and another calls.

    After a KeyboardInterrupt that call runs on to its end, and its result is dropped.
    """

    @functools.wraps(function)
    def wrapper(*positional: _Arguments.args, **named: _Arguments.kwargs) -> _Result:
        if threading.current_thread() is not threading.main_thread():
            return function(*positional, **named)
        outcome: queue.SimpleQueue[tuple[Any, Exception | None]] = queue.SimpleQueue()

        def run() -> None:
            try:
                outcome.put((function(*positional, **named), None))
            except Exception as error:
                outcome.put((None, error))

        try:
            threading.Thread(target=run, daemon=True).start()
        except RuntimeError:  # Python is exiting
            run()
        result, error = outcome.get()
        if error:
            raise error
        return cast("_Result", result)

    return wrapper


def c_text(text: str | os.PathLike[str], what: str) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise RequestError(f"{what}: {text!r} holds a NUL character", "bad_argument")
    return encoded


def c_list(texts: list[bytes]) -> "ctypes.Array[c_char_p]":
    """Ends with NULL."""
    return (c_char_p * (len(texts) + 1))(*texts)
