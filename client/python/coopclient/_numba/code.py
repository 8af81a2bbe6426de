"""What the two Numbas' `Code` have in common."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

from .._core.code import Code, Pointer
from .._core.steps import Use
from .._core.values import Dtype, Items, Value
from .operators import Resolved
from .planner import Prologue
from .writer import Writer


class NumbaCode(Code):
    writer: Writer
    _region: Pointer = None

    @abstractmethod
    def meet_needs(self) -> None:
        """Does what is left of `backend.Needs`."""

    @abstractmethod
    def call_symbol(self, symbol: str, operands: list[Any]) -> None: ...

    @abstractmethod
    def make_tuple(self, kind: Any, members: list[Any]) -> Any: ...

    @abstractmethod
    def call_function(self, function: Resolved, held: list[Any], types: list[Any]) -> Any:
        """Casts the arguments to those of its signature."""

    def write_step(self, held: list[Any], types: list[Any]) -> Any:
        """From the arguments of `write` after the writer, and their types. None if it returns nothing."""
        writer = self.writer
        if len(held) > len(writer.values):
            self._region = self.address(Value("the scratch", held[-1], spelling=types[-1]))
        if isinstance(writer.step, Prologue):
            self.meet_needs()
        values = {
            name: replace(value, held=one, spelling=kind)
            for (name, value), one, kind in zip(writer.values.items(), held, types, strict=False)
        }
        results = [result.held for result in writer.step.write(self, values)]
        return self.make_tuple(writer.returns, results) if len(results) > 1 else next(iter(results), None)

    def numba_type(self, given: Value | Dtype | Items) -> Any:
        if not isinstance(given, Value):
            return self.writer.backend.numba_type(given)
        return given.spelling or self.numba_type(given.type if isinstance(given.type, Items) else given.dtype)

    def pack(self, members: list[Any], dtype: Dtype) -> Any:
        return self.make_tuple(self.numba_type(dtype), members)

    def call(self, call: Any, operands: list[Any]) -> None:
        planned = self.writer.planned
        place = planned.scratch.offsets.get(call)
        scratch = [] if place is None else [self.offset(self._region, self.constant(place))]
        self.call_symbol(planned.program.functions[call].symbol, scratch + operands)

    def invoke(self, use: Use, arguments: list[Value], captured: list[Value]) -> Value:
        types, held = [self.numba_type(each) for each in arguments], [each.held for each in arguments]
        others = [self.numba_type(each) for each in captured]
        function = self.writer.planned.operators.resolve(use.function, types, others, use.returns)
        if captured:
            types.append(self.writer.backend.types.Tuple(others))
            held.append(self.make_tuple(types[-1], [each.held for each in captured]))
        return function.result(self, self.call_function(function, held, types), arguments)
