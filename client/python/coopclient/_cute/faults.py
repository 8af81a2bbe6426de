"""Where a traced kernel makes a call, and what it is given back."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._core.program import Origin
from .._core.values import Misuse, Value
from .._errors import RequestError
from .operands import public

_PACKAGE = str(Path(__file__).parents[1])


def refusal(fault: Misuse) -> RequestError:
    return RequestError("{} ({}, line {})".format(fault, *fault.place), "bad_argument")


@contextlib.contextmanager
def called(name: str) -> Iterator[Origin]:
    """Reports a fault at the user's line."""
    frame: Any = sys._getframe()
    while frame.f_code.co_filename.startswith((_PACKAGE, contextlib.__file__)):
        frame = frame.f_back
    origin = Origin(name, (frame.f_code.co_filename, frame.f_lineno), frame.f_lineno)
    try:
        yield origin
    except Misuse as fault:
        raise refusal(fault if fault.place else origin.misuse(fault)) from None


def returned(results: list[Value]) -> Any:
    return tuple(map(public, results)) if len(results) > 1 else next(map(public, results), None)
