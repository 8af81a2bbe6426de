"""Stores on a row.

A loaded value must stay what it was when the kernel stores over its array. A row that is held or staged does.
One that is streamed is read again by each pass, so there a store waits while another pass may follow it. All
that wait are made in one pass, which reads each tile before it writes any of it: with the last store, before
a load of what they write, or as the kernel ends.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ..calls import Invocation
from ..code import Code, Integer
from ..operations import conversion
from ..values import Dtype, Value
from .kernel import Array, Place, RowKernel, RowStep, of_length
from .passes import Tile, is_reverse, run_pass
from .recipes import Load

_WIDEST_VALUE = 16  # bytes


class Store(RowStep):
    makes_pass = True

    def __init__(self, rows: RowKernel, array: Array, given: Mapping[str, Value], stored: Dtype) -> None:
        super().__init__(rows, given)
        self.array, self.place = None if self.k else array, Place(self, array, stored)
        if self.k:
            self.extents = array, (*[None] * (array.fit.rank - 1), array.elements(self.k))
        self.only_reads = frozenset({"items"})
        dtypes = {"dtype": given["items"].dtype.name, "memory_dtype": stored.name}
        self._request = of_length({"op": "store", **dtypes, "with": self.place.optional}, self.k)

    def keep(self, code: Code, values: Mapping[str, Value]) -> None:
        self.place.keep(code, values["destination"])

    def work(self, code: Code) -> None:
        is_reverse(self)  # so that it is refused here, and not where it is made
        self.rows.start.stores.store(code, self)

    def write_tile(self, tile: Tile, items: Any) -> None:
        code, place = tile.code, self.place
        tile.call(
            self._request,
            self.rows.row(code),
            place.start(code),
            tile.number,
            items,
            *place.stride(code),
        )


class StoreValue(RowStep):
    """The row's first thread writes it."""

    def __init__(self, rows: RowKernel, array: Array, given: Mapping[str, Value], stored: Dtype) -> None:
        super().__init__(rows, given)
        self._array, self._dtype, self.only_reads = array, given["items"].dtype, frozenset({"items"})
        self.calls = [Invocation([], conversion(self._dtype, stored) | {"group": "thread"})]

    def _loads(self) -> list[RowStep]:
        return [step for step in self.rows.steps if step.loads_value]

    def _after_loads(self, code: Code) -> None:
        """The row's other threads may yet have to load the same value. A cluster's barrier is slow."""
        rows, is_near = self.rows, code.integer(0)
        for load in (each for each in self._loads() if rows.may_follow(each, self)):
            distance = rows.get(code, load.slot(code, "address")) - rows.get(code, self.slot(code, "address"))
            is_near += (distance + _WIDEST_VALUE - 1).is_index(code.integer(2 * _WIDEST_VALUE - 1))
        code.when(is_near, lambda: rows.barrier(code))

    def _before_loads(self, code: Code) -> None:
        if any(self.rows.may_follow(self, each) for each in self._loads()):
            self.rows.barrier(code)

    def keep(self, code: Code, values: Mapping[str, Value]) -> None:
        rows, room = self.rows, self.slot(code, "value")
        code.write(room, values["items"], self._dtype)
        destination = rows.address(code, values["destination"], self._array, as_row=False)
        rows.put(code, self.slot(code, "address"), Integer(code, code.as_integer(destination)))
        rows.later(code, self._after_loads)
        is_first = code.integer(rows.member(code, "rank")).equals(0)
        code.when(is_first, lambda: code.call(self.calls[0], [room, destination]))
        rows.later(code, self._before_loads)


class Stores:
    """All of a kernel's."""

    def __init__(self, rows: RowKernel) -> None:
        self._rows = rows

    def _all(self, kind: type) -> list[Any]:
        return [step for step in self._rows.steps if isinstance(step, kind)]

    def _is_followed(self, step: RowStep) -> bool:
        rows = self._rows
        passes = (each for each in rows.steps if each.makes_pass)
        return rows.may_stream and any(rows.may_follow(step, each) for each in passes)

    def _waits(self, store: Store) -> bool:
        """In a loop its operands would be made again first."""
        return self._is_followed(store) and not self._rows.may_follow(store, store)

    def _waiting(self, before: RowStep | None) -> list[Store]:
        found = [each for each in self._all(Store) if self._waits(each)]
        found = [each for each in found if before is None or self._rows.may_follow(each, before)]
        return sorted(found, key=lambda store: sum(self._rows.may_follow(each, store) for each in found))

    def _flag(self, code: Code, step: RowStep) -> Integer:
        """Of a store, whether it is waiting. Of a load, whether its memory has been stored over."""
        return self._rows.get(code, step.slot(code, "flag"))

    def _set(self, code: Code, step: RowStep, flag: Integer | int) -> None:
        self._rows.put(code, step.slot(code, "flag"), flag)

    def open(self, code: Code) -> None:
        for step in (*self._all(Store), *self._all(Load)) if self._rows.may_stream else ():
            self._set(code, step, 0)
        for step in (each for each in self._rows.steps if each.loads_value):
            self._rows.put(code, step.slot(code, "address"), 0)

    def close(self, code: Code) -> None:
        """Wherever a thread leaves the kernel."""
        self._make_if(code, self._waiting(None), None)

    def store(self, code: Code, store: Store) -> None:
        if self._waits(store):
            self._set(code, store, 1)
        else:
            self._make(code, self._waiting(store), store)

    def before_load(self, code: Code, load: Load) -> None:
        if self._rows.may_stream:
            self._make_if(code, self._waiting(load), load)
            self._set(code, load, 0)

    def before_read(self, code: Code, load: Load) -> None:
        if self._rows.may_stream and self._all(Store):
            what = "whether a row that is too long to keep is used after a store over it"
            code.require(what, self._flag(code, load), None, 0)

    def _make_if(self, code: Code, waiting: list[Store], load: Load | None) -> None:
        needed = code.integer(0)
        for store in waiting:
            needed += self._flag(code, store) * (store.place.is_also(code, load.place) if load else 1)
        if waiting:
            code.when(needed, lambda: self._make(code, waiting, None))

    def _make(self, code: Code, waiting: Sequence[Store], now: Store | None) -> None:
        if now and self._rows.may_stream:
            self._set(code, now, 1)
        runs: list[list[Store]] = []
        for store in (*waiting, *filter(None, [now])):
            if not runs or (is_reverse(store), store.k) != (is_reverse(runs[-1][0]), runs[-1][0].k):
                runs.append([])
            runs[-1].append(store)
        for stores in runs:
            run_pass(code, stores[0], is_reverse(stores[0]), partial(self._turn, stores, now))
            for store in stores if self._rows.may_stream else ():
                for load in self._all(Load):
                    is_over = self._flag(code, store) * store.place.is_also(code, load.place)
                    self._set(code, load, self._flag(code, load) + is_over)
                self._set(code, store, 0)

    def _turn(self, stores: list[Store], now: Store | None, tile: Tile) -> None:
        if stores == [now]:
            stores[0].write_tile(tile, tile.operand(stores[0], "items"))
            return
        code, dtypes = tile.code, {each: each.given["items"].dtype for each in stores}
        rooms = {each: tile.room((each, "waiting"), dtypes[each]) for each in stores}
        for each in stores:
            own = tile.branch(each)

            def compute(each: Store = each, own: Tile = own) -> None:
                code.copy(rooms[each], own.operand(each, "items"), dtypes[each], self._rows.items)

            code.when(self._flag(code, each), compute)
        for each in stores:
            code.when(self._flag(code, each), partial(each.write_tile, tile, rooms[each]))
