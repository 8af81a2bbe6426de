"""The step for a call of a collective: one op, or for a few of cuda.coop's functions several."""

import copy
from collections.abc import Mapping
from typing import Any

from . import spellings
from .calls import check_memory, copy_of
from .catalogue import FAMILIES
from .code import Code, Integer, UserFunction
from .functions import Collective
from .primitives import OpCall
from .queries import thread_rank
from .steps import Launch, Step, Use
from .values import INT64, NUMBERS, Dtype, Items, Misuse, Value, converts

_SHARED = ("group", "temp_storage", "implementation", "checks")


def plan_collective(
    collective: Collective, constants: Mapping[str, Any], arguments: Mapping[str, Value], launch: Launch
) -> Step:
    family, given = collective.family, dict(arguments)
    options = {**spellings.DEFAULTS.get(family.op, {}), **constants, **collective.variant.fixed}
    spellings.respell(family.op, options, given)
    if collective.name == "scan":
        mode = spellings.choice_name(str(options.pop("mode", "exclusive")))
        if mode not in ("exclusive", "inclusive"):
            raise Misuse(f"mode must be exclusive or inclusive, got {mode!r}")
        family = FAMILIES[f"{mode}_scan"]
    returned: dict[str, Dtype | int | None] = {param.name: None for param in collective.results}
    if "bins_per_thread" in options:
        returned["counts"] = int(options["bins_per_thread"])
    if "decoded_offset_dtype" in options:
        returned["total"] = launch.parse_dtype(options["decoded_offset_dtype"])

    if "prefix_op" in options or "prefix_state" in given:
        return _CallbackScan(family.op, options, given, launch)
    if collective.name == "run_length_decode_into":
        return _DecodeInto(options, given, launch, returned)
    if "total_decoded_size" in given:
        return _DecodeWithTotal(options, given, launch, returned)
    return OpCall(family, options, given, launch, returned)


def _synchronised(options: Mapping[str, Any]) -> dict[str, Any]:
    """The kernel has no place for a barrier between the ops of one call."""
    storage = options.get("temp_storage")
    if storage is None or storage.auto_sync:
        return dict(options)
    synchronised = copy.copy(storage)
    synchronised.auto_sync = True
    return {**options, "temp_storage": synchronised}


def _pick(given: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: given[name] for name in names if name in given}


class _Composite(Step):
    def _made_of(self, *parts: OpCall) -> None:
        self.group = parts[0].group
        self.calls = [part.call for part in parts]
        self.uses = [use for part in parts for use in part.uses]
        self.warnings = [warning for part in parts for warning in part.warnings]


class _CallbackScan(_Composite):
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
        options = _synchronised(options)
        folding = _pick(options, *_SHARED, "operator", "dtype")
        captured = _pick(given, *getattr(options.get("operator"), "captured", ()))
        if options.get("reverse"):
            raise Misuse("reverse does not go with prefix_op; use running_prefix")

        reduce, one = FAMILIES["reduce"], Value(INT64, known=1)
        self._fold = OpCall(
            reduce, folding, captured | _pick(given, "items", "valid_items"), launch, {"result": None}
        )
        self._dtype = Value(self._fold.results[0]).dtype
        prefix = Value(self._dtype)
        self._share = OpCall(
            reduce, folding, captured | {"items": prefix, "valid_items": one}, launch, {"result": None}
        )
        self._scan = OpCall(
            FAMILIES[op], options, given | {"initial_value": prefix}, launch, {"results": None}
        )
        self._made_of(self._scan, self._fold, self._share)
        self._callback = Use(callback, (state.type, self._dtype) if state else (self._dtype,), self._dtype)
        self.uses, self.results, self._launch = [*self.uses, self._callback], self._scan.results, launch

    def write(self, code: Code, values: Mapping[str, Value]) -> list[Value]:
        assert self.group
        (aggregate,) = self._fold.write(code, values)
        answer = copy_of(code, aggregate, self._dtype)
        arguments = [*_pick(values, "prefix_state").values(), aggregate]
        captured = [values[name] for name in self._callback.function.captured]
        later_warp = (thread_rank(code, self.group, self._launch) // 32).at_most(1)
        code.repeat(
            (code.integer(1) - later_warp).held,
            lambda _: self._callback.write(code, arguments, captured, answer),
        )
        mine = {"items": code.read(answer, self._dtype), "valid_items": code.integer(1).value}
        (prefix,) = self._share.write(code, {**values, **mine})
        return self._scan.write(code, {**values, "initial_value": prefix})


class _DecodeWithTotal(_Composite):
    def __init__(
        self, options: Mapping[str, Any], given: dict[str, Value], launch: Launch, returned: Mapping[str, Any]
    ) -> None:
        output = given.pop("total_decoded_size").type
        if (
            not isinstance(output, Items)
            or output.count != 1
            or not converts(output.dtype, INT64, narrowing=False)
        ):
            raise Misuse(f"total_decoded_size must be a coop.ThreadData of one integer, but is {output}")
        self._decode = OpCall(FAMILIES["run_length_decode"], options, given, launch, returned)
        self._made_of(self._decode)
        self.results = self._decode.results

    def write(self, code: Code, values: Mapping[str, Value]) -> list[Value]:
        results, output = self._decode.write(code, values), values["total_decoded_size"]
        code.write(code.address(output), results[-1], output.dtype)
        return results


class _DecodeInto(_Composite):
    """Decodes and stores one window after another."""

    def __init__(
        self, options: Mapping[str, Any], given: dict[str, Value], launch: Launch, returned: Mapping[str, Any]
    ) -> None:
        family, options, integer = FAMILIES["run_length_decode"], _synchronised(options), Value(INT64)
        runs = _pick(given, "values", "lengths")
        self._total = OpCall(family, options, runs, launch, {"total": None})
        count = int(options["decoded_items_per_thread"])
        self._places = Items(NUMBERS["uint64"], count)
        places = {"relative_offsets": Value(self._places)} if "relative_offsets" in given else {}
        self._decode = OpCall(family, options, runs | places | {"offset": integer}, launch, {"results": None})
        self._stores = {}
        for name, items in (("destination", self._decode.results[0]), ("relative_offsets", self._places)):
            if name in given:
                check_memory(name, given[name].type, "strided")
                stored = {"destination": given[name], "items": Value(items), "valid_items": integer}
                stored["offset"] = given.get("destination_offset", integer)
                self._stores[name] = OpCall(
                    FAMILIES["store"], _pick(options, "group", "checks"), stored, launch, {}
                )
        self._made_of(self._total, self._decode, *self._stores.values())
        self._window = count * launch.threads(options["group"])
        self._dtype = returned["total"] or NUMBERS["uint64"]
        self.results = [self._dtype]

    def write(self, code: Code, values: Mapping[str, Value]) -> list[Value]:
        (decoded,) = self._total.write(code, values)
        total, first = code.integer(decoded), code.integer(values.get("destination_offset", 0))
        code.trap_if(first.at_most(total), "lt", 0)
        for name in self._stores:
            code.trap_if(total, "gt", Integer(code, code.length(values[name])) - first)

        def store_window(index: Any) -> None:
            start = Integer(code, index) * self._window
            places = Value(
                self._places,
                code.items_at(code.room_for(self._places.dtype, self._places.count), self._places),
            )
            (items,) = self._decode.write(code, {**values, "offset": start.value, "relative_offsets": places})
            where = {
                "offset": (first + start).value,
                "valid_items": (total - start).at_most(self._window).value,
            }
            for name, store in self._stores.items():
                store.write(
                    code,
                    {
                        "destination": values[name],
                        "items": items if name == "destination" else places,
                        **where,
                    },
                )

        code.repeat(((total + (self._window - 1)) // self._window).held, store_window)
        return [Value(self._dtype, code.convert(decoded, self._dtype))]
