"""Launches a CuTe kernel on rows. Its grid and block are put in once it is traced, which tells them."""

import functools
import inspect
import operator
from collections.abc import Iterator, Mapping
from typing import Any

import cutlass
from cutlass import cute
from cutlass._mlir import ir
from cutlass._mlir.dialects import llvm

from .._core.values import Misuse
from .._errors import RequestError
from .faults import refusal
from .kernel import RowLaunch, row_launches
from .regions import plain


def _tensors(name: str, given: Any) -> Iterator[tuple[str, Any]]:
    """In the order of the kernel's parameters."""
    if isinstance(given, tuple | list):
        for place, member in enumerate(given):
            yield from _tensors(f"{name}[{place}]", member)
    elif isinstance(given, cute.Tensor):
        yield name, given


def launch(
    kernel: Any,
    arguments: tuple[Any, ...],
    stream: Any,
    row_length: int | None,
    row_layout: Mapping[str, Any] | None,
) -> None:
    named = inspect.signature(kernel).bind(*arguments).arguments
    tensors = [each for name, given in named.items() for each in _tensors(name, given)]
    grid, block, shared = places = [llvm.mlir_undef(cutlass.Int32.mlir_type) for _ in range(3)]
    shapes = {"grid": [cutlass.Int32(grid), 1, 1], "block": [cutlass.Int32(block), 1, 1]}
    row_launches.current = asked = RowLaunch(row_layout, row_length, [name for name, _ in tensors])
    try:
        kernel(*arguments).launch(
            **shapes,
            smem=cutlass.Int32(shared),
            max_number_threads=[1024, 1, 1],
            **{"stream": stream} if stream else {},
        )
    finally:
        row_launches.current = None
    traced = asked.kernel
    lead = traced and traced.rows.lead and traced.name_of(traced.rows.tensor)
    if not traced or not lead:
        raise RequestError("the kernel must call coop.this_row, on a tensor that it is given", "bad_argument")
    try:
        with traced.operation.location:
            planned = traced.finish_rows()
    except Misuse as fault:
        raise refusal(fault) from None
    with ir.InsertionPoint(grid.owner):
        rows = functools.reduce(
            operator.mul, map(cutlass.Int64, dict(tensors)[lead].shape[:-1]), cutlass.Int64(1)
        )
        blocks = cutlass.max((rows + (planned["rows_per_block"] - 1)) // planned["rows_per_block"], 1)
        numbers = (
            blocks * (planned["cluster_dim"] or [1])[0],
            planned["block_dim"][0],
            planned["shared_bytes"],
        )
        for place, number in zip(places, numbers, strict=True):
            plain(place).replace_all_uses_with(cutlass.Int32(number).ir_value())
