"""The loads and stores of tiles that are whole, aligned vectors if one of the kernel's arguments is."""

from collections.abc import Iterator
from typing import Any

from .backend import Backend
from .constants import Constants
from .sites import Site


def _is_one_index(constants: Constants, node: Any) -> bool:
    """Whether `x[...]` picks whole rows, and cuts none."""
    index = constants.index(node)
    if index is None or constants.is_constant(index.name):
        return constants.op(node) == "static_getitem" and isinstance(node.index, int)
    return all(
        constants.op(each) != "build_tuple"
        and not (constants.op(each) == "call" and constants.value(each.func) is slice)
        for each in constants.sources(index)
    )


def alignable(
    backend: Backend, constants: Constants, sites: list[Site], kinds: Any
) -> Iterator[tuple[Site, str, int]]:
    """Each with its array's name, and the position of the argument that is that array or has it as a row."""
    for site in (
        each for each in sites if each.collective and each.collective.family.op in ("load", "store")
    ):
        name = "source" if "source" in site.variables else "destination"
        if site.variables.keys() & {"valid_items", "offset", "stride"} or site.constants.keys() & {
            "algorithm",
            "implementation",
        }:
            continue
        sources, picks = constants.sources(site.variables[name]), 0
        while len(sources) == 1 and constants.op(sources[0]) in ("getitem", "static_getitem") and picks < 8:
            if not _is_one_index(constants, sources[0]):
                break
            sources, picks = constants.sources(sources[0].value), picks + 1
        is_argument = len(sources) == 1 and isinstance(sources[0], backend.ir.Arg)
        if is_argument and getattr(kinds[sources[0].index], "ndim", 0) > picks:
            yield site, name, sources[0].index
