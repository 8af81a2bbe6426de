"""What a kernel is compiled for, of each argument. Finding it needs no compiler."""

import enum
import operator
from dataclasses import dataclass, field
from typing import Any

from .._launch.hooks import is_named
from .._launch.kernel import ARRAY, Described, Symbolic, describe


class Extended(tuple[Any, ...]):
    """Holds what a kernel's `extensions` made of an argument. A subclass has the types before and after."""

    compiled: Any
    passed: Any


@dataclass(frozen=True)
class Sort:
    """`kind` is the argument's class, or "array" or "record" for any library's, on a GPU or not.

    `sample` is the value itself where only the compiler can tell its type.
    """

    kind: type | str
    described: Described | None = None
    members: tuple["Sort", ...] = ()
    sample: Any = field(default=None, compare=False)


def sort_of(value: Any) -> Sort:
    if is_named(value, "ArgHint"):
        return sort_of(value.value)
    if isinstance(value, Extended):
        return Sort(type(value))
    if isinstance(value, tuple):
        return Sort(type(value), members=tuple(map(sort_of, value)))
    described = describe(value)
    if isinstance(value, Symbolic):
        return Sort("array", described) if value.described.is_array else Sort(int, described, sample=0)
    if described and described.is_array and not is_named(value, "CUtensorMap"):
        is_record = is_named(value, "generic") or is_named(value, "DeviceRecord")
        return Sort("record" if is_record else "array", described._replace(kind=ARRAY))
    if is_named(value, "datetime64") or is_named(value, "timedelta64"):
        return Sort(type(value), described and described._replace(dtype=value.dtype.name), sample=value)
    return Sort(type(value), described, sample=value)


def constant_of(value: Any) -> int | None:
    """The integer or bool to compile in, or None if the argument is neither."""
    if isinstance(value, Symbolic):
        return None if value.value is None else operator.index(value.value)
    if isinstance(value, enum.Enum) or is_named(value, "timedelta64"):
        return None
    if isinstance(value, int):
        return value
    return value.item() if is_named(value, "generic") and value.dtype.kind in "iub" else None
