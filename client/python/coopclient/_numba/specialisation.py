"""What `coop.jit` and the planner tell each other about one compiled form of a kernel."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .._artifact import Artifact
from .._descriptors import Shape
from .._errors import RequestError

ON_ROWS = (0, 0, 0)  # the block of a launch that leaves that to coopd


@dataclass(eq=False)
class Specialisation:
    block: Shape
    cluster: Shape | None
    arguments: dict[int, Any]
    weak: frozenset[int] = frozenset()  # the arguments that are numbers of Python's
    row_layout: Mapping[str, Any] | None = None
    shared: int = 0  # dynamic, at the least
    rows_per_block: int = 0
    lead: int | None = None  # the position of the array whose rows it works on
    extents: dict[int, tuple[int | None, ...]] = field(default_factory=dict)  # that arguments must have
    # What its compile asked of coopd, if anything, and the answer.
    request: dict[str, Any] | None = None
    bundle: Artifact | None = None

    @staticmethod
    def of(function: Any) -> "Specialisation | None":
        found: Specialisation | None = vars(function).get("coop_specialisation")
        return found


@dataclass(frozen=True)
class Needed:
    """The positions of more arguments that must be compiled in: an integer's value, or how an array lies.

    `lead` is that of the array which this_row is given.
    """

    positions: frozenset[int]
    lead: int | None = None

    def joined(self, more: "Needed") -> "Needed":
        return Needed(self.positions | more.positions, self.lead if more.lead is None else more.lead)


class NeedsConstants(Exception):
    """Ends a compile."""

    def __init__(self, needed: Needed) -> None:
        super().__init__("more arguments must be constants")
        self.needed = needed


def wrong_launch(name: str, on_rows: bool) -> RequestError:
    """`on_rows` is what the kernel is."""
    if on_rows:
        return RequestError(
            f"{name} works on rows, so coopd chooses its grid and block; call {name}(...)", "bad_argument"
        )
    return RequestError(f"launch it as {name}[grid, block](...)", "bad_argument")
