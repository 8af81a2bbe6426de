"""Python functions as device functions that a step can call."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._core.code import Code, UserFunction
from .._core.values import Dtype, Items, Misuse, Row, Type, Value
from . import choice
from .backend import Backend
from .closures import Closure
from .helpers import uses_groups
from .reflection import calling, copy_function, python_function


@dataclass(frozen=True)
class Resolved:
    """A device function, compiled for one signature. Captured values are its last argument, a tuple."""

    dispatcher: Any
    signature: Any
    returns: Type
    is_choice: bool

    def result(self, code: Code, held: Any, arguments: list[Value]) -> Value:
        if self.is_choice:
            return choice.chosen(code, held, arguments)
        return Value(self.returns, held, spelling=self.signature.return_type)


class Operators:
    def __init__(self, backend: Backend, state: Any) -> None:
        self._backend, self._context = backend, state.typingctx
        self._dispatchers: dict[Any, Any] = {}
        self._weak: dict[Any, frozenset[int]] = {}
        self.narrows = False  # as the kernel's own arithmetic does

    def resolve_at(
        self, site: Any, function: UserFunction, arguments: Sequence[Type], wanted: Dtype
    ) -> Resolved:
        """With what it captures at that `sites.Site`."""
        weak = frozenset(place for place, name in enumerate(function.captured) if name in site.weak)
        self._weak.setdefault(function.function, weak)
        types = [self._backend.numba_type(each) for each in arguments]  # type: ignore[arg-type]
        return self.resolve(
            function, types, [self._captured_type(site, name) for name in function.captured], wanted
        )

    def _captured_type(self, site: Any, name: str) -> Any:
        value = site.values[name]
        if isinstance(value.type, Row):
            raise Misuse("a function of single items cannot read a row; give that to coop.map as a value")
        if not isinstance(value.type, Items):
            return self._backend.types.unliteral(site.types[name])
        if value.dtype.fields:
            raise Misuse("an operator cannot read a ThreadData of tuples")
        return self._backend.numba_type(value.type)

    def resolve(
        self, given: UserFunction, arguments: list[Any], captured: list[Any], wanted: Dtype
    ) -> Resolved:
        backend, may_choose = self._backend, wanted.is_record and arguments == [wanted.native] * 2
        if (given.function, may_choose) not in self._dispatchers:
            self._dispatchers[given.function, may_choose] = self._dispatcher(
                given, len(arguments), may_choose
            )
        dispatcher = self._dispatchers[given.function, may_choose]
        types = (*arguments, *([backend.types.Tuple(captured)] if captured else []))
        listed = f"({', '.join(map(str, arguments))})"
        try:
            signature = self._context.resolve_function_type(
                self._context.resolve_value_type(dispatcher), types, {}
            )
        except backend.errors.TypingError as error:
            raise Misuse(f"{given.name} does not compile for {listed}:\n{error}") from None
        if signature is None:
            raise Misuse(f"{given.name} has no signature for {listed}")
        marked = choice.Choice.of(dispatcher.py_func)
        is_choice = marked is not None and marked.is_made
        return Resolved(
            dispatcher, signature, wanted if is_choice else backend.type_of(signature.return_type), is_choice
        )

    def _dispatcher(self, given: UserFunction, count: int, may_choose: bool) -> Any:
        target, jit = given.function, self._backend.cuda.jit
        function = target.function if isinstance(target, Closure) else python_function(target) or target
        if not inspect.isfunction(function):
            # Such as operator.gt, which the compiler knows.
            return jit(device=True)(calling(target, count))
        given.check_takes(function, count)
        if isinstance(target, Closure):
            function = target.taking_captured(self._backend, count)
        elif uses_groups(function):
            raise Misuse(f"{given.name} is called by single threads, so it cannot use coop itself")
        options = getattr(target, "targetoptions", {})
        # A device function keeps its signatures and options.
        if options.get("device") and not (may_choose and target._can_compile):
            return target
        marks: dict[str, Any] = {"coop_choice": choice.Choice()} if may_choose else {}
        marks |= {"coop_weak": self._weak.get(target, frozenset())} if self.narrows else {}
        marked = copy_function(function, **marks) if marks else function
        return jit(device=True, fastmath=options.get("fastmath", False))(marked)
