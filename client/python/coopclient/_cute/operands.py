"""The DSL's values as the core has them, and back."""

from dataclasses import replace
from typing import Any

import cutlass
from cutlass import cute
from cutlass._mlir import ir

from .._core.values import INT32, NUMBERS, Dtype, Memory, Row, Value, tuple_of
from . import numbers
from .fragment import Fragment
from .operators import RowValue
from .regions import plain
from .views import Span, arrangement, is_row, is_view


def is_in_registers(given: Any) -> bool:
    return isinstance(given, cute.TensorSSA) or (
        isinstance(given, cute.Tensor) and given.memspace == cutlass.AddressSpace.rmem
    )


def value_of(given: Any) -> Value:
    if isinstance(given, RowValue):
        return Value(given.row, given.number)
    if isinstance(given, Fragment):
        return Value(given.room.items, given)
    if isinstance(given, cute.Pointer | cute.Tensor) and not isinstance(given, cute.TensorSSA):
        return _array(given)
    if isinstance(given, tuple) and given:
        members = [value_of(member).type for member in given]
        dtypes = [member for member in members if isinstance(member, Dtype)]
        return Value(
            tuple_of(type(given), dtypes) if dtypes == members else "a tuple of more than numbers", given
        )
    return _number(given)


def operand_of(given: Any) -> Value:
    """The DSL makes an Int32 of any integer of Python's that is not a constant."""
    value = value_of(given)
    is_integer = (
        isinstance(value.type, Dtype) and value.type.kind == INT32.kind and type(given).__module__ != "numpy"
    )
    return replace(value, is_weak=type(given) in (bool, int, float) or is_integer)


def _number(given: Any) -> Value:
    if isinstance(given, ir.Value) and not isinstance(given, cute.TensorSSA) and hasattr(given, "signed"):
        given = cutlass.as_numeric(given)
    if type(given).__module__ == "numpy" and given.shape == () and given.dtype.name in NUMBERS:
        return Value(NUMBERS[given.dtype.name], given.item(), given.item())
    if isinstance(given, bool | int | float):
        # The number itself is kept, so that it is rounded only once.
        name = (
            "bool"
            if isinstance(given, bool)
            else "float32"
            if isinstance(given, float)
            else "int32"
            if -(2**31) <= given < 2**31
            else "int64"
        )
        return Value(NUMBERS[name], given, given)
    dtype = numbers.dtype_of(type(given))
    if dtype is None:
        return Value(f"a {type(given).__name__}", given)
    return Value(dtype, given, None if isinstance(given.value, ir.Value) else given.value)


def _array(given: Any) -> Value:
    pointer = given if isinstance(given, cute.Pointer) else given.iterator
    is_plain = isinstance(pointer, cute.Pointer) and not pointer.type.is_swizzled
    dtype = numbers.dtype_of(given.dtype if given is pointer else given.element_type)
    if not is_plain or dtype is None or not (given is pointer or isinstance(given.layout, cute.Layout)):
        return Value(str(given), given)
    if given is pointer:
        return Value(Memory(dtype, "flat", f"a pointer to {dtype}", has_length=False), Span(pointer))
    kind, stride = arrangement(given.layout)
    size = cute.size(given.layout)
    length = size if isinstance(size, int) and not is_view(given) else None
    name = f"a tensor with the layout {given.layout}"
    return Value(Memory(dtype, kind, name, is_row=is_row(given), length=length), Span(pointer, stride, given))


def leaves(given: Any) -> list[Any]:
    """The plain values in the IR that a number, a tuple, a pointer or a tensor consists of."""
    if isinstance(given, tuple):
        return [leaf for member in given for leaf in leaves(member)]
    held = given if isinstance(given, ir.Value) else getattr(given, "value", None)
    return [plain(held)] if isinstance(held, ir.Value) else []


def public(value: Value) -> Any:
    """What a kernel is given."""
    if isinstance(value.type, Row):
        return RowValue(value.type, value.held)
    is_bare = isinstance(value.type, Dtype) and isinstance(value.held, ir.Value)
    return numbers.class_of(value.dtype)(value.held) if is_bare else value.held
