"""All of a kernel's steps as one request."""

import contextlib
import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .. import _client
from .._artifact import Artifact, Function
from .._errors import RequestError, ToolchainError
from . import presence, scratch
from .calls import Invocation
from .code import Code, Reservation
from .contents import GIVEN, WHOLE, Header
from .launch import Launch
from .roll_call import RollCall
from .steps import Step
from .values import BLOCK_SCALED, Misuse, Value, round_up

_LAST_BARRIER = 15
_MOST_REGISTERS = 255


@dataclass(frozen=True)
class Origin:
    """Where a kernel makes a call: the function's name, the back end's own `place`, and the line of that."""

    name: str
    place: Any
    line: int

    def misuse(self, message: object) -> Misuse:
        return Misuse(f"{self.name}: {message}", self.place)


@dataclass(frozen=True)
class Layout:
    """What is known only once the whole kernel is."""

    functions: Mapping[Invocation, Function]
    scratch: scratch.Scratch


class Program:
    """Operators' symbols begin with `prefix`. They say nothing of a body, so an edit needs no compile."""

    def __init__(self, launch: Launch, prefix: str) -> None:
        self.launch = launch
        self.origins: dict[Invocation, Origin] = {}
        self.functions: dict[Invocation, Function] = {}
        self.request: dict[str, Any] | None = None
        self.bundle: Artifact | None = None
        self.roll_calls: dict[int, RollCall] = {}  # by the groups' threads
        self._reservations: dict[Reservation, Origin] = {}
        self._prefix = prefix
        self._symbols: dict[Any, str] = {}
        self._barriers: dict[int, range] = {}

    def add(self, step: Step, origin: Origin, is_kernel: bool = True) -> None:
        if step.group and step.group.kind == "warps":
            step.first_barrier = self._first_barrier(step, origin)
        # A function that is compiled apart does not see its kernel begin and end.
        if step.group and is_kernel and presence.needs_roll_call(step, self.launch):
            threads = self.launch.threads(step.group)
            step.roll_call = self.roll_calls.setdefault(threads, RollCall(self.launch))
            step.reservations = [step.roll_call.words]
        self._reservations |= dict.fromkeys(step.reservations, origin)
        for mapper in step.mappers:
            mapper.symbol = self._symbols.setdefault(mapper, f"{self._prefix}_{len(self._symbols)}")
        for call in step.calls:
            self.origins[call] = origin
            if call.declared:
                continue
            if step.first_barrier:
                call.request["first_barrier"] = step.first_barrier
            for field, use in call.operators.items():
                # One that has state reads it as this call lays it out.
                key = (field, use, call if use.function.captured else None)
                call.symbols[field] = self._symbols.setdefault(key, f"{self._prefix}_{len(self._symbols)}")
                call.request[field] = {"symbol": call.symbols[field]} | (
                    {"state": True} if use.function.captured else {}
                )

    def _first_barrier(self, step: Step, origin: Origin) -> int:
        """A barrier may serve only one set of threads, so each size of group has a range of its own."""
        # A query of a rank needs no barrier.
        if not step.waits:
            return 0
        assert step.group and step.group.width
        width, stated = step.group.width, step.group.first_barrier
        others = [taken for size, taken in self._barriers.items() if size != width]
        first = stated or (
            self._barriers[width].start
            if width in self._barriers
            else max((taken.stop for taken in others), default=1)
        )
        mine = range(first, first + math.prod(self.launch.block) // width)
        if mine.stop > _LAST_BARRIER + 1 or any(set(mine) & set(taken) for taken in others):
            raise origin.misuse(
                f"groups of {width // 32} warps need barriers {mine.start} to {mine.stop - 1}, but a "
                f"kernel has {_LAST_BARRIER}, and each serves one size of group; use larger or fewer sizes"
            )
        self._barriers[width] = mine
        return first

    def write(self, code: Code, step: Step, values: Mapping[str, Value], origin: Origin) -> list[Value]:
        code.explains = self.launch.debug or any(
            call.request.get("checks") == "explain" for call in step.calls
        )
        code.call_name = f"{origin.name} in line {origin.line}" if code.explains else origin.name
        presence.check(code, step, values, self.launch)
        results = step.write(code, values)
        for name, after in step.updates.items():
            if after is GIVEN and code.has_headers and name in values and values[name].contents:
                Header.of(code, values[name]).set(WHOLE, -WHOLE)
        return results

    def judge(self, step: Step, **fields: Any) -> None:
        """Has the daemon refuse a step now, and not only with the whole bundle. With no toolkit it cannot."""
        if calls := [call for call in step.calls if not call.declared]:
            with contextlib.suppress(ToolchainError):
                self._send(_client.plan, calls, fields)

    def compile(self, **fields: Any) -> None:
        """`fields` say what the compiler can link."""
        calls = [call for call in self.origins if not call.declared]
        self.functions = {call: call.declared.function for call in self.origins if call.declared}
        if not calls:
            return
        # Arithmetic asks for few functions many times.
        keys = {call: call if call.slots or call.is_own else json.dumps(call.request) for call in calls}
        distinct = {keys[call]: call for call in calls}
        try:
            self.request, self.bundle = self._send(_client.compile, list(distinct.values()), fields)
        except ToolchainError:
            # With nothing to compile on, a pack may still have the bundle that takes any alignment.
            if not [call.request.pop("aligned") for call in calls if "aligned" in call.request]:
                raise
            self.request, self.bundle = self._send(_client.compile, list(distinct.values()), fields)
        functions = dict(zip(distinct, self.bundle.primitives, strict=True))
        self.functions |= {call: functions[keys[call]] for call in calls}
        for call in (call for call in calls if call.slots):
            self._compare(call)

    def _send(
        self, route: Callable[[Any], Artifact], calls: list[Invocation], fields: dict[str, Any]
    ) -> tuple[dict[str, Any], Artifact]:
        shape = {} if "row_length" in fields else {"block_dim": self.launch.block}
        request = {"primitives": [call.request for call in calls], **shape, **fields}
        try:
            return request, route(request)
        except RequestError as error:
            at_fault = re.match(r"/primitives/(\d+)", error.field)
            advice = (
                "; in Python, pass temp_storage=coop.TempStorage()"
                if error.code == "scratch_too_large"
                else ""
            )
            raise self.origins[calls[int(at_fault[1]) if at_fault else 0]].misuse(
                error.message + advice
            ) from None

    def _compare(self, call: Invocation) -> None:
        """The daemon may be of another release than the copy of its catalogue."""
        theirs = [
            (param.name, param.count) for param in self.functions[call].params if param.name != "storage"
        ]
        if theirs[: len(theirs) - bool(call.captured)] != [(slot.name, slot.count) for slot in call.slots]:
            raise self.origins[call].misuse(
                "the daemon gives it other parameters than coopclient expects; upgrade both"
            )

    @property
    def artifacts(self) -> list[Artifact]:
        declared = {
            call.declared.artifact.key: call.declared.artifact for call in self.origins if call.declared
        }
        return [artifact for artifact in (self.bundle, *declared.values()) if artifact]

    @property
    def has_block_scaled_floats(self) -> bool:
        """Whether any call converts float4, or its scales."""
        fields = ("dtype", "memory_dtype", "result_dtype")
        return any(call.request.get(field) in BLOCK_SCALED for call in self.origins for field in fields)

    @property
    def shared_bytes(self) -> int:
        return sum(artifact.shared_bytes or 0 for artifact in self.artifacts)

    @property
    def max_registers(self) -> int | None:
        """The most with which the block can be launched, if that is a limit."""
        counts = [artifact.max_registers or _MOST_REGISTERS for artifact in self.artifacts]
        return min((count for count in counts if count < _MOST_REGISTERS), default=None)

    def lay_out(self) -> Layout:
        return Layout(self.functions, scratch.lay_out(self.functions, self._reservations, self._misuse))

    def _misuse(self, user: scratch.User, message: str) -> Misuse:
        return (self.origins[user] if isinstance(user, Invocation) else self._reservations[user]).misuse(
            message
        )

    def check_fits(self, laid_out: scratch.Scratch, static_bytes: int) -> None:
        """Beside so much static shared memory. A record of an earlier release does not state the limit."""
        needed = round_up(static_bytes, laid_out.alignment) + laid_out.size
        for artifact in self.artifacts if laid_out.size else ():
            if needed > artifact.manifest.get("max_shared_bytes", needed):
                raise self._misuse(
                    next(iter(laid_out.offsets)),
                    f"with its TempStorage the kernel needs {needed} bytes of shared memory, but a block of "
                    f"{artifact.arch} has at most {artifact.manifest['max_shared_bytes']}; use fewer items",
                )
