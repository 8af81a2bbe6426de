"""The step for each of coop's functions, where a row is among its arguments or may be."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from ..._descriptors import RowGroup
from .. import arithmetic, spellings
from ..code import UserFunction
from ..functions import Collective
from ..launch import Launch
from ..mapping import Mapper, Returns
from ..steps import Step
from ..values import FLOAT4, Dtype, Items, Memory, Misuse, Row, Value
from . import recipes, steps, stores, sums, topk
from .fits import WrongShape
from .kernel import Array, RowKernel, RowStep

# From an argument's name in the call.
Arrays = Callable[[str], Array]

_FOLDING = ("items", "operator", "dtype")
_SCANNING = (*_FOLDING, "reverse", "initial_value", "heads", "mode")
_TAKES = {
    "load": ("source", "dtype", "memory_dtype", "per_row"),
    "store": ("destination", "items", "memory_dtype", "operator"),
    "reduce": (*_FOLDING, "commutative"),
    "arg_reduce": ("items", "operator"),
    "inclusive_scan": _SCANNING,
    "exclusive_scan": _SCANNING,
}


def _stored(name: str, given: Mapping[str, Value], options: Mapping[str, Any]) -> Dtype:
    array = given[name].type
    if not isinstance(array, Memory) or array.dtype.kind is None:
        raise Misuse(f"{name} must be an array of numbers, but is {array}")
    if name == "destination" and not array.writable:
        raise Misuse("destination is read-only")
    stored: Dtype = options.get("memory_dtype", array.dtype)
    if stored.size != array.dtype.size:
        raise Misuse(f"{name} holds {array.dtype}, which cannot be read as {stored}")
    return stored


def plan_this_row(rows: RowKernel, given: Mapping[str, Value], arrays: Arrays) -> Step:
    if _stored("array", given, {}) == FLOAT4:
        raise Misuse(
            "float4 has two items to a byte; give it one of the arrays that have an item for each column"
        )
    if "length" in given and not isinstance(given["length"].type, Memory):
        raise Misuse(f"length must be an array of one length a row, but is {given['length'].type}")
    return steps.ThisRow(rows, arrays("array"), arrays("length") if "length" in given else None, given)


def _in_pairs(array: Array, likenesses: tuple[str, ...]) -> Array:
    if array.fit.as_pairs not in likenesses:
        raise WrongShape(array.name, "float4, with two items to a byte")
    return replace(array, fit=array.fit._replace(as_row=array.fit.as_pairs), in_pairs=True)


def _load(rows: RowKernel, options: Mapping[str, Any], given: Mapping[str, Value], arrays: Arrays) -> Step:
    stored, array, per_row = _stored("source", given, options), arrays("source"), options.get("per_row")
    if stored == FLOAT4:
        array = _in_pairs(array, () if per_row else ("same", "spread", "common"))
    if array.fit.as_row and not per_row:
        return recipes.Load(rows, array, given, stored, options.get("dtype"))
    if array.fit.as_value and per_row is not False:
        return steps.LoadValue(rows, array, given, stored, options.get("dtype"))
    raise WrongShape(array.name, "loaded as one value a row" if per_row else "loaded")


def _with_extents(step: RowStep, wanted: str, length: int = 0) -> Step:
    """Where only a launch has the shape, that refuses it."""
    assert step.extents
    array, extents = step.extents
    for extent, stated in zip(array.shape or (), extents, strict=False):
        if isinstance(extent, int) and stated not in (None, extent):
            raise WrongShape(array.name, wanted, length)
    return step


def _store_sum(rows: RowKernel, array: Array, given: Mapping[str, Value], stored: Dtype) -> Step:
    kind = given["items"].type
    if isinstance(kind, Row) and kind.k:
        raise Misuse("it sums the kernel's own rows, or one value a row, and not a row that topk gave")
    if isinstance(kind, Row) and not array.fit.as_row:
        raise WrongShape(array.name, "the sum of rows")
    wanted = "the sum of rows" if isinstance(kind, Row) else "the sum of one value a row"
    return _with_extents(sums.AddToSum(rows, array, given, stored), wanted)


def _store_of_k(rows: RowKernel, array: Array, given: Mapping[str, Value], stored: Dtype, k: int) -> Step:
    has_rows = array.fit.as_row == "same" or array.fit.has_other_rows
    array = replace(array, fit=array.fit._replace(as_row="same"), in_pairs=stored == FLOAT4, k=k)
    wanted, length = f"stored to as rows of {k}", array.elements(k)
    if not has_rows:
        raise WrongShape(array.name, wanted, length)
    return _with_extents(stores.Store(rows, array, given, stored), wanted, length)


def _store(rows: RowKernel, options: Mapping[str, Any], given: Mapping[str, Value], arrays: Arrays) -> Step:
    stored, array = _stored("destination", given, options), arrays("destination")
    kind = given["items"].type if "items" in given else "a tuple"
    if not isinstance(kind, Row) and (not isinstance(kind, Dtype) or kind.kind is None):
        raise Misuse(f"it stores a row, or one number a row, but is given {kind}")
    if "operator" in options:
        if spellings.choice_name(options["operator"]) != "sum":
            raise Misuse(f'operator must be "sum", got {options["operator"]!r}')
        return _store_sum(rows, array, given, stored)
    if isinstance(kind, Row) and kind.k:
        return _store_of_k(rows, array, given, stored, kind.k)
    if stored == FLOAT4:
        array = _in_pairs(array, ("same",) if isinstance(kind, Row) else ())
    if isinstance(kind, Row):
        if array.fit.as_row != "same":
            raise WrongShape(array.name, "stored to as rows")
        return stores.Store(rows, array, given, stored)
    if array.fit.as_value != "same":
        raise WrongShape(array.name, "stored to as one value a row")
    return stores.StoreValue(rows, array, given, stored)


def plan_on_row(
    rows: RowKernel,
    collective: Collective,
    constants: Mapping[str, Any],
    given: Mapping[str, Value],
    arrays: Arrays,
    launch: Launch,
) -> Step:
    """A tuple of rows is given as items.0, items.1 and so on."""
    op, options = collective.family.op, {**constants, **collective.variant.fixed}
    if op not in _TAKES:
        raise Misuse(f"it does not run on a row, which has {', '.join(_TAKES)}, logsumexp, take and topk")
    for name in {name.split(".")[0] for name in (*options, *given)} - {"group", *_TAKES[op]}:
        raise Misuse(f"{name} does not apply on a row, where it takes {', '.join(_TAKES[op])}")
    options |= {
        name: launch.parse_dtype(options[name]) for name in ("dtype", "memory_dtype") if name in options
    }
    if op in ("load", "store"):
        return (_load if op == "load" else _store)(rows, options, given, arrays)
    if op.endswith("reduce"):
        defaults = {"operator": "max"} if op == "arg_reduce" else {}
        return steps.Reduce(rows, op, defaults | options, given, [param.name for param in collective.results])
    if collective.name == "scan":
        op = f"{spellings.scan_mode(options)}_scan"
    return recipes.Scan(rows, op, options, given)


def check_is_row(group: Any) -> None:
    if not isinstance(group, RowGroup):
        raise Misuse("it runs only on a row, from coop.this_row")


def plan_logsumexp(rows: RowKernel, given: Mapping[str, Value], dtype: Dtype | None) -> Step:
    return steps.Reduce(rows, "logsumexp", {"dtype": dtype} if dtype else {}, given, [])


def plan_take(rows: RowKernel, given: Mapping[str, Value]) -> Step:
    return steps.Take(rows, given)


def plan_topk(rows: RowKernel, given: Mapping[str, Value], options: Mapping[str, Any]) -> Step:
    return topk.TopK(rows, given, options)


def _is_on_row(given: Mapping[str, Value]) -> bool:
    kinds = {type(each.type) for each in arithmetic.operands_of(given)}
    if {Row, Items} <= kinds:
        raise Misuse("a row and a ThreadData have their items in different places")
    return Row in kinds


def plan_arithmetic(
    rows: RowKernel,
    function: str,
    given: Mapping[str, Value],
    dtype: Dtype | None = None,
    in_place: bool = False,
) -> Step:
    """Operands are named by their places. A row is never changed, so `x += 1` makes a new one."""
    if _is_on_row(given):
        return recipes.Arithmetic(rows, function, given, dtype)
    return arithmetic.Arithmetic(function, given, dtype, in_place and isinstance(given["0"].type, Items))


def plan_map(
    rows: RowKernel,
    function: UserFunction,
    given: Mapping[str, Value],
    dtype: Dtype | None,
    returns: Returns,
    launch: Launch,
) -> Step:
    mapper = Mapper(function, arithmetic.operands_of(given), dtype, returns)
    return recipes.Map(rows, mapper, given) if _is_on_row(given) else arithmetic.Map(mapper, given, launch)
