"""The package without a frontend."""

import multiprocessing
import os
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import coopclient as coop
import numpy as np
import pytest
from coopclient import _environment
from frontends import HAS_GPU
from processes import run_python
from support.clients import User
from support.daemon import OCTETS, SUM

# Python is not built with the sanitizers, so it cannot load a library that is.
pytestmark = pytest.mark.compiler_bound


def test_an_artifact_has_the_daemons_bytes_and_describes_them(client, daemon):
    artifact = coop.compile(SUM)
    assert artifact.data == daemon.compile(SUM, OCTETS).body == client.fetch(artifact.key).data
    assert (artifact.format, artifact.arch, artifact.endpoint) == ("ltoir", "sm_90", daemon.endpoint)
    (function,) = artifact.primitives
    assert function.params == (
        coop.Param("items", "float32", True, "in", 1),
        coop.Param("result", "float32", True, "out", 1),
    )
    assert function.declaration in artifact.header
    assert 0 < function.storage.size <= artifact.shared_bytes


def test_a_plan_has_symbols_and_source_but_no_code(client):
    plan = coop.plan(SUM)
    assert plan.symbols == coop.compile(SUM).symbols
    assert plan.symbols[0] in plan.source
    assert (plan.data, plan.shared_bytes, plan.primitives[0].storage.size) == (b"", None, None)
    with pytest.raises(coop.Error, match="no code"):
        plan.save()


def test_only_a_look_back_has_a_state_to_size(client):
    prefix, total = coop.plan(["grid_prefix", "sum"], arch="sm_90", dtype="int32", block_dim=128).primitives
    assert (prefix.state_bytes(0), prefix.state_bytes(1000)) == (256, 256 + 1000 * 128)
    with pytest.raises(coop.Error, match="reduce keeps no state"):
        total.state_bytes(1)


def test_python_spellings_give_one_key(client):
    from numba import float32

    key = coop.plan(
        "load", arch="sm_90", dtype="float32", block_dim=128, **{"with": ["offset", "valid_items"]}
    ).key
    for dtype, block_dim in (
        (np.float32, np.int64(128)),
        (np.dtype("f4"), (128, 1)),
        (float32, np.array([128])),
    ):
        primitives = ({"op": "load", "with_": {"valid_items", "offset"}} for _ in range(1))
        assert coop.plan(primitives, arch=90, dtype=dtype, block_dim=block_dim, group=None).key == key


def test_a_structured_dtype_is_opaque(client):
    pair = np.dtype([("a", np.float64), ("b", np.int8)], align=True)
    (function,) = coop.plan("load", arch="sm_90", dtype=pair, block_dim=32).primitives
    assert function.request["dtype"] == {"size": 16, "align": 8}


@pytest.mark.parametrize("dtype", [int, float, np.dtype(">i4"), object()])
def test_an_ambiguous_or_foreign_dtype_is_refused(client, dtype):
    with pytest.raises(coop.RequestError) as caught:
        coop.plan(SUM, dtype=dtype)
    assert caught.value.field == "/dtype"
    assert pickle.loads(pickle.dumps(caught.value)).field == "/dtype"


def test_the_linker_of_this_process_is_sent(client, monkeypatch):
    from cuda.bindings import nvjitlink

    assert coop.linker_version() == "{}.{}".format(*nvjitlink.version())
    monkeypatch.setattr("coopclient._request.linker_version", lambda: "11.8")
    with pytest.raises(coop.ToolchainError, match=r"11\.8"):
        coop.compile(SUM)
    assert coop.compile(SUM, linker=None).data


def test_the_architecture_is_the_gpus_or_must_be_given(client, monkeypatch):
    if HAS_GPU:
        from cuda.core import Device

        assert coop.plan(SUM, arch=None).arch == f"sm_{Device().arch}"
    else:
        with pytest.raises(coop.RequestError, match='no GPU; pass the target, as in arch="sm_90"'):
            coop.plan(SUM, arch=None)
    monkeypatch.setenv("COOP_ARCH", "8.6")
    assert coop.plan(SUM, arch=None).arch == "sm_86"


def test_link_takes_text_and_files_and_reports_the_callers_lines(client, tmp_path):
    (tmp_path / "scale.CUH").write_text("#define SCALE 2\n")
    source = """
        #include <coop.h>
        #include "scale.CUH"
        extern "C" __global__ void k(float* p) { float x = SCALE; total(&x, p); }
    """
    inputs = [coop.Input("k.cu", source), coop.Input.read(tmp_path / "scale.CUH")]
    assert coop.link(inputs, SUM, symbol="total").data.startswith(b"\x7fELF")
    with pytest.raises(coop.CompileError, match=r"kernel\.cu\(2\).*missing"):
        coop.link("\n__global__ void k() { missing(); }", arch="sm_90")
    with pytest.raises(coop.RequestError, match=r"cannot tell what 'k\.txt' holds"):
        coop.link(coop.Input("k.txt", source), SUM)
    with pytest.raises(coop.RequestError, match="NUL"):
        coop.link(coop.Input("k\0.cu", source), SUM)


def test_saving_gives_one_path_and_mends_a_damaged_file(client, tmp_path):
    artifact = coop.compile(SUM)
    path = artifact.save(tmp_path / "new")
    path.write_bytes(b"damaged")
    assert coop.compile(SUM).save(tmp_path / "new") == path
    assert path.read_bytes() == artifact.data
    assert list(path.parent.iterdir()) == [path]


def _key(_=None):
    return coop.compile(SUM).key


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_forks_share_a_client(client):
    key = _key()
    with multiprocessing.get_context("fork").Pool(2) as forks, ThreadPoolExecutor(4) as threads:
        assert set(forks.map(_key, range(20))) | set(threads.map(_key, range(40))) == {key}


def test_the_daemon_is_described_stopped_and_then_unavailable(start_daemon):
    daemon = start_daemon("--toolkit", "none")
    with coop.Client(daemon.endpoint, timeout=30.5) as client:
        assert client.info()["pid"] == daemon.process.pid
        assert "radix_sort" in str(client.catalogue())
        client.stop()
        assert daemon.process.wait(60) == 0
        with pytest.raises(coop.UnavailableError):
            client.info()
    with pytest.raises(coop.Error, match="closed"):
        client.info()


def test_only_complete_toolkits_of_the_environment_are_offered(tmp_path, monkeypatch):
    layouts = {
        "thirteen": ["nvidia/cu13/lib/libnvrtc.so.13", "nvidia/cu13/include/cccl/cub"],
        "twelve": ["nvidia/cuda_nvrtc/lib/libnvrtc.so.12", "nvidia/cuda_cccl/include/cub"],
        "conda": ["lib/libnvrtc.so.13", "conda-meta/cuda-cccl_linux-64-13.0.json"],
        "headerless": ["nvidia/cu13/lib/libnvrtc.so.13"],
    }
    for name, files in layouts.items():
        for file in files:
            (tmp_path / name / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / file).touch()
    with monkeypatch.context() as patch:
        patch.delenv("COOPD_TOOLKIT", raising=False)
        patch.setattr("sys.path", [str(tmp_path / name) for name in ("headerless", "thirteen", "twelve")])
        patch.setattr("sys.prefix", str(tmp_path / "conda"))
        found = _environment.toolkit_setting()
    assert found.split(",") == [str(tmp_path / name) for name in ("thirteen", "twelve", "conda")]


def test_code_is_saved_where_no_cache_can_be_written(client, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file/cache"))
    primitive = coop.declare("sum", dtype=np.int32, block_dim=32, arch="sm_90")
    assert Path(primitive.files[0]).read_bytes() == primitive.artifact.data
    with pytest.raises(NotADirectoryError):
        primitive.artifact.save(tmp_path / "file/named")


INTERRUPTED = """
import coopclient as coop, os, signal, threading
client = coop.default_client()
client.info()
os.kill({pid}, signal.SIGSTOP)
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    client.{call}
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.parametrize("call", ["compile('sum', dtype='int32', block_dim=32, arch='sm_90')", "info()"])
def test_ctrl_c_ends_a_call_to_a_daemon_that_is_stopped(start_daemon, call):
    daemon = start_daemon()
    pid = daemon.get("/v1/info").json["pid"]
    script = (
        "import signal; signal.signal(2, signal.default_int_handler); signal.alarm(60)"
        + INTERRUPTED.format(pid=pid, call=call)
    )
    try:
        assert run_python(daemon, "-c", script).stdout == "interrupted\n"
    finally:
        os.kill(pid, signal.SIGCONT)


def test_a_client_keeps_the_settings_that_it_was_made_with(monkeypatch):
    with User() as user:
        for name in ("XDG_RUNTIME_DIR", "XDG_CACHE_HOME", "COOP_NODE"):
            monkeypatch.setenv(name, user.environment[name])
        first = coop.Client("auto", toolkit="none")
        monkeypatch.setenv("COOPD_CACHE_SIZE", "0")
        second = coop.Client("auto", toolkit="none")
        assert [len(client.info()["tiers"]) for client in (first, second)] == [2, 1]
