"""A call of a primitive from `declare`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._declared import Primitive
from .._descriptors import TempStorage, ThreadGroup
from .bounds import Bounds
from .calls import Invocation, Slot, Use, check_memory
from .catalogue import FAMILIES
from .code import Code, Integer, UserFunction
from .contents import GIVEN, require_whole
from .launch import Launch
from .steps import Step
from .values import BOOL, FLOAT4, INT64, NUMBERS, UINT8, Dtype, Memory, Misuse, Value


class DeclaredCall(Step):
    """Takes the parameters of the C function, and so returns nothing and converts only single values."""

    def __init__(
        self, primitive: Primitive, storage: TempStorage | None, given: Mapping[str, Value], launch: Launch
    ) -> None:
        if primitive.artifact.manifest["abi"] != "c":
            raise Misuse('declare it without "abi" to call it directly')
        self._request, self._given = primitive.function.request, given
        self._family = FAMILIES.get(self._request["op"])
        slots = [
            self._slot(param) for param in primitive.function.params if not storage or param.name != "storage"
        ]
        self.call = Invocation(slots, dict(self._request), storage, declared=primitive)
        threads = replace(launch, cluster=primitive._group.cluster_dim).threads(primitive._group)
        items = self._request.get("items_per_thread", 1)
        self.call.check(given, threads * items)
        self.group, self._needed = primitive._group, primitive.temp_storage_bytes
        self._check_storage()
        follows = self._request.get("addressing") == "block" and threads < launch.threads(
            ThreadGroup("block")
        )
        per_element = 2 if self._request.get("memory_dtype") == FLOAT4.name else 1
        self._bounds = [
            Bounds(slot.name, self.group, launch, items, follows, per_element)
            for slot in slots
            if slot.role == "memory"
        ]
        self.updates = {slot.name: GIVEN for slot in slots if slot.role == "output"}
        self._must_be_whole = [
            slot.name
            for slot in slots
            if "valid_items" not in given and self._request["op"] != "load"
            if any(each.partial == "load" and not each.striped for each in given[slot.name].contents)
        ]
        self.reads_counts = bool(self._must_be_whole)
        for each in primitive._operators:
            option = self._family and self._family.options[each.field]
            dtype = self._operand(option.operand if option else "dtype", slots)
            function = UserFunction(each.function, getattr(each.function, "__name__", each.field))
            self.call.operators[each.field] = Use(
                function, (dtype, dtype), dtype if each.field == "operator" else BOOL
            )
            self.call.symbols[each.field] = each.symbol
        self.calls, self.uses = [self.call], list(self.call.operators.values())

    def write(self, code: Code, values: Mapping[str, Value]) -> list[Value]:
        for bounds in self._bounds:
            bounds.hold(code, dict(values), clips=False)
        storage = values.get("storage")
        if storage and isinstance(storage.type, Memory) and storage.type.has_length:
            size = Integer(code, code.length(storage)) * storage.dtype.size
            code.require("the size of storage in bytes", size, self._needed, None)
        for name in self._must_be_whole:
            require_whole(code, name, values[name], 1)
        self.call.write(code, values)
        return []

    def _check_storage(self) -> None:
        array = self._given["storage"].type if "storage" in self._given else None
        if (
            isinstance(array, Memory)
            and array.length is not None
            and array.length * array.dtype.size < self._needed
        ):
            raise Misuse(
                f"storage has {array.length * array.dtype.size} bytes, but it needs {self._needed}, its "
                "temp_storage_bytes"
            )

    def _field(self, name: str) -> str:
        return self._family.params[name].dtype if self._family and name in self._family.params else "dtype"

    def _operand(self, field: str, slots: list[Slot]) -> Dtype:
        return next(
            slot.dtype
            for slot in slots
            if slot.count and slot.role != "integer" and self._field(slot.name) == field
        )

    def _slot(self, param: Any) -> Slot:
        given = self._given[param.name]
        known = self._family.params.get(param.name) if self._family else None
        if not param.pointer:
            return Slot(param.name, "integer", INT64, 1)
        if param.count is None and (known is None or known.role == "state"):
            if param.name == "storage" and not isinstance(given.type, Memory):
                raise Misuse(f"storage must be a coop.TempStorage or a shared array, but is {given.type}")
            return Slot(param.name, "state", UINT8, None)
        dtype = NUMBERS.get(param.dtype) if isinstance(param.dtype, str) else None
        if dtype is None:
            # The manifest calls every opaque dtype the same, and the canonical request has their layouts.
            wanted = self._request[self._field(param.name)]
            if isinstance(given.type, str) or given.dtype.described != wanted:
                raise Misuse(f"{param.name} must be {wanted}, but is {given.type}")
            dtype = given.dtype
        if param.count is None:
            check_memory(param.name, given.type, "flat")
            if given.dtype != dtype:
                raise Misuse(f"{param.name} holds {given.dtype}, but was declared to hold {dtype}")
            return Slot(param.name, "memory", dtype, None)
        role = "output" if param.direction != "in" else known.role if known else "items"
        return Slot(param.name, role, dtype, param.count)
