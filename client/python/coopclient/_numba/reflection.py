"""Looks into Python's functions and classes. It needs no compiler, so a stored kernel can use it."""

from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from .. import _math


def is_named_tuple(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")


def python_function(value: Any) -> Any:
    """The function behind a dispatcher, or None."""
    return vars(value).get("py_func") if callable(value) and hasattr(value, "targetoptions") else None


def copy_function(function: FunctionType, **attributes: Any) -> FunctionType:
    """A compiler takes it for another function, and the planner can read its `attributes`."""
    made = FunctionType(
        function.__code__,
        function.__globals__,
        function.__name__,
        function.__defaults__,
        function.__closure__,
    )
    made.__qualname__, made.__annotations__ = function.__qualname__, function.__annotations__
    vars(made).update(vars(function), **attributes)
    return made


def calling(target: Any, count: int, *more: str) -> FunctionType:
    """A function that passes its first `count` arguments on. Neither compiler inlines one that has *args."""
    names = [f"a{place}" for place in range(count)]
    made: FunctionType = eval(
        f"lambda {', '.join([*names, *more])}: target({', '.join(names)})",
        {"target": target, "__name__": __name__},
    )
    return made


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(item) for item in code.co_consts if isinstance(item, CodeType)))


def closure_values(function: FunctionType) -> Iterator[Any]:
    """None for a variable that has no value yet."""
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:
            yield None


def named_values(function: Any, modules: bool = False) -> Iterator[Any]:
    """Globals, closed-over values and defaults, and what the function's names reach from them."""
    names = _names(function.__code__)
    pending = [function.__globals__[name] for name in names & function.__globals__.keys()]
    pending += function.__defaults__ or ()
    pending += closure_values(function)
    visited = set()
    while pending:
        value = pending.pop()
        if id(value) in visited:
            continue
        visited.add(id(value))
        if modules and isinstance(value, ModuleType):
            yield value
        if isinstance(value, ModuleType):
            if value.__name__.split(".")[0] == __name__.split(".")[0]:
                yield _math.exp  # any name of coop's counts, so that a wrong one is reported
            pending += [vars(value)[name] for name in names & vars(value).keys()]
        elif isinstance(value, tuple):
            pending += value
        else:
            yield value
