"""All of one kernel's rows."""

import functools
import operator
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from ..arithmetic import Requests
from ..calls import Invocation
from ..code import Code, Integer, Pointer
from ..operations import Request
from ..program import Origin, Program
from ..steps import Step
from ..values import INT32, INT64, Dtype, Memory, Misuse, Row, Value
from .fits import Fit

# Where a coop_row has its members.
_MEMBERS = {"index": (0, INT64), "rank": (8, INT32), "length": (12, INT32), "tiles": (16, INT32)}
_Count = TypeVar("_Count", int, Integer)


@dataclass(frozen=True)
class Array:
    """One that the kernel was given. `name` is the back end's."""

    name: Any
    fit: Fit
    in_pairs: bool = False  # its rows have two items to an element
    k: int = 0  # the length of its rows, if that is a topk's
    shape: tuple[Any, ...] | None = None  # where it is known when compiling
    identity: Any = None  # equal for two uses of one argument

    def elements(self, length: _Count) -> _Count:
        """Those that hold so many items of a row."""
        return (length + 1) // 2 if self.in_pairs else length


def of_length(request: Request, k: int) -> Request:
    """The request for a row of k; or with 0, for the kernel's own."""
    return request | ({"k": k} if k else {})


def require_extent(code: Code, axis: int, extent: Integer, wanted: Integer | int) -> None:
    code.require(f"the array's extent on axis {axis}", extent, wanted, wanted)


def stride_in_elements(code: Code, array: Value, axis: int, size: int) -> Integer:
    stride = Integer(code, code.stride(array, axis))
    code.require("what the array's stride has over whole elements", stride % size, 0, 0)
    return stride // size


class RowStep(Step):
    """What the call says is kept where it stands. The `work` depends on the layout, and may come later."""

    is_pure = True
    begins = makes_pass = loads_value = False
    is_kept = False  # its results are in memory, so that to use them computes nothing again
    extents: "tuple[Array, tuple[int | None, ...]] | None" = None  # that an array must have, beyond its fit
    array: "Array | None" = None  # whose rows it loads or stores
    reverse: bool | None = None  # the direction that a pass must take for its sake
    origin: Origin
    number: int  # among its kernel's
    sources: dict[str, list["Source"]]  # for each argument that is a row, what may have made it

    def __init__(self, rows: "RowKernel", given: Mapping[str, Value]) -> None:
        self.rows, self.given, self.sources = rows, dict(given), {}
        self.only_reads = frozenset(given)
        operands = {each.type.k: each.type for each in given.values() if isinstance(each.type, Row)}
        if len(operands) > 1:
            raise Misuse(
                f"its rows must have one length, but it is given {' and '.join(map(str, operands.values()))}"
            )
        self.k = next(iter(operands), 0)  # as `Row.k`, of its operands

    @property
    def waits(self) -> bool:
        return False

    def slot(self, code: Code, name: Hashable, size: int = 16) -> Pointer:
        return self.rows.slot(code, (self, name), size)

    def keep(self, code: Code, values: Mapping[str, Value]) -> None:
        """Puts the arguments in slots."""

    def work(self, code: Code) -> None:
        """It is also called before the daemon is asked, to find what that must be asked for."""

    def answer(self, code: Code) -> list[Value]:
        return []

    def write(self, code: Code, values: Mapping[str, Value]) -> list[Value]:
        for name, value in values.items():
            if isinstance(value.type, Row):
                self.rows.put(code, self.slot(code, ("source", name)), code.integer(Value(INT64, value.held)))
        self.keep(code, values)
        self.rows.later(code, self.work)
        return self.answer(code)


@dataclass(frozen=True)
class Source:
    """One of a step's results."""

    step: Any
    result: int = 0

    @property
    def number(self) -> int:
        number: int = self.step.number * 64 + self.result
        return number


class _Rehearsal:
    """Stands for a `Code`, and for all that one gives. Each body runs once, and nothing is written."""

    def __getattr__(self, name: str) -> Any:
        return self

    def __call__(self, *_: Any, **__: Any) -> Any:
        return self

    __add__ = __sub__ = __rsub__ = __mul__ = __ge__ = __lt__ = __call__

    def when(self, _: Any, body: Callable[[], None]) -> None:
        body()

    def repeat(self, _: Any, body: Callable[[Any], None]) -> None:
        body(self)


class RowKernel:
    """`layout` is the request's row_layout, if the user has one.

    Where no launcher has seen the arrays' shapes, the kernel `checks_shapes` itself, and its launch.
    """

    def __init__(self, layout: Mapping[str, Any] | None, checks_shapes: bool = False) -> None:
        self._stated, self.checks_shapes = layout, checks_shapes
        self.steps: list[RowStep] = []
        self.start: Any = None  # this_row's step
        self.may_follow: Callable[[RowStep, RowStep], bool] = operator.is_not
        self.manifest: Mapping[str, Any] = {}
        self._slots: dict[Hashable, Pointer] = {}
        self._requests = Requests()
        self._origins: dict[Invocation, Origin] = {}
        self._rehearsing: RowStep | None = None

    def add(self, step: RowStep, origin: Origin) -> None:
        step.origin, step.number = origin, len(self.steps)
        self.steps.append(step)
        if step.begins and self.start:
            raise origin.misuse("a kernel has one row; call it once, and pass the row on")
        self.start = step if step.begins else self.start

    def prepare(self, program: Program, may_follow: Callable[[RowStep, RowStep], bool]) -> dict[str, Any]:
        """Once all steps have their sources. Returns the request's fields.

        `may_follow` tells whether the second step can run after the first.
        """
        self.may_follow = may_follow
        for step in self.steps:
            self._rehearsing = step
            try:
                step.work(_Rehearsal())  # type: ignore[arg-type]
            except Misuse as fault:
                raise step.origin.misuse(fault) from None
        self.close(_Rehearsal())  # type: ignore[arg-type]
        self.start.sums.settle(lambda call, step: self._origins.setdefault(call, step.origin))
        self._rehearsing = None
        program.origins |= self._origins
        lead = self.start.lead.fit
        fields = {
            "row_length": lead.longest,
            "min_row_length": lead.shortest * self.start.is_whole,
            "row_count": lead.row_count,
            "row_layout": self._stated,
            "prechecked": not self.checks_shapes and not program.launch.debug,
        }
        return {"aligned": self.is_aligned, **{name: each for name, each in fields.items() if each}}

    def open(self, code: Code) -> None:
        """At the kernel's start."""
        self.start.stores.open(code)

    def close(self, code: Code) -> None:
        """Wherever a thread leaves the kernel."""
        self.start.stores.close(code)

    @property
    def is_aligned(self) -> bool:
        arrays = [step.array for step in self.steps if step.array]
        return self.start.is_whole and all(each.fit.is_aligned for each in (self.start.lead, *arrays))

    @property
    def items(self) -> int:
        count: int = self.manifest["row_layout"]["items"] if self.manifest else 1
        return count

    def tiles_of(self, k: int) -> int:
        """Of a row of k."""
        layout = self.manifest.get("row_layout", {"threads": 1, "blocks": 1})
        count: int = -(-k // (self.items * layout["threads"] * layout["blocks"]))
        return count

    @property
    def may_stream(self) -> bool:
        return not self.manifest or self.manifest["row_layout"]["method"] == "streamed"

    def size_of(self, name: str) -> int:
        """One of the manifest's row_types."""
        size: int = self.manifest["row_types"][name] if self.manifest else 0
        return size

    def later(self, code: Code, work: Callable[[Code], None]) -> None:
        name, explains = code.call_name, code.explains

        def write() -> None:
            code.call_name, code.explains = name, explains
            work(code)

        code.later(write)

    def call(self, code: Code, request: Request | Invocation, operands: Sequence[Any]) -> None:
        call = request if isinstance(request, Invocation) else self._requests.of({"group": "row"} | request)
        if self._rehearsing:
            self._origins.setdefault(call, self._rehearsing.origin)
        code.call(call, list(operands))

    def slot(self, code: Code, key: Hashable, size: int) -> Pointer:
        """A thread's own bytes, the same for each use of the key."""
        if isinstance(code, _Rehearsal):
            return code
        if key not in self._slots:
            self._slots[key] = code.allocate(size, 16)
        return self._slots[key]

    def row(self, code: Code) -> Pointer:
        """Its coop_row, of which the size is not known until the end of a trace."""
        return self.slot(code, "row", 256)

    def member(self, code: Code, name: str) -> Value:
        place, dtype = _MEMBERS[name]
        return code.read(code.offset(self.row(code), code.constant(place)), dtype)

    @staticmethod
    def put(code: Code, room: Pointer, number: Integer | int) -> None:
        code.write(room, code.integer(number).value, INT64)

    @staticmethod
    def get(code: Code, room: Pointer) -> Integer:
        return code.integer(code.read(room, INT64))

    def address(self, code: Code, value: Value, array: Array, as_row: bool) -> Pointer:
        """Of this thread's row in the array, or of its one value."""
        assert isinstance(value.type, Memory)
        fit = array.fit
        likeness, outer = fit.as_row if as_row else fit.as_value, self.start.lead.fit.rank - 1
        index, start = code.integer(self.member(code, "index")), code.address(value)
        self.check_shape(code, value, array, as_row)
        if likeness == "common" or outer == 0 or (not as_row and fit.rank < outer):
            return start
        if likeness == "same" and value.type.layout == "flat":
            length = Integer(code, code.extent(value, fit.rank - 1)) if as_row else 1
            return code.offset(start, (index * length * value.dtype.size).held)
        missing, distance = (outer + 1 - fit.rank) * as_row, code.integer(0)
        for axis in reversed(range(missing, outer)):
            place = index
            if axis:
                extent = self.extent(code, axis)
                place, index = index % extent, index // extent
            stride = Integer(code, code.stride(value, axis - missing))
            if likeness != "same":
                stride = Integer(code, code.extent(value, axis - missing)).equals(1).choose(0, stride)
            distance += place * stride
        return code.offset(start, distance.held)

    def check_shape(self, code: Code, value: Value, array: Array, as_row: bool) -> None:
        fit, rank = array.fit, self.start.lead.fit.rank
        for axis in range(fit.rank * self.checks_shapes):
            theirs = axis + (rank - fit.rank) * as_row
            extent, wanted = (
                Integer(code, code.extent(value, axis)),
                self.extent(code, theirs),
            )
            if theirs == rank - 1:
                length = code.integer(array.k) if array.k else wanted
                wanted = array.elements(length) if as_row else code.integer(1)
            elif (fit.as_row if as_row else fit.as_value) != "same":
                wanted = extent.equals(1).choose(1, wanted)
            require_extent(code, axis, extent, wanted)

    def extent(self, code: Code, axis: int) -> Integer:
        """Of the rows' own array."""
        return self.get(code, self.slot(code, ("extent", axis), 8))

    def count_rows(self, code: Code, lead: Value, rank: int) -> Integer:
        extents = [Integer(code, code.extent(lead, axis)) for axis in range(rank)]
        for axis, extent in enumerate(extents):
            self.put(code, self.slot(code, ("extent", axis), 8), extent)
        return functools.reduce(operator.mul, extents[:-1], code.integer(1))

    def barrier(self, code: Code) -> None:
        """Of the row's threads."""
        layout = self.manifest.get("row_layout", {"blocks": 1, "threads": 1})
        if layout["blocks"] > 1:
            code.assembly("barrier.cluster.arrive; barrier.cluster.wait;")
        elif layout["threads"] > 32:
            code.assembly("barrier.sync 0;")
        elif (threads := layout["threads"]) > 1:
            lanes = f"mov.u32 n, %laneid; and.b32 n, n, {32 - threads}; shl.b32 n, {(1 << threads) - 1}, n;"
            code.assembly(f"{{ .reg .b32 n; {lanes} bar.warp.sync n; }}")


class Place:
    """Where a step's row lies in memory. It is kept in slots, since a pass may need it far from the call."""

    def __init__(self, step: RowStep, array: Array, dtype: Dtype) -> None:
        self._step, self._array, self._dtype = step, array, dtype
        self.optional = [] if array.fit.is_dense else ["stride"]

    def keep(self, code: Code, value: Value) -> None:
        step, size = self._step, self._dtype.size
        code.keep_pointer(step.slot(code, "start"), step.rows.address(code, value, self._array, as_row=True))
        if self.optional:
            stride = stride_in_elements(code, value, self._array.fit.rank - 1, size)
            step.rows.put(code, step.slot(code, "stride"), stride)

    def start(self, code: Code) -> Pointer:
        return code.kept_pointer(self._step.slot(code, "start"))

    def stride(self, code: Code) -> list[Any]:
        return [self._step.rows.get(code, self._step.slot(code, name)).held for name in self.optional]

    def is_also(self, code: Code, other: "Place") -> Integer:
        mine, theirs = (
            code.integer(Value(INT64, code.as_integer(each.start(code)))) for each in (self, other)
        )
        return mine.equals(theirs)
