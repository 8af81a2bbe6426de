"""From arguments' sorts to Numba's types, and from those to the `params` that the launcher reads."""

from collections.abc import Iterator
from typing import Any

from .._core.values import NUMBERS
from .._errors import RequestError
from .._launch.hooks import NUMPY_DTYPES
from .backend import Backend
from .effects import Effects, Path
from .sorts import Extended, Sort


def _element_type(backend: Backend, name: str) -> Any:
    if name in NUMBERS:
        return backend.numba_type(NUMBERS[name])
    if name not in NUMPY_DTYPES:
        raise RequestError(
            f"a Numba kernel cannot take an array of {name}; view it as integers", "bad_argument"
        )
    return backend.numpy_support.from_dtype(NUMPY_DTYPES[name])


def numba_type(backend: Backend, sort: Sort, as_passed: bool = False) -> Any:
    kind, described = sort.kind, sort.described
    if isinstance(kind, str):
        assert described and described.dtype
        element = _element_type(backend, described.dtype)
        return element if kind == "record" else backend.array_type(element, described)
    if issubclass(kind, Extended):
        return kind.passed if as_passed else kind.compiled
    if issubclass(kind, tuple):
        return backend.types.BaseTuple.from_types(
            [numba_type(backend, each, as_passed) for each in sort.members], kind
        )
    return backend.typeof(sort.sample)


def choose_signature(backend: Backend, name: str, signatures: list[Any], given: tuple[Any, ...]) -> Any:
    """By Numba's own rules. The launcher then converts each number."""
    types = backend.types

    pointers = {
        place: kind
        for each in signatures
        for place, kind in enumerate(each.args)
        if isinstance(kind, types.CPointer)
    }
    # An address is given as an integer.
    offered = tuple(
        pointers.get(place, kind) if isinstance(kind, types.Integer) else kind
        for place, kind in enumerate(given)
    )
    chosen = backend.typing_context().resolve_overload(name, signatures, offered, {}, allow_ambiguous=False)
    if chosen is None:
        raise TypeError(f"No matching definition for argument type(s) {', '.join(map(str, given))}")
    return tuple(chosen.args)


def _leaves(backend: Backend, kind: Any, name: str, path: Path) -> Iterator[tuple[Any, str, Path]]:
    if isinstance(kind, backend.types.EnumMember):
        yield from _leaves(backend, kind.dtype, name, path)
    elif isinstance(kind, backend.types.BaseTuple):
        for place, member in enumerate(kind):
            suffix = f".{kind.fields[place]}" if hasattr(kind, "fields") else f"[{place}]"
            yield from _leaves(backend, member, name + suffix, (*path, place))
    else:
        yield kind, name, path


def _dtype_name(backend: Backend, kind: Any) -> str:
    dtype = backend.dtype_of(kind)
    return dtype.name if dtype and dtype.name in NUMBERS else "opaque"


def _describe(backend: Backend, kind: Any, name: str) -> dict[str, Any]:
    types = backend.types
    if isinstance(kind, types.Array):
        shape = {"dtype": _dtype_name(backend, kind.dtype), "rank": kind.ndim, "layout": kind.layout}
        return {"pointer": True, **shape, **backend.passing(kind)}
    if isinstance(kind, types.Record | types.CPointer):
        return {"pointer": True, "dtype": "void"}
    dtype = "int64" if isinstance(kind, types.NPDatetime | types.NPTimedelta) else _dtype_name(backend, kind)
    passing = backend.passing(kind)
    if dtype == "opaque" and not passing:
        raise RequestError(f"{name} has the type {kind}, which cannot be passed to a kernel", "bad_argument")
    return {"dtype": dtype, **passing}


def describe_params(
    backend: Backend,
    names: list[str],
    kinds: tuple[Any, ...],
    effects: Effects,
    more: dict[int, dict[str, Any]],
) -> list[dict[str, Any]]:
    """One for each member of a tuple, as the extension passes them. Some positions have `more`."""
    params = []
    for position, (argument, whole) in enumerate(zip(names, kinds, strict=True)):
        for kind, name, path in _leaves(backend, whole, argument, (position,)):
            param = {"name": name, "type": str(kind)} | _describe(backend, kind, name)
            if param.get("pointer") and getattr(kind, "mutable", True):
                param |= {"written": effects.may_write(path), "state": path in effects.states}
            params.append(param | more.get(position, {}))
    return params
