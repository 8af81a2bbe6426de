"""Machines that differ from this one, each a mount namespace: another /etc, or a whole older root."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.daemon import Daemon, clean_environment, free_port
from support.packaging import conda_prefix, run
from support.sharing import KEY, describe, fetch, plant
from support.stores import Store
from support.tls import make_certificate

UNSHARE = ["unshare", "--mount", *([] if os.geteuid() == 0 else ["--map-root-user"])]
# Under /etc.
AUTHORITY_FILES = {"debian": "ssl/certs/ca-certificates.crt", "rhel": "pki/tls/certs/ca-bundle.crt"}


def in_a_namespace(script: str, folder: Path) -> list[str | Path]:
    """A wrapper for a command. The script has the folder as $0, and the command as $@."""
    if subprocess.run([*UNSHARE, "true"], capture_output=True).returncode != 0:
        pytest.skip("this needs a mount namespace")
    return [*UNSHARE, "sh", "-ec", script, folder]


def node_that_trusts(authority: Path, layout: str, work: Path) -> list[str | Path]:
    """A wrapper whose /etc holds nothing but this authority."""
    etc = Path(tempfile.mkdtemp(dir=work))
    (etc / AUTHORITY_FILES[layout]).parent.mkdir(parents=True)
    shutil.copy(authority, etc / AUTHORITY_FILES[layout])
    return in_a_namespace('mount --bind "$0" /etc; unset SSL_CERT_FILE SSL_CERT_DIR; exec "$@"', etc)


def check_client_trusts_the_node(command: list[str | Path], layout: str, work: Path) -> None:
    """The command asks the daemon at COOP_ENDPOINT for something."""
    certificate, key = make_certificate(work, "daemon")
    stranger, _ = make_certificate(work, "stranger")
    endpoint = f"https://127.0.0.1:{free_port()}"
    environment = clean_environment(COOP_ENDPOINT=endpoint, no_proxy="*")
    with Daemon("--toolkit", "none", "--listen", endpoint, "--tls-cert", certificate, "--tls-key", key):
        run(*node_that_trusts(certificate, layout, work), *command, env=environment)
        wary = [*node_that_trusts(stranger, layout, work), *command]
        refused = subprocess.run(wary, env=environment, capture_output=True, text=True)
    assert refused.returncode != 0 and "COOP_CA_FILE names certificates" in refused.stderr


def check_daemon_trusts_the_node(coopd: Path, store: Store, authority: Path, layout: str, work: Path) -> None:
    """`authority` vouches for the store."""
    stranger, _ = make_certificate(work, "stranger")
    (work / "keys").write_text(KEY)
    key, record = plant(store, "over tls")
    options = ["--toolkit", "none", "--shared-key-file", work / "keys", "--shared-timeout", "60s"]

    def ask(wrapper: list[str | Path]) -> tuple[bytes | None, str | None]:
        with Daemon(*options, *store.options, wrapper=wrapper, program=coopd) as daemon:
            return fetch(daemon, key), describe(daemon).get("last_fault")

    assert ask(node_that_trusts(authority, layout, work))[0] == record
    wary = node_that_trusts(stranger, layout, work)
    found, fault = ask(wary)
    assert found is None and "certificate" in fault
    assert ask([*wary, "env", f"SSL_CERT_FILE={authority}"])[0] == record


class OldRoot:
    """glibc 2.28 as RHEL 8's rebuilds ship it, and these packages of conda-forge. It has not even a shell."""

    ENTER = """
        for shared in dev proc; do mount --rbind /$shared "$0/$shared"; done
        exec env -i HOME=/home PATH=/opt/conda/bin "$(command -v unshare)" --root "$0" --wd /home "$@"
    """

    def __init__(self, path: Path, *packages: str) -> None:
        self.wrapper = in_a_namespace(self.ENTER, path)
        self.home = path / "home"
        for name in ("dev", "home", "opt", "proc", "tmp"):
            (path / name).mkdir(parents=True)
        conda_prefix(path / "opt/conda", "--always-copy", "--relocate-prefix", "/opt/conda", *packages)
        platform = f"linux-{os.uname().machine.removeprefix('x86_')}"
        system = conda_prefix(
            path.with_name("system"), f"sysroot_{platform}=2.28", "libstdcxx-ng=8", "libgcc-ng=8"
        )
        shutil.copytree(next(system.glob("*/sysroot/lib64")), path / "lib64", symlinks=True)
        # NVRTC needs these, which every manylinux machine has.
        for name in ("libstdc++.so.6", "libgcc_s.so.1"):
            shutil.copy(system / "lib" / name, path / "lib64")
        (path / "lib").symlink_to("lib64")

    def run(self, *command: str) -> str:
        return run(*self.wrapper, *command)
