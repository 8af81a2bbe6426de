"""Lambdas and nested functions that read a kernel's variables, which Numba refuses to pass to a call.

`lift` makes such a function a constant, whose cells hold a `Captured` for each value that only the GPU knows.
An operator gets those values as one more argument, and `resolve` reads them from there.
"""

import dis
from dataclasses import dataclass
from types import CellType, FunctionType
from typing import Any

from .._core.values import Misuse
from .backend import Backend
from .builder import Builder, replace_statements
from .reflection import calling


@dataclass(frozen=True)
class Captured:
    name: str


@dataclass(frozen=True, eq=False)
class Closure:
    """In the IR, it is called with the captured `variables`. They had those `names` when it was made."""

    function: FunctionType
    names: tuple[str, ...]
    variables: tuple[Any, ...] = ()

    def inlined(self, backend: Backend) -> Any:
        return backend.cuda.jit(device=True, inline="always")(self.function)

    def taking_captured(self, backend: Backend, count: int) -> Any:
        made = calling(self.inlined(backend), count, "captured")
        vars(made)["coop_captured"] = self.names
        return made


def lift(backend: Backend, func_ir: Any, constants: Any) -> None:
    """`constants` makes the `constants.Constants` of the IR as it stands."""
    for block in func_ir.blocks.values():
        for statement in list(block.find_insts(backend.ir.Assign)):
            node = statement.value
            if getattr(node, "op", None) == "make_function" and node.closure and not node.defaults:
                builder = Builder(backend, block.scope, statement.loc)
                builder.assign(_lifted(builder, func_ir, node, constants()), statement.target)
                _refuse_lost_assignments(backend, func_ir, statement)
                # The tuple of cells goes too, as it may hold what exists only at compile time.
                cells: dict[int, list[Any]] = {
                    id(each): []
                    for each in block.find_insts(backend.ir.Assign)
                    if each.target == node.closure
                }
                replace_statements(func_ir.blocks, {**cells, id(statement): builder.statements})
                func_ir._definitions = backend.ir_utils.build_definitions(func_ir.blocks)


def _lifted(builder: Builder, func_ir: Any, node: Any, constants: Any) -> Any:
    backend = builder.backend
    cells: list[Any] = []
    variables: list[Any] = []
    for variable in func_ir.get_definition(node.closure).items:
        # The variable itself and not a copy, since Python reads it when the function is called.
        (source, *_) = func_ir._definitions[variable.name]
        variable = source if variable.is_temp and isinstance(source, backend.ir.Var) else variable
        value = constants.value(variable)
        if isinstance(value, Closure):
            cells.append(value.inlined(backend))
            variables += value.variables
        elif constants.is_constant(variable.name):
            cells.append(backend.cuda.jit(device=True)(value) if _is_local(value) else value)
        else:
            cells.append(Captured(variable.name))
            variables.append(variable)
    function = FunctionType(node.code, func_ir.func_id.func.__globals__, closure=tuple(map(CellType, cells)))
    if variables:
        return builder.call(Closure(function, tuple(variable.name for variable in variables)), *variables)
    return builder.operand(backend.cuda.jit(device=True)(function))


def _is_local(value: Any) -> bool:
    return isinstance(value, FunctionType) and hasattr(value, "_coop_local")


def _refuse_lost_assignments(backend: Backend, func_ir: Any, statement: Any) -> None:
    """Numba takes a later assignment for dead if only the function reads it, and may have dropped it."""
    code, line = statement.value.code, 0
    if code.co_name == "<lambda>" and statement.target.is_temp:
        return
    assignments = (each for block in func_ir.blocks.values() for each in block.find_insts(backend.ir.Assign))
    kept = {(each.target.name, each.loc.line) for each in assignments}
    lines = dict(dis.findlinestarts(func_ir.func_id.func.__code__))
    for instruction in dis.get_instructions(func_ir.func_id.func):
        name, line = instruction.argval, lines.get(instruction.offset) or line
        is_later = instruction.opname == "STORE_DEREF" and line > statement.loc.line
        if is_later and name in code.co_freevars and (name, line) not in kept:
            raise Misuse(
                f"{code.co_name} reads {name}, which line {line} assigns later; define it after that line",
                statement.loc,
            )


def resolve(backend: Backend, func_ir: Any) -> None:
    """In a function from `Closure.taking_captured`."""
    names, replacements = vars(func_ir.func_id.func).get("coop_captured", ()), {}
    for block in func_ir.blocks.values():
        for statement in block.find_insts(backend.ir.Assign):
            node = statement.value
            if isinstance(node, backend.ir.FreeVar) and isinstance(node.value, Captured):
                builder, index = Builder(backend, block.scope, statement.loc), names.index(node.value.name)
                captured = block.scope.get_exact("captured")
                item = backend.ir.Expr.static_getitem(captured, index, builder.operand(index), statement.loc)
                builder.assign(item, statement.target)
                replacements[id(statement)] = builder.statements
    replace_statements(func_ir.blocks, replacements)
