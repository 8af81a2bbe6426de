"""Finds the kernel that is being traced, and finishes each when the trace ends."""

import threading
from typing import Any

from cutlass._mlir import ir
from cutlass.cutlass_dsl import CuTeDSL

from .._core.values import Misuse
from .._descriptors import TRACERS
from .._versions import blaming
from .calls import Calls
from .faults import refusal

# Traces nest, and one that fails never says so. This many of a thread's are remembered.
_MOST_TRACES = 8


class _Traces(threading.local):
    def __init__(self) -> None:
        self.kernels: dict[Any, list[Calls]] = {}  # by MLIR's context


_traces = _Traces()


def _current_kernel() -> Calls | None:
    context = ir.Context.current
    if context is None:
        return None
    operation = ir.InsertionPoint.current.block.owner.operation
    while operation.parent is not None and operation.parent.name != "gpu.module":
        operation = operation.parent
    if operation.parent is None:
        return None
    kernels = _traces.kernels.setdefault(context, [])
    for earlier in list(_traces.kernels)[:-_MOST_TRACES]:
        del _traces.kernels[earlier]
    # Any other function is an operator, of the last kernel.
    if operation.name != "func.func" and not (kernels and kernels[-1].kernel.operation == operation):
        with blaming("cutlass"):
            kernels.append(Calls(operation, len(kernels)))
    return kernels[-1] if kernels else None


def _finish_trace(_dsl: Any, module: Any, _name: str) -> None:
    for calls in _traces.kernels.pop(module.context, ()):
        try:
            with calls.kernel.operation.location, blaming("cutlass"):
                calls.kernel.finish()
        except Misuse as fault:
            raise refusal(fault) from None


CuTeDSL._get_dsl().register_trace_finalize_hook(_finish_trace)
TRACERS.append(_current_kernel)
