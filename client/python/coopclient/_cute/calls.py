"""What each of coop's functions does when a traced kernel calls it."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from cutlass import cute

from .._core import functions
from .._core.composites import plan_collective
from .._core.declared import DeclaredCall
from .._core.launch import Launch
from .._core.program import Origin
from .._core.queries import Query
from .._core.ranks import nested, static_count
from .._core.scratch import Reserve
from .._core.values import Misuse, Value
from .._declared import Primitive
from .._descriptors import RowGroup, TempStorage, ThreadGroup, positive, power_of_two, this_block
from . import numbers
from .arguments import constant, settle_by_call, user_function
from .faults import called, returned
from .fragment import Fragment
from .kernel import Kernel
from .operands import is_in_registers, value_of
from .row_calls import RowCalls


class Calls(RowCalls):
    def __init__(self, operation: Any, number: int) -> None:
        self.kernel = Kernel(operation, number)
        self.flow, self._arrays = self.kernel.flow, self.kernel.arrays

    def thread_data(self, count: Any, dtype: Any, alignment: Any) -> Fragment:
        with called("coop.ThreadData") as origin:
            return self._new(count, dtype, alignment, origin)

    def _new(self, count: Any, dtype: Any, alignment: Any, origin: Origin) -> Fragment:
        return self._arrays.allocate(
            positive("items_per_thread", constant("items_per_thread", count)),
            None if dtype is None else numbers.parse_dtype(dtype),
            power_of_two("alignment", alignment or 8),
            origin,
        )

    def thread_data_of(self, values: Any, count: Any, dtype: Any) -> Fragment:
        with called("coop.ThreadData") as origin:
            if not isinstance(values, tuple | Fragment) and not is_in_registers(values):
                raise Misuse(
                    f"the items must be in registers, but are {value_of(values).type}; use coop.load"
                )
            size = len(values) if isinstance(values, tuple | Fragment) else cute.size(values.shape)
            if count not in (None, size):
                raise Misuse(f"items_per_thread is {count}, but there are {size} items")
            items = self._new(size, dtype, None, origin)
        for index in range(size):
            items[index] = values[index]
        return items

    def element(self, items: Fragment, index: Any, *assigned: Any) -> Any:
        with called("coop.ThreadData"):
            return returned(self._arrays.element(items, index, *assigned))

    def assign_all(self, items: Fragment, values: Any) -> None:
        with called("coop.ThreadData.store"):
            if cute.size(values.shape) != len(items):
                raise Misuse(f"it has {len(items)} items, but is given {cute.size(values.shape)}")
        for index in range(len(items)):
            items[index] = values[index]

    def query(self, group: ThreadGroup, method: str, options: Mapping[str, Any]) -> Any:
        with called(f"coop.ThreadGroup.{method}") as origin:
            launch = self.kernel.launch(group, origin)
            step = Query(group, method, options, launch)
            if method == "count" and (groups := nested(group, options["level"]))[1].kind != "grid":
                return static_count(*groups, launch)
            return returned(self.kernel.write(step, {}, origin))

    def reserve(self, storage: TempStorage, options: Mapping[str, Any]) -> Any:
        with called("coop.TempStorage.reserve") as origin:
            constants = {name: constant(name, given) for name, given in options.items()}
            step = Reserve(storage, constants, self.kernel.launch(this_block(), origin))
            return returned(self.kernel.write(step, {}, origin))

    def collective(
        self, collective: functions.Collective, positional: Sequence[Any], named: Mapping[str, Any]
    ) -> Any:
        with called(f"coop.{collective.name}") as origin:
            bound = collective.bind(positional, named, lambda given: given is None)
            is_on_row = isinstance(bound["group"], RowGroup)
            if collective.filled and collective.filled not in bound and not is_on_row:
                collective.check_filled(bound)
                bound[collective.filled] = self._new(
                    bound["items_per_thread"], bound.pop("dtype", None), None, origin
                )
            constants: dict[str, Any] = {}
            captured: dict[str, Value] = {}
            for name, argument in bound.items():
                kind = collective.arguments[name].kind
                if kind == "function" and not isinstance(argument, str):
                    constants[name] = user_function(name, argument, captured)
                elif kind in functions.CONSTANT_KINDS:
                    constants[name] = constant(name, argument, kind)
            arguments = {name: each for name, each in bound.items() if name not in constants}
            if is_on_row:
                return self._on_row(collective, constants, arguments, captured, origin)
            kinds = {name: collective.arguments[name].kind for name in arguments}
            launch = self.kernel.launch(constants["group"], origin)

            def planner(given: Mapping[str, Value]) -> Any:
                return plan_collective(collective, constants, captured | dict(given), launch)

            with self._arrays.lent(arguments, kinds, origin) as lent:
                settle_by_call(collective, constants, lent.arguments, launch)
                results = self.kernel.call(planner, lent, captured, origin)
            return bound[collective.filled] if collective.filled else returned(results)

    def declared(self, primitive: Primitive, positional: Sequence[Any], named: Mapping[str, Any]) -> None:
        with called(primitive.name) as origin:
            arguments = functions.bind(primitive.signature, positional, named, lambda given: given is None)
            storage = arguments.pop("storage") if isinstance(arguments.get("storage"), TempStorage) else None
            kinds = {
                param.name: "memory" if not param.count else "items" if param.direction == "in" else "output"
                for param in primitive.function.params
            }
            launch: Launch = self.kernel.launch(primitive._group, origin)
            with self._arrays.lent(arguments, kinds, origin) as lent:
                self.kernel.call(
                    functools.partial(DeclaredCall, primitive, storage, launch=launch), lent, {}, origin
                )
