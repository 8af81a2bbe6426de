"""Groups, per-thread data and scratch, as a kernel names them.

Groups and TempStorage exist only while a kernel is compiled. They may be made inside it or outside.
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ._errors import Error, RequestError
from ._frontends import register_imported

Shape = tuple[int, int, int]


# Each gives the kernel that its compiler is tracing on this thread, or None.
TRACERS: list[Callable[[], Any]] = []


def kernel_only(name: str) -> Error:
    return Error(
        f"coop.{name} works only inside a kernel: under coop.jit, or after coop.register('numba-cuda'), "
        "coop.register('numba-cuda-mlir') or coop.register('cutlass')",
        "kernel_only",
    )


def tracer(name: str) -> Any:
    if not TRACERS:
        register_imported(["cutlass"])
    for find in TRACERS:
        if (found := find()) is not None:
            return found
    raise kernel_only(name)


def positive(name: str, value: Any) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < 1:
        raise RequestError(f"{name} must be a positive integer, got {value!r}", "bad_argument")
    return operator.index(value)


def power_of_two(name: str, value: Any) -> int:
    if positive(name, value).bit_count() != 1:
        raise RequestError(f"{name} must be a power of two, got {value}", "bad_argument")
    return operator.index(value)


def shape_of(block_dim: int | Sequence[int], name: str = "block_dim") -> Shape:
    sizes = tuple(block_dim) if isinstance(block_dim, tuple | list) else (block_dim,)
    if not 1 <= len(sizes) <= 3:
        raise RequestError(f"{name} must be 1 to 3 numbers, got {block_dim!r}", "bad_argument")
    x, y, z = (positive(name, size) for size in (*sizes, 1, 1)[:3])
    return x, y, z


def trap_unless(register: str, comparison: str, value: int) -> str:
    """PTX that ends the kernel with an error unless a special register compares as stated."""
    test = f"mov.u32 n, %{register}; setp.{comparison}.u32 p, n, {value};"
    return f"{{ .reg .u32 n; .reg .pred p; {test} @!p trap; }}"


def shape_assembly(shape: Shape) -> str:
    """In a block of another shape, primitives would silently give wrong results."""
    return " ".join(trap_unless(f"ntid.{axis}", "eq", size) for axis, size in zip("xyz", shape, strict=True))


class _CompileTime:
    """A compiler that traces carries these through loops and branches as they are."""

    def __extract_mlir_values__(self) -> list[Any]:
        return []

    def __new_from_mlir_values__(self, _: list[Any]) -> Any:
        return self


@dataclass(frozen=True)
class Hierarchy(_CompileTime):
    """What a kernel states of its launch. None is what only the launch tells."""

    block_dim: Shape | None = None
    grid_dim: Shape | None = None
    cluster_dim: Shape | None = None

    @classmethod
    def current(cls) -> "Hierarchy":
        return cls()

    @property
    def is_static(self) -> bool:
        return self.block_dim is not None

    @property
    def implicit(self) -> bool:
        return not self.is_static

    @property
    def block_thread_count(self) -> int | None:
        return math.prod(self.block_dim) if self.block_dim else None


@dataclass(frozen=True)
class ThreadGroup(_CompileTime):
    """The threads that make a call together. `width` counts them, where the launch does not decide that.

    A `level` is "thread", "warp", "block", "cluster" or "grid". An inner one is counted within the group, and
    within an outer one the group is counted.
    """

    kind: str
    width: int | None = None
    block_dim: Shape | None = None
    cluster_dim: Shape | None = None
    exhaustive: bool = True
    first_barrier: int | None = None

    @property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy(self.block_dim, None, self.cluster_dim)

    def group_by(
        self, width: int, *, exhaustive: bool = True, first_barrier: int | None = None
    ) -> "ThreadGroup":
        """Of a warp, the `width` consecutive threads that hold this one. Of a block, so many warps.

        Unless it is `exhaustive`, threads may be left over. Groups of warps wait at named barriers, by
        default from 1 on.
        """
        width = positive("width", width)
        if self.kind == "block":
            barrier = None if first_barrier is None else positive("first_barrier", first_barrier)
            return replace(
                self, kind="warps", width=32 * width, exhaustive=bool(exhaustive), first_barrier=barrier
            )
        if self.kind != "warp":
            raise RequestError(
                f"only a warp or a block can be split, and not this {self.kind}", "bad_argument"
            )
        if width > 32 or (exhaustive and 32 % width):
            raise RequestError(
                f"a logical warp has 1, 2, 4, 8, 16 or 32 threads, not {width}", "bad_argument"
            )
        return replace(self, width=width, exhaustive=32 % width == 0)

    def rank(self, level: str = "thread") -> Any:
        """This thread's place in the group, counting x first."""
        return self._query("rank", level=level)

    def count(self, level: str = "thread") -> Any:
        """The number of threads in the group."""
        return self._query("count", level=level)

    def rank_as(self, dtype: Any = None, level: str = "thread") -> Any:
        return self._query("rank_as", dtype=dtype, level=level)

    def count_as(self, dtype: Any = None, level: str = "thread") -> Any:
        return self._query("count_as", dtype=dtype, level=level)

    def is_member(self) -> Any:
        """False in a thread that `group_by` left over."""
        return self._query("is_member")

    def sync(self) -> None:
        """The group's barrier."""
        self._query("sync")

    def sync_aligned(self) -> None:
        """The same barrier."""
        self._query("sync_aligned")

    def _query(self, method: str, **options: Any) -> Any:
        given = {name: value for name, value in options.items() if value is not None}
        return tracer(f"ThreadGroup.{method}").query(self, method, given)


def _group(kind: str, width: int | None, block_dim: int | Sequence[int] | None) -> ThreadGroup:
    return ThreadGroup(kind, width, None if block_dim is None else shape_of(block_dim))


def this_block(block_dim: int | Sequence[int] | None = None) -> ThreadGroup:
    """The thread block. Without `block_dim` on any of a kernel's groups, the launch gives the shape."""
    return _group("block", None, block_dim)


def this_warp(*, block_dim: int | Sequence[int] | None = None) -> ThreadGroup:
    """This thread's warp of 32."""
    return _group("warp", 32, block_dim)


def this_thread(*, block_dim: int | Sequence[int] | None = None) -> ThreadGroup:
    """This thread alone."""
    return _group("thread", 1, block_dim)


def this_cluster(
    cluster_dim: int | Sequence[int] | None = None, *, block_dim: int | Sequence[int] | None = None
) -> ThreadGroup:
    """This block's cluster. Without `cluster_dim`, the launch gives its shape."""
    shape = None if cluster_dim is None else shape_of(cluster_dim, "cluster_dim")
    return replace(_group("cluster", None, block_dim), cluster_dim=shape)


def this_grid(*, block_dim: int | Sequence[int] | None = None) -> ThreadGroup:
    """The whole launch, for `rank` and `count`."""
    return _group("grid", None, block_dim)


@dataclass(frozen=True)
class RowGroup(ThreadGroup):
    """The threads that work on one row. coopd chooses how many they are, and all run the whole kernel."""

    kind: str = "row"

    @property
    def index(self) -> Any:
        """Which row it is, counting through all of the array's other axes."""
        return tracer("RowGroup.index").row_member("index")

    @property
    def length(self) -> Any:
        """How many items it has."""
        return tracer("RowGroup.length").row_member("length")

    def columns(self) -> Any:
        """A row of each item's place in it, as `int32`."""
        return tracer("RowGroup.columns").row_member("columns")

    def rank(self, level: str = "thread") -> Any:
        """This thread's place among the row's, for what only one of them is to do."""
        return tracer("RowGroup.rank").row_member("rank")

    def _query(self, method: str, **options: Any) -> Any:
        raise RequestError(
            f"a row has index, length, columns() and rank(), and no {method}()", "bad_argument"
        )


def this_row(array: Any, length: Any = None) -> RowGroup:
    """One row of `array`, which is its last axis. `length` is an array of one length a row.

    The kernel is then launched with no grid and no block.
    """
    found: RowGroup = tracer("this_row").this_row(array, length)
    return found


class ThreadData:
    """An array of `items_per_thread` items, private to each thread and not initialised.

    Without a `dtype`, it takes that of the array that it is loaded from or stored to, or of what is assigned.
    """

    items_per_thread: int

    def __new__(cls, items_per_thread: int, dtype: Any = None, *, alignment: int | None = None) -> Any:
        return tracer("ThreadData").thread_data(items_per_thread, dtype, alignment)

    @classmethod
    def from_values(cls, *values: Any, dtype: Any = None) -> Any:
        """In the CuTe DSL, as are the other ways to make one."""
        return tracer("ThreadData.from_values").thread_data_of(values, len(values), dtype)

    @classmethod
    def from_fn(cls, items_per_thread: int, fn: Callable[[int], Any], *, dtype: Any = None) -> Any:
        return cls.from_values(*map(fn, range(items_per_thread)), dtype=dtype)

    @classmethod
    def from_register_tensor(
        cls, fragment: Any, *, items_per_thread: int | None = None, dtype: Any = None
    ) -> Any:
        """A copy of a register tensor, a TensorSSA or a ThreadData."""
        return tracer("ThreadData.from_register_tensor").thread_data_of(fragment, items_per_thread, dtype)

    from_vector = from_payload = from_register_tensor

    def __len__(self) -> int:
        raise kernel_only("ThreadData")

    def __getitem__(self, index: int) -> Any:
        raise kernel_only("ThreadData")

    def __setitem__(self, index: int, value: Any) -> None:
        raise kernel_only("ThreadData")


@dataclass(frozen=True)
class StatefulFunction(_CompileTime):
    """cuda.coop's wrapper for a `prefix_op` of (state, aggregate): a function, or a class with `__call__`."""

    op: Any
    dtype: Any = None
    name: str | None = None

    @property
    def function(self) -> Any:
        return self.op.__call__ if isinstance(self.op, type) else self.op


class TempStorage(_CompileTime):
    """Shared memory for the block primitives that are given it as `temp_storage`.

    With `sharing="shared"` they take turns in one region; with "exclusive" each call has its own. Without
    `auto_sync`, the kernel must put a barrier between two uses of the same bytes. `size_in_bytes` and
    `alignment` default to what the calls need.
    """

    def __init__(
        self,
        size_in_bytes: int | None = None,
        *,
        alignment: int | None = None,
        sharing: str = "shared",
        auto_sync: bool | None = True,
    ) -> None:
        self.size_in_bytes = None if size_in_bytes is None else positive("size_in_bytes", size_in_bytes)
        self.alignment = 1 if alignment is None else power_of_two("alignment", alignment)
        self.sharing = str(sharing).strip().lower()
        self.auto_sync = True if auto_sync is None else auto_sync
        self.identity = object()  # which a copy keeps
        if self.sharing not in ("shared", "exclusive"):
            raise RequestError(f'sharing must be "shared" or "exclusive", got {sharing!r}', "bad_argument")
        if self.auto_sync not in (True, False):
            raise RequestError(f"auto_sync must be True or False, got {auto_sync!r}", "bad_argument")

    def reserve(self, num_elems: int, dtype: Any, *, alignment: int | None = None) -> Any:
        """A shared array for the kernel's own use.

        It has bytes of its own, unless the storage is "shared" and has no `auto_sync`.
        """
        options = {"num_elems": num_elems, "dtype": dtype} | ({"alignment": alignment} if alignment else {})
        return tracer("TempStorage.reserve").reserve(self, options)

    def sync(self) -> None:
        """The block's barrier."""
        this_block().sync()
