"""ThreadData in a CuTe kernel."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from cutlass import cute
from cutlass._mlir import ir

from .._core.values import Dtype, Items, Misuse
from .._descriptors import ThreadData, tracer
from . import numbers


@dataclass(eq=False)
class Room:
    """What all names for one ThreadData share. Until it has a dtype, its `allocation` has no size."""

    count: int
    dtype: Dtype | None
    allocation: Any = None
    is_guess: bool = False  # the dtype is that of the first thing assigned

    @property
    def items(self) -> Items:
        if self.dtype is None:
            raise Misuse("give the ThreadData a dtype: no load or assignment has shown it yet")
        return Items(self.dtype, self.count)

    def settle(self, dtype: Dtype) -> None:
        if self.dtype is None:
            self.dtype, attributes = dtype, self.allocation.attributes
            attributes["elem_type"] = ir.TypeAttr.get(
                ir.Type.parse(f"!llvm.array<{self.count * dtype.size} x i8>")
            )


class Fragment(ThreadData):
    """The DSL carries its `pointer` through loops and branches, and makes a new Fragment there."""

    pointer: Any
    room: Room

    def __new__(cls, pointer: Any, room: Room) -> "Fragment":
        made = object.__new__(cls)
        made.pointer, made.room, made.items_per_thread = pointer, room, room.count
        tracer("ThreadData").flow.rooms[pointer] = room
        return made

    def __extract_mlir_values__(self) -> list[Any]:
        return [self.pointer]

    def __new_from_mlir_values__(self, values: list[Any]) -> "Fragment":
        return Fragment(values[0], self.room)

    def __len__(self) -> int:
        return self.room.count

    def __getitem__(self, index: Any) -> Any:
        return tracer("ThreadData").element(self, index)

    def __setitem__(self, index: Any, value: Any) -> None:
        tracer("ThreadData").element(self, index, value)

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    @property
    def dtype(self) -> Any:
        dtype = self.room.items.dtype
        return dtype if dtype.fields else numbers.class_of(dtype)

    def load(self) -> Any:
        """The items as a TensorSSA, as a register tensor's `load` gives them."""
        tensor = cute.make_rmem_tensor(len(self), self.dtype)
        for index, item in enumerate(self):
            tensor[index] = item
        return tensor.load()

    def store(self, values: Any) -> None:
        """From a TensorSSA of as many."""
        tracer("ThreadData").assign_all(self, values)
