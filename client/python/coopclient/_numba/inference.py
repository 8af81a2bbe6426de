"""The dtype of a ThreadData that is given none.

An array that it is loaded from decides, or else one that it is stored to, or a call that writes it. Failing
those, it takes the type that holds all that is assigned to it.
"""

import functools
from collections.abc import Callable
from typing import Any

from .._core.inference import Rule, dtype_sources
from .._core.launch import Launch
from .._core.values import Dtype
from .backend import Backend
from .constants import Constants
from .sites import Allocation, Site


def untyped(sites: list[Site]) -> list[Allocation]:
    return [
        site
        for site in sites
        if isinstance(site, Allocation) and not (site.native or site.dtype or site.dtypes)
    ]


Witness = tuple[Allocation, Any, Callable[[Any], Any]]


def witnesses(
    backend: Backend, constants: Constants, sites: list[Site], waiting: list[Allocation], launch: Launch
) -> dict[Site, list[Witness]]:
    """The call that settles each allocation, with a variable and the way from its type to the dtype."""

    def element(rule: Rule, given: Any) -> Dtype | None:
        found = backend.dtype_of(given.dtype if isinstance(given, backend.types.Array) else given)
        return found and rule(found, getattr(given, "extent", 1))

    found: dict[Site, list[Witness]] = {}
    calls = [(site, site.collective) for site in sites if site.collective]
    for site, collective in sorted(calls, key=lambda call: not call[1].filled):
        options = {*site.constants, *site.dtypes}
        for name, source, rule in dtype_sources(collective, site.variables, options, site.constants, launch):
            origins = constants.origins(site.variables[name])
            for allocation in (each for each in waiting if each.statement.target.name in origins):
                if collective.filled:
                    allocation.is_loaded = True
                elif allocation.is_loaded:
                    continue
                if isinstance(source, Dtype) or source in site.constants:
                    stated = source if isinstance(source, Dtype) else site.constants[source]
                    allocation.dtype = allocation.dtype or backend.parse_dtype(stated)
                elif source in site.dtypes:
                    found.setdefault(site, []).append(
                        (allocation, site.dtypes[source], backend.dtype_named_by)
                    )
                else:
                    found.setdefault(site, []).append(
                        (allocation, site.variables[source], functools.partial(element, rule))
                    )
    return found


def widest(backend: Backend, context: Any, assigned: list[tuple[Any, bool]]) -> Dtype | None:
    """From the types that are assigned, each with whether it is a constant's."""
    ranked = [
        (backend.types.unliteral(kind), dtype.kind or 0, is_constant)
        for kind, is_constant in assigned
        if (dtype := backend.dtype_of(kind))
    ]
    highest = max((rank for _, rank, is_constant in ranked if not is_constant), default=-1)
    # A constant counts only if it is a wider kind of number, so that 0 does not widen a float32.
    kinds = [kind for kind, rank, is_constant in ranked if not is_constant or rank > highest]
    return backend.dtype_of(context.unify_types(*kinds) or kinds[0]) if kinds else None
