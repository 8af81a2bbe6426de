"""The package as users get it: installed by pip into a clean environment, away from the checkout."""

import json
import re
import shutil
import sys
import tempfile
import venv
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from coopclient._tested import TESTED
from support.daemon import BUILD, ROOT, TORTURE, clean_environment
from support.nodes import AUTHORITY_FILES, OldRoot, check_client_trusts_the_node, check_daemon_trusts_the_node
from support.packaging import (
    GLIBC,
    check_cmake_package,
    check_licenses,
    dynamic_entries,
    libraries_of,
    make,
    run,
)
from support.stores import Nginx, TlsRedis, find_program
from support.tls import make_certificate

pytestmark = [pytest.mark.compiler_bound, pytest.mark.xdist_group("python-install")]
builds_for_manylinux = pytest.mark.skipif(
    not TORTURE, reason="downloads a compiler and builds libcurl; run `make test-portability`"
)
MANYLINUX = BUILD / "manylinux"

USE = """
import json, re, coopclient as coop
client = coop.default_client()
try:
    artifact = coop.compile("sum", arch="sm_90", dtype="float32", block_dim=128)
    info = client.info()
    maps = open("/proc/self/maps").read() + open(f"/proc/{info['pid']}/maps").read()
    libraries = re.findall(r"/\\S*lib(?:coopclient|uv|cjson|curl)(?:-coop)?\\.so\\S*", maps)
    toolkits = [toolchain["path"] for toolchain in info["toolchains"]]
    print(json.dumps({"size": len(artifact.data), "toolkits": toolkits, "libraries": libraries}))
finally:
    client.stop()
"""

# Opens the libraries that are named, before or after coopclient has made a call, and prints where each lies.
SHARE_A_PROCESS = """
import ctypes, json, sys, coopclient as coop
order, *names = sys.argv[1:]

def open_globally(name):
    link_map = ctypes.POINTER(ctypes.c_char_p)()
    handle = ctypes.c_void_p(ctypes.CDLL(name, ctypes.RTLD_GLOBAL)._handle)
    assert ctypes.CDLL(None).dlinfo(handle, 2, ctypes.byref(link_map)) == 0
    return link_map[1].decode()

if order == "after":
    coop.default_client().info()
print(json.dumps([open_globally(name) for name in names]))
coop.default_client().info()
"""


class Environment:
    def __init__(self, home):
        self.home = home
        self.prefix = home / "venv"
        venv.create(self.prefix)
        self.python = self.prefix / "bin/python"
        self.variables = clean_environment(XDG_CACHE_HOME=home / "cache", XDG_RUNTIME_DIR=home)
        for name in ("PYTHONPATH", "VIRTUAL_ENV", "MAKEFLAGS", "LD_LIBRARY_PATH", "PIP_NO_CACHE_DIR"):
            self.variables.pop(name, None)

    @property
    def native(self):
        (folder,) = self.prefix.glob("lib/*/site-packages/coopclient/_native")
        return folder

    def install(self, requirement, **variables):
        pip = (sys.executable, "-m", "pip", "--python", self.python)
        run(*pip, "install", "--quiet", "--no-compile", requirement, env=self.variables | variables)

    def compile_a_primitive(self):
        used = json.loads(run(self.python, "-c", USE, cwd=self.home, env=self.variables))
        assert used["size"] > 1000
        assert used["libraries"] and all(Path(path).is_relative_to(self.prefix) for path in used["libraries"])
        return used


@contextmanager
def new_environment():
    # Not tmp_path, which can be too long for a socket.
    with tempfile.TemporaryDirectory(prefix="coop-install-") as home:
        yield Environment(Path(home))


@pytest.fixture
def environment():
    with new_environment() as made:
        yield made


@pytest.fixture(scope="module")
def from_git():
    """Installed from a repository of the working tree's files, so that changes not yet committed count."""
    with new_environment() as made:
        source, git = made.home / "source", ("git", "-c", "user.name=test", "-c", "user.email=test@invalid")
        left_out = shutil.ignore_patterns(".*", "build", "tests", "_native", "__pycache__")
        shutil.copytree(ROOT, source, ignore=left_out)
        for step in (("init", "--quiet"), ("add", "."), ("commit", "--quiet", "--message", "source")):
            run(*git, *step, cwd=source)
        commit = run(*git, "rev-parse", "HEAD", cwd=source).strip()
        made.install(f"git+{source.as_uri()}@{commit}", CFLAGS="-O0", PIP_CACHE_DIR=str(made.home / "pip"))
        shutil.rmtree(source)
        yield made


@pytest.fixture
def wheel(from_git):
    """The one that pip built on the way, and kept because the URL names a commit."""
    (built,) = from_git.home.glob("pip/wheels/**/coopclient-*.whl")
    return built


@pytest.fixture(scope="module")
def manylinux_wheel():
    find_program("micromamba")
    make("wheel")
    (built,) = BUILD.glob("wheels/*.whl")
    return built


@pytest.fixture(scope="module")
def from_manylinux(manylinux_wheel):
    with new_environment() as made:
        made.install(manylinux_wheel)
        yield made


@pytest.fixture(params=["from_git", pytest.param("from_manylinux", marks=builds_for_manylinux)])
def either(request):
    return request.getfixturevalue(request.param)


def test_it_installs_and_compiles(either):
    either.compile_a_primitive()


@pytest.mark.parametrize("order", ["before", "after"])
def test_the_host_keeps_its_own_libraries(either, start_daemon, order, tmp_path, request):
    """The host opens this machine's libcoopclient, and by name everything that that needs."""
    names = ["libcoopclient.so.0", *libraries_of(BUILD / "libcoopclient.so.0")]
    variables = either.variables | {
        "COOP_ENDPOINT": start_daemon("--toolkit", "none").endpoint,
        "LD_LIBRARY_PATH": str(BUILD),
        "LD_BIND_NOW": "1",
        "LD_DEBUG": "bindings",
        "LD_DEBUG_OUTPUT": str(tmp_path / "loader"),
    }
    opened = json.loads(run(either.python, "-c", SHARE_A_PROCESS, order, *names, env=variables))

    native = str(either.native)

    def is_ours(path):
        return path.startswith(native)

    assert [path for path in opened if is_ours(path)] == []
    (log,) = tmp_path.glob("loader.*")
    bindings = re.findall(r"binding file (\S+) \[0\] to (\S+) \[0\]: \w+ symbol `(\w+)'", log.read_text())
    assert any(is_ours(user) for user, _, _ in bindings)
    assert any(not is_ours(user) and "curl_easy" in name for user, _, name in bindings)
    # A program holds the copies of glibc's variables, such as stderr, and may wrap its functions.
    of_glibc = set(
        re.findall(r" (\w+)@", run("nm", "--dynamic", run("cc", "-print-file-name=libc.so.6").strip()))
    )
    crossing = {
        (user, owner, name)
        for user, owner, name in bindings
        if is_ours(user) != is_ours(owner) and name not in of_glibc and not GLIBC.match(Path(owner).name)
    }
    assert {each for each in crossing if not is_ours(each[0])} == set()
    # A wheel that was built on this machine's libraries may well use the host's copies of them.
    if request.node.callspec.params["either"] == "from_manylinux":
        assert crossing == set()


def test_the_wheel_has_the_extension_and_a_c_program_builds_on_it(either, tmp_path):
    ask = "import coopclient as c; print(c._launch.kernel.extension().describe(1.5)[0], c.get_include())"
    kind, include = run(either.python, "-c", ask, env=either.variables).split()
    assert (kind, Path(include).parent) == ("3", either.native)
    check_cmake_package(either.native, tmp_path)


def test_the_wheel_has_the_licence_and_names_the_source_of_each_library(either):
    check_licenses(either.native)


@pytest.mark.parametrize("layout", AUTHORITY_FILES)
def test_the_wheel_trusts_the_authorities_of_the_node(either, layout, tmp_path):
    ask = [either.python, "-c", "import coopclient; coopclient.default_client().info()"]
    check_client_trusts_the_node(ask, layout, tmp_path)
    with Nginx(tls=True) as store:
        check_daemon_trusts_the_node(either.native / "bin/coopd", store, store.certificate, layout, tmp_path)


def test_the_extras_follow_the_table_of_tested_versions(wheel):
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (each for each in archive.namelist() if each.endswith("/METADATA"))
        requirements = re.findall(
            r"^Requires-Dist: (.*); extra == '(.*)'", archive.read(name).decode(), re.MULTILINE
        )
    for frontend, packages in TESTED.items():
        for each in packages:
            pin = f"{each.requirement.format(cuda=13)}<{each.below},>={each.oldest}"
            assert (pin, f"{frontend}-cu13") in requirements


def test_the_wheel_needs_nothing_else(environment, wheel):
    environment.install(wheel)
    assert [path.name.split("-")[0] for path in environment.prefix.glob("lib/*/*/*.dist-info")] == [
        "coopclient"
    ]
    environment.compile_a_primitive()
    assert wheel.name.split("-")[1] in run(
        environment.prefix / "bin/coopctl", "--version", env=environment.variables
    )


@pytest.mark.skipif(not TORTURE, reason="downloads a toolkit; set COOP_TORTURE=1")
@pytest.mark.parametrize("extra", ["cu12", "cu13"])
def test_an_extra_brings_the_toolkit_that_the_daemon_uses(environment, wheel, extra):
    environment.install(f"{wheel}[{extra}]")
    (toolkit,) = environment.compile_a_primitive()["toolkits"]
    assert Path(toolkit).is_relative_to(environment.prefix)


@builds_for_manylinux
def test_auditwheel_agrees_with_the_tag(manylinux_wheel):
    platform = manylinux_wheel.stem.split("-")[-1]
    verdict = " ".join(run(MANYLINUX / "tools/bin/auditwheel", "show", manylinux_wheel).split())
    assert platform.startswith("manylinux_2_28_")
    assert f'is consistent with the following platform tag: "{platform}"' in verdict


@builds_for_manylinux
def test_the_host_is_given_one_library_with_only_the_headers_functions(from_manylinux):
    library = from_manylinux.native / "lib/libcoopclient-coop.so.0"
    assert libraries_of(library) == {}
    exported = re.findall(r" [^A] (\S+)$", run("nm", "--dynamic", "--defined-only", library), re.MULTILINE)
    assert exported and all(name.startswith("coop_") for name in exported)


@builds_for_manylinux
def test_nothing_looks_for_files_where_the_wheel_was_built(from_manylinux):
    for binary in (*from_manylinux.native.glob("bin/*"), *from_manylinux.native.glob("lib/*.so.*")):
        assert bytes(MANYLINUX.resolve()) not in binary.read_bytes(), binary
        (search_path,) = dynamic_entries(binary, "RPATH")
        assert all(place.startswith("$ORIGIN") for place in search_path.split(":")), binary


@builds_for_manylinux
@pytest.mark.parametrize("layout", AUTHORITY_FILES)
def test_the_wheels_daemon_reaches_valkey_over_tls(from_manylinux, layout, tmp_path):
    certificate = make_certificate(tmp_path, "valkey")
    with TlsRedis(certificate) as store:
        check_daemon_trusts_the_node(
            from_manylinux.native / "bin/coopd", store, certificate[0], layout, tmp_path
        )


ON_THE_OLD_ROOT = """
import json, os, shutil, subprocess, coopclient as coop
open("kernel.cu", "w").write('extern "C" __global__ void old(int *out) { *out = 1; }')
client = coop.default_client()
try:
    artifact = coop.compile("sum", arch="sm_90", dtype="float32", block_dim=128)
    subprocess.run(["coopctl", "link", "kernel.cu", "--arch", "sm_90", "-o", "kernel.cubin"], check=True)
    import pycurl
    print(json.dumps({
        "glibc": os.confstr("CS_GNU_LIBC_VERSION"),
        "compilers": [name for name in ("cc", "gcc", "nvcc", "make") if shutil.which(name)],
        "sizes": [len(artifact.data), os.path.getsize("kernel.cubin")],
        "sandbox": client.info()["sandbox"],
        "pycurl": pycurl.version,
    }), file=open("result.json", "w"))
finally:
    client.stop()
"""


@builds_for_manylinux
@pytest.mark.parametrize("extra", ["cu12", "cu13"])
def test_from_pip_install_to_a_primitive_on_glibc_2_28(manylinux_wheel, daemon, extra, tmp_path):
    root = OldRoot(tmp_path / "root", "python=3.10", "pip", "pycurl")
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--dest", root.home / "wheels"]
    run(*pip, f"{manylinux_wheel}[{extra}]")
    root.run("python", "-m", "pip", "install", "--no-index", "--find-links", "wheels", f"coopclient[{extra}]")
    root.run("python", "-c", ON_THE_OLD_ROOT)

    result = json.loads((root.home / "result.json").read_text())
    assert result["glibc"] == "glibc 2.28" and result["compilers"] == []
    assert min(result["sizes"]) > 1000
    assert result["sandbox"] == daemon.wait_ready().get("/v1/info").json["sandbox"]
    assert result["pycurl"] == root.run("python", "-c", "import pycurl; print(pycurl.version)").strip()
