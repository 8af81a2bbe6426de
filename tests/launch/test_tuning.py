"""Tuning, on a driver whose launches take as long as a test says."""

import ctypes
import itertools

import coopclient as coop
import frontends
import numpy as np
import pytest
from coopclient._numba import compiling
from rows.model_runs import Linked
from support.model_driver import isolated

pytestmark = pytest.mark.compiler_bound

block = coop.this_block()


def counting_compiles(function):
    """Returns how many forms were compiled meanwhile."""
    real, count = compiling.compile_form, itertools.count()
    compiling.compile_form = lambda *given: (next(count), real(*given))[1]
    try:
        function()
    finally:
        compiling.compile_form = real
    return next(count)


def addresses(driver, array):
    return [launch for launch in driver.launches if array.address in launch.integers]


@isolated
def test_a_rehearsal_runs_on_fresh_copies_that_lie_as_the_arrays_do(driver):
    source = "__global__ void k(const int *apart, const int *under, int *first, int *second, int *host) {}"
    kernel = Linked("k", coop.link([coop.Input("k.cu", source)], arch="sm_90"))
    whole, host, seen = np.arange(100, dtype=np.int32), np.full(3, 7, np.int32), []
    arrays = [driver.array(each) for each in (whole[90:], whole[41:60], whole[3:30], whole[20:50])]

    def run(launch):
        seen.append([ctypes.c_int.from_address(each).value for each in launch.integers])
        for each in launch.integers[2:]:
            ctypes.c_int.from_address(each).value = -1

    times = itertools.chain([9], itertools.cycle([0.25, 0.5, 1]))
    driver.on_launch, driver.duration, objects = run, lambda _: next(times), len(driver.objects)
    assert kernel[1, 32].rehearse(kernel._only.address, (*arrays, host)) == 500
    assert seen == [[90, 41, 3, 20, 7]] * 10
    assert whole.tolist() == list(range(100)) and host.tolist() == [7] * 3
    apart, *moved, _ = driver.launches[-1].integers
    assert apart == arrays[0].address
    assert len({mine - each.address for mine, each in zip(moved, arrays[1:], strict=True)}) == 1
    assert not any(isinstance(each, np.ndarray) for each in list(driver.objects.values())[objects:])

    with pytest.raises(coop.RequestError, match="is a bare address"):
        kernel[1, 32].rehearse(kernel._only.address, (*arrays, host.ctypes.data))


def double(data):
    row = coop.this_row(data)
    coop.store(row, data, coop.load(row, data) * 2)


@isolated
def test_a_row_kernel_races_once_for_each_model_of_gpu_and_never_in_a_capture(driver):
    def tuned():
        return frontends.open_numba("numba-cuda", setattr).kernel(double, tune=True)

    data, kernel = driver.array(np.zeros((100, 2048), np.float32)), tuned()
    plain = kernel.prepare(data).manifest
    winner = next(each for each in plain["row_rivals"] if each["method"] == "staged")
    driver.duration = lambda it: 2 if it.shared and it.block[0] == winner["threads"] else 4

    driver.capturing.add(55)
    assert counting_compiles(lambda: kernel.on(55)(data)) == 0 and len(driver.launches) == 1
    driver.launches.clear()
    assert counting_compiles(lambda: kernel(data)) == len(plain["row_rivals"])
    assert addresses(driver, data) == [driver.launches[-1]] and driver.launches[-1].shared
    assert kernel.prepare(data).manifest["row_layout"] == winner

    # Another process finds the winner, even while it captures.
    driver.launches.clear()
    assert counting_compiles(lambda: tuned().on(55)(data)) == 0
    assert [(each.block[0], each.shared > 0) for each in driver.launches] == [(winner["threads"], True)]

    # On another model a gain of 1% is not worth leaving the table for.
    driver.duration = lambda it: 9.9 if it.shared else 10
    kernel(other := driver.array(np.zeros((100, 2048), np.float32), gpu=1))
    assert len(driver.launches) > 8 and kernel.prepare(other).manifest["row_layout"] == plain["row_layout"]


def scale(data, n, factor=2):
    items = coop.load(block, data, items_per_thread=n, offset=0, oob_default=0)
    coop.store(block, data, items * factor)


@isolated
def test_a_tile_kernel_races_the_choices_that_compile_and_that_its_grid_allows(driver):
    def tuned():
        plain = frontends.open_numba("numba-cuda-mlir", setattr).kernel(scale)
        return coop.autotune(threads=[32, 64, 128], n=[2, 999], key="factor")(plain)

    def launch(kernel, count, most=64, **named):
        driver.launches.clear()
        data = driver.array(np.zeros(count, np.float32))
        kernel[lambda threads, n: -(-count // (threads * n)) if threads <= most else None](data, **named)
        assert addresses(driver, data) == [driver.launches[-1]]
        return {each.block[0] for each in driver.launches}, driver.launches[-1].grid[0]

    driver.duration, kernel = lambda it: 1000 / it.block[0], tuned()
    assert launch(kernel, 1000) == ({32, 64}, 8) and kernel.best == {"threads": 64, "n": 2}
    assert launch(kernel, 520) == ({64}, 5)
    assert launch(kernel, 1000, most=32) == ({32}, 16)
    assert launch(kernel, 2000) == ({32, 64}, 16)
    assert launch(kernel, 2000, factor=3) == ({32, 64}, 16)
    assert counting_compiles(lambda: launch(tuned(), 1000)) == 0 and len(driver.launches) == 1
    with pytest.raises(coop.RequestError, match="rules out every choice"):
        launch(kernel, 1000, most=0)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        ("coop.autotune(scale)", "say what to try"),
        ("coop.autotune(n=[1, 2])", "needs threads"),
        ("coop.autotune(threads=range(32, 1024, 32), n=range(1, 9))", "from 1 to 64"),
        ("coop.autotune(threads=[32], m=[1])(jit(scale))", "has no parameter m"),
        ("coop.autotune(threads=[32], n=[1])(jit(scale))[1, 128]", "the block is chosen"),
        ("jit(scale, tune=True)[1, 32]", "use coop.autotune"),
        ("jit(double, tune=True, row_layout={'threads': 32})", "only one of them"),
    ],
)
@isolated
def test_a_misuse_is_refused(driver, misuse, message):
    with pytest.raises(coop.RequestError, match=message):
        eval(misuse, globals() | {"jit": frontends.open_numba("numba-cuda", setattr).kernel})
