"""A traced call's constants and functions, and the dtypes that it shows."""

import functools
from collections.abc import Mapping
from typing import Any

import cutlass
from cutlass._mlir import ir

from .._core.code import UserFunction
from .._core.functions import DESCRIPTOR_KINDS, Collective
from .._core.inference import check_reload, dtype_sources
from .._core.launch import Launch
from .._core.values import Dtype, Misuse, Value, converts
from .._descriptors import StatefulFunction
from . import numbers
from .captures import captures_of
from .fragment import Fragment, Room
from .operands import value_of


def constant(name: str, given: Any, kind: str = "") -> Any:
    wanted, words = DESCRIPTOR_KINDS.get(
        kind, (object, "a compile-time constant, such as a cutlass.Constexpr argument")
    )
    given = given.value if isinstance(given, cutlass.Numeric) else given
    if isinstance(given, ir.Value) or not isinstance(given, wanted):
        shown = "known only at run time" if isinstance(given, ir.Value) else repr(given)
        raise Misuse(f"{name} must be {words}, but is {shown}")
    return given


def user_function(name: str, given: Any, values: dict[str, Value]) -> UserFunction:
    """Adds what it reads of the kernel to `values`."""
    function = given.function if isinstance(given, StatefulFunction) else given
    # In a kernel, the DSL wraps min and max.
    if isinstance(function, functools.partial) and function.args in ((min,), (max,)):
        function = function.args[0]
    if not callable(function):
        raise Misuse(f"{name} must be an operator's name or a function, but is {given!r}")
    captured = {
        f"{name}.{index}": Value("a captured value", each) for index, each in enumerate(captures_of(function))
    }
    values |= captured
    # What its cells hold may have changed since an earlier call.
    version = object() if getattr(function, "__closure__", None) else None
    return UserFunction(function, getattr(function, "__name__", name), tuple(captured), version)


def settle_by_call(
    collective: Collective, constants: Mapping[str, Any], arguments: Mapping[str, Any], launch: Launch
) -> None:
    for name, source, rule in dtype_sources(collective, arguments, constants, constants, launch):
        items = arguments[name]
        if not isinstance(items, Fragment) or (
            items.room.dtype and not (collective.filled and items.room.is_loaded)
        ):
            continue
        if isinstance(source, Dtype) or source in constants:
            dtype = source if isinstance(source, Dtype) else numbers.parse_dtype(constants[source])
        elif not isinstance((peer := value_of(arguments[source])).type, str):
            dtype = rule(peer.dtype, peer.count)
        else:
            continue
        check_reload(items.room.dtype or dtype, dtype)
        items.room.settle(dtype)
        items.room.is_loaded = bool(collective.filled)


def settle_by_assignment(room: Room, value: Value) -> None:
    """A trace cannot go back, so a later value that the first one's type would spoil is refused."""
    if room.dtype is None and isinstance(value.type, Dtype):
        room.settle(value.type)
        room.is_guess = True
    elif room.is_guess and room.dtype and isinstance(value.type, Dtype):
        is_wider = value.known is None and value.type.size > room.dtype.size
        if is_wider or not converts(value.type, room.dtype, narrowing=False):
            raise Misuse(
                f"it took {room.dtype} from what was first assigned, which cannot hold {value.type}; "
                "give a dtype"
            )
