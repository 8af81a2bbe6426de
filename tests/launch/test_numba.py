"""The launcher on kernels of `coop.jit`: each Numba's way to pass each type, and what it says was written."""

import collections
import ctypes
import enum
import struct
import threading
from typing import NamedTuple

import coopclient as coop
import frontends
import ml_dtypes
import numpy as np
import pytest
from coopclient._numba.jit import adopt
from support.model_driver import isolated

pytestmark = [pytest.mark.compiler_bound, pytest.mark.parametrize("name", ["numba-cuda", "numba-cuda-mlir"])]

block = coop.this_block()


def open_numba(name):
    return frontends.open_numba(name, setattr)


def as_passed(name, array):
    """The integers of an array's descriptor."""
    values = array.values
    if name == "numba-cuda":
        return [0, 0, values.size, values.itemsize, array.address, *values.shape, *values.strides]
    return [
        array.address,
        array.address,
        0,
        *values.shape,
        *(step // values.itemsize for step in values.strides),
    ]


def flags_of(artifact, flag):
    return {param["name"] for param in artifact.manifest["kernels"][0]["params"] if param.get(flag)}


@isolated
def test_an_array_of_any_layout_and_dtype(driver, name):
    kernel = open_numba(name).kernel(lambda array: None)
    cube = np.zeros((2, 3, 4), np.float32)
    arrays = {
        "float32, 3d, C": cube,
        "float32, 3d, F": cube.T,
        "float32, 2d, A": cube[1, ::-1, ::2],
        "float32, 0d, C": cube[1, 2, 3, ...],
        "bfloat16": np.zeros(3, ml_dtypes.bfloat16),
        "e4m3": np.zeros(3, ml_dtypes.float8_e4m3fn),
        "Record": np.zeros(3, np.dtype("i4,f8", align=True)),
    }
    for spelt, values in arrays.items():
        kernel[1, 32](array := driver.array(values))
        assert driver.launches[-1].integers == as_passed(name, array)
        assert spelt.lower() in str(kernel.signatures[0][0]).lower()
    kernel[1, 32](driver.array(cube + 1, readonly=True))
    assert not kernel.signatures[0][0].mutable
    kernel[1, 32](driver.array(np.ones((5, 1, 7), np.float32)))
    assert len({id(each.function) for each in driver.launches}) == len(arrays) + 1


@isolated
def test_numbers_tuples_and_enums(driver, name):
    class Pair(NamedTuple):
        count: int
        rest: tuple

    colour, data = enum.Enum("Colour", {"RED": 1.5}), driver.array(np.zeros(2, np.int32))
    kernel = open_numba(name).kernel(lambda a, b, c, d, e, f, g, h: None)
    arguments = (
        True,
        2**63,
        np.float16(2),
        np.int8(-3),
        np.datetime64(9, "s"),
        colour.RED,
        Pair(4, (0.5, data)),
        1 + 2j,
    )
    kernel[1, 32](*arguments)
    passed = b"".join(driver.launches[-1].params)
    descriptor = as_passed(name, data)
    assert passed == struct.pack(
        f"<?Qebqdqd{len(descriptor)}q2d", True, 2**63, 2, -3, 9, 1.5, 4, 0.5, *descriptor, 1, 2
    )
    kernel[1, 32](*arguments[:4], np.datetime64(9, "ms"), *arguments[5:])
    assert driver.launches[0].function is not driver.launches[1].function


@isolated
def test_keywords_defaults_and_stars(driver, name):
    numba = open_numba(name)
    kernel = numba.kernel(lambda x, n=5, scale=2.0: None)
    kernel[1, 32](1, scale=3.0), kernel[1, 32](n=8, x=1)
    assert [each.unpack("qqd") for each in driver.launches] == [[1, 5, 3.0], [1, 8, 2.0]]
    with pytest.raises(TypeError, match="unexpected keyword argument 'm'"):
        kernel[1, 32](1, m=2)
    numba.kernel(lambda *rest: None)[1, 32](6, 7)
    assert driver.launches[-1].integers == [6, 7]


@isolated
def test_a_signature_converts_numbers_and_refuses_other_arrays(driver, name):
    kernel = open_numba(name).kernel(["void(float32[::1], float32)", "void(int32[:], int16)"])(
        lambda x, n: None
    )
    start, floats, integers = (
        threading.Barrier(2),
        *(driver.array(np.zeros(2, each)) for each in ("f4", "i4")),
    )
    threads = [
        threading.Thread(target=lambda x=x: (start.wait(), kernel[1, 32](x, 2))) for x in (floats, integers)
    ]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    assert {each.params[-1] for each in driver.launches} == {struct.pack("f", 2), struct.pack("h", 2)}
    with pytest.raises(coop.RequestError, match=r"\(int16 n\) takes int16, but got 70000"):
        kernel[1, 32](integers, 70000)
    with pytest.raises(TypeError, match="No matching definition"):
        kernel[1, 32](driver.array(np.zeros(2)), 1)


@isolated
def test_constants_clusters_and_dynamic_scratch_reach_the_launch(driver, name):
    @open_numba(name).kernel(shared_memory_carveout="maxshared")
    def kernel(data, n, other):
        items = coop.load(block, data, coop.ThreadData(n))
        total = coop.sum(block, items, temp_storage=coop.TempStorage(60000))
        data[0] = coop.sum(coop.this_cluster(2), total) + other

    data = driver.array(np.zeros(256, np.int32))
    for n, other in ((2, 0), (3, 0), (2, 1), (3, 1)):
        kernel[2, 32](data, n, other)
    first, second, third, fourth = (each.function for each in driver.launches)
    assert first is third and second is fourth and first is not second
    assert (driver.launches[0].shared, driver.launches[0].attributes) == (60000, {4: (2, 1, 1)})
    assert first.attributes[9] == 100


@isolated
def test_each_launch_on_rows_finds_the_form_for_its_shapes(driver, name):
    @open_numba(name).kernel
    def total(source, out):
        row = coop.this_row(source)
        coop.store(row, out, coop.sum(row, coop.load(row, source)))

    shapes = [(100, 52), (300, 64), (100, 63), (100, 48), (3, 52), (100, 52), (0, 52)]
    for shape in shapes:
        total(driver.array(np.zeros(shape, np.float32)), driver.array(np.zeros(shape[0], np.float32)))
    # By identity, since two classes of widths may have equal code.
    loaded = [id(each.function.library) for each in driver.launches]
    assert [loaded.index(each) for each in loaded] == [0, 0, 2, 3, 4, 0]
    planned = total.prepare(np.zeros((300, 64), np.float32), np.zeros(300, np.float32)).manifest["kernels"][0]
    assert driver.launches[1].grid == (-(-300 // planned["rows_per_block"]), 1, 1)


@isolated
def test_host_arrays_records_and_hints(driver, name):
    numba = open_numba(name)

    @numba.kernel
    def kernel(array, record):
        array[0] = record.a = 1

    def run(launch):
        for address in (launch.integers[4 if name == "numba-cuda" else 1], launch.integers[-1]):
            ctypes.c_int.from_address(address).value += 5

    driver.on_launch = run
    array, records = np.ones(2, np.int32), np.ones(3, np.dtype([("a", "i4")], align=True))
    for given in (array, numba.cuda.In(array), numba.cuda.InOut(array)):
        kernel[1, 32](given, records[1])
    assert (array.tolist(), records["a"].tolist()) == ([11, 1], [1, 16, 1])


@isolated
def test_only_what_may_be_written_is_said_to_be(driver, name):
    numba, Both = open_numba(name), collections.namedtuple("Both", "read written")
    cuda = numba.cuda

    @cuda.jit(device=True, inline="never")
    def move(source, target, at):
        target[at] = source[at] + len(source)

    @cuda.jit(device=True)
    def pick(array):
        return array

    @numba.kernel
    def kernel(read, stored, indexed, atomic, by_helper, returned, either, other, both, state, part):
        row, out, _, _ = read[0], stored[0], 1, 2
        items = coop.load(block, row, coop.ThreadData(1))
        total = coop.reduce(block, items, binary_op=lambda a, b: a + b + read[0, 0])
        coop.store(block, out, items)
        for value in row:
            total += value
        indexed[0, 0] += read.shape[0]
        cuda.atomic.add(atomic, (0, 0), read[0, 1])
        move(row, by_helper[0], 0)
        pick(returned)[0, 0] = 1
        (either if total > 0 else other)[0, 0] = 1
        both.written[0, 0] = both.read[0, 0] + coop.next_tile(block, state) + coop.next_tile(block, part[1])

    arrays = [driver.array(np.ones((2, 256), np.int32)) for _ in range(12)]
    arguments = *arrays[:8], Both(*arrays[8:10]), *arrays[10:]
    artifact = kernel[1, 32].prepare(*arguments)
    everything = flags_of(artifact, "pointer")
    assert len(everything) == 12 and flags_of(artifact, "written") == everything - {"read", "both.read"}
    assert flags_of(artifact, "state") == {"state"}
    kernel[1, 32](*arguments)
    assert [place for place, each in enumerate(arrays) if not each.values.any()] == [10]


@isolated
def test_a_kernel_of_cuda_jit_keeps_its_options(driver, name):
    numba = open_numba(name)

    def halve(data):
        data[0] /= data[1]

    kernel = adopt(numba.cuda.jit(halve, launch_bounds=96))
    assert ".maxntid 96" in numba.build(kernel, 32, np.ones(2, np.float32))()


@isolated
def test_extensions_replace_an_argument_and_act_after_the_launch(driver, name):
    numba, done = open_numba(name), []

    class Doubling:
        def prepare_args(self, kind, value, stream, retr):
            retr.append(lambda: done.append(len(driver.launches)))
            return kind, 2 * value if isinstance(value, float) else value

    numba.kernel(extensions=[Doubling()])(lambda a, b: None)[1, 32](1.5, 4)
    assert driver.launches[0].unpack("dq") == [3.0, 4] and done == [1, 1]


@isolated
def test_under_debug_a_kernels_exception_is_raised(driver, name):
    @open_numba(name).kernel(debug=True, opt=False)
    def kernel(n):
        if n:
            raise ValueError("not zero")

    def run(launch):
        for (_, symbol), variable in launch.function.library.variables.items():
            if "errcode" in symbol or "error_code" in symbol:
                variable.value = launch.integers[0] and (1 if name == "numba-cuda" else 3)

    driver.on_launch = run
    kernel[1, 32](0)
    with pytest.raises(ValueError, match=r"not zero|raised ValueError"):
        kernel[1, 32](1)
    kernel[1, 32](0)
