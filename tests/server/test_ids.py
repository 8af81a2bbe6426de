"""The ids of builds and toolkits say whether two daemons share keys."""

import os
import shutil

import pytest
from support.daemon import BUILD, CUB_SUM, ROOT, SUM, wait_until
from support.packaging import run
from support.requests import NAMED_SUM, SUM_KERNEL, link_request
from support.toolkits import CUDA, CUDA_12, copy_toolkit


def ids_of(daemon):
    info = daemon.get("/v1/info").json
    return info["build"], info["toolchains"][0]["id"]


def keys_of(daemon):
    return [daemon.post("/v1/plan", body).json["key"] for body in (SUM, CUB_SUM)]


def test_the_ids_are_the_same_wherever_they_are_shown(daemon):
    build, toolkit = ids_of(daemon)
    version = daemon.get("/v1/info").json["version"]
    assert run(BUILD / "coopd", "--version") == f"coopd {version} (build {build})\n"
    assert daemon.metric("coopd_build_info", version=version, build=build) == 1
    assert daemon.metric("coopd_toolkit_info", toolkit=toolkit, cpu=os.uname().machine, default="true") == 1
    status = run(BUILD / "coopctl", "status", "--endpoint", daemon.endpoint)
    assert f"(build {build})" in status and f"id {toolkit}" in status


def test_another_build_has_another_id_and_other_keys(daemon, start_daemon):
    other = start_daemon(program=BUILD / "tests/coopd-sample")
    assert ids_of(other)[0] != ids_of(daemon)[0] and ids_of(other)[1] == ids_of(daemon)[1]
    assert not set(keys_of(other)) & set(keys_of(daemon))


def test_the_digest_of_the_sources_follows_their_contents_and_not_their_place(tmp_path):
    sources = ["server/options.c", "server/service/ids.c"]
    for source in sources:
        (tmp_path / source).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / source, tmp_path / source)
    command = ["sh", ROOT / "server/service/digest-sources.sh", *sources]
    assert run(*command, cwd=tmp_path) == run(*command, cwd=ROOT)
    (tmp_path / sources[1]).write_text("edited")
    assert run(*command, cwd=tmp_path) != run(*command, cwd=ROOT)


@pytest.mark.compiler_bound
def test_a_toolkits_id_changes_when_its_keys_do(daemon, start_daemon, tmp_path):
    copy = copy_toolkit(tmp_path / "copy")
    same = start_daemon("--toolkit", copy)
    assert (ids_of(same), keys_of(same)) == (ids_of(daemon), keys_of(daemon))
    link = link_request(SUM_KERNEL, **NAMED_SUM)
    assert same.post("/v1/link", link).key == daemon.post("/v1/link", link).key is not None

    for library in copy.glob("lib64/libnvJitLink*"):
        library.unlink()
    without_linker = ids_of(start_daemon("--toolkit", copy))[1]
    with open(copy / "include/cccl/cub/version.cuh", "a") as header:
        header.write("// edited\n")
    edited, older = start_daemon("--toolkit", copy), start_daemon("--toolkit", CUDA_12)
    assert len({without_linker, *(ids_of(each)[1] for each in (daemon, edited, older))}) == 4
    assert len({keys_of(each)[1] for each in (daemon, edited, older)}) == 3


def test_scrapes_alone_bring_the_toolkits_and_copies_are_one_series(start_daemon, tmp_path):
    toolkits = [CUDA, copy_toolkit(tmp_path / "copy"), CUDA_12]
    daemon = start_daemon("--warm", "none", *(f"--toolkit={each}" for each in toolkits))
    wait_until(lambda: b"coopd_toolkit_info{" in daemon.get("/metrics").body, "the toolkits")
    assert [daemon.metric("coopd_toolkit_info", default=each) for each in ("true", "false")] == [1, 1]
    assert len(daemon.get("/v1/info").json["toolchains"]) == 3
