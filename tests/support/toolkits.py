"""The real toolkits that tests use, and copies of them that a test may change."""

import os
import shutil
from pathlib import Path

from support.daemon import ROOT

CUDA = Path(os.environ.get("CUDA_HOME") or "/usr/local/cuda")
CUDA_12 = Path(os.environ.get("TOOLS", ROOT / "build")) / "toolkit-cu12"


def copy_toolkit(destination, libraries="lib64", headers="include"):
    """CCCL is copied; the libraries and the other headers are linked."""
    (destination / libraries).mkdir(parents=True)
    (destination / headers).mkdir(parents=True)
    for library in [*CUDA.glob("lib*/libnvrtc*.so.*"), *CUDA.glob("lib*/libnvJitLink.so.*")]:
        if not (destination / libraries / library.name).exists():
            (destination / libraries / library.name).symlink_to(library)
    for entry in (CUDA / "include").iterdir():
        if entry.name == "cccl":
            shutil.copytree(entry, destination / headers / "cccl")
        else:
            (destination / headers / entry.name).symlink_to(entry)
    return destination


def edit_in_disguise(path, old, new):
    """Changes a file and keeps its size and modification time."""
    before, text = path.stat(), path.read_text()
    assert old in text and len(old) == len(new)
    path.write_text(text.replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
