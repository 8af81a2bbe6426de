"""Has a traced kernel run all that follows this_row for row after row, as a sum over rows needs."""

from typing import Any

from cutlass._mlir import ir

from .._core.code import Code, Integer
from .._core.rows.kernel import RowKernel
from .._core.values import Value
from .operands import value_of
from .regions import fetch, last_operation


def _parameter(entry: Any, value: Any) -> Value:
    """The tensor as the kernel got it, since its name for it may be known only inside the loop."""
    return value_of(entry.arguments[fetch(entry.arguments).index(value)])


def loop_over_rows(code: Code, entry: Any, rows: RowKernel, start: Any) -> None:
    """`start` is the last operation that runs only once. The last tensor parameter is the workspace."""
    sums, launch, parameters = rows.start.sums, rows.manifest["launch"], fetch(entry.arguments)
    if start.operation.block != entry:
        raise rows.start.origin.misuse("in a kernel that sums its rows, call it outside any branch or loop")
    for step in (step for step in sums.all if step.destination.identity not in parameters):
        raise step.origin.misuse("the sum's tensor must be one of the kernel's own parameters")
    operations = [each.operation for each in entry.operations]
    per_row = operations[operations.index(start.operation) + 1 : -1]
    workspace = [each for each in parameters if str(each.type).startswith("!cute.memref")][-1]

    def turn(_: Any) -> None:
        end = code.constant(0).owner
        for operation in per_row:
            operation.move_before(end)
        sums.next_row(code)

    with ir.InsertionPoint(last_operation(entry)):
        sums.open(code, code.address(_parameter(entry, workspace)))
        clusters = Integer(code, code.position("nctaid.x")) // (launch["cluster_dim"] or [1])[0]
        teams = clusters * launch["rows_per_block"]
        code.repeat(((sums.rows_left(code) + teams - 1) // teams).held, turn)
        sums.finish(code, [_parameter(entry, step.destination.identity) for step in sums.all])
