"""What the shared pass needs from a compiler, and Numba's types as the core has them."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._core.values import (
    BLOCK_SCALED,
    NUMBERS,
    UINT8,
    Dtype,
    Items,
    Memory,
    Misuse,
    Row,
    Type,
    parse_dtype,
    tuple_of,
)
from .._descriptors import Shape
from .._launch.kernel import Described

_OTHER_NAMES = {
    **dict.fromkeys(("__nv_bfloat16", "bf16"), "bfloat16"),
    **dict.fromkeys(("__nv_fp8_e4m3", "fp8_e4m3", "f8E4M3FN"), "float8_e4m3fn"),
    **dict.fromkeys(("__nv_fp8_e5m2", "fp8_e5m2", "f8E5M2"), "float8_e5m2"),
}


@dataclass
class Needs:
    """What a kernel asks of its compiler, beside its instructions."""

    threads: int | None = None
    max_registers: int | None = None
    cluster: Shape | None = None
    resident: int | None = None  # blocks, on one multiprocessor
    link: list[Any] = field(default_factory=list)


@dataclass
class Binary:
    """A compiled kernel. The last three are what it needs of Python at run time."""

    cubin: bytes
    symbol: str
    is_cooperative: bool
    needs_dynamic_shared: bool = False
    set_up: Sequence[Callable[[Any], None]] = ()
    tear_down: Sequence[Callable[[Any], None]] = ()
    # After a launch. It is given a function that reads an integer of the cubin's by its symbol.
    raise_fault: Callable[[Callable[[str], int]], None] | None = None


class Backend(ABC):
    """One compiler. Each has its own copy of Numba's front end, under `package`."""

    compiles_extended_types: bool  # or those that the arguments had before a kernel's `extensions`
    spare_part: int  # of those in which an array is passed: one that nothing on a GPU reads

    def __init__(self, package: str, cuda: Any) -> None:
        def module(name: str) -> Any:
            return importlib.import_module(f"{package}.{name}")

        self.cuda = cuda
        self.types = module("types")
        self.analysis = module("core.analysis")
        self.errors = module("core.errors")
        self.inlining = module("core.inline_closurecall")
        self.ir = module("core.ir")
        self.ir_utils = module("core.ir_utils")
        self.rewrites = module("core.rewrites")
        self.ssa = module("core.ssa")
        self.templates = module("typing.templates")
        self.typed_passes = module("core.typed_passes")
        self.numpy_support = module("np.numpy_support")
        self.typeof = module("typing.typeof").typeof
        self._signatures = module("core.sigutils")
        self._dtype_in = module("typing.npydecl").parse_dtype

    @abstractmethod
    def compute_capability(self, state: Any) -> tuple[int, int]: ...

    @abstractmethod
    def code_format(self, state: Any) -> str:
        """What the kernel's link can take: "ltoir" or "ptx"."""

    @abstractmethod
    def is_kernel(self, state: Any) -> bool:
        """False if it may be a device function."""

    @abstractmethod
    def launch_shapes(self, state: Any, stated: bool) -> tuple[Shape | None, Shape | None]:
        """The block and the cluster of the launch that caused this compile, if they are known.

        Unless the kernel has `stated` them, the compiler is told to compile again for other launches.
        """

    @abstractmethod
    def specialise(self, state: Any, positions: frozenset[int]) -> dict[int, Any]:
        """Arranges for one compile for each value of these arguments, and gives those of this launch."""

    @abstractmethod
    def reserve_dynamic_shared(self, state: Any, size: int) -> list[Any]:
        """Arranges for launches to have `size` bytes, and returns what must be linked to that end."""

    @abstractmethod
    def bound(self, state: Any, needs: Needs) -> None:
        """Sets launch bounds, unless the kernel has its own. What it leaves in `needs` is for `Code`."""

    @abstractmethod
    def typing_context(self) -> Any: ...

    @abstractmethod
    def compile(self, dispatcher: Any, types: tuple[Any, ...]) -> Any:
        """Returns the overload, and loads nothing on the GPU."""

    @abstractmethod
    def binary(self, overload: Any, options: Mapping[str, Any]) -> Binary: ...

    @abstractmethod
    def passing(self, kind: Any) -> dict[str, Any]:
        """What a manifest's param says of this compiler's way to pass the type, unless that is C's."""

    @abstractmethod
    def options_of(self, dispatcher: Any) -> dict[str, Any]:
        """Those with which `cuda.jit` would make it again."""

    @abstractmethod
    def float8_type(self, name: str) -> Any: ...

    def array_type(self, element: Any, described: Described) -> Any:
        return self.types.Array(
            element, described.rank, described.layout, readonly=bool(described.is_read_only)
        )

    def annotation(self, overload: Any) -> Any:
        """The typed IR of a kernel or a device function, or None."""
        return overload.type_annotation

    def signature(self, given: Any) -> Any:
        return self.templates.signature(self.types.none, *self._signatures.normalize_signature(given)[0])

    def linkable(self, code: bytes, code_format: str) -> Any:
        kind = self.cuda.LTOIR if code_format == "ltoir" else self.cuda.PTXSource
        return kind(code, name=f"coop.{code_format}")

    def parse_dtype(self, given: Any) -> Dtype:
        return parse_dtype(given, self._own_dtype)

    def _own_dtype(self, given: Any) -> Dtype | None:
        if isinstance(given, np.dtype) and given.names:
            given = self.numpy_support.from_dtype(given)
        return self.dtype_of(given) if isinstance(given, self.types.Type) else None

    def dtype_named_by(self, given: Any) -> Dtype:
        """From the type of an expression such as `array.dtype`."""
        if isinstance(given, self.types.BaseTuple):
            return tuple_of(
                getattr(given, "instance_class", tuple), [self.dtype_named_by(each) for each in given]
            )
        found = self._dtype_in(given)
        if found is None:
            raise Misuse(f"expected a dtype, but got a value of type {given}")
        return self.parse_dtype(found)

    def dtype_of(self, given: Any) -> Dtype | None:
        given = self.types.unliteral(given)
        if isinstance(given, self.types.Record):
            return Dtype(str(given), given.size, given.dtype.alignment, native=given)
        if isinstance(given, self.types.BaseTuple):
            members = [found for found in map(self.dtype_of, given) if found and not found.is_record]
            is_whole = 0 < len(members) == len(given)
            return tuple_of(getattr(given, "instance_class", tuple), members) if is_whole else None
        number = NUMBERS.get(_OTHER_NAMES.get(given.name, given.name))
        return number and replace(number, spelling=given)

    def type_of(self, given: Any, is_row: bool = False, length: int | None = None) -> Type:
        if hasattr(given, "row"):
            found: Row = given.row
            return found
        if not isinstance(given, self.types.Array):
            return self.dtype_of(given) or str(self.types.unliteral(given))
        dtype = self.dtype_of(given.dtype)
        if dtype is None:
            return str(given)
        if hasattr(given, "extent"):
            return Items(dtype, given.extent)
        is_flat = given.layout == "C" or (given.layout, given.ndim) == ("F", 1)
        layout = "flat" if is_flat else "strided" if given.ndim == 1 else "scattered"
        return Memory(dtype, layout, str(given), given.mutable, is_row, length=length)

    def returned_type(self, results: list[Any]) -> Any:
        """Of a call with so many results: a tuple, the only one, or none."""
        return self.types.Tuple(results) if len(results) > 1 else next(iter(results), self.types.none)

    def numba_type(self, given: Dtype | Items | Memory | Row) -> Any:
        """Neither compiler has arrays of tuples, so those are of bytes, with the tuples' count and stride."""
        if isinstance(given, Row):
            return self.types.int64
        if isinstance(given, Items | Memory):
            return self.types.Array(self.numba_type(UINT8 if given.dtype.fields else given.dtype), 1, "C")
        if given.fields:
            members = [self.numba_type(member) for _, member in given.fields]
            return self.types.BaseTuple.from_types(members, None if given.native is tuple else given.native)
        # Neither compiler has them, and only coop's loads and stores look inside.
        if given.name in BLOCK_SCALED:
            return self.types.Integer(given.name, bitwidth=8, signed=False)
        if given.name.startswith("float8") and not given.spelling:
            return self.float8_type(given.name)
        return given.native or given.spelling or getattr(self.types, given.name.replace("bool", "boolean"))
