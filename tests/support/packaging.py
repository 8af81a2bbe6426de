"""Runs make and other tools for the tests of what is shipped."""

import re
import subprocess
from pathlib import Path

from support.daemon import BUILD, ROOT, clean_environment
from support.stores import find_program

GLIBC = re.compile(r"(lib(c|dl|m|pthread|resolv|rt|util|nss_\w+)|ld-linux[\w-]*|linux-vdso)\.so")


def run(*command, **settings):
    """The output of a command that must succeed."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def make(*words):
    # Spelt as the first build spelt it, or make would not recognise its dependency files.
    build = BUILD.relative_to(ROOT) if BUILD.is_relative_to(ROOT) else BUILD
    return run("make", "-C", ROOT, f"BUILD={build}", *words, env=clean_environment(MAKEFLAGS=""))


def conda_prefix(prefix: Path, *arguments: str) -> Path:
    create = [find_program("micromamba"), "create", "--yes", "--quiet", "--prefix", prefix]
    run(*create, "--override-channels", "--channel", "conda-forge", *arguments)
    return prefix


def dynamic_entries(binary: Path, tag: str) -> list[str]:
    """The values of a tag such as NEEDED."""
    return re.findall(rf"\({tag}\).*\[(.*)\]", run("readelf", "--dynamic", binary))


def libraries_of(binary: Path) -> dict[str, Path]:
    """Where the loader finds each library that is not glibc's."""
    found = re.findall(r"(\S+) => (.*?)(?: \(0x|$)", run("ldd", binary), re.MULTILINE)
    return {name: Path(path).resolve() for name, path in found if not GLIBC.match(Path(name).name)}


def check_licenses(folder: Path) -> None:
    """Each library of a `make dist` folder has its licence, all that this refers to, and its exact source."""
    licenses = folder / "licenses"
    rows = re.findall(r"^(\S+\.so\S*) +(\S+) +(.*)", (licenses / "SOURCES").read_text(), re.MULTILINE)
    carried = {path.name for path in folder.glob("lib/*.so.*") if "coopclient" not in path.name}
    assert {library for library, _, _ in rows} == carried != set()
    for library, package, source in rows:
        text = (licenses / package).read_text(errors="replace")
        assert re.search("licen[sc]e|permission", text, re.IGNORECASE), library
        for name in re.findall(r"/usr/share/common-licenses/([\w.-]*\w)", text):
            assert (licenses / "common" / name).exists(), (library, name)
        if source.startswith("conda package"):
            recipes = "".join(path.read_text() for path in (licenses / "recipes" / package).rglob("*.yaml"))
            assert re.search(r"url:\s", recipes) and re.search(r"(sha256|md5):\s", recipes), library
        else:
            assert re.search(r"apt-get source \S+=\d\S*$|\S+-\d\S*\.src\.rpm", source), library
    # The third version of the LGPL is a supplement to the GPL, and neither is complete in a package's notice.
    words = b" ".join(
        word for path in licenses.rglob("*") if path.is_file() for word in path.read_bytes().split()
    )
    for kind, version in ((b"LESSER GENERAL", b"2.1"), (b"LESSER GENERAL", b"3"), (b"GENERAL", b"3")):
        assert b"GNU %s PUBLIC LICENSE Version %s," % (kind, version) in words


CMAKE_LISTS = """
cmake_minimum_required(VERSION 3.16)
project(frontend C)
find_package(coopclient 99 QUIET)
if(coopclient_FOUND)
  message(FATAL_ERROR "it claims a later version")
endif()
find_package(coopclient 0.4 REQUIRED)
add_executable(demo demo.c)
target_link_libraries(demo coopclient::coopclient)
"""


def check_cmake_package(prefix, work):
    """The demo builds with nothing but what is installed, and finds its library when it starts."""
    (work / "CMakeLists.txt").write_text(CMAKE_LISTS)
    (work / "demo.c").write_bytes((ROOT / "client/examples/demo.c").read_bytes())
    run("cmake", "-S", work, "-B", work / "made", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", work / "made")
    environment = clean_environment(COOP_ENDPOINT=f"unix:{work}/none")
    ended = subprocess.run([work / "made/demo"], env=environment, capture_output=True, text=True)
    assert "demo: asking coopd: cannot reach" in ended.stderr
