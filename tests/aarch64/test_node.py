"""On an emulated machine with 64 KiB pages, as a GH200 has, and with a kernel that can confine a worker."""

import hashlib
import json
import re
import sys

import pytest
from aarch64.emulators import WORK, boot, start_on
from support.daemon import CUB_SUM
from support.packaging import run
from support.requests import NAMED_SUM, SUM_KERNEL, link_request, payload

pytestmark = pytest.mark.xdist_group("aarch64-node")

SCRIPT = """
export CK_TIMEOUT_MULTIPLIER=100 COOPD_COMPILE_TIMEOUT=10m PYTHONDONTWRITEBYTECODE=1
# test_sandbox needs a checkout that it may write to.
busybox cp -r /srv/proto /srv/Makefile /tmp
(cd /tmp && for suite in /opt/build/tests/test_*; do $suite || true; done) >suites
PYTHONPATH=/mnt/site:/opt/parts/aarch64/cu13 python3 job.py
"""

WITH_A_HEADER = "#include <cuda_fp16.h>\n" + SUM_KERNEL
NAMED_CUB_SUM = CUB_SUM | {"symbol": "block_sum"}
# No daemon runs yet, so the package starts its own.
JOB = f"""
import ctypes, hashlib, json, os, coopclient as coop
from coopclient import _library

def digest(artifact):
    return hashlib.sha256(artifact.data).hexdigest()

def link(source, request):
    return coop.link(coop.Input("kernel.cu", source), **request)

client = coop.default_client()
result = {{
    "page": os.sysconf("SC_PAGE_SIZE"),
    "extension": coop._launch.kernel.extension().describe(1.5)[0],
    "cubins": [digest(link({WITH_A_HEADER!r}, each)) for each in {(NAMED_SUM, NAMED_CUB_SUM)!r}],
    "info": client.info(),
    "metrics": ctypes.string_at(_library.make("coop_get", client._open(), b"/metrics")).decode(),
}}
client.stop()
json.dump(result, open("result.json", "w"))
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """The machine's folder, once it has run the script."""
    folder = tmp_path_factory.mktemp("node")
    (wheel,) = WORK.glob("wheels/*.whl")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--no-deps"]
    run(*pip, "--platform", "linux_aarch64", "--target", folder / "site", wheel)
    (folder / "script").write_text(SCRIPT)
    (folder / "job.py").write_text(JOB)
    console = boot(folder)
    assert (folder / "finished").exists(), console
    return folder


@pytest.fixture
def result(home):
    return json.loads((home / "result.json").read_text())


def test_the_check_suites_pass(home):
    said = (home / "suites").read_text()
    passed = re.findall(r"suite\(s\): (\w+)\n100%", said)
    assert sorted(passed) == sorted(path.name for path in WORK.glob("build/tests/test_*")), said
    assert "test_sandbox" in passed and "skipped" not in said


def test_the_wheel_loads_and_starts_a_daemon_that_confines_its_workers(result):
    assert (result["page"], result["extension"]) == (64 << 10, 3)
    assert result["info"]["sandbox"]["enforced"]
    assert [each["cpu"] for each in result["info"]["toolchains"]] == ["aarch64"]


def test_cub_gets_its_precompiled_header(result):
    assert "\ncoopd_pch_fallbacks_total 0\n" in result["metrics"]


def test_it_makes_what_an_x86_machine_makes(result):
    def digest(reply):
        return hashlib.sha256(payload(reply)).hexdigest()

    with start_on("x86_64", "cu13") as x86:
        links = [link_request(WITH_A_HEADER, **each) for each in (NAMED_SUM, NAMED_CUB_SUM)]
        assert result["cubins"] == [digest(x86.post("/v1/link", each)) for each in links]
