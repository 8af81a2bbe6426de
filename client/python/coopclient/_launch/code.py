"""An artifact's code and its kernels, as libcoopclient holds them."""

import atexit
import functools
import json
import sys
import weakref
from collections.abc import Callable, Mapping
from typing import Any

from .. import _library
from .._artifact import Artifact
from .._library import c_text, library


def last_trap() -> str | None:
    """Why a kernel that coopclient launched has trapped: the call, the value and its range."""
    text: bytes | None = library().coop_last_trap()
    return text.decode(errors="replace") if text else None


@functools.cache
def _tell_of_a_trap_at_exit() -> None:
    """The error is raised by whichever library next waits for the GPU, and that cannot know the reason."""

    @atexit.register
    def tell() -> None:
        if reason := last_trap():
            print(f"coopclient: a kernel trapped: {reason}", file=sys.stderr)


class Code:
    """Its kernels share their variables. It is loaded on a GPU by the first launch there."""

    def __init__(self, manifest: Mapping[str, Any], data: bytes) -> None:
        text = json.dumps(manifest).encode()
        self._as_parameter_ = _library.make("coop_artifact_new", text, data, len(data))
        weakref.finalize(self, library().coop_artifact_free, self._as_parameter_).atexit = False

    def load(self) -> int:
        """Its CUlibrary."""
        return _library.make("coop_artifact_load", self).value or 0


class Form:
    """A kernel as it was compiled for one architecture, and under `coop.jit` for one set of types."""

    def __init__(self, artifact: Artifact, name: str, code: Code | None = None) -> None:
        self.artifact = artifact
        self.code = code or Code(artifact.manifest, artifact.data)
        self._as_parameter_ = _library.make("coop_kernel_open", self.code, c_text(name, "name"))
        weakref.finalize(self, library().coop_kernel_close, self._as_parameter_).atexit = False
        _tell_of_a_trap_at_exit()

    @property
    def address(self) -> int | None:
        return self._as_parameter_.value

    def is_written(self, place: int) -> bool:
        param = library().coop_kernel_param(self, place)
        return bool(param and param.contents.written)

    def load(self, device: int) -> int:
        """Its CUfunction on that GPU."""
        return _library.make("coop_kernel_load", self, device).value or 0

    def ready_on(self, device: int) -> Callable[[], None] | None:
        """Called before the first launch on a GPU. Returns what to call after each."""
        return None
