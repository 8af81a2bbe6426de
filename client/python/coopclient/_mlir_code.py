"""The instructions that numba-cuda-mlir and the CuTe DSL write alike. Each has its own copy of MLIR."""

import importlib
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

from ._core.code import Code, Pointer

_DYNAMIC_INDEX = -(2**31)
_ARITHMETIC = {"add": "addi", "sub": "subi", "mul": "muli", "sdiv": "divsi", "srem": "remsi", "shl": "shli"}


class MlirCode(Code):
    """Writes at MLIR's current insertion point, in the function whose first block is `entry`."""

    def __init__(self, package: str, module: Any, entry: Any) -> None:
        self.ir = importlib.import_module(f"{package}.ir")
        self.arith, self.func, self.gpu, self.llvm, self.scf = (
            importlib.import_module(f"{package}.dialects.{name}")
            for name in ("arith", "func", "gpu", "llvm", "scf")
        )
        self.module, self.entry = module, entry
        self.pointer = self.llvm.PointerType.get()
        self.i64 = self.ir.IntegerType.get_signless(64)

    @abstractmethod
    def inside(self, entry: Any) -> "MlirCode":
        """For another function of the module."""

    def allocate_type(self, element: Any, alignment: int) -> Pointer:
        with self.ir.InsertionPoint.at_block_begin(self.entry):
            return self.llvm.alloca(self.pointer, self.constant(1), element, alignment=alignment)

    def allocate(self, size: int, alignment: int) -> Pointer:
        return self.allocate_type(self.ir.Type.parse(f"!llvm.array<{size} x i8>"), alignment)

    def keep_pointer(self, room: Pointer, pointer: Pointer) -> None:
        self.llvm.store(pointer, room)

    def kept_pointer(self, room: Pointer) -> Pointer:
        return self.llvm.load(self.pointer, room)

    def offset(self, pointer: Pointer, distance: Any) -> Pointer:
        byte = self.ir.IntegerType.get_signless(8)
        return self.llvm.getelementptr(self.pointer, pointer, [distance], [_DYNAMIC_INDEX], byte, None)

    def copy_words(self, to: Pointer, source: Pointer, words: int, bits: int) -> None:
        self.llvm.store(self.llvm.load(self.ir.Type.parse(f"!llvm.array<{words} x i{bits}>"), source), to)

    def constant(self, number: int) -> Any:
        return self.arith.constant(self.i64, number)

    def arithmetic(self, name: str, left: Any, right: Any) -> Any:
        return getattr(self.arith, _ARITHMETIC[name])(left, right)

    def as_integer(self, pointer: Pointer) -> Any:
        return self.llvm.ptrtoint(self.i64, pointer)

    def _test(self, name: str, left: Any, right: Any) -> Any:
        return self.arith.cmpi(getattr(self.arith.CmpIPredicate, name), left, right)

    def compare(self, name: str, left: Any, right: Any) -> Any:
        return self.arith.extui(self.i64, self._test(name, left, right))

    def select(self, flag: Any, then: Any, otherwise: Any) -> Any:
        return self.arith.select(self._test("ne", flag, self.constant(0)), then, otherwise)

    def branch(self, flag: Any, body: Callable[[], None]) -> None:
        with self.ir.InsertionPoint(self.scf.IfOp(self._test("ne", flag, self.constant(0))).then_block):
            body()
            self.scf.YieldOp([])

    def print(self, text: str, integers: list[Any]) -> None:
        self.gpu.PrintfOp(text, integers)

    def assembly(self, text: str, *integers: Any, result: bool = False) -> Any:
        constraints = self.constraints(text, len(integers), result)
        return self.llvm.inline_asm(
            self.i64 if result else None, list(integers), text, constraints, has_side_effects=True
        )

    def repeat(self, count: Any, body: Callable[[Any], None]) -> None:
        loop = self.scf.ForOp(self.constant(0), count, self.constant(1))
        with self.ir.InsertionPoint(loop.body):
            body(loop.induction_variable)
            self.scf.YieldOp([])

    def function(self, symbol: str, types: list[Any], visibility: str) -> Any:
        """A new function of the module, with no body, or None if there is one of that name."""
        if symbol in self.ir.SymbolTable(self.module.operation):
            return None
        with self.ir.InsertionPoint.at_block_begin(self.module.regions[0].blocks[0]):
            return self.func.FuncOp(symbol, (types, []), visibility=visibility)

    def call_symbol(self, symbol: str, operands: list[Any]) -> None:
        self.function(symbol, [operand.type for operand in operands], "private")
        self.func.call([], symbol, operands)

    def define(self, symbol: str, pointers: int, body: Callable[[Code, list[Pointer]], None]) -> None:
        self.function(symbol, [self.pointer] * pointers, "public")
        function = self.ir.SymbolTable(self.module.operation)[symbol]
        if function.is_external:
            function.attributes["sym_visibility"] = self.ir.StringAttr.get("public")
            entry = function.add_entry_block()
            with self.ir.InsertionPoint(entry):
                body(self.inside(entry), list(entry.arguments))
                self.func.ReturnOp([])
