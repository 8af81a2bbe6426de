"""Finds the types that reach each site, by letting the compiler infer a copy of the kernel.

In the copy each site is a call to a stand-in, and per-thread arrays carry their extent in their type. Dtypes
and extents so follow the compiler's own rules through loops, branches and tuples.
"""

import copy
import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .._core.inference import check_reload
from .._core.launch import Launch
from .._core.rows.fits import WrongShape
from .._core.thread_data import Allocate
from .._core.values import Dtype, Items, Memory, Misuse, Row, Value, expanded
from . import inference
from .accesses import Accesses
from .arithmetic import OperatorSite
from .backend import Backend
from .builder import Builder, drop_unused, reads, replace_statements
from .closures import Closure
from .constants import Constants
from .dry_run_types import row_type, stand_in, thread_array
from .helpers import is_ours
from .shared_memory import constant_size
from .sites import Allocation, Site

# Each round can only widen a dtype, or settle one that others depend on.
_MOST_WIDENINGS = 8
_NO_DTYPE = "the dtype of a ThreadData is not known yet"


class DryRun:
    def __init__(
        self, backend: Backend, state: Any, constants: Constants, sites: list[Site], launch: Launch
    ) -> None:
        self._backend, self._state, self._constants, self._sites = backend, state, constants, sites
        self._accesses = Accesses(backend, state.typingctx, constants)
        self._faults: dict[Site, Misuse] = {}
        self._untyped = inference.untyped(sites)
        self._witnesses = inference.witnesses(backend, constants, sites, self._untyped, launch)
        self.typemap: Any = {}

    def run(self) -> list[Site]:
        """Gives every site its step, and returns more sites: for the elements of a ThreadData of tuples."""
        func_ir = self._copy()
        witnessed = {allocation for found in self._witnesses.values() for allocation, _, _ in found}
        assigned = [site for site in self._untyped if site not in witnessed and not site.dtype]
        for _ in range(len(assigned) * _MOST_WIDENINGS):
            typemap, before = self._infer(func_ir, strict=False), [site.dtype for site in assigned]
            for site in assigned:
                site.dtype = inference.widest(
                    self._backend, self._state.typingctx, self._accesses.assigned(site, typemap)
                )
            if before == [site.dtype for site in assigned]:
                break
        typemap = self.typemap = self._infer(func_ir, strict=True)
        self._accesses.refuse_other_uses(func_ir, typemap)
        elements = dict(self._accesses.settle(typemap))
        for element, types in elements.items():
            self._plan(element, types)
        return list(elements)

    def _infer(self, func_ir: Any, strict: bool) -> Any:
        backend, state = self._backend, self._state
        self._faults.clear()
        try:
            return backend.typed_passes.type_inference_stage(
                state.typingctx, state.targetctx, func_ir, state.args, state.return_type, state.locals, strict
            )[0]
        except backend.errors.TypingError as error:
            if self._faults:
                raise next(iter(self._faults.values())) from None
            for site in self._untyped:
                if site.dtype is None and _NO_DTYPE in str(error):
                    raise site.origin.misuse("give a dtype: no load, store or assignment shows it") from None
            raise

    def _copy(self) -> Any:
        backend, func_ir = self._backend, copy.copy(self._state.func_ir)
        # SSA defines new variables, which must not appear in the kernel's own scope.
        scope = copy.copy(next(iter(func_ir.blocks.values())).scope)
        scope.localvars, scope.redefined, scope.var_redefinitions = (
            copy.copy(scope.localvars),
            copy.copy(scope.redefined),
            copy.deepcopy(scope.var_redefinitions),
        )
        scope.localvars._con = dict(scope.localvars._con)
        func_ir.blocks = {label: block.copy() for label, block in func_ir.blocks.items()}
        sites, replacements = {id(site.statement): site for site in self._sites}, {}
        for statement in (each for block in func_ir.blocks.values() for each in block.body):
            builder = Builder(backend, scope, statement.loc)
            if id(statement) in sites:
                self._stand_in_for(builder, sites[id(statement)])
            else:
                self._accesses.watch(builder, statement)
            replacements[id(statement)] = builder.statements
        replace_statements(func_ir.blocks, replacements)
        drop_unused(backend, func_ir.blocks, self._constants.is_constant)
        for block in func_ir.blocks.values():
            for statement in block.body:
                self._refuse_run_time_use(statement)
            block.scope = scope
            block.body = [self._detached(statement) for statement in block.body]
        func_ir._definitions = backend.ir_utils.build_definitions(func_ir.blocks)
        func_ir = backend.ssa.reconstruct_ssa(func_ir)
        func_ir._definitions = backend.ir_utils.build_definitions(func_ir.blocks)
        return func_ir

    def _detached(self, statement: Any) -> Any:
        """A copy that SSA may change. Constants are shared: they can be modules or large arrays."""
        ir, detached = self._backend.ir, copy.copy(statement)
        if isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Expr):
            detached.value = ir.Expr(statement.value.op, statement.value.loc, **statement.value._kws)
        return detached

    def _refuse_run_time_use(self, statement: Any) -> None:
        if isinstance(statement, self._backend.ir.Assign) and self._constants.is_constant(
            statement.target.name
        ):
            return
        for value in filter(is_ours, map(self._constants.named, reads(self._backend, statement))):
            name = getattr(value, "__name__", type(value).__name__)
            if isinstance(value, Closure):
                raise Misuse(
                    "a function that reads the kernel's variables can only be called, or given to coop",
                    statement.loc,
                )
            raise Misuse(
                f"coop's {name} exists only at compile time: it cannot be stored, chosen at run time, or "
                "passed to a device function that has a signature",
                statement.loc,
            )

    def _stand_in_for(self, builder: Builder, site: Site) -> None:
        variables = [*site.dtypes.values(), *site.variables.values()]
        if isinstance(site, Allocation) and site.native:
            variables = [builder.assign(site.statement.value)]
        for allocation, witness, read in self._witnesses.get(site, ()):
            builder.call(stand_in(self._backend, functools.partial(self._witness, allocation, read)), witness)
        builder.assign(
            builder.call(stand_in(self._backend, functools.partial(self._returns, site)), *variables),
            site.statement.target,
        )

    def _witness(self, allocation: Allocation, read: Callable[[Any], Any], given: Any) -> Any:
        found = read(given)
        allocation.dtype = allocation.dtype or found
        if allocation.is_loaded and allocation.dtype and found:
            try:
                check_reload(allocation.dtype, found)
            except Misuse as fault:
                raise allocation.origin.misuse(fault) from None
        return self._backend.types.none

    def _returns(self, site: Site, *given: Any) -> Any:
        """Inference calls this whenever it learns more, so the last call has the final types."""
        self._faults.pop(site, None)
        try:
            if isinstance(site, Allocation):
                return self._allocated(site, *given)
            types = dict(zip([*site.dtypes, *site.variables], given, strict=True))
            if isinstance(site, OperatorSite):
                plain = site.plain_type(self._backend, self._state.typingctx, types)
                if plain is not None:
                    return plain
            if site.step is None or types != site.types:
                self._plan(site, types)
        except Misuse as fault:
            self._faults[site] = (
                fault if fault.place or isinstance(fault, WrongShape) else site.origin.misuse(fault)
            )
            raise self._backend.errors.TypingError(str(fault)) from None
        assert site.step
        if site.step.in_place:
            return site.types["0"]
        return self._backend.returned_type([self._result_type(result) for result in site.step.results])

    def _plan(self, site: Site, types: dict[str, Any]) -> None:
        backend = self._backend
        site.step, site.types = None, types
        site.values = {name: self._value(site, name) for name in site.variables}
        assert site.plan
        try:
            site.options = site.constants | {
                name: backend.dtype_named_by(types[name]) for name in site.dtypes
            }
            site.step = site.plan(site.options, expanded(site.values))
        except WrongShape:
            raise
        except Misuse as fault:
            raise site.origin.misuse(fault) from None

    def _value(self, site: Site, name: str) -> Value:
        backend, constants, variable, kind = (
            self._backend,
            self._constants,
            site.variables[name],
            site.types[name],
        )
        if isinstance(kind, backend.types.BaseTuple) and any(hasattr(each, "row") for each in kind):
            return Value("a tuple of rows", members=tuple(Value(backend.type_of(each)) for each in kind))
        found = backend.type_of(kind, self._is_row(variable), constant_size(backend, constants, variable))
        if name in site.aligned and isinstance(found, Memory) and found.layout == "flat":
            found = replace(found, is_aligned=True)
        known = constants.value(variable) if constants.is_constant(variable.name) else None
        return Value(found, known=known, is_weak=name in site.weak and isinstance(found, Dtype))

    def _is_row(self, variable: Any, depth: int = 4) -> bool:
        """Whether it may come from an index that is known only at run time, as x[row] and x[row][:n] do."""
        constants = self._constants
        for node in constants.sources(variable) if depth else ():
            if constants.op(node) == "getitem":
                makers = [
                    constants.value(each.func)
                    for each in constants.sources(node.index)
                    if constants.op(each) == "call"
                ]
                if not any(maker is slice for maker in makers):
                    return True
            if constants.op(node) in ("getitem", "static_getitem") and self._is_row(node.value, depth - 1):
                return True
        return False

    def _allocated(self, site: Allocation, given: Any = None) -> Any:
        if site.native:
            # A local array of records is not aligned as coopd needs.
            is_plain = given.ndim == 1 and not isinstance(given.dtype, self._backend.types.Record)
            site.dtype = self._backend.dtype_of(given.dtype) if is_plain else None
            return thread_array(self._backend, given.dtype, site.count) if is_plain else given
        if given is not None:
            site.dtype = self._backend.dtype_named_by(given)
        if site.dtype is None:
            raise self._backend.errors.TypingError(_NO_DTYPE)
        site.step = Allocate(Items(site.dtype, site.count), site.alignment)
        return self._result_type(site.step.results[0])

    def _result_type(self, result: Any) -> Any:
        if isinstance(result, Row):
            return row_type(self._backend, result)
        if not isinstance(result, Items):
            return self._backend.numba_type(result)
        return thread_array(self._backend, self._backend.numba_type(result.dtype), result.count)
