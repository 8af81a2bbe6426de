"""Checks that a whole group makes a call, and makes it alike, where the kernel's code leaves that in doubt.

A primitive sees for itself whether lanes of a warp are missing. Finding whole warps takes a barrier, so that
is done only for a call that a back end cannot show to be reached together.
"""

import math
from collections.abc import Mapping

from .._descriptors import ThreadGroup
from .catalogue import GROUPS
from .code import Code, Integer
from .launch import Launch
from .ranks import is_member, lane_mask
from .steps import Step
from .values import INT64, Memory, Value


def needs_roll_call(step: Step, launch: Launch) -> bool:
    group = step.group
    return bool(group and group.kind == "warps" and step.waits and _is_in_doubt(step, launch))


def _is_in_doubt(step: Step, launch: Launch) -> bool:
    assert step.group
    threads = min(launch.threads(step.group), math.prod(launch.block))
    return threads > 32 and step.together % threads != 0


def check(code: Code, step: Step, values: Mapping[str, Value], launch: Launch) -> None:
    group = step.group
    if group is None or not step.waits or not GROUPS[group.kind].has_barrier:
        return
    if group.exhaustive:
        _check(code, step, group, values, launch)
    else:
        code.when(is_member(code, group, launch), lambda: _check(code, step, group, values, launch))


def require_whole_block(code: Code, threads: int) -> None:
    text = """{ .reg .u32 n; .reg .pred p; setp.eq.u32 p, 0, 0; barrier.red.popc.u32 n, 0, p;
        cvt.u64.u32 $0, n; }"""
    count = Integer(code, code.assembly(text, result=True))
    code.require("the count of the block's threads that call", count, threads, threads)


def _check(code: Code, step: Step, group: ThreadGroup, values: Mapping[str, Value], launch: Launch) -> None:
    if step.roll_call:
        step.roll_call.call(code, launch.threads(group) // 32)
    elif step.calls and GROUPS[group.kind].whole_blocks and _is_in_doubt(step, launch):
        require_whole_block(code, math.prod(launch.block))
    for name in dict.fromkeys(slot.name for call in step.calls for slot in call.slots if slot.is_shared):
        if name in values and values[name].varies:
            value = values[name]
            is_array = isinstance(value.type, Memory)
            number = code.as_integer(code.address(value)) if is_array else code.convert(value, INT64)
            text = """{ .reg .u32 n; .reg .pred same; cvt.u32.u64 n, $2; match.all.sync.b64 n|same, $1, n;
                selp.u64 $0, 0, 1, same; }"""
            differs = code.assembly(text, number, lane_mask(code, group, launch).held, result=True)
            code.require(f"whether {name} differs between the group's threads", Integer(code, differs), 0, 0)
