"""The instructions that a back end writes, and what is built from them alike for all."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .values import INT64, NUMBERS, Dtype, Items, Misuse, Value

Pointer = Any  # generic, and the compiler's own


@dataclass(frozen=True)
class UserFunction:
    """A Python function for the GPU to call. `captured` names the values of the kernel that it reads."""

    function: Any
    name: str
    captured: tuple[str, ...] = ()
    version: object = None  # only equal ones share their code

    def check_takes(self, source: Callable[..., Any], count: int) -> None:
        """`source` is the Python function behind this one."""
        try:
            inspect.signature(source).bind(*range(count))
        except TypeError:
            raise Misuse(f"{self.name} must take {('one argument', 'two arguments')[count - 1]}") from None


class Code(ABC):
    """Writes at one place in a kernel. A bare integer or pointer is the compiler's handle, 64 bits wide."""

    @abstractmethod
    def allocate(self, size: int, alignment: int) -> Pointer:
        """A thread's own bytes, the same each time that the kernel comes here."""

    @abstractmethod
    def items_at(self, pointer: Pointer, items: Items) -> Any:
        """A ThreadData."""

    @abstractmethod
    def address(self, array: Value) -> Pointer: ...

    @abstractmethod
    def stride(self, array: Value) -> Any:
        """In bytes, of a strided array."""

    @abstractmethod
    def length(self, array: Value) -> Any: ...

    @abstractmethod
    def offset(self, pointer: Pointer, distance: Any) -> Pointer: ...

    @abstractmethod
    def copy_words(self, to: Pointer, source: Pointer, words: int, bits: int) -> None: ...

    @abstractmethod
    def load(self, pointer: Pointer, dtype: Dtype) -> Any:
        """A number."""

    @abstractmethod
    def store(self, pointer: Pointer, held: Any, dtype: Dtype) -> None: ...

    @abstractmethod
    def convert(self, number: Value, dtype: Dtype) -> Any: ...

    @abstractmethod
    def pack(self, members: list[Any], dtype: Dtype) -> Any: ...

    @abstractmethod
    def unpack(self, value: Value) -> Sequence[Any]: ...

    @abstractmethod
    def constant(self, number: int) -> Any: ...

    @abstractmethod
    def arithmetic(self, name: str, left: Any, right: Any) -> Any:
        """One of LLVM's add, sub, mul, sdiv, srem and shl."""

    @abstractmethod
    def position(self, register: str) -> Any:
        """An axis of tid, ctaid or nctaid, such as "tid.x"."""

    @abstractmethod
    def assembly(self, text: str, *integers: Any, result: bool = False) -> Any:
        """PTX that stays in its place. Operands are $0, $1 and so on, with any result first."""

    @abstractmethod
    def block_barrier(self) -> None: ...

    @abstractmethod
    def repeat(self, count: Any, body: Callable[[Any], None]) -> None: ...

    @abstractmethod
    def call(self, call: Any, operands: list[Any]) -> None:
        """The device function that the program has for a `calls.Invocation`, with its scratch in front."""

    @abstractmethod
    def define(self, symbol: str, pointers: int, body: Callable[["Code", list[Pointer]], None]) -> None:
        """An `extern "C" void` function, unless there is one of that name."""

    @abstractmethod
    def invoke(self, use: Any, arguments: list[Value], captured: list[Value]) -> Value:
        """Calls the function of a `steps.Use`."""

    @abstractmethod
    def stash(self, values: list[Value]) -> Pointer:
        """Puts values of any type where another function can get them."""

    @abstractmethod
    def unstash(self, pointer: Pointer, stashed: list[Value]) -> list[Any]: ...

    def copy(self, to: Pointer, source: Pointer, dtype: Dtype, count: int = 1) -> None:
        word = min(dtype.alignment, 8)
        self.copy_words(to, source, count * dtype.size // word, 8 * word)

    def element(self, pointer: Pointer, dtype: Dtype, index: int) -> Pointer:
        return self.offset(pointer, self.constant(index * dtype.size))

    def room_for(self, dtype: Dtype, count: int = 1) -> Pointer:
        return self.allocate(count * dtype.size, max(dtype.alignment, 8))

    def read(self, pointer: Pointer, dtype: Dtype) -> Value:
        """A record is a reference, and so still lies at `pointer`."""
        if not dtype.fields:
            return Value(dtype, self.load(pointer, dtype))
        members = [
            self.read(self.offset(pointer, self.constant(at)), field).held for at, field in dtype.fields
        ]
        return Value(dtype, self.pack(members, dtype))

    def write(self, pointer: Pointer, value: Value, dtype: Dtype) -> None:
        """The value must be one that `converts`."""
        if not dtype.fields:
            self.store(pointer, value.held if dtype.is_record else self.convert(value, dtype), dtype)
            return
        for (at, field), (_, given), held in zip(
            dtype.fields, value.dtype.fields, self.unpack(value), strict=True
        ):
            self.write(self.offset(pointer, self.constant(at)), Value(given, held), field)

    def clear(self, pointer: Pointer, dtype: Dtype) -> None:
        word = NUMBERS[f"int{8 * min(dtype.alignment, 8)}"]
        for index in range(dtype.size // word.size):
            self.write(self.element(pointer, word, index), self.integer(0).value, word)

    @staticmethod
    def constraints(text: str, integers: int, result: bool) -> str:
        """For `assembly`. No access to memory may move across a barrier."""
        return ",".join(["=l"] * result + ["l"] * integers + ["~{memory}"] * ("bar" in text))

    def integer(self, value: Value | int) -> "Integer":
        return Integer(self, self.constant(value) if isinstance(value, int) else self.convert(value, INT64))

    def trap_if(self, left: "Integer", comparison: str, right: "Integer | int") -> None:
        text = f"{{ .reg .pred p; setp.{comparison}.s64 p, $0, $1; @p trap; }}"
        self.assembly(text, left.held, left.like(right))


@dataclass(frozen=True)
class Integer:
    """An int64 in the kernel, with Python's operators. Division rounds towards zero."""

    code: Code
    held: Any

    @property
    def value(self) -> Value:
        return Value(INT64, self.held)

    def like(self, other: "Integer | int") -> Any:
        return self.code.constant(other) if isinstance(other, int) else other.held

    def _with(self, name: str, other: "Integer | int") -> "Integer":
        return Integer(self.code, self.code.arithmetic(name, self.held, self.like(other)))

    def __add__(self, other: "Integer | int") -> "Integer":
        return self._with("add", other)

    def __sub__(self, other: "Integer | int") -> "Integer":
        return self._with("sub", other)

    def __mul__(self, other: "Integer | int") -> "Integer":
        return self._with("mul", other)

    def __floordiv__(self, other: "Integer | int") -> "Integer":
        return self._with("sdiv", other)

    def __mod__(self, other: "Integer | int") -> "Integer":
        return self._with("srem", other)

    def __lshift__(self, other: "Integer | int") -> "Integer":
        return self._with("shl", other)

    def at_most(self, other: "Integer | int") -> "Integer":
        return Integer(
            self.code, self.code.assembly("min.s64 $0, $1, $2;", self.held, self.like(other), result=True)
        )
