"""What the extension asks of Python. It reads WAYS and PLAIN_DTYPES first, so each is asked only once."""

import ctypes
import enum
import functools
import sys
from dataclasses import dataclass
from typing import Any, NoReturn

from .._errors import RequestError
from .._library import exception_for
from .._versions import failure, is_tested

DEFAULT_STREAM = 1  # as the driver and both protocols for arrays spell it


class Way(enum.IntEnum):
    """How a type is read. extension/arguments.c says what each needs."""

    INTEGER, BOOL, REAL, COMPLEX, TUPLE, CONVERTED, EXCHANGE, TENSOR, DLPACK, INTERFACE, NUMBA, HOST = range(
        12
    )


WAYS: dict[type, tuple[Way, Any, Any]] = {}
PLAIN_DTYPES: dict[str, tuple[bytes, int, int]] = {}
# The extension keeps the addresses of names, so neither of these ever loses one.
_NAMES: dict[str, bytes] = {}
NUMPY_DTYPES: dict[str, Any] = {}


def fail(status: int, message: str, code: str) -> NoReturn:
    raise exception_for(status)(message, code)


def _name(text: str) -> bytes:
    return _NAMES.setdefault(text, text.encode())


@functools.cache
def _describe(dtype: Any, _is_aligned: bool) -> tuple[bytes, int, int]:
    """NumPy takes an aligned struct for equal to a packed one of that layout, and Numba does not."""
    name = dtype.name if (dtype.isnative and dtype.kind not in "SUV") or dtype.isbuiltin == 2 else repr(dtype)
    NUMPY_DTYPES[name] = dtype
    return _name(name), dtype.itemsize, dtype.alignment


def describe_dtype(typestr: str, array: Any) -> tuple[bytes, int, int]:
    """Its name, size and alignment."""
    import numpy as np

    own = getattr(array, "dtype", None)
    if isinstance(own, str):
        return _name(own), int(typestr[2:]), 1
    is_plain = typestr[1] != "V" and typestr[1:] != "f1"
    dtype = own if not is_plain and isinstance(own, np.dtype) else np.dtype(typestr)
    if dtype.hasobject:
        raise RequestError("an array of Python's objects cannot be passed to a kernel", "bad_argument")
    found = _describe(dtype, dtype.isalignedstruct)
    return PLAIN_DTYPES.setdefault(typestr, found) if is_plain else found


def export(array: Any) -> Any:
    """Its library makes the default stream wait for it."""
    is_on_host = array.__dlpack_device__()[0] in (1, 3)
    return array.__dlpack__(stream=None if is_on_host else DEFAULT_STREAM)


def stream_handle(stream: Any) -> int:
    """By the protocol, or from the attribute that PyTorch or CuPy has for it."""
    if hasattr(stream, "__cuda_stream__"):
        stated = stream.__cuda_stream__
        handle = (stated() if callable(stated) else stated)[1]
    else:
        handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not hasattr(handle, "__int__") or isinstance(handle, float):
        raise RequestError(f"the stream: expected a stream or its handle, got {stream!r}", "bad_argument")
    return int(handle) or DEFAULT_STREAM


@dataclass
class _View:
    """An array that speaks neither protocol well enough. `dtype` is a name where NumPy has no such dtype."""

    __cuda_array_interface__: dict[str, Any]
    dtype: Any


def view(address: int, shape: Any, strides: Any, size: int, dtype: Any, **more: Any) -> _View:
    interface = {"data": (address, False), "shape": shape, "typestr": f"|V{size}"} | more
    return _View(interface | {"strides": strides and [stride * size for stride in strides]}, dtype)


def _strided_view(given: Any) -> _View:
    if not given.is_device_accessible:
        raise RequestError("a StridedMemoryView must be of memory that a GPU can reach", "bad_argument")
    size = given.dtype.itemsize
    return view(given.ptr, given.shape, given.strides, size, given.dtype, data=(given.ptr, given.readonly))


@functools.cache
def _count_of(unit: Any) -> type:
    """A class for each unit of time, since the extension tells forms apart by class."""
    return type("Count", (int,), {})


def _hinted(hint: Any) -> Any:
    """Numba's In, Out and InOut. What a kernel writes to an input stays in a copy."""
    is_input = type(hint).__name__ == "In" and not hasattr(hint.value, "__cuda_array_interface__")
    return hint.value.copy() if is_input else hint.value


def _raw_bytes(address: int, size: int) -> Any:
    import numpy as np

    return np.frombuffer(ctypes.string_at(address, size), np.uint8)


def is_named(value: Any, name: str) -> bool:
    """By the name of its class, so that no library is imported only to be ruled out."""
    return any(kind.__name__ == name for kind in type(value).__mro__)


def _of_numpy(value: Any) -> tuple[Way, Any]:
    kind = value.dtype.kind
    if kind in "mM":
        return Way.CONVERTED, lambda time: _count_of(time.dtype)(time.view("i8"))
    if kind in "VSU" and value.dtype.isbuiltin != 2:
        return Way.CONVERTED, _record_as_array
    ways = {"i": Way.INTEGER, "u": Way.INTEGER, "b": Way.BOOL, "c": Way.COMPLEX}
    return ways.get(kind, Way.REAL), _name(value.dtype.name)


def _record_as_array(record: Any) -> Any:
    """One that was picked from an array is a view of it, and a kernel's writes go there."""
    import numpy as np

    parent = record.base
    if not isinstance(parent, np.ndarray) or not parent.flags.forc:
        return np.array(record)
    start = np.frombuffer(record, np.uint8).ctypes.data - parent.ctypes.data
    return np.ndarray((), record.dtype, parent, start)


def _of_array(value: Any) -> tuple[Way, Any] | None:
    if hasattr(value, "__cuda_ndarray__"):
        return Way.NUMBA, None
    if hasattr(type(value), "__dlpack_c_exchange_api__"):
        return Way.EXCHANGE, type(value).__dlpack_c_exchange_api__
    if is_named(value, "StridedMemoryView"):
        return Way.CONVERTED, _strided_view
    # CuPy's interface has its current stream. Of another library, only DLPack is sure to wait.
    if hasattr(value, "__dlpack__") and not is_named(value, "ndarray"):
        return Way.DLPACK, None
    if hasattr(value, "__cuda_array_interface__"):
        return Way.INTERFACE, None
    return (Way.HOST, None) if is_named(value, "ndarray") else None


def _way_of(value: Any) -> tuple[Way, Any] | None:
    if value is None:
        return Way.CONVERTED, lambda _: 0
    if isinstance(value, enum.Enum):
        return Way.CONVERTED, lambda member: member.value
    if is_named(value, "generic"):
        return _of_numpy(value)
    for kind, way in (
        (bool, Way.BOOL),
        (int, Way.INTEGER),
        (float, Way.REAL),
        (complex, Way.COMPLEX),
        (tuple, Way.TUPLE),
    ):
        if isinstance(value, kind):
            return way, None
    if is_named(value, "ArgHint"):
        return Way.CONVERTED, _hinted
    if is_named(value, "CUtensorMap"):
        return Way.CONVERTED, lambda tensor_map: _raw_bytes(tensor_map.getPtr(), 128)
    if found := _of_array(value):
        return found
    if isinstance(getattr(value, "ptr", None), int):  # CuPy's pointers, textures and surfaces
        return Way.CONVERTED, lambda holder: holder.ptr
    if hasattr(value, "tobytes"):
        return Way.CONVERTED, lambda struct: sys.modules["numpy"].frombuffer(struct.tobytes(), "u1")
    return None


def _exchange_of(torch: Any) -> Any:
    is_tested("torch")
    exchange = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
    if type(exchange).__name__ != "PyCapsule":
        raise failure("torch", "its tensors lack DLPack's exchange API")
    return exchange


def classify(value: Any, position: int) -> None:
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        WAYS.setdefault(
            type(value), (Way.TENSOR, _exchange_of(torch), torch.autograd.graph.increment_version)
        )
    elif found := _way_of(value):
        WAYS.setdefault(type(value), (*found, None))
    else:
        raise RequestError(
            f"argument {position} is a {type(value).__name__}; a kernel takes arrays, numbers and tuples",
            "bad_argument",
        )
