"""Writes a step's instructions for numba-cuda, with llvmlite."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba.cuda import cgutils, nvvmutils

from .._core.code import Code, Pointer
from .._core.values import INT64, Dtype, Items, Value
from .code import NumbaCode
from .operators import Resolved
from .writer import Writer

_BYTE, _I32, _I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)


def lower_write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    code = LlvmCode(context, builder, signature.args[0].writer)
    result = code.write_step(list(arguments[1:]), list(signature.args[1:]))
    return context.get_dummy_value() if result is None else result


class LlvmCode(NumbaCode):
    def __init__(self, context: Any, builder: Any, writer: Writer) -> None:
        self._context, self._builder, self.writer = context, builder, writer
        self._module = builder.module

    def meet_needs(self) -> None:
        needs = self.writer.planned.needs
        for item in needs.link:
            self._context.active_code_library.add_linking_file(item)
        # With a cluster's shape in the kernel itself, an ordinary launch forms clusters.
        notes = {"maxntidx": needs.threads, "minctasm": needs.threads and needs.resident} | dict(
            zip(("cluster_dim_x", "cluster_dim_y", "cluster_dim_z"), needs.cluster or (), strict=False)
        )
        for name, number in notes.items():
            if number:
                note = (self._builder.function, ir.MetaDataString(self._module, name), _I32(number))
                cgutils.get_or_insert_named_metadata(self._module, "nvvm.annotations").add(
                    self._module.add_metadata(note)
                )

    def global_address(self, symbol: str) -> Any:
        if symbol not in self._module.globals:
            ir.GlobalVariable(self._module, _I64, symbol, addrspace=1).initializer = _I64(0)
        return self.as_integer(self._module.globals[symbol])

    def _array(self, array: Value) -> Any:
        return self._context.make_array(self.numba_type(array))(self._context, self._builder, array.held)

    def _pointer_to(self, pointer: Pointer, kind: Any) -> Any:
        return self._builder.bitcast(pointer, kind.as_pointer())

    def allocate(self, size: int, alignment: int) -> Pointer:
        with self._builder.goto_entry_block():
            memory = self._builder.alloca(ir.ArrayType(_BYTE, size))
            memory.align = alignment
            return self._pointer_to(memory, _BYTE)

    def keep_pointer(self, room: Pointer, pointer: Pointer) -> None:
        self._builder.store(pointer, self._pointer_to(room, _BYTE.as_pointer()))

    def kept_pointer(self, room: Pointer) -> Pointer:
        return self._builder.load(self._pointer_to(room, _BYTE.as_pointer()))

    def items_at(self, pointer: Pointer, items: Items) -> Any:
        context, kind, size = self._context, self.numba_type(items), _I64(items.dtype.size)
        made = context.make_array(kind)(context, self._builder)
        data = self._pointer_to(pointer, context.get_data_type(kind.dtype))
        context.populate_array(
            made, data=data, shape=[_I64(items.count)], strides=[size], itemsize=size, meminfo=None
        )
        return made._getvalue()

    def address(self, array: Value) -> Pointer:
        return self._pointer_to(self._array(array).data, _BYTE)

    def workspace(self, array: Value) -> Pointer:
        return self._pointer_to(self._array(array).parent, _BYTE)

    def stride(self, array: Value, axis: int | None = None) -> Any:
        return self._builder.extract_value(self._array(array).strides, axis or 0)

    def size(self, array: Value) -> Any:
        return self._array(array).nitems

    def extent(self, array: Value, axis: int) -> Any:
        return self._builder.extract_value(self._array(array).shape, axis)

    def as_integer(self, pointer: Pointer) -> Any:
        return self._builder.ptrtoint(pointer, _I64)

    def offset(self, pointer: Pointer, distance: Any) -> Pointer:
        return self._builder.gep(pointer, [distance])

    def copy_words(self, to: Pointer, source: Pointer, words: int, bits: int) -> None:
        whole = ir.ArrayType(ir.IntType(bits), words)
        self._builder.store(self._builder.load(self._pointer_to(source, whole)), self._pointer_to(to, whole))

    def load(self, pointer: Pointer, dtype: Dtype) -> Any:
        kind = self.numba_type(dtype)
        typed = self._pointer_to(pointer, self._context.get_data_type(kind))
        return self._context.unpack_value(self._builder, kind, typed)

    def store(self, pointer: Pointer, held: Any, dtype: Dtype) -> None:
        if dtype.is_record:
            self.copy(pointer, self._pointer_to(held, _BYTE), dtype)
            return
        kind = self.numba_type(dtype)
        self._context.pack_value(
            self._builder, kind, held, self._pointer_to(pointer, self._context.get_data_type(kind))
        )

    def convert(self, number: Value, dtype: Dtype) -> Any:
        return self._context.cast(self._builder, number.held, self.numba_type(number), self.numba_type(dtype))

    def make_tuple(self, kind: Any, members: list[Any]) -> Any:
        return self._context.make_tuple(self._builder, kind, members)

    def unpack(self, value: Value) -> Sequence[Any]:
        return list(cgutils.unpack_tuple(self._builder, value.held))

    def constant(self, number: int) -> Any:
        return _I64(number)

    def arithmetic(self, name: str, left: Any, right: Any) -> Any:
        return getattr(self._builder, name)(left, right)

    def compare(self, name: str, left: Any, right: Any) -> Any:
        symbol = {"eq": "==", "slt": "<", "sle": "<=", "ult": "<"}[name]
        compare = self._builder.icmp_unsigned if name == "ult" else self._builder.icmp_signed
        return self._builder.zext(compare(symbol, left, right), _I64)

    def select(self, flag: Any, then: Any, otherwise: Any) -> Any:
        return self._builder.select(cgutils.is_true(self._builder, flag), then, otherwise)

    def branch(self, flag: Any, body: Callable[[], None]) -> None:
        with self._builder.if_then(cgutils.is_true(self._builder, flag)):
            body()

    def print(self, text: str, integers: list[Any]) -> None:
        format_string = self._context.insert_string_const_addrspace(self._builder, text)
        numbers = self.stash([Value(INT64, each) for each in integers])
        self._builder.call(nvvmutils.declare_vprint(self._module), (format_string, numbers))

    def _call(self, symbol: str, returned: Any, operands: list[Any]) -> Any:
        prototype = ir.FunctionType(returned, [operand.type for operand in operands])
        return self._builder.call(cgutils.get_or_insert_function(self._module, prototype, symbol), operands)

    def position(self, register: str) -> Any:
        return self._builder.zext(self._call(f"llvm.nvvm.read.ptx.sreg.{register}", _I32, []), _I64)

    def assembly(self, text: str, *integers: Any, result: bool = False) -> Any:
        prototype = ir.FunctionType(_I64 if result else ir.VoidType(), [_I64] * len(integers))
        return self._builder.asm(
            prototype, text, self.constraints(text, len(integers), result), integers, side_effect=True
        )

    def block_barrier(self) -> None:
        self._call("llvm.nvvm.barrier0", ir.VoidType(), [])

    def repeat(self, count: Any, body: Callable[[Any], None]) -> None:
        with cgutils.for_range(self._builder, count) as loop:
            body(loop.index)

    def call_symbol(self, symbol: str, operands: list[Any]) -> None:
        self._call(symbol, ir.VoidType(), operands)

    def define(self, symbol: str, pointers: int, body: Callable[[Code, list[Pointer]], None]) -> None:
        kind = ir.FunctionType(ir.VoidType(), [_BYTE.as_pointer()] * pointers)
        function = cgutils.get_or_insert_function(self._module, kind, symbol)
        if not function.is_declaration:
            return
        builder = ir.IRBuilder(function.append_basic_block())
        body(LlvmCode(self._context, builder, self.writer), list(function.args))
        builder.ret_void()
        self._keep(function)

    def _keep(self, function: Any) -> None:
        """numba-cuda lets the optimiser drop what nothing in a device function's own module calls."""
        kept = self._module.globals.get("llvm.compiler.used")
        members = [*(kept.initializer.constant if kept else ()), function.bitcast(_BYTE.as_pointer())]
        kind = ir.ArrayType(_BYTE.as_pointer(), len(members))
        kept = kept or ir.GlobalVariable(self._module, kind, "llvm.compiler.used")
        kept.value_type, kept.type, kept.initializer = kind, kind.as_pointer(), kind(members)
        kept.linkage, kept.section = "appending", "llvm.metadata"

    def call_function(self, function: Resolved, held: list[Any], types: list[Any]) -> Any:
        context, builder, signature = self._context, self._builder, function.signature
        given = [context.cast(builder, *each) for each in zip(held, types, signature.args, strict=False)]
        # Defaults that the call leaves out take no room.
        given += [context.get_dummy_value()] * (len(signature.args) - len(given))
        compiled = function.dispatcher.overloads[signature.args]
        context.active_code_library.add_linking_library(compiled.library)
        return context.call_internal_no_propagate(builder, compiled.fndesc, signature, given)[1]

    def stash(self, values: list[Value]) -> Pointer:
        whole = cgutils.make_anonymous_struct(self._builder, [value.held for value in values])
        return self._pointer_to(cgutils.alloca_once_value(self._builder, whole), _BYTE)

    def unstash(self, pointer: Pointer, stashed: list[Value]) -> list[Any]:
        whole = self._builder.load(
            self._pointer_to(pointer, ir.LiteralStructType([value.held.type for value in stashed]))
        )
        return list(cgutils.unpack_tuple(self._builder, whole))
