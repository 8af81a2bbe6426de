"""Holds the frontends that are installed to the table of those that were tested."""

import contextlib
import functools
import os
import re
import sys
import warnings
from collections.abc import Iterator

from ._errors import Error, UntestedWarning
from ._tested import TESTED, Series

_PACKAGE = re.compile(r"(\w+)-([^-]+).*\.(?:dist|egg)-info")


@functools.cache
def installed() -> dict[str, str]:
    """From the names of packages' folders. importlib.metadata would take a third of a hit's time."""
    found: dict[str, str] = {}
    for place in reversed(sys.path):
        with contextlib.suppress(OSError):
            matches = map(_PACKAGE.fullmatch, sorted(os.listdir(place or ".")))
            found |= {each[1].lower().replace("_", "-"): each[2] for each in matches if each}
    return found


def _numbers(version: str) -> list[int]:
    """A nightly build counts as the release that it leads to."""
    return [int(each) for each in re.findall(r"\d+", re.split(r"[^\d.]", version)[0])]


def _objection_to(series: Series) -> str | None:
    name = next((each for each in series.names if each in installed()), None)
    if name is None:
        return f"{series.names[-1]} is not installed, or states no version"
    version = installed()[name]
    tested = f"coopclient is tested with {series.oldest} or later, below {series.below}"
    if _numbers(version) < _numbers(series.oldest):
        return f"{name} {version} is too old: {tested}"
    if _numbers(version) >= _numbers(series.below):
        return f"{name} {version} is too new: {tested}"
    return None


def _objection(frontend: str) -> str | None:
    found = next(filter(None, map(_objection_to, TESTED[frontend])), None)
    return found and f"{found}; coopclient's extra [{frontend}-cu13] installs what was tested"


@functools.cache
def is_tested(frontend: str) -> bool:
    """If it is not, the first call says so."""
    if objection := _objection(frontend):
        unstored = ". Its kernels are not stored" if frontend.startswith("numba") else ""
        warnings.warn(objection + unstored, UntestedWarning, stacklevel=2)
    return not objection


def failure(frontend: str, cause: object) -> Error:
    objection = _objection(frontend) or f"{frontend} has a tested version, so its installation may be damaged"
    return Error(f"{objection} ({cause})", "no_frontend")


@contextlib.contextmanager
def blaming(frontend: str) -> Iterator[None]:
    """Where an untested version lacks a part that a back end uses, that is what the error says."""
    try:
        yield
    except (AttributeError, ImportError) as error:
        if _objection(frontend):
            raise failure(frontend, error) from error
        raise
