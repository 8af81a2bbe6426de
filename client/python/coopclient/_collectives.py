"""The primitives as a kernel calls them: one function for each of `_core.functions.COLLECTIVES`.

The Numba adapters replace each call while they compile. A compiler that traces really makes the call.
"""

from collections.abc import Callable
from typing import Any

from ._core.functions import COLLECTIVES, Collective
from ._descriptors import tracer


def _function(collective: Collective) -> Callable[..., Any]:
    def function(*positional: Any, **named: Any) -> Any:
        return tracer(collective.name).collective(collective, positional, named)

    function.__name__ = function.__qualname__ = collective.name
    function.__doc__ = collective.documentation
    vars(function).update(__signature__=collective.signature, collective=collective)
    return function


__all__ = list(COLLECTIVES)
globals().update({name: _function(collective) for name, collective in COLLECTIVES.items()})
