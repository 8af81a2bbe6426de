"""Which of a kernel's variables may hold coop's items, and which are numbers of Python's.

Numba gives those 64 bits, so only where a value comes from tells them from a float64 or an int64 of NumPy's.
"""

import math
from collections.abc import Callable
from typing import Any

from .. import _math
from .._descriptors import RowGroup
from .backend import Backend
from .builder import reads
from .constants import Constants, is_among

_PYTHONS = (bool, int, float, complex)
_FUNCTIONS = (min, max, abs, *(getattr(_math, name) for name in _math.__all__))


def derived(
    backend: Backend, constants: Constants, is_seed: Callable[[Any], bool], passes: Callable[[Any], bool]
) -> set[str]:
    """The variables that are made by a seed, or by an expression that `passes` one of these on."""
    definitions = [(name, node) for name, nodes in constants.definitions.items() for node in nodes]
    found = {name for name, node in definitions if is_seed(node)}
    links = [(name, reads(backend, node)) for name, node in definitions if found and passes(node)]
    while more := {name for name, read in links if name not in found and read & found}:
        found |= more
    return found


class Weakness:
    """`arguments` are the positions of Python's numbers, and `captured` their places in that tuple."""

    def __init__(self, constants: Constants, arguments: frozenset[int], captured: frozenset[int]) -> None:
        self._constants, self._arguments, self._captured = constants, arguments, captured

    def of(self, variable: Any) -> bool:
        pending, visited = [variable], set()
        while pending:
            variable = pending.pop()
            if variable.name in visited:
                continue
            visited.add(variable.name)
            if self._constants.is_constant(variable.name):
                if type(self._constants.value(variable)) not in _PYTHONS:
                    return False
                continue
            for node in self._constants.definitions.get(variable.name, [None]):
                if (operands := self._depends_on(node)) is None:
                    return False
                pending += operands
        return True

    def _is_made_by(self, variable: Any, test: Callable[[Any], bool]) -> bool:
        return all(map(test, self._constants.sources(variable)))

    def _depends_on(self, node: Any) -> list[Any] | None:
        """It is weak if all of these are. None if it is not."""
        constants, op = self._constants, self._constants.op(node)
        if source := constants.renamed(node):
            return [source]
        if op in ("binop", "inplace_binop", "unary"):
            return list(node.list_vars())
        if op == "call" and is_among(callee := constants.value(node.func), _FUNCTIONS):
            return list(node.args)
        if op == "call" and getattr(callee, "__module__", None) == math.__name__:
            return list(node.args)
        return [] if self._is_pythons(node) else None

    def _is_pythons(self, node: Any) -> bool:
        constants, op = self._constants, self._constants.op(node)
        if op is None:
            is_argument = hasattr(node, "index") and not hasattr(node, "value")
            return (
                node.index in self._arguments
                if is_argument
                else type(getattr(node, "value", None)) in _PYTHONS
            )
        if op == "call":
            return is_among(constants.value(node.func), (len, int, float))
        if op == "getattr":
            return node.attr in ("size", "ndim") or isinstance(constants.value(node.value), RowGroup)
        if op == "static_getitem" and node.value.name == "captured":
            return node.index in self._captured
        if op in ("getitem", "static_getitem"):
            return self._is_made_by(
                node.value, lambda each: constants.op(each) == "getattr" and each.attr == "shape"
            )
        if op in ("pair_first", "iternext", "getiter"):
            return self._is_made_by(node.value, self._counts)
        return False

    def _counts(self, node: Any) -> bool:
        """Whether it leads to a loop over a range."""
        if self._constants.op(node) == "call":
            return self._constants.value(node.func) is range
        return self._constants.op(node) in ("iternext", "getiter") and self._is_pythons(node)
