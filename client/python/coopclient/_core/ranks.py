"""Where a thread or a group is in another, and how many there are."""

import math
from typing import Any

from .._descriptors import ThreadGroup, this_block, this_cluster, this_grid, this_thread, this_warp
from .code import Code, Integer
from .launch import Launch
from .values import Misuse

_LEVELS = {
    "thread": this_thread(),
    "gpu_thread": this_thread(),
    "warp": this_warp(),
    "block": this_block(),
    "cluster": this_cluster(),
    "grid": this_grid(),
}
_NESTING = ("thread", "warp", "warps", "block", "cluster", "grid")


class Ranks:
    """Answers for an `inner` group that lies in an `outer` one."""

    def __init__(self, code: Code, launch: Launch) -> None:
        self._code, self._launch = code, launch

    def rank(self, inner: ThreadGroup, outer: ThreadGroup) -> Integer:
        if inner.kind == outer.kind and inner.width == outer.width:
            return self._code.integer(0)
        if inner.kind == "cluster":
            return self._linear("clusterid", [self._register(f"nclusterid.{axis}") for axis in "xy"])
        if outer.kind in ("cluster", "grid"):
            if outer.kind == "cluster":
                block = self._register("cluster_ctarank")
            else:
                block = self._linear("ctaid", [self._register(f"nctaid.{axis}") for axis in "xy"])
            return block * self.count(inner, this_block()) + self.rank(inner, this_block())
        thread = self._thread()
        if outer.kind == "warp":
            thread %= 32
        return (thread % outer.width if outer.width else thread) // self._launch.threads(inner)

    def count(self, inner: ThreadGroup, outer: ThreadGroup) -> Integer:
        if outer.kind != "grid":
            return self._code.integer(static_count(inner, outer, self._launch))
        if inner.kind == "grid":
            return self._code.integer(1)
        x, y, z = (
            self._register(f"{'nclusterid' if inner.kind == 'cluster' else 'nctaid'}.{axis}")
            for axis in "xyz"
        )
        return x * y * z * (1 if inner.kind == "cluster" else static_count(inner, this_block(), self._launch))

    def _thread(self) -> Integer:
        rank, stride = self._register("tid.x"), 1
        for axis, below, size in zip("yz", self._launch.block[:2], self._launch.block[1:], strict=True):
            stride *= below
            rank = rank + self._register(f"tid.{axis}") * stride if size > 1 else rank
        return rank

    def _linear(self, register: str, sizes: list[Integer]) -> Integer:
        x, y, z = (self._register(f"{register}.{axis}") for axis in "xyz")
        return (z * sizes[1] + y) * sizes[0] + x

    def _register(self, name: str) -> Integer:
        code = self._code
        if "cluster" not in name:
            return Integer(code, code.position(name))
        return Integer(
            code, code.assembly(f"{{ .reg .u32 n; mov.u32 n, %{name}; cvt.u64.u32 $0, n; }}", result=True)
        )


def static_count(inner: ThreadGroup, outer: ThreadGroup, launch: Launch) -> int:
    """A last warp counts though it is not whole; what a partition leaves over does not."""
    if outer.kind == "cluster" and inner.kind != "cluster":
        return launch.threads(outer) // math.prod(launch.block) * static_count(inner, this_block(), launch)
    whole, part = launch.threads(outer), launch.threads(inner)
    return -(-whole // part) if inner.exhaustive else whole // part


def thread_rank(code: Code, group: ThreadGroup, launch: Launch) -> Integer:
    return Ranks(code, launch).rank(this_thread(), group)


def group_index(code: Code, group: ThreadGroup, launch: Launch) -> Integer:
    """Its place in the block."""
    return Ranks(code, launch).rank(group, this_block())


def is_member(code: Code, group: ThreadGroup, launch: Launch) -> Integer:
    if group.exhaustive:
        return code.integer(1)
    return Ranks(code, launch).rank(group, _parent(group)) < static_count(group, _parent(group), launch)


def lane_mask(code: Code, group: ThreadGroup, launch: Launch) -> Integer:
    """The group's lanes in this warp. Those that a block lacks count as having left."""
    if group.kind != "warp" or not group.width:
        return code.integer((1 << 32) - 1)
    return code.integer((1 << group.width) - 1) << Ranks(code, launch).rank(group, this_warp()) * group.width


def nested(group: ThreadGroup, level: Any) -> tuple[ThreadGroup, ThreadGroup]:
    """The group and the level, with the inner one first."""
    other = _LEVELS.get(str(level).strip().lower())
    if other is None:
        raise Misuse(f"level must be thread, warp, block, cluster or grid, got {level!r}")
    if _NESTING.index(other.kind) < _NESTING.index(group.kind):
        return other, group
    if not group.exhaustive and other != _parent(group):
        raise Misuse(f"a group that is not exhaustive has a place only in its {_parent(group).kind}")
    return group, other


def _parent(group: ThreadGroup) -> ThreadGroup:
    return this_warp() if group.kind == "warp" else this_block()
