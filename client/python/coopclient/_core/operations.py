"""One of NumPy's functions, as calls of the daemon's `elementwise`. It is the same for any operand."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from .code import Code, Pointer
from .promotion import COMPARISONS, computed_in, fits, limits
from .values import BOOL, FLOAT32, INT32, NUMBERS, ONLY_IN_MEMORY, Dtype, Misuse, Value

Request = dict[str, Any]

BINARY = {
    **{operator.add: "add", operator.sub: "subtract", operator.mul: "multiply", operator.truediv: "divide"},
    **{operator.floordiv: "floor_divide", operator.mod: "remainder", operator.pow: "power"},
    **{operator.and_: "bit_and", operator.or_: "bit_or", operator.xor: "bit_xor"},
    **{operator.lt: "less", operator.le: "less_equal", operator.gt: "greater", operator.ge: "greater_equal"},
    **{operator.eq: "equal", operator.ne: "not_equal"},
}
UNARY = {operator.neg: "negative", operator.pos: "convert", operator.invert: "invert", abs: "absolute"}
FUNCTIONS: dict[Any, str] = {**BINARY, **UNARY}


def conversion(given: Dtype, wanted: Dtype) -> Request:
    return {"op": "elementwise", "function": "convert", "dtype": given.name, "result_dtype": wanted.name}


def is_plain(dtype: Dtype) -> bool:
    """Whether all compilers convert it alike, to a dtype of its own kind or a higher one."""
    return dtype.kind in (BOOL.kind, INT32.kind) or (dtype.kind == FLOAT32.kind and dtype.size >= 4)


class Single:
    """A single value as an operand of another dtype."""

    def __init__(self, given: Value, wanted: Dtype) -> None:
        self.dtype = wanted
        is_lower = (given.dtype.kind or 0) <= (wanted.kind or 0)
        is_direct = given.dtype == wanted or (is_lower and is_plain(given.dtype) and is_plain(wanted))
        self.request = None if is_direct else conversion(given.dtype, wanted) | {"group": "thread"}
        self._may_overflow = given.is_weak and given.dtype.kind == wanted.kind == INT32.kind
        if self._may_overflow and given.known_integer is not None and not fits(given, wanted):
            raise Misuse(f"{given.known} does not fit {wanted}; convert the other operand with astype")

    def write(
        self, code: Code, call: Callable[[Request, list[Any]], None], given: Value, to: Pointer
    ) -> None:
        if self._may_overflow and not fits(given, self.dtype):
            lowest, highest = limits(self.dtype)
            code.require(
                f"an integer that meets {self.dtype}", code.integer(given), lowest, min(highest, 2**63 - 1)
            )
        if not self.request:
            code.write(to, given, self.dtype)
            return
        room = code.room_for(given.dtype)
        code.write(room, given, given.dtype)
        call(self.request, [room, to])


class Operation:
    """`wanted` are the dtypes that the operands must be converted to, and `dtype` that of the result."""

    def __init__(self, function: str, operands: Sequence[Value], dtype: Dtype | None = None) -> None:
        self._order = list(range(len(operands)))
        numbers = operands[1:] if function == "where" else operands
        common = computed_in(
            function, [replace(each, is_weak=False) for each in numbers] if dtype else numbers
        )
        self.wanted = [common] * len(numbers)
        self.dtype = dtype or (BOOL if function in COMPARISONS else common)
        if self.dtype.name not in NUMBERS or self.dtype.name in ONLY_IN_MEMORY:
            raise Misuse(f"items cannot be {self.dtype}; a store converts to its array's dtype")
        if function == "where":
            computed_in(function, operands[:1])
            self.wanted, self._order = [BOOL, *self.wanted], [1, 2, 0]
        elif function.startswith("greater"):
            function, self._order = function.replace("greater", "less"), [1, 0]
        elif (
            function == "divide"
            and isinstance(operands[1].type, Dtype)
            and not isinstance(operands[0].type, Dtype)
        ):
            function = "divide_by"
        self.request: Request = {
            "op": "elementwise",
            "function": function,
            "dtype": common.name,
            "result_dtype": self.dtype.name,
            "with": ["b", "condition"][: len(operands) - 1],
        }
        self.singles = {
            place: Single(each, wanted)
            for place, (each, wanted) in enumerate(zip(operands, self.wanted, strict=True))
            if isinstance(each.type, Dtype)
        }
        self.conversions = {
            place: conversion(each.dtype, wanted)
            for place, (each, wanted) in enumerate(zip(operands, self.wanted, strict=True))
            if place not in self.singles and each.dtype != wanted
        }

    def arguments(self, operands: Sequence[Pointer], results: Pointer) -> list[Pointer]:
        first, *others = (operands[place] for place in self._order)
        return [first, results, *others]

    def of_singles(self) -> Iterator[Request]:
        return (each.request for each in self.singles.values() if each.request)


def spread(code: Code, single: Pointer, dtype: Dtype, count: int) -> Pointer:
    """So many copies."""
    room = code.room_for(dtype, count)
    for index in range(count):
        code.copy(code.element(room, dtype, index), single, dtype)
    return room
