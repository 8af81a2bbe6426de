"""Turns all of a kernel's calls into one request, and puts calls of the answer in their place."""

import collections
import hashlib
import math
import warnings
from typing import Any

from .._core.program import Origin, Program
from .._core.steps import Launch, one_shape
from .._core.values import Items, Misuse, Value
from .._descriptors import shape_assembly, trap_unless
from .._errors import KernelWarning
from . import choice, closures, shared_memory
from .backend import Backend, Needs
from .builder import Builder, drop_unused, replace_statements
from .constants import Constants, NeedsArguments
from .control import Control
from .ends import Epilogue, Prologue
from .helpers import inline_helpers, refuse_star_arguments
from .operators import Operators
from .probe import Probe
from .sites import Site, find_sites, fold_sizes, return_filled, stated_shapes
from .specialisation import NeedsConstants, Specialisation
from .stale import refuse_stale_reads
from .tracking import Tracking
from .views import Views
from .writer import Planned, Writer, write

# How many device functions of each name have been compiled on their own.
_namesakes: collections.Counter[str] = collections.Counter()


def prepare_function(backend: Backend, state: Any) -> None:
    """For a function that `mentions_coop`, before the compiler's passes refuse or inline what it calls."""
    try:
        closures.lift(backend, state.func_ir, lambda: Constants(backend, state.func_ir))
        refuse_star_arguments(backend, state.func_ir)
    except Misuse as fault:
        raise backend.errors.TypingError(str(fault), loc=fault.place) from None


def plan_function(backend: Backend, state: Any) -> None:
    """Rewrites `state.func_ir`, of a function that `mentions_coop`."""
    try:
        inline_helpers(backend, state)
        closures.resolve(backend, state.func_ir)
        if marked := choice.Choice.of(state.func_id.func):
            choice.rewrite(backend, state.func_ir, marked)
        _Planner(backend, state).run()
    except Misuse as fault:
        raise backend.errors.TypingError(str(fault), loc=fault.place or state.func_ir.loc) from None
    state.func_ir._definitions = backend.ir_utils.build_definitions(state.func_ir.blocks)


class _Planner:
    def __init__(self, backend: Backend, state: Any) -> None:
        self._backend, self._state, self._func_ir = backend, state, state.func_ir
        self._special = Specialisation.of(state.func_id.func)
        self._entry = self._func_ir.blocks[min(self._func_ir.blocks)]

    def run(self) -> None:
        backend, state = self._backend, self._state
        return_filled(backend, self._func_ir, Constants(backend, self._func_ir))
        sites = self._read()
        if not sites and not self._has_shape:
            drop_unused(backend, self._func_ir.blocks, self._constants.is_constant)
            return
        probe = Probe(backend, state, self._constants, sites, self._launch)
        sites += probe.run()
        control = Control(backend, self._func_ir, self._constants, sites, self._launch)
        refuse_stale_reads(backend, self._func_ir, control.graph, sites)
        tracking = Tracking(backend, self._func_ir, self._constants, control, sites)
        sites = [site for site in sites if site.step]

        program, operators = Program(self._launch, self._symbol_prefix()), Operators(backend, state)
        for site in sites:
            control.describe(site, backend.is_kernel(state))
            self._add(program, operators, site)
        major, minor = backend.compute_capability(state)
        program.compile(arch=f"sm_{major}{minor}", format=backend.code_format(state))
        planned = Planned(
            program,
            program.lay_out(),
            operators,
            self._needs(program),
            tracking.has_headers,
            bool(self._special),
        )
        self._rewrite(sites, planned, tracking, Views(backend, self._func_ir, self._constants, probe.typemap))

    def _read(self) -> list[Site]:
        """Finds the launch and the sites, specialising on the arguments that must be constants."""
        backend, types = self._backend, self._backend.types
        fixed = dict(self._special.arguments) if self._special else {}
        fixed |= {
            index: kind.literal_value
            for index, kind in enumerate(self._state.args)
            if isinstance(kind, types.IntegerLiteral | types.BooleanLiteral)
        }
        numbers = {
            index
            for index, kind in enumerate(self._state.args)
            if isinstance(kind, types.Integer | types.Boolean)
        }
        while True:
            self._fix({index: value for index, value in fixed.items() if index in numbers})
            may_fix = frozenset(numbers - fixed.keys() if backend.is_kernel(self._state) else ())
            try:
                self._constants = Constants(backend, self._func_ir, may_fix, strict=True)
                self._launch = self._find_launch()
                self._constants = Constants(backend, self._func_ir, may_fix, self._launch, strict=True)
                fold_sizes(backend, self._func_ir, self._constants)
                return find_sites(backend, self._constants, self._launch)
            except NeedsArguments as need:
                positions = need.positions
            fixed |= self._specialise(positions)

    def _specialise(self, positions: frozenset[int]) -> dict[int, Any]:
        if not self._special:
            return self._backend.specialise(self._state, positions)
        raise NeedsConstants(positions)

    def _fix(self, arguments: dict[int, Any]) -> None:
        ir = self._backend.ir
        for statement in self._entry.find_insts(ir.Assign):
            if isinstance(statement.value, ir.Arg) and statement.value.index in arguments:
                value = arguments[statement.value.index]
                statement.value = ir.Const(value.item() if hasattr(value, "item") else value, statement.loc)

    def _find_launch(self) -> Launch:
        backend, special = self._backend, self._special
        stated = list(stated_shapes(self._constants))
        blocks = [(block, place) for block, _, _, place in stated]
        clusters = [(cluster, place) for _, cluster, kind, place in stated if kind == "cluster"]
        self._has_shape = bool(stated)
        if not stated:
            return Launch((1, 1, 1), None, backend.parse_dtype)
        is_stated = bool(
            one_shape("block_dim", blocks, None)
            and (not clusters or one_shape("cluster_dim", clusters, None))
        )
        launched = (
            (special.block, special.cluster) if special else backend.launch_shapes(self._state, is_stated)
        )
        block, cluster = (
            one_shape("block_dim", blocks, launched[0]),
            one_shape("cluster_dim", clusters, launched[1]),
        )
        if block is None:
            raise Misuse(
                "the block's shape is not known, as no launch caused this compile; state it, as in "
                "coop.this_block(block_dim=128)",
                blocks[0][1],
            )
        if special:
            special.cluster = cluster
        flags = self._state.flags
        return Launch(block, cluster, backend.parse_dtype, flags.debuginfo and not flags.dbg_directives_only)

    def _symbol_prefix(self) -> str:
        name = self._state.func_id.func_qualname
        prefix = f"python_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
        if self._backend.is_kernel(self._state):
            return prefix
        # Several of these can meet in one kernel.
        _namesakes[name] += 1
        return f"{prefix}_d{_namesakes[name]}"

    def _add(self, program: Program, operators: Operators, site: Site) -> None:
        backend, step = self._backend, site.step
        assert step
        program.add(step, site.origin, backend.is_kernel(self._state))
        for use in step.uses:
            arguments = [backend.numba_type(each) for each in use.arguments]  # type: ignore[arg-type]
            try:
                captured = [self._captured_type(site, name) for name in use.function.captured]
                use.check(operators.resolve(use.function, arguments, captured, use.returns).returns)
            except Misuse as fault:
                raise site.origin.misuse(fault) from None

    def _captured_type(self, site: Site, name: str) -> Any:
        value = site.values[name]
        if not isinstance(value.type, Items):
            return self._backend.types.unliteral(site.types[name])
        if value.dtype.fields:
            raise Misuse("an operator cannot read a ThreadData of tuples")
        return self._backend.numba_type(value.type)

    def _needs(self, program: Program) -> Needs:
        backend, bundle, launch = self._backend, program.bundle, self._launch
        # coop.jit has set its bounds already.
        threads = math.prod(launch.block) if self._has_shape and not self._special else None
        needs = Needs(threads, program.max_registers, launch.cluster)
        needs.link = [path for call in program.origins if call.declared for path in call.declared.files]
        if bundle and program.request:
            needs.link.append(backend.linkable(bundle.data, bundle.format))
            # For the key of a cached kernel: this one, or one that calls it.
            if self._special:
                self._special.request, self._special.bundle = program.request, bundle
            elif not backend.is_kernel(self._state):
                vars(self._state.func_id.func)["coop_answers"] = bundle.manifest["sha256"]
        if bundle and bundle.format == "ptx" and self._state.flags.dbg_directives_only:
            place = self._func_ir.loc
            message = (
                "with lineinfo=True this compiler cannot inline coop's primitives, so the kernel may take "
                "several times as long; profile it without, or under numba-cuda-mlir"
            )
            warnings.warn_explicit(message, KernelWarning, place.filename, place.line)
        backend.bound(self._state, needs)
        return needs

    def _prologue(self, planned: Planned) -> tuple[Builder, list[Any]]:
        """Also returns the region of scratch, if there is one."""
        backend, scratch, special = self._backend, planned.layout.scratch, self._special
        # coop.jit launches a form only with its own shape.
        checks = [shape_assembly(self._launch.block)] if self._has_shape and not special else []
        is_dynamic = shared_memory.is_dynamic(backend, self._constants, planned.program, scratch)
        if is_dynamic and special:
            special.shared = scratch.size
        elif is_dynamic:
            planned.needs.link += backend.reserve_dynamic_shared(self._state, scratch.size)
            checks.append(trap_unless("dynamic_smem_size", "ge", scratch.size))
        builder = Builder(backend, self._entry.scope, self._func_ir.loc)
        region = []
        if scratch.size:
            size = 0 if is_dynamic else scratch.size
            region = [
                builder.call(
                    builder.cuda("shared.array"), size, backend.types.uint8, alignment=scratch.alignment
                )
            ]
        builder.call(write, Writer(backend, planned, Prologue(checks, planned.program), self._whole), *region)
        return builder, region

    @property
    def _whole(self) -> Origin:
        return Origin("the kernel", self._func_ir.loc, self._func_ir.loc.line)

    def _rewrite(self, sites: list[Site], planned: Planned, tracking: Tracking, views: Views) -> None:
        backend, blocks = self._backend, self._func_ir.blocks
        prologue, region = self._prologue(planned)
        builders: dict[int, Builder] = {}
        replaced = {id(site.statement) for site in sites}

        def before(statement: Any) -> Builder:
            return builders.setdefault(id(statement), Builder(backend, self._entry.scope, statement.loc))

        statements = {id(each): each for block in blocks.values() for each in block.body}
        for statement, step, arrays in tracking.steps():
            values = {name: Value("a ThreadData") for name in arrays}
            before(statement).call(
                write, Writer(backend, planned, step, self._whole, values), *arrays.values()
            )
        for block in blocks.values() if planned.program.roll_calls else ():
            if isinstance(block.terminator, backend.ir.Return):
                writer = Writer(backend, planned, Epilogue(planned.program), self._whole)
                before(block.terminator).call(write, writer, *region)
        for site in sites:
            assert site.step
            picks, variables, values = views.picks_of(site, before)
            users = (*site.step.calls, *site.step.reservations)
            scratch = region if any(user in planned.layout.scratch.offsets for user in users) else []
            writer = Writer(backend, planned, site.step, site.origin, site.values | values, picks)
            builder = before(site.statement)
            value = builder.call(write, writer, *site.variables.values(), *variables, *scratch)
            if isinstance(site.statement, backend.ir.Assign):
                builder.assign(value, site.statement.target)
        replace_statements(
            blocks,
            {
                key: each.statements + [statements[key]] * (key not in replaced)
                for key, each in builders.items()
            },
        )
        drop_unused(backend, blocks, self._constants.is_constant)
        self._entry.body[:0] = prologue.statements
