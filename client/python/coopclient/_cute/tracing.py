"""Plans and writes each call as the DSL traces it, and asks coopd for the bundle when the trace ends.

Symbols and the size of scratch are known only then, so a call goes to a small function that is written last.
"""

import contextlib
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from cutlass import cute
from cutlass._mlir import ir
from cutlass.cutlass_dsl import CuTeDSL
from cutlass.memory import SmemAllocator

from .._core import functions
from .._core.calls import Invocation
from .._core.composites import plan_collective
from .._core.declared import DeclaredCall
from .._core.program import Origin, Program
from .._core.queries import Query, nested, static_count
from .._core.steps import Launch, Step, one_shape
from .._core.thread_data import Element
from .._core.values import Items, Misuse, Value
from .._declared import Primitive
from .._descriptors import (
    TRACERS,
    TempStorage,
    ThreadGroup,
    positive,
    power_of_two,
    shape_assembly,
)
from .._errors import KernelWarning, RequestError
from . import numbers
from .arguments import constant, settle_by_assignment, settle_by_call, user_function
from .code import CuteCode
from .flow import Flow
from .fragment import Fragment, Room
from .linking import generic_pointer, linker_version
from .operands import is_in_registers, public, value_of

_PACKAGE = str(Path(__file__).parents[1])
# Traces nest, and one that fails never says so. This many of a thread's are remembered.
_MOST_TRACES = 8


class _Traces(threading.local):
    def __init__(self) -> None:
        self.kernels: dict[Any, list[Kernel]] = {}  # by MLIR's context


_traces = _Traces()


def target_fields() -> dict[str, Any]:
    arch = CuTeDSL._get_dsl().get_arch_enum()
    return {"arch": f"sm_{arch.major}{arch.minor}", "linker": linker_version()}


def _refusal(fault: Misuse) -> RequestError:
    return RequestError("{} ({}, line {})".format(fault, *fault.place), "bad_argument")


@contextlib.contextmanager
def _called(name: str) -> Iterator[Origin]:
    """Reports a fault at the user's line."""
    frame: Any = sys._getframe()
    while frame.f_code.co_filename.startswith((_PACKAGE, contextlib.__file__)):
        frame = frame.f_back
    origin = Origin(name, (frame.f_code.co_filename, frame.f_lineno))
    try:
        yield origin
    except Misuse as fault:
        raise _refusal(fault if fault.place else origin.misuse(fault)) from None


class Kernel:
    def __init__(self, operation: Any, number: int) -> None:
        self.operation, self.module, self.flow = operation, operation.parent, Flow()
        self._prefix = f"python_cute{number}"
        self._entry = operation.regions[0].blocks[0]
        self._code = CuteCode(self, self._entry)
        self._program: Program | None = None
        self._forwarders: list[tuple[Invocation, Any]] = []
        self._region: Any = None

    def thread_data(self, count: Any, dtype: Any, alignment: Any) -> Fragment:
        with _called("coop.ThreadData") as origin:
            room = Room(positive("items_per_thread", constant("items_per_thread", count)), None)
            pointer = self._code.allocate(1, max(power_of_two("alignment", alignment or 8), 8))
            room.allocation = pointer.owner
            if dtype is not None:
                room.settle(numbers.parse_dtype(dtype))
            self.flow.note_made(pointer, origin)
            return Fragment(pointer, room)

    def element(self, items: Fragment, index: Any, *assigned: Any) -> Any:
        with _called("coop.ThreadData"):
            given = {
                name: value_of(each)
                for name, each in zip(("index", "value"), (index, *assigned), strict=False)
            }
            if assigned:
                settle_by_assignment(items.room, given["value"])
            given["items"] = value_of(items)
            return _returned(Element(given).write(self._code, given))

    def assign_all(self, items: Fragment, values: Any) -> None:
        with _called("coop.ThreadData.store"):
            if cute.size(values.shape) != len(items):
                raise Misuse(f"it has {len(items)} items, but is given {cute.size(values.shape)}")
        for index in range(len(items)):
            items[index] = values[index]

    def query(self, group: ThreadGroup, method: str, options: Mapping[str, Any]) -> Any:
        with _called(f"coop.ThreadGroup.{method}") as origin:
            launch = self._launch(group, origin)
            step = Query(group, method, options, launch)
            if method == "count" and (groups := nested(group, options["level"]))[1].kind != "grid":
                return static_count(*groups, launch)
            return _returned(self._write(step, {}, origin))

    def collective(
        self, collective: functions.Collective, positional: Sequence[Any], named: Mapping[str, Any]
    ) -> Any:
        with _called(f"coop.{collective.name}") as origin:
            bound = collective.bind(positional, named, lambda given: given is None)
            constants: dict[str, Any] = {}
            given: dict[str, Value] = {}
            for name, argument in bound.items():
                kind = collective.arguments[name].kind
                if kind == "function" and not isinstance(argument, str):
                    constants[name] = user_function(name, argument, given)
                elif kind in functions.CONSTANT_KINDS:
                    constants[name] = constant(name, argument, kind)
            arguments = {name: each for name, each in bound.items() if name not in constants}
            written = [name for name in arguments if collective.arguments[name].kind == "output"]
            with self._in_thread_data(
                arguments,
                written,
                [name for name in arguments if collective.arguments[name].kind == "memory"],
            ):
                settle_by_call(collective, constants, arguments)
                given |= {name: value_of(argument) for name, argument in arguments.items()}
                launch = self._launch(constants["group"], origin)
                results = self._write(plan_collective(collective, constants, given, launch), given, origin)
            return bound[collective.filled] if collective.filled else _returned(results)

    def declared(self, primitive: Primitive, positional: Sequence[Any], named: Mapping[str, Any]) -> None:
        with _called(primitive.name) as origin:
            function = primitive.function
            arguments = functions.bind(primitive.signature, positional, named, lambda given: given is None)
            storage = arguments.pop("storage") if isinstance(arguments.get("storage"), TempStorage) else None
            written = [param.name for param in function.params if param.direction != "in" and param.count]
            launch = self._launch(primitive._group, origin)
            with self._in_thread_data(
                arguments, written, [param.name for param in function.params if not param.count]
            ):
                given = {name: value_of(argument) for name, argument in arguments.items()}
                self._write(DeclaredCall(primitive, storage, given, launch), given, origin)

    @contextlib.contextmanager
    def _in_thread_data(
        self, arguments: dict[str, Any], written: list[str], memory: list[str]
    ) -> Iterator[None]:
        """Register tensors may have any layout, so a call gets copies of them. The compiler removes those."""
        tensors = {
            name: given for name, given in arguments.items() if is_in_registers(given) and name not in memory
        }
        for name, tensor in tensors.items():
            if name in written and isinstance(tensor, cute.TensorSSA):
                raise Misuse(f"{name} is written to, so it must be a coop.ThreadData or a register tensor")
            arguments[name] = self.thread_data(cute.size(tensor.shape), tensor.element_type, None)
            self.assign_all(arguments[name], tensor)
        yield
        for name in tensors.keys() & written:
            for index, item in enumerate(arguments[name]):
                tensors[name][index] = item

    def _launch(self, group: ThreadGroup, origin: Origin) -> Launch:
        known = self._program.launch if self._program else None
        facts = cute._get_launch_facts()
        block = one_shape(
            "block_dim", [(group.block_dim, origin.place)], known.block if known else facts.exact_block_dim
        )
        cluster = one_shape(
            "cluster_dim",
            [(group.cluster_dim, origin.place)],
            facts.exact_cluster_dim or (known.cluster if known else None),
        )
        if block is None:
            raise Misuse(
                "the block's shape is known only at run time; state it, as in coop.this_block(block_dim=128)"
            )
        if known is None and facts.exact_block_dim is None:
            with ir.InsertionPoint.at_block_begin(self._entry):
                self._code.assembly(shape_assembly(block))
        launch = Launch(block, cluster, numbers.parse_dtype)
        self._program = self._program or Program(launch, self._prefix)
        self._program.launch = launch
        return launch

    def _write(self, step: Step, given: Mapping[str, Value], origin: Origin) -> list[Value]:
        assert self._program
        self._program.add(step, origin)
        self._program.judge(step, **target_fields())
        for message in dict.fromkeys(step.warnings):
            warnings.warn_explicit(f"{origin.name}: {message}", KernelWarning, *origin.place)
        results = step.write(self._code, given)
        for result in results:
            if isinstance(result.type, Items):
                self.flow.note_made(result.held.pointer, origin)
        return results

    def forward(self, code: CuteCode, call: Invocation, operands: list[Any]) -> None:
        if call.storage:
            if self._region is None:
                with ir.InsertionPoint.at_block_begin(self._entry):
                    self._region = code.llvm.mlir_zero(code.pointer)
            operands = [self._region, *operands]
        symbol = f"{self._prefix}_call{len(self._forwarders)}"
        self._forwarders.append(
            (call, code.function(symbol, [operand.type for operand in operands], "private"))
        )
        code.call_symbol(symbol, operands)

    def finish(self) -> None:
        self.flow.check()
        program, code = self._program, self._code
        if program is None:
            return
        program.compile(**target_fields())
        scratch = program.lay_out_scratch()
        if scratch.size:
            # The DSL then counts it among the launch's shared memory.
            with ir.InsertionPoint.at_block_begin(self._entry):
                self._region.replace_all_uses_with(
                    generic_pointer(SmemAllocator().allocate(scratch.size, scratch.alignment))
                )
        for call, forwarder in self._forwarders:
            entry = forwarder.add_entry_block()
            with ir.InsertionPoint(entry):
                operands = list(entry.arguments)
                region = operands.pop(0) if call.storage else None
                if call in scratch.offsets:
                    operands.insert(0, code.offset(region, code.constant(scratch.offsets[call])))
                code.call_symbol(program.functions[call].symbol, operands)
                code.func.ReturnOp([])
        # A path depends only on the code, so the DSL's own cache keeps working.
        attributes = self.module.attributes
        paths = (
            {each.value for each in attributes["link-libraries"]} if "link-libraries" in attributes else set()
        )
        paths |= {str(artifact.save()) for artifact in program.artifacts}
        if paths:
            attributes["link-libraries"] = ir.ArrayAttr.get(
                [ir.StringAttr.get(path) for path in sorted(paths)]
            )


def _returned(results: list[Value]) -> Any:
    return tuple(map(public, results)) if len(results) > 1 else next(map(public, results), None)


def _current_kernel() -> Kernel | None:
    context = ir.Context.current
    if context is None:
        return None
    operation = ir.InsertionPoint.current.block.owner.operation
    while operation.parent is not None and operation.parent.name != "gpu.module":
        operation = operation.parent
    if operation.parent is None:
        return None
    kernels = _traces.kernels.setdefault(context, [])
    for earlier in list(_traces.kernels)[:-_MOST_TRACES]:
        del _traces.kernels[earlier]
    # Any other function is an operator, of the last kernel.
    if operation.name != "func.func" and not (kernels and kernels[-1].operation == operation):
        kernels.append(Kernel(operation, len(kernels)))
    return kernels[-1] if kernels else None


def _finish_trace(_dsl: Any, module: Any, _name: str) -> None:
    for kernel in _traces.kernels.pop(module.context, ()):
        try:
            with kernel.operation.location:
                kernel.finish()
        except Misuse as fault:
            raise _refusal(fault) from None


CuTeDSL._get_dsl().register_trace_finalize_hook(_finish_trace)
TRACERS.append(_current_kernel)
