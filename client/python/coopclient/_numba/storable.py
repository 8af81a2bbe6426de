"""Refuses to store a form that depends on more than its name covers, as far as only a compile can tell."""

import collections
import weakref
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from .._version import __version__
from .backend import Backend
from .compiling import Compiled
from .fingerprint import Fingerprint, Unkeyable, in_library
from .specialisation import Needed

_GONE = object()

# Numba keeps a device function as it first compiled it, whatever its globals become.
_first_digests: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()


def note_helpers(fingerprint: Fingerprint) -> None:
    """Before a compile, which may compile them even if it fails."""
    for helper in fingerprint.dispatchers:
        if not helper.overloads:
            _first_digests[helper.py_func] = fingerprint.functions[helper.py_func]


def _may_change_in_place(value: Any) -> bool:
    if isinstance(value, tuple):
        return any(map(_may_change_in_place, value))
    is_users_module = isinstance(value, ModuleType) and not in_library(value.__name__)
    return is_users_module or isinstance(value, np.ndarray | np.void | list | dict)


def _has_present_values(backend: Backend, helper: Any) -> bool:
    """For one that was compiled before any cached kernel met it."""
    function, ir = helper.py_func, backend.ir
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    names = collections.ChainMap(function.__globals__, function.__builtins__)
    for annotation in map(backend.annotation, helper.overloads.values()):
        if annotation is None:
            return False
        for node in (
            each.value for block in annotation.blocks.values() for each in block.find_insts(ir.Assign)
        ):
            if isinstance(node, ir.Global) and node.name in function.__code__.co_names:
                now = names.get(node.name, _GONE)
            elif isinstance(node, ir.FreeVar) and node.name in cells:
                now = cells[node.name].cell_contents
            else:
                continue
            if now is not node.value or _may_change_in_place(now):
                return False
    return True


def _refuse_old_helpers(backend: Backend, fingerprint: Fingerprint) -> None:
    for helper in fingerprint.dispatchers:
        first = _first_digests.get(helper.py_func)
        is_current = (
            first == fingerprint.functions[helper.py_func] if first else _has_present_values(backend, helper)
        )
        if not is_current:
            raise Unkeyable(
                f"{helper.__name__} was compiled earlier, and what it reads may have changed since"
            )


def _refuse_overloads(backend: Backend, fingerprint: Fingerprint) -> None:
    """Under `@overload` and its like, a function's code is not in the function."""
    context = backend.typing_context()
    for template in (
        each
        for table in (context._functions, context._attributes)
        for group in table.values()
        for each in group
    ):
        key = type(template).key
        if any(key is function for function in fingerprint.functions):
            raise Unkeyable(f"{key.__name__} is overloaded")
        # By all that its class holds, since the names under which Numba keeps the code are private.
        held = [getattr(each, "__func__", each) for each in vars(type(template)).values()]
        makers = [type(template), *(each for each in held if isinstance(each, FunctionType))]
        # Numba makes some of its own at run time, and those name no module of its.
        if all(in_library(each.__module__) or each.__module__ in (None, "abc") for each in makers):
            continue
        names = [getattr(key, "__name__", ""), *(each for each in held if isinstance(each, str))]
        if getattr(key, "__module__", "") == "_operator":
            raise Unkeyable(f"{names[0]} is overloaded")
        for name in filter(fingerprint.names.__contains__, names):
            raise Unkeyable(f"{name} is overloaded")


def check(backend: Backend, fingerprint: Fingerprint, made: Compiled | Needed) -> None:
    """Raises Unkeyable."""
    _refuse_old_helpers(backend, fingerprint)
    _refuse_overloads(backend, fingerprint)
    if isinstance(made, Needed):
        return
    if made.binary.set_up or made.binary.tear_down or made.binary.raise_fault:
        raise Unkeyable("it needs its compiler at run time")
    # The daemon's key says which primitives it would make, and a pack's may be others.
    bundle = made.special.bundle
    if bundle and bundle.cache == "pack" and bundle.manifest.get("release") != __version__:
        raise Unkeyable("its primitives are from a pack of another release")
