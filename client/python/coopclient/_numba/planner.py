"""Turns all of a kernel's calls into one request, and puts calls of the answer in their place."""

import collections
import hashlib
import math
import warnings
from typing import Any

from .._core.launch import Launch, one_shape
from .._core.program import Origin, Program
from .._core.rows.fits import WrongShape
from .._core.rows.kernel import RowKernel, RowStep
from .._core.values import Misuse, Value
from .._descriptors import RowGroup, shape_assembly, shape_of, this_row, trap_unless
from .._errors import KernelWarning
from . import arithmetic, choice, closures, row_flow, shared_memory
from .alignment import alignable
from .arithmetic import astype
from .backend import Backend, Needs
from .builder import Builder, drop_unused, replace_statements
from .constants import Constants, NeedsArguments, is_among
from .control import Control
from .dry_run import DryRun
from .ends import Epilogue, Prologue
from .helpers import inline_helpers, refuse_star_arguments
from .numbers import Weakness
from .operators import Operators
from .row_loop import loop_over_rows
from .row_sites import MATH, RowContext, RowReader
from .sites import Site, find_sites, fold_sizes, return_filled, stated_shapes
from .specialisation import ON_ROWS, Needed, NeedsConstants, Specialisation, wrong_launch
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
    except WrongShape:
        raise
    except Misuse as fault:
        raise backend.errors.TypingError(str(fault), loc=fault.place or state.func_ir.loc) from None
    state.func_ir._definitions = backend.ir_utils.build_definitions(state.func_ir.blocks)


class _Planner:
    def __init__(self, backend: Backend, state: Any) -> None:
        self._backend, self._state, self._func_ir = backend, state, state.func_ir
        self._special = Specialisation.of(state.func_id.func)
        self._entry = self._func_ir.blocks[min(self._func_ir.blocks)]
        self._marks = vars(state.func_id.func)
        self._rows = RowKernel(self._special.row_layout if self._special else None)
        self._operators = Operators(backend, state)
        self._operators.narrows = "coop_weak" in self._marks

    def run(self) -> None:
        backend, state = self._backend, self._state
        return_filled(backend, self._func_ir, constants := Constants(backend, self._func_ir))
        arithmetic.unbind_astype(backend, self._func_ir, constants)
        sites = self._read()
        if not sites and not self._has_shape:
            drop_unused(backend, self._func_ir.blocks, self._constants.is_constant)
            return
        dry_run = DryRun(backend, state, self._constants, sites, self._launch)
        sites += dry_run.run()
        if not self._operators.narrows and any(site.step and site.step.is_pure for site in sites):
            # Only types have shown that the kernel does arithmetic on items.
            self._operators.narrows = True
            dry_run = DryRun(backend, state, self._constants, sites := self._read(), self._launch)
            sites += dry_run.run()
        arithmetic.settle(backend, self._func_ir, sites)
        if not any(site.step for site in sites) and not self._has_shape:
            drop_unused(backend, self._func_ir.blocks, self._constants.is_constant)
            return
        control = Control(backend, self._func_ir, self._constants, sites, self._launch)
        refuse_stale_reads(backend, self._func_ir, control.graph, sites)
        tracking = Tracking(backend, self._func_ir, self._constants, control, sites)
        sites = [site for site in sites if site.step]

        program, operators = Program(self._launch, self._symbol_prefix()), self._operators
        for site in sites:
            control.describe(site, backend.is_kernel(state))
            self._add(program, site)
        major, minor = backend.compute_capability(state)
        fields = {"arch": f"sm_{major}{minor}", "format": backend.code_format(state)}
        if self._rows.start:
            row_flow.find_sources(backend, self._func_ir, control.graph, sites)
            fields |= self._rows.prepare(program, row_flow.order_of(self._func_ir, control, sites))
        # Only a target with a suffix has the instructions, and both Numbas link for that of the GPU at hand.
        if major >= 10 and self._special and program.has_block_scaled_floats:
            fields["arch"] += "a"
        program.compile(**fields)
        if self._rows.start:
            self._take_layout(program)
        planned = Planned(
            program,
            program.lay_out(),
            operators,
            self._needs(program),
            tracking.has_headers,
            bool(self._special),
        )
        self._rewrite(
            sites, planned, tracking, Views(backend, self._func_ir, self._constants, dry_run.typemap)
        )

    def _take_layout(self, program: Program) -> None:
        assert program.bundle and self._special
        special, self._rows.manifest = self._special, program.bundle.manifest
        launch = program.bundle.manifest["launch"]
        special.block, special.cluster = (
            shape_of(launch["block_dim"]),
            launch["cluster_dim"] and shape_of(launch["cluster_dim"]),
        )
        special.shared, special.rows_per_block = launch["shared_bytes"], launch["rows_per_block"]
        special.lead = self._rows.start.lead.name
        for array, extents in (step.extents for step in self._rows.steps if step.extents):
            if special.extents.setdefault(array.name, extents) != extents:
                raise Misuse(f"{self._func_ir.arg_names[array.name]} is stored to with two different shapes")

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
                return self._find_sites()
            except NeedsArguments as need:
                positions = need.positions
            fixed |= self._specialise(positions)

    def _find_sites(self) -> list[Site]:
        backend, constants, special = self._backend, self._constants, self._special
        context = RowContext(self._rows, self._operators, special.arguments if special else {})

        def reader_of(statement: Any) -> RowReader:
            return RowReader(backend, constants, statement, self._launch, context)

        sites = find_sites(constants, reader_of)
        for block in self._func_ir.blocks.values() if context.positions else ():
            for each in block.find_insts(backend.ir.Assign):
                is_member = constants.op(each.value) == "getattr" and each.value.attr in ("index", "length")
                if is_member and isinstance(constants.value(each.value.value), RowGroup):
                    sites.append(reader_of(each).member(each.value.attr))
        self._operators.narrows |= any(
            is_among(callee, (this_row, astype, *MATH)) for _, _, callee in constants.calls()
        )
        sites += arithmetic.operator_sites(
            backend, self._func_ir, constants, self._rows, self._operators.narrows
        )
        if special:
            self._find_layouts(sites, context, special)
        if self._operators.narrows:
            weakness = Weakness(constants, self._weak_arguments(), self._marks.get("coop_weak", frozenset()))
            for site in sites:
                site.weak = frozenset(name for name, each in site.variables.items() if weakness.of(each))
        return sites

    def _find_layouts(self, sites: list[Site], context: RowContext, special: Specialisation) -> None:
        """Has the form compiled for how the arrays lie that it loads and stores."""
        kinds = self._state.args
        tiles = list(alignable(self._backend, self._constants, sites, kinds))
        arrays = {each for each in context.positions if isinstance(kinds[each], self._backend.types.Array)}
        if missing := (arrays | {position for _, _, position in tiles}) - special.arguments.keys():
            raise NeedsConstants(Needed(frozenset(missing), context.lead if context.lead in arrays else None))
        for site, name, position in tiles:
            site.aligned = frozenset([name] if special.arguments[position] else [])

    def _weak_arguments(self) -> frozenset[int]:
        if self._special:
            return self._special.weak
        pythons = (
            (self._backend.types.int64, self._backend.types.float64) if "coop_weak" not in self._marks else ()
        )
        return frozenset(place for place, kind in enumerate(self._state.args) if kind in pythons)

    def _specialise(self, positions: frozenset[int]) -> dict[int, Any]:
        if not self._special:
            return self._backend.specialise(self._state, positions)
        raise NeedsConstants(Needed(positions))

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
        flags = self._state.flags
        debug = flags.debuginfo and not flags.dbg_directives_only
        self._check_kind_of_launch([place for _, place in blocks])
        if not stated:
            return Launch((1, 1, 1), None, backend.parse_dtype, debug)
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
        return Launch(block, cluster, backend.parse_dtype, debug)

    def _check_kind_of_launch(self, groups: list[Any]) -> None:
        """`groups` are the places of the calls on any other group than a row."""
        rows = [statement.loc for _, statement, callee in self._constants.calls() if callee is this_row]
        name, special = self._state.func_id.func.__name__, self._special
        if rows and not special:
            raise Misuse(
                "coop.this_row: coopd chooses the launch, so it is only for a kernel of coop.jit", rows[0]
            )
        if rows and groups:
            raise Misuse("coopd chooses the block of a kernel on rows, so that has no other group", groups[0])
        if special and bool(rows) != (special.block == ON_ROWS):
            raise wrong_launch(name, on_rows=bool(rows))

    def _symbol_prefix(self) -> str:
        name = self._state.func_id.func_qualname
        prefix = f"python_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
        if self._backend.is_kernel(self._state):
            return prefix
        # Several of these can meet in one kernel.
        _namesakes[name] += 1
        return f"{prefix}_d{_namesakes[name]}"

    def _add(self, program: Program, site: Site) -> None:
        step = site.step
        assert step
        program.add(step, site.origin, self._backend.is_kernel(self._state))
        if isinstance(step, RowStep):
            self._rows.add(step, site.origin)
        for use in step.uses:
            try:
                use.check(self._operators.resolve_at(site, use.function, use.arguments, use.returns).returns)
            except Misuse as fault:
                raise site.origin.misuse(fault) from None

    def _needs(self, program: Program) -> Needs:
        backend, bundle, launch = self._backend, program.bundle, self._launch
        # coop.jit has set its bounds already.
        threads = math.prod(launch.block) if self._has_shape and not self._special else None
        needs = Needs(threads, program.max_registers, launch.cluster)
        if self._rows.start and self._special:
            needs.threads, needs.cluster = self._special.block[0], self._special.cluster
            needs.resident = self._rows.manifest["launch"].get("resident_blocks")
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
        on_rows = bool(self._rows.start)
        is_dynamic = shared_memory.is_dynamic(backend, self._constants, planned.program, scratch, on_rows)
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
        builder.call(
            write,
            Writer(backend, planned, Prologue(checks, planned.program, self._rows), self._whole),
            *region,
        )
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
        for block in blocks.values() if planned.program.roll_calls or self._rows.start else ():
            if isinstance(block.terminator, backend.ir.Return):
                writer = Writer(backend, planned, Epilogue(planned.program, self._rows), self._whole)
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
        if self._rows.start and self._rows.start.sums.all:
            loop_over_rows(
                backend,
                self._func_ir,
                self._state.args,
                self._rows,
                prologue,
                lambda step, values: Writer(backend, planned, step, self._whole, values),
            )
        else:
            self._entry.body[:0] = prologue.statements
