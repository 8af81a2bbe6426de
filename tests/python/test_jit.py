"""coop.jit: what it compiles, and what it takes from its cache."""

import enum
import types

import coopclient as coop
import numpy as np
import pytest
from frontends import HAS_GPU, ran
from processes import run_python

pytestmark = [pytest.mark.compiler_bound, pytest.mark.filterwarnings("ignore:.*Grid size")]


def total(data):
    data[0] = coop.sum(coop.this_block(), data[1])


def test_one_compile_for_each_signature_and_block_whatever_the_grid(numba, requests):
    kernel, results = numba.kernel(total), []
    for grid, block, dtype in [
        (1, 32, "i4"),
        (7, 32, "i4"),
        ((2, 2), (32, 1), "i4"),
        (7, 64, "i4"),
        (9, 32, "f4"),
        (3, 64, "i4"),
    ]:
        results.append(np.ones(2, dtype))
        numba.launch(kernel, block, results[-1], grid=grid)
    assert len(requests) == 3
    assert ".maxntid 64" in numba.build(kernel, 64, results[-1])()
    ran()
    assert [data[0] for data in results] == [32, 32, 32, 64, 32, 64]


def test_it_takes_the_options_of_cuda_jit(numba):
    helper = numba.kernel(device=True)(lambda value: coop.sum(coop.this_block(), value))

    @numba.kernel("void(float32[::1])", launch_bounds=(128, 2))
    def kernel(data):
        data[0] = helper(data[1]) / data[1]

    ptx = numba.build(kernel, 64, np.ones(2, np.float32))()
    assert ".maxntid 128" in ptx
    assert ".minnctapersm 2" in ptx
    with pytest.raises(TypeError, match="No matching definition"):
        numba.build(kernel, 64, np.ones(2, np.int32))
    with pytest.raises(coop.RequestError, match=r"kernel\[grid, block\]"):
        kernel(np.ones(2, np.float32))


def test_it_finds_its_compiler_or_says_that_it_cannot(numba):
    cuda = numba.cuda
    assert coop.jit(lambda: cuda.syncthreads()).backend.cuda is cuda
    coop.register("numba-cuda"), coop.register("numba-cuda-mlir")
    with pytest.raises(coop.RequestError, match="both Numbas are imported"):
        coop.jit(total)


KERNEL = """
@cuda.jit(device=True)
def helper(value):
    return value + IN_HELPER + {helper}

def combine(a, b):
    return a {operator} b

def make(closed):
    @coop.jit(cache=True, **OPTIONS)
    def kernel(data, n):
        items = coop.ThreadData(n, np.int32)
        for i in range(n):
            items[i] = helper(data[1]) + GLOBAL + closed + settings.inner.SIZE
            items[i] += TABLE[1] + Colour.RED.value + {body}
        data[0] = coop.reduce(coop.this_block(), items, binary_op=combine, temp_storage=SCRATCH)
    return kernel
"""


class Variant:
    """Each is a kernel made anew, as in another process."""

    def __init__(self, numba, **changes):
        given = {
            "helper": 0,
            "operator": "+",
            "body": 0,
            "closed": 0,
            "size": 0,
            "red": 0,
            "n": 2,
            "block": 32,
            "dtype": "i4",
        } | changes
        settings = types.ModuleType("settings")
        settings.inner = types.ModuleType("settings.inner")
        settings.inner.SIZE = given["size"]
        self.scope = {"cuda": numba.cuda, "coop": coop, "np": np, "settings": settings, "__name__": "kernels"}
        self.scope |= {
            "IN_HELPER": 0,
            "GLOBAL": 0,
            "TABLE": np.zeros(2, np.int32),
            "OPTIONS": {},
            "SCRATCH": coop.TempStorage(),
        }
        self.scope |= {"Colour": enum.IntEnum("Colour", {"RED": given["red"]})} | changes
        exec(KERNEL.format(**given), self.scope)
        self.numba, self.given, self.kernel = numba, given, self.scope["make"](given["closed"])

    def is_hit(self):
        self.data = np.ones(2, self.given["dtype"])
        self.numba.launch(self.kernel, self.given["block"], self.data, self.given["n"])
        compiled = [each for each in self.kernel.overloads.values() if _was_compiled(each)]
        return self.kernel.cache_hits > 0 and not compiled


def _was_compiled(overload):
    return hasattr(overload, "fndesc") and overload.fndesc is not None


@pytest.fixture
def folder(client, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "coopclient/kernels"


CHANGES = [
    ({"helper": 1}, 128),
    ({"operator": "|"}, 1),
    ({"body": 1}, 128),
    ({"closed": 1}, 128),
    ({"size": 1}, 128),
    ({"red": 1}, 128),
    ({"n": 3}, 96),
    ({"block": 64}, 128),
    ({"dtype": "i8"}, 64),
    ({"IN_HELPER": 1}, 128),
    ({"GLOBAL": 1}, 128),
    ({"TABLE": np.ones(2, np.int32)}, 128),
    ({"OPTIONS": {"fastmath": True}}, 64),
    ({"SCRATCH": coop.TempStorage(60000)}, 64),
]


def test_whatever_changes_is_compiled_and_then_cached(numba, folder):
    results = []
    for changes, expected in [({}, 64), *CHANGES]:
        first, second = Variant(numba, **changes), Variant(numba, **changes)
        assert (first.is_hit(), second.is_hit()) == (False, True), changes
        results.append((first.data[0], second.data[0], expected))
    assert Variant(numba).is_hit()
    ran()
    assert [each for each in results if len(set(each)) > 1] == []


def test_another_answer_from_coopd_or_a_damaged_file_is_a_miss(numba, folder, client, monkeypatch):
    assert not Variant(numba).is_hit()
    for path in folder.glob("*/*-*"):
        path.write_bytes(path.read_bytes()[:-9] + bytes(9))
    assert not Variant(numba).is_hit()
    assert Variant(numba).is_hit()
    real = client.compile
    monkeypatch.setattr(client, "compile", lambda request: real(request, implementation="cub"))
    assert not Variant(numba).is_hit()


def test_a_helper_that_was_compiled_with_other_globals_is_not_stored(numba, folder):
    stale = Variant(numba)
    helper = stale.scope["helper"] = numba.cuda.jit("int32(int32)", device=True)(
        stale.scope["helper"].py_func
    )
    stale.scope["IN_HELPER"] = 1
    assert helper.overloads
    assert not stale.is_hit()
    assert not list(folder.glob("*/*-*"))


def test_what_cannot_be_keyed_is_compiled(numba, folder):
    def shift(value):
        raise NotImplementedError

    registry = {"typing_registry": numba.extending.typing_registry} if "mlir" in numba.name else {}
    numba.extending.overload(shift, **registry)(lambda value: lambda value: value + 1)

    @numba.kernel(cache=True)
    def kernel(data):
        data[0] = coop.sum(coop.this_block(), shift(data[1]))

    numba.launch(kernel, 32, np.ones(2, np.int32))
    assert not list(folder.glob("*/*-*"))


PROCESS = """
import numpy as np, frontends, coopclient as coop
numba = frontends.open_numba({name!r}, setattr)

@numba.kernel(cache=True)
def kernel(data, n):
    items = coop.load(coop.this_block(), data, coop.ThreadData(n))
    data[0] = coop.reduce(coop.this_block(), items, binary_op=lambda a, b: a + b + len(data))

data = np.ones(64, np.int32)
numba.launch(kernel, 32, data, 2)
print(kernel.cache_hits, data[0])
"""


def test_a_later_process_loads_the_cubin(numba, daemon):
    outputs = [run_python(daemon, "-c", PROCESS.format(name=numba.name)).stdout.split() for _ in range(2)]
    result = str(64 * 64 if HAS_GPU else 1)
    assert outputs == [["0", result], ["1", result]]
