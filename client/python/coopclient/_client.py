"""Clients, and the one that the module's own functions and the adapters share."""

import ctypes
import json
import os
import weakref
from collections.abc import Iterable, Mapping
from typing import Any

from . import _environment, _library, _request
from ._artifact import Artifact
from ._errors import Error
from ._library import c_list, c_text, library
from ._request import Input, Primitives

FilePath = str | os.PathLike[str]


class _Handle:
    """Closes a CoopClient once nothing refers to it, so closing cannot pull it from under a thread's call."""

    def __init__(self, settings: Mapping[str, FilePath | None]) -> None:
        words = [c_text(text, name) for name, value in settings.items() if value for text in (name, value)]
        self._as_parameter_ = _library.make("coop_client_open", c_list(words))
        weakref.finalize(self, library().coop_client_close, self._as_parameter_).atexit = False


class Claim:
    """A process's turn to compile a kernel for all who wait. It passes on once nothing refers to it."""

    def __init__(self, handle: ctypes.c_void_p) -> None:
        self.release = weakref.finalize(self, library().coop_claim_free, handle)


class Client:
    """A connection to coopd, for use by any number of threads and on both sides of a fork.

    A setting that is None is taken from its environment variable. With none at all, the first call starts a
    private daemon on the toolkit of this Python environment. `timeout` is in seconds, or text such as "2m".
    """

    def __init__(
        self,
        endpoint: str | None = None,
        *,
        token: str | None = None,
        ca_file: FilePath | None = None,
        timeout: float | str | None = None,
        toolkit: FilePath | None = None,
        daemon: FilePath | None = None,
        autostart: bool | None = None,
        trace: FilePath | None = None,
        node: bool | None = None,
    ) -> None:
        bundled = _library.BUNDLED / "bin" / "coopd"
        self._handle: _Handle | None = _Handle(
            {
                "endpoint": endpoint,
                "token": token,
                "ca_file": ca_file,
                "timeout": f"{round(timeout * 1000)}ms" if isinstance(timeout, int | float) else timeout,
                "toolkit": toolkit or _environment.toolkit_setting(),
                "daemon": daemon or os.environ.get("COOP_DAEMON") or (bundled if bundled.exists() else None),
                "autostart": None if autostart is None else str(autostart).lower(),
                "trace": trace,
                "node": None if node is None else str(node).lower(),
            }
        )

    def compile(self, primitives: Primitives, /, **fields: Any) -> Artifact:
        """The primitives as LTO-IR, or as PTX. `fields` are the request's top-level fields."""
        return self._send("coop_compile", _request.build(primitives, fields))

    def plan(self, primitives: Primitives, /, **fields: Any) -> Artifact:
        """Symbols, signatures and the generated source, without compiling."""
        return self._send("coop_plan", _request.build(primitives, fields))

    def link(
        self,
        inputs: str | Input | Iterable[Input],
        primitives: Primitives = (),
        /,
        *,
        include_dirs: FilePath | Iterable[FilePath] | None = None,
        **fields: Any,
    ) -> Artifact:
        """The caller's code and the primitives as one cubin, or as PTX. A string is CUDA C++.

        Given `include_dirs`, even none, the headers that the code includes are read from files, as by nvcc.
        """
        listed = _request.listed_inputs(inputs)
        folders = [include_dirs] if isinstance(include_dirs, str | os.PathLike) else include_dirs
        return self._send("coop_link", _request.build(primitives, fields), listed, folders)

    @_library.interruptible
    def fetch(self, key: str) -> Artifact:
        """A stored artifact."""
        return _take_artifact(_library.make("coop_fetch", self._open(), c_text(key, "key")))

    @_library.interruptible
    def _claim_kernel(self, name: str) -> Artifact | Claim:
        """Waits while another process compiles it."""
        found, claim = ctypes.c_void_p(), ctypes.c_void_p()
        _library.call(
            "coop_fetch_kernel", self._open(), name.encode(), ctypes.byref(found), ctypes.byref(claim)
        )
        return Claim(claim) if claim else _take_artifact(found)

    @_library.interruptible
    def _store_kernel(self, name: str, code: Any) -> None:
        _library.call("coop_store_kernel", self._open(), name.encode(), code)

    def info(self) -> dict[str, Any]:
        """The daemon's version, toolchains, GPUs, tiers and limits."""
        return self._get(b"/v1/info")

    def catalogue(self) -> dict[str, Any]:
        """Every op, with its options, defaults and parameters."""
        return self._get(b"/v1/primitives")

    @_library.interruptible
    def stop(self) -> None:
        """Ends the first daemon that answers on a unix socket, and waits until it has gone."""
        _library.call("coop_stop", self._open())

    def close(self) -> None:
        """Calls in flight still finish."""
        self._handle = None

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self) -> _Handle:
        handle = self._handle
        if handle is None:
            raise Error("the client is closed", "closed")
        return handle

    @_library.interruptible
    def _send(
        self,
        function: str,
        request: Mapping[str, Any],
        inputs: Iterable[Input] = (),
        folders: Iterable[FilePath] | None = None,
    ) -> Artifact:
        text = _request.encode(request)
        built = library().coop_request_from_json(text, len(text))
        try:
            for given in inputs:
                _add_input(built, given)
            if folders is not None:
                listed = c_list([c_text(folder, "include_dirs") for folder in folders])
                library().coop_request_add_headers(built, listed)
            return _take_artifact(_library.make(function, self._open(), built))
        finally:
            library().coop_request_free(built)

    @_library.interruptible
    def _get(self, path: bytes) -> dict[str, Any]:
        text = _library.make("coop_get", self._open(), path)
        try:
            return dict(json.loads(ctypes.string_at(text)))
        finally:
            library().coop_text_free(text)


def _add_input(request: int, given: Input) -> None:
    # A file that was read with this handler gets its own bytes back.
    data = given.data.encode(errors="surrogateescape") if isinstance(given.data, str) else bytes(given.data)
    name, kind = c_text(given.name, "name"), c_text(_request.input_type(given), "type")
    path = c_text(given.path, "path") if given.path else None
    library().coop_request_add_source(request, name, kind, data, len(data), path)


def _take_artifact(handle: ctypes.c_void_p) -> Artifact:
    try:
        size = ctypes.c_size_t()
        data = library().coop_artifact_data(handle, ctypes.byref(size))
        info = library().coop_artifact_info(handle).contents
        names = ("key", "format", "arch", "cache", "endpoint", "header", "source", "log")
        texts = {name: getattr(info, name).decode(errors="replace") for name in names}
        return Artifact(ctypes.string_at(data, size.value), json.loads(info.manifest), **texts)
    finally:
        library().coop_artifact_free(handle)


_default: Client | None = None


def default_client() -> Client:
    """The client behind `compile`, `plan`, `link`, `declare` and the adapters."""
    global _default
    if _default is None:
        _default = Client()
    return _default


def set_default_client(client: Client | None) -> None:
    """None goes back to a client that is set up from the environment."""
    global _default
    _default = client


def compile(primitives: Primitives, /, **fields: Any) -> Artifact:
    """`Client.compile` on the default client."""
    return default_client().compile(primitives, **fields)


def plan(primitives: Primitives, /, **fields: Any) -> Artifact:
    """`Client.plan` on the default client."""
    return default_client().plan(primitives, **fields)


def link(inputs: str | Input | Iterable[Input], primitives: Primitives = (), /, **fields: Any) -> Artifact:
    """`Client.link` on the default client."""
    return default_client().link(inputs, primitives, **fields)
