"""What a back end gets for each of a kernel's calls."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from .._descriptors import ThreadGroup
from .calls import Invocation, Use
from .catalogue import GROUPS
from .code import Code, Reservation
from .contents import Possible
from .launch import Launch
from .roll_call import RollCall
from .values import Type, Value

# For `Step.together`: all threads of the launch. Every number of threads divides it.
EVERYONE = 0


class Step(ABC):
    """One call that a kernel makes. Making a step checks it, and needs only the arguments' types."""

    group: ThreadGroup | None = None
    results: Sequence[Type] = ()
    calls: Sequence[Invocation] = ()
    uses: Sequence[Use] = ()
    reservations: Sequence[Reservation] = ()
    # What the arguments that it reads or writes hold afterwards, and what each result holds.
    updates: Mapping[str, Possible] = {}
    made: Sequence[Possible] = ()
    reads_counts = False
    mappers: Sequence[Any] = ()  # each `mapping.Mapper`, which the program gives a symbol
    only_reads: frozenset[str] = frozenset()  # arguments, besides those that its calls' slots tell of
    is_pure = False  # threads that agree on its arguments agree on its result
    in_place = False  # its value is its first argument, which it has changed

    # Once the program has the step.
    first_barrier = 0  # of a group of warps
    together = EVERYONE  # each run of so many threads comes here whole, or not at all
    roll_call: RollCall | None = None

    @property
    def waits(self) -> bool:
        """Whether the group's threads meet here."""
        return bool(self.calls)

    @property
    def is_collective(self) -> bool:
        return bool(self.calls and self.group and GROUPS[self.group.kind].has_barrier)

    def agreement(self, launch: Launch) -> int:
        """Each run of so many threads gets the same single results."""
        group = self.group
        if self.is_pure:
            return EVERYONE
        if group is None or any(call.request.get("broadcast") is False for call in self.calls):
            return 1
        return EVERYONE if GROUPS[group.kind].whole_blocks else launch.threads(group)

    @abstractmethod
    def write(self, code: Code, values: Mapping[str, Value]) -> list[Value]:
        """Returns the results."""
