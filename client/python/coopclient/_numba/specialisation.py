"""What `coop.jit` and the planner tell each other about one compiled form of a kernel."""

from dataclasses import dataclass, field
from typing import Any

from .._descriptors import Shape


@dataclass(eq=False)
class Specialisation:
    block: Shape
    cluster: Shape | None
    arguments: dict[int, Any]
    shared: int = 0  # dynamic, at the least
    # What its compiles asked of coopd, each request with the digest of its answer.
    requests: list[tuple[dict[str, Any], str]] = field(default_factory=list)

    @staticmethod
    def of(function: Any) -> "Specialisation | None":
        found: Specialisation | None = vars(function).get("coop_specialisation")
        return found


class Relaunch(Exception):
    """Ends a compile, since the launch must change: its specialisation has, or it needs these arguments."""

    def __init__(self, positions: frozenset[int] = frozenset()) -> None:
        super().__init__("the launch must change")
        self.positions = positions
