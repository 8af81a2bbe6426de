"""`coop.jit(cache=True)`: a stored kernel is the one that a compile would give, and is compiled once."""

import collections
import enum
import json
import random
import shutil
import subprocess
import types
import uuid
import warnings

import coopclient as coop
import numpy as np
import pytest
from frontends import HAS_GPU, ran
from processes import python_environment, run_python
from support.cubin import sections
from support.daemon import BUILD, ROOT, TORTURE, free_port

pytestmark = [pytest.mark.compiler_bound, pytest.mark.filterwarnings("error::coopclient.KernelWarning")]

KERNEL = """
@cuda.jit(device=True, inline="never")
def helper(value):
    return value * IN_HELPER + {helper}

def combine(a, b):
    return a {operator} b

def make(closed):
    @coop.jit(cache=CACHE, **OPTIONS)
    def kernel(data, n, pair):
        "{salt}"
        items = coop.ThreadData(n + SHAPE.extra + combine.extra, np.int32)
        for i in range(len(items)):
            items[i] = helper(data[1]) + GLOBAL + closed + settings.inner.SIZE
            items[i] += TABLE[1] + Colour.RED.value + pair.a + {body}
        data[0] = coop.reduce(coop.this_block(), items, binary_op=combine, temp_storage=SCRATCH)
    return kernel
"""
START = {"helper": 0, "operator": "+", "body": 0, "closed": 0, "size": 0, "red": 0, "n": 2, "block": 32}
START |= {"dtype": "i4", "fields": "a b", "step": 1, "in_class": 0, "on_function": 0}


class Variant:
    """Each is a kernel made anew, as in another process. Those with one `salt` can share records."""

    def __init__(self, numba, salt, **changes):
        given = self.given = START | changes
        settings = types.ModuleType("settings")
        settings.inner = types.ModuleType("settings.inner")
        settings.inner.SIZE = given["size"]
        shape = type("Shape", (collections.namedtuple("Base", "rows"),), {"extra": given["in_class"]})
        self.scope = {"cuda": numba.cuda, "coop": coop, "np": np, "settings": settings, "__name__": "kernels"}
        self.scope |= {"IN_HELPER": 1, "GLOBAL": 0, "TABLE": np.zeros(2, np.int32), "SHAPE": shape(1)}
        self.scope |= {"CACHE": True, "OPTIONS": {}, "SCRATCH": coop.TempStorage()}
        self.scope |= {"Colour": enum.IntEnum("Colour", {"RED": given["red"]})} | changes
        exec(KERNEL.format(salt=salt, **given), self.scope)
        self.scope["combine"].extra = given["on_function"]
        self.numba, self.kernel = numba, self.scope["make"](given["closed"])

    def launch(self):
        """Returns the machine code, whose symbols differ from one compile to the next."""
        given = self.given
        data, pair = (
            np.ones(4, given["dtype"])[:: given["step"]],
            collections.namedtuple("Pair", given["fields"])(0, 1),
        )
        self.numba.build(self.kernel, given["block"], data, given["n"], pair)
        if HAS_GPU:
            on_gpu = self.numba.cuda.to_device(np.ones(4, given["dtype"]))
            self.kernel[1, given["block"]](on_gpu[:: given["step"]], given["n"], pair)
            self.result = on_gpu[0]
        code = sections(self.numba.cubin)
        return [
            code[name] for name in code if name.startswith((".text.", ".nv.constant3"))
        ], self.numba.shared

    def is_hit(self):
        self.code = self.launch()
        return self.kernel.cache_hits == 1


@pytest.fixture
def variant(numba):
    salt = uuid.uuid4().hex
    return lambda **changes: Variant(numba, salt, **changes)


EDITS = {
    "helper": (1, 128),
    "operator": ("|", 1),
    "body": (1, 128),
    "closed": (1, 128),
    "size": (1, 128),
    "red": (1, 128),
    "n": (3, 96),
    "block": (64, 128),
    "dtype": ("i8", 64),
    "step": (2, 64),
    "fields": ("b a", 128),
    "in_class": (1, 96),
    "on_function": (1, 96),
    "IN_HELPER": (2, 128),
    "GLOBAL": (1, 128),
    "TABLE": (np.ones(2, np.int32), 128),
    "OPTIONS": ({"launch_bounds": 128}, 64),
    "SCRATCH": (coop.TempStorage(60000), 64),
}


@pytest.mark.either_numba
def test_each_edit_is_compiled_and_then_found(variant):
    runs = []
    for changes, expected in [({}, 64), *(({name: value}, total) for name, (value, total) in EDITS.items())]:
        first, second = variant(**changes), variant(**changes)
        assert (first.is_hit(), second.is_hit(), first.code) == (False, True, second.code), changes
        runs.append((first, second, expected))
    ran()
    assert [(first.result, second.result) for first, second, _ in runs] == [(each, each) for *_, each in runs]


@pytest.mark.parametrize("seed", range(12 if TORTURE else 1))
def test_under_random_edits_a_stored_kernel_is_what_a_compile_gives(variant, numba, seed):
    draw, changes, seen = random.Random(f"{seed} {numba.name}"), {}, {}
    # Few at a time, so that the walk comes back to where it has been.
    editable = [
        draw.choice(names)
        for names in (
            ["helper", "IN_HELPER", "operator"],
            ["GLOBAL", "TABLE", "closed", "size", "in_class"],
            ["dtype", "step", "fields"],
        )
    ]
    for _ in range(12):
        name = draw.choice(editable)
        changes = (
            {key: changes[key] for key in changes if key != name}
            if name in changes
            else changes | {name: EDITS[name][0]}
        )
        cached, state = variant(**changes), frozenset(changes)
        assert cached.is_hit() == (state in seen), changes
        if state not in seen:
            seen[state] = variant(CACHE=False, **changes).launch()
        assert cached.code == seen[state], changes


def test_the_name_is_that_of_the_compile_and_not_of_an_earlier_launch(variant):
    changed = variant(GLOBAL="text")
    with pytest.raises(Exception, match="No implementation of function"):
        changed.launch()
    changed.scope["GLOBAL"] = 1
    assert not changed.is_hit()
    later = variant(GLOBAL=1)
    assert later.is_hit() and later.code == changed.code != variant().launch()


@pytest.mark.parametrize("is_eager", [True, False])
def test_a_helper_that_was_compiled_with_other_values_is_not_stored(variant, numba, is_eager):
    stale = variant(helper="TABLE[0]")
    if is_eager:
        stale.scope["helper"] = numba.cuda.jit("int32(int32)", device=True, inline="never")(
            stale.scope["helper"].py_func
        )
    else:
        stale.launch()
        stale.kernel = stale.scope["make"](0)
    stale.scope["TABLE"][0] = 1
    with pytest.warns(coop.KernelWarning, match="helper was compiled earlier"):
        assert not stale.is_hit()
    assert not variant(helper="TABLE[0]", TABLE=np.array([1, 0], np.int32)).is_hit()


def test_what_the_name_cannot_cover_is_compiled_each_time_with_the_reason(variant, numba):
    def shift(value):
        raise NotImplementedError

    registry = {"typing_registry": numba.extending.typing_registry} if "mlir" in numba.name else {}
    numba.extending.overload(shift, **registry)(lambda value: lambda value: value + 1)
    reasons = {
        "it reads a property": {"in_class": property(lambda _: 1)},
        "shift is overloaded": {"body": "shift(1)", "shift": shift},
        "the paths of its files": {"OPTIONS": {"debug": True, "opt": False}},
    }
    for reason, changes in reasons.items():
        for _ in range(2):
            with pytest.warns(coop.KernelWarning, match=f"kernel is not cached, .*{reason}"):
                assert not variant(**changes).is_hit()


def test_numbas_own_views_of_a_stored_kernel_still_work(variant):
    first, second = variant(), variant()
    assert (first.is_hit(), second.is_hit()) == (False, True)
    assert (
        [str(each) for each in second.kernel.signatures]
        == [str(each) for each in first.kernel.signatures]
        != []
    )


def test_without_a_daemon_the_error_says_so(variant, monkeypatch, tmp_path):
    monkeypatch.setattr("coopclient._client._default", coop.Client(f"unix:{tmp_path}/none"))
    with pytest.raises(
        coop.UnavailableError, match="kernel has cache=True, so it is kept in coopd, but cannot reach"
    ):
        variant().launch()


def test_a_daemon_that_cannot_tell_callers_apart_keeps_nothing(variant, start_daemon, monkeypatch):
    start_daemon("--listen", endpoint := f"http://127.0.0.1:{free_port()}")
    monkeypatch.setattr("coopclient._client._default", coop.Client(endpoint))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert not variant().is_hit()
    assert any("use a unix socket, or a token" in str(each.message) for each in caught)


JOB = """
import sys, numpy as np, coopclient as coop

@coop.jit(cache=True, compiler={name!r})
def kernel(data, n):
    items = coop.load(coop.this_block(), data, coop.ThreadData(n))
    data[0] = coop.reduce(coop.this_block(), items, binary_op=lambda a, b: a + b + len(data))

if sys.argv[1:]:
    import frontends
    frontends.open_numba({name!r}, setattr)
data = np.ones(64, np.int32)
(kernel[1, 32] if {launches} else kernel[1, 32].prepare)(data, 2)
print(kernel.cache_hits, data[0], bool({{"numba", "numba_cuda_mlir"}} & set(sys.modules)))
"""
RESULT = str(64 * 64 if HAS_GPU else 1)


def test_another_job_and_a_pack_serve_it_without_numba(numba, start_daemon, tmp_path):
    daemon, job, trace = start_daemon(), JOB.format(name=numba.name, launches=HAS_GPU), tmp_path / "trace"
    settings = {"COOP_ARCH": "sm_90", "COOP_TRACE": trace}
    assert run_python(daemon, "-c", job, "compiles", **settings).stdout.split() == ["0", RESULT, "True"]
    traced = trace.read_text()

    # As from another virtual environment, with a scratch folder for each job.
    shutil.copytree(ROOT / "client/python/coopclient", tmp_path / "elsewhere/coopclient")
    (tmp_path / "elsewhere/job.py").write_text(job)
    hit = run_python(daemon, tmp_path / "elsewhere/job.py", NUMBA_CACHE_DIR=tmp_path, **settings)
    assert hit.stdout.split() == ["1", RESULT, "False"] and trace.read_text() == traced
    assert sorted("kernel" in json.loads(line) for line in traced.splitlines()) == [False, True, True, True]
    assert not list((daemon.home / "client-cache").glob("**/kernels"))

    create = [BUILD / "coopctl", "pack", "create", tmp_path / "pack", trace, "--arch", "sm_90,sm_80"]
    subprocess.run(create, env=python_environment(daemon), check=True)
    packed = start_daemon("--toolkit", "none", "--pack", tmp_path / "pack")
    assert run_python(packed, "-c", job, COOP_ARCH="sm_90").stdout.split() == ["1", RESULT, "False"]
    listed = subprocess.check_output([BUILD / "coopctl", "pack", "list", tmp_path / "pack"], text=True)
    assert (listed.count("the kernel kernel"), listed.count("a note about a kernel")) == (1, 2)
