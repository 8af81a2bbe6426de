"""`make install`, `make dist` and `make deb` give something that works away from the checkout."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.daemon import BUILD, ROOT, clean_environment
from support.nodes import AUTHORITY_FILES, check_client_trusts_the_node, check_daemon_trusts_the_node
from support.packaging import check_cmake_package, check_licenses, libraries_of, make, run
from support.stores import Nginx, find_program

pytestmark = pytest.mark.compiler_bound

PROGRAM = """
#include <coopclient.h>
#include <stdio.h>
int main(void) { return puts(coop_version()) < 0; }
"""
KERNEL = 'extern "C" __global__ void packaged(int *out) { *out = 1; }'
VERSION = re.search(r'COOP_RELEASE "(.*)"', (ROOT / "proto/version.h").read_text())[1]


def files_under(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())


def check_library(prefix, work):
    """A program builds with pkg-config's flags and runs."""
    (work / "main.c").write_text(PROGRAM)
    environment = clean_environment(PKG_CONFIG_PATH=prefix / "lib/pkgconfig")
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "coopclient", env=environment))
    run("cc", "main.c", *flags, f"-Wl,-rpath,{prefix}/lib", "-o", "shared", cwd=work)
    assert run(work / "shared").strip() == VERSION
    return environment


def check_programs(prefix, work):
    """coopctl starts the daemon that lies beside it, and that compiles."""
    (work / "kernel.cu").write_text(KERNEL)
    with tempfile.TemporaryDirectory() as runtime:
        settings = {"cwd": work, "env": clean_environment(XDG_RUNTIME_DIR=runtime, XDG_CACHE_HOME=work)}
        try:
            run(
                prefix / "bin/coopctl",
                "link",
                "kernel.cu",
                "--arch",
                "sm_90",
                "-o",
                "kernel.cubin",
                **settings,
            )
            pid = re.search(r'"pid":\s*(\d+)', run(prefix / "bin/coopctl", "status", "--json", **settings))[1]
            assert Path(f"/proc/{pid}/exe").resolve() == prefix / "bin/coopd"
        finally:
            run(prefix / "bin/coopctl", "stop", **settings)
    assert b"packaged" in (work / "kernel.cubin").read_bytes()


def test_an_installation_works(installed, tmp_path):
    check_programs(installed, tmp_path)
    environment = check_library(installed, tmp_path)
    flags = run("pkg-config", "--cflags", "--libs", "coopclient", env=environment).split()[:2]
    private = re.search("Libs.private:(.*)", (installed / "lib/pkgconfig/coopclient.pc").read_text())[1]
    run("cc", "main.c", *flags, "-l:libcoopclient.a", *private.split(), "-o", "static", cwd=tmp_path)
    assert run(tmp_path / "static").strip() == VERSION


def test_cmake_finds_an_installation(installed, tmp_path):
    check_cmake_package(installed, tmp_path)


def test_destdir_stages_the_same_files_and_uninstall_removes_them(installed, tmp_path):
    stage = tmp_path / "a stage"
    make("install", f"DESTDIR={stage}", "PREFIX=/opt/coopd")
    assert files_under(stage) == [f"opt/coopd/{name}" for name in files_under(installed)]
    assert "prefix=/opt/coopd\n" in (stage / "opt/coopd/lib/pkgconfig/coopclient.pc").read_text()
    assert '="/opt/coopd/bin/coopd"' in (stage / "opt/coopd/lib/systemd/system/coopd.service").read_text()
    make("uninstall", f"DESTDIR={stage}", "PREFIX=/opt/coopd")
    assert files_under(stage) == []


@pytest.mark.parametrize("name", ["my tools", "R&D|50% #1"])
def test_a_prefix_may_hold_what_sed_pkg_config_and_systemd_read_specially(name, tmp_path):
    prefix = tmp_path / name
    make("install", f"PREFIX={prefix}")
    check_library(prefix, tmp_path)
    units = (prefix / "lib/systemd/system").iterdir()
    assert run(find_program("systemd-analyze"), "verify", "--man=no", *units) == ""
    make("uninstall", f"PREFIX={prefix}")
    assert files_under(prefix) == []


@pytest.mark.parametrize("command", ["coopd", "coopctl compile", "coopctl cache prune"])
def test_manual_pages_are_well_formed_and_hold_all_of_help(installed, command):
    program, *words = command.split()
    page = installed / f"share/man/man1/{program}.1"
    assert run(find_program("mandoc"), "-Tlint", "-Wwarning", page) == ""
    shown = re.sub(".\b", "", run("mandoc", "-Tascii", "-Owidth=1000", page))
    assert " ".join(run(BUILD / program, *words, "--help").split()) in " ".join(shown.split())


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """Made in one place, and moved to another."""
    home = tmp_path_factory.mktemp("dist")
    make("dist", f"DIST={home}/made here")
    return (home / "made here").rename(home / "moved here")


@pytest.mark.xdist_group("dist")
def test_dist_runs_from_anywhere_on_glibc_alone(dist, tmp_path):
    for program in ("bin/coopd", "bin/coopctl", "lib/libcoopclient.so"):
        found = libraries_of(dist / program)
        assert "libcurl.so.4" in found
        assert {path.parent for path in found.values()} == {dist / "lib"}
    check_programs(dist, tmp_path)
    check_library(dist, tmp_path)


@pytest.mark.xdist_group("dist")
def test_dist_has_the_licence_and_names_the_source_of_each_library(dist):
    check_licenses(dist)


@pytest.mark.xdist_group("dist")
@pytest.mark.parametrize("layout", AUTHORITY_FILES)
def test_dist_trusts_the_authorities_of_the_node(dist, layout, tmp_path):
    check_client_trusts_the_node([dist / "bin/coopctl", "status"], layout, tmp_path)
    with Nginx(tls=True) as store:
        check_daemon_trusts_the_node(dist / "bin/coopd", store, store.certificate, layout, tmp_path)


# In a mount namespace of its own, over throw-away layers, so that the machine's packages stay as they are.
INSTALL_AND_RUN = """
set -e
mount -t tmpfs layers layers
for top in usr etc var; do
    mkdir layers/$top layers/$top-work
    mount -t overlay overlay -o lowerdir=/$top,upperdir=layers/$top,workdir=layers/$top-work /$top
done
mount -t tmpfs run /run
export PATH=/usr/sbin:/usr/bin XDG_RUNTIME_DIR=/run/coopd-user XDG_CACHE_HOME=/run/coopd-user
# The toolkit may lie where only root can read.
if [ -n "$CUDA_HOME" ]; then mkdir /run/cuda; mount --bind "$CUDA_HOME" /run/cuda; CUDA_HOME=/run/cuda; fi
dpkg --install --no-triggers coopd.deb
test -L /etc/systemd/system/sockets.target.wants/coopd.socket
cc main.c $(pkg-config --cflags --libs coopclient) -o main
./main

install -d -m 700 -o coopd $XDG_RUNTIME_DIR
cp kernel.cu $XDG_RUNTIME_DIR
as_coopd() { (cd $XDG_RUNTIME_DIR && setpriv --reuid coopd --regid coopd --clear-groups "$@"); }
trap 'as_coopd coopctl stop' EXIT
as_coopd coopctl link kernel.cu --arch sm_90 -o kernel.cubin
as_coopd coopctl stop
trap - EXIT
cp $XDG_RUNTIME_DIR/kernel.cubin .

dpkg --purge --no-triggers coopd
test ! -e /usr/bin/coopd -a ! -e /etc/default/coopd
test ! -L /etc/systemd/system/sockets.target.wants/coopd.socket
"""


def test_the_deb_installs_runs_and_purges(tmp_path):
    find_program("dpkg-shlibdeps")
    make("deb")
    [package] = BUILD.glob(f"coopd_{VERSION}_*.deb")
    assert "libmicrohttpd" in run("dpkg-deb", "--field", package, "Depends")
    if os.geteuid() != 0 or subprocess.run(["unshare", "--mount", "true"]).returncode != 0:
        pytest.skip("the package was built, but installing it needs root and a mount namespace")

    shutil.copy(package, tmp_path / "coopd.deb")
    (tmp_path / "main.c").write_text(PROGRAM)
    (tmp_path / "kernel.cu").write_text(KERNEL)
    (tmp_path / "layers").mkdir()
    run("unshare", "--mount", "sh", "-c", INSTALL_AND_RUN, cwd=tmp_path, env=clean_environment())
    assert b"packaged" in (tmp_path / "kernel.cubin").read_bytes()
