"""The shared memory that a kernel declares itself."""

import math
from typing import Any

from .._core.program import Program
from .._core.scratch import STATIC_LIMIT, Scratch
from .._core.values import Misuse
from .backend import Backend
from .constants import Constants


def _declared(constants: Constants, call: Any) -> tuple[int | None, Any]:
    """The size of a shared array, if it is a constant, and its dtype."""
    given = dict(zip(("shape", "dtype"), call.args, strict=False)) | dict(call.kws)
    shape, dtype = (constants.value(given[name]) if name in given else None for name in ("shape", "dtype"))
    sizes = shape if isinstance(shape, tuple) else (shape,)
    return math.prod(sizes) if all(hasattr(each, "__index__") and each for each in sizes) else None, dtype


def constant_size(backend: Backend, constants: Constants, variable: Any) -> int | None:
    """Of the shared array that the variable is on every path."""
    sizes = {
        _declared(constants, node)[0]
        if constants.op(node) == "call" and constants.value(node.func) is backend.cuda.shared.array
        else None
        for node in constants.sources(variable)
    }
    return sizes.pop() if len(sizes) == 1 else None


def is_dynamic(
    backend: Backend, constants: Constants, program: Program, scratch: Scratch, on_rows: bool
) -> bool:
    """Whether the scratch must be dynamic, beside the kernel's arrays and coopd's internal scratch."""
    size = internal = program.shared_bytes
    dynamic = None
    for _, statement, callee in constants.calls():
        if callee is not backend.cuda.shared.array:
            continue
        count, dtype = _declared(constants, statement.value)
        if count is None:
            dynamic = statement.loc
            continue
        size += count * _item_size(backend, dtype)
        if internal and size > STATIC_LIMIT:
            raise Misuse(
                f"the kernel's shared arrays take {size - internal} bytes and its primitives {internal}, "
                f"over the {STATIC_LIMIT} of static shared memory; pass temp_storage=coop.TempStorage()",
                statement.loc,
            )
    program.check_fits(scratch, size)
    if on_rows and (dynamic or scratch.is_dynamic(size)):
        raise Misuse(
            "a kernel's dynamic shared memory holds its rows; use an array of a constant size", dynamic
        )
    if scratch.is_dynamic(size) and dynamic:
        raise Misuse(
            f"coop.TempStorage needs {scratch.size} bytes of dynamic shared memory, which this array would "
            "overlap; give the array a constant size",
            dynamic,
        )
    return scratch.is_dynamic(size)


def _item_size(backend: Backend, dtype: Any) -> int:
    try:
        return backend.parse_dtype(dtype).size
    except Misuse:
        return 1  # The assembler still holds the kernel to the limit.
