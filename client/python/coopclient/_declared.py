"""Primitives that are compiled before the kernel that calls them."""

import functools
import inspect
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import _client
from ._artifact import Artifact, Function
from ._core.catalogue import FAMILIES, GROUPS
from ._core.spellings import KEYWORDS, choice_name
from ._core.values import Misuse, parse_dtype
from ._descriptors import ThreadGroup, shape_of, tracer
from ._errors import RequestError

OPERATOR_FIELDS = ("operator", "comparator", "predicate")

_serials = itertools.count()


@dataclass(frozen=True)
class PythonOperator:
    """A Python function that is to be compiled and linked as `symbol`."""

    field: str
    symbol: str
    function: Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Primitive:
    """What `declare` returns. A kernel calls it with the arguments that `function.params` lists."""

    artifact: Artifact
    _operators: tuple[PythonOperator, ...] = ()

    @functools.cached_property
    def function(self) -> Function:
        return self.artifact.primitives[0]

    @functools.cached_property
    def _group(self) -> ThreadGroup:
        """The threads that call it, with the launch that it was compiled for."""
        request = self.function.request
        return ThreadGroup(
            request["group"],
            GROUPS[request["group"]].threads(request),
            shape_of(request["block_dim"]),
            shape_of(request["cluster_dim"]) if "cluster_dim" in request else None,
            request.get("exhaustive", True),
            request.get("first_barrier"),
        )

    @property
    def name(self) -> str:
        return f"the declared {self.function.request['op']}"

    @property
    def signature(self) -> inspect.Signature:
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        return inspect.Signature([inspect.Parameter(param.name, kind) for param in self.function.params])

    @property
    def symbol(self) -> str:
        return self.function.symbol

    @property
    def files(self) -> list[str]:
        """For `cuda.jit(link=...)`, or any other linker that takes paths."""
        return [str(self.artifact.save())]

    @property
    def temp_storage_bytes(self) -> int:
        """The scratch of all the block's groups together."""
        return (self.function.storage.size or 0) * self.function.storage.instances

    @property
    def temp_storage_alignment(self) -> int:
        return self.function.storage.align or 1

    def __call__(self, *arguments: Any, **named: Any) -> None:
        tracer("Primitive").declared(self, arguments, named)


def _respelled(op: str, fields: dict[str, Any]) -> dict[str, Any]:
    """cuda.coop's keywords and operators, as the protocol has them."""
    family = next((each for each in FAMILIES.values() if op in (each.op, *each.aliases)), None)
    others = {"threads_per_block": "block_dim", **KEYWORDS.get(family.op if family else op, {})}
    respelled: dict[str, Any] = {}
    for written, given in fields.items():
        name = others.get(written, written)
        if name in respelled or (name != written and name in fields):
            raise RequestError(f"{written} and {name} are one argument; give only one", "bad_argument")
        option = family.options.get(name) if family and name in OPERATOR_FIELDS else None
        word = choice_name(given) if option and (isinstance(given, str) or callable(given)) else None
        respelled[name] = word if option and word in option.choices else given
    return respelled


def declare(op: str, /, **fields: Any) -> Primitive:
    """Compiles one primitive now. `operator`, `comparator` and `predicate` may be Python functions."""
    fields = _respelled(op, fields)
    operators = tuple(
        PythonOperator(name, f"python_declared_{next(_serials)}", fields[name])
        for name in OPERATOR_FIELDS
        if callable(fields.get(name))
    )
    symbols = {operator.field: {"symbol": operator.symbol} for operator in operators}
    return Primitive(_client.compile(op, **fields | symbols), operators)


def state_bytes(tiles: int, dtype: Any) -> int:
    """The size of the zeroed `state` for a `grid_prefix` over so many tiles. `dtype` may be a tuple."""
    try:
        described = parse_dtype(dtype).described
    except Misuse as fault:
        raise RequestError(f"dtype: {fault}", "bad_argument") from None
    # The size depends on neither the block nor the GPU.
    fields = {"dtype": described, "operator": {"symbol": "join"}, "with": ["initial_value"], "block_dim": 32}
    return _client.plan("grid_prefix", arch="sm_80", **fields).primitives[0].state_bytes(tiles)
