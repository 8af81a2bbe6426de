"""What a back end gets for each of a kernel's calls, and what it must say of the kernel."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .._descriptors import Shape, ThreadGroup
from .code import Code, UserFunction
from .values import Dtype, Misuse, Type, Value, converts

if TYPE_CHECKING:
    from .calls import Invocation
    from .contents import Possible
    from .presence import RollCall
    from .scratch import Reservation

# For `Step.together`: all threads of the launch. Every number of threads divides it.
EVERYONE = 0


@dataclass(frozen=True)
class Launch:
    block: Shape
    cluster: Shape | None
    parse_dtype: Callable[[Any], Dtype]
    debug: bool = False

    def threads(self, group: ThreadGroup) -> int:
        """Of any group but the grid."""
        if group.kind != "cluster":
            return group.width or math.prod(self.block)
        if self.cluster is None:
            raise Misuse(
                "the launch has no clusters; state their shape, as in coop.this_cluster(cluster_dim=2)"
            )
        return math.prod(self.block) * math.prod(self.cluster)


def one_shape(field: str, stated: Sequence[tuple[Shape | None, Any]], launched: Shape | None) -> Shape | None:
    """The block_dim or cluster_dim that the kernel states, at each of its places, or the launch's."""
    shapes = {shape: place for shape, place in stated if shape}
    if len(shapes) > 1:
        (first, _), (second, place), *_ = shapes.items()
        raise Misuse(f"{field} is {second} here, but {first} elsewhere in the kernel", place)
    for shape, place in shapes.items():
        if launched not in (None, shape):
            units = field.replace("_dim", "s")
            raise Misuse(f"{field} is {shape}, but the kernel is launched with {units} of {launched}", place)
        return shape
    return launched


@dataclass(frozen=True)
class Use:
    """A user's function, with the types that it is called on and must return."""

    function: UserFunction
    arguments: tuple[Type, ...]
    returns: Dtype

    def check(self, returned: Type) -> None:
        if not converts(returned, self.returns):
            raise Misuse(f"{self.function.name} must return {self.returns}, but returns {returned}")

    def write(self, code: Code, arguments: list[Value], captured: list[Value], result: Any) -> None:
        returned = code.invoke(self, arguments, captured)
        self.check(returned.type)
        code.write(result, returned, self.returns)


class Step(ABC):
    """One call that a kernel makes. Making a step checks it, and needs only the arguments' types."""

    group: ThreadGroup | None = None
    results: Sequence[Type] = ()
    calls: Sequence["Invocation"] = ()
    uses: Sequence[Use] = ()
    reservations: Sequence["Reservation"] = ()
    # What the arguments that it reads or writes hold afterwards, and what each result holds.
    updates: Mapping[str, "Possible"] = {}
    made: Sequence["Possible"] = ()
    reads_counts = False
    mappers: Sequence[Any] = ()  # each `mapping.Mapper`, which the program gives a symbol
    only_reads: frozenset[str] = frozenset()  # arguments, besides those that its calls' slots tell of
    is_pure = False  # threads that agree on its arguments agree on its result
    in_place = False  # its value is its first argument, which it has changed

    # Once the program has the step.
    first_barrier = 0  # of a group of warps
    together = EVERYONE  # each run of so many threads comes here whole, or not at all
    roll_call: "RollCall | None" = None

    @property
    def waits(self) -> bool:
        """Whether the group's threads meet here."""
        return bool(self.calls)

    @property
    def is_collective(self) -> bool:
        return bool(self.calls and self.group and self.group.kind != "thread")

    def agreement(self, launch: Launch) -> int:
        """Each run of so many threads gets the same single results."""
        group = self.group
        if self.is_pure:
            return EVERYONE
        if group is None or any(call.request.get("broadcast") is False for call in self.calls):
            return 1
        return EVERYONE if group.kind in ("block", "cluster") else launch.threads(group)

    @abstractmethod
    def write(self, code: Code, values: Mapping[str, Value]) -> list[Value]:
        """Returns the results."""
