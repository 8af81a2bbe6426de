"""Follows what each ThreadData holds through a kernel, and plans each call again for what reaches it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from .._core.code import Code
from .._core.contents import EMPTY, Assignment, Possible, after_reading, is_partial
from .._core.decoding import NOT_A_PAIR, Decode
from .._core.steps import Step
from .._core.thread_data import Allocate
from .._core.values import Items, Misuse, Value
from .assignments import Assignments, Write
from .backend import Backend
from .constants import Constants
from .control import Control
from .holdings import Hold, Holdings, assign, follow, moved, own_memory
from .sites import Allocation, Site


class _Recount(Step):
    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment

    def write(self, code: Code, values: Mapping[str, Value]) -> list[Value]:
        target, *sources = map(code.address, values.values())
        self._assignment.write(code, target, sources)
        return []


def _arrays(variable: Any, held: Holdings) -> list[Hold]:
    return [hold for hold in held.get(variable.name, ()) if not hold.path]


def _contents(variable: Any, held: Holdings) -> Possible:
    return frozenset(hold.fact for hold in _arrays(variable, held))


def _count(hold: Hold) -> int:
    site = hold.site
    return site.count if isinstance(site, Allocation) else Value(site.step.results[hold.result]).count  # type: ignore[union-attr]


def _update(variable: Any, after: Possible, held: Holdings) -> None:
    """If the variable may be one of several arrays, each may also be as it was under its other names."""
    arrays = {hold[:2] for hold in _arrays(variable, held)}
    for name, holds in held.items():
        if changed := {hold for hold in holds if hold[:2] in arrays}:
            kept = holds - changed if name == variable.name or len(arrays) == 1 else holds
            held[name] = kept | {hold._replace(fact=each) for hold in changed for each in after}


def _check_unpacking(node: Any, held: Holdings) -> None:
    """Numba's own check raises on the GPU, where nothing is raised unless it is debugging."""
    for hold in _arrays(node.value, held):
        if node.count == 2 and isinstance(hold.site.step, Decode):
            raise Misuse(NOT_A_PAIR, node.loc)
        if node.count != _count(hold):
            raise Misuse(f"{_count(hold)} items cannot be unpacked into {node.count} names", node.loc)


class Tracking:
    def __init__(
        self, backend: Backend, func_ir: Any, constants: Constants, control: Control, sites: list[Site]
    ) -> None:
        self._backend, self._constants = backend, constants
        self._sites = {id(site.statement): site for site in sites}
        self._faults: dict[Site, Misuse] = {}
        self._assignments = Assignments(backend, func_ir, constants, control, sites)
        self._writes: dict[int, list[Write]] = {}
        self._recounts: dict[Write, tuple[Assignment, list[Any]]] = {}
        for write in self._assignments.find(lambda variable: not constants.is_constant(variable.name)):
            self._writes.setdefault(id(write.anchor), []).append(write)
        follow(control.graph, func_ir, self._step)
        for site in sites:
            if site in self._faults:
                raise self._faults[site]
        self.has_headers = any(site.step.reads_counts for site in sites if site.step)
        for site in sites if self.has_headers else ():
            if isinstance(site, Allocation) and site.native and site.dtype:
                site.step = Allocate(Items(site.dtype, site.count), site.alignment)

    def steps(self) -> Iterator[tuple[Any, Step, dict[str, Any]]]:
        """What keeps the headers true: each step, the statement that it goes before, and its variables."""
        for write in (each for listed in self._writes.values() for each in listed if self.has_headers):
            if write in self._recounts:
                assignment, sources = self._recounts[write]
                variables = {str(place): each for place, each in enumerate((write.target, *sources))}
                yield write.anchor, _Recount(assignment), variables

    def _step(self, statement: Any, held: Holdings) -> None:
        for write in self._writes.get(id(statement), ()):
            self._assign(write, held)
        site = self._sites.get(id(statement))
        value: Any = statement.value if isinstance(statement, self._backend.ir.Assign) else None
        holds = moved(self._backend, value, held)
        if site and (isinstance(site, Allocation) or (site.step and (site.step.calls or site.step.made))):
            holds = self._call(site, held)
        elif holds is None and self._constants.op(value) == "exhaust_iter":
            _check_unpacking(value, held)
        if holds is None and self._constants.op(value) in (
            "getitem",
            "static_getitem",
            "getiter",
            "exhaust_iter",
        ):
            _update(value.value, after_reading(_contents(value.value, held)), held)
        if value is not None:
            assign(statement, holds, held)

    def _call(self, site: Site, held: Holdings) -> frozenset[Hold]:
        if isinstance(site, Allocation):
            return frozenset(hold._replace(fact=each) for hold in own_memory(site) for each in EMPTY)
        values = {
            name: replace(value, contents=_contents(site.variables[name], held))
            if isinstance(value.type, Items)
            else value
            for name, value in site.values.items()
        }
        assert site.plan and site.step
        if any(values[name].contents != each.contents for name, each in site.values.items()):
            site.values = values
            self._faults.pop(site, None)
            try:
                site.step = site.plan(site.options, values)
            except Misuse as fault:
                # More may reach the call yet, and make it right.
                self._faults[site] = site.origin.misuse(fault)
        for name, after in site.step.updates.items():
            if name in site.variables:
                _update(site.variables[name], after, held)
        made = site.step.made
        return frozenset(
            hold._replace(fact=each) for hold in own_memory(site) if made for each in made[hold.result]
        )

    def _assign(self, write: Write, held: Holdings) -> None:
        counts = {_count(hold) for hold in _arrays(write.target, held)}
        index = write.index and self._constants.value(write.index)
        # Of assignments to slots by their numbers, that to the last stands for all.
        if len(counts) != 1 or (isinstance(index, int) and (index + 1) % min(counts)):
            return
        sources, fills = self._assignments.sources(
            write,
            lambda array: {_count(hold) for hold in _arrays(array, held)} == counts,
            lambda array: is_partial(_contents(array, held)),
        )
        before = _contents(write.target, held)
        if [each.name for each in sources] == [write.target.name] and not (fills and is_partial(before)):
            self._recounts.pop(write, None)
            return
        keeps_order = write.is_conditional or write.value is None
        assignment = Assignment(before, [_contents(each, held) for each in sources], fills, keeps_order)
        self._recounts[write] = assignment, sources
        _update(write.target, assignment.after, held)
