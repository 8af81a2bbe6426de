"""Numba types that exist only in the dry run."""

import functools
from collections.abc import Callable
from typing import Any

from .._core.values import Row
from .backend import Backend


@functools.cache
def _types_of(backend: Backend) -> tuple[Any, Any, Any]:
    types: Any = backend.types

    class ThreadArray(types.Array):  # type: ignore[misc]
        def __init__(self, dtype: Any, extent: int) -> None:
            self.extent = extent
            super().__init__(dtype, 1, "C", name=f"ThreadData({extent}, {dtype})")

        @property
        def key(self) -> Any:
            return self.dtype, self.extent

        def copy(self, *arguments: Any, **named: Any) -> Any:
            """A view has an extent of its own."""
            return types.Array(self.dtype, 1, "C").copy(*arguments, **named)

        def can_convert_to(self, context: Any, other: Any) -> Any:
            return None if isinstance(other, ThreadArray) else super().can_convert_to(context, other)

    class StandIn(types.Callable, types.Opaque):  # type: ignore[misc]
        def __init__(self, returns: Callable[..., Any]) -> None:
            self.returns = returns
            super().__init__("coop")

        @property
        def key(self) -> Any:
            return self.returns

        def get_call_type(self, context: Any, arguments: Any, named: Any) -> Any:
            return backend.templates.signature(self.returns(*arguments), *arguments)

        def get_call_signatures(self) -> tuple[list[Any], bool]:
            return [], True

        def get_impl_key(self, signature: Any) -> Any:
            return self.returns

    class RowType(types.Opaque):  # type: ignore[misc]
        def __init__(self, row: Row) -> None:
            self.row = row
            super().__init__(str(row))

    return ThreadArray, StandIn, RowType


class _Typed:
    """A global of a given type."""

    def __init__(self, numba_type: Any) -> None:
        self._numba_type_ = numba_type


def thread_array_class(backend: Backend) -> Any:
    """It needs an array's data model, since inference compiles any device function that is given one."""
    return _types_of(backend)[0]


def thread_array(backend: Backend, dtype: Any, extent: int) -> Any:
    """An array whose type has its `extent`."""
    return thread_array_class(backend)(dtype, extent)


def row_type(backend: Backend, row: Row) -> Any:
    return _types_of(backend)[2](row)


def stand_in(backend: Backend, returns: Callable[..., Any]) -> Any:
    """A global to call. `returns` gives the result's type from those of the arguments."""
    return _Typed(_types_of(backend)[1](returns))


def is_stand_in(backend: Backend, kind: Any) -> bool:
    return isinstance(kind, _types_of(backend)[1])
