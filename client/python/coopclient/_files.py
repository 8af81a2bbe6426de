"""Where coopclient keeps files, all of which can be made again."""

import atexit
import functools
import os
import shutil
import tempfile
from pathlib import Path


def cache_directory() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return Path(base if base.is_absolute() else os.path.expanduser("~/.cache"), "coopclient").absolute()


@functools.cache
def process_directory() -> Path:
    """For where the cache cannot be written. It is private, and goes when this process ends."""
    folder, owner = tempfile.mkdtemp(prefix="coopclient-"), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:  # and not in a fork
            shutil.rmtree(folder, ignore_errors=True)

    return Path(folder)


def write_whole(path: Path, data: bytes) -> None:
    """Other processes may be reading the path, so the file appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as staging:
        staged = Path(staging, path.name)
        staged.write_bytes(data)
        staged.replace(path)
