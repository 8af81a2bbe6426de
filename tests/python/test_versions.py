"""Frontends outside the table of tested versions. A folder early on the path states the version."""

import json
import os
import re
import uuid

import pytest
from coopclient import _versions
from coopclient._numba import naming
from coopclient._tested import TESTED
from processes import run_python
from support.daemon import ROOT

pytestmark = pytest.mark.compiler_bound

TWO_STORED_KERNELS = """
import json, warnings
import numpy as np

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    from numba import cuda
    import coopclient as coop
    import frontends

    def kernel(data):
        data[0] = coop.sum(coop.this_block(), data[0]) + {salt}

    numba = frontends.open_numba("numba-cuda", setattr)
    kernels = [coop.jit(kernel, cache=True) for _ in range(2)]
    for each in kernels:
        assert numba.build(each, 32, np.ones(1, np.int64))
said = [str(each.message) for each in caught if each.category.__module__.startswith("coopclient")]
print(json.dumps([said, kernels[1].cache_hits]))
"""
REGISTER = """
import sys
import coopclient as coop
sys.modules["cutlass"] = type(sys)("cutlass")
try:
    coop.register("cutlass")
except coop.Error as error:
    print(error.code, error)
"""


@pytest.fixture
def stating(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")]))
    return lambda package, version: (tmp_path / f"{package}-{version}.dist-info").mkdir()


def test_the_tests_run_on_versions_of_the_table():
    pinned = dict(
        re.findall(r"^([\w-]+)\S*==(\S+)", (ROOT / "tests/python/requirements.txt").read_text(), re.M)
    )
    for frontend in TESTED.keys() - {"torch"}:
        assert all(pinned.keys() & each.names for each in TESTED[frontend]) and _versions.is_tested(frontend)


def test_the_manual_gives_the_table():
    manual = (ROOT / "docs/python.md").read_text()
    for frontend, packages in TESTED.items():
        (row,) = re.findall(rf"^\| `{frontend}-cu13` .*", manual, re.M)
        assert all(f"{each.oldest} to below {each.below}" in row for each in packages), row


@pytest.mark.parametrize(
    ("version", "verdict"),
    [
        ("2.9.1", "too old"),
        ("2.11.0+cu130", None),
        ("2.11.0a0", None),
        ("2.12.0.dev1", "too new"),
        ("10.0", "too new"),
    ],
)
def test_versions_are_compared_as_numbers(monkeypatch, version, verdict):
    monkeypatch.setattr(_versions, "installed", lambda: {"torch": version})
    said = str(_versions.failure("torch", "why"))
    assert f"torch {version} is {verdict}" in said if verdict else "has a tested version" in said


@pytest.mark.parametrize("version", [None, "0.69.0"])
def test_an_untested_compiler_is_named_once_and_nothing_of_it_is_stored(daemon, stating, tmp_path, version):
    if version:
        stating("numba", version)
    (script := tmp_path / "job.py").write_text(TWO_STORED_KERNELS.format(salt=uuid.uuid4().int % 2**40))
    said, hits = json.loads(run_python(daemon, script).stdout.splitlines()[-1])
    assert (len(said), hits) == ((1, 0) if version else (0, 1)), said
    assert all("numba 0.69.0 is too new" in each and "not stored" in each for each in said)


@pytest.mark.parametrize(("version", "verdict"), [("4.2.1", "too old"), ("5.0.0", "too new")])
def test_a_frontend_that_lacks_a_part_is_called_too_old_or_too_new(
    daemon, stating, tmp_path, version, verdict
):
    stating("nvidia_cutlass_dsl", version)
    said = run_python(daemon, "-c", REGISTER).stdout
    assert (
        said.startswith(f"no_frontend nvidia-cutlass-dsl {version} is {verdict}") and "[cutlass-cu13]" in said
    )


def test_a_name_covers_a_toolkit_whose_files_state_no_minor_version(monkeypatch, tmp_path):
    monkeypatch.setattr(naming, "installed", dict)
    monkeypatch.setattr(naming.sys, "prefix", str(tmp_path))
    (tmp_path / "lib").mkdir()
    seen = set()
    for contents in (b"one", b"another"):
        (tmp_path / "lib/libnvJitLink.so.13").write_bytes(contents)
        seen.add(naming._toolkit())
    assert len(seen) == 2
