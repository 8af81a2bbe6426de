"""The shared memory that a kernel declares itself."""

import math
from typing import Any

from .._core.scratch import STATIC_LIMIT, Scratch
from .._core.values import Misuse
from .backend import Backend
from .constants import Constants


def is_dynamic(backend: Backend, constants: Constants, scratch: Scratch, internal: int) -> bool:
    """Whether the scratch must be dynamic, beside the kernel's arrays and `internal` bytes of coopd's."""
    size, dynamic = internal, None
    for _, statement, callee in constants.calls():
        if callee is not backend.cuda.shared.array:
            continue
        call = statement.value
        given = dict(zip(("shape", "dtype"), call.args, strict=False)) | dict(call.kws)
        shape, dtype = (
            constants.value(given[name]) if name in given else None for name in ("shape", "dtype")
        )
        sizes = shape if isinstance(shape, tuple) else (shape,)
        if not all(hasattr(each, "__index__") and each for each in sizes):
            dynamic = statement.loc
            continue
        size += math.prod(sizes) * _item_size(backend, dtype)
        if internal and size > STATIC_LIMIT:
            raise Misuse(
                f"the kernel's shared arrays take {size - internal} bytes and its primitives {internal}, "
                f"over the {STATIC_LIMIT} of static shared memory; pass temp_storage=coop.TempStorage()",
                statement.loc,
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
