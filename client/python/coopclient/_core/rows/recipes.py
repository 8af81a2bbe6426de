"""The calls that give a row. Each writes its `tile` wherever a pass needs that."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

from ..arithmetic import operands_of
from ..calls import Invocation
from ..code import Code, Pointer
from ..mapping import Mapper
from ..operations import Operation, Single
from ..promotion import as_loaded
from ..values import BOOL, INT32, Dtype, Misuse, Row, Value
from .kernel import Array, Place, RowKernel, RowStep, Source, of_length
from .operators import Combination
from .passes import Tile, spread_single


class Recipe(RowStep):
    @abstractmethod
    def tile(self, tile: Tile) -> list[Pointer]:
        """This thread's items of each result."""

    def answer(self, code: Code) -> list[Value]:
        return [
            Value(each, code.constant(Source(self, place).number)) for place, each in enumerate(self.results)
        ]


class Columns(Recipe):
    def __init__(self, rows: RowKernel) -> None:
        super().__init__(rows, {})
        self.results = [Row(INT32)]

    def tile(self, tile: Tile) -> list[Pointer]:
        columns = tile.room(self, INT32)
        tile.call({"op": "columns", "marks_padding": False}, tile.rows.row(tile.code), tile.number, columns)
        return [columns]


def columns_of(tile: Tile) -> Pointer:
    """With -1 for padding."""
    if "columns" not in tile.known:
        tile.known["columns"] = tile.room("columns", INT32)
        tile.call(
            of_length({"op": "columns"}, tile.k), tile.rows.row(tile.code), tile.number, tile.known["columns"]
        )
    return tile.known["columns"]


class Load(Recipe):
    def __init__(
        self, rows: RowKernel, array: Array, given: Mapping[str, Value], stored: Dtype, dtype: Dtype | None
    ) -> None:
        super().__init__(rows, given)
        self.array, self.place, self.dtype = array, Place(self, array, stored), dtype or as_loaded(stored)
        self._options = {
            "dtype": self.dtype.name,
            "memory_dtype": stored.name,
            "common": array.fit.as_row == "common",
        }
        request = {"op": "load", "group": "row", **self._options, "with": self.place.optional}
        self.calls, self.results = [Invocation([], request, is_own=True)], [Row(self.dtype)]

    def _held(self, code: Code) -> Pointer:
        return self.slot(code, "held", self.rows.size_of("coop_held"))

    def keep(self, code: Code, values: Mapping[str, Value]) -> None:
        self.place.keep(code, values["source"])

    def work(self, code: Code) -> None:
        self.rows.start.stores.before_load(code, self)
        operands = [self.rows.row(code), self.place.start(code), self._held(code), *self.place.stride(code)]
        self.rows.call(code, self.calls[0], operands)

    def tile(self, tile: Tile) -> list[Pointer]:
        code, items = tile.code, tile.room(self, self.dtype)
        self.rows.start.stores.before_read(code, self)
        request = tile.in_direction({"op": "read", **self._options})
        tile.call(request, self.rows.row(code), self._held(code), tile.number, items)
        return [items]


class WithSingles(RowStep):
    """Some of its operands are single values, which are the same in every column."""

    singles: dict[str, Single]

    def take_singles(self, wanted: Mapping[str, Dtype]) -> None:
        given = {name: self.given[name] for name in wanted if isinstance(self.given[name].type, Dtype)}
        self.singles = {name: Single(each, wanted[name]) for name, each in given.items()}
        self._conversions = {
            name: Invocation([], dict(each.request)) for name, each in self.singles.items() if each.request
        }
        self.calls = [*self.calls, *self._conversions.values()]

    def keep(self, code: Code, values: Mapping[str, Value]) -> None:
        for name, single in self.singles.items():

            def call(_: Any, operands: list[Any], name: str = name) -> None:
                code.call(self._conversions[name], operands)

            single.write(code, call, values[name], self.slot(code, name))

    def work(self, code: Code) -> None:
        for name, single in self.singles.items():
            spread_single(code, self, name, single.dtype)


class Arithmetic(WithSingles, Recipe):
    def __init__(
        self, rows: RowKernel, function: str, given: Mapping[str, Value], dtype: Dtype | None
    ) -> None:
        super().__init__(rows, given)
        self._operation = Operation(function, operands_of(given), dtype)
        self._wanted = {str(place): each for place, each in enumerate(self._operation.wanted)}
        self.take_singles(self._wanted)
        self.results = [Row(self._operation.dtype, self.k)]

    def tile(self, tile: Tile) -> list[Pointer]:
        operation, results = self._operation, tile.room(self, self._operation.dtype)
        operands = [tile.operand(self, name, wanted) for name, wanted in self._wanted.items()]
        tile.call(operation.request, *operation.arguments(operands, results))
        return [results]


class Map(WithSingles, Recipe):
    """The function is called only on items that are in the row."""

    def __init__(self, rows: RowKernel, mapper: Mapper, given: Mapping[str, Value]) -> None:
        super().__init__(rows, given)
        self._mapper, self.uses, self.mappers, self.results = (
            mapper,
            [mapper.use],
            [mapper],
            [Row(mapper.dtype, self.k)],
        )
        self.take_singles(mapper.operands)

    def keep(self, code: Code, values: Mapping[str, Value]) -> None:
        super().keep(code, values)
        code.keep_pointer(self.slot(code, "state"), self._mapper.enter(code, values))

    def tile(self, tile: Tile) -> list[Pointer]:
        code, mapper, columns = tile.code, self._mapper, columns_of(tile)
        arrays = {name: tile.operand(self, name, dtype) for name, dtype in mapper.operands.items()}
        results, state = tile.room(self, mapper.dtype), code.kept_pointer(self.slot(code, "state"))
        for index in range(self.rows.items):
            column = code.integer(code.read(code.element(columns, INT32, index), INT32))
            mapper.apply(code, column >= 0, index, arrays, {}, results, state)
        return [results]


class Scan(WithSingles, Recipe):
    """With an operator of the user's, a tuple of rows is scanned as a row of tuples."""

    def __init__(
        self, rows: RowKernel, op: str, options: Mapping[str, Any], given: Mapping[str, Value]
    ) -> None:
        super().__init__(rows, given)
        self.reverse = bool(options.get("reverse"))
        optional = [name for name in ("initial_value", "heads") if name in given]
        self._combination = combination = Combination(
            self, op, options, {"reverse": self.reverse, "with": optional}
        )
        self.calls, self.uses = list(combination.calls), combination.uses
        self.results = [Row(each, self.k) for each in combination.members.values()]
        self.take_singles(combination.members)
        if "heads" in given and not isinstance(given["heads"].type, Row):
            raise Misuse(f"heads must be a row, but is {given['heads'].type}")

    def keep(self, code: Code, values: Mapping[str, Value]) -> None:
        super().keep(code, values)
        self._combination.keep(code, values)

    def tile(self, tile: Tile) -> list[Pointer]:
        code, results, heads = tile.code, [], []
        if "heads" in self.given:
            heads = [tile.room((self, "flags"), INT32)]
            flags = {"op": "elementwise", "function": "convert", "dtype": "bool", "result_dtype": "int32"}
            tile.call(flags, tile.operand(self, "heads", BOOL), *heads)
        for place, (names, dtype, call) in enumerate(self._combination.parts):
            room = tile.room((self, place, "scanned"), dtype)
            operands = [tile.packed(self, names, dtype), tile.partial((self, place)), room]
            operands += [*self._combination.initial(code, place), *heads, *self._combination.state(code)]
            tile.call(call, self.rows.row(code), tile.number, *operands)
            results += tile.unpacked(self, room, dtype)
        return results
