"""The instructions that a back end writes, and what is built from them alike for all."""

import functools
import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .._descriptors import TempStorage
from .values import INT64, NUMBERS, Dtype, Items, Memory, Misuse, Value

Pointer = Any  # generic, and the compiler's own
HEADER_SIZE = 16


@dataclass(frozen=True, eq=False)
class Reservation:
    """Bytes for the kernel's own use, or with no `storage` for coop's."""

    storage: TempStorage | None
    size: int
    alignment: int


@dataclass(frozen=True)
class UserFunction:
    """A Python function for the GPU to call. `captured` names the values of the kernel that it reads."""

    function: Any
    name: str
    captured: tuple[str, ...] = ()
    version: object = None  # only equal ones share their code

    def check_takes(self, source: Callable[..., Any], count: int) -> None:
        """`source` is the Python function behind this one."""
        words = {1: "one argument", 2: "two arguments"}.get(count, f"{count} arguments")
        try:
            inspect.signature(source).bind(*range(count))
        except TypeError:
            raise Misuse(f"{self.name} must take {words}") from None


class Code(ABC):
    """Writes at one place in a kernel. A bare integer or pointer is the compiler's handle, 64 bits wide."""

    has_headers = False  # whether each ThreadData has a `contents.Header`
    call_name = ""  # of the one that is being written
    explains = False  # whether its traps print why

    @abstractmethod
    def allocate(self, size: int, alignment: int) -> Pointer:
        """A thread's own bytes, the same each time that the kernel comes here."""

    @abstractmethod
    def items_at(self, pointer: Pointer, items: Items) -> Any:
        """A ThreadData."""

    @abstractmethod
    def address(self, array: Value) -> Pointer: ...

    @abstractmethod
    def stride(self, array: Value, axis: int | None = None) -> Any:
        """In bytes. With no axis, of a strided array."""

    @abstractmethod
    def extent(self, array: Value, axis: int) -> Any: ...

    @abstractmethod
    def keep_pointer(self, room: Pointer, pointer: Pointer) -> None: ...

    @abstractmethod
    def kept_pointer(self, room: Pointer) -> Pointer: ...

    @abstractmethod
    def call_symbol(self, symbol: str, operands: list[Any]) -> None: ...

    @abstractmethod
    def length(self, array: Value) -> Any:
        """Of a row that its array does not have, 0."""

    @abstractmethod
    def as_integer(self, pointer: Pointer) -> Any: ...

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
    def compare(self, name: str, left: Any, right: Any) -> Any:
        """1 or 0, by one of LLVM's eq, slt, sle and ult."""

    @abstractmethod
    def select(self, flag: Any, then: Any, otherwise: Any) -> Any: ...

    @abstractmethod
    def branch(self, flag: Any, body: Callable[[], None]) -> None:
        """Where the flag is not 0."""

    @abstractmethod
    def print(self, text: str, integers: list[Any]) -> None:
        """As printf."""

    @abstractmethod
    def settled(self, number: Callable[[Any], int]) -> "Integer":
        """A constant that follows from the `program.Layout`, which a compiler that traces has only later."""

    @abstractmethod
    def region(self) -> Pointer:
        """The kernel's scratch."""

    @abstractmethod
    def shared_array(self, pointer: Pointer, array: Memory) -> Any: ...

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
        """An `extern "C" void` function, unless it has a body already. A call may precede it."""

    @abstractmethod
    def invoke(self, use: Any, arguments: list[Value], captured: list[Value]) -> Value:
        """Calls the function of a `steps.Use`."""

    @abstractmethod
    def stash(self, values: list[Value]) -> Pointer:
        """Puts values of any type where another function can get them."""

    @abstractmethod
    def unstash(self, pointer: Pointer, stashed: list[Value]) -> list[Any]: ...

    def later(self, write: Callable[[], None]) -> None:
        """For what stands here, but depends on a row's layout, which a tracing compiler learns later."""
        write()

    def loop_may_start(self) -> None:  # noqa: B027
        """A tracing compiler learns only later whether the rest of the kernel runs for several rows."""

    def copy(self, to: Pointer, source: Pointer, dtype: Dtype, count: int = 1) -> None:
        word = min(dtype.alignment, 8)
        self.copy_words(to, source, count * dtype.size // word, 8 * word)

    def element(self, pointer: Pointer, dtype: Dtype, index: int) -> Pointer:
        return self.offset(pointer, self.constant(index * dtype.size))

    def room_for(self, dtype: Dtype, count: int = 1) -> Pointer:
        return self.allocate(count * dtype.size, max(dtype.alignment, 8))

    def thread_data(self, items: Items, alignment: int = 8) -> Pointer:
        """With room for its header, where there are any."""
        alignment = max(alignment, items.dtype.alignment, 8)
        header = max(alignment, HEADER_SIZE) * self.has_headers
        return self.offset(
            self.allocate(header + items.count * items.dtype.size, alignment), self.constant(header)
        )

    def reserved(self, user: Any) -> Pointer:
        """The part of the scratch that a call or a `Reservation` has."""
        return self.offset(self.region(), self.settled(lambda layout: layout.scratch.offsets[user]).held)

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

    def fill(self, pointer: Pointer, data: bytes) -> None:
        """`pointer` is aligned as an element of so many bytes is, in room from `room_for`."""
        word = NUMBERS[f"int{8 * math.gcd(len(data), 8)}"]
        for index in range(len(data) // word.size):
            number = int.from_bytes(data[index * word.size :][: word.size], "little", signed=True)
            self.write(self.element(pointer, word, index), self.integer(number).value, word)

    @staticmethod
    def constraints(text: str, integers: int, result: bool) -> str:
        """For `assembly`. No access to memory may move across a barrier."""
        return ",".join(["=l"] * result + ["l"] * integers + ["~{memory}"] * ("bar" in text))

    def integer(self, value: "Value | Integer | int") -> "Integer":
        if isinstance(value, Value):
            return Integer(
                self, self.constant(value.known) if value.held is None else self.convert(value, INT64)
            )
        return value if isinstance(value, Integer) else Integer(self, self.constant(value))

    def when(self, flag: "Integer", body: Callable[[], None]) -> None:
        self.branch(flag.held, body)

    def require(
        self, what: str, number: "Integer", lowest: "Integer | int | None", highest: "Integer | int | None"
    ) -> None:
        """Traps outside the range, in which None is no limit. What the compiler can decide costs nothing."""
        for limit, side in ((lowest, "least"), (highest, "most")):
            if limit is not None:
                bound = self.integer(limit)
                fails = number < bound if side == "least" else bound < number
                self.when(fails, functools.partial(self._fail, what, number, side, bound))

    def trap_report(self) -> Any:
        """The address in global memory of a variable like device/checks.cuh's, if a launcher will set it."""
        return None

    def _report(self, what: str, number: "Integer", side: str, bound: "Integer") -> None:
        """Fills in the Report of client/lib/launch/traps.c. The first thread does, and the others wait."""
        variable = self.trap_report()
        if variable is None:
            return
        lowest, highest = ("$2", f"{2**63 - 1}") if side == "least" else (f"{-(2**63 - 1)}-1", "$2")
        stores = [
            f"st.global.u64 [at+{at}], {value};" for at, value in ((0, "$1"), (8, lowest), (16, highest))
        ]
        for start, text, room in ((64, what, 96), (32, self.call_name, 32)):
            data = text.encode()[:room]
            stores += [
                f"st.global.u64 [at+{start + place}], {int.from_bytes(data[place : place + 8], 'little'):#x};"
                for place in range(0, len(data), 8)
            ]
        taking = (
            "atom.global.exch.b64 at, [$0], 1; setp.eq.u64 p, at, 1; wait: @p nanosleep.u32 1000; "
            "@p bra wait; setp.eq.u64 p, at, 0; @p trap;"
        )
        self.assembly(
            f"{{ .reg .pred p; .reg .b64 at; {taking} {' '.join(stores)} membar.sys; }}",
            variable,
            number.held,
            bound.held,
        )

    def _fail(self, what: str, number: "Integer", side: str, bound: "Integer") -> None:
        if self.explains:
            lower_lanes = """{ .reg .u32 a, b; activemask.b32 a; mov.u32 b, %lanemask_lt; and.b32 a, a, b;
                cvt.u64.u32 $0, a; }"""
            is_first = Integer(self, self.assembly(lower_lanes, result=True)).equals(0)
            self.when(
                is_first,
                lambda: self.print(
                    f"coopd: {self.call_name}: {what} is %lld, and must be at {side} %lld\n",
                    [number.held, bound.held],
                ),
            )
            # A trap ends the whole grid, so it waits for those that still print.
            self.assembly("membar.sys; nanosleep.u32 1000000;")
        self._report(what, number, side, bound)
        self.assembly("trap;")


@dataclass(frozen=True)
class Integer:
    """An int64 in the kernel, with Python's operators. Division rounds towards zero, and truth is 1."""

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

    def __lt__(self, other: "Integer | int") -> "Integer":
        return Integer(self.code, self.code.compare("slt", self.held, self.like(other)))

    def __le__(self, other: "Integer | int") -> "Integer":
        return Integer(self.code, self.code.compare("sle", self.held, self.like(other)))

    def __ge__(self, other: "Integer | int") -> "Integer":
        return self.code.integer(other) <= self

    def equals(self, other: "Integer | int") -> "Integer":
        return Integer(self.code, self.code.compare("eq", self.held, self.like(other)))

    def is_index(self, count: "Integer") -> "Integer":
        """Whether it lies from 0 up to the count, which is not negative."""
        return Integer(self.code, self.code.compare("ult", self.held, count.held))

    def choose(self, then: "Integer | int", otherwise: "Integer | int") -> "Integer":
        return Integer(self.code, self.code.select(self.held, self.like(then), self.like(otherwise)))

    def at_most(self, other: "Integer | int") -> "Integer":
        return (self < other).choose(self, other)

    def at_least(self, other: "Integer | int") -> "Integer":
        return (self < other).choose(other, self)
