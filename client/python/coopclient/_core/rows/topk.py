"""The best of a row. Finding them is a pass, and they are then two rows of k, which the primitive keeps."""

import operator
from collections.abc import Mapping
from typing import Any

from ..calls import Invocation
from ..code import Code, Pointer
from ..values import INT64, Misuse, Row, Value
from .kernel import RowKernel
from .passes import Tile, check_presence, is_reverse, run_pass
from .recipes import Recipe


class TopK(Recipe):
    makes_pass = is_kept = True

    def __init__(self, rows: RowKernel, given: Mapping[str, Value], options: Mapping[str, Any]) -> None:
        super().__init__(rows, given)
        kind, k = given["items"].type if "items" in given else "a tuple", options["k"]
        if not isinstance(kind, Row) or kind.k:
            raise Misuse(f"it takes one of the kernel's own rows, but is given {kind}")
        if isinstance(k, bool) or not hasattr(type(k), "__index__") or k < 1:
            raise Misuse(f"k must be an integer of 1 or more, got {k!r}")
        for name in (name for name in ("sorted", "largest") if options.get(name, True) not in (True, False)):
            raise Misuse(f"{name} must be True or False, got {options[name]!r}")
        self._dtype, k = kind.dtype, operator.index(k)
        self._fields = {"dtype": kind.dtype.name, "k": k}
        order = {
            "mode": "max" if options.get("largest", True) else "min",
            "sorted": bool(options.get("sorted", True)),
        }
        self.calls = [Invocation([], {"op": "topk", "group": "row", **self._fields, **order}, is_own=True)]
        self.results = [Row(kind.dtype, k), Row(INT64, k)]

    def _found(self, code: Code) -> Pointer:
        return self.slot(code, "found", self.rows.size_of("coop_partial"))

    def work(self, code: Code) -> None:
        call = self.calls[0]
        call.request["reverse"] = is_reverse(self)
        check_presence(code, self)

        def collect(tile: Tile) -> None:
            tile.call(call, self.rows.row(code), tile.number, tile.operand(self, "items"), self._found(code))

        run_pass(code, self, call.request["reverse"], collect)

    def tile(self, tile: Tile) -> list[Pointer]:
        code, results = (
            tile.code,
            [tile.room((self, "values"), self._dtype), tile.room((self, "indices"), INT64)],
        )
        tile.call(
            {"op": "read_topk", **self._fields}, self.rows.row(code), self._found(code), tile.number, *results
        )
        return results
