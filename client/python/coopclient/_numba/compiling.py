"""Compiles one form of a `coop.jit` kernel into an artifact, which says all that a launch needs of Numba."""

import inspect
import json
import math
import weakref
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from .. import _request
from .._artifact import Artifact
from .._launch import driver
from .._launch.code import Form
from .._version import __version__
from . import parameters
from .backend import Backend, Binary
from .effects import Effects, find_effects
from .reflection import copy_function
from .specialisation import ON_ROWS, Needed, NeedsConstants, Specialisation, wrong_launch
from .wanted import Definition, Wanted

_CARVEOUTS = {"default": -1, "maxl1": 0, "maxshared": 100}


class Compiled(Form):
    """A form that this process has compiled, so it has Numba's `dispatcher` too."""

    def __init__(self, artifact: Artifact, dispatcher: Any, binary: Binary, special: Specialisation) -> None:
        super().__init__(artifact, binary.symbol)
        self.dispatcher, self.binary, self.special = dispatcher, binary, special
        self._devices: set[int] = set()

    def ready_on(self, device: int) -> Callable[[], None] | None:
        binary = self.binary
        if (binary.set_up or binary.tear_down) and device not in self._devices:
            self._devices.add(device)
            with driver.on_device(device):
                self._call_back()
        if not binary.raise_fault:
            return None

        def check() -> None:
            assert binary.raise_fault
            with driver.on_device(device):
                binary.raise_fault(lambda symbol: driver.take_integer(self.code.load(), symbol))

        return check

    def _call_back(self) -> None:
        """Linked code's callbacks get the library that is launched, in place of an ObjectCode of Numba's."""
        from cuda.bindings.driver import CUlibrary, cuLibraryGetKernel
        from cuda.core import Kernel

        handle = CUlibrary(self.code.load())

        def get_kernel(name: str) -> Any:
            return Kernel.from_handle(int(cuLibraryGetKernel(handle, name.encode())[1]))

        loaded = SimpleNamespace(
            handle=handle, code=self.artifact.data, get_kernel=get_kernel, owner=self.code
        )
        for callback in self.binary.set_up:
            callback(loaded)
        for callback in self.binary.tear_down:
            weakref.finalize(self, callback, loaded)


def _compile(
    backend: Backend, definition: Definition, wanted: Wanted, special: Specialisation
) -> tuple[Any, Any, Any]:
    """The planner knows a form by its copy of the function. Returns the dispatcher, overload and types."""
    options = definition.options
    has_bound = options.get("launch_bounds") or options.get("max_registers")
    bounds = {} if has_bound or wanted.block == ON_ROWS else {"launch_bounds": math.prod(wanted.block)}
    function = copy_function(definition.function, coop_specialisation=special)
    dispatcher = backend.cuda.jit(function, **options | bounds)
    kinds = tuple(parameters.numba_type(backend, sort) for sort in wanted.sorts)
    # Annotations are a signature too, in numba-cuda-mlir.
    stated = [*map(backend.signature, definition.signatures), *dispatcher.nopython_signatures]
    if stated:
        kinds = parameters.choose_signature(backend, function.__name__, stated, kinds)
    overload = backend.compile(dispatcher, kinds)
    if options.get("extensions"):
        kinds = tuple(parameters.numba_type(backend, sort, as_passed=True) for sort in wanted.sorts)
    return dispatcher, overload, kinds


def _launch_of(special: Specialisation) -> dict[str, Any]:
    return special.bundle.manifest.get("launch", {}) if special.bundle else {}


def _demands(backend: Backend, special: Specialisation, kinds: tuple[Any, ...]) -> dict[int, dict[str, Any]]:
    """What a kernel on rows adds to some of its params, by their positions."""
    found: dict[int, dict[str, Any]] = {place: {"extents": each} for place, each in special.extents.items()}
    if special.lead is not None and "workspace_bytes" in _launch_of(special):
        parts = backend.passing(kinds[special.lead])["passed_as"]
        parts[backend.spare_part] = "workspace"
        found.setdefault(special.lead, {})["passed_as"] = parts
    return found


def compile_form(backend: Backend, definition: Definition, wanted: Wanted) -> Compiled | Needed:
    weak = frozenset(
        place for place, sort in enumerate(wanted.sorts) if sort.kind in (bool, int, float, complex)
    )
    special = Specialisation(
        wanted.block,
        wanted.cluster,
        dict(wanted.constants),
        weak,
        dict(wanted.row_layout) or definition.row_layout,
    )
    try:
        dispatcher, overload, kinds = _compile(backend, definition, wanted, special)
    except NeedsConstants as need:
        return need.needed
    if special.block == ON_ROWS:
        raise wrong_launch(definition.function.__name__, on_rows=False)
    binary, function = backend.binary(overload, dispatcher.targetoptions), definition.function
    # After an extension, the places in the IR are not those that are passed.
    effects = None if definition.options.get("extensions") else find_effects(backend, overload)
    carveout = definition.options.get("shared_memory_carveout")
    kernel = {
        "name": function.__name__,
        "symbol": binary.symbol,
        "params": parameters.describe_params(
            backend,
            [*inspect.signature(function).parameters],
            kinds,
            effects or Effects({()}),
            _demands(backend, special, kinds),
        ),
        "block_dim": special.block,
        **{
            name: size
            for name, size in _launch_of(special).items()
            if name in ("workspace_bytes", "zeroed_bytes")
        },
        "rows_per_block": special.rows_per_block,
        "cluster_dim": special.cluster,
        "dynamic_shared_bytes": special.shared,
        "needs_dynamic_shared": binary.needs_dynamic_shared,
        "carveout": _CARVEOUTS[carveout.lower()] if isinstance(carveout, str) else carveout,
    }
    requests = [_request.build(special.request, {})] if special.request else []
    manifest: dict[str, Any] = {"arch": wanted.arch, "release": __version__, "frontend": definition.compiler}
    manifest |= {"cooperative": binary.is_cooperative, "kernels": [kernel], "requests": requests}
    if special.rows_per_block and special.bundle:
        manifest |= {name: special.bundle.manifest[name] for name in ("launch", "row_layout")}
        manifest["row_rivals"] = special.bundle.manifest.get("row_rivals", [])
    artifact = Artifact(
        binary.cubin,
        json.loads(_request.encode(manifest)),
        "",
        "cubin",
        wanted.arch,
        "compiled",
        "",
        "",
        "",
        "",
    )
    return Compiled(artifact, dispatcher, binary, special)
