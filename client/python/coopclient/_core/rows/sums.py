"""Stores of a sum over all rows.

A kernel that has one is launched with only as many threads as run at once. A back end then writes

    begin; open; while has_row: (the kernel's own statements; next_row); finish
"""

from collections.abc import Callable, Mapping

from ..calls import Invocation
from ..code import Code, Integer, Pointer
from ..folds import widened
from ..promotion import as_loaded
from ..values import Dtype, Row, Value
from .fits import LONGEST_ROW
from .kernel import Array, RowKernel, of_length, require_extent, stride_in_elements
from .passes import Tile, is_reverse, run_pass
from .recipes import WithSingles


class AddToSum(WithSingles):
    """A single value is added as a row of one."""

    makes_pass = True

    def __init__(self, rows: RowKernel, array: Array, given: Mapping[str, Value], stored: Dtype) -> None:
        super().__init__(rows, given)
        items, rank = given["items"], array.fit.rank
        self.destination, self.stored, self.only_reads = array, stored, frozenset({"items"})
        self.k = 0 if isinstance(items.type, Row) else 1
        self.dtype = as_loaded(widened(items.dtype, "sum", LONGEST_ROW))
        self.extents = array, (1,) * rank if self.k else (*[1] * (rank - 1), None)
        self.fields = of_length({"group": "row", "dtype": self.dtype.name}, self.k)
        self.first = self  # of those that store to its array, which are one sum
        self.take_singles({"items": self.dtype})

    def sums(self, code: Code) -> Pointer:
        return self.first.slot(code, "sums", self.rows.size_of("coop_held"))

    def work(self, code: Code) -> None:
        super().work(code)

        def add(tile: Tile) -> None:
            items = tile.operand(self, "items", self.dtype)
            tile.call(
                {"op": "add_to_sum", **self.fields}, self.rows.row(code), tile.number, items, self.sums(code)
            )

        run_pass(code, self, is_reverse(self), add)


class Sums:
    """All of a kernel's."""

    def __init__(self, rows: RowKernel) -> None:
        self._rows = rows
        self._next = Invocation([], {"op": "next_row", "group": "row"})
        self.all: dict[
            AddToSum, tuple[Invocation, Invocation]
        ] = {}  # the first for each array: to open, to store
        self.is_open = False  # their loop has begun, and so has the row

    def settle(self, note: Callable[[Invocation, AddToSum], None]) -> None:
        """Once the kernel has all its steps. `note` takes each call that is needed besides."""
        firsts: dict[object, AddToSum] = {}
        for step in (each for each in self._rows.steps if isinstance(each, AddToSum)):
            first = step.first = firsts.setdefault(step.destination.identity, step)
            if (step.fields, step.stored) != (first.fields, first.stored):
                raise step.origin.misuse(
                    f"it adds {step.given['items'].type} to an array "
                    f"that gets {first.given['items'].type} elsewhere"
                )
        for step in firsts.values():
            with_stride = [] if step.k or step.destination.fit.is_dense else ["stride"]
            storing = {
                "op": "store_sum",
                **step.fields,
                "memory_dtype": step.stored.name,
                "with": with_stride,
            }
            self.all[step] = (
                Invocation([], {"op": "open_sum", **step.fields}, is_own=True),
                Invocation([], storing),
            )
            for call in (*self.all[step], self._next):
                note(call, step)

    def open(self, code: Code, workspace: Pointer) -> None:
        self.is_open = True
        for step, (opening, _) in self.all.items():
            code.call(opening, [self._rows.row(code), workspace, step.sums(code)])

    def rows_left(self, code: Code) -> Integer:
        """From this thread's on."""
        rows = self._rows
        return rows.get(code, rows.start.slot(code, "rows")) - code.integer(rows.member(code, "index"))

    def next_row(self, code: Code) -> None:
        code.call(self._next, [self._rows.row(code)])

    def finish(self, code: Code, destinations: list[Value]) -> None:
        rows = self._rows
        for (step, (_, storing)), array in zip(self.all.items(), destinations, strict=True):
            last = step.destination.fit.rank - 1
            length, strides = code.constant(1) if step.k else code.extent(array, last), []
            if rows.checks_shapes:
                self._check_shape(code, step, array)
            if storing.request["with"]:
                strides = [stride_in_elements(code, array, last, step.stored.size).held]
            code.call(storing, [rows.row(code), step.sums(code), code.address(array), length, *strides])

    def _check_shape(self, code: Code, step: AddToSum, array: Value) -> None:
        assert step.extents
        width = self._rows.extent(code, self._rows.start.lead.fit.rank - 1)
        for axis, wanted in enumerate(step.extents[1]):
            require_extent(code, axis, Integer(code, code.extent(array, axis)), wanted or width)
