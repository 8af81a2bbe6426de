"""Compiled kernels on disk, for `coop.jit(cache=True)`.

    kernels/KEY/arguments           the positions of the arguments that the kernel is specialised on
    kernels/KEY/VALUES-SIGNATURE    one compiled form

KEY covers the kernel, its options, its block and the compilers. Each file is a digest and a pickle, and one
that does not match is a miss. A form names its requests, and is used only if coopd still answers them alike.
"""

import functools
import hashlib
import importlib
import os
import pickle
import sys
import weakref
from pathlib import Path
from typing import Any

from .. import _client
from .._environment import linker_version
from .._files import cache_directory, write_whole
from .backend import Backend
from .fingerprint import Fingerprint, Unkeyable, digest, in_library
from .specialisation import Specialisation

# Numba keeps a device function as it first compiled it, whatever its globals become.
_first_digests: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()


def _identity(path: Any) -> tuple[str, int, int]:
    status = os.stat(path)
    return str(path), status.st_size, status.st_mtime_ns


@functools.cache
def _compilers(backend: Backend) -> str:
    from cuda import pathfinder

    packages = [importlib.import_module(name) for name in (*backend.distributions, "numpy")]
    libraries = [pathfinder.load_nvidia_dynamic_lib(name).abs_path for name in ("nvvm", "nvJitLink")]
    own = sorted(path for path in Path(__file__).parents[1].rglob("*") if path.suffix in (".py", ".json"))
    files = [*(package.__file__ for package in packages), *filter(None, libraries), *own]
    return digest(
        sys.version,
        [package.__version__ for package in packages],
        linker_version(),
        list(map(_identity, files)),
    )


def _read(path: Path) -> Any:
    try:
        data = path.read_bytes()
        return pickle.loads(data[32:]) if hashlib.sha256(data[32:]).digest() == data[:32] else None
    except (OSError, pickle.UnpicklingError, ImportError, AttributeError):
        return None


def _write(path: Path, value: Any) -> None:
    data = pickle.dumps(value)
    write_whole(path, hashlib.sha256(data).digest() + data)


class Cache:
    """For one specialisation of a kernel. `settings` are all else that the dispatcher was made with."""

    def __init__(
        self, backend: Backend, function: Any, special: Specialisation, dispatcher: Any, settings: Any
    ) -> None:
        self._backend, self._function, self._special, self._dispatcher = (
            backend,
            function,
            special,
            dispatcher,
        )
        self._options = dict(dispatcher.targetoptions)
        self._settings = (settings, special.block, special.cluster)
        self._values = digest(sorted((index, int(value)) for index, value in special.arguments.items()))[:16]
        self.known: set[Any] = set()
        self.hits = 0

    def _folder(self) -> tuple[Path, Fingerprint]:
        fingerprint = Fingerprint(
            self._backend, bool(self._options.get("debug") or self._options.get("lineinfo"))
        )
        variables = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
        key = digest(
            fingerprint.of((self._function, self._settings)),
            fingerprint.options(self._options),
            tuple(self._backend.cuda.get_current_device().compute_capability),
            _compilers(self._backend),
            variables,
        )
        for helper in fingerprint.dispatchers:
            now = fingerprint.functions.get(helper.py_func, "")
            if helper.overloads and (
                _first_digests.get(helper.py_func, now) != now or _has_old_globals(self._backend, helper)
            ):
                raise Unkeyable(f"{helper.__name__}, which was compiled with other globals")
            _first_digests[helper.py_func] = now
        return cache_directory() / "kernels" / key, fingerprint

    def load(self) -> frozenset[int]:
        """Gives the dispatcher all that is stored, and returns the arguments to specialise on."""
        try:
            folder, _ = self._folder()
        except Unkeyable:
            return frozenset()
        for stored in filter(None, map(_read, folder.glob(f"{self._values}-*"))):
            if all(
                _client.compile(request).manifest["sha256"] == answer
                for request, answer in stored["requests"]
            ):
                self._backend.restore(self._dispatcher, stored["kernel"])
                self._special.shared = max(self._special.shared, stored["shared"])
                self._special.cluster = stored["cluster"]
                self.hits += 1
        self.known = set(self._dispatcher.overloads)
        return frozenset(_read(folder / "arguments") or ())

    def save(self) -> None:
        """Stores what has been compiled since. The key is made again, as a global may have changed."""
        special, new = (
            self._special,
            {key: each for key, each in self._dispatcher.overloads.items() if key not in self.known},
        )
        self.known |= new.keys()
        try:
            folder, fingerprint = self._folder()
            _refuse_extensions(self._backend, fingerprint)
            for signature, overload in new.items():
                if kernel := self._backend.export(overload):
                    stored = {
                        "kernel": kernel,
                        "requests": special.requests,
                        "shared": special.shared,
                        "cluster": special.cluster,
                    }
                    _write(folder / f"{self._values}-{digest(str(signature))[:16]}", stored)
            if special.arguments:
                _write(folder / "arguments", sorted(special.arguments))
        except (Unkeyable, OSError, pickle.PicklingError):
            return  # It is compiled again next time.


def _has_old_globals(backend: Backend, helper: Any) -> bool:
    """For a helper that was compiled before any cached kernel met it."""
    now = helper.py_func.__globals__
    blocks = [
        block
        for each in helper.overloads.values()
        for block in getattr(getattr(each, "type_annotation", None), "blocks", {}).values()
    ]
    nodes = [statement.value for block in blocks for statement in block.find_insts(backend.ir.Assign)]
    frozen = [
        node
        for node in nodes
        if isinstance(node, backend.ir.Global) and node.name in helper.py_func.__code__.co_names
    ]
    return any(now.get(node.name, node.value) is not node.value for node in frozen)


def _refuse_extensions(backend: Backend, fingerprint: Fingerprint) -> None:
    """Under `@overload` and its like, a function's code is not in the function."""
    context = backend.typing_context()
    for template in (
        each
        for table in (context._functions, context._attributes)
        for group in table.values()
        for each in group
    ):
        key = type(template).key
        if any(key is function for function in fingerprint.functions):
            raise Unkeyable(f"{key.__name__}, which is overloaded")
        maker = getattr(template, "_overload_func", None) or getattr(
            template, "_definition_func", type(template)
        )
        # Numba makes some of its own at run time, and those name no module of its.
        if not in_library(maker.__module__) and maker.__module__ not in (None, "abc"):
            name = getattr(template, "_attr", None) or getattr(key, "__name__", "")
            if name in fingerprint.names or getattr(key, "__module__", "") == "_operator":
                raise Unkeyable(f"{name}, which is overloaded")
