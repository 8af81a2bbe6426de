"""Holds a call within its arrays, whose lengths the kernel knows though the primitive does not."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .._descriptors import ThreadGroup
from .code import Code, Integer
from .contents import WHOLE
from .launch import Launch
from .ranks import group_index, is_member
from .values import Items, Memory, Value


@dataclass(frozen=True)
class Bounds:
    """Of a load or a store of `items` a thread in the argument `name`.

    If it `follows`, a group's tile lies after those of the block's earlier groups.
    """

    name: str
    group: ThreadGroup
    launch: Launch
    items: int
    follows: bool
    per_element: int = 1  # items

    @property
    def tile(self) -> int:
        return self.items * self.launch.threads(self.group)

    def may_end_inside(self, given: Mapping[str, Value]) -> bool:
        """Whether the array may end inside a tile, as far as can be told when compiling."""
        array = given[self.name].type
        assert isinstance(array, Items | Memory)
        if isinstance(array, Memory) and not array.has_length:
            return False
        length = array.count if isinstance(array, Items) else array.length
        offset = given["offset"].known_integer if "offset" in given else 0
        if length is None or offset is None or "stride" in given:
            return True
        return (
            offset + self.items * self.launch.threads(ThreadGroup("block") if self.follows else self.group)
            > length * self.per_element
        )

    def hold(self, code: Code, values: dict[str, Value], clips: bool) -> None:
        """If it `clips`, valid_items is lowered to end with the array. Otherwise passing that end traps."""
        if not self.may_end_inside(values):
            return
        length, offset = Integer(code, code.length(values[self.name])), code.integer(values.get("offset", 0))
        if self.per_element > 1:
            length *= self.per_element
        room = length - offset
        if "stride" in values:
            room = _items_ahead(length, offset, code.integer(values["stride"]))
        if self.follows:
            room -= group_index(code, self.group, self.launch) * self.tile
        if not self.group.exhaustive:
            room = is_member(code, self.group, self.launch).choose(room, WHOLE)
        if self.follows or values.keys() & {"offset", "stride"}:
            room = room.at_least(0)
        count = code.integer(values.get("valid_items", self.tile))
        if clips:
            code.require(f"the offset into {self.name}", offset, None, length)
            values["valid_items"] = count.at_most(room).value
        else:
            what = "valid_items" if "valid_items" in values else "the tile's count of items"
            code.require(f"{what}, which {self.name} must hold,", count, None, room)


def _items_ahead(length: Integer, offset: Integer, stride: Integer) -> Integer:
    """How many of offset, offset + stride and so on lie within the length."""
    distance = (stride < 0).choose(offset, length - offset - 1)
    steps = distance // (stride < 0).choose(stride * -1, stride).at_least(1) + 1
    return (offset < length).choose(stride.equals(0).choose(WHOLE, steps), 0)


def hold_state(code: Code, call: Any, values: Mapping[str, Value]) -> None:
    """A look-back's. Only the manifest has its sizes."""
    state = values["state"]
    if isinstance(state.type, Memory) and not state.type.has_length:
        return
    size = Integer(code, code.length(state)) * state.dtype.size
    header, per_tile = (
        code.settled(lambda layout, name=name: layout.functions[call].state[name])  # type: ignore[misc]
        for name in ("bytes", "bytes_per_tile")
    )
    code.require("the size of state in bytes", size, header, None)
    if call.request["op"] == "grid_prefix":
        code.require(
            "tile, which state must hold,",
            code.integer(values["tile"]),
            None,
            (size - header) // per_tile - 1,
        )
