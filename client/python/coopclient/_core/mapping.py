"""A user's function of one item from each operand, as `coop.map` calls it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from .calls import Use
from .code import Code, Integer, Pointer, UserFunction
from .promotion import promoted
from .values import FLOAT32, FLOAT64, Dtype, Misuse, Type, Value

# What the function returns for such arguments, as its compiler says.
Returns = Callable[[UserFunction, Sequence[Dtype]], Type]


class Mapper:
    """`operands` has the dtype in which the function gets each."""

    def __init__(
        self, function: UserFunction, operands: Sequence[Value], dtype: Dtype | None, returns: Returns
    ) -> None:
        if not operands:
            raise Misuse("give it a function, and the values to call that on")
        strong = [each for each in operands if not each.is_weak and each.dtype.kind == FLOAT32.kind]
        is_narrow = bool(strong) and promoted(strong).size < FLOAT64.size
        self.operands = {
            str(place): FLOAT32 if is_narrow and each.is_weak and each.dtype == FLOAT64 else each.dtype
            for place, each in enumerate(operands)
        }
        returned = returns(function, list(self.operands.values()))
        if not isinstance(returned, Dtype) or returned.kind is None:
            raise Misuse(f"{function.name} must return a number, but returns {returned}")
        # Numba makes float64 of `x if x > 0 else 0.0`.
        self.dtype = dtype or (FLOAT32 if is_narrow and returned == FLOAT64 else returned)
        self.use = Use(function, tuple(self.operands.values()), self.dtype)
        self.symbol = ""  # once the program has it

    def enter(self, code: Code, values: Mapping[str, Value]) -> Pointer:
        """Defines the function, and returns what it reads of the kernel."""
        stashed = [values[name] for name in self.use.function.captured]

        def body(inner: Code, pointers: list[Pointer]) -> None:
            *operands, result, state = pointers
            held = inner.unstash(state, stashed) if stashed else []
            captured = [replace(each, held=one) for each, one in zip(stashed, held, strict=True)]
            arguments = [inner.read(*each) for each in zip(operands, self.operands.values(), strict=True)]
            self.use.write(inner, arguments, captured, result)

        code.define(self.symbol, len(self.operands) + 2, body)
        return code.stash(stashed) if stashed else code.allocate(8, 8)

    def apply(
        self,
        code: Code,
        has_value: Integer,
        index: int,
        arrays: Mapping[str, Pointer],
        singles: Mapping[str, Pointer],
        results: Pointer,
        state: Pointer,
    ) -> None:
        """To one item."""
        pointers = [
            singles[name] if name in singles else code.element(arrays[name], dtype, index)
            for name, dtype in self.operands.items()
        ]
        pointers += [code.element(results, self.dtype, index), state]
        code.when(has_value, lambda: code.call_symbol(self.symbol, pointers))
