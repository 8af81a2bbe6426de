"""Which of a call's arguments tells the dtype of a ThreadData that has none yet."""

from collections.abc import Callable, Container, Iterator, Mapping
from typing import Any

from . import spellings
from .folds import widened
from .functions import Collective, accumulated
from .launch import Launch
from .values import NUMBERS, Dtype, Misuse

# From the dtype and the count of an argument, to the dtype of another.
Rule = Callable[[Dtype, int], Dtype]


def _same(dtype: Dtype, _count: int) -> Dtype:
    return dtype


def _as_accumulator(collective: Collective, name: str, constants: Mapping[str, Any], launch: Launch) -> Rule:
    given = constants.get("operator", "sum")
    operator = spellings.choice_name(getattr(given, "function", given))
    if not accumulated(collective.family) or constants["group"].kind == "grid":
        return _same
    # A carry adds up any number of tiles.
    threads = None if name == "running_prefix" else launch.threads(constants["group"])
    return lambda dtype, count: widened(dtype, operator, threads and threads * count)


def check_reload(first: Dtype, later: Dtype) -> None:
    """Of the arrays that a ThreadData with no dtype of its own is loaded from."""
    if first.kind is None or later.kind is None or first == later:
        return
    is_as_signed = first.name.startswith("uint") <= later.name.startswith(("uint", "bool"))
    if first.kind < later.kind or first.size <= later.size or not is_as_signed:
        raise Misuse(f"it took {first} from one load, which cannot hold another's {later}; give a dtype")


def dtype_sources(
    collective: Collective,
    given: Container[str],
    options: Container[str],
    constants: Mapping[str, Any],
    launch: Launch,
) -> Iterator[tuple[str, Dtype | str, Rule]]:
    """Each argument that the call settles, with its dtype, or the option or argument that tells that."""
    if collective.name == "run_length_decode":
        source = "decoded_offset_dtype" if "decoded_offset_dtype" in options else NUMBERS["uint32"]
        yield from (
            (name, source, _same) for name in ("total_decoded_size", "relative_offsets") if name in given
        )
    if collective.family.op == "run_length_decode":
        return
    params = [param for param in collective.family.params.values() if param.name in given]
    memory = next((param for param in params if param.role == "memory"), None)
    for param in params:
        if param.role != "output" and not (memory and param.is_tile):
            continue
        peers = (
            other for other in params if other.dtype == param.dtype and other.is_tile and other is not param
        )
        if param.dtype in NUMBERS:
            yield param.name, NUMBERS[param.dtype], _same
        elif memory:
            override = memory.dtype_override
            yield param.name, override if override and override in options else memory.name, _same
        elif "dtype" in options:
            yield param.name, "dtype", _same
        elif peer := next(peers, None):
            yield param.name, peer.name, _as_accumulator(collective, param.name, constants, launch)
