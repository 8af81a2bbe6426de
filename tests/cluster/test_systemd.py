"""The units, as far as they can be tested without being systemd's own process 1."""

import os
import re
import shlex
import shutil
import socket
import sys
from pathlib import Path

import pytest
from support.daemon import ROOT, SUM, Daemon, clean_environment, wait_until
from support.packaging import run
from support.sharing import build
from support.stores import Redis, find_program

pytestmark = pytest.mark.compiler_bound


def unit_values(unit, name):
    lines = re.findall(f"^{name}=(.*)", (ROOT / "systemd" / unit).read_text(), re.MULTILINE)
    return " ".join(lines).split()


@pytest.mark.parametrize("scope", ["system", "user"])
def test_systemd_finds_nothing_to_say_about_the_units(installed, scope, tmp_path):
    units = sorted((installed / "lib/systemd" / scope).iterdir())
    environment = clean_environment(XDG_RUNTIME_DIR=tmp_path, MANPATH=installed / "share/man")
    verify = [find_program("systemd-analyze"), f"--{scope}", "verify", "--man=no"]
    assert [unit.name for unit in units] == ["coopd.service", "coopd.socket"]
    assert run(*verify, *units, env=environment) == ""


def test_it_is_activated_by_its_socket_and_reports_readiness_and_life():
    with Daemon(start=False) as daemon, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(daemon.home / "notify"))
        manager.settimeout(120)
        variables = {
            "NOTIFY_SOCKET": daemon.home / "notify",
            "WATCHDOG_USEC": 200_000,
            "COOPD_CACHE_DIR": daemon.cache,
            "COOPD_WARM": "none",
            "CUDA_HOME": os.environ.get("CUDA_HOME", ""),
        }
        settings = [f"--setenv={name}={value}" for name, value in variables.items()]
        daemon.command = [
            find_program("systemd-socket-activate"),
            "--listen",
            daemon.socket,
            *settings,
            daemon.command[0],
        ]
        daemon.start()

        heard = []
        while "READY=1" not in heard or heard.count("WATCHDOG=1") < 3:
            heard += manager.recv(4096).decode().splitlines()
        # Left open and unread, its short queue would fill and block the daemon.
        manager.close()
        assert build(daemon, "activated").cache == "compiled"


@pytest.mark.parametrize("scope", ["system", "user"])
def test_a_reload_needs_only_a_shell(start_daemon, scope, tmp_path):
    daemon = start_daemon("--toolkit", "none")
    pid = str(daemon.process.pid)
    words = shlex.split(" ".join(unit_values(f"{scope}/coopd.service", "ExecReload")))
    # Any other program, such as procps's kill, may be missing.
    assert Path(shutil.which(words[0])).samefile("/bin/sh")
    run(*(word.replace("${MAINPID}", pid) for word in words), env={"PATH": str(tmp_path)})
    wait_until(lambda: "reloaded" in daemon.log, "the reload", seconds=30)


def allowed_calls(names):
    for name in names:
        if name.startswith("@"):
            listed = run("systemd-analyze", "syscall-filter", name).splitlines()[1:]
            yield from allowed_calls(line.strip() for line in listed if line.strip() and "#" not in line)
        else:
            yield name


def test_it_compiles_and_confines_its_workers_under_the_units_system_call_filter(start_daemon, daemon):
    find_program("systemd-analyze")
    names = unit_values("system/coopd.service", "SystemCallFilter")
    assert names == unit_values("user/coopd.service", "SystemCallFilter")
    wrapper = [sys.executable, Path(__file__).with_name("confine.py"), ",".join(allowed_calls(names))]
    with Redis() as redis:
        confined = start_daemon(*redis.options, "--warm", "none", wrapper=wrapper).wait_ready()
        assert re.search(r"Seccomp:\s2", Path(f"/proc/{confined.process.pid}/status").read_text())
        assert confined.compile(SUM).cache == build(confined, "confined").cache == "compiled"
        assert confined.metric("coopd_pch_fallbacks_total") == 0
        sandboxes = [each.wait_ready().get("/v1/info").json["sandbox"] for each in (confined, daemon)]
        assert sandboxes[0] == sandboxes[1]
        confined.stop()
        assert len(redis.call("KEYS", "coopd:record:*")) == 2
