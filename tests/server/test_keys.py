"""Equal requests have one key and one set of bytes; all that changes the bytes changes the key."""

import json
import shutil
import subprocess

import pytest
from support.daemon import BUILD, CUB_SUM, OCTETS, RECORD, ROOT, SUM
from support.requests import NAMED_SUM, SUM_KERNEL, compiles, link_request, nth
from support.toolkits import CUDA, copy_toolkit, edit_in_disguise

PRETTY = json.dumps(SUM, indent=2)


def key_of(daemon, body):
    reply = daemon.post("/v1/plan", body)
    assert reply.status == 200, reply.body
    return reply.json["key"]


@pytest.mark.parametrize(
    "body",
    [
        b"\xef\xbb\xbf" + PRETTY.encode(),
        PRETTY.replace("\n", "\r\n") + "\r\n",
        PRETTY.replace("  ", "\t"),
        dict(reversed(SUM.items())),
        *(SUM | {"arch": arch} for arch in ("SM_90", "sm90", "compute_90", "90", "9.0", 90, 9.0, " sm_90 ")),
        *(SUM | {"block_dim": size} for size in (128.0, "128", [128], [128, 1, 1])),
        SUM | {"op": "Reduce", "operator": "SUM", "dtype": "f32"},
        SUM | {"format": "LTOIR", "abi": "c", "lineinfo": False, "items_per_thread": 1, "with": []},
        SUM | {"format": None, "linker": None, "symbol": None},
        SUM | {"implementation": "AUTO", "checks": "trap"},
        SUM | {"linker": "13.9"},
        {"arch": "sm_90", "dtype": "float32", "block_dim": 128, "primitives": [{"op": "sum"}]},
    ],
)
def test_spellings_share_a_key(daemon, body):
    assert key_of(daemon, body) == key_of(daemon, SUM)


def test_targets_do_not(daemon):
    changes = [{"arch": arch} for arch in ("sm_89", "sm_86", "sm_120", "sm_120a", "sm_120f")]
    changes += [{}, {"format": "ptx"}, {"lineinfo": True}, {"abi": "numba"}, {"symbol": "mine"}]
    changes += [{"format": "source"}, {"implementation": "cub"}, {"checks": "explain"}]
    assert len({key_of(daemon, SUM | change) for change in changes}) == len(changes)


@pytest.mark.compiler_bound
@pytest.mark.parametrize("arch", ["sm_89", "sm_86", "sm_120", "sm_120a"])
def test_each_target_links_for_itself(daemon, arch):
    reply = daemon.post(
        "/v1/link", link_request(SUM_KERNEL, **NAMED_SUM | {"arch": arch, "format": "ptx"}), RECORD
    )
    assert f".target {arch}\n".encode() in reply.body


def test_a_restart_compiles_nothing_again(start_daemon):
    daemon = start_daemon()
    first = daemon.compile(SUM, RECORD)
    daemon.restart()
    again = daemon.compile(dict(reversed(SUM.items())) | {"items_per_thread": 1}, RECORD)
    assert (again.cache, again.body, compiles(daemon)) == ("disk", first.body, 0)


@pytest.mark.compiler_bound
def test_any_daemon_makes_the_same_bytes(start_daemon, tmp_path):
    """Whatever its toolkit's path and layout, its history, and whether it has a PCH."""
    prefix = copy_toolkit(tmp_path / "a [conda] prefix", "lib", "targets/x86_64-linux/include")
    here, there, without_pch = start_daemon(), start_daemon("--toolkit", prefix), start_daemon(start=False)
    without_pch.tmpdir.rmdir()
    without_pch.start()
    there.compile(nth(1))
    requests = [
        ("/v1/compile", each | change)
        for each in (SUM, CUB_SUM)
        for change in ({}, {"lineinfo": True}, {"format": "ptx"})
    ]
    for path, body in [*requests, ("/v1/link", link_request(SUM_KERNEL, **NAMED_SUM))]:
        replies = [daemon.post(path, body, RECORD) for daemon in (here, there, without_pch)]
        assert [reply.cache for reply in replies] == ["compiled"] * 3
        assert len({reply.body for reply in replies}) == 1, body
    assert without_pch.metric("coopd_pch_fallbacks_total") == 3 and "TMPDIR" in without_pch.log
    assert here.metric("coopd_pch_fallbacks_total") == 0


def test_an_edited_header_gives_a_new_key_to_what_includes_it(start_daemon, tmp_path):
    toolkit = copy_toolkit(tmp_path / "cuda")
    daemon = start_daemon("--toolkit", toolkit)
    own, on_cub = key_of(daemon, SUM), key_of(daemon, CUB_SUM)
    edit_in_disguise(toolkit / "include/cccl/cub/block/block_reduce.cuh", "Copyright", "COPYRIGHT")
    daemon.restart()
    assert key_of(daemon, SUM) == own and key_of(daemon, CUB_SUM) != on_cub


def test_the_clock_does_not_reach_a_payload(daemon):
    text = '#ifdef __DATE__\nextern "C" { __device__ char when[] = __DATE__ " __TIME__ " __TIME__; }\n#endif'
    assert b"Jan  1 1970 __TIME__ 00:00:00" in daemon.post("/v1/link", link_request(text), OCTETS).body


def test_what_the_manifest_says_of_the_toolkit_is_in_the_key(daemon, start_daemon, tmp_path):
    (tmp_path / "lib").mkdir()
    for library in {path.name: path for path in CUDA.glob("lib*/libnvrtc*.so.*")}.values():
        (tmp_path / "lib" / library.name).symlink_to(library)
    bare = start_daemon("--toolkit", tmp_path).post("/v1/plan", SUM).json
    assert bare["toolchain"]["cccl"] == "none" and bare["key"] != key_of(daemon, SUM)


@pytest.mark.compiler_bound
def test_a_change_to_the_daemons_own_code_gives_new_keys(daemon, start_daemon, tmp_path):
    for folder in ("server", "proto"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for folder in ("obj/server", "obj/proto", "obj/build", "generated"):
        shutil.copytree(BUILD / folder, tmp_path / "build" / folder)
    edited = tmp_path / "server/primitives/manifest.c"
    edited.write_text(edited.read_text().replace('"shared_bytes"', '"renamed"'))
    subprocess.run(["make", "-s", "-f", ROOT / "Makefile", "build/coopd"], cwd=tmp_path, check=True)
    rebuilt = start_daemon(program=tmp_path / "build/coopd")
    assert "renamed" in rebuilt.compile(SUM).json
    for path, body in [("/v1/compile", SUM), ("/v1/link", link_request(""))]:
        assert rebuilt.post(path, body).key != daemon.post(path, body).key
