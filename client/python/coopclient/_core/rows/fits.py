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

    Each is "" where the array cannot be taken so. `as_pairs` is as `as_row`, for two items to an element. It
    `has_other_rows` if it has one for each, of another length. Only the rows' own array has the two classes.
    """

    rank: int
    as_row: str = ""
    as_value: str = ""
    is_dense: bool = False
    is_aligned: bool = False
    shortest: int = 0
    longest: int = 0
    row_count: int = 0
    as_pairs: str = ""
    has_other_rows: bool = False


class WrongShape(Misuse):
    """`array` is the back end's name for the argument, and `wanted` what it is used as."""

    def __init__(self, array: Any, wanted: str, length: int = 0) -> None:
        super().__init__(f"the array cannot be {wanted}")
        self.array, self.wanted, self.length = array, wanted, length

    def explained(self, name: str, shape: Sequence[Any], rows: Sequence[Any]) -> str:
        whole, values = tuple(rows), tuple(rows[:-1])
        pairs = (*values, (rows[-1] + 1) // 2 if isinstance(rows[-1], int) else rows[-1])
        shapes = {
            "float4, with two items to a byte": f"{pairs}",
            "the sum of rows": f"{whole[-1:]}",
            "the sum of one value a row": "() or (1,)",
            "loaded": f"{whole}, {whole[-1:]} for one row that all share, or {values} for one value a row",
            "stored to as rows": f"{whole}",
            "stored to as one value a row": f"{values} or {(*values, 1)}",
        }.get(self.wanted, f"{(*values, self.length) if self.length else values}")
        return f"{name} has the shape {tuple(shape)}, but is {self.wanted}, so it must have {shapes}"


def _likeness(extents: Sequence[Any], wanted: Sequence[Any]) -> str:
    if any(mine not in (1, theirs) for mine, theirs in zip(extents, wanted, strict=True)):
        return ""
    return "same" if tuple(extents) == tuple(wanted) else "spread"


def _as_rows(array: Rows, lead: Rows) -> str:
    """Whatever their length."""
    missing = len(lead.shape) - len(array.shape)
    if not array.shape or missing < 0:
        return ""
    likeness = _likeness((1,) * missing + array.shape[:-1], lead.shape[:-1])
    return (
        "same"
        if likeness == "same" and not missing
        else likeness and ("common" if array.is_common else "spread")
    )


def fit_of(array: Rows, lead: Rows) -> Fit:
    shape, (*outer, length) = array.shape, lead.shape
    rank, as_rows, as_value = len(shape), _as_rows(array, lead), ""
    as_row = as_rows if as_rows and shape[-1] == length else ""
    as_pairs = as_rows if as_rows and shape[-1] == (length + 1) // 2 else ""
    if rank == len(outer) or (rank == len(lead.shape) and shape[-1] == 1):
        as_value = _likeness(shape[: len(outer)], outer)
    elif all(extent == 1 for extent in shape):
        as_value = "spread" if outer else ""
    if array is lead:
        classes = array.shortest, array.longest, array.count_class
        return Fit(rank, as_row, as_value, bool(array.is_dense), bool(array.is_aligned), *classes)
    has_other_rows = as_rows == "same" and not as_row
    is_dense = bool(array.is_dense and (as_row or as_pairs or has_other_rows))
    is_aligned = bool(array.is_aligned and (as_row or as_pairs))
    return Fit(rank, as_row, as_value, is_dense, is_aligned, as_pairs=as_pairs, has_other_rows=has_other_rows)


def fits_of(arrays: dict[Any, Rows], lead: Any) -> dict[Any, Fit]:
    """One array that is not aligned takes the others with it, so that there are two forms and not many."""
    fits = {name: fit_of(each, arrays[lead]) for name, each in arrays.items()}
    is_aligned = all(each.is_aligned for each in fits.values() if each.as_row)
    return {name: each._replace(is_aligned=each.is_aligned and is_aligned) for name, each in fits.items()}
