"""Finds the warps of a group that have left the kernel, without a barrier."""

from .._descriptors import this_block
from .code import Code, Integer, Reservation
from .launch import Launch
from .ranks import thread_rank

_BLOCK = this_block()


class RollCall:
    """For groups of warps, whose barriers would wait for ever for a warp that has left.

    Each warp has a word: twice the number of its calls, plus 1 once it has left.
    """

    def __init__(self, launch: Launch) -> None:
        self._launch, self.words = launch, Reservation(None, 4 * 32, 4)

    def _word(self, code: Code, warp: Integer | None = None) -> Integer:
        warp = warp or thread_rank(code, _BLOCK, self._launch) // 32
        return Integer(code, code.as_integer(code.reserved(self.words))) + warp * 4

    def open(self, code: Code) -> None:
        """At the kernel's start."""
        code.assembly("st.volatile.u32 [$0], 0;", self._word(code).held)
        code.block_barrier()

    def close(self, code: Code) -> None:
        """Wherever a thread leaves the kernel."""
        code.assembly("red.or.b32 [$0], 1;", self._word(code).held)

    def call(self, code: Code, warps: int) -> None:
        rank = thread_rank(code, _BLOCK, self._launch)
        sibling = rank // (32 * warps) * warps + rank % warps
        text = """{ .reg .u32 mine, theirs; .reg .pred late;
            ld.volatile.u32 mine, [$1]; add.u32 mine, mine, 2; bar.warp.sync -1; st.volatile.u32 [$1], mine;
            wait: ld.volatile.u32 theirs, [$2]; setp.lt.u32 late, theirs, mine; and.b32 theirs, theirs, 1;
            setp.eq.and.u32 late, theirs, 0, late; @late bra wait;
            ld.volatile.u32 theirs, [$2]; setp.lt.u32 late, theirs, mine; selp.u64 $0, 1, 0, late; }"""
        late = code.assembly(text, self._word(code).held, self._word(code, sibling).held, result=True)
        code.require("the number of the group's warps that have left", Integer(code, late), 0, 0)
