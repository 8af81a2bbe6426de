"""Gives private names to what a `make dist` folder loads into a process: libcoopclient and all that it needs.

The loader keeps one library to a soname, so whichever libcurl.so.4 came first would serve both the host and
coopclient. It also binds each symbol to the first global library that defines it, whatever that is called.
So both are renamed, along with every reference to them in the folder.
"""

import sys
from pathlib import Path

import lief

CLIENT = "libcoopclient.so.0"
# The LGPL asks that a changed library say so.
NOTICE = """
A library with -coop in its name was changed after it was built: its soname has that suffix, and its symbols
have the prefix coop_private_. The libraries that use it were changed to match. The script that does
this is client/python/private_names.py in coopd's source.
"""


def private_soname(soname: str) -> str:
    return soname.replace(".so", "-coop.so", 1)


def private_symbol(name: str) -> str:
    return f"coop_private_{name}"


def needed_by(soname: str, binaries: dict[str, lief.ELF.Binary]) -> set[str]:
    """The libraries in the folder that this one loads, directly or not."""
    direct = {str(name) for name in binaries[soname].libraries} & binaries.keys()
    return direct.union(*(needed_by(name, binaries) for name in direct))


def defined_by(binary: lief.ELF.Binary) -> set[str]:
    # The absolute symbols are the names of versions.
    absolute = 0xFFF1
    return {str(symbol.name) for symbol in binary.dynamic_symbols if symbol.shndx not in (0, absolute)} - {""}


def rename(binary: lief.ELF.Binary, sonames: set[str], symbols: set[str]) -> None:
    named = (lief.ELF.DynamicEntryLibrary, lief.ELF.DynamicSharedObject)
    entries = [entry for entry in binary.dynamic_entries if isinstance(entry, named)]
    for entry in (*entries, *binary.symbols_version_requirement):
        if entry.name in sonames:
            entry.name = private_soname(entry.name)
    for symbol in binary.dynamic_symbols:
        if symbol.name in symbols:
            symbol.name = private_symbol(symbol.name)


def record_names(sources: Path, libraries: set[str]) -> None:
    rows = (line.split(maxsplit=1) for line in sources.read_text().splitlines())
    lines = (f"{private_soname(name) if name in libraries else name:28} {rest}\n" for name, rest in rows)
    sources.write_text("".join(lines) + NOTICE)


def point_linkers_at_client(folder: Path) -> None:
    """A wheel holds no symbolic link, so -lcoopclient finds a linker's script."""
    (folder / "libcoopclient.so").unlink()
    (folder / "libcoopclient.so").write_text(f"INPUT({private_soname(CLIENT)})\n")
    package = folder / "cmake/coopclient/coopclientConfig.cmake"
    package.write_text(package.read_text().replace(CLIENT, private_soname(CLIENT)))


def make_private(folder: Path) -> None:
    paths = {path.name: path for pattern in ("bin/*", "lib/*.so.*") for path in folder.glob(pattern)}
    binaries = {name: lief.ELF.parse(path) for name, path in paths.items()}
    libraries = needed_by(CLIENT, binaries)
    symbols = set().union(*(defined_by(binaries[name]) for name in libraries))
    # libcoopclient keeps its functions' names, which are those of its header.
    sonames = libraries | {CLIENT}
    for name, binary in binaries.items():
        if name in sonames or needed_by(name, binaries) & libraries:
            rename(binary, sonames, symbols)
            binary.write(paths[name])
    for name in sonames:
        paths[name].rename(paths[name].with_name(private_soname(name)))
    point_linkers_at_client(folder / "lib")
    record_names(folder / "licenses/SOURCES", libraries)


if __name__ == "__main__":
    make_private(Path(sys.argv[1]))
