"""NumPy 2's rules for the dtype in which a function of several operands is computed."""

from collections.abc import Sequence

from .values import BOOL, FLOAT32, FLOAT64, INT32, NUMBERS, ONLY_IN_MEMORY, Dtype, Misuse, Value

COMPARISONS = ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal")
OF_FLOATS = ("exp", "log", "sqrt", "rsqrt", "tanh")


def as_loaded(dtype: Dtype) -> Dtype:
    """Halves and narrower floats are only for memory."""
    return FLOAT32 if dtype.kind == FLOAT32.kind and dtype.size < 4 else NUMBERS.get(dtype.name, dtype)


def _of_two(a: Dtype, b: Dtype) -> Dtype:
    import numpy as np

    if a == b:
        return a
    if "bfloat16" in (a.name, b.name):
        half, other = (a, b) if a.name == "bfloat16" else (b, a)
        return half if other.size == 1 else _of_two(FLOAT32, other)
    return NUMBERS[np.promote_types(a.name, b.name).name]


def promoted(operands: Sequence[Value]) -> Dtype:
    """A weak number counts only if it is of a higher kind than all others."""
    if any(isinstance(each.type, str) or each.dtype.kind is None for each in operands):
        raise Misuse(f"it takes numbers, but is given {', '.join(str(each.type) for each in operands)}")
    found = None
    for each in (each for each in operands if not each.is_weak):
        dtype = FLOAT32 if each.dtype.name in ONLY_IN_MEMORY else NUMBERS[each.dtype.name]
        found = _of_two(found or dtype, dtype)
    kind = max((each.dtype.kind or 0 for each in operands if each.is_weak), default=0)
    if found and kind <= (found.kind or 0):
        return found
    if found and found.kind == FLOAT32.kind:
        return _of_two(found, NUMBERS["complex64"])
    return NUMBERS[("bool", "int64", "float64", "complex128")[kind]]


def computed_in(function: str, operands: Sequence[Value]) -> Dtype:
    dtype = promoted(operands)
    if dtype.kind not in (BOOL.kind, INT32.kind):
        return dtype
    if function in OF_FLOATS:
        return _of_two(dtype, NUMBERS["float16"])
    if function == "divide":
        return FLOAT64
    if function in COMPARISONS and not all(fits(each, dtype) for each in operands if each.is_weak):
        return NUMBERS["uint64" if dtype.name == "uint64" else "int64"]
    return NUMBERS["int8"] if dtype == BOOL and function in ("power", "floor_divide", "remainder") else dtype


def limits(dtype: Dtype) -> tuple[int, int]:
    """Of an integer."""
    lowest = -(1 << 8 * dtype.size - 1) if dtype.name.startswith("int") else 0
    return lowest, lowest + (1 << 8 * dtype.size) - 1


def fits(number: Value, dtype: Dtype) -> bool:
    """Whether an integer dtype surely holds it."""
    if number.dtype == BOOL or dtype == BOOL:
        return True
    (lowest, highest), known = limits(dtype), number.known_integer
    least, greatest = limits(number.dtype) if known is None else (known, known)
    return lowest <= least and greatest <= highest
