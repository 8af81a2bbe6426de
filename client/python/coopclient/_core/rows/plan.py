"""The step for each of coop's functions, where a row is among its arguments or may be."""

from collections.abc import Callable, Mapping
from typing import Any

from .. import arithmetic, spellings
from ..code import UserFunction
from ..functions import Collective
from ..mapping import Mapper, Returns
from ..steps import Launch, Step
from ..values import Dtype, Items, Memory, Misuse, Row, Value
from . import recipes, steps, stores
from .fits import WrongShape
from .kernel import Array, RowKernel

# From an argument's name in the call.
Arrays = Callable[[str], Array]

_FOLDING = ("items", "operator", "dtype")
_SCANNING = (*_FOLDING, "reverse", "initial_value", "heads", "mode")
_TAKES = {
    "load": ("source", "dtype", "memory_dtype", "per_row"),
    "store": ("destination", "items", "memory_dtype"),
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
    _stored("array", given, {})
    if "length" in given and not isinstance(given["length"].type, Memory):
        raise Misuse(f"length must be an array of one length a row, but is {given['length'].type}")
    return steps.ThisRow(rows, arrays("array"), arrays("length") if "length" in given else None, given)


def _load(rows: RowKernel, options: Mapping[str, Any], given: Mapping[str, Value], arrays: Arrays) -> Step:
    stored, array, per_row = _stored("source", given, options), arrays("source"), options.get("per_row")
    if array.fit.as_row and not per_row:
        return recipes.Load(rows, array, given, stored, options.get("dtype"))
    if array.fit.as_value and per_row is not False:
        return steps.LoadValue(rows, array, given, stored, options.get("dtype"))
    raise WrongShape(array.name, "loaded as one value a row" if per_row else "loaded")


def _store(rows: RowKernel, options: Mapping[str, Any], given: Mapping[str, Value], arrays: Arrays) -> Step:
    stored, array = _stored("destination", given, options), arrays("destination")
    kind = given["items"].type if "items" in given else "a tuple"
    if isinstance(kind, Row):
        if array.fit.as_row != "same":
            raise WrongShape(array.name, "stored to as rows")
        return stores.Store(rows, array, given, stored)
    if not isinstance(kind, Dtype) or kind.kind is None:
        raise Misuse(f"it stores a row, or one number a row, but is given {kind}")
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
        raise Misuse(f"it does not run on a row, which has {', '.join(_TAKES)} and logsumexp")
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


def plan_logsumexp(rows: RowKernel, given: Mapping[str, Value], dtype: Dtype | None) -> Step:
    return steps.Reduce(rows, "logsumexp", {"dtype": dtype} if dtype else {}, given, [])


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
