"""A kernel's values, in terms that every compiler can give."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

# Each kind of number holds those before it.
_KINDS = (("bool",), ("int", "uint"), ("float", "bfloat"), ("complex",))
BLOCK_SCALED = ("float8_e8m0fnu", "float4_e2m1fn_x2")
ONLY_IN_MEMORY = ("float8_e4m3fn", "float8_e5m2", *BLOCK_SCALED)
_SIZES = {
    "bool": 1,
    **{f"{sign}int{8 * size}": size for sign in ("", "u") for size in (1, 2, 4, 8)},
    **dict.fromkeys(ONLY_IN_MEMORY, 1),
    **{"float16": 2, "bfloat16": 2, "float32": 4, "float64": 8, "complex64": 8, "complex128": 16},
}


class Misuse(Exception):
    """A fault in the user's kernel. A back end reports it in its compiler's way, at `place`."""

    def __init__(self, message: str, place: Any = None) -> None:
        super().__init__(message)
        self.place = place


@dataclass(frozen=True)
class Dtype:
    """A number; a tuple, with its class as `native`; or a record, with its compiler's type as `native`."""

    name: str
    size: int
    alignment: int
    fields: tuple[tuple[int, "Dtype"], ...] = ()  # of a tuple, each with its offset
    native: Any = None
    spelling: Any = field(default=None, compare=False)  # of a number, if its compiler has several

    def __str__(self) -> str:
        return self.name

    @property
    def kind(self) -> int | None:
        """A number's place among bool, integer, float and complex."""
        if self.native is not None:
            return None
        return next(rank for rank, prefixes in enumerate(_KINDS) if self.name.startswith(prefixes))

    @property
    def is_record(self) -> bool:
        return self.native is not None and not self.fields

    @property
    def described(self) -> str | dict[str, int]:
        """As the protocol has it."""
        return self.name if self.native is None else {"size": self.size, "align": self.alignment}


NUMBERS = {
    name: Dtype(name, size, size // 2 if name.startswith("complex") else size)
    for name, size in _SIZES.items()
}
BOOL, INT32, INT64, UINT8 = (NUMBERS[name] for name in ("bool", "int32", "int64", "uint8"))
FLOAT32, FLOAT64 = NUMBERS["float32"], NUMBERS["float64"]
FLOAT4 = NUMBERS["float4_e2m1fn_x2"]  # two items to an element


def round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def tuple_of(kind: type, members: Sequence[Dtype]) -> Dtype:
    """Laid out as a C struct."""
    if not members or any(member.is_record for member in members):
        raise Misuse("a tuple must hold at least one number or tuple, and nothing else")
    fields, end = [], 0
    for member in members:
        fields.append((round_up(end, member.alignment), member))
        end = fields[-1][0] + member.size
    alignment = max(member.alignment for member in members)
    name = f"{'' if kind is tuple else kind.__name__}({', '.join(map(str, members))})"
    return Dtype(name, round_up(end, alignment), alignment, tuple(fields), kind)


def parse_dtype(given: Any, parse_other: Callable[[Any], Dtype | None] = lambda _: None) -> Dtype:
    """A dtype as a user names it. `parse_other` knows a compiler's own, and gives None for the rest."""
    if isinstance(given, Dtype):
        return given
    if isinstance(given, tuple):
        return tuple_of(type(given), [parse_dtype(member, parse_other) for member in given])
    found = parse_other(given) or NUMBERS.get(_numpy_name(given))
    if found is None:
        raise Misuse(f"{given!r} is not a dtype; use one such as np.int32 or np.float32")
    return found


def _numpy_name(given: Any) -> str:
    import numpy as np

    name = str(given).removeprefix("torch.")
    # C and Python disagree on the last three.
    if name in (*NUMBERS, "None", "int", "float", "long"):
        return name
    try:
        return str(np.dtype(given).name)
    except (TypeError, ValueError):
        return name


@dataclass(frozen=True)
class Items:
    """A thread's own array."""

    dtype: Dtype
    count: int

    def __str__(self) -> str:
        return f"ThreadData({self.count}, {self.dtype})"


@dataclass(frozen=True)
class Memory:
    """Any other array. Its `layout` is "flat", "strided" along its one dimension, or "scattered"."""

    dtype: Dtype
    layout: str
    name: str
    writable: bool = True
    is_row: bool = False  # picked from a larger array at run time
    has_length: bool = True  # a bare pointer has none
    length: int | None = None  # if it is a constant
    is_aligned: bool = False  # it is known to be whole, aligned vectors of 16 bytes

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Row:
    """An item for each column of a row. A kernel holds only the number of the call that made it."""

    dtype: Dtype
    k: int = 0  # its length, if it is not the kernel's own row but one that topk gave

    def __str__(self) -> str:
        return f"a row of {self.k} {self.dtype}" if self.k else f"a row of {self.dtype}"


# A string names a type that coop has no use for.
Type = Dtype | Items | Memory | Row | str


@dataclass(frozen=True)
class Value:
    """`held` is the compiler's own handle, once code is written. `known` is the number, if it is constant."""

    type: Type
    held: Any = None
    known: Any = None
    spelling: Any = None  # the compiler's own type, where `type` does not tell it
    contents: frozenset[Any] = frozenset()  # of a ThreadData: a `contents.Contents` for each path
    varies: bool = False  # it may differ between the lanes of a warp
    is_weak: bool = False  # a number of Python's, whose own width counts for nothing
    members: tuple["Value", ...] = ()  # of a tuple that has rows in it

    @property
    def dtype(self) -> Dtype:
        assert not isinstance(self.type, str)
        return self.type if isinstance(self.type, Dtype) else self.type.dtype

    @property
    def count(self) -> int:
        return self.type.count if isinstance(self.type, Items) else 1

    @property
    def known_integer(self) -> int | None:
        return operator.index(self.known) if hasattr(type(self.known), "__index__") else None


def converts(given: Type, wanted: Dtype, narrowing: bool = True) -> bool:
    """Without `narrowing`, a number keeps its kind or gains: a float does not become an integer."""
    if not isinstance(given, Dtype) or given == wanted:
        return given == wanted
    if given.fields and len(given.fields) == len(wanted.fields):
        pairs = zip(given.fields, wanted.fields, strict=True)
        return all(converts(mine, theirs, narrowing) for (_, mine), (_, theirs) in pairs)
    if given.kind is None or wanted.kind is None:
        return False
    return given.kind <= wanted.kind or (narrowing and not given.name.startswith("complex"))


def expanded(
    values: Mapping[str, Value], unpack: Callable[[Value], Sequence[Any]] | None = None
) -> dict[str, Value]:
    """A tuple of rows gives way to its members, as items.0, items.1 and so on."""
    found: dict[str, Value] = {}
    for name, value in values.items():
        held = unpack(value) if unpack and value.members else [None] * len(value.members)
        found |= {
            f"{name}.{place}": replace(each, held=held[place]) for place, each in enumerate(value.members)
        }
        found |= {} if value.members else {name: value}
    return found
