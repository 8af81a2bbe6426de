"""`coop.launch_rows`, which imports the CuTe DSL only when it is called."""

from collections.abc import Mapping
from typing import Any

from .._frontends import register


def launch_rows(
    kernel: Any,
    *arguments: Any,
    stream: Any = None,
    row_length: int | None = None,
    row_layout: Mapping[str, Any] | None = None,
    workspace: Any = None,
) -> None:
    """Inside a `cute.jit` function: launches a `cute.kernel` that calls `coop.this_row`, as its plan says.

    `row_length` is the most items that a row can have, where the tensor's shape does not tell that. A kernel
    that sums its rows has one more parameter, its last, which gets the `workspace`.
    """
    register("cutlass")
    from .._cute.row_launch import launch

    launch(kernel, arguments, stream, row_length, row_layout, workspace)
