"""The one function that a planned kernel calls in place of coop's. Lowering it writes a step's instructions.

Numba spends its time by the statement, so a whole step is one of them.
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .._core.program import Layout, Origin, Program
from .._core.steps import Step
from .._core.values import Value
from .backend import Backend, Needs
from .operators import Operators
from .views import Pick


def write(writer: Any, *arguments: Any) -> Any:
    raise NotImplementedError("only a compiler calls this")


@dataclass(frozen=True)
class Planned:
    """What all of a kernel's writers share."""

    program: Program
    layout: Layout
    operators: Operators
    needs: Needs
    has_headers: bool
    is_launched_here: bool  # by coopclient's launcher, which reads a trap's report


@dataclass(frozen=True, eq=False)
class Writer:
    """The first argument of `write`. The others are the `values`, and then any region of scratch."""

    backend: Backend
    planned: Planned
    step: Step
    origin: Origin
    values: Mapping[str, Value] = field(default_factory=dict)
    picks: Mapping[str, list[Pick]] = field(default_factory=dict)

    @property
    def _numba_type_(self) -> Any:
        return writer_type(self.backend)(self)

    @property
    def returns(self) -> Any:
        found = [self.backend.numba_type(result) for result in self.step.results]  # type: ignore[arg-type]
        return self.backend.returned_type(found)


@functools.cache
def writer_type(backend: Backend) -> Any:
    types: Any = backend.types

    class WriterType(types.Opaque):  # type: ignore[misc]
        def __init__(self, writer: Writer) -> None:
            self.writer = writer
            super().__init__("coop")

        @property
        def key(self) -> Any:
            return self.writer

    return WriterType


def write_template(backend: Backend) -> Any:
    templates: Any = backend.templates

    class Template(templates.AbstractTemplate):  # type: ignore[misc]
        key = write

        def generic(self, arguments: Any, _: Any) -> Any:
            return templates.signature(arguments[0].writer.returns, *arguments)

    return Template
