"""A call of an op, as a request and as the slots of its function. The daemon judges the combinations."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._descriptors import ThreadGroup, positive
from .._errors import RequestError
from . import spellings
from .bounds import Bounds
from .calls import Invocation, Slot, Use, check_memory, check_own, follow_stride
from .catalogue import GROUPS, Family, Option, Param
from .code import Code, UserFunction
from .contents import GIVEN
from .folds import identity, widened
from .functions import accumulated
from .launch import Launch
from .steps import Step
from .tiles import Tile
from .values import BOOL, FLOAT4, INT64, NUMBERS, UINT8, Dtype, Items, Memory, Misuse, Type, Value, converts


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
        if group.kind not in GROUPS:
            raise Misuse("the grid answers only rank() and count(); join its tiles with coop.grid_prefix")
        self._family, self._given, self._launch = family, dict(given), launch
        self._threads = launch.threads(group)
        self._chosen = {
            name: _option(option, options[name], launch)
            for name, option in family.options.items()
            if name in options
        }
        self._read_items(options.get("dtype"))
        is_stated = "valid_items" in given
        self._tile = Tile(family, group, launch, self._chosen, self._given)
        is_aligned = "valid_items" not in self._given and self._moves_vectors()
        self._bounds: Bounds | None = None
        self._clips = False
        self._strided = self._read_memory(is_stated)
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
        self.call.check(self._given, self._size)
        if self._strided and "offset" in given:
            self.call.slots = [slot for slot in slots if slot.name != "offset"]
            self.call.request["with"].remove("offset")
        if is_aligned and not self._given.keys() & {"offset", "stride"} and "implementation" not in options:
            self.call.request["aligned"] = True
        made = {slot.name: slot.returned for slot in slots if slot.returned}
        self._returned = [name for name in returned if name in made]
        self.results = [made[name] for name in self._returned]
        self.calls, self.uses = [self.call], list(self.call.operators.values())
        # A carry that has no value gets none from its own scan.
        outputs = [slot.name for slot in slots if slot.role == "output" and slot.name != "running_prefix"]
        self.updates = dict.fromkeys(outputs, GIVEN) | self._tile.updates
        self.made = [
            self._tile.made(each.count) if isinstance(each, Items) else frozenset() for each in self.results
        ]
        self.reads_counts = self._tile.reads_counts
        self._supplied = [name for name in ("valid_items", "stride") if name not in given]

    def write(self, code: Code, values: Mapping[str, Value]) -> list[Value]:
        # Spellings may have added a constant.
        values = {name: each for name, each in self._given.items() if name not in self._supplied} | dict(
            values
        )
        self._tile.enter(code, values)
        if self._bounds:
            self._bounds.hold(code, values, self._clips)
        if self._strided:
            follow_stride(code, self._strided, values)
        if "valid_items" in self._given:
            values.setdefault("valid_items", code.integer(self._size).value)
        results = self.call.write(code, values)
        self._tile.leave(code, values, results)
        return [results[name] for name in self._returned]

    def agreement(self, launch: Launch) -> int:
        has_own = any(self._family.params[name].is_tile for name in self._returned) and self._is_single
        return 1 if has_own else super().agreement(launch)

    @property
    def _size(self) -> int:
        """The items of a tile."""
        size: int = self._threads * self._chosen.get("items_per_thread", 1)
        return size

    def _moves_vectors(self) -> bool:
        """Whether an aligned array is in whole vectors for each thread."""
        arrays = [
            self._given[name].type for name, each in self._family.params.items() if each.role == "memory"
        ]
        stored = self._chosen.get("memory_dtype")
        return self._chosen.get("algorithm", "direct") == "direct" and any(
            isinstance(each, Memory)
            and each.is_aligned
            and self._chosen["items_per_thread"]
            * each.dtype.size
            % (32 if FLOAT4 in (each.dtype, stored) else 16)
            == 0
            for each in arrays
        )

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
        self._widened: list[Param] = []
        if field and accumulator is not None:
            self._widened, self._chosen[field] = [self._leads[field]], self._launch.parse_dtype(accumulator)
        elif field and (wide := self._accumulator(self._chosen[field])) != self._chosen[field]:
            self._widened, self._chosen[field] = [param for param in params if param.dtype == field], wide
        for option in self._family.options.values():
            if (
                option.returns
                and self._chosen[option.operand].kind is None
                and not isinstance(self._chosen.get(option.name), UserFunction)
            ):
                operand = self._chosen[option.operand]
                raise Misuse(f"the items are {operand}, so {option.name} must be a function of two of them")

    @property
    def _operator(self) -> Any:
        return self._chosen.get("operator", self._family.options["operator"].default)

    def _accumulator(self, items: Dtype) -> Dtype:
        """Where the call names none. A carry is one already."""
        wide = widened(items, self._operator, None if self._family.op == "grid_prefix" else self._size)
        carry = self._given.get("running_prefix")
        if wide == items or carry is None or not isinstance(carry.type, Items):
            return wide
        if carry.dtype.kind != wide.kind or carry.dtype.size < wide.size:
            raise Misuse(
                f"a {self._operator} of {items} is {wide}, which a running_prefix of {carry.dtype} cannot "
                f"hold; widen that, or pass dtype={items} to stay in it"
            )
        return carry.dtype

    def _read_memory(self, is_stated: bool) -> str | None:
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
        assert self.group
        has_siblings = self._threads < self._launch.threads(ThreadGroup("block"))
        if (
            isinstance(array.type, Memory)
            and array.type.is_row
            and has_siblings
            and "addressing" not in self._chosen
        ):
            raise Misuse(
                f'{param.name} is a row, and the block has several groups; pass addressing="group" if each '
                'has its own row, or addressing="block" if their tiles follow each other in this one'
            )
        follows = has_siblings and self._chosen.get("addressing") != "group"
        count, per_element = self._chosen["items_per_thread"], 2 if stored == FLOAT4 else 1
        self._bounds = Bounds(param.name, self.group, self._launch, count, follows, per_element)
        self._clips = not is_stated and (param.direction == "out" or "oob_default" in self._given)
        if "oob_default" in self._given and self._clips and not getattr(array.type, "has_length", True):
            raise Misuse("a pointer has no end for oob_default; pass valid_items, or give it a tensor")
        if self._clips and ("oob_default" in self._given or self._bounds.may_end_inside(self._given)):
            self._given.setdefault("valid_items", Value(INT64))
        if not isinstance(array.type, Memory) or array.type.layout != "strided":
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
            slot = Slot(param.name, param.role, dtype, count, is_index or param in self._widened)
            is_total = param.name == "aggregate" and self._family.op.endswith("_scan")
            return replace(slot, blank=identity(self._operator, dtype)) if is_total else slot
        # Results that the primitive leaves alone are then the inputs.
        lead = self._leads.get(param.dtype) if param.is_tile else None
        start = param.name if param.is_argument else lead.name if lead else None
        slot = Slot(param.name, param.role, dtype, count, start=start)
        if param.name in ("result", "index"):
            slot = replace(
                slot, blank=b"\xff" * dtype.size if param.name == "index" else identity(self._operator, dtype)
            )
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
        request |= GROUPS[group.kind].sized(self._threads)
        if not group.exhaustive:
            request["exhaustive"] = False
        if "cluster_dim" in GROUPS[group.kind].fields:
            request["cluster_dim"] = self._launch.cluster
        return request
