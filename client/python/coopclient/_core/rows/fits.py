"""How an array's shape goes with that of the rows. A compiled form serves all arrays that fit alike."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..values import Misuse

LONGEST_ROW = 1 << 30


class Rows(NamedTuple):
    """An array, as client/python/extension/rows.c sees it."""

    shape: tuple[Any, ...]
    is_dense: bool
    is_aligned: bool
    is_common: bool
    shortest: int  # of its class of lengths
    longest: int
    count_class: int


class Fit(NamedTuple):
    """`as_row` and `as_value` are "same", or "spread" if some rows share one; `as_row` also "common" to all.

    Each is "" where the array cannot be taken so. Only the rows' own array has the two classes.
    """

    rank: int
    as_row: str = ""
    as_value: str = ""
    is_dense: bool = False
    is_aligned: bool = False
    shortest: int = 0
    longest: int = 0
    row_count: int = 0


class WrongShape(Misuse):
    """`array` is the back end's name for the argument, and `wanted` what it is used as."""

    def __init__(self, array: Any, wanted: str) -> None:
        super().__init__(f"the array cannot be {wanted}")
        self.array, self.wanted = array, wanted

    def explained(self, name: str, shape: Sequence[Any], rows: Sequence[Any]) -> str:
        whole, values = tuple(rows), tuple(rows[:-1])
        shapes = {
            "loaded": f"{whole}, {whole[-1:]} for one row that all share, or {values} for one value a row",
            "stored to as rows": f"{whole}",
            "stored to as one value a row": f"{values} or {(*values, 1)}",
        }.get(self.wanted, f"{values}")
        return f"{name} has the shape {tuple(shape)}, but is {self.wanted}, so it must have {shapes}"


def _likeness(extents: Sequence[Any], wanted: Sequence[Any]) -> str:
    if any(mine not in (1, theirs) for mine, theirs in zip(extents, wanted, strict=True)):
        return ""
    return "same" if tuple(extents) == tuple(wanted) else "spread"


def fit_of(array: Rows, lead: Rows) -> Fit:
    shape, (*outer, length) = array.shape, lead.shape
    rank, as_row, as_value = len(shape), "", ""
    if 0 < rank <= len(lead.shape) and shape[-1] == length:
        as_row = _likeness((1,) * (len(lead.shape) - rank) + shape[:-1], outer)
        is_whole = as_row == "same" and rank == len(lead.shape)
        as_row = "same" if is_whole else as_row and ("common" if array.is_common else "spread")
    if rank == len(outer) or (rank == len(lead.shape) and shape[-1] == 1):
        as_value = _likeness(shape[: len(outer)], outer)
    elif all(extent == 1 for extent in shape):
        as_value = "spread" if outer else ""
    if not as_row:
        return Fit(rank, "", as_value)
    classes = (array.shortest, array.longest, array.count_class) if array is lead else ()
    return Fit(rank, as_row, as_value, bool(array.is_dense), bool(array.is_aligned), *classes)


def fits_of(arrays: dict[Any, Rows], lead: Any) -> dict[Any, Fit]:
    """One array that is not aligned takes the others with it, so that there are two forms and not many."""
    fits = {name: fit_of(each, arrays[lead]) for name, each in arrays.items()}
    is_aligned = all(each.is_aligned for each in fits.values() if each.as_row)
    return {name: each._replace(is_aligned=each.is_aligned and is_aligned) for name, each in fits.items()}
