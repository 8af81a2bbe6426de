"""Has a planned kernel run its statements for row after row, as a sum over rows needs.

This comes after every analysis, so to those the kernel is still that of one row.
"""

from collections.abc import Callable, Mapping
from typing import Any

from .._core.code import Code
from .._core.rows.kernel import RowKernel
from .._core.steps import Step
from .._core.values import INT64, Value
from .backend import Backend
from .builder import Builder
from .writer import Writer, write


class _Part(Step):
    def __init__(self, body: Callable[[Any, list[Value]], Any], reads: frozenset[str] = frozenset()) -> None:
        self._body, self.only_reads = body, reads

    def write(self, code: Code, values: Mapping[str, Value]) -> list[Value]:
        result = self._body(code, list(values.values()))
        return [result.value] if self.results else []


def _take_arguments(backend: Backend, body: list[Any], builder: Builder) -> dict[int, Any]:
    """Each row starts from the arguments as they were given, whatever the last assigned to them."""
    originals = {}
    for statement in body:
        if isinstance(statement, backend.ir.Assign) and isinstance(statement.value, backend.ir.Arg):
            # numba-cuda-mlir finds an argument by its variable's name, so that is assigned here too.
            builder.assign(statement.value, statement.target)
            index = statement.value.index
            originals[index] = statement.value = builder.assign(statement.target)
    return originals


def loop_over_rows(
    backend: Backend,
    func_ir: Any,
    kinds: Any,
    rows: RowKernel,
    prologue: Builder,
    writer_of: Callable[[Step, Mapping[str, Value]], Writer],
) -> None:
    """The launcher passes the workspace as a part of the rows' own array."""
    # The compiler may be walking the present dictionary.
    ir, blocks, start, sums = backend.ir, dict(func_ir.blocks), rows.start, rows.start.sums
    first = min(blocks)
    scope, place = blocks[first].scope, func_ir.loc
    head, body, end = (max(blocks) + step for step in (1, 2, 3))
    arguments = _take_arguments(backend, blocks[first].body, prologue)

    def call(builder: Builder, step: Step, *positions: int) -> Any:
        values = {str(number): Value(backend.type_of(kinds[each])) for number, each in enumerate(positions)}
        return builder.call(write, writer_of(step, values), *(arguments[each] for each in positions))

    def begin(code: Any, given: list[Value]) -> None:
        start.begin(code, given[0])
        sums.open(code, code.workspace(given[0]))

    def add_block(label: int, builder: Builder, terminator: Any) -> None:
        blocks[label] = ir.Block(scope, place)
        blocks[label].body = [*builder.statements, terminator]

    for block in blocks.values():
        if isinstance(block.terminator, ir.Return):
            advance = Builder(backend, scope, block.terminator.loc)
            call(advance, _Part(lambda code, _: sums.next_row(code)))
            block.body[-1:] = [*advance.statements, ir.Jump(head, place)]
    blocks[body] = blocks[first]
    call(prologue, _Part(begin, frozenset({"0"})), start.lead.name)
    add_block(first, prologue, ir.Jump(head, place))

    test, has_row = Builder(backend, scope, place), _Part(lambda code, _: sums.rows_left(code) >= 1)
    has_row.results = [INT64]
    add_block(head, test, ir.Branch(test.call(bool, call(test, has_row)), body, end, place))

    last = Builder(backend, scope, place)
    call(last, _Part(sums.finish), *(step.destination.name for step in sums.all))
    add_block(end, last, ir.Return(last.assign(ir.Expr.cast(last.operand(None), place)), place))
    func_ir.blocks = backend.ir_utils.rename_labels(blocks)
