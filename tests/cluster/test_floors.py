"""coopd builds without a warning, and works, on libraries as old as RHEL 9's and Ubuntu 22.04's.

Each is the distribution's own version where conda-forge has that, and else Debian 11's, which is no newer.
"""

import os
from pathlib import Path

import pytest
from support.daemon import ROOT, TORTURE, Daemon, clean_environment, free_port
from support.packaging import conda_prefix, libraries_of, make, run
from support.sharing import KEY, fetch, plant
from support.stores import Nginx, Redis
from support.tls import make_certificate

pytestmark = [
    pytest.mark.compiler_bound,
    pytest.mark.skipif(
        not TORTURE, reason="downloads a compiler and old libraries; run `make test-portability`"
    ),
]

MACHINE = os.uname().machine
PLATFORM = f"linux-{MACHINE.removeprefix('x86_')}"
COMPILER = [f"gcc_impl_{PLATFORM}=11", f"libstdcxx-devel_{PLATFORM}=11", f"sysroot_{PLATFORM}=2.34"]
DEBIAN_11 = ["libcjson1", "libcjson-dev", "libseccomp2", "libseccomp-dev", "libsystemd0", "libsystemd-dev"]
# The packages of each conda prefix, and then Debian's. conda-forge's libcurl 7.76 needs OpenSSL 1.1.
FLOORS = {
    "rhel-9": (
        [["openssl=3.0.7", "libuv=1.42.0", "libhiredis=1.0.2"], ["libcurl=7.76.1"]],
        [*DEBIAN_11, "libmicrohttpd12", "libmicrohttpd-dev"],
    ),
    "ubuntu-22.04": (
        [["openssl=3.0.2", "libuv=1.43.0", "libmicrohttpd=0.9.75", "libcurl=7.81.0"]],
        [*DEBIAN_11, "libhiredis0.14", "libhiredis-dev"],
    ),
}


def debian_prefix(folder: Path, packages: list[str]) -> Path:
    folder.mkdir()
    apt = [ROOT / "deploy/debian-apt.sh", "bullseye", folder / "apt", "apt-get", "-qq"]
    run(*apt, "update")
    run(*apt, "download", *packages, cwd=folder)
    for package in folder.glob("*.deb"):
        run("dpkg-deb", "--extract", package, folder)
    return folder / "usr"


def build_on(floor: str, work: Path) -> Path:
    from_conda, from_debian = FLOORS[floor]
    prefixes = [conda_prefix(work / f"conda-{n}", *packages) for n, packages in enumerate(from_conda)]
    debian = debian_prefix(work / "debian", from_debian)
    headers = [prefix / "include" for prefix in (*prefixes, debian)]
    folders = [*(prefix / "lib" for prefix in prefixes), debian / f"lib/{MACHINE}-linux-gnu"]
    make(
        "--silent",
        f"--jobs={os.cpu_count()}",
        f"BUILD={work}/build",
        "WERROR=1",
        f"CC={conda_prefix(work / 'compiler', *COMPILER)}/bin/{MACHINE}-conda-linux-gnu-gcc",
        "CPPFLAGS=" + " ".join(f"-isystem {folder}" for folder in headers),
        # What Debian 11's libraries need in turn is this machine's, and outside the compiler's sysroot.
        "LDFLAGS=-Wl,--allow-shlib-undefined " + " ".join(f"-L{path} -Wl,-rpath,{path}" for path in folders),
    )
    return work / "build"


@pytest.mark.parametrize("floor", FLOORS)
def test_it_builds_and_works(floor: str, tmp_path: Path) -> None:
    build = build_on(floor, tmp_path)
    loaded = libraries_of(build / "coopd")
    for name in ("cjson", "crypto", "curl", "hiredis", "microhttpd", "seccomp", "systemd", "uv"):
        paths = [path for soname, path in loaded.items() if soname.startswith(f"lib{name}.so")]
        assert paths and all(path.is_relative_to(tmp_path) for path in paths), name

    certificate, key = make_certificate(tmp_path, "daemon")
    endpoint = f"https://127.0.0.1:{free_port()}"
    (tmp_path / "keys").write_text(KEY)
    options = ["--listen", endpoint, "--tls-cert", certificate, "--tls-key", key, "--warm", "none"]
    options += ["--shared-key-file", tmp_path / "keys", "--shared-timeout", "60s"]
    client = clean_environment(COOP_ENDPOINT=endpoint, COOP_CA_FILE=certificate, no_proxy="*")
    request = ["--arch", "sm_90", "--op", "sum", "--dtype", "float32", "--block-dim", "128"]
    for make_store in (Redis, Nginx):
        with make_store() as store, Daemon(*options, *store.options, program=build / "coopd") as daemon:
            stored, record = plant(store, floor)
            assert fetch(daemon, stored) == record
            run(build / "coopctl", "compile", *request, "-o", tmp_path / "sum.ltoir", env=client)
            assert (tmp_path / "sum.ltoir").stat().st_size > 1000
