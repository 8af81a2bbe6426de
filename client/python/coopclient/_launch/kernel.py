"""What every kind of kernel shares: its brackets, and its way into the extension."""

import ctypes
import functools
import importlib.util
import itertools
import threading
import weakref
from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Protocol

from .. import _library
from .._artifact import Artifact
from .._core.rows.fits import Rows
from .._descriptors import Shape
from .._errors import Error, RequestError
from . import hooks
from .code import Form
from .tracing import is_traced

_FILE = "coopclient_extension.abi3.so"
INTEGER, ARRAY = 1, 4  # of CoopArgumentKind
_serials = itertools.count()
# torch.compile's graphs know a kernel by its serial.
KERNELS: "weakref.WeakValueDictionary[str, Launchable]" = weakref.WeakValueDictionary()


@functools.cache
def extension() -> Any:
    """The wheel's, or the one that was built with the library."""
    functions = ("coop_launch", "coop_rehearse", "coop_gpu_for", "coop_kernel_param", "coop_error_free")
    addresses = [ctypes.cast(getattr(_library.library(), name), ctypes.c_void_p).value for name in functions]
    places = [folder / _FILE for folder in (_library.BUNDLED / "lib", _library.path().parent)]
    path = next((place for place in places if place.exists()), None)
    spec = path and importlib.util.spec_from_file_location("coopclient._extension", path)
    if not spec:
        raise Error(
            f"a launch needs {_FILE}; install coopclient's wheel, or run `make` where Python's headers are "
            "installed and name that libcoopclient in COOP_LIBRARY",
            "no_library",
        )
    module = importlib.util.module_from_spec(spec)
    module.bind(hooks, *addresses)
    return module


class Described(NamedTuple):
    """All that compiled code can depend on, of an argument that is no tuple. `kind` is a CoopArgumentKind."""

    kind: int
    dtype: str | None = None
    rank: int = 0
    layout: str = ""
    is_read_only: int = 0
    is_aligned: int = 0

    @property
    def is_array(self) -> bool:
        return bool(self.layout)


class Symbolic:
    """Stands for an argument of which torch.compile knows only this much. An integer's `value` fixes it."""

    def __init__(self, described: Described, value: Any = None) -> None:
        """An array's `value` lies as it does in this trace, and has no memory."""
        self.described, self.value = described, value


def describe(value: Any) -> Described | None:
    """None for one that is passed as several."""
    if isinstance(value, Symbolic):
        return value.described
    found = extension().describe(value)
    return found and Described(*found)


def describe_rows(value: Any) -> Rows | None:
    """None for what is no array."""
    if isinstance(value, Symbolic) and not value.described.is_array:
        return None
    found = extension().describe_rows(value.value if isinstance(value, Symbolic) else value)
    return found and Rows(*found)


class Launch(Protocol):
    def __call__(self, *arguments: Any, **named: Any) -> None: ...

    def prepare(self, *arguments: Any, **named: Any) -> Artifact:
        """Compiles or fetches what a launch on these arguments would run."""


class Launchable(ABC):
    """The extension calls the methods with one underscore, and only when it meets something new."""

    def __init__(self, name: str, arity: int | None = None) -> None:
        """With an `arity` it is compiled for its arguments' types. With -1, every launch calls `_bind`."""
        self._name, self._arity = name, arity
        self._serial = f"{name} {next(_serials)}"
        self._lock = threading.RLock()
        KERNELS[self._serial] = self

    @functools.cached_property
    def _launcher(self) -> Any:
        # Threads that come together must agree on one, which holds the positions of constants.
        made = extension().Launcher(self, self._arity or 0, self._arity is not None)
        return vars(self).setdefault("_launcher", made)

    def __getitem__(self, settings: tuple[Any, ...]) -> Launch:
        if is_traced():
            return self._traced(settings)  # type: ignore[no-any-return]
        return self._launcher[settings]  # type: ignore[no-any-return]

    def _on_rows(self, count: int | None, stream: Any) -> Launch:
        """With no count, the arguments tell it."""
        if is_traced():
            rows = () if count is None else (count,)
            return self._traced((rows, None, stream))  # type: ignore[no-any-return]
        return self._launcher.on_rows(count, stream)  # type: ignore[no-any-return]

    def _traced(self, settings: tuple[Any, ...]) -> Any:
        from .torch_graph import record

        return lambda *given, **named: record(self._serial, settings, given, named)

    @abstractmethod
    def _form(self, device: int, block: Shape, cluster: Shape | None, arguments: tuple[Any, ...]) -> Form:
        """Under the lock. `device` is -1 without a GPU."""

    def _tuned(self, form: Form, device: int, arguments: tuple[Any, ...], launch: Any) -> tuple[Form, bool]:
        """The form to run in its place, and whether that is final. `launch` is None if nothing is to run."""
        return form, True

    def _entry(
        self, device: int, block: Shape, cluster: Shape, arguments: tuple[Any, ...], launch: Any
    ) -> tuple[Any, Form, Any, bool]:
        with self._lock:
            form = self._form(device, block, cluster if cluster[0] else None, arguments)
            form, is_final = self._tuned(form, device, arguments, launch)
            return form.address, form, form.ready_on(device) if device >= 0 else None, is_final

    def _bind(self, positional: tuple[Any, ...], named: dict[str, Any] | None) -> tuple[Any, ...]:
        """All arguments, in their order."""
        if named:
            raise RequestError(f"{self._name} takes its arguments by position", "bad_argument")
        return positional

    def _stream(self) -> Any:
        """For a launch that names none, on arrays that name none."""
        return 0
