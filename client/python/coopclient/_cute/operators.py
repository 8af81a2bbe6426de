"""Python's operators on a ThreadData and on a row."""

from collections.abc import Callable
from typing import Any

from .._core.operations import BINARY, FUNCTIONS
from .._descriptors import tracer
from .._errors import RequestError


class Arithmetic:
    __hash__ = object.__hash__

    def astype(self, dtype: Any) -> Any:
        return tracer("astype").arithmetic("convert", self, dtype=dtype)

    def __bool__(self) -> bool:
        raise RequestError("several items are not true or false; use coop.where", "bad_argument")


def _method(function: str, is_reflected: bool = False, in_place: bool = False) -> Callable[..., Any]:
    def method(self: Any, *other: Any) -> Any:
        operands = (*other, self) if is_reflected else (self, *other)
        return tracer(function).arithmetic(function, *operands, in_place=in_place)

    return method


for _operator, _function in FUNCTIONS.items():
    _name = _operator.__name__.strip("_")
    setattr(Arithmetic, f"__{_name}__", _method(_function))
    if _operator in BINARY and _name not in ("lt", "le", "gt", "ge", "eq", "ne"):
        setattr(Arithmetic, f"__r{_name}__", _method(_function, is_reflected=True))
        setattr(Arithmetic, f"__i{_name}__", _method(_function, in_place=True))


class RowValue(Arithmetic):
    """The DSL carries its `number` through loops and branches, which then tells what may have made it."""

    def __init__(self, row: Any, number: Any) -> None:
        self.row, self.number = row, number

    def __extract_mlir_values__(self) -> list[Any]:
        return [self.number]

    def __new_from_mlir_values__(self, values: list[Any]) -> "RowValue":
        return RowValue(self.row, values[0])
