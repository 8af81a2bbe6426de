"""The calls of this_row, of a row's own members, and of the functions that only rows and arithmetic have."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from .. import _math
from .._core import functions
from .._core.code import UserFunction
from .._core.launch import Launch
from .._core.rows import plan, recipes, steps
from .._core.rows.fits import Fit
from .._core.rows.kernel import Array, RowKernel
from .._core.values import Dtype, Misuse, Type
from .._descriptors import RowGroup, this_row
from .arithmetic import astype
from .backend import Backend
from .constants import Constants, is_among, unbound
from .operators import Operators
from .sites import Reader, Site, collective_of

MATH = tuple(getattr(_math, name) for name in _math.__all__)
_ARRAYS = ("array", "length", "source", "destination")


class RowContext:
    """What the sites of one function share. `fits` are by the positions of the kernel's arguments."""

    def __init__(self, rows: RowKernel, operators: Operators, fits: dict[int, Any]) -> None:
        self.rows, self.operators, self.fits = rows, operators, fits
        self.positions: set[int] = set()  # of those that the sites load or store
        self.lead: int | None = None


class RowReader(Reader):
    def __init__(
        self, backend: Backend, constants: Constants, statement: Any, launch: Launch, context: RowContext
    ) -> None:
        super().__init__(backend, constants, statement, launch)
        self._context, self._rows = context, context.rows

    def read(self, callee: Any) -> Site | None:
        collective, call = collective_of(callee), self._statement.value
        group = call.args[0] if call.args else dict(call.kws).get("group")
        if collective and group and isinstance(self._constants.value(group), RowGroup):
            return self._on_row(collective)
        if isinstance(getattr(callee, "__self__", None), RowGroup):
            return self._row_method(callee)
        if callee is this_row:
            return self._this_row()
        if callee is _math.map:
            return self._map()
        if callee is _math.logsumexp:
            return self._logsumexp()
        if callee is _math.take:
            site = self._site(variables=self._bind_on_row(callee))
            return self._planned(site, lambda _, values: plan.plan_take(self._rows, values))
        if callee is _math.topk:
            return self._topk()
        return self._arithmetic(callee) if is_among(callee, (*MATH, astype)) else super().read(callee)

    def member(self, name: str) -> Site:
        self.name = f"row.{name}"
        return self._planned(self._site(), lambda *_: steps.Member(self._rows, name))

    @staticmethod
    def _planned(site: Site, planner: Any) -> Site:
        site.plan = planner
        return site

    def _bind(self, function: Any, name: str) -> dict[str, Any]:
        return functions.bind(inspect.signature(function), *self._arguments(name))

    def _arrays(self, site: Site) -> Callable[[str], Array]:
        """Shapes are checked before a launch, which knows only the kernel's own arguments."""
        positions = {}
        for name in site.variables.keys() & _ARRAYS:
            sources = self._constants.sources(site.variables[name])
            if len(sources) != 1 or not isinstance(sources[0], self._backend.ir.Arg):
                raise Misuse(f"{name} must be one of the kernel's own arguments; slice it before the launch")
            positions[name] = sources[0].index
        self._context.positions |= set(positions.values())
        self._context.lead = positions.get("array", self._context.lead)
        fits: dict[int, Fit] = self._context.fits
        return lambda name: Array(positions[name], fits[positions[name]], identity=positions[name])

    def _this_row(self) -> Site:
        bound = self._bind(this_row, "coop.this_row")
        site: Site = self._site(variables=bound)
        arrays = self._arrays(site)
        return self._planned(site, lambda _, values: plan.plan_this_row(self._rows, values, arrays))

    def _row_method(self, method: Any) -> Site:
        self._arguments(f"row.{method.__name__}")
        if unbound(method) is RowGroup.rank:
            return self.member("rank")
        if unbound(method) is RowGroup.columns:
            return self._planned(self._site(), lambda *_: recipes.Columns(self._rows))
        raise Misuse("a row has only index, length, columns() and rank()")

    def _on_row(self, collective: functions.Collective) -> Site:
        bound = collective.bind(*self._arguments(f"coop.{collective.name}"))
        site: Site = self._site()
        for name, variable in bound.items():
            self._take(site, name, variable, collective.arguments[name].kind)
        arrays = self._arrays(site)
        return self._planned(
            site,
            lambda options, values: plan.plan_on_row(
                self._rows, collective, options, values, arrays, self._launch
            ),
        )

    def _dtype(self, options: dict[str, Any]) -> Dtype | None:
        return self._launch.parse_dtype(options["dtype"]) if "dtype" in options else None

    def _with_dtype(self, bound: dict[str, Any]) -> Site:
        site: Site = self._site()
        if "dtype" in bound:
            self._take(site, "dtype", bound.pop("dtype"), "dtype")
        return site

    def _bind_on_row(self, function: Any) -> dict[str, Any]:
        """Without the group."""
        bound = self._bind(function, f"coop.{function.__name__}")
        plan.check_is_row(self._constants.value(bound.pop("group")))
        return bound

    def _logsumexp(self) -> Site:
        bound = self._bind_on_row(_math.logsumexp)
        site = self._with_dtype(bound)
        site.variables["items"] = bound["items"]
        return self._planned(
            site, lambda options, values: plan.plan_logsumexp(self._rows, values, self._dtype(options))
        )

    def _topk(self) -> Site:
        bound = self._bind_on_row(_math.topk)
        site: Site = self._site(variables={"items": bound.pop("items")})
        for name, variable in bound.items():
            self._take(site, name, variable, "number")
        return self._planned(site, lambda options, values: plan.plan_topk(self._rows, values, options))

    def _arithmetic(self, callee: Any) -> Site:
        bound = self._bind(callee, "astype" if callee is astype else f"coop.{callee.__name__}")
        site, name = self._with_dtype(bound), "convert" if callee is astype else callee.__name__
        site.variables |= {str(place): each for place, each in enumerate(bound.values())}
        return self._planned(
            site, lambda options, values: plan.plan_arithmetic(self._rows, name, values, self._dtype(options))
        )

    def _map(self) -> Site:
        bound = self._bind(_math.map, "coop.map")
        site = self._with_dtype(bound)
        self._take(site, "function", bound["function"], "function")
        if isinstance(site.constants["function"], str):
            raise Misuse("function must be a function, and not its name")
        site.variables |= {str(place): each for place, each in enumerate(bound.get("values", ()))}

        def returns(function: UserFunction, dtypes: Sequence[Dtype]) -> Type:
            return self._context.operators.resolve_at(site, function, dtypes, dtypes[0]).returns

        return self._planned(
            site,
            lambda options, values: plan.plan_map(
                self._rows, options["function"], values, self._dtype(options), returns, self._launch
            ),
        )
