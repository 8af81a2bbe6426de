"""`coop.autotune`: a kernel on tiles that races the threads and the constants that its author lists."""

import functools
import inspect
import itertools
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from .._descriptors import shape_of
from .._errors import RequestError, ToolchainError, UnavailableError
from .._launch.kernel import extension
from .._launch.tracing import is_traced
from . import tuning
from .autotune_graphs import InGraphs
from .jit import Kernel, bound_to, jit
from .sorts import sort_of
from .specialisation import ON_ROWS
from .wanted import Wanted

MOST_CHOICES = 64
Choice = dict[str, Any]


def _refusal(message: str) -> RequestError:
    return RequestError(f"coop.autotune: {message}", "bad_argument")


def _choices(listed: Iterable[Mapping[str, Any]], crossed: Mapping[str, Any]) -> list[Choice]:
    values = [list(each) if isinstance(each, Iterable) else [each] for each in crossed.values()]
    combined = (
        {**base, **dict(zip(crossed, more, strict=True))}
        for base in listed
        for more in itertools.product(*values)
    )
    choices = list(itertools.islice(combined, MOST_CHOICES + 1))
    if not 1 <= len(choices) <= MOST_CHOICES:
        raise _refusal(f"give from 1 to {MOST_CHOICES} choices")
    if any("threads" not in each or each.keys() != choices[0].keys() for each in choices):
        raise _refusal("each choice needs threads, as in threads=[128, 256], and the same constants")
    return choices


def autotune(
    choices: Iterable[Mapping[str, Any]] = ({},), /, *, key: str | Sequence[str] = (), **crossed: Any
) -> Callable[[Any], "Autotuned"]:
    """Each choice has `threads`, the block, and a value for some of the kernel's parameters.

    Keywords give every combination, as in `threads=[128, 256], n=[4, 8]`. The race is run again for other
    dtypes, other sizes of arrays, and other values of the arguments that `key` names.
    """
    if callable(choices):
        raise _refusal("say what to try, as in @coop.autotune(threads=[128, 256])")
    return functools.partial(
        Autotuned, choices=_choices(choices, crossed), key=[key] if isinstance(key, str) else list(key)
    )


class Autotuned:
    """Launched as `kernel[grid, stream, shared](...)`, without the arguments that are chosen.

    `grid` and `shared` may be functions of a choice's members, by name. A grid of None rules that choice out.
    `best` is the choice of the last launch.
    """

    def __init__(self, kernel: Any, choices: list[Choice], key: list[str]) -> None:
        definition = (kernel if isinstance(kernel, Kernel) else jit(kernel))._definition
        if definition.options.get("extensions"):
            raise _refusal("a kernel with extensions cannot be tuned")
        functools.update_wrapper(self, definition.function)
        self._kernel, self._choices = Kernel(definition, cache=True), choices
        whole = inspect.signature(definition.function)
        self._own = whole.replace(
            parameters=[each for name, each in whole.parameters.items() if name not in choices[0]]
        )
        for name in ({*choices[0]} - {"threads", *whole.parameters}) | ({*key} - {*self._own.parameters}):
            raise _refusal(f"{definition.function.__name__} has no parameter {name} for it")
        self._places = [(place, name) for place, name in enumerate(whole.parameters) if name in choices[0]]
        self._key = [list(self._own.parameters).index(name) for name in key]
        self._rankings: dict[Any, list[Choice]] = {}
        self._lock = threading.Lock()
        self._in_graphs = InGraphs(self)
        self.best: Choice | None = None

    def __call__(self, *_: Any, **__: Any) -> None:
        raise _refusal("launch it as kernel[grid](...); a kernel on rows takes coop.jit(tune=True)")

    def __getitem__(self, settings: Any) -> Callable[..., None]:
        """A grid of several axes is a list, or what a function gives."""
        grid, stream, shared, *extra = (*settings, 0, 0) if isinstance(settings, tuple) else (settings, 0, 0)
        if len(extra) > 2:
            raise _refusal("launch it as kernel[grid, stream, shared](...); the block is chosen")
        if isinstance(stream, int) and 1 < stream <= 1024:
            raise _refusal(f"{stream} is no stream: the block is chosen, and a grid of two axes is a list")
        if is_traced():
            return self._in_graphs.traced(grid, stream, shared)  # type: ignore[no-any-return]
        return functools.partial(self._launch, grid, stream, shared)

    def _configured(self, choice: Choice, grid: Any, stream: Any, shared: Any) -> Any:
        """None if the grid rules it out."""
        blocks, size = (each(**choice) if callable(each) else each for each in (grid, shared))
        return None if blocks is None else self._kernel[blocks, choice["threads"], stream, size]

    def _completed(self, arguments: tuple[Any, ...], choice: Choice) -> tuple[Any, ...]:
        whole = list(arguments)
        for place, name in self._places:
            whole.insert(place, choice[name])
        return tuple(whole)

    def _bind(self, positional: tuple[Any, ...], named: dict[str, Any] | None) -> tuple[Any, ...]:
        return bound_to(self._own, self._kernel._name, positional, named)

    def _launch(self, grid: Any, stream: Any, shared: Any, /, *arguments: Any, **named: Any) -> None:
        if named or len(arguments) != len(self._own.parameters):
            arguments = self._bind(arguments, named)
        key = extension().describe_sizes(arguments), *(arguments[place] for place in self._key)
        for choice in self._rankings.get(key) or self._rank(key, (grid, stream, shared), arguments):
            if launch := self._configured(choice, grid, stream, shared):
                self.best = choice
                return launch(*self._completed(arguments, choice))  # type: ignore[no-any-return]
        raise _refusal("the grid rules out every choice")

    def _form_of(self, choice: Choice, device: int, arguments: tuple[Any, ...]) -> Any:
        """Each compiler has errors of its own for a kernel that it refuses."""
        try:
            with self._kernel._lock:
                return self._kernel._form(device, shape_of(choice["threads"]), None, arguments)
        except (UnavailableError, ToolchainError):
            raise
        except Exception as fault:
            raise tuning.Unfit(fault) from None

    def _rank(self, key: Any, settings: tuple[Any, ...], arguments: tuple[Any, ...]) -> list[Choice]:
        (device, sizes, _), kernel, choices = key[0], self._kernel, self._choices

        def time(place: int) -> float:
            launch, whole = (
                self._configured(choices[place], *settings),
                self._completed(arguments, choices[place]),
            )
            if not launch:
                raise tuning.Unfit(_refusal("the grid rules out every choice"))
            return tuning.rehearse(launch, self._form_of(choices[place], device, whole), whole)

        wanted = Wanted(kernel._arch_of(device), ON_ROWS, None, tuple(map(sort_of, arguments)))
        contest = repr(choices), sizes, repr(key[1:])
        try:
            with self._lock:
                places = tuning.ranking(
                    kernel._definition, wanted, device, contest, lambda: tuning.race(len(choices), time)
                )
        except tuning.NotNow:
            return choices
        # One that was ruled out then may be the only one for a later launch.
        ranked = [choices[place] for place in places or ()]
        self._rankings[key] = ranked + [each for each in choices if each not in ranked]
        return self._rankings[key]
