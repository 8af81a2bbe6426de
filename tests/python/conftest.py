import os
import sys
import zlib

import pytest
from support.daemon import BUILD, TORTURE

# The frontends are installed without bytecode, and take seconds to compile in each process that lacks it.
sys.dont_write_bytecode = False
os.environ["COOP_LIBRARY"] = str(BUILD / "libcoopclient.so.0")


NUMBAS = ["numba-cuda", "numba-cuda-mlir"]


def open_numba(request, monkeypatch):
    import frontends

    test = request.node.nodeid.replace(request.param, "")
    is_its_turn = request.param == NUMBAS[zlib.crc32(test.encode()) % 2]
    if request.node.get_closest_marker("either_numba") and not (is_its_turn or TORTURE or frontends.HAS_GPU):
        pytest.skip("the other Numba compiles it; both do on a GPU, and in `make torture`")
    return frontends.open_numba(request.param, monkeypatch.setattr)


@pytest.fixture
def client(daemon, tmp_path_factory, monkeypatch):
    """The default client, on the shared daemon."""
    import coopclient

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.delenv("COOP_ARCH", raising=False)
    with coopclient.Client(daemon.endpoint) as opened:
        coopclient.set_default_client(opened)
        yield opened
    coopclient.set_default_client(None)


@pytest.fixture(params=NUMBAS)
def numba(request, client, monkeypatch):
    return open_numba(request, monkeypatch)


@pytest.fixture(params=[*NUMBAS, "cutlass"])
def dsl(request, client, monkeypatch):
    """Each of the three compilers."""
    import frontends

    return frontends.Cute() if request.param == "cutlass" else open_numba(request, monkeypatch)


@pytest.fixture
def requests(client, monkeypatch):
    """The artifacts that the real daemon has answered with."""
    answers, real = [], client.compile
    monkeypatch.setattr(client, "compile", lambda *a, **k: answers.append(real(*a, **k)) or answers[-1])
    return answers
