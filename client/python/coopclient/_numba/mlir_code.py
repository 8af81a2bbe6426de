"""Writes a step's instructions for numba-cuda-mlir."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from numba_cuda_mlir import lowering_utilities as utilities
from numba_cuda_mlir._mlir.dialects import builtin, gpu, memref, nvvm
from numba_cuda_mlir.array_storage import ArrayStorageLayout

from .._core.code import Pointer
from .._core.values import Dtype, Items, Value
from .._mlir_code import MlirCode
from .code import NumbaCode
from .operators import Resolved
from .writer import Writer

_serials = itertools.count()


def lower_write(lower: Any, target: Any, arguments: Any, _: Any) -> None:
    writer = lower.get_numba_type(arguments[0]).writer
    types = [writer.backend.types.unliteral(lower.get_numba_type(each)) for each in arguments[1:]]
    code = NumbaMlirCode(lower, writer, target, lower.mlir_funcOp.entry_block)
    lower.store_var(target, code.write_step(list(lower.load_vars(arguments[1:])), types))


def _leaves(held: Any) -> Iterator[Any]:
    if isinstance(held, tuple | list):
        yield from itertools.chain.from_iterable(map(_leaves, held))
    else:
        yield held


class NumbaMlirCode(MlirCode, NumbaCode):
    def __init__(self, lower: Any, writer: Writer, target: Any, entry: Any) -> None:
        super().__init__("numba_cuda_mlir._mlir", lower.mlir_gpu_module, entry)
        self._lower, self.writer, self._target = lower, writer, target
        self._backend = writer.backend

    def meet_needs(self) -> None:
        for item in self.writer.planned.needs.link:
            self._lower.link_external_item(item)

    def global_address(self, symbol: str) -> Any:
        if symbol not in self.ir.SymbolTable(self.module.operation):
            with self.ir.InsertionPoint.at_block_begin(self.module.regions[0].blocks[0]):
                linkage, zero = (
                    self.ir.Attribute.parse("#llvm.linkage<external>"),
                    self.ir.IntegerAttr.get(self.i64, 0),
                )
                self.llvm.GlobalOp(self.i64, symbol, linkage, value=zero, addr_space=1)
        return self.as_integer(self.llvm.mlir_addressof(self.llvm.PointerType.get(1), symbol))

    def inside(self, entry: Any) -> MlirCode:
        return NumbaMlirCode(self._lower, self.writer, self._target, entry)

    def _descriptor(self, array: Any) -> Any:
        kind = self.ir.MemRefType(array.type)
        if kind.memory_space is not None:
            array = memref.memory_space_cast(
                self.ir.MemRefType.get(kind.shape, kind.element_type, kind.layout), array
            )
        return builtin.unrealized_conversion_cast([utilities.memref_descriptor_type(kind.rank)], [array])

    def items_at(self, pointer: Pointer, items: Items) -> Any:
        kind = self.numba_type(items)
        stride = items.dtype.size // ArrayStorageLayout(kind).unit_bytes
        descriptor = self.llvm.mlir_undef(utilities.memref_descriptor_type(1))
        members = {(0,): pointer, (1,): pointer, (2,): 0, (3, 0): items.count, (4, 0): stride}
        for position, member in members.items():
            descriptor = self.llvm.insertvalue(
                descriptor, self.constant(member) if isinstance(member, int) else member, list(position)
            )
        return builtin.unrealized_conversion_cast([self._lower.get_value_type(kind)], [descriptor])

    def address(self, array: Value) -> Pointer:
        return utilities.memref_data_pointer(
            array.held, unit_bytes=ArrayStorageLayout(self.numba_type(array)).unit_bytes
        )

    def workspace(self, array: Value) -> Pointer:
        return self.llvm.extractvalue(self.pointer, self._descriptor(array.held), [0])

    def stride(self, array: Value, axis: int | None = None) -> Any:
        units = self.llvm.extractvalue(self.i64, self._descriptor(array.held), [4, axis or 0])
        return self.arithmetic(
            "mul", units, self.constant(ArrayStorageLayout(self.numba_type(array)).unit_bytes)
        )

    def size(self, array: Value) -> Any:
        size = self.constant(1)
        for axis in range(self.numba_type(array).ndim):
            size = self.arithmetic("mul", size, self.extent(array, axis))
        return size

    def extent(self, array: Value, axis: int) -> Any:
        return self.llvm.extractvalue(self.i64, self._descriptor(array.held), [3, axis])

    def load(self, pointer: Pointer, dtype: Dtype) -> Any:
        if dtype.is_record:
            return pointer
        kind = self.numba_type(dtype)
        stored = utilities.llvm_ptr_load(utilities.get_storage_type(kind), pointer, alignment=dtype.alignment)
        return utilities.storage_to_value(kind, stored)

    def store(self, pointer: Pointer, held: Any, dtype: Dtype) -> None:
        if dtype.is_record:
            self.copy(pointer, held, dtype)
            return
        stored = utilities.value_to_storage(self.numba_type(dtype), held)
        utilities.llvm_ptr_store(stored, pointer, alignment=dtype.alignment)

    def convert(self, number: Value, dtype: Dtype) -> Any:
        return self._lower.lower_cast(self.numba_type(number), self.numba_type(dtype), number.held)

    def make_tuple(self, kind: Any, members: list[Any]) -> Any:
        return tuple(members)

    def unpack(self, value: Value) -> Sequence[Any]:
        return [
            self._lower.lower_literal_if_needed(*pair)
            for pair in zip(value.held, self.numba_type(value), strict=True)
        ]

    def position(self, register: str) -> Any:
        return self.arith.extui(self.i64, getattr(nvvm, f"read_ptx_sreg_{register.replace('.', '_')}")())

    def block_barrier(self) -> None:
        gpu.barrier()

    def _variable(self, kind: Any, held: Any = None) -> Any:
        """The compiler's lowering of a call takes variables of Numba's IR."""
        variable = self._backend.ir.Var(self._target.scope, f"$coop_call.{next(_serials)}", self._target.loc)
        self._lower.fndesc.typemap[variable.name] = kind
        if held is not None:
            self._lower.store_var(variable, held)
        return variable

    def call_function(self, function: Resolved, held: list[Any], types: list[Any]) -> Any:
        signature = function.signature
        variables = [
            self._variable(wanted, one if kind == wanted else self._lower.lower_cast(kind, wanted, one))
            for one, kind, wanted in zip(held, types, signature.args, strict=False)
        ]
        returned = self._backend.types.unliteral(signature.return_type)
        return self._lower.build_user_defined_function_call(
            self._variable(returned), function.dispatcher, variables
        )

    def _storable(self, held: Any) -> Any:
        if isinstance(held.type, self.ir.MemRefType):
            return self._descriptor(held)
        return utilities.complex_to_llvm_struct(held) if utilities.is_complex_type(held.type) else held

    def _stored_type(self, held: Any) -> Any:
        if isinstance(held.type, self.ir.MemRefType):
            return utilities.memref_descriptor_type(held.type.rank)
        return (
            utilities.get_llvm_struct_for_complex(held.type)
            if utilities.is_complex_type(held.type)
            else held.type
        )

    def _struct(self, values: list[Value]) -> tuple[Any, list[Any]]:
        leaves = list(_leaves([value.held for value in values]))
        return self.llvm.StructType.get_literal([self._stored_type(leaf) for leaf in leaves]), leaves

    def stash(self, values: list[Value]) -> Pointer:
        kind, leaves = self._struct(values)
        whole, room = self.llvm.mlir_undef(kind), self.allocate_type(kind, 8)
        for index, leaf in enumerate(leaves):
            whole = self.llvm.insertvalue(whole, self._storable(leaf), [index])
        self.llvm.store(whole, room)
        return room

    def unstash(self, pointer: Pointer, stashed: list[Value]) -> list[Any]:
        whole, places = self.llvm.load(self._struct(stashed)[0], pointer), itertools.count()

        def rebuilt(held: Any) -> Any:
            if isinstance(held, tuple | list):
                return tuple(map(rebuilt, held))
            stored = self.llvm.extractvalue(self._stored_type(held), whole, [next(places)])
            if isinstance(held.type, self.ir.MemRefType):
                generic = self.ir.MemRefType.get(held.type.shape, held.type.element_type, held.type.layout)
                return builtin.unrealized_conversion_cast([generic], [stored])
            return (
                utilities.llvm_struct_to_complex(stored, held.type)
                if utilities.is_complex_type(held.type)
                else stored
            )

        return [rebuilt(value.held) for value in stashed]
