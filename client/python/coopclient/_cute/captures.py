"""The values of a kernel that a lambda or nested function reads. As an operator it is another function."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import cutlass
from cutlass import cute
from cutlass._mlir import ir

from .fragment import Fragment

Rebuild = Callable[[Iterator[Any]], Any]


@dataclass(frozen=True)
class Capture:
    """One cell of a closure. `leaves` can be stored in memory, and `rebuild` makes its value of them."""

    cell: Any
    leaves: list[Any]
    rebuild: Rebuild


def captures_of(function: Any, seen: set[int] | None = None) -> Iterator[Capture]:
    seen = set() if seen is None else seen
    for cell in getattr(function, "__closure__", None) or ():
        if id(cell) in seen:
            continue
        seen.add(id(cell))
        try:
            value = cell.cell_contents
        except ValueError:
            continue
        yield from captures_of(value, seen)
        leaves: list[Any] = []
        rebuild = _flatten(value, leaves)
        if leaves:
            yield Capture(cell, leaves, rebuild)


def _flatten(value: Any, leaves: list[Any]) -> Rebuild:
    if isinstance(value, tuple | list):
        members, make = [_flatten(member, leaves) for member in value], getattr(value, "_make", type(value))
        return lambda given: make([member(given) for member in members])
    if isinstance(value, Fragment):
        leaves.append(value.pointer)
        return lambda given: Fragment(next(given), value.room)
    if isinstance(value, cute.Pointer):
        leaves.append(value.toint().ir_value())
        kind, space, alignment = value.dtype, value.memspace, value.alignment
        return lambda given: cute.make_ptr(
            kind, cutlass.as_numeric(next(given)), space, assumed_align=alignment
        )
    if isinstance(value, cute.Tensor) and not isinstance(value, cute.TensorSSA):
        start, shape, stride = (
            _flatten(part, leaves) for part in (value.iterator, value.shape, value.stride)
        )
        return lambda given: cute.make_tensor(
            start(given), cute.make_layout(shape(given), stride=stride(given))
        )
    if isinstance(value, cutlass.Numeric) and isinstance(value.value, ir.Value):
        leaves.append(value.ir_value())
        return lambda given: type(value)(next(given))
    if isinstance(value, ir.Value) and hasattr(value, "signed") and not isinstance(value, cute.TensorSSA):
        return _flatten(cutlass.as_numeric(value), leaves)
    return lambda _: value


@contextlib.contextmanager
def rebound(cells: list[tuple[Any, Any]]) -> Iterator[None]:
    """Each cell holds another value for a while."""
    earlier = [cell.cell_contents for cell, _ in cells]
    try:
        for cell, value in cells:
            cell.cell_contents = value
        yield
    finally:
        for (cell, _), value in zip(cells, earlier, strict=True):
            cell.cell_contents = value
