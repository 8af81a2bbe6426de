"""What `coop.jit` and the planner tell each other about one compiled form of a kernel."""

from dataclasses import dataclass, field
from typing import Any

from .._artifact import Artifact
from .._descriptors import Shape


@dataclass(eq=False)
class Specialisation:
    block: Shape
    cluster: Shape | None
    arguments: dict[int, Any]
    shared: int = 0  # dynamic, at the least
    # What its compiles asked of coopd, each request with its answer.
    requests: list[tuple[dict[str, Any], Artifact]] = field(default_factory=list)

    @staticmethod
    def of(function: Any) -> "Specialisation | None":
        found: Specialisation | None = vars(function).get("coop_specialisation")
        return found


class NeedsConstants(Exception):
    """Ends a compile, since the arguments at these positions must be compiled in."""

    def __init__(self, positions: frozenset[int]) -> None:
        super().__init__("more arguments must be constants")
        self.positions = positions
