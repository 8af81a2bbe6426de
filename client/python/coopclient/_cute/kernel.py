"""Plans and writes each step as the DSL traces it, and asks coopd for the bundle when the trace ends.

Symbols and the size of scratch are known only then, so a call goes to a small function that is written last.
"""

import contextlib
import functools
import math
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cutlass import cute
from cutlass._mlir import ir
from cutlass.cutlass_dsl import CuTeDSL
from cutlass.memory import SmemAllocator

from .._artifact import Function
from .._core.calls import Invocation, Use
from .._core.code import Pointer, UserFunction
from .._core.contents import Possible
from .._core.decoding import Decode
from .._core.launch import Launch, one_shape
from .._core.program import Layout, Origin, Program
from .._core.rows.kernel import RowStep
from .._core.steps import Step
from .._core.values import Dtype, Items, Misuse, Type, Value
from .._descriptors import ThreadGroup, shape_assembly
from . import numbers
from .arrays import Arrays, Lent
from .code import CuteCode
from .control import Control
from .flow import Flow
from .linking import generic_pointer, linker_version
from .operands import leaves, value_of
from .regions import Names, fetch, last_operation, plain
from .rows import TracedRows
from .tracking import Tracking

_LATE_COUNT = (
    "a later load in the loop leaves slots without a value, which the next turn reads, and the CuTe DSL has "
    "traced that already; give that load an oob_default, or the one before the loop a valid_items too"
)


def target_fields() -> dict[str, Any]:
    arch = CuTeDSL._get_dsl().get_arch_enum()
    return {"arch": f"sm_{arch.major}{arch.minor}", "linker": linker_version()}


@dataclass
class RowLaunch:
    """What `launch_rows` tells the kernel that it is about to have traced. That then names itself here."""

    layout: Mapping[str, Any] | None
    longest: int | None
    tensors: list[str]  # the names of its parameters that are those
    kernel: "Kernel | None" = None


class _RowLaunches(threading.local):
    current: RowLaunch | None = None


row_launches = _RowLaunches()


class Kernel:
    def __init__(self, operation: Any, number: int) -> None:
        self.operation, self.module, self.flow, self.names = operation, operation.parent, Flow(), Names()
        self.unsettled: list[tuple[Any, Callable[[Layout], int]]] = []  # as `Code.settled`
        self._prefix = f"python_cute{number}"
        self._entry = operation.regions[0].blocks[0]
        self._code, self._control = CuteCode(self, self._entry), Control(self.names)
        self._tracking = Tracking(self._code, self.names, self._control)
        self.arrays = Arrays(self._code, self.flow, self._tracking)
        self._program: Program | None = None
        self._forwarders: list[tuple[Invocation, Any]] = []
        self._region: Any = None
        self._trials: list[Any] = []  # of `returned_by`
        self._has_block = False  # until then only arithmetic has been called, which needs none
        self._functions: Mapping[Invocation, Function] | None = None
        self.row_launch = asked = row_launches.current
        self.rows = TracedRows(self.names, asked and asked.layout, asked and asked.longest)  # type: ignore[arg-type]
        if asked:
            asked.kernel = self

    def name_of(self, tensor: Any) -> str | None:
        """Of one of a row kernel's parameters."""
        tensors = [each for each in fetch(self._entry.arguments) if str(each.type).startswith("!cute.memref")]
        root, names = self.names.only_root(plain(tensor)), self.row_launch.tensors if self.row_launch else []
        return names[tensors.index(root)] if len(tensors) == len(names) and root in tensors else None

    def any_launch(self) -> Launch:
        self._program = self._program or Program(Launch((1, 1, 1), None, numbers.parse_dtype), self._prefix)
        return self._program.launch

    @contextlib.contextmanager
    def writing_with(self, code: CuteCode) -> Iterator[None]:
        """While a function of the user's is traced, which may do arithmetic."""
        outer, self._code = self._code, code
        try:
            yield
        finally:
            self._code = outer

    def returned_by(self, function: UserFunction, dtypes: Sequence[Dtype], captured: list[Value]) -> Type:
        """It is traced once for this alone."""
        trial = self._code.function(f"{self._prefix}_trial", [], "private")
        entry = trial.add_entry_block()
        try:
            with ir.InsertionPoint(entry):
                code = CuteCode(self, entry)
                arguments = [code.read(code.room_for(each), each) for each in dtypes]
                return code.invoke(Use(function, tuple(dtypes), dtypes[0]), arguments, captured).type
        finally:
            self._trials.append(trial)
            trial.attributes["sym_name"] = ir.StringAttr.get(f"{self._prefix}_trial{len(self._trials)}")

    def launch(self, group: ThreadGroup, origin: Origin) -> Launch:
        if self.row_launch:
            raise Misuse("coopd chooses the block of a kernel on rows, so that has no other group")
        known = self._program.launch if self._program and self._has_block else None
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
        self._program.launch, self._has_block = launch, True
        return launch

    def call(
        self,
        plan: Callable[[Mapping[str, Value]], Step],
        lent: Lent,
        captured: Mapping[str, Value],
        origin: Origin,
        convert: Callable[[Any], Value] = value_of,
    ) -> list[Value]:
        def check(name: str, later: Possible) -> None:
            try:
                again = plan(given | {name: replace(given[name], contents=given[name].contents | later)})
            except Misuse as fault:
                raise origin.misuse(fault) from None
            if again.reads_counts != step.reads_counts:
                raise origin.misuse(_LATE_COUNT)
            if _algorithms(again) != _algorithms(step):
                raise origin.misuse(
                    'the loop stripes its items later on; pass algorithm="striped" or "direct"'
                )

        given = {
            name: replace(convert(each), varies=self._control.agreement(leaves(each)) % 32 != 0)
            for name, each in lent.arguments.items()
        }
        for name, array in lent.tracked.items():
            given[name] = replace(
                given[name], contents=self._tracking.contents(array, functools.partial(check, name))
            )
        step = plan(given)
        results = self.write(step, {**captured, **given}, origin)
        for name, after in step.updates.items():
            if name in lent.tracked:
                self._tracking.update(lent.tracked[name], after if lent.kinds[name] == "output" else None)
        return results

    def write(self, step: Step, given: Mapping[str, Value], origin: Origin) -> list[Value]:
        assert self._program
        step.together = self._control.together()
        self._program.add(step, origin)
        if isinstance(step, RowStep):
            self.rows.add(step, given, origin)
        else:
            self._program.judge(step, **target_fields())
        results = self._program.write(self._code, step, given, origin)
        if isinstance(step, RowStep):
            self.rows.note_results(step, results)
        agreement = step.agreement(self._program.launch)
        if step.is_pure:
            operands = [
                leaf for each in given.values() if isinstance(each.type, Dtype) for leaf in leaves(each.held)
            ]
            agreement = math.gcd(agreement, self._control.agreement(operands))
        for index, result in enumerate(results):
            if isinstance(result.type, Items):
                result.held.room.is_decoded = isinstance(step, Decode)
                self.flow.note_made(result.held.pointer, origin)
                self._tracking.made(plain(result.held.pointer), result.count, step.made[index])
            else:
                self._control.results |= dict.fromkeys(leaves(result.held), agreement)
        return results

    def region(self) -> Pointer:
        if self._region is None:
            with ir.InsertionPoint.at_block_begin(self._entry):
                self._region = self._code.llvm.mlir_zero(self._code.pointer)
        return self._region

    def forward(self, code: CuteCode, call: Invocation, operands: list[Any]) -> None:
        if self._functions:
            code.call_symbol(self._functions[call].symbol, operands)
            return
        operands = [self.region(), *operands] if call.storage else operands
        symbol = f"{self._prefix}_call{len(self._forwarders)}"
        self._forwarders.append(
            (call, code.function(symbol, [operand.type for operand in operands], "private"))
        )
        code.call_symbol(symbol, operands)

    def finish_rows(self) -> Mapping[str, Any]:
        """Returns the manifest's launch."""
        assert self._program
        if re.search(r", smem[,>]", str(self.operation)):
            fault = "the kernel's shared memory holds its rows, so it cannot allocate any of its own"
            raise self.rows.kernel.start.origin.misuse(fault)
        self._complete(self._program, self.rows.prepare(self._program))
        assert self._program.bundle
        manifest, self._functions = self._program.bundle.manifest, self._program.functions
        self.rows.write(self._code, self._entry, manifest)
        for name, shape in (("maxntid", "block_dim"), ("cluster_dim", "cluster_dim")):
            if sizes := manifest["launch"][shape]:
                self.operation.attributes[f"nvvm.{name}"] = ir.DenseI32ArrayAttr.get(sizes)
        launch: Mapping[str, Any] = manifest["launch"]
        if "resident_blocks" in launch:
            i32 = ir.IntegerType.get_signless(32)
            self.operation.attributes["nvvm.minctasm"] = ir.IntegerAttr.get(i32, launch["resident_blocks"])
        return launch

    def finish(self) -> None:
        if self._program and not self._functions:
            self._complete(self._program, {})
        elif not self._program:
            self.flow.check()
        for trial in self._trials:
            trial.operation.erase()

    def _complete(self, program: Program, fields: Mapping[str, Any]) -> None:
        self.flow.check()
        self._tracking.finish(self._entry)
        if self._tracking.has_late_count:
            raise next(iter(program.origins.values())).misuse(_LATE_COUNT)
        program.compile(**target_fields(), **fields)
        layout = program.lay_out()
        program.check_fits(layout.scratch, program.shared_bytes)
        self._write_ends(program, layout)
        self._write_forwarders(layout)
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

    def _write_ends(self, program: Program, layout: Layout) -> None:
        code, scratch, traced = self._code, layout.scratch, self._region
        with ir.InsertionPoint.at_block_begin(self._entry):
            if scratch.size:
                # The DSL then counts it among the launch's shared memory.
                self._region = generic_pointer(SmemAllocator().allocate(scratch.size, scratch.alignment))
            for roll_call in program.roll_calls.values():
                roll_call.open(code)
        if scratch.size and traced is not None:
            traced.replace_all_uses_with(self._region)
        with ir.InsertionPoint(last_operation(self._entry)):
            for roll_call in program.roll_calls.values():
                roll_call.close(code)
        for placeholder, number in self.unsettled:
            with ir.InsertionPoint(placeholder.owner):
                placeholder.replace_all_uses_with(code.constant(number(layout)))

    def _write_forwarders(self, layout: Layout) -> None:
        code = self._code
        for call, forwarder in self._forwarders:
            entry = forwarder.add_entry_block()
            with ir.InsertionPoint(entry):
                operands = list(entry.arguments)
                region = operands.pop(0) if call.storage else None
                if call in layout.scratch.offsets:
                    operands.insert(0, code.offset(region, code.constant(layout.scratch.offsets[call])))
                code.call_symbol(layout.functions[call].symbol, operands)
                code.func.ReturnOp([])


def _algorithms(step: Step) -> list[Any]:
    return [call.request.get("algorithm") for call in step.calls]
