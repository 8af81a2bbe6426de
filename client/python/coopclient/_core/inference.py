"""Which of a call's arguments tells the dtype of a ThreadData that has none yet."""

from collections.abc import Container, Iterator

from .functions import Collective
from .values import NUMBERS, Dtype


def dtype_sources(
    collective: Collective, given: Container[str], options: Container[str]
) -> Iterator[tuple[str, Dtype | str]]:
    """Each argument that the call settles, with its dtype, or the option or argument that has that."""
    params = [param for param in collective.family.params.values() if param.name in given]
    memory = next((param for param in params if param.role == "memory"), None)
    for param in params:
        if param.role != "output" and not (memory and param.is_tile):
            continue
        peer = next(
            (
                other
                for other in params
                if other.dtype == param.dtype and other.is_tile and other is not param
            ),
            None,
        )
        if param.dtype in NUMBERS:
            yield param.name, NUMBERS[param.dtype]
        elif memory:
            override = memory.dtype_override
            yield param.name, override if override and override in options else memory.name
        elif "dtype" in options:
            yield param.name, "dtype"
        elif peer:
            yield param.name, peer.name
