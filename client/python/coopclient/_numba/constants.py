"""Evaluates what a kernel fixes at compile time, by following definitions in its IR."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from .. import _descriptors as descriptors
from .._core.launch import Launch
from .._core.ranks import nested, static_count
from .._core.values import Misuse
from .._descriptors import RowGroup, ThreadData, ThreadGroup
from .._errors import RequestError
from .backend import Backend
from .closures import Captured, Closure
from .reflection import is_named_tuple

# Calls that are made in Python while the kernel is compiled.
_CONSTRUCTORS = (
    *(getattr(descriptors, f"this_{kind}") for kind in ("thread", "warp", "block", "cluster", "grid")),
    *(descriptors.TempStorage, descriptors.StatefulFunction, ThreadGroup.group_by),
    *(descriptors.Hierarchy, descriptors.Hierarchy.current.__func__),  # type: ignore[attr-defined]
)
_ON_INTEGERS = (int, min, max, abs, np.int32, np.int64)


@dataclass(frozen=True)
class Unknown:
    """If there are `positions`, specialising the kernel on those arguments would make it constant."""

    positions: frozenset[int] = frozenset()

    def __repr__(self) -> str:
        return "a value that is known only at run time"


UNKNOWN = Unknown()


class NeedsArguments(Exception):
    def __init__(self, positions: frozenset[int]) -> None:
        super().__init__()
        self.positions = positions


def unbound(function: Any) -> Any:
    return getattr(function, "__func__", function)


def is_among(value: Any, candidates: Any) -> bool:
    """By identity: a kernel's globals may be arrays, which neither hash nor compare."""
    return any(value is candidate for candidate in candidates)


def _unknown_among(values: Any) -> Unknown | None:
    found = [value.positions for value in values if isinstance(value, Unknown)]
    if not found:
        return None
    return Unknown(frozenset().union(*found)) if all(found) else UNKNOWN


class Constants:
    """`open_arguments` are the positions of those that the kernel could be specialised on."""

    def __init__(
        self,
        backend: Backend,
        func_ir: Any,
        open_arguments: frozenset[int] = frozenset(),
        launch: Launch | None = None,
        strict: bool = False,
    ) -> None:
        self._backend, self._func_ir, self._open, self._launch, self._strict = (
            backend,
            func_ir,
            open_arguments,
            launch,
            strict,
        )
        self.definitions = func_ir._definitions = backend.ir_utils.build_definitions(func_ir.blocks)
        self._values: dict[str, Any] = {}
        # In the order of execution, so that a long chain of definitions is not followed by recursion.
        for label in backend.ir_utils.find_topo_order(func_ir.blocks):
            for statement in func_ir.blocks[label].find_insts(backend.ir.Assign):
                self.value(statement.target)

    def calls(self) -> Iterator[tuple[int, Any, Any]]:
        """Each call whose callee is constant: its block's label, its statement and the callee."""
        for label, block in self._func_ir.blocks.items():
            for statement in block.find_insts(self._backend.ir.Assign):
                if self.op(statement.value) == "call" and self.is_constant(statement.value.func.name):
                    yield label, statement, self.value(statement.value.func)

    def value(self, variable: Any) -> Any:
        return self.named(variable.name)

    def named(self, name: str) -> Any:
        """Unknown, unless every definition of the variable gives the same constant."""
        if name not in self._values:
            self._values[name] = UNKNOWN  # ends the cycles that loops make
            found = [self._evaluate(node) for node in self.definitions.get(name, ())]
            if found and all(_same(found[0], other) for other in found[1:]):
                self._values[name] = found[0]
        return self._values[name]

    def is_constant(self, name: str) -> bool:
        """Such a variable can be dropped once nothing uses it."""
        return not isinstance(self._values.get(name, UNKNOWN), Unknown)

    def op(self, node: Any) -> str | None:
        return node.op if isinstance(node, self._backend.ir.Expr) else None

    def index(self, indexing: Any) -> Any:
        """The variable in a getitem's or a static_getitem's brackets. The second may have none."""
        return indexing.index if indexing.op == "getitem" else indexing.index_var

    def origins(self, variable: Any, found: set[str] | None = None) -> set[str]:
        """The variable, and all that it may be another name for."""
        found = set() if found is None else found
        if variable.name not in found:
            found.add(variable.name)
            for source in filter(None, map(self.renamed, self.definitions.get(variable.name, ()))):
                self.origins(source, found)
        return found

    def sources(self, variable: Any) -> list[Any]:
        """The expressions that may have made the variable's value."""
        nodes = [node for name in self.origins(variable) for node in self.definitions.get(name, ())]
        return [node for node in nodes if not self.renamed(node)]

    def renamed(self, node: Any) -> Any:
        """The variable that the expression only passes on, even by way of a tuple; or None."""
        if isinstance(node, self._backend.ir.Var):
            return node
        if self.op(node) in ("cast", "exhaust_iter"):
            return node.value
        if self.op(node) != "static_getitem" or not isinstance(node.index, int):
            return None
        whole, seen = node.value, set()
        while whole and whole.name not in seen and len(found := self.definitions.get(whole.name, ())) == 1:
            seen.add(whole.name)
            if self.op(found[0]) == "build_tuple":
                items = found[0].items
                return items[node.index] if -len(items) <= node.index < len(items) else None
            whole = self.renamed(found[0])
        return None

    def _evaluate(self, node: Any) -> Any:
        ir, op = self._backend.ir, self.op(node)
        if isinstance(node, ir.Const | ir.Global | ir.FreeVar):
            return UNKNOWN if isinstance(node.value, Captured) else node.value
        if isinstance(node, ir.Var):
            return self.value(node)
        if isinstance(node, ir.Arg) and node.index in self._open:
            return Unknown(frozenset({node.index}))
        if op == "cast":
            return self.value(node.value)
        if op == "getattr":
            return self._extent(node.value) if node.attr == "items_per_thread" else self._attribute(node)
        if op == "call":
            return self._call(node)
        if op == "make_function" and not node.closure and not node.defaults:
            function = FunctionType(node.code, self._func_ir.func_id.func.__globals__)
            vars(function)["_coop_local"] = True
            return function
        if op == "build_tuple":
            items = tuple(self.value(item) for item in node.items)
            return _unknown_among(items) or items
        if op == "static_getitem":
            items = self.value(node.value)
            return (
                items[node.index]
                if isinstance(items, tuple)
                and isinstance(node.index, int)
                and -len(items) <= node.index < len(items)
                else UNKNOWN
            )
        if op in ("binop", "unary"):
            return self._arithmetic(node.fn, [node.lhs, node.rhs] if op == "binop" else [node.value])
        return UNKNOWN

    def _attribute(self, node: Any) -> Any:
        owner = self.value(node.value)
        if isinstance(owner, Unknown):
            # Such as the methods of a group whose width is an argument.
            return owner
        if isinstance(owner, RowGroup) and node.attr in ("index", "length"):
            return UNKNOWN
        try:
            value = getattr(owner, node.attr)
        except Exception:
            home = owner.__name__ if isinstance(owner, ModuleType) else type(owner).__module__
            if self._strict and home.split(".")[0] == __name__.split(".")[0]:
                name = "coop" if isinstance(owner, ModuleType) else f"a {type(owner).__name__}"
                near = difflib.get_close_matches(
                    node.attr, [each for each in dir(owner) if each[0] != "_"], 1
                )
                raise Misuse(
                    f"{name} has no {node.attr}" + "".join(f"; did you mean {each}?" for each in near),
                    node.loc,
                ) from None
            return UNKNOWN
        # On the host, cuda.laneid and cuda.threadIdx.x are placeholders.
        is_compilers = owner is self._backend.cuda or str(getattr(owner, "__module__", "")).startswith(
            "numba"
        )
        return UNKNOWN if is_compilers and (value is None or isinstance(value, property)) else value

    def _extent(self, variable: Any) -> Any:
        """Of a ThreadData that the kernel makes itself."""
        if self.is_constant(variable.name):
            return getattr(self.value(variable), "items_per_thread", UNKNOWN)
        counts = []
        for node in self.sources(variable):
            is_made = self.op(node) == "call" and self.value(node.func) is ThreadData
            count = is_made and (node.args[0] if node.args else dict(node.kws).get("items_per_thread"))
            counts.append(self.value(count) if count else UNKNOWN)
        return counts[0] if counts and all(_same(counts[0], other) for other in counts) else UNKNOWN

    def _arithmetic(self, function: Any, variables: list[Any]) -> Any:
        operands = [self.value(variable) for variable in variables]
        if not all(isinstance(item, Unknown | int | float | np.integer) for item in operands):
            return UNKNOWN
        try:
            # Numba computes in 64 bits, whatever the operands' own width.
            return _unknown_among(operands) or function(
                *(item.item() if isinstance(item, np.integer) else item for item in operands)
            )
        except (ArithmeticError, TypeError, ValueError):
            return UNKNOWN

    def _call(self, node: Any) -> Any:
        callee = self.value(node.func)
        if isinstance(callee, Closure):
            return replace(callee, variables=tuple(node.args))
        if node.vararg or node.varkwarg:
            return UNKNOWN
        if callee is descriptors.this_row:
            return RowGroup()
        if callee is len and len(node.args) == 1:
            return self._extent(node.args[0])
        if is_among(callee, _ON_INTEGERS) and not node.kws:
            return self._arithmetic(callee, node.args)
        is_tuple = is_named_tuple(callee)
        if not is_tuple and not is_among(unbound(callee), (*_CONSTRUCTORS, ThreadGroup.count)):
            return UNKNOWN
        arguments = [self.value(argument) for argument in node.args]
        named = {name: self.value(argument) for name, argument in node.kws}
        unknown = _unknown_among([*arguments, *named.values()])
        if unbound(callee) is ThreadGroup.count:
            return unknown or self._count(callee.__self__, [*arguments, *named.values()])
        if unknown and (is_tuple or not self._strict):
            return unknown
        if unknown and unknown.positions:
            raise NeedsArguments(unknown.positions)
        if unknown:
            raise Misuse(f"coop.{callee.__name__}: the arguments must be compile-time constants", node.loc)
        try:
            return callee(*arguments, **named)
        except (RequestError, TypeError) as error:
            if is_tuple or not self._strict:
                return UNKNOWN
            raise Misuse(f"coop.{callee.__name__}: {error}", node.loc) from None

    def _count(self, group: ThreadGroup, level: list[Any]) -> Any:
        if isinstance(group, RowGroup):
            return UNKNOWN
        try:
            inner, outer = nested(group, level[0] if level else "thread")
            return (
                UNKNOWN
                if outer.kind == "grid" or not self._launch
                else static_count(inner, outer, self._launch)
            )
        except Misuse:
            return UNKNOWN  # its site reports it


def _same(a: Any, b: Any) -> bool:
    comparable = type(a) is type(b) and isinstance(a, int | str | ThreadGroup | Unknown)
    return a is b or (comparable and a == b)
