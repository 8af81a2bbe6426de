"""What the two Numbas' `Code` have in common."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .._core.calls import Use
from .._core.code import Code, Integer, Pointer
from .._core.program import Layout
from .._core.values import Dtype, Items, Memory, Value, expanded
from .ends import Prologue
from .operators import Resolved
from .writer import Writer


class NumbaCode(Code):
    writer: Writer
    _region: Pointer = None
    _values: dict[str, Value]

    @abstractmethod
    def meet_needs(self) -> None:
        """Does what is left of `backend.Needs`."""

    @abstractmethod
    def make_tuple(self, kind: Any, members: list[Any]) -> Any: ...

    @abstractmethod
    def call_function(self, function: Resolved, held: list[Any], types: list[Any]) -> Any:
        """Casts the arguments to those of its signature."""

    @abstractmethod
    def size(self, array: Value) -> Any: ...

    @abstractmethod
    def workspace(self, array: Value) -> Pointer:
        """From the `spare_part` of an array that is an argument."""

    @abstractmethod
    def global_address(self, symbol: str) -> Any:
        """Of 64 bits that begin as 0, which the module gains if it lacks them."""

    def trap_report(self) -> Any:
        return (
            self.global_address("python_coopd_trap_report") if self.writer.planned.is_launched_here else None
        )

    def write_step(self, held: list[Any], types: list[Any]) -> Any:
        """From the arguments of `write` after the writer, and their types. None if it returns nothing."""
        writer = self.writer
        if len(held) > len(writer.values):
            self._region = self.address(Value("the scratch", held[-1], spelling=types[-1]))
        if isinstance(writer.step, Prologue):
            self.meet_needs()
        self.has_headers = writer.planned.has_headers
        self._values = {
            name: replace(value, held=one, spelling=kind)
            for (name, value), one, kind in zip(writer.values.items(), held, types, strict=False)
        }
        values = expanded(self._values, self.unpack)
        results = [
            each.held for each in writer.planned.program.write(self, writer.step, values, writer.origin)
        ]
        return self.make_tuple(writer.returns, results) if len(results) > 1 else next(iter(results), None)

    def length(self, array: Value) -> Any:
        length = Integer(self, self.size(array))
        for name, picks in self.writer.picks.items():
            for pick in picks if self._values[name].held is array.held else ():
                extent = Integer(self, self.extent(self._values[pick.array], pick.axis))
                length = self._is_within(self._values[pick.index], extent).choose(length, 0)
        return length.held

    def _is_within(self, given: Value, extent: Integer) -> Integer:
        index = self.integer(given)
        if not given.dtype.name.startswith("uint"):
            return (index + (index < 0).choose(extent, 0)).is_index(extent)  # Numba counts these from the end
        # Spelt as a kernel's own test of the index would be, which then makes this one free.
        return index < extent if given.dtype.size < 8 else index.is_index(extent)

    def settled(self, number: Callable[[Layout], int]) -> Integer:
        return self.integer(number(self.writer.planned.layout))

    def region(self) -> Pointer:
        return self._region

    def shared_array(self, pointer: Pointer, array: Memory) -> Any:
        return self.items_at(pointer, Items(array.dtype, array.length or 0))

    def numba_type(self, given: Value | Dtype | Items) -> Any:
        if not isinstance(given, Value):
            return self.writer.backend.numba_type(given)
        return given.spelling or self.numba_type(given.type if isinstance(given.type, Items) else given.dtype)

    def pack(self, members: list[Any], dtype: Dtype) -> Any:
        return self.make_tuple(self.numba_type(dtype), members)

    def call(self, call: Any, operands: list[Any]) -> None:
        layout = self.writer.planned.layout
        scratch = [self.reserved(call)] if call in layout.scratch.offsets else []
        self.call_symbol(layout.functions[call].symbol, scratch + operands)

    def invoke(self, use: Use, arguments: list[Value], captured: list[Value]) -> Value:
        types, held = [self.numba_type(each) for each in arguments], [each.held for each in arguments]
        others = [self.numba_type(each) for each in captured]
        function = self.writer.planned.operators.resolve(use.function, types, others, use.returns)
        if captured:
            types.append(self.writer.backend.types.Tuple(others))
            held.append(self.make_tuple(types[-1], [each.held for each in captured]))
        return function.result(self, self.call_function(function, held, types), arguments)
