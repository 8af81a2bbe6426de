"""Finding toolkits and GPUs, and choosing among them."""

import base64
import shutil
from pathlib import Path

import pytest
from support.cubin import symbols
from support.daemon import BUILD, CUB_SUM, OCTETS, SUM, wait_until
from support.processes import descendants
from support.requests import NAMED_SUM, SUM_KERNEL, link_request, nth, payload
from support.toolkits import CUDA, CUDA_12, copy_toolkit, edit_in_disguise


def test_a_linker_that_is_too_old_is_refused(start_daemon):
    reply = start_daemon("--toolkit", CUDA).post("/v1/compile", SUM | {"linker": "12.8"})
    assert (reply.status, reply.json["code"], reply.json["field"]) == (409, "linker_mismatch", "/linker")
    assert "12.8" in reply.json["detail"] and "13." in reply.json["detail"]


@pytest.mark.compiler_bound
def test_two_majors_in_one_daemon(start_daemon):
    daemon = start_daemon("--toolkit", CUDA, "--toolkit", CUDA_12, "--toolkit", CUDA)
    new, old = (toolchain["nvrtc"] for toolchain in daemon.get("/v1/info").json["toolchains"])
    assert (new[:3], old) == ("13.", "12.9")
    for linker, expected in [(None, new), ("13.99", new), ("12.9", old), ("12.10", old), ("12.9.86", old)]:
        assert daemon.post("/v1/plan", SUM | {"linker": linker}).json["toolchain"]["nvrtc"] == expected
    for linker in ("12.1", "11.8", "14.0"):
        assert daemon.post("/v1/compile", SUM | {"linker": linker}).status == 409
    assert daemon.post("/v1/plan", SUM | {"arch": "sm_70", "linker": old}).status == 200

    def link(producer, linker, **fields):
        bundle = NAMED_SUM | {"linker": producer}
        kernel = SUM_KERNEL.replace("#include <coop.h>", daemon.compile(bundle).json["header"])
        data = base64.b64encode(daemon.compile(bundle, OCTETS).body).decode()
        inputs = (kernel, {"name": "sum", "type": "ltoir", "data": data})
        return daemon.post("/v1/link", link_request(*inputs, linker=linker, **fields))

    for version in (old, new):
        reply = link(version, version)
        assert reply.json["toolchain"]["nvjitlink"] == version and "total" in symbols(payload(reply))
        assert link(version, version, options={"debug": True}).status == 200
    assert link(new, old).json["code"] == "link_failed"
    assert daemon.metric("coopd_pch_fallbacks_total") == 0


def test_the_callers_environment_comes_first(start_daemon, tmp_path):
    (tmp_path / "lib/python3.12").mkdir(parents=True)
    (tmp_path / "lib/python3.12/site-packages").symlink_to(CUDA_12)
    daemon = start_daemon(environment={"VIRTUAL_ENV": tmp_path, "CUDA_HOME": CUDA})
    toolchains = daemon.get("/v1/info").json["toolchains"]
    assert [(entry["nvrtc"][:2], entry["default"]) for entry in toolchains[:2]] == [
        ("12", True),
        ("13", False),
    ]


def test_without_a_toolkit_it_says_what_to_do_and_notices_when_that_is_done(start_daemon, tmp_path):
    daemon = start_daemon("--toolkit", tmp_path / "cuda").wait_ready()

    def says(words):
        reply = daemon.post("/v1/compile", CUB_SUM)
        assert (reply.status, reply.json["code"]) == (409, "no_compiler") and "pip install" in reply.json[
            "detail"
        ]
        return words in reply.json["detail"]

    assert says("cuda does not exist") and "pip install" in daemon.get("/v1/info").json["toolkit_help"]
    staged = copy_toolkit(tmp_path / "staged")
    (staged / "include/cccl").rename(tmp_path / "cccl")
    staged.rename(tmp_path / "cuda")
    wait_until(lambda: says("not CUB's headers"), "the second survey")
    (tmp_path / "cccl").rename(tmp_path / "cuda/include/cccl")
    wait_until(lambda: daemon.post("/v1/plan", CUB_SUM).status == 200, "the toolkit to be found")


@pytest.fixture
def bare(tmp_path):
    """A toolkit with no header at all."""
    toolkit = copy_toolkit(tmp_path / "bare")
    shutil.rmtree(toolkit / "include")
    return toolkit


def test_own_code_needs_no_headers(start_daemon, bare, daemon):
    """Not even where CUB's would be faster. The bytes are those that a whole toolkit makes."""
    alone = start_daemon("--toolkit", bare)
    assert alone.compile(SUM, OCTETS).body == daemon.compile(SUM, OCTETS).body
    assert "total" in symbols(payload(alone.post("/v1/link", link_request(SUM_KERNEL, **NAMED_SUM))))
    sort = SUM | {"op": "radix_sort", "with": ["end_bit"]}
    chosen = [each.post("/v1/plan", sort).json["primitives"][0]["implementation"] for each in (alone, daemon)]
    assert chosen == ["own", "cub"]
    problem = alone.post("/v1/compile", CUB_SUM).json
    assert (problem["code"], problem["field"]) == ("no_compiler", "/implementation")
    assert "pip install nvidia-cuda-cccl" in problem["detail"]


def test_a_toolkit_with_headers_goes_before_one_without(start_daemon, bare):
    daemon = start_daemon("--toolkit", bare, "--toolkit", CUDA)
    assert daemon.get("/v1/info").json["toolchains"][0]["path"] == str(CUDA)
    for linker in (None, "13.99"):
        assert daemon.post("/v1/plan", CUB_SUM | {"linker": linker}).status == 200


def test_a_broken_toolkit_does_not_hide_a_good_one(start_daemon, tmp_path):
    broken = copy_toolkit(tmp_path / "broken")
    (broken / "lib64/libnvrtc.so.13").unlink()
    (broken / "lib64/libnvrtc.so.13").write_text("half a download")
    info = start_daemon("--toolkit", broken, "--toolkit", CUDA).get("/v1/info").json
    assert [entry["path"] for entry in info["toolchains"]] == [str(CUDA)]
    assert "NVRTC does not load" in info["toolkit_help"]


@pytest.mark.compiler_bound
@pytest.mark.parametrize("change", ["edited", "replaced"])
def test_a_toolkit_that_changes_under_the_daemon(start_daemon, tmp_path, change):
    """Whatever is stored under a key is what the toolkit of that key makes."""
    old, new = copy_toolkit(tmp_path / "old"), copy_toolkit(tmp_path / "new")
    header = "include/cccl/cub/warp/specializations/warp_reduce_shfl.cuh"
    edit = ("shfl.sync.down.b32 r0|p", "shfl.sync.bfly.b32 r0|p")
    edit_in_disguise(new / header, *edit)
    request = CUB_SUM | {"format": "ptx"}
    truth = {}
    for toolkit in (old, new):
        reply = start_daemon("--toolkit", toolkit).compile(request, OCTETS)
        truth[reply.key] = reply.body
    assert len(set(truth.values())) == 2

    daemon = start_daemon("--toolkit", old)
    daemon.compile(nth(0) | {"format": "ptx", "implementation": "cub"})
    if change == "edited":
        edit_in_disguise(old / header, *edit)
    else:
        shutil.rmtree(old)
        new.rename(old)
    reply = daemon.compile(request, OCTETS)
    assert reply.body == truth[reply.key]
    daemon.compile(nth(0) | {"arch": "sm_80", "implementation": "cub"})
    reply = daemon.compile(request, OCTETS)
    assert (reply.key, reply.body) == list(truth.items())[1]


@pytest.mark.parametrize(
    ("gpus", "outcome"),
    [([8, 6, 8, 6], "sm_86"), ([8, 6, 9, 0], '"sm_86" or "sm_90"'), ([], "no device is detected")],
)
def test_native(start_daemon, tmp_path, gpus, outcome):
    shutil.copy(BUILD / "tests/fake_driver.so", tmp_path / "libcuda.so.1")
    (tmp_path / "libcuda.so.1.gpus").write_bytes(bytes(gpus))
    daemon = start_daemon("--warm", "none", environment={"LD_LIBRARY_PATH": tmp_path})
    info = daemon.get("/v1/info").json
    assert (len(info["gpus"]), info["driver"]) == (len(gpus) // 2, "13.1")
    for arch in (None, "Native"):
        reply = daemon.post("/v1/plan", SUM | {"arch": arch}).json
        assert outcome in reply.get("arch", reply.get("detail"))
    mapped = Path(f"/proc/{daemon.process.pid}/maps").read_text()
    assert "libcuda" not in mapped and "libnvrtc" not in mapped
    wait_until(lambda: not descendants(daemon.process.pid), "the scouts to end")
