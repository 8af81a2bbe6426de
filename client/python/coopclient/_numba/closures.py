"""Lambdas and nested functions that read a kernel's variables, which Numba refuses to pass to a call.

`lift` makes such a function a constant, whose cells hold a `Captured` for each value that only the GPU knows.
An operator gets those values as one more argument, and `resolve` reads them from there.
"""

from dataclasses import dataclass
from types import CellType, FunctionType
from typing import Any

from .backend import Backend
from .builder import Builder, replace_statements


@dataclass(frozen=True)
class Captured:
    index: int


@dataclass(frozen=True, eq=False)
class Closure:
    """In the IR, it is called with the captured variables."""

    function: FunctionType
    variables: tuple[Any, ...] = ()

    def taking_captured(self, backend: Backend, count: int) -> Any:
        inlined = backend.cuda.jit(device=True, inline="always")(self.function)
        return (lambda a, captured: inlined(a)) if count == 1 else (lambda a, b, captured: inlined(a, b))


def lift(backend: Backend, func_ir: Any, constants: Any) -> None:
    """`constants` makes the `constants.Constants` of the IR as it stands."""
    for block in func_ir.blocks.values():
        for statement in list(block.find_insts(backend.ir.Assign)):
            node = statement.value
            if getattr(node, "op", None) == "make_function" and node.closure and not node.defaults:
                builder = Builder(backend, block.scope, statement.loc)
                builder.assign(_lifted(builder, func_ir, node, constants()), statement.target)
                replace_statements(func_ir.blocks, {id(statement): builder.statements})
                func_ir._definitions = backend.ir_utils.build_definitions(func_ir.blocks)


def _lifted(builder: Builder, func_ir: Any, node: Any, constants: Any) -> Any:
    backend, cells = builder.backend, []
    variables: list[Any] = []
    for variable in func_ir.get_definition(node.closure).items:
        # The variable itself and not the cell's copy, since Python reads it when the function is called.
        (source, *_) = func_ir._definitions[variable.name]
        variable = source if isinstance(source, backend.ir.Var) else variable
        if constants.is_constant(variable.name):
            value = constants.value(variable)
            cells.append(backend.cuda.jit(device=True)(value) if _is_local(value) else value)
        else:
            cells.append(Captured(len(variables)))
            variables.append(variable)
    function = FunctionType(node.code, func_ir.func_id.func.__globals__, closure=tuple(map(CellType, cells)))
    if variables:
        return builder.call(Closure(function), *variables)
    return builder.operand(backend.cuda.jit(device=True)(function))


def _is_local(value: Any) -> bool:
    return isinstance(value, FunctionType) and hasattr(value, "_coop_local")


def resolve(backend: Backend, func_ir: Any) -> None:
    """In a function from `Closure.taking_captured`."""
    replacements = {}
    for block in func_ir.blocks.values():
        for statement in block.find_insts(backend.ir.Assign):
            if isinstance(statement.value, backend.ir.FreeVar) and isinstance(
                statement.value.value, Captured
            ):
                builder, index = Builder(backend, block.scope, statement.loc), statement.value.value.index
                captured = block.scope.get_exact("captured")
                item = backend.ir.Expr.static_getitem(captured, index, builder.operand(index), statement.loc)
                builder.assign(item, statement.target)
                replacements[id(statement)] = builder.statements
    replace_statements(func_ir.blocks, replacements)
