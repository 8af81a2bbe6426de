"""Which calls may have made each row that a call is given, and which calls can follow which."""

from collections.abc import Callable
from typing import Any

from .._core.rows.kernel import RowStep, Source
from .._core.rows.passes import CARRIED, ingredients
from .._core.values import Misuse, Row
from .backend import Backend
from .control import Control
from .holdings import Hold, Holdings, assign, follow, moved
from .sites import Site


def _made(site: Site) -> frozenset[Hold]:
    results = site.step.results if site.step else ()
    return frozenset(
        Hold(site, place, (place,) * (len(results) > 1))
        for place, each in enumerate(results)
        if isinstance(each, Row)
    )


def _given(site: Site, name: str, held: Holdings) -> list[Hold]:
    whole, _, member = name.partition(".")
    return [
        each
        for each in held.get(site.variables[whole].name, ())
        if each.path == tuple(map(int, member.split()))
    ]


def find_sources(backend: Backend, func_ir: Any, graph: Any, sites: list[Site]) -> None:
    """A hold's fact is whether a call that the row is made of has run again since."""
    steps = {site: site.step for site in sites if isinstance(site.step, RowStep)}
    by_statement = {id(site.statement): site for site in steps}
    users: dict[RowStep, set[RowStep]] = {}

    def visit(statement: Any, held: Holdings) -> None:
        site = by_statement.get(id(statement))
        if not site:
            if isinstance(statement, backend.ir.Assign):
                assign(statement, moved(backend, statement.value, held), held)
            return
        step = steps[site]
        for name in (name for name, each in step.given.items() if isinstance(each.type, Row)):
            holds = _given(site, name, held)
            if any(each.fact for each in holds):
                raise site.origin.misuse(CARRIED)
            step.sources[name] = sorted(
                {Source(each.site.step, each.result) for each in holds}, key=lambda each: each.number
            )
        for name, before in held.items() if users else ():
            held[name] = frozenset(
                each._replace(fact=each.fact or each.site.step in users[step]) for each in before
            )
        assign(statement, _made(site), held)

    follow(graph, func_ir, visit)
    for site, step in steps.items():
        if not all(step.sources.values()):
            raise Misuse("a row can be passed on only by name, or in a plain tuple", site.origin.place)
        if step in ingredients([step]):
            raise site.origin.misuse(CARRIED)
    if graph.loops():
        parts = {step: {step, *ingredients([step])} for step in steps.values()}
        users |= {step: {user for user in parts if step in parts[user]} for step in parts}
        follow(graph, func_ir, visit)


def order_of(func_ir: Any, control: Control, sites: list[Site]) -> Callable[[Any, Any], bool]:
    """Whether the second step can run after the first."""
    places = {id(each): place for block in func_ir.blocks.values() for place, each in enumerate(block.body)}
    where = {site.step: (control.labels[id(site.statement)], places[id(site.statement)]) for site in sites}
    reached: dict[int, set[int]] = {}
    for label in {label for label, _ in where.values()}:
        reached[label], pending = set(), {label}
        while (
            pending := {each for one in pending for each, _ in control.graph.successors(one)} - reached[label]
        ):
            reached[label] |= pending

    def may_follow(first: Any, second: Any) -> bool:
        (label, place), (later_label, later_place) = where[first], where[second]
        return later_label in reached[label] or (label == later_label and place < later_place)

    return may_follow
