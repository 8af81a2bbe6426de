"""NumPy's functions, for a row, a ThreadData or a single value. A Python number never widens the others."""

from collections.abc import Callable
from typing import Any

from ._descriptors import RowGroup, tracer

__all__ = [
    "exp",
    "log",
    "logsumexp",
    "map",
    "maximum",
    "minimum",
    "rsqrt",
    "sqrt",
    "take",
    "tanh",
    "topk",
    "where",
]


def _apply(name: str, *operands: Any) -> Any:
    return tracer(name).arithmetic(name, *operands)


def exp(x: Any) -> Any:
    """In `float32` its error is at most 6 + 1.5 |x| units in the last place."""
    return _apply("exp", x)


def log(x: Any) -> Any:
    return _apply("log", x)


def sqrt(x: Any) -> Any:
    return _apply("sqrt", x)


def rsqrt(x: Any) -> Any:
    """1 / sqrt(x)."""
    return _apply("rsqrt", x)


def tanh(x: Any) -> Any:
    return _apply("tanh", x)


def maximum(a: Any, b: Any) -> Any:
    """The greater, or a NaN if either is one."""
    return _apply("maximum", a, b)


def minimum(a: Any, b: Any) -> Any:
    """The lesser, or a NaN if either is one."""
    return _apply("minimum", a, b)


def where(condition: Any, a: Any, b: Any) -> Any:
    """`a` where the condition is not 0, and `b` elsewhere."""
    return _apply("where", condition, a, b)


def map(function: Callable[..., Any], *values: Any, dtype: Any = None) -> Any:
    """Calls the function on one item of each value. A single value is the same in every call."""
    return tracer("map").map(function, values, dtype)


def logsumexp(group: RowGroup, items: Any, *, dtype: Any = None) -> Any:
    """log(sum(exp(items))) of a row, in one pass. It is right for infinities, and -inf for an empty row."""
    return tracer("logsumexp").logsumexp(group, items, dtype)


def take(group: RowGroup, items: Any, column: Any) -> Any:
    """The row's item in that column, in every thread. A column outside the row traps."""
    return tracer("take").take(group, items, column)


def topk(group: RowGroup, items: Any, k: int, sorted: bool = True, largest: bool = True) -> tuple[Any, Any]:
    """A row's best `k` items and their `int64` columns, as two rows of `k`. Ties go to the least column."""
    return tracer("topk").topk(group, items, {"k": k, "sorted": sorted, "largest": largest})  # type: ignore[no-any-return]
