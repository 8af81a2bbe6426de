"""The step for a call of a collective: one op, or for a few of cuda.coop's functions several."""

from collections.abc import Mapping
from typing import Any

from . import spellings
from .calls import Use, copy_of
from .catalogue import FAMILIES
from .code import Code, UserFunction
from .contents import GIVEN
from .decoding import Decode, DecodeInto
from .functions import Collective
from .launch import Launch
from .parts import Composite, pick, synchronised
from .primitives import OpCall
from .ranks import thread_rank
from .steps import Step
from .values import INT64, Dtype, Items, Misuse, Value

_SHARED = ("group", "temp_storage", "implementation", "checks")


def plan_collective(
    collective: Collective, constants: Mapping[str, Any], arguments: Mapping[str, Value], launch: Launch
) -> Step:
    family, given = collective.family, dict(arguments)
    options = {**spellings.DEFAULTS.get(family.op, {}), **constants, **collective.variant.fixed}
    if (name := spellings.ONLY_ON_ROWS.get(family.op)) in options:
        raise Misuse(f"{name} applies only on a row")
    spellings.respell(family.op, options, given)
    if collective.name == "scan":
        family = FAMILIES[f"{spellings.scan_mode(options)}_scan"]
    returned: dict[str, Dtype | int | None] = {param.name: None for param in collective.results}
    if "bins_per_thread" in options:
        returned["counts"] = int(options["bins_per_thread"])

    if "prefix_op" in options or "prefix_state" in given:
        return _CallbackScan(family.op, options, given, launch)
    if family.op == "run_length_decode":
        return (DecodeInto if "destination" in given else Decode)(options, given, launch)
    return OpCall(family, options, given, launch, returned)


class _CallbackScan(Composite):
    """As in CUB, the group's first warp calls the function, and rank 0's answer counts."""

    def __init__(self, op: str, options: Mapping[str, Any], given: dict[str, Value], launch: Launch) -> None:
        callback = options.get("prefix_op")
        if not isinstance(callback, UserFunction):
            raise Misuse(
                "prefix_op must be a function of the aggregate, or of prefix_state and the aggregate"
            )
        for name in given.keys() & {"initial_value", "running_prefix", "heads"}:
            raise Misuse(f"{name} does not go with prefix_op")
        state = given.pop("prefix_state", None)
        if state and not isinstance(state.type, Items):
            raise Misuse(f"prefix_state is written to, so it must be a coop.ThreadData, but is {state.type}")
        given = {name: value for name, value in given.items() if name not in callback.captured}
        options = synchronised(options)
        folding = pick(options, *_SHARED, "operator", "dtype")
        captured = pick(given, *getattr(options.get("operator"), "captured", ()))
        if options.get("reverse"):
            raise Misuse("reverse does not go with prefix_op; use running_prefix")

        reduce, one = FAMILIES["reduce"], Value(INT64, known=1)
        self._fold = OpCall(
            reduce, folding, captured | pick(given, "items", "valid_items"), launch, {"result": None}
        )
        self._dtype = Value(self._fold.results[0]).dtype
        prefix = Value(self._dtype)
        self._share = OpCall(
            reduce, folding, captured | {"items": prefix, "valid_items": one}, launch, {"result": None}
        )
        self._scan = OpCall(
            FAMILIES[op], options, given | {"initial_value": prefix}, launch, {"results": None}
        )
        self.made_of(self._scan, self._fold, self._share)
        self._callback = Use(callback, (state.type, self._dtype) if state else (self._dtype,), self._dtype)
        self.uses, self.results, self._launch = [*self.uses, self._callback], self._scan.results, launch
        self.made, self.updates = self._scan.made, {**self._scan.updates, "prefix_state": GIVEN}

    def agreement(self, launch: Launch) -> int:
        return 1

    def write(self, code: Code, values: Mapping[str, Value]) -> list[Value]:
        assert self.group
        (aggregate,) = self._fold.write(code, values)
        answer = copy_of(code, aggregate, self._dtype)
        arguments = [*pick(values, "prefix_state").values(), aggregate]
        captured = [values[name] for name in self._callback.function.captured]
        is_first_warp = thread_rank(code, self.group, self._launch) < 32
        code.when(is_first_warp, lambda: self._callback.write(code, arguments, captured, answer))
        mine = {"items": code.read(answer, self._dtype), "valid_items": code.integer(1).value}
        (prefix,) = self._share.write(code, {**values, **mine})
        return self._scan.write(code, {**values, "initial_value": prefix})
