"""The places where a kernel calls coop, with their constant arguments told from their run-time ones."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from .._core import functions, queries
from .._core.code import UserFunction
from .._core.composites import plan_collective
from .._core.declared import DeclaredCall
from .._core.launch import Launch
from .._core.program import Origin
from .._core.scratch import Reserve
from .._core.steps import Step
from .._core.values import Dtype, Misuse, Value
from .._declared import Primitive
from .._descriptors import (
    RowGroup,
    StatefulFunction,
    TempStorage,
    ThreadData,
    ThreadGroup,
    positive,
    power_of_two,
    this_block,
)
from .._errors import RequestError
from .backend import Backend
from .builder import Builder, replace_statements
from .closures import Closure
from .constants import Constants, NeedsArguments, Unknown, is_among, unbound
from .helpers import is_ours

_GROUP_METHODS = [getattr(ThreadGroup, name) for name in queries.METHODS]
_WANTED = {
    **functions.DESCRIPTOR_KINDS,
    "function": (str | Callable | Closure | StatefulFunction, "an operator's name or a function"),
}


@dataclass(eq=False, kw_only=True)
class Site:
    origin: Origin
    statement: Any
    constants: dict[str, Any] = field(default_factory=dict)
    # Dtypes such as `array.dtype`, which only their types tell. The dry run adds them to the constants.
    dtypes: dict[str, Any] = field(default_factory=dict)
    variables: dict[str, Any] = field(default_factory=dict)
    plan: Callable[[dict[str, Any], dict[str, Value]], Step] | None = None
    # The dry run's findings.
    values: dict[str, Value] = field(default_factory=dict)
    types: dict[str, Any] = field(default_factory=dict)
    step: Step | None = None
    collective: functions.Collective | None = None
    options: dict[str, Any] = field(default_factory=dict)  # the constants, with the dtypes
    weak: frozenset[str] = frozenset()  # the variables that are numbers of Python's
    aligned: frozenset[str] = frozenset()  # and those that are arrays of whole, aligned vectors


@dataclass(eq=False, kw_only=True)
class Allocation(Site):
    """ThreadData, or a local array that can stand in for it and that the compiler allocates itself."""

    count: int
    alignment: int = 1
    dtype: Dtype | None = None
    native: bool = False
    is_loaded: bool = False  # its dtype is that of an array that it is loaded from


def collective_of(callee: Any) -> functions.Collective | None:
    return getattr(callee, "collective", None) if inspect.isfunction(callee) and is_ours(callee) else None


def stated_shapes(constants: Constants) -> Iterator[tuple[Any, Any, str, Any]]:
    """Of each call that depends on the launch: the block and cluster that it states, its kind, its place."""
    for _, statement, callee in constants.calls():
        call = statement.value
        if isinstance(callee, Primitive):
            group: Any = callee._group
            yield group.block_dim, group.cluster_dim, group.kind, statement.loc
        elif is_among(unbound(callee), _GROUP_METHODS) and not isinstance(callee.__self__, RowGroup):
            group = callee.__self__
            levels = [constants.value(each) for each in (*call.args, *dict(call.kws).values())]
            asks = any(isinstance(level, str) and "cluster" in level.lower() for level in levels)
            yield group.block_dim, group.cluster_dim, "cluster" if asks else group.kind, statement.loc
        elif unbound(callee) is TempStorage.sync:
            yield None, None, "block", statement.loc
        elif collective_of(callee):
            given = call.args[0] if call.args else dict(call.kws).get("group")
            group = given and constants.value(given)
            group = group if isinstance(group, ThreadGroup) else ThreadGroup("block")
            if not isinstance(group, RowGroup):
                yield group.block_dim, group.cluster_dim, group.kind, statement.loc


def return_filled(backend: Backend, func_ir: Any, constants: Constants) -> None:
    """`x = coop.load(block, source, items)` becomes the call, and then `x = items`, which it may make."""
    replacements = {}
    for label, statement, callee in constants.calls():
        collective, call = collective_of(callee), statement.value
        if not collective or not collective.filled:
            continue
        builder = Builder(backend, func_ir.blocks[label].scope, statement.loc)
        given = dict(zip(collective.signature.parameters, call.args, strict=False)) | dict(call.kws)
        if collective.filled not in given and "items_per_thread" in given:
            asked = {name: given[name] for name in ("items_per_thread", "dtype") if name in given}
            given[collective.filled] = builder.call(ThreadData, **asked)
            call.kws = [
                *(each for each in call.kws if each[0] not in asked),
                (collective.filled, given[collective.filled]),
            ]
        if collective.filled in given:
            builder.assign(call)
            builder.assign(given[collective.filled], statement.target)
            replacements[id(statement)] = builder.statements
    replace_statements(func_ir.blocks, replacements)


def fold_sizes(backend: Backend, func_ir: Any, constants: Constants) -> None:
    """Makes literals of the integers that a kernel reads from coop's objects, such as temp_storage_bytes."""
    for block in func_ir.blocks.values():
        for statement in block.find_insts(backend.ir.Assign):
            node, value = statement.value, constants.value(statement.target)
            if constants.op(node) != "getattr":
                continue
            is_extent = node.attr == "items_per_thread"
            if isinstance(value, int) and (is_extent or is_ours(constants.value(node.value))):
                statement.value = backend.ir.Const(value, statement.loc)


def find_sites(constants: Constants, reader_of: Callable[[Any], "Reader"]) -> list[Site]:
    """In the order of the source, so that equal kernels make equal requests."""
    sites, wanted = [], frozenset[int]()
    for _, statement, callee in constants.calls():
        reader = reader_of(statement)
        try:
            sites.append(reader.read(callee))
        except NeedsArguments as need:
            wanted |= need.positions
        except (Misuse, RequestError) as fault:
            raise Origin(reader.name, statement.loc, statement.loc.line).misuse(fault) from None
    if wanted:
        raise NeedsArguments(wanted)
    return sorted(
        filter(None, sites), key=lambda site: (site.statement.loc.filename, site.statement.loc.line)
    )


class Reader:
    def __init__(self, backend: Backend, constants: Constants, statement: Any, launch: Launch) -> None:
        self._backend, self._constants, self._statement, self._launch = backend, constants, statement, launch
        self.name = ""

    def read(self, callee: Any) -> Site | None:
        if collective := collective_of(callee):
            return self._collective(collective)
        if callee is ThreadData:
            return self._thread_data()
        if callee is self._backend.cuda.local.array:
            return self._local_array()
        if is_among(unbound(callee), _GROUP_METHODS):
            return self._method(
                callee, lambda options: queries.Query(callee.__self__, callee.__name__, options, self._launch)
            )
        if isinstance(callee, Primitive):
            return self._declared(callee)
        if unbound(callee) is TempStorage.reserve:
            return self._method(callee, lambda options: Reserve(callee.__self__, options, self._launch))
        if unbound(callee) is TempStorage.sync:
            return self._method(callee, lambda _: queries.Query(this_block(), "sync", {}, self._launch))
        return None

    def _arguments(self, name: str) -> tuple[Any, dict[str, Any], Callable[[Any], bool]]:
        call, self.name = self._statement.value, name
        if call.vararg or call.varkwarg:
            raise Misuse("write the arguments out, without * or **")
        return call.args, dict(call.kws), lambda variable: self._constants.value(variable) is None

    def _site(self, kind: Any = Site, **members: Any) -> Any:
        place = self._statement.loc
        return kind(origin=Origin(self.name, place, place.line), statement=self._statement, **members)

    def _constant(self, name: str, variable: Any, kind: str = "") -> Any:
        value = self._constants.value(variable)
        wanted, words = _WANTED.get(kind, (object, "a compile-time constant"))
        if isinstance(value, Unknown) and value.positions and wanted is object:
            raise NeedsArguments(value.positions)
        if isinstance(value, Unknown) or not isinstance(value, wanted):
            raise Misuse(f"{name} must be {words}, the same on every path, but is {value!r}")
        return value

    def _take(self, site: Site, name: str, variable: Any, kind: str) -> None:
        if kind not in functions.CONSTANT_KINDS:
            site.variables[name] = variable
        elif kind == "dtype" and not self._constants.is_constant(variable.name):
            site.dtypes[name] = variable
        elif isinstance(value := self._constant(name, variable, kind), str) or kind != "function":
            site.constants[name] = value
        else:
            function = value.function if isinstance(value, StatefulFunction) else value
            captured = {
                f"{name}.{index}": each for index, each in enumerate(getattr(function, "variables", ()))
            }
            named = function.function if isinstance(function, Closure) else function
            site.constants[name] = UserFunction(function, getattr(named, "__name__", name), tuple(captured))
            site.variables |= captured

    def _collective(self, collective: functions.Collective) -> Site:
        bound = collective.bind(*self._arguments(f"coop.{collective.name}"))
        collective.check_filled(bound)
        site: Site = self._site(collective=collective)
        for name, variable in bound.items():
            self._take(site, name, variable, collective.arguments[name].kind)
        site.plan = lambda constants, values: plan_collective(collective, constants, values, self._launch)
        return site

    def _method(self, method: Any, plan: Callable[[dict[str, Any]], Step]) -> Site:
        """All its arguments are constants."""
        bound = functions.bind(inspect.signature(method), *self._arguments(f"coop.{method.__qualname__}"))
        site: Site = self._site()
        for name, variable in bound.items():
            self._take(site, name, variable, "dtype" if name == "dtype" else "choice")
        site.plan = lambda constants, _: plan(constants)
        return site

    def _thread_data(self) -> Site:
        bound = functions.bind(inspect.signature(ThreadData), *self._arguments("coop.ThreadData"))
        count = positive("items_per_thread", self._constant("items_per_thread", bound["items_per_thread"]))
        site: Allocation = self._site(Allocation, count=count)
        if "alignment" in bound:
            site.alignment = power_of_two("alignment", self._constant("alignment", bound["alignment"]))
        if "dtype" in bound:
            self._take(site, "dtype", bound["dtype"], "dtype")
        if site.constants:
            site.dtype = self._backend.parse_dtype(site.constants["dtype"])
        return site

    def _local_array(self) -> Site | None:
        call, self.name = self._statement.value, "cuda.local.array"
        shape = call.args[0] if call.args else dict(call.kws).get("shape")
        count = None if shape is None else self._constants.value(shape)
        if isinstance(count, tuple) and len(count) == 1:
            count = count[0]
        return (
            self._site(Allocation, count=count, native=True) if isinstance(count, int) and count > 0 else None
        )

    def _declared(self, primitive: Primitive) -> Site:
        bound = functions.bind(primitive.signature, *self._arguments(primitive.name))
        storage = self._constants.value(bound["storage"]) if "storage" in bound else None
        if isinstance(storage, TempStorage):
            del bound["storage"]
        else:
            storage = None
        site: Site = self._site(variables=bound)
        site.plan = lambda _, values: DeclaredCall(primitive, storage, values, self._launch)
        return site
