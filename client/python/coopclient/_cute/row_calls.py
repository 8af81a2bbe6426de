"""What the functions of rows and of arithmetic do when a traced kernel calls them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._core import functions
from .._core.launch import Launch
from .._core.program import Origin
from .._core.rows import plan
from .._core.rows.fits import WrongShape
from .._core.rows.recipes import Columns
from .._core.rows.steps import Member
from .._core.steps import Step
from .._core.values import Dtype, Misuse, Type, Value
from .._descriptors import RowGroup
from . import numbers
from .arguments import constant, user_function
from .faults import called, returned
from .fragment import Fragment
from .kernel import Kernel
from .operands import is_in_registers, operand_of, value_of
from .rows import rows_of


def _dtype(given: Any) -> Dtype | None:
    return None if given is None else numbers.parse_dtype(given)


class RowCalls:
    kernel: Kernel

    def _write_on_row(
        self, plan: Callable[[Launch], Step], given: Mapping[str, Value], origin: Origin
    ) -> Any:
        kernel = self.kernel
        if not kernel.row_launch:
            raise Misuse("coopd chooses the launch of a kernel on rows; use coop.launch_rows(kernel, ...)")
        try:
            return returned(kernel.write(plan(kernel.any_launch()), given, origin))
        except WrongShape as fault:
            assert kernel.rows.lead
            name, shape = kernel.name_of(fault.array) or "the tensor", rows_of(fault.array).shape
            raise Misuse(fault.explained(name, shape, kernel.rows.lead.shape)) from None

    def _on_row(
        self,
        collective: functions.Collective,
        constants: Mapping[str, Any],
        arguments: Mapping[str, Any],
        captured: Mapping[str, Value],
        origin: Origin,
    ) -> Any:
        given, rows = dict(captured), self.kernel.rows
        for name, each in arguments.items():
            is_several = name == "items" and isinstance(each, tuple)
            members = (
                {f"{name}.{place}": one for place, one in enumerate(each)} if is_several else {name: each}
            )
            given |= {key: operand_of(one) for key, one in members.items()}
        return self._write_on_row(
            lambda launch: plan.plan_on_row(
                rows.kernel, collective, constants, given, lambda name: rows.array(arguments[name]), launch
            ),
            given,
            origin,
        )

    def this_row(self, array: Any, length: Any) -> RowGroup:
        with called("coop.this_row") as origin:
            tensors, rows = (
                {"array": array} | ({} if length is None else {"length": length}),
                self.kernel.rows,
            )
            given = {name: value_of(each) for name, each in tensors.items()}
            self._write_on_row(
                lambda _: plan.plan_this_row(rows.kernel, given, lambda name: rows.array(tensors[name])),
                given,
                origin,
            )
        return RowGroup()

    def row_member(self, name: str) -> Any:
        rows = self.kernel.rows.kernel
        with called(f"row.{name}") as origin:
            return self._write_on_row(
                lambda _: Columns(rows) if name == "columns" else Member(rows, name), {}, origin
            )

    def logsumexp(self, group: Any, items: Any, dtype: Any) -> Any:
        with called("coop.logsumexp") as origin:
            plan.check_is_row(group)
            given, wanted = {"items": value_of(items)}, _dtype(dtype)
            return self._write_on_row(
                lambda _: plan.plan_logsumexp(self.kernel.rows.kernel, given, wanted), given, origin
            )

    def take(self, group: Any, items: Any, column: Any) -> Any:
        with called("coop.take") as origin:
            plan.check_is_row(group)
            given = {"items": value_of(items), "column": value_of(column)}
            return self._write_on_row(lambda _: plan.plan_take(self.kernel.rows.kernel, given), given, origin)

    def topk(self, group: Any, items: Any, options: Mapping[str, Any]) -> Any:
        with called("coop.topk") as origin:
            plan.check_is_row(group)
            given, constants = (
                {"items": value_of(items)},
                {name: constant(name, each) for name, each in options.items()},
            )
            return self._write_on_row(
                lambda _: plan.plan_topk(self.kernel.rows.kernel, given, constants), given, origin
            )

    def _on_operands(
        self,
        planner: Callable[[Mapping[str, Value]], Step],
        operands: Sequence[Any],
        captured: Mapping[str, Value],
        origin: Origin,
        changes: bool = False,
    ) -> Any:
        arguments = {str(place): each for place, each in enumerate(operands)}
        self.kernel.any_launch()
        if not any(isinstance(each, Fragment) or is_in_registers(each) for each in operands):
            given = {**captured, **{name: operand_of(each) for name, each in arguments.items()}}
            return returned(self.kernel.write(planner(given), given, origin))
        kinds = dict.fromkeys(arguments, "items") | ({"0": "output"} if changes else {})
        with self.kernel.arrays.lent(arguments, kinds, origin) as lent:
            results = self.kernel.call(
                lambda given: planner({**captured, **given}), lent, captured, origin, operand_of
            )
        return operands[0] if changes else returned(results)

    def arithmetic(self, function: str, *operands: Any, dtype: Any = None, in_place: bool = False) -> Any:
        with called(f"coop.{function}") as origin:
            rows, changes, wanted = (
                self.kernel.rows.kernel,
                in_place and isinstance(operands[0], Fragment),
                _dtype(dtype),
            )
            return self._on_operands(
                lambda given: plan.plan_arithmetic(rows, function, given, wanted, changes),
                operands,
                {},
                origin,
                changes,
            )

    def map(self, given: Any, operands: Sequence[Any], dtype: Any) -> Any:
        with called("coop.map") as origin:
            captured: dict[str, Value] = {}
            kernel, function, wanted = self.kernel, user_function("function", given, captured), _dtype(dtype)

            def returns(_: Any, dtypes: Sequence[Dtype]) -> Type:
                return kernel.returned_by(function, dtypes, list(captured.values()))

            return self._on_operands(
                lambda values: plan.plan_map(
                    kernel.rows.kernel, function, values, wanted, returns, kernel.any_launch()
                ),
                operands,
                captured,
                origin,
            )
