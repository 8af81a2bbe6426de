"""What a kernel's TempStorage objects stand for."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._artifact import Function
from .._descriptors import TempStorage, positive, power_of_two
from .calls import Invocation
from .code import Code, Reservation
from .launch import Launch
from .steps import EVERYONE, Step
from .values import Memory, Misuse, Value, round_up

STATIC_LIMIT = 48 * 1024


class Reserve(Step):
    """`TempStorage.reserve`, whose arguments are the `options`."""

    def __init__(self, storage: TempStorage, options: Mapping[str, Any], launch: Launch) -> None:
        count, dtype = positive("num_elems", options["num_elems"]), launch.parse_dtype(options["dtype"])
        if dtype.kind is None:
            raise Misuse(f"dtype must be a number, but is {dtype}")
        alignment = max(power_of_two("alignment", options.get("alignment", 1)), dtype.alignment)
        self.reservations = [Reservation(storage, count * dtype.size, alignment)]
        self._array = Memory(dtype, "flat", f"{count} of {dtype} in a TempStorage", length=count)
        self.results = [self._array]

    def agreement(self, launch: Launch) -> int:
        return EVERYONE

    def write(self, code: Code, values: Mapping[str, Value]) -> list[Value]:
        return [Value(self._array, code.shared_array(code.reserved(self.reservations[0]), self._array))]


User = Invocation | Reservation


@dataclass
class Scratch:
    """One region of shared memory for the whole kernel, in which each TempStorage has a part of its own."""

    size: int = 0
    alignment: int = 8
    offsets: dict[User, int] = field(default_factory=dict)

    def is_dynamic(self, static_bytes: int) -> bool:
        return self.size > 0 and round_up(static_bytes, self.alignment) + self.size > STATIC_LIMIT


def lay_out(
    functions: Mapping[Invocation, Function],
    reservations: Iterable[Reservation],
    misuse: Callable[[User, str], Misuse],
) -> Scratch:
    needs: dict[User, tuple[int, int]] = {
        call: (function.storage.size or 0, function.storage.align or 1)
        for call, function in functions.items()
        if call.storage and function.storage.owner == "caller"
    }
    needs |= {each: (each.size, each.alignment) for each in reservations}
    parts: dict[Any, list[User]] = {}
    for user in needs:
        parts.setdefault(user.storage.identity if user.storage else user, []).append(user)

    scratch = Scratch()
    for users in parts.values():
        storage = users[0].storage or TempStorage()
        alignment = max(storage.alignment, *(needs[user][1] for user in users))
        start, needed = round_up(scratch.size, alignment), 0
        for user in users:
            # With auto_sync the kernel does not expect a call to overwrite what it has reserved.
            is_apart = storage.sharing == "exclusive" or (isinstance(user, Reservation) and storage.auto_sync)
            offset = round_up(needed, needs[user][1]) if is_apart else 0
            scratch.offsets[user] = start + offset
            needed = max(needed, offset + needs[user][0])
            if needed > (storage.size_in_bytes or needed):
                raise misuse(
                    user,
                    f"its TempStorage has {storage.size_in_bytes} bytes, but needs {needed} with this call; "
                    "leave size_in_bytes out to have it worked out",
                )
        scratch.size = start + (storage.size_in_bytes or needed)
        scratch.alignment = max(scratch.alignment, alignment)
    return scratch
