"""One call of a device function: its arguments held to its parameters, since a wrong prototype would link."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .._descriptors import TempStorage
from .bounds import hold_state
from .code import Code, Integer, Pointer, UserFunction
from .values import BOOL, INT32, INT64, Dtype, Items, Memory, Misuse, Row, Type, Value, converts


@dataclass(frozen=True)
class Use:
    """A user's function, with the types that it is called on and must return."""

    function: UserFunction
    arguments: tuple[Type, ...]
    returns: Dtype

    def check(self, returned: Type) -> None:
        if not converts(returned, self.returns):
            raise Misuse(f"{self.function.name} must return {self.returns}, but returns {returned}")

    def write(self, code: Code, arguments: list[Value], captured: list[Value], result: Any) -> None:
        returned = code.invoke(self, arguments, captured)
        self.check(returned.type)
        code.write(result, returned, self.returns)


@dataclass(frozen=True)
class Slot:
    """A parameter, with all that the request leaves open filled in. `role` is the catalogue's."""

    name: str
    role: str
    dtype: Dtype
    count: int | None
    converts: bool = False  # an array of another dtype will do
    start: str | None = None  # a result begins as a copy of this argument
    returned: Type | None = None
    blank: bytes | None = None  # a single output begins as this, since with no valid item it is left alone

    @property
    def is_only_read(self) -> bool:
        """Whether the caller's own array stays as it was. A result is a new one."""
        return self.name == "source" if self.role == "memory" else self.role not in ("state", "output")

    @property
    def is_shared(self) -> bool:
        """Whether all of the group's threads must give the same."""
        return self.role in ("integer", "memory", "state") and self.name != "distance"


@dataclass(eq=False)
class Invocation:
    """`operators` are keyed by their fields, and have their `symbols` once the program has the call."""

    slots: list[Slot]
    request: dict[str, Any]
    storage: TempStorage | None = None
    operators: dict[str, Use] = field(default_factory=dict)
    symbols: dict[str, str] = field(default_factory=dict)
    declared: Any = None  # the Primitive, if it is compiled already
    is_own: bool = False  # it needs a function of its own, though another call has an equal request

    @property
    def captured(self) -> list[str]:
        return [name for use in self.operators.values() for name in use.function.captured]

    def check(self, given: Mapping[str, Value], tile: int) -> None:
        slots = {slot.name: slot for slot in self.slots}
        for name in given.keys() - slots.keys() - set(self.captured):
            raise Misuse(f"{name} does not apply with these options")
        for name, slot in slots.items():
            if name not in given:
                if slot.role != "result" or slot.start == name:
                    raise Misuse(f"{name} is needed with these options")
            elif slot.role == "integer":
                _check_integer(name, given[name], tile)
            elif slot.role in ("memory", "state"):
                check_memory(
                    name, given[name].type, "flat" if self.declared or slot.role == "state" else "strided"
                )
            else:
                _check_items(slot, given[name])

    def write(self, code: Code, values: Mapping[str, Value]) -> dict[str, Value]:
        """Returns the results, by name."""
        if self.request["op"] in ("grid_prefix", "next_tile"):
            hold_state(code, self, values)
        operands = {slot.name: _operand(code, slot, values) for slot in self.slots}
        for slot in self.slots:
            if slot.blank:
                code.fill(operands[slot.name], slot.blank)
        code.call(self, [*operands.values(), *self.define_operators(code, values)])
        for slot in self.slots:
            if slot.role == "output" and values[slot.name].dtype != slot.dtype:
                given = values[slot.name]
                _move(code, code.address(given), given.dtype, operands[slot.name], slot.dtype, given.count)
        return {slot.name: _publish(code, slot, operands[slot.name]) for slot in self.slots if slot.returned}

    def define_operators(self, code: Code, values: Mapping[str, Value]) -> list[Pointer]:
        """Returns their state, if they have any."""
        stashed = [values[name] for name in self.captured]
        for name, use in self.operators.items():
            self._define(code, self.symbols[name], use, stashed)
        return [code.stash(stashed)] if stashed else []

    def _define(self, code: Code, symbol: str, use: Use, stashed: list[Value]) -> None:
        def body(inner: Code, pointers: list[Pointer]) -> None:
            dtype = use.arguments[0]
            assert isinstance(dtype, Dtype)
            operands = []
            for pointer in pointers[:2]:
                # The function may change a record, and the primitive's own are const.
                operands.append(inner.room_for(dtype))
                inner.copy(operands[-1], pointer, dtype)
            state = inner.unstash(pointers[3], stashed) if use.function.captured else []
            places = map(self.captured.index, use.function.captured)
            captured = [replace(stashed[place], held=state[place]) for place in places]
            use.write(inner, [inner.read(operand, dtype) for operand in operands], captured, pointers[2])

        code.define(symbol, 4 if use.function.captured else 3, body)


def _check_integer(name: str, given: Value, tile: int) -> None:
    if not isinstance(given.type, Dtype) or given.type.kind != INT64.kind:
        raise Misuse(f"{name} must be an integer, but is {given.type}")
    # What would trap at run time is better refused now.
    known = given.known_integer
    if known is not None and name in ("valid_items", "k") and not 0 <= known <= tile:
        raise Misuse(f"{name} must be from 0 to the group's {tile} items, but is {known}")
    if known is not None and name == "offset" and known < 0:
        raise Misuse(f"offset cannot be negative, but is {known}")


def check_memory(name: str, given: Type, loosest: str) -> None:
    if not isinstance(given, Memory | Items):
        raise Misuse(f"{name} must be an array, but is {given}")
    if isinstance(given, Memory) and given.layout not in ("flat", loosest):
        either = " or have one dimension" if loosest == "strided" else ""
        raise Misuse(
            f"{name} must be C-contiguous{either}, but is {given}; pass one row of it, or a contiguous copy"
        )
    if isinstance(given, Memory) and name != "source" and not given.writable:
        raise Misuse(f"{name} is read-only")


def check_own(name: str, given: Type) -> None:
    """A thread's own: a ThreadData, or a single value."""
    if isinstance(given, Memory):
        raise Misuse(
            f"{name} must be a coop.ThreadData or a whole local array, with the same number of items on "
            f"every path, but is {given}"
        )
    if isinstance(given, str | Row):
        raise Misuse(f"{name} must be a coop.ThreadData or a single value, but is {given}")


def _check_items(slot: Slot, given: Value) -> None:
    name, wanted = slot.name, slot.dtype
    check_own(name, given.type)
    if slot.role == "output" and not isinstance(given.type, Items):
        raise Misuse(f"{name} is written to, so it must be a coop.ThreadData({slot.count}, {wanted})")
    if given.count != slot.count:
        raise Misuse(f"{name} must have {slot.count} items a thread, but has {given.count}")
    if slot.role == "flags":
        fits = converts(given.dtype, BOOL)
    elif slot.role == "value" and isinstance(given.type, Dtype) and not slot.converts:
        _check_conversion(name, given, wanted)
        fits = True
    else:
        fits = given.dtype == wanted or (slot.converts and converts(given.dtype, wanted))
    if not fits:
        raise Misuse(f"{name} must be {wanted}, but is {given.dtype}")


def check_single(name: str, given: Value, wanted: Dtype) -> None:
    if not isinstance(given.type, Dtype):
        raise Misuse(f"{name} must be a single value, but is {given.type}")
    _check_conversion(name, given, wanted)


def _check_conversion(name: str, given: Value, wanted: Dtype) -> None:
    known = given.known_integer
    if known is not None and wanted.kind in (BOOL.kind, INT32.kind):
        bits = 1 if wanted == BOOL else 8 * wanted.size
        lowest = -(1 << bits - 1) if wanted.name.startswith("int") else 0
        if not lowest <= known < lowest + (1 << bits):
            raise Misuse(f"{name} is {known}, which does not fit {wanted}")
    elif not converts(given.dtype, wanted, narrowing=False):
        raise Misuse(f"{name} is {given.dtype}, which {wanted} cannot hold")


def _move(code: Code, to: Pointer, wanted: Dtype, source: Pointer, given: Dtype, count: int) -> None:
    if given == wanted:
        code.copy(to, source, wanted, count)
        return
    for index in range(count):
        code.write(
            code.element(to, wanted, index), code.read(code.element(source, given, index), given), wanted
        )


def copy_of(code: Code, value: Value, dtype: Dtype) -> Pointer:
    """A thread's own items or single value, in new room."""
    room = code.room_for(dtype, value.count)
    if isinstance(value.type, Items):
        _move(code, room, dtype, code.address(value), value.dtype, value.count)
    else:
        code.write(room, value, dtype)
    return room


def _operand(code: Code, slot: Slot, values: Mapping[str, Value]) -> Any:
    if slot.role == "result":
        if slot.start:
            return copy_of(code, values[slot.start], slot.dtype)
        return code.room_for(slot.dtype, slot.count or 1)
    given = values[slot.name]
    if slot.role == "integer":
        return code.integer(given).held
    if slot.role == "flags" and given.dtype not in (BOOL, slot.dtype):
        # Narrowing could leave 0 of a flag that is set.
        truths = copy_of(code, given, BOOL)
        return copy_of(
            code, Value(Items(BOOL, given.count), code.items_at(truths, Items(BOOL, given.count))), slot.dtype
        )
    if slot.name == "ranks" and slot.role == "items" and given.dtype.size >= 4 and given.dtype != slot.dtype:
        return _narrowed_ranks(code, given)
    if slot.count is None or given.type == Items(slot.dtype, slot.count):
        return code.address(given)
    return copy_of(code, given, slot.dtype)


def _narrowed_ranks(code: Code, ranks: Value) -> Pointer:
    """One that an int32 cannot hold stays out of range, and does not wrap into the tile."""
    room, source = code.room_for(INT32, ranks.count), copy_of(code, ranks, INT64)
    for index in range(ranks.count):
        rank = code.integer(code.read(code.element(source, INT64, index), INT64))
        code.write(code.element(room, INT32, index), rank.at_least(-1).at_most(2**31 - 1).value, INT32)
    return room


def _publish(code: Code, slot: Slot, output: Pointer) -> Value:
    """In a loop the last result may be this call's argument, so the primitive wrote elsewhere first.

    The compiler removes the copies.
    """
    assert slot.returned and slot.count
    returned = Value(slot.returned)
    room = (
        code.thread_data(slot.returned) if isinstance(slot.returned, Items) else code.room_for(returned.dtype)
    )
    _move(code, room, returned.dtype, output, slot.dtype, slot.count)
    for index in range(slot.count, returned.count):
        code.fill(code.element(room, returned.dtype, index), bytes(returned.dtype.size))
    if isinstance(slot.returned, Items):
        return Value(slot.returned, code.items_at(room, slot.returned))
    return code.read(room, returned.dtype)


def follow_stride(code: Code, name: str, values: dict[str, Value]) -> None:
    """Makes the protocol's stride and pointer of an array's own stride, and of an offset in its elements."""
    array = values[name]
    in_bytes = Integer(code, code.stride(array))
    code.require(f"what the stride of {name} has over whole elements", in_bytes % array.dtype.size, 0, 0)
    stride, start = in_bytes // array.dtype.size, code.address(array)
    if "offset" in values:
        offset = code.integer(values.pop("offset"))
        code.require("offset", offset, 0, None)
        start = code.offset(start, (offset * in_bytes).held)
    values["stride"] = (stride * code.integer(values["stride"]) if "stride" in values else stride).value
    values[name] = Value(Items(array.dtype, 1), code.items_at(start, Items(array.dtype, 1)))
