"""What a planned kernel does first and last."""

from collections.abc import Mapping

from .._core.code import Code
from .._core.program import Program
from .._core.rows.kernel import RowKernel
from .._core.steps import Step
from .._core.values import Value


class Prologue(Step):
    """Checks the launch. A back end also does here what the kernel `Needs`."""

    def __init__(self, checks: list[str], program: Program, rows: RowKernel) -> None:
        self._checks, self._program, self._rows = checks, program, rows

    def write(self, code: Code, values: Mapping[str, Value]) -> list[Value]:
        for check in self._checks:
            code.assembly(check)
        if self._rows.start:
            self._rows.open(code)
        for roll_call in self._program.roll_calls.values():
            roll_call.open(code)
        return []


class Epilogue(Step):
    def __init__(self, program: Program, rows: RowKernel) -> None:
        self._program, self._rows = program, rows

    def write(self, code: Code, values: Mapping[str, Value]) -> list[Value]:
        if self._rows.start:
            self._rows.close(code)
        for roll_call in self._program.roll_calls.values():
            roll_call.close(code)
        return []
