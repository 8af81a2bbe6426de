"""A full TMPDIR, a small cgroup, a driver that comes late, and an upgrade under the daemon's feet."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support.daemon import BUILD, CUB_SUM, RECORD, ROOT, SUM, wait_until
from support.mounts import with_tmpfs
from support.processes import zygotes
from support.requests import NAMED_SUM, SUM_KERNEL, link_request, nth

MIB = 1 << 20


def on_tmpfs(start_daemon, size, then="true"):
    daemon = start_daemon(start=False)
    daemon.command[:0] = with_tmpfs(daemon.tmpdir, size, then)
    daemon.start()
    return daemon


@pytest.mark.compiler_bound
@pytest.mark.parametrize(("size", "then"), [("4k", "echo >full"), ("2m", "true"), ("16m", "true")])
def test_little_room_in_tmpdir_changes_no_byte(daemon, start_daemon, size, then):
    cramped = on_tmpfs(start_daemon, size, then)
    assert cramped.compile(CUB_SUM, RECORD).body == daemon.compile(CUB_SUM, RECORD).body
    assert cramped.metric("coopd_pch_fallbacks_total") == 1 and "slow" in cramped.log


@pytest.mark.compiler_bound
@pytest.mark.parametrize("left", [0, MIB])
def test_nor_does_a_tmpdir_that_fills_later(daemon, start_daemon, left):
    cramped = on_tmpfs(start_daemon, "256m")
    cramped.compile(nth(0) | {"implementation": "cub"})
    inside = f"/proc/{cramped.process.pid}/root{cramped.tmpdir}"
    with open(f"{inside}/filler", "wb") as filler:
        os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(inside).free - left)
    assert cramped.compile(CUB_SUM, RECORD).body == daemon.compile(CUB_SUM, RECORD).body


def test_the_log_names_the_signal_that_ended_a_zygote(start_daemon):
    daemon = start_daemon()
    daemon.compile(SUM)
    os.kill(zygotes(daemon)[0], signal.SIGXCPU)
    wait_until(lambda: "ended by SIGXCPU" in daemon.log, "the log to name it", 20)


def in_cgroup(start_daemon, file, limit, *options):
    wrapper = with_tmpfs("/sys/fs/cgroup", "64k", f"mkdir memory && echo {limit} >{file}")
    daemon = start_daemon("--toolkit", "none", *options, wrapper=wrapper)
    info = daemon.get("/v1/info").json
    return (
        info["workers"],
        info["limits"]["compile_memory_bytes"],
        info["tiers"][0]["limit_bytes"],
        daemon.log,
    )


@pytest.mark.parametrize(
    ("line", "file"), [("0::", "memory.max"), (":memory:", "memory/memory.limit_in_bytes")]
)
def test_jobs_share_the_cgroups_memory(start_daemon, line, file):
    if line not in Path("/proc/self/cgroup").read_text():
        pytest.skip("this kernel does not use that version of cgroups")
    workers, each, tier, log = in_cgroup(start_daemon, file, 4096 * MIB, "--workers", "4")
    assert (
        workers == 4 and each >= 512 * MIB and workers * each + tier < 3500 * MIB and "cgroup's 4096" in log
    )
    workers, each, tier, _ = in_cgroup(start_daemon, file, 512 * MIB)
    assert (workers, each, tier) == (1, 256 * MIB, 64 * MIB)
    assert in_cgroup(start_daemon, file, 4096 * MIB, "--compile-memory", "2G")[:2] == (1, 2048 * MIB)
    *kept, _, log = in_cgroup(start_daemon, file, 4096 * MIB, "--workers", "4", "--compile-memory", "4G")
    assert kept == [4, 4096 * MIB] and "may get the daemon killed" in log
    assert in_cgroup(start_daemon, file, "max", "--workers", "4")[:3] == (4, 4096 * MIB, 256 * MIB)


@pytest.mark.parametrize(
    ("line", "folder", "quota", "is_limited"),
    [
        ("0::/job/step", "job", "echo 50000 100000 >cpu.max", True),
        ("4:cpu,cpuacct:/job/step", "cpu/job", "echo 50000 >cpu.cfs_quota_us", True),
        ("4:cpu,cpuacct:/outside", "cpu,cpuacct", "echo 100000 >cpu.cfs_quota_us", True),
        ("4:cpu:/job", "cpu/job", "echo -1 >cpu.cfs_quota_us", False),
        ("4:cpuset:/job", "cpu/job", "echo 50000 >cpu.cfs_quota_us", False),
    ],
)
def test_the_cgroups_quota_limits_the_workers(start_daemon, line, folder, quota, is_limited):
    groups = f"echo {line} >groups && mount --bind groups /proc/$$/cgroup"
    files = f"mkdir -p {folder} && cd {folder} && echo 100000 >cpu.cfs_period_us && {quota}"
    wrapper = with_tmpfs("/sys/fs/cgroup", "64k", f"{groups} && {files}")
    workers = start_daemon("--toolkit", "none", wrapper=wrapper).get("/v1/info").json["workers"]
    assert workers == (1 if is_limited else len(os.sched_getaffinity(0)))


def test_a_driver_that_is_loaded_later_is_found(start_daemon, tmp_path):
    shutil.copy(BUILD / "tests/fake_driver.so", tmp_path / "libcuda.so.1")
    daemon = start_daemon("--warm", "none", environment={"LD_LIBRARY_PATH": tmp_path})
    native = SUM | {"arch": "native"}
    assert daemon.post("/v1/plan", native).status == 422
    (tmp_path / "libcuda.so.1.gpus").write_bytes(bytes([8, 6]))
    assert wait_until(lambda: daemon.post("/v1/plan", native).json.get("arch"), "the GPU", 20) == "sm_86"
    assert [gpu["arch"] for gpu in daemon.get("/v1/info").json["gpus"]] == ["sm_86"]


@pytest.mark.compiler_bound
def test_workers_start_after_the_daemons_files_are_gone(start_daemon, tmp_path):
    """pip moves a package aside, and then deletes it. Here one library is to be had only from the package."""
    package = tmp_path / "package"
    (package / "bin").mkdir(parents=True)
    (package / "lib").mkdir()
    library = package / "lib/libprivate.so"
    subprocess.run(
        ["cc", "-shared", "-xc", "/dev/null", "-Wl,-soname,libprivate.so", "-o", library], check=True
    )
    flags = f"LDFLAGS=-Wl,-rpath,\\$$ORIGIN/../lib,--push-state,--no-as-needed,{library},--pop-state"
    shutil.copytree(
        BUILD / "obj", package / "bin/obj", ignore=shutil.ignore_patterns("client*", "tests", "proto")
    )
    archives = [f"--old-file={package}/bin/obj/{name}" for name in ("server.a", "server/main.o")]
    build = ["make", "-s", f"BUILD={package}/bin", flags, *archives, package / "bin/coopd"]
    subprocess.run(build, cwd=ROOT, check=True)

    daemon = start_daemon("--warm", "none", program=package / "bin/coopd")
    assert "libprivate" in Path(f"/proc/{daemon.process.pid}/maps").read_text()
    daemon.get("/v1/info")
    shutil.rmtree(package.rename(tmp_path / "~ackage"))
    assert daemon.post("/v1/link", link_request(SUM_KERNEL, **NAMED_SUM)).status == 200
