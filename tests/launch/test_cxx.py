"""The launcher on kernels from C++: what reaches the driver, and what is refused before it."""

import ctypes
import dataclasses
import functools
import gc
import struct
import subprocess
import sys
import threading
from unittest.mock import patch

import coopclient as coop
import ml_dtypes
import numpy as np
import pytest
from coopclient._launch.code import Form
from coopclient._launch.kernel import Launchable
from rows import in_cpp
from support.daemon import ROOT
from support.model_driver import DEFAULT_STREAM, LAUNCH_FAILED, isolated

SOURCE = """
#include <coop.h>
struct __half { short bits; };
struct __nv_bfloat16 { short bits; };
struct __nv_fp8_e4m3 { char bits; };
struct __nv_fp8_e5m2 { char bits; };
namespace library { template <class T> struct complex { T real, imaginary; }; }
struct Pair { int a; float b; };
enum Colour { RED, GREEN };

extern "C" __global__ void floats(float a, double b, __half c, __nv_bfloat16 d,
                                  __nv_fp8_e4m3 e, __nv_fp8_e5m2 f) {}
extern "C" __global__ void integers(signed char a, unsigned short b, int c, unsigned d,
                                    long long e, unsigned long f) {}
extern "C" __global__ void others(bool flag, library::complex<float> z, Pair pair, Colour colour) {}
extern "C" __global__ void copy(const float *in, float *out) { *out = *in; }
extern "C" __global__ void untyped(void *anything, const Pair *pairs) {}
extern "C" __global__ void scan(void *state, int *data, int count)
{
    long long tile;
    int zero = 0, item;
    next_tile(state, &tile);
    load(data + tile, &item, count, &zero);
    *data = item;
}
extern "C" __global__ void within(char *workspace, long long *tile) { next_tile(workspace + 1024, tile); }
extern "C" __global__ void spread(int *data) { cluster_sum(data, data); }
"""
PRIMITIVES = [
    {"op": "next_tile", "symbol": "next_tile"},
    {"op": "load", "symbol": "load", "with": ["valid_items", "oob_default"]},
    {"op": "sum", "symbol": "cluster_sum", "group": "cluster", "cluster_dim": 2},
]
CLUSTER = 4  # an attribute of a launch


@functools.cache
def artifact():
    return coop.link(SOURCE, PRIMITIVES, arch="sm_90", linker=None, dtype="int32", block_dim=64)


class Kernel(Launchable):
    """As coopclient.torch and coopclient.cupy make them, without either library."""

    def __init__(self, name, linked=None):
        super().__init__(name)
        self.form = Form(linked or artifact(), name)

    def _form(self, *_):
        return self.form


def refused(message, launch, *arguments):
    with pytest.raises(coop.RequestError, match=message):
        launch(*arguments)


def floats(driver, *shape, **settings):
    return driver.array(np.zeros(shape or 4, np.float32), **settings)


@isolated
def test_a_number_becomes_each_float_as_numpy_rounds_it(driver):
    kinds = (
        np.float32,
        np.float64,
        np.float16,
        ml_dtypes.bfloat16,
        ml_dtypes.float8_e4m3fn,
        ml_dtypes.float8_e5m2,
    )
    launch, random = Kernel("floats")[1, 1], np.random.default_rng(20)
    # Few bits, so that ties are common; and exactly float32, since ml_dtypes rounds by way of that.
    drawn = np.ldexp(random.integers(-4096, 4096, 1500), random.integers(-40, 10, 1500))
    for value in [
        2,
        1.0,
        True,
        -0.0,
        2**24 + 1,
        1e-40,
        65520.0,
        3e38,
        np.inf,
        -np.inf,
        np.float16(3),
        *drawn.tolist(),
    ]:
        launch(*[value] * 6)
        limits = [np.inf] * 4 + [448, 57344]  # CUDA's float8 saturates
        with np.errstate(over="ignore"):
            expected = [
                np.array(np.clip(float(value), -limit, limit)).astype(kind).tobytes()
                for kind, limit in zip(kinds, limits, strict=True)
            ]
        assert driver.launches[-1].params == expected, value
    launch(*[np.nan] * 6)
    assert all(
        np.isnan(np.frombuffer(*pair)[0]) for pair in zip(driver.launches[-1].params, kinds, strict=True)
    )


@isolated
def test_an_integer_keeps_its_value_or_is_refused(driver):
    launch, right = Kernel("integers")[1, 1], [-128, 65535, np.int64(-5), -1, 3.0, 2**64 - 1]
    launch(*right)
    assert driver.launches[-1].unpack("bHiIqQ") == [-128, 65535, -5, 2**32 - 1, 3, 2**64 - 1]
    faults = [
        (0, 128, r"argument 0 \(signed char a\) takes int8, but got 128, which is out of its range"),
        (1, 65536, "out of its range"),
        (1, -32769, "out of its range"),
        (2, 2**31, r"\(int c\) .* out of its range"),
        (2, 2.5, "got 2.5, which is not a whole number"),
        (2, float("nan"), "out of its range"),
        (2, 1j, "which is complex"),
        (2, floats(driver), "takes a value, but got an array"),
        (4, 2**63, "out of its range"),
        (5, 2**64, "argument 5 is an integer of more than 64 bits"),
        (5, "7", "argument 5 is a str"),
    ]
    for place, value, message in faults:
        refused(message, launch, *right[:place], value, *right[place + 1 :])
    refused("integers takes 6 arguments, but got 1", launch, 1)
    assert len(driver.launches) == 1


@isolated
def test_bools_complex_numbers_structs_and_enums(driver):
    launch, pair = Kernel("others")[1, 1], np.array((7, 0.5), "i4,f4")
    for given in (pair, pair[()], pair.reshape(1)[0]):
        launch(256, 1 + 2j, given, 1)
        assert driver.launches[-1].params == [
            b"\1",
            struct.pack("2f", 1, 2),
            struct.pack("if", 7, 0.5),
            struct.pack("i", 1),
        ]
    launch(0.0, 3, np.complex64(4j), 0)
    assert driver.launches[-1].params[:3] == [b"\0", struct.pack("2f", 3, 0), struct.pack("2f", 0, 4)]
    refused(r"\(Pair pair\) takes 8 bytes, and 1 does not say what they are", launch, 0, 0, 1, 0)
    refused("takes 8 contiguous bytes, but got 12", launch, 0, 0, np.zeros(3, np.int32), 0)


@isolated
def test_a_pointer_takes_only_its_own_dtype_contiguous(driver):
    copy, right = Kernel("copy")[1, 1], floats(driver, 3, 4)
    halves, columns = driver.array(np.zeros(4, ml_dtypes.bfloat16)), driver.array(right.values.T)
    refused(r"\(float const\* in\) takes an array of float32, but got one of bfloat16", copy, halves, right)
    for strided in (columns, driver.array(right.values[:, ::2]), driver.array(right.values[0, ::-1])):
        refused(r"argument 1 \(float\* out\) takes a contiguous array", copy, right, strided)
    refused("may be written, but got a read-only array", copy, right, floats(driver, readonly=True))
    refused("takes an array, but got 1.5", copy, right, 1.5)
    refused("takes a contiguous array", Kernel("untyped")[1, 1], right, columns)
    assert not driver.launches

    one_row = driver.array(right.values[::3])
    copy(floats(driver, readonly=True), one_row)
    copy(None, right.address)
    Kernel("untyped")[1, 1](columns, halves)
    assert driver.launches[0].integers[1] == one_row.address
    assert [each.integers for each in driver.launches[1:]] == [
        [0, right.address],
        [columns.address, halves.address],
    ]


@isolated
def test_a_host_array_is_copied_in_and_back_if_it_is_written(driver):
    def run(launch):
        source, out = (
            np.ctypeslib.as_array((ctypes.c_float * 3).from_address(each)) for each in launch.integers
        )
        out[:] = source + 1
        source[:] = -1

    driver.on_launch = run
    source, out = np.arange(3, dtype=np.float32), np.zeros(3, np.float32)
    Kernel("copy")[1, 1](source, out)
    assert (source.tolist(), out.tolist()) == ([0, 1, 2], [1, 2, 3])
    assert driver.log[:4] == [("launch", 1), ("synchronize", 1), ("free", 12), ("free", 12)]
    refused(
        "is copied back to the host, so its array may have no gaps", Kernel("untyped")[1, 1], out[::2], None
    )


@isolated
def test_the_shapes_are_held_to_the_kernels(driver):
    data, spread, copy = driver.array(np.zeros(4, np.int32)), Kernel("spread"), Kernel("copy")
    spread[(4, np.int64(3)), [64]](data)
    copy[2, (3, 4, 5), 0, 100_000, (1, 1, 1)](None, None)
    first, second = driver.launches
    assert (first.grid, first.block, first.attributes) == ((4, 3, 1), (64, 1, 1), {CLUSTER: (2, 1, 1)})
    assert (second.block, second.shared) == ((3, 4, 5), 100_000)
    refused(r"built for blocks of \(64, 1, 1\), but is launched with \(32, 2, 1\)", spread[2, (32, 2)], data)
    refused(r"built for clusters of \(2, 1, 1\)", spread[4, 64, 0, 0, 4], data)
    refused("the grid's 3 blocks along x are not whole clusters of 2", spread[3, 64], data)
    for settings, message in {
        (1, 0): "no size may be 0",
        (-1, 1): "the grid",
        (1.5, 1): "the grid",
        ((1,) * 4, 1): "one to three",
        1: "kernel.grid, block",
    }.items():
        refused(message, spread.__getitem__, settings)
    with pytest.raises(coop.Error, match="giving copy 300000 bytes of dynamic shared memory"):
        copy[1, 1, 0, 300_000](None, None)
    spread[0, 64](data), spread[(2, 0), 64](data)
    assert len(driver.launches) == 2


@isolated
def test_a_count_of_rows_gives_the_whole_launch(driver):
    def argmax(**layout):
        fields = {"arch": "sm_90", "linker": None, "row_layout": layout}
        return Kernel("argmax", in_cpp.link(coop.default_client(), "argmax", "float32", 512, True, **fields))

    short, long = argmax(threads=16), argmax(method="staged", threads=64, blocks=2)
    for count in (0, 1, 8, 9):
        short._on_rows(count, None)(None, None, count, 512)
    long._on_rows(5, None)(None, None, 5, 512)
    assert [(each.grid[0], each.block[0], each.shared, each.attributes) for each in driver.launches] == [
        *((blocks, 128, 0, {}) for blocks in (1, 1, 2)),
        (10, 64, 16 + 1024, {CLUSTER: (2, 1, 1)}),
    ]
    refused("no grid holds 1073741824 rows", long._on_rows(2**30, None), None, None, 1, 512)
    refused("does not work on rows", Kernel("copy")._on_rows(1, None), None, None)


@isolated
def test_look_back_state_is_zeroed_on_the_launchs_stream_and_nothing_else_is(driver):
    state, data = (driver.array(np.ones(512, kind), stream=7) for kind in (np.uint8, np.int32))
    Kernel("within")[1, 64](state, None)
    assert state.values.all()
    refused(
        "is zeroed, so its array may have no gaps",
        Kernel("scan")[1, 64],
        driver.array(state.values[::2]),
        data,
        1,
    )
    Kernel("scan")[1, 64](state, data, 1)
    assert not state.values.any() and data.values.all()
    assert [each for each in driver.log if each[0] != "unload"] == [("launch", 7), ("fill", 7), ("launch", 7)]


@isolated
def test_a_launch_is_on_its_arrays_stream_and_in_order_with_the_others(driver):
    copy = Kernel("copy")
    plain, default, first, second = (floats(driver, stream=each) for each in (None, DEFAULT_STREAM, 7, 8))
    stream = type("Stream", (), {"__cuda_stream__": lambda _: (0, 9)})()
    gc.collect()

    def log_of(launch, *arrays):
        driver.log.clear()
        launch(*arrays)
        return driver.log

    assert log_of(copy[1, 1], plain, plain) == [("launch", DEFAULT_STREAM)]
    assert log_of(copy[1, 1], plain, first) == [("launch", 7)]
    assert log_of(copy[1, 1], first, second) == [("wait", 7, 8), ("launch", 7), ("wait", 8, 7)]
    assert log_of(copy[1, 1], default, first) == [("wait", 7, 1), ("launch", 7), ("wait", 1, 7)]
    assert log_of(copy[1, 1, stream], first, first) == [("wait", 9, 7), ("launch", 9)]
    driver.capturing = {7}
    assert log_of(copy[1, 1], first, default) == [("launch", 7)]
    refused("is on the host, so it cannot be in a graph", copy[1, 1], first, np.zeros(1, np.float32))


@isolated
def test_code_is_unloaded_with_its_kernel_unless_a_graph_has_it(driver):
    gc.collect()
    driver.capturing = {7}
    for stream, unloads in ((8, 1), (7, 0)):
        driver.log.clear()
        Kernel("copy")[1, 1, stream](None, None)
        gc.collect()
        assert [each[0] for each in driver.log].count("unload") == unloads


@isolated
def test_a_launch_goes_to_its_arrays_gpu_and_leaves_the_threads_context(driver):
    copy, near, far = Kernel("copy")[1, 1], floats(driver), floats(driver, gpu=1)
    copy(near, near), copy(far, far), copy(None, None)
    assert [each.function.gpu for each in driver.launches] == [0, 1, 0] and driver.contexts == [1]
    refused("argument 0 .* is on another GPU, which GPU 0 cannot reach", copy, far, near)
    driver.has_peers = True
    copy(far, near)
    assert driver.launches[-1].function is driver.launches[0].function


@isolated
def test_threads_launch_one_new_kernel_together(driver):
    kernel, start = Kernel("integers"), threading.Barrier(6)

    def work(number):
        start.wait()
        for turn in range(50):
            kernel[number + 1, 1](number, turn, number, number, number, number)

    threads = [threading.Thread(target=work, args=(number,)) for number in range(6)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    seen = sorted((each.grid[0] - 1, *each.integers) for each in driver.launches)
    assert seen == [(n, n, turn, n, n, n, n) for n in range(6) for turn in range(50)]
    assert len({id(each.function) for each in driver.launches}) == 1


@isolated
def test_a_trap_is_reported_by_the_next_launch(driver):
    launch = Kernel("scan")[1, 64]
    launch(None, None, 65)
    driver.failure = LAUNCH_FAILED
    with pytest.raises(coop.Error, match="only some of a group's threads"):
        launch(None, None, 65)
    (report,) = (each.value for each in driver.launches[0].function.library.variables.values())
    ctypes.memmove(report, struct.pack("4q32s96s", 65, 0, 64, 0, b"load", b"valid_items"), 160)
    with pytest.raises(coop.Error, match="load: valid_items is 65, outside its range of 0 to 64") as caught:
        launch(None, None, 65)
    assert caught.value.code == "trapped" and coop.last_trap() in caught.value.message
    ctypes.memset(report, 0, 160)


@isolated
def test_a_name_that_the_artifact_lacks_is_told_the_others(driver):
    with pytest.raises(coop.RequestError, match=r'no kernel is called "cpy"; the artifact has .*copy'):
        Kernel("cpy")


@isolated
def test_a_drivers_error_is_not_taken_for_the_end_of_the_parameters(driver):
    manifest = {name: each for name, each in artifact().manifest.items() if name != "kernels"}
    answer = type(driver).cuKernelGetParamInfo

    def fail_at_the_second(self, kernel, index, offset, size):
        return 700 if index else answer(self, kernel, index, offset, size)

    with (
        patch.object(type(driver), "cuKernelGetParamInfo", fail_at_the_second),
        pytest.raises(coop.Error, match=r"finding the parameters of .*\(CUDA error 700\)"),
    ):
        Kernel("floats", dataclasses.replace(artifact(), manifest=manifest))[1, 64](2.0)


OLD_RECORD = """
import dataclasses, os, runpy, sys
from support.model_driver import ModelDriver
driver, names = ModelDriver(sys.argv[2], int(sys.argv[3])), runpy.run_path(sys.argv[1])
new = names["artifact"]()
manifest = {name: each for name, each in new.manifest.items() if name != "kernels"}
old = dataclasses.replace(new, manifest=manifest)
try:
    names["Kernel"]("floats", old)[1, 64](2.0, 3.0, 1.0, 5, 6, 7)
    print(driver.launches[0].unpack("fdeHBB"))
except names["coop"].Error as error:
    print(error)
os._exit(sys.stdout.flush() or 0)
"""


@pytest.mark.parametrize(
    ("shim", "version", "said"),
    [
        ("driver_shim.so", "13000", "[2.0, 3.0, 1.0, 5, 6, 7]"),
        ("driver_shim_12_3.so", "12030", "takes a driver for CUDA 12.4 or later; this one is for 12.3"),
    ],
)
def test_a_record_that_lists_no_kernels_is_launched_by_the_drivers_sizes(environment, shim, version, said):
    command = [sys.executable, "-c", OLD_RECORD, ROOT / "tests/launch/test_cxx.py", shim, version]
    assert said in subprocess.check_output(command, env=environment, text=True)
