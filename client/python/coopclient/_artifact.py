"""What the daemon answers: code, and the manifest that says how to call it."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ._errors import Error
from ._files import cache_directory, process_directory, write_whole


@dataclass(frozen=True)
class Param:
    """A parameter of a device function. `count` is None where the request does not fix it."""

    name: str
    dtype: Any
    pointer: bool
    direction: str
    count: int | None


@dataclass(frozen=True)
class Storage:
    """A primitive's scratch. Sizes are None in a plan."""

    owner: str
    scope: str
    size: int | None
    align: int | None
    instances: int


@dataclass(frozen=True)
class Function:
    """One primitive of an artifact. `request` is its canonical form, with every default filled in."""

    symbol: str
    declaration: str
    params: tuple[Param, ...]
    storage: Storage
    sync: str
    request: Mapping[str, Any]
    implementation: str = "cub"
    state: Mapping[str, int] | None = None

    def state_bytes(self, tiles: int) -> int:
        """The size of the zeroed `state` that grid_prefix or next_tile needs for so many tiles."""
        if self.state is None:
            raise Error(f"{self.request['op']} keeps no state in global memory", "no_state")
        return self.state["bytes"] + tiles * self.state["bytes_per_tile"]


def _known(kind: Any, entry: Mapping[str, Any]) -> dict[str, Any]:
    """A later daemon may send more fields."""
    return {name: entry.get(name) for name in kind.__dataclass_fields__}


def _function(entry: Mapping[str, Any]) -> Function:
    params = tuple(Param(**_known(Param, param)) for param in entry["params"])
    storage = Storage(**_known(Storage, entry["storage"]))
    return Function(
        **_known(Function, {"implementation": "cub", **entry, "params": params, "storage": storage})
    )


@dataclass(frozen=True)
class Artifact:
    """LTO-IR, PTX, source or a cubin. A plan has no `data`. `cache` says where the daemon found it."""

    data: bytes = field(repr=False)
    manifest: Mapping[str, Any] = field(repr=False)
    key: str
    format: str
    arch: str
    cache: str
    endpoint: str
    header: str = field(repr=False)
    source: str = field(repr=False)
    log: str = field(repr=False)

    @property
    def primitives(self) -> tuple[Function, ...]:
        """In the order of the request."""
        return tuple(_function(entry) for entry in self.manifest.get("primitives", ()))

    @property
    def symbols(self) -> tuple[str, ...]:
        return tuple(function.symbol for function in self.primitives)

    @property
    def shared_bytes(self) -> int | None:
        """At most this much static shared memory is added to a kernel."""
        size: int | None = self.manifest.get("shared_bytes")
        return size

    @property
    def max_registers(self) -> int | None:
        """The most registers a thread with which the block can be launched, if the record says."""
        count: int | None = self.manifest.get("max_registers")
        return count

    def save(self, directory: str | os.PathLike[str] | None = None) -> Path:
        """Writes the data to a file named after its contents, so equal code has one path in every process.

        The default directory is coopclient under XDG_CACHE_HOME, or failing that a temporary one.
        """
        if not self.data:
            raise Error("a plan has no code to save; use compile()", "no_data")
        try:
            return self._save_in(Path(directory).absolute() if directory else cache_directory())
        except OSError:
            if directory:
                raise
            return self._save_in(process_directory())

    def _save_in(self, folder: Path) -> Path:
        path = folder / f"{hashlib.sha256(self.data).hexdigest()[:32]}.{self.format}"
        if not path.is_file() or path.read_bytes() != self.data:
            write_whole(path, self.data)
        return path
