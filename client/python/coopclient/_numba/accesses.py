"""The elements and extents of what may be a ThreadData, with the types that reach each in the dry run.

Neither compiler has arrays of tuples, so there each access becomes a site, and any other use is refused.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._core.program import Origin
from .._core.thread_data import Element
from .._core.values import Misuse
from .backend import Backend
from .builder import Builder, reads
from .constants import Constants
from .dry_run_types import is_stand_in, stand_in
from .sites import Allocation, Site

# They only rename, pack or index an array.
_HARMLESS = (None, "cast", "phi", "build_tuple", "getitem", "static_getitem")


@dataclass(frozen=True)
class _Access:
    """Each operand has a copy, whose name SSA leaves alone."""

    statement: Any
    operands: dict[str, Any]
    copies: dict[str, Any]


class Accesses:
    def __init__(self, backend: Backend, context: Any, constants: Constants) -> None:
        self._backend, self._context, self._constants = backend, context, constants
        self._found: list[_Access] = []

    def watch(self, builder: Builder, statement: Any) -> None:
        """Writes what stands for any statement in the dry run."""
        operands = self._operands(statement)
        if not operands or None in operands.values() or self._constants.is_constant(operands["items"].name):
            builder.statements.append(statement)
            return
        self._found.append(
            _Access(statement, operands, {name: builder.assign(each) for name, each in operands.items()})
        )
        if "index" not in operands:
            extent = stand_in(self._backend, functools.partial(self._extent_type, statement.value.attr))
            builder.assign(builder.call(extent, operands["items"]), statement.target)
        # An assignment decides no type, and the compiler's own inference will judge it.
        elif "value" not in operands:
            builder.statements.append(statement)

    def _operands(self, statement: Any) -> dict[str, Any]:
        ir = self._backend.ir
        if isinstance(statement, ir.SetItem | ir.StaticSetItem):
            index = getattr(statement, "index_var", statement.index)
            return {"items": statement.target, "index": index, "value": statement.value}
        op = self._constants.op(statement.value) if isinstance(statement, ir.Assign) else None
        if op in ("getitem", "static_getitem"):
            return {"items": statement.value.value, "index": self._constants.index(statement.value)}
        return (
            {"items": statement.value.value}
            if op == "getattr" and statement.value.attr == "items_per_thread"
            else {}
        )

    def _extent_type(self, name: str, given: Any) -> Any:
        return (
            self._backend.types.intp
            if hasattr(given, "extent")
            else self._context.resolve_getattr(given, name)
        )

    def assigned(self, site: Allocation, typemap: Any) -> list[tuple[Any, bool]]:
        """The type of each value that an element gets, with whether it is a constant."""
        constants, name = self._constants, site.statement.target.name
        return [
            (typemap[access.copies["value"].name], constants.is_constant(access.operands["value"].name))
            for access in self._found
            if "value" in access.operands and name in constants.origins(access.operands["items"])
        ]

    def settle(self, typemap: Any) -> Iterator[tuple[Site, dict[str, Any]]]:
        """Makes a constant of each extent, and gives the sites, each with its types."""
        for access in self._found:
            statement, types = (
                access.statement,
                {name: typemap[each.name] for name, each in access.copies.items()},
            )
            if not hasattr(types["items"], "extent"):
                continue
            if "index" not in types:
                statement.value = self._backend.ir.Const(types["items"].extent, statement.loc)
            elif isinstance(types["items"].dtype, self._backend.types.BaseTuple):
                site = Site(
                    origin=Origin("coop.ThreadData", statement.loc, statement.loc.line),
                    statement=statement,
                    variables=access.operands,
                )
                site.plan = lambda _, values: Element(values)
                yield site, types

    def refuse_other_uses(self, func_ir: Any, typemap: Any) -> None:
        backend, types = self._backend, self._backend.types
        arrays = {
            name
            for name, kind in typemap.items()
            if isinstance(kind, types.Array) and isinstance(kind.dtype, types.BaseTuple)
        }
        for statement in (each for block in func_ir.blocks.values() for each in block.body if arrays):
            op = self._constants.op(getattr(statement, "value", None))
            callee = typemap[statement.value.func.name] if op == "call" else None
            is_known = (
                op in _HARMLESS or is_stand_in(backend, callee) or getattr(callee, "typing_key", None) is len
            )
            if not is_known and reads(backend, statement) & arrays:
                raise Misuse(
                    "a ThreadData of tuples can only be indexed, as in items[i], or given to coop",
                    statement.loc,
                )
