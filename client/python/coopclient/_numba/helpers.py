"""Inlines the device functions that use coop.

A kernel and its helpers then make one request and share scratch, and groups never exist at run time.
"""

import inspect
from collections.abc import Callable
from typing import Any

from .. import _collectives, _declared, _descriptors, _math
from .._core.values import Misuse
from . import closures
from .backend import Backend
from .builder import reads
from .constants import Constants
from .numbers import derived
from .reflection import named_values, python_function

_PUBLIC = (
    _collectives.__name__,
    _declared.__name__,
    _descriptors.__name__,
    _math.__name__,
    closures.__name__,
)
# Only recursion comes near this.
_MOST_INLINED = 256


def is_ours(value: Any) -> bool:
    """Whether this is one of coop's functions, classes or objects for kernels, or a method of one."""
    return getattr(value, "__module__", None) in _PUBLIC


def _reaches(
    function: Any, is_sought: Callable[[Any], bool], marks: tuple[str, ...] = (), seen: set[Any] | None = None
) -> bool:
    """Whether it, or a device function that it may call, names such a value or has one of the marks."""
    seen = set() if seen is None else seen
    if function in seen:
        return False
    seen.add(function)
    if vars(function).keys() & marks:
        return True
    for value in named_values(function):
        callee = python_function(value)
        if is_sought(value) or (callee and _reaches(callee, is_sought, marks, seen)):
            return True
    return False


def mentions_coop(function: Any) -> bool:
    """A quick look at names, so that kernels without coop cost next to nothing. It may err towards True."""
    return _reaches(function, is_ours, ("coop_choice", "coop_weak"))


def uses_groups(function: Any) -> bool:
    """Whether it may use more of coop than the functions of single values."""
    return _reaches(function, lambda value: is_ours(value) and value.__module__ != _math.__name__)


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
    while found := _next_helper(backend, Constants(backend, func_ir)):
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


def _is_helper(constants: Constants, call: Any, callee: Any, may_take_row: bool = False) -> bool:
    function = python_function(callee)
    # One with signatures of its own has been compiled already, and inlining would lose their casts.
    if not function or not callee._can_compile:
        return False
    arguments = [*call.args, *dict(call.kws).values()]
    return (
        may_take_row or mentions_coop(function) or any(is_ours(constants.value(item)) for item in arguments)
    )


def _next_helper(backend: Backend, constants: Constants) -> tuple[int, Any, Any] | None:
    def is_row(node: Any) -> bool:
        return constants.op(node) == "call" and constants.value(node.func) is _descriptors.this_row

    # A row exists only in its kernel, so a function that may be given one is inlined too.
    rows = derived(backend, constants, is_row, lambda _: True)
    for label, statement, callee in constants.calls():
        if _is_helper(constants, statement.value, callee, bool(reads(backend, statement) & rows)):
            return label, statement, python_function(callee)
    return None
