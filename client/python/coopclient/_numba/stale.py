"""Refuses a kernel that would read an array after its place has been reused.

A site has one array, and fills it again each time that a loop comes round. Python would make a new one, so
`previous = current` followed by `current = coop.shuffle(...)` must not silently give two names for one array.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from .backend import Backend
from .builder import reads
from .sites import Site

# The indices that lead through tuples to an array.
Path = tuple[int, ...]


class _Hold(NamedTuple):
    """A variable may hold this site's array. It is `stale` once the site has run again."""

    site: Site
    path: Path
    stale: bool = False


_Holdings = dict[str, frozenset[_Hold]]


def refuse_stale_reads(backend: Backend, func_ir: Any, producers: Mapping[Site, list[Path]]) -> None:
    fresh = {
        id(site.statement): frozenset(_Hold(site, path) for path in paths)
        for site, paths in producers.items()
    }
    graph = backend.analysis.compute_cfg_from_blocks(func_ir.blocks)
    entering: dict[int, _Holdings] = {graph.entry_point(): {}}
    pending = [graph.entry_point()]
    while pending:
        label = pending.pop()
        held = dict(entering[label])
        for statement in func_ir.blocks[label].body:
            _step(backend, statement, fresh.get(id(statement), frozenset()), held)
        for successor, _ in graph.successors(label):
            before = entering.get(successor)
            merged = held | {
                name: holding | held.get(name, frozenset()) for name, holding in (before or {}).items()
            }
            if merged != before:
                entering[successor] = merged
                pending.append(successor)


def _step(backend: Backend, statement: Any, fresh: frozenset[_Hold], held: _Holdings) -> None:
    value = statement.value if isinstance(statement, backend.ir.Assign) else None
    moved = _moved(backend, value, held)
    if moved is None:
        for hold in (hold for name in reads(backend, statement) for hold in held.get(name, ()) if hold.stale):
            raise hold.site.origin.misuse(
                f"line {statement.loc.line} reads its result from an earlier turn of the loop, which this "
                "call has since overwritten; copy what is to be kept into a ThreadData made before the loop"
            )
    for site in {hold.site for hold in fresh}:
        for name, holds in held.items():
            held[name] = frozenset(hold._replace(stale=hold.stale or hold.site is site) for hold in holds)
    if value is not None:
        held.pop(statement.target.name, None)
        if holds := moved or fresh:
            held[statement.target.name] = holds


def _moved(backend: Backend, value: Any, held: _Holdings) -> frozenset[_Hold] | None:
    """What the value holds if it only renames, packs or unpacks arrays. None if it may read them."""
    if isinstance(value, backend.ir.Var):
        return held.get(value.name, frozenset())
    op = value.op if isinstance(value, backend.ir.Expr) else None
    if op in ("cast", "exhaust_iter", "static_getitem"):
        holds = held.get(value.value.name, frozenset())
        if op != "cast" and not all(hold.path for hold in holds):
            return None
        if op != "static_getitem":
            return holds
        return frozenset(hold._replace(path=hold.path[1:]) for hold in holds if hold.path[0] == value.index)
    if op == "build_tuple":
        return frozenset(
            hold._replace(path=(index, *hold.path))
            for index, item in enumerate(value.items)
            for hold in held.get(item.name, ())
        )
    return None
