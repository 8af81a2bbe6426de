"""What a kernel's TempStorage objects stand for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._artifact import Function
from .calls import Invocation
from .values import Misuse, round_up

STATIC_LIMIT = 48 * 1024


@dataclass
class Scratch:
    """One region of shared memory for the whole kernel, in which each TempStorage has a part of its own."""

    size: int = 0
    alignment: int = 8
    offsets: dict[Invocation, int] = field(default_factory=dict)

    def is_dynamic(self, static_bytes: int) -> bool:
        return self.size > 0 and round_up(static_bytes, self.alignment) + self.size > STATIC_LIMIT


def lay_out(functions: Mapping[Invocation, Function], misuse: Callable[[Invocation, str], Misuse]) -> Scratch:
    users: dict[Any, list[Invocation]] = {}
    for call, function in functions.items():
        if call.storage and function.storage.owner == "caller":
            users.setdefault(call.storage.identity, []).append(call)

    scratch = Scratch()
    for calls in users.values():
        storage = calls[0].storage
        assert storage
        alignment = max(storage.alignment, *(functions[call].storage.align or 1 for call in calls))
        start, needed = round_up(scratch.size, alignment), 0
        for call in calls:
            wanted = functions[call].storage
            offset = round_up(needed, wanted.align or 1) if storage.sharing == "exclusive" else 0
            scratch.offsets[call] = start + offset
            needed = max(needed, offset + (wanted.size or 0))
            if needed > (storage.size_in_bytes or needed):
                raise misuse(
                    call,
                    f"its TempStorage has {storage.size_in_bytes} bytes, but needs {needed} with this call; "
                    "leave size_in_bytes out to have it worked out",
                )
        scratch.size = start + (storage.size_in_bytes or needed)
        scratch.alignment = max(scratch.alignment, alignment)
    return scratch
