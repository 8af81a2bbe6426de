"""A group's methods: its ranks and counts, and its barrier."""

import math
from collections.abc import Mapping
from typing import Any

from .._descriptors import ThreadGroup, this_block
from .code import Code
from .launch import Launch
from .ranks import Ranks, group_index, is_member, lane_mask, nested, static_count
from .steps import EVERYONE, Step
from .values import BOOL, INT32, INT64, Misuse, Value

METHODS = ("rank", "count", "rank_as", "count_as", "is_member", "sync", "sync_aligned")

# ptxas can forget to join a warp before a barrier, and would drop a plain bar.warp.sync.
_REJOIN = "{ .reg .u32 n; .reg .pred p; activemask.b32 n; setp.ne.b32 p, n, -1; @p bar.warp.sync -1; }"


class Query(Step):
    """`options` are the method's arguments."""

    group: ThreadGroup

    def __init__(self, group: ThreadGroup, method: str, options: Mapping[str, Any], launch: Launch) -> None:
        self.group, self._launch = group, launch
        self._method = method.removesuffix("_as").removesuffix("_aligned")
        threads = math.prod(launch.block)
        if group.kind == "warps" and group.exhaustive and threads % launch.threads(group):
            raise Misuse(
                f"a block of {threads} threads is not made of groups of {group.width}; pass exhaustive=False"
            )
        if self._method == "sync" and group.kind == "grid":
            raise Misuse("the grid answers only rank() and count()")
        if self._method == "is_member":
            self._dtype = BOOL
        elif self._method != "sync":
            self._inner, self._outer = nested(group, options.get("level", "thread"))
            if self._outer.kind != "grid":
                launch.threads(self._outer)
            default = INT64 if self._outer.kind == "grid" else INT32
            self._dtype = launch.parse_dtype(options.get("dtype", default))
            if self._dtype.kind != INT32.kind:
                raise Misuse(f"dtype must be an integer, but is {self._dtype}")
        self.results = [] if self._method == "sync" else [self._dtype]

    @property
    def waits(self) -> bool:
        return self._method == "sync"

    def agreement(self, launch: Launch) -> int:
        if self._method in ("count", "sync") or (self._method == "is_member" and self.group.exhaustive):
            return EVERYONE
        inner = self._inner if self._method == "rank" else self.group
        return EVERYONE if inner.kind in ("block", "cluster", "grid") else launch.threads(inner)

    def write(self, code: Code, values: Mapping[str, Value]) -> list[Value]:
        if self._method == "sync":
            self._sync(code)
            return []
        if self._method == "is_member":
            answer = is_member(code, self.group, self._launch)
        else:
            answer = getattr(Ranks(code, self._launch), self._method)(self._inner, self._outer)
        return [Value(self._dtype, code.convert(answer.value, self._dtype))]

    def _sync(self, code: Code) -> None:
        group, launch = self.group, self._launch
        if group.kind == "block":
            code.assembly(_REJOIN)
            code.block_barrier()
        elif group.kind == "cluster":
            code.assembly("barrier.cluster.arrive; barrier.cluster.wait;")
        elif group.width and group.width > 32:
            # A kernel that computes a barrier's number is charged for all 16.
            waits = "".join(
                f"setp.eq.s64 p, $0, {index}; @p barrier.sync {self.first_barrier + index}, {group.width}; "
                for index in range(static_count(group, this_block(), launch))
            )
            code.assembly(f"{{ .reg .pred p; {waits}}}", group_index(code, group, launch).held)
        elif group.kind != "thread":
            text = "{ .reg .u32 n; cvt.u32.u64 n, $0; bar.warp.sync n; }"
            code.when(
                is_member(code, group, launch),
                lambda: code.assembly(text, lane_mask(code, group, launch).held),
            )
