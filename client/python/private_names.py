"""Gives private sonames to what a `make dist` folder loads into a process: libcoopclient and its libraries.

The loader keeps one library to a soname, so the folder's libcurl.so.4 would otherwise serve the host too. The
manylinux wheel's libcoopclient is linked statically, and so is the only library to be renamed there.
"""

import sys
from pathlib import Path

import lief

CLIENT = "libcoopclient.so.0"
# The LGPL asks that a changed library say so.
NOTICE = """
A library with -coop in its name was changed after it was built: its soname has that suffix. The libraries
that use it were changed to match. The script that does this is client/python/private_names.py in coopd's
source.
"""
# What LIEF adds to a file must not share a page with its data, and an Arm server's pages are this large.
LARGEST_PAGE = 64 << 10


def private_soname(soname: str) -> str:
    return soname.replace(".so", "-coop.so", 1)


def needed_by(soname: str, binaries: dict[str, lief.ELF.Binary]) -> set[str]:
    """The libraries in the folder that this one loads, directly or not."""
    direct = {str(name) for name in binaries[soname].libraries} & binaries.keys()
    return direct.union(*(needed_by(name, binaries) for name in direct))


def rename(binary: lief.ELF.Binary, sonames: set[str]) -> None:
    named = (lief.ELF.DynamicEntryLibrary, lief.ELF.DynamicSharedObject)
    entries = [entry for entry in binary.dynamic_entries if isinstance(entry, named)]
    for entry in (*entries, *binary.symbols_version_requirement):
        if entry.name in sonames:
            entry.name = private_soname(entry.name)


def record_names(sources: Path, libraries: set[str]) -> None:
    rows = (line.split(maxsplit=1) for line in sources.read_text().splitlines())
    lines = (f"{private_soname(name) if name in libraries else name:28} {rest}\n" for name, rest in rows)
    sources.write_text("".join(lines) + (NOTICE if libraries else ""))


def point_linkers_at_client(folder: Path) -> None:
    """A wheel holds no symbolic link, so -lcoopclient finds a linker's script."""
    (folder / "libcoopclient.so").unlink()
    (folder / "libcoopclient.so").write_text(f"INPUT({private_soname(CLIENT)})\n")
    package = folder / "cmake/coopclient/coopclientConfig.cmake"
    package.write_text(package.read_text().replace(CLIENT, private_soname(CLIENT)))


def make_private(folder: Path) -> None:
    paths = {path.name: path for pattern in ("bin/*", "lib/*.so.*") for path in folder.glob(pattern)}
    settings = lief.ELF.ParserConfig()
    settings.page_size = LARGEST_PAGE
    binaries = {name: lief.ELF.parse(path, settings) for name, path in paths.items()}
    libraries = needed_by(CLIENT, binaries)
    sonames = libraries | {CLIENT}
    for name, binary in binaries.items():
        if name in sonames or needed_by(name, binaries) & libraries:
            rename(binary, sonames)
            binary.write(paths[name])
    for name in sonames:
        paths[name].rename(paths[name].with_name(private_soname(name)))
    point_linkers_at_client(folder / "lib")
    record_names(folder / "licenses/SOURCES", libraries)


if __name__ == "__main__":
    make_private(Path(sys.argv[1]))
