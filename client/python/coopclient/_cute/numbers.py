"""The DSL's numeric types."""

from typing import Any

import cutlass

from .._core import values
from .._core.values import NUMBERS, Dtype, Misuse

_SPELLINGS = {
    "bool": "Boolean",
    "bfloat16": "BFloat16",
    "float8_e4m3fn": "Float8E4M3FN",
    "float8_e5m2": "Float8E5M2",
    "float8_e8m0fnu": "Float8E8M0FNU",
}
_CLASSES = {
    name: getattr(cutlass, _SPELLINGS.get(name, name.capitalize()))
    for name in NUMBERS
    if not name.startswith(("complex", "float4"))
}
_DTYPES = {kind: NUMBERS[name] for name, kind in _CLASSES.items()}


def dtype_of(kind: Any) -> Dtype | None:
    return _DTYPES.get(kind) if isinstance(kind, type) else None


def class_of(dtype: Dtype) -> Any:
    if dtype.name not in _CLASSES:
        raise Misuse(f"the CuTe DSL has no {dtype}")
    return _CLASSES[dtype.name]


def parse_dtype(given: Any) -> Dtype:
    return values.parse_dtype(given, dtype_of)
