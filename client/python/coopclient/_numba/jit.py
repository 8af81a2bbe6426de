"""`coop.jit`: `cuda.jit`, with one compile for each signature and block shape, and coopclient's launch."""

import functools
import importlib.util
import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from types import FunctionType
from typing import Any

from .._artifact import Artifact
from .._core.rows.fits import WrongShape
from .._descriptors import Shape
from .._environment import current_arch, current_gpu
from .._errors import RequestError
from .._frontends import MODULES, adapter, canonical_name
from .._launch import driver
from .._launch.code import Form
from .._launch.kernel import Launch, Launchable
from .._versions import blaming
from . import records, tuning
from .reflection import named_values
from .shapes import Shapes
from .sorts import Extended, sort_of
from .specialisation import Needed
from .wanted import Definition, Wanted

_MODULES = {name: module for name, module in MODULES.items() if name.startswith("numba")}


def _is_installed(compiler: str) -> bool:
    return importlib.util.find_spec(compiler.replace("-", "_")) is not None


def _compiler_of(function: FunctionType) -> str:
    """The one whose `cuda` the function can see, else the one that is imported, else one installed."""
    imported = {name: sys.modules[module] for name, module in _MODULES.items() if module in sys.modules}
    for values in (list(named_values(function, modules=True)), list(function.__globals__.values())):
        named = [name for name, module in imported.items() if any(value is module for value in values)]
        if len(named) == 1:
            return named[0]
    if len(imported) > 1:
        raise RequestError(
            f"both Numbas are imported, and {function.__name__} names neither; "
            'pass compiler="numba-cuda" or "numba-cuda-mlir"',
            "bad_argument",
        )
    return next(iter(imported), None) or next(filter(_is_installed, _MODULES), "numba-cuda")


def jit(
    function_or_signature: Any = None,
    *,
    compiler: str | None = None,
    cache: bool = False,
    row_layout: Mapping[str, Any] | None = None,
    tune: bool = False,
    **options: Any,
) -> Any:
    """Takes the options of `cuda.jit`. The `compiler` is by default the one imported.

    `row_layout` is the protocol's, and replaces the layout that coopd would choose for a kernel on rows. With
    `tune`, the first launch of each form races a few layouts, and coopd keeps the winner as with `cache`.
    """
    if tune and row_layout:
        raise RequestError("tune=True chooses the row_layout; give only one of them", "bad_argument")

    def decorate(function: FunctionType, signatures: Any = None) -> Any:
        name = canonical_name(compiler or _compiler_of(function))
        if name not in _MODULES:
            raise RequestError("coop.jit is for the two Numbas; the CuTe DSL has cute.kernel", "bad_argument")
        if options.get("device"):
            make = adapter(name).BACKEND.cuda.jit
            return make(signatures, **options)(function) if signatures else make(function, **options)
        # What costs no import is refused now: an option that the compiler lacks, or a missing compiler.
        if _MODULES[name] in sys.modules or not _is_installed(name):
            adapter(name).BACKEND.cuda.jit(lambda: None, **options)
        listed = signatures if isinstance(signatures, list) else [] if signatures is None else [signatures]
        if tune and options.get("extensions"):
            raise RequestError("a kernel with extensions cannot be tuned", "bad_argument")
        kind = _TunedKernel if tune else _ExtendedKernel if options.get("extensions") else Kernel
        return kind(
            Definition(function, name, listed, options, dict(row_layout) if row_layout else None),
            cache or tune,
        )

    if inspect.isfunction(function_or_signature):
        return decorate(function_or_signature)
    return functools.partial(decorate, signatures=function_or_signature)


def adopt(dispatcher: Any) -> "Kernel":
    """The same kernel as one of `cuda.jit`."""
    compiler = (
        "numba-cuda-mlir" if type(dispatcher).__module__.startswith("numba_cuda_mlir") else "numba-cuda"
    )
    signatures = None if dispatcher._can_compile else list(dispatcher.nopython_signatures)
    options = adapter(compiler).BACKEND.options_of(dispatcher)
    made: Kernel = jit(signatures, compiler=compiler, **options)(dispatcher.py_func)
    return made


def bound_to(
    signature: inspect.Signature, name: str, positional: tuple[Any, ...], named: dict[str, Any] | None
) -> tuple[Any, ...]:
    """All arguments, in their order."""
    try:
        bound = signature.bind(*positional, **named or {})
    except TypeError as fault:
        raise TypeError(f"{name}: {fault}") from None
    bound.apply_defaults()
    return tuple(bound.arguments.values())


class Kernel(Launchable):
    """Launched as `kernel[grid, block, stream, shared, cluster](...)`. The last three may be left out.

    One on rows is called as `kernel(...)`, or as `kernel.on(stream)(...)`.

    `inspect_*`, `get_*`, `overloads` and `signatures` are Numba's, for the form that the last launch used.
    """

    def __init__(self, definition: Definition, cache: bool) -> None:
        function = self.py_func = definition.function
        functools.update_wrapper(self, function)
        self._signature = inspect.signature(function, follow_wrapped=False)
        has_stars = function.__code__.co_flags & inspect.CO_VARARGS
        super().__init__(function.__name__, -1 if has_stars else len(self._signature.parameters))
        self._definition, self._is_cached = definition, cache
        self._needed = Needed(frozenset())
        self._shapes = Shapes(function.__name__, list(self._signature.parameters))
        self._forms: dict[Wanted, Form | Needed] = {}
        self._dispatchers: dict[Form, Any] = {}
        self._origins: dict[Form, tuple[Wanted, int]] = {}

    def __call__(self, *arguments: Any, **named: Any) -> None:
        self._on_rows(None, None)(*arguments, **named)

    def on(self, stream: Any) -> Launch:
        """A launch on rows, on that stream."""
        return self._on_rows(None, stream)

    def prepare(self, *arguments: Any, **named: Any) -> Artifact:
        """Compiles or fetches what a launch on rows would run."""
        return self._on_rows(None, None).prepare(*arguments, **named)

    def __reduce__(self) -> str:
        """By name, as a function is."""
        return self.py_func.__qualname__

    def __getattr__(self, name: str) -> Any:
        if not name.startswith(("inspect_", "get_")) and name not in ("overloads", "signatures"):
            raise AttributeError(name)
        return getattr(self._last_dispatcher(), name)

    def forall(self, ntasks: int, tpb: int = 0, stream: Any = 0, sharedmem: int = 0) -> Launch:
        """Enough blocks of `tpb` threads, by default 256, for so many tasks."""
        threads = tpb or 256
        return self[-(-ntasks // threads), threads, stream, sharedmem]

    @property
    def cache_hits(self) -> int:
        """How many compiled forms came from coopd."""
        return sum(bool(form.artifact.endpoint) for form in self._origins)

    def _last_dispatcher(self) -> Any:
        """A form that came from coopd is compiled for this."""
        if not self._launcher.last:
            return self._definition.backend.cuda.jit(self.py_func, **self._definition.options)
        form = self._launcher.last[1]
        with self._lock:
            if form not in self._dispatchers:
                compiled = self._compile(*self._origins[form]) if form.artifact.endpoint else form
                self._dispatchers[form] = compiled.dispatcher
            return self._dispatchers[form]

    def _bind(self, positional: tuple[Any, ...], named: dict[str, Any] | None) -> tuple[Any, ...]:
        return bound_to(self._signature, self._name, positional, named)

    @staticmethod
    def _arch_of(device: int) -> str:
        with driver.on_device(device):
            gpu = current_gpu()
        return str(gpu.arch.decode()) if gpu else current_arch()

    def _form(self, device: int, block: Shape, cluster: Shape | None, arguments: tuple[Any, ...]) -> Form:
        wanted = Wanted(self._arch_of(device), block, cluster, tuple(map(sort_of, arguments)))
        # Another process knows no constants yet, so a stored form must be found from none.
        needed = Needed(frozenset()) if self._is_cached else self._needed
        while True:
            wanted = replace(wanted, constants=self._shapes.constants(needed, arguments))
            try:
                found = self._forms[wanted] = self._forms.get(wanted) or self._obtain(wanted, device)
            except WrongShape as fault:
                raise self._shapes.refusal(fault, needed, arguments) from None
            if isinstance(found, Form):
                self._shapes.accept(wanted.constants)
                self._origins.setdefault(found, (wanted, device))
                return found
            if found.positions <= needed.positions:
                raise RequestError("an argument that must be constant is not an integer", "bad_argument")
            needed, self._needed = needed.joined(found), self._needed.joined(found)
            self._launcher.constants = bytes(
                place in self._needed.positions for place in range(len(arguments))
            )
            self._launcher.lead = -1 if self._needed.lead is None else self._needed.lead

    def _obtain(self, wanted: Wanted, device: int) -> Form | Needed:
        compile_it = functools.partial(self._compile, wanted, device)
        return records.obtain(self._definition, wanted, compile_it) if self._is_cached else compile_it()

    def _compile(self, wanted: Wanted, device: int) -> Any:
        backend = self._definition.backend
        from .compiling import compile_form

        with driver.on_device(device), blaming(self._definition.compiler):
            return compile_form(backend, self._definition, wanted)


class _TunedKernel(Kernel):
    """Each form that coopd would choose races the layouts next to its own."""

    def __init__(self, definition: Definition, cache: bool) -> None:
        super().__init__(definition, cache)
        self._winners: dict[tuple[Form, int], Form] = {}

    def __getitem__(self, settings: tuple[Any, ...]) -> Launch:
        raise RequestError(
            f"{self._name}: tune=True is for a kernel on rows; on tiles, use coop.autotune", "bad_argument"
        )

    def _tuned(self, form: Form, device: int, arguments: tuple[Any, ...], launch: Any) -> tuple[Form, bool]:
        try:
            if (form, device) not in self._winners:
                self._winners[form, device] = self._find_winner(form, device, arguments, launch)
        except tuning.NotNow:
            return form, False
        return self._winners[form, device], True

    def _find_winner(self, form: Form, device: int, arguments: tuple[Any, ...], launch: Any) -> Form:
        own, layouts = self._origins[form][0], form.artifact.manifest["row_rivals"]
        wanted = [own, *(replace(own, row_layout=tuple(each.items())) for each in layouts)]
        compiled: dict[int, Any] = {0: form}

        def time(place: int) -> float:
            if place:
                compiled[place] = self._compile(wanted[place], device)
            return tuning.rehearse(launch, compiled[place], arguments)

        def obtain(place: int) -> Any:
            return records.obtain(
                self._definition,
                wanted[place],
                lambda: compiled.get(place) or self._compile(wanted[place], device),
            )

        def run() -> dict[str, Any]:
            if launch is None:
                raise tuning.NotNow
            result = tuning.race(len(wanted), time)
            obtain(result["ranking"][0])  # so that whoever waits for the ranking finds its code
            return result

        best = (tuning.ranking(self._definition, own, device, layouts, run) or [0])[0]
        winner: Form = compiled.get(best) or obtain(best)
        self._origins.setdefault(winner, (wanted[best], device))
        return winner


@functools.cache
def _extended(compiled: Any, passed: Any) -> type[Extended]:
    return type("Extended", (Extended,), {"compiled": compiled, "passed": passed})


class _ExtendedKernel(Kernel):
    """With `extensions`, which may replace any argument at each launch, and leave work for after it."""

    def __getitem__(self, settings: tuple[Any, ...]) -> Any:
        return self._extending(super().__getitem__(settings), (*settings, 0)[2])

    def _on_rows(self, count: int | None, stream: Any) -> Any:
        return self._extending(super()._on_rows(count, stream), stream or 0)

    def _extending(self, launch: Launch, stream: Any) -> Any:
        def extend(positional: tuple[Any, ...], named: dict[str, Any], then: Callable[..., Any]) -> Any:
            afterwards: list[Callable[[], None]] = []
            result = then(*(self._extend(each, stream, afterwards) for each in self._bind(positional, named)))
            for action in afterwards:
                action()
            return result

        def run(*positional: Any, **named: Any) -> None:
            extend(positional, named, launch)

        vars(run)["prepare"] = lambda *positional, **named: extend(positional, named, launch.prepare)
        return run

    def _extend(self, value: Any, stream: Any, afterwards: list[Callable[[], None]]) -> Any:
        backend = self._definition.backend
        kind, passed = given = backend.typeof(value), value
        for extension in reversed(self._definition.options["extensions"]):
            kind, passed = extension.prepare_args(kind, passed, stream=stream, retr=afterwards)
        if passed is not value or kind != given[0]:
            return _extended(kind if backend.compiles_extended_types else given[0], kind)([passed])
        if not isinstance(value, tuple):
            return value
        return getattr(value, "_make", tuple)([self._extend(each, stream, afterwards) for each in value])
