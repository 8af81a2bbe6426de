"""What `coop.jit` and the planner tell each other about one compiled form of a kernel."""

from dataclasses import dataclass
from typing import Any

from .._artifact import Artifact
from .._descriptors import Shape


@dataclass(eq=False)
class Specialisation:
    block: Shape
    cluster: Shape | None
    arguments: dict[int, Any]
    shared: int = 0  # dynamic, at the least
    # What its compile asked of coopd, if anything, and the answer.
    request: dict[str, Any] | None = None
    bundle: Artifact | None = None

    @staticmethod
    def of(function: Any) -> "Specialisation | None":
        found: Specialisation | None = vars(function).get("coop_specialisation")
        return found


class NeedsConstants(Exception):
    """Ends a compile, since the arguments at these positions must be compiled in."""

    def __init__(self, positions: frozenset[int]) -> None:
        super().__init__("more arguments must be constants")
        self.positions = positions
