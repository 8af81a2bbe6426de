"""What a form is compiled for, of a launch's integers and how its arrays lie. It needs no compiler."""

from collections.abc import Sequence
from typing import Any

from .._core.rows.fits import LONGEST_ROW, Fit, Rows, WrongShape, fits_of
from .._errors import RequestError
from .._launch.kernel import describe_rows
from .sorts import constant_of
from .specialisation import Needed


class Shapes:
    """Of one kernel, whose arguments have these names."""

    def __init__(self, kernel: str, names: Sequence[str]) -> None:
        self._kernel, self._names = kernel, names
        self._readings: dict[tuple[int, int], Fit] = {}  # by position and rank: the last that left no doubt

    def constants(self, needed: Needed, arguments: Sequence[Any]) -> tuple[tuple[int, Any], ...]:
        arrays = {place: rows for place in needed.positions if (rows := describe_rows(arguments[place]))}
        found: dict[int, Any] = {
            place: constant_of(arguments[place]) for place in needed.positions - arrays.keys()
        }
        if needed.lead in arrays:
            self._check_lead(needed.lead, arrays[needed.lead])
            found |= {
                place: self._as_before(place, fit) for place, fit in fits_of(arrays, needed.lead).items()
            }
        else:
            found |= {place: bool(rows.is_aligned) for place, rows in arrays.items()}
        return tuple(sorted((place, value) for place, value in found.items() if value is not None))

    def _check_lead(self, place: int, lead: Rows) -> None:
        if not lead.shape or lead.shape[-1] > LONGEST_ROW:
            raise RequestError(
                f"{self._kernel}: {self._names[place]} has the shape {lead.shape}, but its rows are its last "
                f"axis, of at most {LONGEST_ROW:,} items",
                "bad_argument",
            )

    def _as_before(self, place: int, fit: Fit) -> Fit:
        """Where there are as many rows as columns, a shape does not tell weights from one value a row."""
        earlier = self._readings.get((place, fit.rank))
        if not earlier or not (fit.as_row and fit.as_value):
            return fit
        return fit._replace(as_value="") if earlier.as_row else Fit(fit.rank, "", fit.as_value)

    def accept(self, constants: Sequence[tuple[int, Any]]) -> None:
        """Once they have a form."""
        for place, fit in constants:
            if isinstance(fit, Fit) and not (fit.as_row and fit.as_value):
                self._readings[place, fit.rank] = fit

    def refusal(self, fault: WrongShape, needed: Needed, arguments: Sequence[Any]) -> RequestError:
        array, lead = (describe_rows(arguments[place]) for place in (fault.array, needed.lead or 0))
        assert array and lead
        reason = fault.explained(self._names[fault.array], array.shape, lead.shape)
        return RequestError(f"{self._kernel}: {reason}", "bad_argument")
