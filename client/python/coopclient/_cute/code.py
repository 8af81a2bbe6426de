"""Writes a step's instructions in a CuTe kernel."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import cutlass
from cutlass import cute
from cutlass.base_dsl.common import DSLBaseError

from .._core.calls import Use
from .._core.code import Integer, Pointer
from .._core.program import Layout
from .._core.values import BOOL, UINT8, Dtype, Items, Memory, Misuse, Value
from .._mlir_code import MlirCode
from . import captures, numbers
from .fragment import Fragment, Room
from .linking import generic_pointer
from .operands import public, value_of
from .views import length_of


class CuteCode(MlirCode):
    """`kernel` is the `kernel.Kernel` that is being traced."""

    has_headers = True

    def __init__(self, kernel: Any, entry: Any) -> None:
        super().__init__("cutlass._mlir", kernel.module, entry)
        self._kernel = kernel

    def inside(self, entry: Any) -> MlirCode:
        return CuteCode(self._kernel, entry)

    def items_at(self, pointer: Pointer, items: Items) -> Any:
        return Fragment(pointer, Room(items.count, items.dtype))

    def address(self, array: Value) -> Pointer:
        if isinstance(array.held, Fragment):
            self._kernel.flow.note_use(array.held.pointer)
            return array.held.pointer
        return generic_pointer(array.held.pointer)

    def stride(self, array: Value, axis: int | None = None) -> Any:
        stride = array.held.stride if axis is None else array.held.tensor.stride[axis]
        return self.arithmetic("mul", cutlass.Int64(stride).ir_value(), self.constant(array.dtype.size))

    def extent(self, array: Value, axis: int) -> Any:
        return cutlass.Int64(array.held.tensor.shape[axis]).ir_value()

    def later(self, write: Callable[[], None]) -> None:
        self._kernel.rows.later.append((self.llvm.mlir_undef(self.i64), write))

    def loop_may_start(self) -> None:
        self._kernel.rows.loop_start = self.llvm.mlir_undef(self.i64)

    def length(self, array: Value) -> Any:
        if isinstance(array.type, Items):
            return self.constant(array.count)
        if array.held.tensor is None:
            raise Misuse("it must know an array's length, so give it a tensor and not a pointer")
        return length_of(self, array.held, self._kernel.names).held

    def settled(self, number: Callable[[Layout], int]) -> Integer:
        placeholder = self.llvm.mlir_undef(self.i64)
        self._kernel.unsettled.append((placeholder, number))
        return Integer(self, placeholder)

    def region(self) -> Pointer:
        return self._kernel.region()

    def shared_array(self, pointer: Pointer, array: Memory) -> Any:
        shared = self.llvm.addrspacecast(self.llvm.PointerType.get(cutlass.AddressSpace.smem.value), pointer)
        kind, space = numbers.class_of(array.dtype), cutlass.AddressSpace.smem
        start = cute.make_ptr(kind, shared, space, assumed_align=array.dtype.alignment)
        return cute.make_tensor(start, cute.make_layout(array.length))

    def load(self, pointer: Pointer, dtype: Dtype) -> Any:
        stored = numbers.class_of(UINT8 if dtype == BOOL else dtype)
        return numbers.class_of(dtype)(stored(self.llvm.load(stored.mlir_type, pointer)))

    def store(self, pointer: Pointer, held: Any, dtype: Dtype) -> None:
        self.llvm.store(self.arith.extui(cutlass.Uint8.mlir_type, held) if dtype == BOOL else held, pointer)

    def convert(self, number: Value, dtype: Dtype) -> Any:
        return numbers.class_of(dtype)(public(number)).ir_value()

    def pack(self, members: list[Any], dtype: Dtype) -> Any:
        return getattr(dtype.native, "_make", tuple)(members)

    def unpack(self, value: Value) -> Sequence[Any]:
        return [value_of(member).held for member in value.held]

    def position(self, register: str) -> Any:
        name, axis = register.split(".")
        read = {"tid": cute.arch.thread_idx, "ctaid": cute.arch.block_idx, "nctaid": cute.arch.grid_dim}[name]
        return self.arith.extui(self.i64, read()["xyz".index(axis)].ir_value())

    def block_barrier(self) -> None:
        cute.arch.sync_threads()

    def call(self, call: Any, operands: list[Any]) -> None:
        self._kernel.forward(self, call, operands)

    def invoke(self, use: Use, arguments: list[Value], captured: list[Value]) -> Value:
        function, target = use.function, use.function.function
        if inspect.isfunction(target):
            function.check_takes(target, len(arguments))
        cells = [(each.held.cell, each.held.rebuild(iter(each.held.leaves))) for each in captured]
        try:
            with captures.rebound(cells), self._kernel.writing_with(self):
                return value_of(target(*map(public, arguments)))
        except DSLBaseError as error:
            raise Misuse(
                f"{function.name} does not compile. Outside a kernel, one that branches needs @cute.jit."
                f"\n{error}"
            ) from None

    def _struct(self, values: list[Value]) -> Any:
        return self.llvm.StructType.get_literal([leaf.type for value in values for leaf in value.held.leaves])

    def stash(self, values: list[Value]) -> Pointer:
        whole = self.llvm.mlir_undef(self._struct(values))
        for index, leaf in enumerate(leaf for value in values for leaf in value.held.leaves):
            whole = self.llvm.insertvalue(whole, leaf, [index])
        room = self.allocate_type(self._struct(values), 8)
        self.llvm.store(whole, room)
        return room

    def unstash(self, pointer: Pointer, stashed: list[Value]) -> list[Any]:
        whole, first, found = self.llvm.load(self._struct(stashed), pointer), 0, []
        for capture in (value.held for value in stashed):
            leaves = [
                self.llvm.extractvalue(leaf.type, whole, [first + index])
                for index, leaf in enumerate(capture.leaves)
            ]
            found.append(captures.Capture(capture.cell, leaves, capture.rebuild))
            first += len(leaves)
        return found
