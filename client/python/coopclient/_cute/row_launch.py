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

_MOST_BLOCKS = 512  # of a kernel that sums its rows
_MOST_COUNTER_BYTES = 1 << 16


def _tensors(name: str, given: Any) -> Iterator[tuple[str, Any]]:
    """In the order of the kernel's parameters."""
    if isinstance(given, tuple | list):
        for place, member in enumerate(given):
            yield from _tensors(f"{name}[{place}]", member)
    elif isinstance(given, cute.Tensor):
        yield name, given


def _counter_bytes(workspace: Any) -> int:
    """The most that a launch may use. They are zeroed before the trace that would tell how many."""
    is_plain = isinstance(workspace, cute.Tensor) and workspace.element_type is cutlass.Uint8
    if not is_plain or workspace.stride != (1,) or not isinstance(workspace.shape[0], int):
        raise RequestError(
            "workspace must be a tensor of Uint8, with one axis of a static length", "bad_argument"
        )
    return min(workspace.shape[0], _MOST_COUNTER_BYTES)


@cute.kernel  # type: ignore[untyped-decorator]
def _zero_counters(workspace: Any) -> None:
    place = cute.arch.block_idx()[0] * 1024 + cute.arch.thread_idx()[0]
    if place < _counter_bytes(workspace):
        workspace[place] = cutlass.Uint8(0)


def _clusters_in(workspace: Any, planned: Mapping[str, Any]) -> int:
    """How many have room for their sums."""
    blocks = (planned["cluster_dim"] or [1])[0]
    size = planned["workspace_bytes"] * blocks
    if workspace is None or workspace.shape[0] < size or workspace.iterator.alignment % 16:
        raise RequestError(
            f"the kernel sums its rows, so give it a last parameter, "
            f"and for that a workspace= of {size} bytes or more, "
            f"aligned to 16; {size * _MOST_BLOCKS // blocks} would fill any GPU",
            "bad_argument",
        )
    most = min(_counter_bytes(workspace) // planned["zeroed_bytes"], _MOST_BLOCKS) // blocks
    return int(min(workspace.shape[0] // size, most))


def launch(
    kernel: Any,
    arguments: tuple[Any, ...],
    stream: Any,
    row_length: int | None,
    row_layout: Mapping[str, Any] | None,
    workspace: Any,
) -> None:
    on_stream = {"stream": stream} if stream else {}
    if workspace is not None:
        arguments = (*arguments, workspace)
        _zero_counters(workspace).launch(
            grid=[-(-_counter_bytes(workspace) // 1024), 1, 1], block=[1024, 1, 1], **on_stream
        )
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
            **on_stream,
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
        if "workspace_bytes" in planned:
            blocks = cutlass.min(blocks, _clusters_in(workspace, planned))
        numbers = (
            blocks * (planned["cluster_dim"] or [1])[0],
            planned["block_dim"][0],
            planned["shared_bytes"],
        )
        for place, number in zip(places, numbers, strict=True):
            plain(place).replace_all_uses_with(cutlass.Int32(number).ir_value())
