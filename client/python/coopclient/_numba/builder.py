"""Writes straight-line Numba IR."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from .backend import Backend


class Builder:
    """Collects `statements`. Operands are IR variables, or Python values that become constants."""

    def __init__(self, backend: Backend, scope: Any, loc: Any) -> None:
        self.backend = backend
        self.statements: list[Any] = []
        self._ir = backend.ir
        self._scope = scope
        self._loc = loc

    def assign(self, value: Any, target: Any = None) -> Any:
        if target is None:
            target = self._scope.redefine(self.backend.ir_utils.mk_unique_var("$coop"), self._loc)
        self.statements.append(self._ir.Assign(value, target, self._loc))
        return target

    def operand(self, value: Any) -> Any:
        if isinstance(value, self._ir.Var):
            return value
        if value is None or type(value) in (int, str, bool):
            return self.assign(self._ir.Const(value, self._loc))
        return self.assign(self._ir.Global("coop", value, self._loc))

    def call(self, function: Any, *arguments: Any, **named: Any) -> Any:
        operands = [self.operand(argument) for argument in arguments]
        keywords = tuple((name, self.operand(value)) for name, value in named.items())
        return self.assign(self._ir.Expr.call(self.operand(function), operands, keywords, self._loc))

    def cuda(self, path: str) -> Any:
        """An attribute of the compiler's `cuda` module, such as "shared.array"."""
        value = self.operand(self.backend.cuda)
        for name in path.split("."):
            value = self.assign(self._ir.Expr.getattr(value, name, self._loc))
        return value


def replace_statements(blocks: Mapping[int, Any], replacements: Mapping[int, list[Any]]) -> None:
    """`replacements` is keyed by the id of the statement that goes."""
    for block in blocks.values():
        block.body = [new for old in block.body for new in replacements.get(id(old), [old])]


def drop_unused(backend: Backend, blocks: Mapping[int, Any], droppable: Callable[[str], bool]) -> None:
    """Removes the definitions of droppable variables that nothing reads."""
    statements = [statement for block in blocks.values() for statement in block.body]
    uses = Counter(name for statement in statements for name in reads(backend, statement))
    definitions: dict[str, list[Any]] = {}
    for statement in statements:
        if isinstance(statement, backend.ir.Assign) and droppable(statement.target.name):
            definitions.setdefault(statement.target.name, []).append(statement)
    pending = [name for name in definitions if not uses[name]]
    dead: dict[int, list[Any]] = {}
    while pending:
        for statement in definitions.pop(pending.pop(), ()):
            dead[id(statement)] = []
            uses.subtract(read := reads(backend, statement))
            pending += [name for name in read if not uses[name]]
    replace_statements(blocks, dead)


def reads(backend: Backend, statement: Any) -> set[str]:
    """The names of the variables that a statement, or the value that one assigns, reads."""
    ir = backend.ir
    node = statement.value if isinstance(statement, ir.Assign) else statement
    if isinstance(node, ir.Var):
        return {node.name}
    return {variable.name for variable in node.list_vars()} if isinstance(node, ir.Inst) else set()
