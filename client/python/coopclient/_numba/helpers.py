"""Inlines the device functions that use coop.

A kernel and its helpers then make one request and share scratch, and groups never exist at run time.
"""

import inspect
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from .. import _collectives, _declared, _descriptors
from .._core.values import Misuse
from . import closures
from .backend import Backend
from .constants import Constants

_PUBLIC = (_collectives.__name__, _declared.__name__, _descriptors.__name__, closures.__name__)
# Only recursion comes near this.
_MOST_INLINED = 256


def is_ours(value: Any) -> bool:
    """Whether this is one of coop's functions, classes or objects for kernels, or a method of one."""
    return getattr(value, "__module__", None) in _PUBLIC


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


def mentions_coop(function: Any, seen: set[Any] | None = None) -> bool:
    """A quick look at names, so that kernels without coop cost next to nothing. It may err towards True."""
    seen = set() if seen is None else seen
    if function in seen:
        return False
    seen.add(function)
    if "coop_choice" in vars(function):
        return True
    for value in named_values(function):
        callee = python_function(value)
        if is_ours(value) or (callee and mentions_coop(callee, seen)):
            return True
    return False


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
        if isinstance(value, ModuleType) and value.__name__.split(".")[0] == __name__.split(".")[0]:
            yield _descriptors.ThreadData  # any name of coop's counts, so that a wrong one is reported
        elif isinstance(value, ModuleType):
            pending += [vars(value)[name] for name in names & vars(value).keys()]
        elif isinstance(value, tuple):
            pending += value
        else:
            yield value


def refuse_star_arguments(backend: Backend, func_ir: Any) -> None:
    """The inliner would fail on them, and not say why."""
    constants = Constants(backend, func_ir)
    for _, statement, callee in constants.calls():
        function, call = python_function(callee), statement.value
        stars = function and function.__code__.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
        if function and (stars or call.vararg or call.varkwarg) and _is_helper(constants, call, callee):
            raise Misuse(
                f"{function.__name__} uses coop, so it is inlined; write its arguments out, without * or **",
                statement.loc,
            )


def inline_helpers(backend: Backend, state: Any) -> None:
    func_ir = state.func_ir
    worker = backend.inlining.InlineWorker(
        state.typingctx, state.targetctx, state.locals, state.pipeline, state.flags
    )
    inlined = 0
    while found := _next_helper(Constants(backend, func_ir)):
        label, statement, function = found
        if inlined == _MOST_INLINED:
            raise Misuse(
                f"{function.__name__} uses coop, so it is inlined, and cannot be recursive or make a kernel "
                f"inline more than {_MOST_INLINED} calls",
                statement.loc,
            )
        # The compiler may be walking the present dictionary.
        func_ir.blocks = dict(func_ir.blocks)
        block = func_ir.blocks[label]
        place = next(index for index, other in enumerate(block.body) if other is statement)
        worker.inline_function(func_ir, block, place, function)
        inlined += 1
    if inlined:
        func_ir._definitions = backend.ir_utils.build_definitions(func_ir.blocks)
        backend.analysis.dead_branch_prune(func_ir, state.args)


def _is_helper(constants: Constants, call: Any, callee: Any) -> bool:
    function = python_function(callee)
    # One with signatures of its own has been compiled already, and inlining would lose their casts.
    if not function or not getattr(callee, "_can_compile", True):
        return False
    arguments = [*call.args, *dict(call.kws).values()]
    return mentions_coop(function) or any(is_ours(constants.value(item)) for item in arguments)


def _next_helper(constants: Constants) -> tuple[int, Any, Any] | None:
    for label, statement, callee in constants.calls():
        if _is_helper(constants, statement.value, callee):
            return label, statement, python_function(callee)
    return None
