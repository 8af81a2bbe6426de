"""Races a kernel's forms on copies of its arguments, and keeps their order in coopd for that model of GPU."""

import contextlib
import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from .. import _client
from .._artifact import Artifact
from .._environment import current_gpu
from .._errors import Error, KernelWarning
from .._launch import driver
from . import records
from .fingerprint import Unkeyable, digest
from .naming import name_of
from .wanted import Definition, Wanted

# The first candidate is what would run untuned, and it yields only to a gain that is more than noise.
_WORTHWHILE = 0.98


class NotNow(Exception):
    """This launch cannot be raced, but a later one may."""


class Unfit(Exception):
    """A candidate cannot be compiled or launched."""


def _ranking(times: Sequence[float]) -> list[int]:
    handicapped = [each * (_WORTHWHILE if place == 0 else 1) for place, each in enumerate(times)]
    return sorted((place for place, each in enumerate(times) if each < math.inf), key=handicapped.__getitem__)


def rehearse(launch: Any, form: Any, arguments: tuple[Any, ...]) -> float:
    """In microseconds."""
    try:
        found: float | None = launch.rehearse(form.address, arguments)
    except Error as error:
        if error.code == "capturing":
            raise NotNow from None
        if error.code == "driver" and error.message.startswith(("launching", "giving")):
            raise Unfit(error) from None
        raise
    if found is None:
        raise NotNow
    return found


def race(count: int, time: Callable[[int], float]) -> dict[str, Any]:
    times: list[float] = []
    faults: list[Exception] = []
    for place in range(count):
        try:
            times.append(time(place))
        except Unfit as fault:
            times.append(math.inf)
            faults += fault.args
    if not _ranking(times):
        raise faults[0]
    return {"ranking": _ranking(times), "microseconds": [each if each < math.inf else None for each in times]}


def _give_up(definition: Definition, reason: object) -> None:
    code = definition.function.__code__
    warnings.warn_explicit(
        f"{code.co_name} is not tuned: {reason}", KernelWarning, code.co_filename, code.co_firstlineno
    )


def ranking(
    definition: Definition, wanted: Wanted, device: int, contest: Any, run: Callable[[], dict[str, Any]]
) -> list[int] | None:
    """The candidates' places, the fastest first. None if it can never be tuned; or this raises NotNow.

    `contest` is plain data for the candidates, and all else that decides. `run` gives what `race` does.
    """
    with driver.on_device(device):
        gpu = current_gpu()
    if not gpu:
        raise NotNow
    try:
        # What cannot be named may be an array that the kernel writes, and that no rehearsal would copy.
        name = digest("tuning", name_of(definition, wanted)[0], gpu.name, contest)
    except Unkeyable as reason:
        _give_up(definition, reason)
        return None
    found = None
    with contextlib.suppress(Unkeyable):
        found = records.claim(definition, name)
    try:
        if isinstance(found, Artifact):
            return list(found.manifest["tuning"]["ranking"])
        result = run()
        if found:
            records.store(definition, name, records.note(wanted, tuning={"gpu": gpu.name.decode(), **result}))
        return list(result["ranking"])
    except Error as error:
        if not (error.message.startswith("making copies") or "is a bare address" in error.message):
            raise
        _give_up(definition, error.message)
        return None
    finally:
        if isinstance(found, _client.Claim):
            found.release()
