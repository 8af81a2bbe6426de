"""The loop over a row's tiles."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ..code import Code, Pointer
from ..operations import Request, conversion, spread
from ..presence import require_whole_block
from ..steps import EVERYONE
from ..values import Dtype, Misuse
from .kernel import RowKernel, RowStep, Source

CARRIED = (
    "a row cannot be carried from one turn of a loop to the next, since it is computed again wherever it is "
    "used; store it, and load it in the next turn"
)


def ingredients(steps: Iterable[RowStep], past_kept: bool = True) -> Iterator[Any]:
    """All recipes that their operands are made of, each once."""
    seen, pending = set(), list(steps)
    while pending:
        for sources in pending.pop().sources.values():
            found = [source.step for source in sources if source.step not in seen]
            seen.update(found)
            pending += [each for each in found if past_kept or not each.is_kept]
            yield from found


def is_reverse(step: RowStep) -> bool:
    """Whether the pass for its operands must go from the last tile to the first."""
    directions = {each.reverse for each in ingredients([step], past_kept=False) if each.reverse is not None}
    if len(directions) > 1:
        raise Misuse(
            "its row is made of scans in both directions, which no one pass gives; store one of them, and "
            "load it again"
        )
    return True in directions


@dataclass
class Tile:
    """One turn of a pass. `path` tells the pass, and the branches in it, from others."""

    rows: RowKernel
    code: Code
    number: Any
    reverse: bool
    path: tuple[Hashable, ...]
    k: int
    known: dict[Hashable, Any] = field(default_factory=dict)

    def call(self, request: Any, *operands: Any) -> None:
        self.rows.call(self.code, request, operands)

    def in_direction(self, request: Request) -> Request:
        return request | ({"reverse": True} if self.reverse else {})

    def room(self, key: Hashable, dtype: Dtype) -> Pointer:
        """For a thread's items."""
        return self.rows.slot(self.code, (key, dtype), self.rows.items * dtype.size)

    def partial(self, key: Hashable) -> Pointer:
        return self.rows.slot(self.code, (key, self.path), self.rows.size_of("coop_partial"))

    def branch(self, key: Hashable) -> "Tile":
        """For code that may not run, so that nothing after it counts on what it has computed."""
        return replace(self, path=(*self.path, key), known=dict(self.known))

    def of(self, source: Source) -> Pointer:
        if source.step not in self.known:
            self.known[source.step] = source.step.tile(self)
        return self.known[source.step][source.result]

    def operand(self, step: RowStep, name: str, wanted: Dtype | None = None) -> Pointer:
        """The items of one of a step's arguments. A single value is in its slot already, as `wanted`."""
        dtype = step.given[name].dtype
        if name not in step.sources:
            return self.rows.slot(self.code, (step, name, "spread"), self.rows.items * (wanted or dtype).size)
        sources = step.sources[name]
        items = self.of(sources[0]) if len(sources) == 1 else self._chosen(step, name)
        if wanted is None or wanted == dtype:
            return items
        self.call(conversion(dtype, wanted), items, room := self.room((step, name), wanted))
        return room

    def _chosen(self, step: RowStep, name: str) -> Pointer:
        """The kernel's branches decided which call made it."""
        code, dtype = self.code, step.given[name].dtype
        room, number = self.room((step, name), dtype), self.rows.get(code, step.slot(code, ("source", name)))
        for source in step.sources[name]:

            def take(source: Source = source) -> None:
                code.copy(room, self.branch((step, name, source)).of(source), dtype, self.rows.items)

            code.when(number.equals(source.number), take)
        return room

    def packed(self, step: RowStep, names: list[str], dtype: Dtype) -> Pointer:
        """Several operands as the members of tuples."""
        if not dtype.fields:
            return self.operand(step, names[0], dtype)
        code, room = self.code, self.room((step, "packed"), dtype)
        for name, (place, member) in zip(names, dtype.fields, strict=True):
            items = self.operand(step, name, member)
            for index in range(self.rows.items):
                to = code.offset(room, code.constant(index * dtype.size + place))
                code.copy(to, code.element(items, member, index), member)
        return room

    def unpacked(self, step: RowStep, tuples: Pointer, dtype: Dtype) -> list[Pointer]:
        code, members = self.code, []
        for place, member in dtype.fields:
            members.append(self.room((step, place), member))
            for index in range(self.rows.items):
                source = code.offset(tuples, code.constant(index * dtype.size + place))
                code.copy(code.element(members[-1], member, index), source, member)
        return members or [tuples]


def spread_single(code: Code, step: RowStep, name: str, dtype: Dtype) -> None:
    """From the step's slot of that name to where `Tile.operand` finds it."""
    rows = step.rows
    room = rows.slot(code, (step, name, "spread"), rows.items * dtype.size)
    code.copy(room, spread(code, step.slot(code, name), dtype, rows.items), dtype, rows.items)


def check_presence(code: Code, step: RowStep) -> None:
    """A primitive sees only whether a warp's lanes are all there."""
    threads = step.rows.manifest.get("row_layout", {}).get("threads", 0)
    if threads > 32 and step.together != EVERYONE:
        require_whole_block(code, threads)


def run_pass(code: Code, step: RowStep, reverse: bool, body: Callable[[Tile], None]) -> None:
    """Items stay in registers only if the loop is unrolled, which no compiler promises."""
    rows, path = step.rows, (object(),)
    count = rows.tiles_of(step.k) if step.k else rows.size_of("tiles")
    if count == 1 or (count and not step.k):
        for number in range(count)[:: -1 if reverse else 1]:
            body(Tile(rows, code, code.constant(number), reverse, path, step.k))
        return
    tiles = code.integer(count or rows.member(code, "tiles"))

    def turn(held: Any) -> None:
        number = code.arithmetic("sub", (tiles - 1).held, held) if reverse else held
        body(Tile(rows, code, number, reverse, path, step.k))

    code.repeat(tiles.held, turn)
