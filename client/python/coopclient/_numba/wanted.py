"""What decides a compiled form: the kernel as it was written, and the launch that wants it."""

from dataclasses import dataclass
from types import FunctionType
from typing import Any

from .._descriptors import Shape
from .._frontends import adapter
from .sorts import Sort


@dataclass(frozen=True, eq=False)
class Definition:
    function: FunctionType
    compiler: str
    signatures: list[Any]
    options: dict[str, Any]
    row_layout: dict[str, Any] | None = None

    @property
    def backend(self) -> Any:
        """This imports the compiler."""
        return adapter(self.compiler).BACKEND


@dataclass(frozen=True)
class Wanted:
    """`constants` are the positions and values of the arguments that are compiled in."""

    arch: str
    block: Shape
    cluster: Shape | None
    sorts: tuple[Sort, ...]
    constants: tuple[tuple[int, Any], ...] = ()
    row_layout: tuple[tuple[str, Any], ...] = ()  # that tuning tries
