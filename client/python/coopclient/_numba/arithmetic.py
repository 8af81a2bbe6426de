"""Python's operators on coop's items, and NumPy's rule for a float32 that meets a number of Python's.

Only types tell whether an operator is coop's. So each that may be becomes a site, and is given back to the
compiler if it turns out to have plain operands.
"""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._core.operations import BINARY, FUNCTIONS
from .._core.program import Origin
from .._core.rows.kernel import RowKernel
from .._core.rows.plan import plan_arithmetic
from .._descriptors import ThreadData
from .backend import Backend
from .builder import Builder, replace_statements
from .constants import Constants, is_among
from .numbers import derived
from .sites import Site, collective_of

_MAY_WIDEN = (*list(BINARY)[:7], min, max)


def astype(items: Any, dtype: Any) -> Any:
    """Stands for the method."""


@dataclass(eq=False, kw_only=True)
class OperatorSite(Site):
    function: Any  # as the compiler types it
    applied: Any  # the same, but for an assignment in place
    narrows: bool  # NumPy's rule holds for its plain operands too
    narrowed: list[str] = field(default_factory=list)

    def plain_type(self, backend: Backend, context: Any, types: dict[str, Any]) -> Any:
        """Its result's, or None if an operand is coop's."""
        if any(hasattr(each, "extent") or hasattr(each, "row") for each in types.values()):
            return None if self.plan else self._resolve(backend, context, types)
        self.step, self.narrowed = None, []
        strong = [kind for name, kind in types.items() if name not in self.weak]
        if self.narrows and is_among(self.applied, _MAY_WIDEN) and set(strong) == {backend.types.float32}:
            reals = (backend.types.Integer, backend.types.Float)
            self.narrowed = [name for name in types if name in self.weak and isinstance(types[name], reals)]
        # The compiler multiplies for a whole power, and keeps the dtype.
        if self.applied is operator.pow and isinstance(types["1"], backend.types.IntegerLiteral):
            self.narrowed = []
        return self._resolve(backend, context, types | dict.fromkeys(self.narrowed, backend.types.float32))

    def _resolve(self, backend: Backend, context: Any, types: dict[str, Any]) -> Any:
        signature = context.resolve_function_type(self.function, tuple(types.values()), {})
        if signature is None:
            listed = ", ".join(str(backend.types.unliteral(each)) for each in types.values())
            raise backend.errors.TypingError(f"{self.origin.name} does not take ({listed})")
        return signature.return_type


def may_be_items(backend: Backend, constants: Constants) -> set[str]:
    def is_seed(node: Any) -> bool:
        callee = constants.value(node.func) if constants.op(node) == "call" else None
        collective = collective_of(callee)
        return callee is ThreadData or bool(collective and any(each.extent for each in collective.results))

    def passes(node: Any) -> bool:
        op = constants.op(node)
        if op == "static_getitem":  # of a call's several results, and not of items
            return any(
                constants.op(each) in ("call", "build_tuple") for each in constants.sources(node.value)
            )
        is_method = op == "getattr" and node.attr == "astype"
        is_ours = op == "call" and is_among(constants.value(node.func), (abs, astype))
        return is_method or is_ours or op in (None, "cast", "exhaust_iter", "binop", "inplace_binop", "unary")

    return derived(backend, constants, is_seed, passes)


def unbind_astype(backend: Backend, func_ir: Any, constants: Constants) -> None:
    """`x.astype(t)` becomes `astype(x, t)`. An array of the compiler's has no such method on a GPU."""
    replacements: dict[int, list[Any]] = {}
    statements = [each for block in func_ir.blocks.values() for each in block.find_insts(backend.ir.Assign)]
    methods = {
        each.target.name: each
        for each in statements
        if constants.op(each.value) == "getattr" and each.value.attr == "astype"
    }
    for each in statements if methods else ():
        if constants.op(each.value) == "call" and (method := methods.get(each.value.func.name)):
            builder = Builder(backend, each.target.scope, each.loc)
            each.value.func, each.value.args = builder.operand(astype), [method.target, *each.value.args]
            method.value, replacements[id(each)] = method.value.value, [*builder.statements, each]
    replace_statements(func_ir.blocks, replacements)


def _operator_of(constants: Constants, node: Any) -> tuple[Any, Any, list[Any]] | None:
    op = constants.op(node)
    if op in ("binop", "inplace_binop"):
        return node.fn, node.fn if op == "binop" else node.immutable_fn, [node.lhs, node.rhs]
    if op == "unary":
        return node.fn, node.fn, [node.value]
    if op == "call" and is_among(callee := constants.value(node.func), (abs, min, max)):
        return None if node.kws or node.vararg else (callee, callee, list(node.args))
    return None


def operator_sites(
    backend: Backend, func_ir: Any, constants: Constants, rows: RowKernel, everywhere: bool
) -> Iterator[OperatorSite]:
    """With `everywhere`, also those whose operands are surely plain."""
    items = set() if everywhere else may_be_items(backend, constants)
    for block in func_ir.blocks.values() if everywhere or items else ():
        for statement in block.find_insts(backend.ir.Assign):
            found = (
                None
                if constants.is_constant(statement.target.name)
                else _operator_of(constants, statement.value)
            )
            if not found or not (everywhere or any(each.name in items for each in found[2])):
                continue
            function, applied, operands = found
            site = OperatorSite(
                origin=Origin(f"the operator {function.__name__}", statement.loc, statement.loc.line),
                statement=statement,
                variables={str(place): each for place, each in enumerate(operands)},
                function=function,
                applied=applied,
                narrows=everywhere,
            )
            if name := FUNCTIONS.get(applied):
                site.plan = lambda _, values, name=name, in_place=function is not applied: plan_arithmetic(
                    rows, name, values, in_place=in_place
                )
            if site.plan or is_among(applied, _MAY_WIDEN):
                yield site


def settle(backend: Backend, func_ir: Any, sites: list[Site]) -> None:
    """Once types are known: casts what is narrowed, and has `x += y` give back the x that it has changed."""
    replacements: dict[int, list[Any]] = {}
    for site in (each for each in sites if isinstance(each, OperatorSite)):
        statement, node = site.statement, site.statement.value
        builder = Builder(backend, statement.target.scope, statement.loc)
        if site.step and site.step.in_place:
            target = statement.target
            statement.target = builder.operand(None)
            builder.statements[:] = [statement]
            builder.assign(node.lhs, target)
        elif not site.step and site.narrowed:
            cast = [
                builder.call(np.float32, each) if name in site.narrowed else each
                for name, each in site.variables.items()
            ]
            if node.op == "call":
                node.args = cast
            else:
                node.lhs, node.rhs = cast
            builder.statements.append(statement)
        replacements |= {id(statement): builder.statements} if builder.statements else {}
    replace_statements(func_ir.blocks, replacements)
