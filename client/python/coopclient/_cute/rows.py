"""A traced kernel's rows. All of its calls decide their layout, so passes are written when it ends."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from cutlass import cute
from cutlass._mlir import ir

from .._core.code import Code
from .._core.program import Origin, Program
from .._core.rows.fits import LONGEST_ROW, Rows, fit_of
from .._core.rows.kernel import Array, RowKernel, RowStep, Source
from .._core.rows.passes import CARRIED
from .._core.values import Misuse, Row, Value
from .regions import Names, around, is_inside, is_loop, last_operation, plain
from .row_loop import loop_over_rows


class _Dynamic:
    """An extent that only a launch tells. It is taken to be right, and the kernel checks that it is."""

    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        return other is self or isinstance(other, _Dynamic) or other != 1

    def __add__(self, _: int) -> "_Dynamic":
        return self

    __floordiv__ = __add__

    def __repr__(self) -> str:
        return "?"


def rows_of(tensor: Any, longest: int | None = None) -> Rows:
    if (
        not isinstance(tensor, cute.Tensor)
        or not isinstance(tensor.shape, tuple)
        or cute.depth(tensor.shape) != 1
    ):
        raise Misuse("it needs a tensor whose shape is a plain tuple, such as (rows, columns)")
    size, shape, (*strides, step) = tensor.element_type.width // 8 or 1, tensor.shape, tensor.stride
    pitches = [stride for extent, stride in zip(shape, strides, strict=False) if not _is(extent, 1)]
    is_dense = _is(step, 1) or _is(shape[-1], 1)
    divisors = [
        each if isinstance(each, int) else getattr(each, "divisibility", 1) for each in (*pitches, shape[-1])
    ]
    is_aligned = (
        is_dense and math.gcd(tensor.iterator.alignment, *(size * each for each in divisors)) % 16 == 0
    )
    lengths = (shape[-1], max(shape[-1], 1)) if isinstance(shape[-1], int) else (0, longest or LONGEST_ROW)
    count = max(math.prod(shape[:-1]), 1) if all(isinstance(each, int) for each in shape[:-1]) else 0
    extents = tuple(each if isinstance(each, int) else _Dynamic() for each in shape)
    return Rows(extents, is_dense, is_aligned, all(_is(each, 0) for each in pitches), *lengths, count)


def _is(number: Any, constant: int) -> bool:
    return isinstance(number, int) and number == constant


class TracedRows:
    def __init__(self, names: Names, layout: Mapping[str, Any] | None, longest: int | None) -> None:
        self.kernel = RowKernel(layout, checks_shapes=True)
        self.later: list[tuple[Any, Callable[[], None]]] = []  # as `Code.later`, each with its place
        self.tensor: Any = None  # that this_row was given
        self.lead: Rows | None = None
        self.loop_start: Any = None  # a value that is made where the work on one row begins
        self._names, self._longest = names, longest
        self._made: dict[Any, Source] = {}
        self._uses: list[tuple[RowStep, str, Any, Any]] = []
        self._loops: dict[RowStep, set[Any]] = {}

    def array(self, tensor: Any) -> Array:
        """The first is the rows' own."""
        if self.lead is None:
            self.tensor, self.lead = tensor, rows_of(tensor, self._longest)
            return Array(tensor, fit_of(self.lead, self.lead))
        rows = rows_of(tensor)
        return Array(
            tensor, fit_of(rows, self.lead), shape=rows.shape, identity=self._names.only_root(plain(tensor))
        )

    def add(self, step: RowStep, given: Mapping[str, Value], origin: Origin) -> None:
        self.kernel.add(step, origin)
        self._loops[step] = {each.owner.operation for each in around() if is_loop(each)}
        self._uses += [
            (step, name, plain(each.held), origin)
            for name, each in given.items()
            if isinstance(each.type, Row)
        ]

    def note_results(self, step: RowStep, results: list[Value]) -> None:
        self._made |= {
            plain(each.held): Source(step, place)
            for place, each in enumerate(results)
            if isinstance(each.type, Row)
        }

    def _may_follow(self, first: RowStep, second: RowStep) -> bool:
        return first.number < second.number or bool(self._loops[first] & self._loops[second])

    def prepare(self, program: Program) -> dict[str, Any]:
        for step, name, value, origin in self._uses:
            roots = self._names.roots(value)
            sources = step.sources[name] = sorted(
                (self._made[each] for each in roots), key=lambda each: each.number
            )
            for loop in (loop for source in sources for loop in self._loops[source.step]):
                if not all(is_inside(each, loop) for each in roots):
                    raise origin.misuse(CARRIED)
            if any(each.step.results[each.result] != step.given[name].type for each in sources):
                raise origin.misuse("its row has a dtype that depends on the path; convert it with astype")
        return self.kernel.prepare(program, self._may_follow)

    def write(self, code: Code, entry: Any, manifest: Mapping[str, Any]) -> None:
        self.kernel.manifest = manifest
        with ir.InsertionPoint.at_block_begin(entry):
            self.kernel.open(code)
        for place, write in self.later:
            with ir.InsertionPoint(place.owner):
                write()
        with ir.InsertionPoint(last_operation(entry)):
            self.kernel.close(code)
        if self.kernel.start.sums.all:
            loop_over_rows(code, entry, self.kernel, self.loop_start.owner)
