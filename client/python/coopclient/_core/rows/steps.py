"""The calls that begin a row, ask about it, load one value for it, or reduce it."""

from collections.abc import Mapping
from typing import Any

from ..calls import Invocation
from ..code import Code, Integer
from ..launch import Launch
from ..operations import conversion
from ..promotion import OF_FLOATS, as_loaded, computed_in
from ..steps import EVERYONE
from ..values import INT32, INT64, Dtype, Misuse, Row, Value
from .fits import WrongShape
from .kernel import Array, RowKernel, RowStep, of_length
from .operators import Combination
from .passes import Tile, check_presence, ingredients, is_reverse, run_pass
from .recipes import WithSingles
from .stores import Stores
from .sums import Sums


class ThisRow(RowStep):
    begins = True

    def __init__(
        self, rows: RowKernel, lead: Array, lengths: Array | None, given: Mapping[str, Value]
    ) -> None:
        super().__init__(rows, given)
        self.lead, self._lengths, self.is_whole, self.stores = lead, lengths, lengths is None, Stores(rows)
        self.sums = Sums(rows)
        if lengths and not lengths.fit.as_value:
            raise WrongShape(lengths.name, "the rows' lengths")
        if lengths and given["length"].dtype.kind != INT32.kind:
            raise Misuse(f"length must be an array of integers, but is {given['length'].type}")
        opening = {"op": "open", "group": "row", "memory_dtype": given["array"].dtype.described}
        self.calls = [Invocation([], {"op": "this_row", "group": "row"}), Invocation([], opening)]

    def begin(self, code: Code, lead: Value) -> None:
        """Once, also in a thread that takes several rows."""
        count = self.rows.count_rows(code, lead, self.lead.fit.rank)
        self.rows.put(code, self.slot(code, "rows"), count)
        code.call(self.calls[0], [self.rows.row(code), count.held])

    def write(self, code: Code, values: Mapping[str, Value]) -> list[Value]:
        rows, lead, fit = self.rows, values["array"], self.lead.fit
        if not self.sums.is_open:
            self.begin(code, lead)
            code.loop_may_start()
        length = width = Integer(code, code.extent(lead, fit.rank - 1))
        if self._lengths:
            place = rows.address(code, values["length"], self._lengths, as_row=False)
            length = code.integer(code.read(place, values["length"].dtype))
            code.require("the row's length", length, 0, width)
        code.call(
            self.calls[1], [rows.row(code), rows.address(code, lead, self.lead, as_row=True), length.held]
        )
        return []


class Member(RowStep):
    """`index`, `length` or `rank`."""

    def __init__(self, rows: RowKernel, name: str) -> None:
        super().__init__(rows, {})
        self._name, self.results = name, [INT64 if name == "index" else INT32]

    def agreement(self, launch: Launch) -> int:
        return 1 if self._name == "rank" else EVERYONE

    def answer(self, code: Code) -> list[Value]:
        return [self.rows.member(code, self._name)]


class LoadValue(RowStep):
    def __init__(
        self, rows: RowKernel, array: Array, given: Mapping[str, Value], stored: Dtype, dtype: Dtype | None
    ) -> None:
        super().__init__(rows, given)
        self.loads_value, self._array, self._dtype = True, array, dtype or as_loaded(stored)
        self.results = [self._dtype]
        self.calls = [Invocation([], conversion(stored, self._dtype) | {"group": "thread"})]

    def keep(self, code: Code, values: Mapping[str, Value]) -> None:
        source = self.rows.address(code, values["source"], self._array, as_row=False)
        code.keep_pointer(self.slot(code, "source"), source)
        code.call(self.calls[0], [source, self.slot(code, "value")])

    def work(self, code: Code) -> None:
        """For a store, which finds 0 there until this has run."""
        address = code.as_integer(code.kept_pointer(self.slot(code, "source")))
        self.rows.put(code, self.slot(code, "address"), Integer(code, address))

    def answer(self, code: Code) -> list[Value]:
        return [code.read(self.slot(code, "value"), self._dtype)]


class Reduce(WithSingles):
    """Also arg_reduce, of which `returned` names the results, and logsumexp."""

    def __init__(
        self,
        rows: RowKernel,
        op: str,
        options: Mapping[str, Any],
        given: Mapping[str, Value],
        returned: list[str],
    ) -> None:
        super().__init__(rows, given)
        if op != "reduce" and "items" not in given:
            raise Misuse("it takes one row, and not a tuple")
        if op == "logsumexp":
            options = {"dtype": as_loaded(computed_in(OF_FLOATS[0], [given["items"]])), **options}
        self._combination = combination = Combination(self, op, options, {})
        self.calls, self.uses, self._finds = list(combination.calls), combination.uses, op == "arg_reduce"
        self.take_singles(combination.members)
        dtypes: dict[Any, Dtype] = dict(enumerate(dtype for _, dtype, _ in combination.parts))
        self._returned = {0: dtypes[0], "index": INT64} if self._finds else dtypes
        if returned == ["index"]:
            del self._returned[0]
        self.results, self.makes_pass = list(self._returned.values()), True

    def keep(self, code: Code, values: Mapping[str, Value]) -> None:
        super().keep(code, values)
        self._combination.keep(code, values)

    def work(self, code: Code) -> None:
        super().work(code)
        reverse, combination = is_reverse(self), self._combination
        for call in combination.calls:
            # The daemon counts a kernel's passes by its reductions.
            call.request["reverse"], call.is_own = reverse, True
        check_presence(code, self)

        def reduce(tile: Tile) -> None:
            for place, (names, dtype, call) in enumerate(combination.parts):
                operands = [tile.packed(self, names, dtype), tile.partial((self, place))]
                operands += [self.slot(code, place, dtype.size), *[self.slot(code, "index")] * self._finds]
                tile.call(call, self.rows.row(code), tile.number, *operands, *combination.state(code))

        run_pass(code, self, reverse, reduce)

    def answer(self, code: Code) -> list[Value]:
        return [code.read(self.slot(code, name, dtype.size), dtype) for name, dtype in self._returned.items()]


class Take(RowStep):
    """One column's item."""

    makes_pass = True

    def __init__(self, rows: RowKernel, given: Mapping[str, Value]) -> None:
        super().__init__(rows, given)
        kind, column = given["items"].type if "items" in given else "a tuple", given["column"].type
        if not isinstance(kind, Row):
            raise Misuse(f"it takes one row, but is given {kind}")
        if not isinstance(column, Dtype) or column.kind != INT32.kind:
            raise Misuse(f"column must be one integer, but is {column}")
        self._dtype, self._fields = kind.dtype, of_length({}, self.k)
        self.results = [kind.dtype]

    def keep(self, code: Code, values: Mapping[str, Value]) -> None:
        self.rows.put(code, self.slot(code, "column"), code.integer(values["column"]))

    def work(self, code: Code) -> None:
        rows, dtype, column = self.rows, self._dtype, self.rows.get(code, self.slot(code, "column")).held
        rows.call(code, {"op": "locate", **self._fields}, [rows.row(code), column, self.slot(code, "tile")])
        number, items = (
            code.integer(code.read(self.slot(code, "tile"), INT32)),
            self.slot(code, "items", rows.items * dtype.size),
        )

        def keep_if_wanted(tile: Tile) -> None:
            computed = tile.operand(self, "items")
            code.when(
                number.equals(Integer(code, tile.number)),
                lambda: code.copy(items, computed, dtype, rows.items),
            )

        check_presence(code, self)
        # A scan needs the tiles before it, and registers cannot be chosen by a number.
        has_scan = any(each.reverse is not None for each in ingredients([self], past_kept=False))
        if has_scan or (rows.size_of("tiles") and not self.k):
            run_pass(code, self, is_reverse(self), keep_if_wanted)
        else:
            keep_if_wanted(Tile(rows, code, number.held, False, (), self.k))
        request = {"op": "take", "dtype": dtype.name, **self._fields}
        rows.call(code, request, [rows.row(code), column, items, self.slot(code, "result")])

    def answer(self, code: Code) -> list[Value]:
        return [code.read(self.slot(code, "result"), self._dtype)]
