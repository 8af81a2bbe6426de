"""The dtype of a ThreadData that is given none.

An array that it is loaded from or stored to decides, or else the call that writes it. Failing those, it takes
the type that holds all that is assigned to it, where a constant counts only until something else does.
"""

from collections.abc import Callable, Iterator
from typing import Any

from .._core.inference import dtype_sources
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


def witnesses(
    backend: Backend, constants: Constants, site: Site, waiting: list[Allocation]
) -> Iterator[tuple[Allocation, Any, Callable[[Any], Any]]]:
    """Each allocation that the call settles, with a variable and the way from its type to the dtype."""

    def element(given: Any) -> Dtype | None:
        return backend.dtype_of(given.dtype if isinstance(given, backend.types.Array) else given)

    if not site.collective:
        return
    for name, source in dtype_sources(site.collective, site.variables, {*site.constants, *site.dtypes}):
        origins = constants.origins(site.variables[name])
        for allocation in (each for each in waiting if each.statement.target.name in origins):
            if isinstance(source, Dtype) or source in site.constants:
                stated = source if isinstance(source, Dtype) else site.constants[source]
                allocation.dtype = allocation.dtype or backend.parse_dtype(stated)
            elif source in site.dtypes:
                yield allocation, site.dtypes[source], backend.dtype_named_by
            else:
                yield allocation, site.variables[source], element


def widest(backend: Backend, context: Any, assigned: list[tuple[Any, bool]]) -> Dtype | None:
    """From the types that are assigned, each with whether it is a constant's."""
    usable = [
        (backend.types.unliteral(kind), constant) for kind, constant in assigned if backend.dtype_of(kind)
    ]
    strong = [kind for kind, constant in usable if not constant]
    rank = max((backend.dtype_of(kind).kind or 0 for kind in strong), default=-1)  # type: ignore[union-attr]
    # A constant of a wider kind still counts, or 0.5 would become 0.
    wider = [kind for kind, constant in usable if constant and (backend.dtype_of(kind).kind or 0) > rank]  # type: ignore[union-attr]
    kinds = strong + wider
    return backend.dtype_of(context.unify_types(*kinds) or kinds[0]) if kinds else None
