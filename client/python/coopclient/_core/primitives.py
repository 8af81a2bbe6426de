"""A call of an op, as a request and as the slots of its function. The daemon judges the combinations."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._descriptors import ThreadGroup, positive
from .._errors import RequestError
from . import spellings
from .calls import Invocation, Slot, check_memory, check_own, follow_stride
from .catalogue import Family, Option, Param
from .code import Code, UserFunction
from .functions import accumulated
from .steps import Launch, Step, Use
from .values import BOOL, INT64, NUMBERS, UINT8, Dtype, Items, Memory, Misuse, Type, Value, converts


def _option(option: Option, given: Any, launch: Launch) -> Any:
    if option.type == "dtype":
        return launch.parse_dtype(given)
    if option.type == "integer":
        try:
            return positive(option.name, given)
        except RequestError as fault:
            raise Misuse(fault.message) from None
    if not option.choices:
        return given
    is_function = isinstance(given, UserFunction)
    name = spellings.choice_name(given.function if is_function else str(given))
    if name not in option.choices and not is_function:
        either = ", or a function" if option.returns else ""
        raise Misuse(f"{option.name} must be one of {', '.join(option.choices)}{either}, got {given!r}")
    return name if name in option.choices else given


class OpCall(Step):
    """`options` and `given` are the constant and the other arguments, by the protocol's names.

    `returned` names the results that are wanted, in order, each with any other dtype or count.
    """

    def __init__(
        self,
        family: Family,
        options: Mapping[str, Any],
        given: Mapping[str, Value],
        launch: Launch,
        returned: Mapping[str, Dtype | int | None],
    ) -> None:
        self.group = group = options["group"]
        if group.kind == "grid":
            raise Misuse("the grid answers only rank() and count(); join its tiles with coop.grid_prefix")
        self._family, self._given, self._launch = family, dict(given), launch
        self._threads = launch.threads(group)
        self.warnings: list[str] = []
        self._chosen = {
            name: _option(option, options[name], launch)
            for name, option in family.options.items()
            if name in options
        }
        self._read_items(options.get("dtype"))
        self._strided = self._read_memory()
        self._settled = {name: option.default for name, option in family.options.items()} | self._chosen

        params = [
            param
            for param in family.params.values()
            if param.applies(self._settled) and (not param.optional or param.name in self._given)
        ]
        slots = [self._slot(param, returned) for param in params]
        self.call = Invocation(
            slots, self._request(options, params), options.get("temp_storage"), self._operators()
        )
        self.call.check(self._given, self._threads * self._chosen.get("items_per_thread", 1))
        if self._strided and "offset" in given:
            self.call.slots = [slot for slot in slots if slot.name != "offset"]
            self.call.request["with"].remove("offset")
        made = {slot.name: slot.returned for slot in slots if slot.returned}
        self._returned = [name for name in returned if name in made]
        self.results = [made[name] for name in self._returned]
        self.calls, self.uses = [self.call], list(self.call.operators.values())

    def write(self, code: Code, values: Mapping[str, Value]) -> list[Value]:
        # Spellings may have added a constant.
        values = self._given | dict(values)
        if self._strided:
            if values["stride"].held is None:
                del values["stride"]
            follow_stride(code, self._strided, values)
        results = self.call.write(code, values)
        return [results[name] for name in self._returned]

    def _read_items(self, accumulator: Any) -> None:
        """Finds the fields that the arguments' own types stand for. Each field's first argument decides."""
        params = [param for param in self._family.params.values() if param.name in self._given]
        self._leads: dict[str, Param] = {}
        for param in sorted(params, key=lambda param: not param.is_tile):
            if param.role not in ("integer", "memory", "state") and param.dtype not in (
                *NUMBERS,
                *self._leads,
            ):
                check_own(param.name, self._given[param.name].type)
                self._leads[param.dtype] = param
                self._chosen[param.dtype] = self._given[param.name].dtype
        lead = self._leads.get("dtype")
        self._is_single = lead is not None and not isinstance(self._given[lead.name].type, Items)
        if lead and lead.is_tile:
            self._chosen["items_per_thread"] = self._given[lead.name].count
        field = accumulated(self._family)
        self._widened = self._leads[field] if field and accumulator is not None else None
        if field and self._widened:
            self._chosen[field] = self._launch.parse_dtype(accumulator)
        elif (
            field
            and self._chosen[field] == BOOL
            and self._chosen.get("operator", self._family.options["operator"].default) == "sum"
        ):
            self.warnings.append("a sum of bools is true if any is; to count them pass dtype=np.int32")
        for option in self._family.options.values():
            if (
                option.returns
                and self._chosen[option.operand].kind is None
                and not isinstance(self._chosen.get(option.name), UserFunction)
            ):
                operand = self._chosen[option.operand]
                raise Misuse(f"the items are {operand}, so {option.name} must be a function of two of them")

    def _read_memory(self) -> str | None:
        """Returns the argument whose stride is to be followed, if there is one."""
        param = next((each for each in self._family.params.values() if each.role == "memory"), None)
        if param is None:
            return None
        array, items = self._given[param.name], self._chosen[param.dtype]
        check_memory(param.name, array.type, "strided")
        stored = self._chosen.pop(param.dtype_override or "", array.dtype)
        if stored.size != array.dtype.size:
            raise Misuse(f"{param.name} holds {array.dtype}, which cannot be read as {stored}")
        if stored != items:
            if not param.dtype_override or stored.kind is None or items.kind is None:
                raise Misuse(f"{param.name} holds {stored}, but the items are {items}; only numbers convert")
            self._chosen[param.dtype_override] = stored
        self._stored = stored
        if not isinstance(array.type, Memory):
            return None
        assert self.group
        has_siblings = self.group.kind in ("warp", "warps") and self._threads < self._launch.threads(
            ThreadGroup("block")
        )
        if array.type.is_row and has_siblings and "addressing" not in self._chosen:
            self.warnings.append(
                f"each group's tile lies after those of the block's earlier groups in {param.name}; pass "
                'addressing="group" if the row is this group\'s own, or addressing="block" if all share it'
            )
        if array.type.layout != "strided":
            return None
        self._given.setdefault("stride", Value(INT64))
        return param.name

    def _dtype(self, field: str) -> Dtype:
        found = NUMBERS.get(field) or self._settled[field]
        return NUMBERS[found] if isinstance(found, str) else found

    def _count(self, param: Param) -> int:
        if not param.extent:
            return 1
        count: int = self._settled[param.extent["field"]]
        # The daemon refuses so many bits, and they must not take long first.
        count = 1 << min(count, 32) if param.extent["as_bits"] else count
        return -(-count // self._threads) if param.extent["spread"] else count

    def _slot(self, param: Param, returned: Mapping[str, Dtype | int | None]) -> Slot:
        if param.role in ("memory", "state"):
            return Slot(param.name, param.role, self._stored if param.role == "memory" else UINT8, None)
        dtype, count = self._dtype(param.dtype), self._count(param)
        if param.role != "result":
            is_index = param.dtype in NUMBERS and param.name in self._given and self._is_integer(param.name)
            return Slot(param.name, param.role, dtype, count, is_index or param is self._widened)
        # Results that the primitive leaves alone are then the inputs.
        lead = self._leads.get(param.dtype) if param.is_tile else None
        start = param.name if param.is_argument else lead.name if lead else None
        slot = Slot(param.name, param.role, dtype, count, start=start)
        if param.name not in returned:
            return slot
        change = returned[param.name]
        if isinstance(change, int) and change < count:
            raise Misuse(f"each thread needs {count} {param.name}, but is to have {change}")
        dtype = change if isinstance(change, Dtype) else dtype
        is_single = not param.extent or (param.is_tile and self._is_single)
        made: Type = dtype if is_single else Items(dtype, change if isinstance(change, int) else count)
        return replace(slot, returned=made)

    def _is_integer(self, name: str) -> bool:
        given = self._given[name]
        return not isinstance(given.type, str) and converts(given.dtype, INT64, narrowing=False)

    def _operators(self) -> dict[str, Use]:
        uses = {}
        for name, given in self._chosen.items():
            if isinstance(given, UserFunction):
                option = self._family.options[name]
                dtype = self._dtype(option.operand)
                uses[name] = Use(given, (dtype, dtype), BOOL if option.returns == "bool" else dtype)
        return uses

    def _request(self, options: Mapping[str, Any], params: list[Param]) -> dict[str, Any]:
        group, storage = options["group"], options.get("temp_storage")
        request = {
            "op": self._family.op,
            "group": group.kind,
            "with": [param.name for param in params if param.optional],
        }
        request |= {
            name: given.described if isinstance(given, Dtype) else given
            for name, given in self._chosen.items()
        }
        request |= {"checks": "explain"} if self._launch.debug else {}
        request |= {name: options[name] for name in ("implementation", "checks") if name in options}
        request |= {"storage": "caller", "auto_sync": storage.auto_sync} if storage else {}
        if group.kind == "warp":
            request["warp_width"] = group.width
        if group.kind == "warps":
            request["warps_per_group"] = group.width // 32
        if group.kind == "cluster":
            request["cluster_dim"] = self._launch.cluster
        return request
