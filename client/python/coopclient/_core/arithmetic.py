"""Arithmetic and `map` on a ThreadData, and on single values."""

import json
from collections.abc import Mapping
from typing import Any

from .calls import Invocation
from .code import Code, Pointer
from .contents import EMPTY, Assignment, Header, after_reading, is_partial, is_striped
from .launch import Launch
from .mapping import Mapper
from .operations import Operation, Request, spread
from .steps import Step
from .values import Dtype, Items, Memory, Misuse, Value, converts


def operands_of(given: Mapping[str, Value]) -> list[Value]:
    """They are named by their places, and what a function has captured otherwise."""
    found = [value for name, value in given.items() if name.isdigit()]
    for each in found:
        if isinstance(each.type, Memory | str):
            raise Misuse(
                f"an operand is {each.type}; it must be a number, a coop.ThreadData or a row from coop.load"
            )
    return found


class Requests(dict[str, Invocation]):
    """A call for each distinct request. Nothing checks its operands."""

    def of(self, request: Request) -> Invocation:
        return self.setdefault(json.dumps(request), Invocation([], dict(request)))


class _OnItems(Step):
    """Its result has the order and the count that its operands have. `in_place` puts it in the first."""

    is_pure = True

    def __init__(self, given: Mapping[str, Value], dtype: Dtype, in_place: bool) -> None:
        operands = operands_of(given)
        arrays = {str(place): each for place, each in enumerate(operands) if isinstance(each.type, Items)}
        counts = sorted({each.count for each in arrays.values()})
        if len(counts) > 1:
            raise Misuse(f"the operands have {' and '.join(map(str, counts))} items a thread")
        if len({is_striped(each.contents) for each in arrays.values() if each.contents - EMPTY}) > 1:
            raise Misuse("one operand's items are striped and another's blocked, so their places differ")
        self.count, self._arrays, self.in_place = max(counts, default=1), list(arrays), in_place
        self._items = Items(dtype, self.count) if arrays else None
        self._assignment = Assignment(EMPTY, [each.contents for each in arrays.values()], False, False)
        self.updates = {name: after_reading(each.contents) for name, each in arrays.items() if each.contents}
        self.only_reads = frozenset(given) - ({"0"} if in_place else set())
        if in_place:
            self.updates["0"] = self._assignment.after
        else:
            self.results, self.made = [self._items or dtype], [self._assignment.after] * bool(arrays)

    def deliver(self, code: Code, values: Mapping[str, Value], results: Pointer, dtype: Dtype) -> list[Value]:
        """In a loop the last result may be an operand, so the results were written elsewhere first."""
        if not self._items:
            return [code.read(results, dtype)]
        room = code.address(values["0"]) if self.in_place else code.thread_data(self._items)
        code.copy(room, results, dtype, self.count)
        if code.has_headers:
            self._assignment.write(code, room, [code.address(values[name]) for name in self._arrays])
        return [] if self.in_place else [Value(self._items, code.items_at(room, self._items))]


class Arithmetic(_OnItems):
    def __init__(
        self, function: str, given: Mapping[str, Value], dtype: Dtype | None, in_place: bool
    ) -> None:
        operands = operands_of(given)
        self._operation = operation = Operation(function, operands, dtype)
        if in_place:
            if not converts(operation.dtype, operands[0].dtype, narrowing=False):
                raise Misuse(f"the items are {operands[0].dtype}, and cannot hold {operation.dtype}")
            operation.dtype, operation.request["result_dtype"] = operands[0].dtype, operands[0].dtype.name
        super().__init__(given, operation.dtype, in_place)
        self._requests = Requests()
        for request in (
            *operation.of_singles(),
            *map(self._on_all, (*operation.conversions.values(), operation.request)),
        ):
            self._requests.of(request)
        self.calls = list(self._requests.values())

    def _on_all(self, request: Request) -> Request:
        return request | {"group": "thread", "items_per_thread": self.count}

    def write(self, code: Code, values: Mapping[str, Value]) -> list[Value]:
        def call(request: Request, pointers: list[Any]) -> None:
            code.call(self._requests.of(request), pointers)

        operation, pointers = self._operation, []
        for place, (each, wanted) in enumerate(zip(operands_of(values), operation.wanted, strict=True)):
            if place in operation.singles:
                operation.singles[place].write(code, call, each, single := code.room_for(wanted))
                pointers.append(spread(code, single, wanted, self.count))
            elif place in operation.conversions:
                pointers.append(code.room_for(wanted, self.count))
                call(self._on_all(operation.conversions[place]), [code.address(each), pointers[-1]])
            else:
                pointers.append(code.address(each))
        results = code.room_for(operation.dtype, self.count)
        call(self._on_all(operation.request), operation.arguments(pointers, results))
        return self.deliver(code, values, results, operation.dtype)


class Map(_OnItems):
    """The function is not called on slots that a partial load left without a value."""

    def __init__(self, mapper: Mapper, given: Mapping[str, Value], launch: Launch) -> None:
        super().__init__(given, mapper.dtype, False)
        self._mapper, self.uses, self.mappers, self._steps = mapper, [mapper.use], [mapper], {}
        for name in self._arrays:
            groups = {each.group for each in given[name].contents if each.partial and each.group}
            if is_partial(given[name].contents) and len(groups) == 1:
                self._steps[name] = launch.threads(groups.pop()) if is_striped(given[name].contents) else 1
        self.reads_counts = bool(self._steps)

    def write(self, code: Code, values: Mapping[str, Value]) -> list[Value]:
        mapper, results = self._mapper, code.room_for(self._mapper.dtype, self.count)
        state, arrays = (
            mapper.enter(code, values),
            {name: code.address(values[name]) for name in self._arrays},
        )
        singles = {
            name: code.room_for(dtype) for name, dtype in mapper.operands.items() if name not in arrays
        }
        for name, room in singles.items():
            code.write(room, values[name], mapper.operands[name])
        for index in range(self.count):
            has_value = code.integer(1)
            for name, step in self._steps.items():
                has_value *= Header.of(code, values[name]).left >= index * step + 1
            mapper.apply(code, has_value, index, arrays, singles, results, state)
        return self.deliver(code, values, results, mapper.dtype)
