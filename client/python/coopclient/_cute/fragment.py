"""ThreadData in a CuTe kernel."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from cutlass import cute
from cutlass._mlir import ir

from .._core.decoding import NOT_A_PAIR
from .._core.values import Dtype, Items, Misuse
from .._descriptors import ThreadData, tracer
from .._errors import RequestError
from . import numbers
from .operators import Arithmetic


@dataclass(eq=False)
class Room:
    """What all names for one ThreadData share. Until it has a dtype, its `allocation` has no size."""

    count: int
    dtype: Dtype | None
    allocation: Any = None
    header: int = 0  # the bytes in front of the items
    is_guess: bool = False  # the dtype is that of the first thing assigned
    is_loaded: bool = False  # or that of the first array loaded
    is_decoded: bool = False

    @property
    def items(self) -> Items:
        if self.dtype is None:
            raise Misuse("give the ThreadData a dtype: no load or assignment has shown it yet")
        return Items(self.dtype, self.count)

    def settle(self, dtype: Dtype) -> None:
        if self.dtype is None:
            self.dtype, attributes = dtype, self.allocation.attributes
            attributes["elem_type"] = ir.TypeAttr.get(
                ir.Type.parse(f"!llvm.array<{self.header + self.count * dtype.size} x i8>")
            )


class Fragment(Arithmetic, ThreadData):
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
        if self.room.is_decoded and len(self) == 2:
            raise RequestError(NOT_A_PAIR, "bad_argument")
        return (self[index] for index in range(len(self)))

    @property
    def dtype(self) -> Any:
        dtype = self.room.items.dtype
        return dtype if dtype.fields else numbers.class_of(dtype)

    def to_register_tensor(self, *, dtype: Any = None, shape: Any = None) -> Any:
        """A copy, of one dimension unless it is given a shape."""
        if shape is not None and cute.size(shape) != len(self):
            raise RequestError(f"the shape {shape} does not hold {len(self)} items", "bad_argument")
        kind = self.dtype if dtype is None else numbers.class_of(numbers.parse_dtype(dtype))
        tensor = cute.make_rmem_tensor(len(self) if shape is None else shape, kind)
        for index, item in enumerate(self):
            tensor[index] = kind(item)
        return tensor

    def to_tensor_ssa(self, *, dtype: Any = None, shape: Any = None) -> Any:
        return self.to_register_tensor(dtype=dtype, shape=shape).load()

    def load(self) -> Any:
        """The items as a TensorSSA, as a register tensor's `load` gives them."""
        return self.to_tensor_ssa()

    def store(self, values: Any) -> None:
        """From a TensorSSA of as many."""
        tracer("ThreadData").assign_all(self, values)
