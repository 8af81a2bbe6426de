"""`coop.store(..., operator="sum")`: the sum over all rows, with the same bits on every run."""

import coopclient as coop
import numpy as np
import pytest
from frontends import needs_gpu
from numpy.testing import assert_allclose, assert_array_equal
from on_rows import OnRows, blank, floats, on_gpu_or_in_torture, placed, refuses

pytestmark = pytest.mark.compiler_bound


def totals(data, lengths, columns, signs, grand):
    """It works in place too, and two statements add to one sum."""
    row = coop.this_row(data, lengths)
    x = coop.load(row, data)
    total = coop.sum(row, x)
    coop.store(row, data, x + total)
    if total > 0:
        coop.store(row, columns, x, operator="sum")
    else:
        coop.store(row, columns, x * 2, operator="sum")
    coop.store(row, signs, x > 0, operator="sum")
    coop.store(row, grand, total, operator="sum")


def case(method, threads, blocks, count, width, marks=on_gpu_or_in_torture):
    layout = method and {"method": method, "threads": threads, "blocks": blocks}
    return pytest.param(layout, count, width, id=f"{method}-{threads}x{blocks}-{count}-{width}", marks=marks)


@pytest.mark.parametrize(
    ("layout", "count", "width"),
    [
        case("held", 1, 1, 300_001, 3),
        case("held", 8, 1, 50_001, 23),
        case("held", 96, 1, 3001, 700),
        case("held", 64, 4, 1001, 1500),
        case("staged", 4, 1, 77, 47),
        case("staged", 128, 3, 701, 5001, pytest.mark.either_numba),
        case("streamed", 32, 1, 9001, 300),
        case("streamed", 64, 8, 301, 9001),
        *(case(None, 0, 0, *shape) for shape in [(1, 5), (9, 4096), (65, 1024), (2000, 4099), (70, 300_000)]),
    ],
)
def test_sums_in_each_layout(dsl, layout, count, width):
    lengths = np.random.default_rng(count).integers(0, width + 1, count)
    lengths[::3] = width
    given = floats(count, width)
    data, columns, signs, grand = (
        placed(given, 1),
        placed(blank(width), 1, step=2),
        blank(1, width, dtype=np.int32),
        blank(1),
    )
    OnRows(dsl, totals, layout, has_sums=True)(data, lengths, columns, signs, grand)
    is_inside = np.arange(width) < lengths[:, None]
    x = given * is_inside
    sums = x.sum(1, keepdims=True)
    assert_array_equal(data, given + sums * is_inside)
    assert_array_equal(columns, np.where(sums > 0, x, 2 * x).sum(0, dtype=np.float64))
    assert_array_equal(signs[0], (x > 0).sum(0))
    assert_array_equal(grand, x.sum(dtype=np.float64))


def column_sums(source, out):
    row = coop.this_row(source)
    coop.store(row, out, coop.load(row, source), operator="sum")


@on_gpu_or_in_torture
@pytest.mark.parametrize(
    ("dtype", "out"),
    [
        ("float16", "float16"),
        ("float64", "float64"),
        ("int8", "int64"),
        ("uint16", "float32"),
        ("int64", "int64"),
    ],
)
@pytest.mark.parametrize("shape", [(7, 90, 512), (600, 33)], ids=str)
def test_dtypes_and_ranks(numba, dtype, out, shape):
    source, sums = abs(floats(*shape)).astype(dtype), blank(shape[-1], dtype=out)
    OnRows(numba, column_sums)(source, sums)
    assert_array_equal(sums, source.reshape(-1, shape[-1]).sum(0, dtype=np.float64).astype(out))


@pytest.mark.either_numba
def test_a_row_may_return_early_and_change_its_arguments(numba):
    def some(source, out, factor):
        row = coop.this_row(source)
        factor = factor * 2
        if row.index % 3 == 0:
            return
        coop.store(row, out, coop.load(row, source) * factor, operator="sum")

    source, out = floats(40_000, 96), blank(96)
    OnRows(numba, some)(source, out, 1.5)
    assert_array_equal(out, 3 * source[np.arange(len(source)) % 3 != 0].sum(0))


@needs_gpu
def test_no_rows_sum_to_zeros(numba):
    OnRows(numba, column_sums)(blank(0, 40), out := blank(40))
    assert_array_equal(out, 0)


@needs_gpu
@pytest.mark.parametrize("width", [100, 4096])
def test_the_bits_are_the_same_on_every_run_on_any_stream_and_in_a_graph(numba, width):
    import cupy

    host = np.random.default_rng(width).standard_normal((2**23 // width, width), np.float32)
    kernel, source, outs = numba.kernel(column_sums), cupy.asarray(host), cupy.zeros((24, width), np.float32)
    kernel(source, outs[0])
    cupy.cuda.runtime.deviceSynchronize()
    streams = [cupy.cuda.Stream(non_blocking=True) for _ in range(4)]
    for place in range(1, 23):
        with streams[place % 4]:
            kernel(source, outs[place])
    with streams[0]:
        streams[0].begin_capture()
        kernel(source, outs[23])
        graph = streams[0].end_capture()
        graph.launch()
        graph.launch()
    cupy.cuda.runtime.deviceSynchronize()
    assert len({each.tobytes() for each in outs.get()}) == 1
    assert_allclose(outs[0].get(), host.sum(0, dtype=np.float64), 1e-5, 1e-3)


def by_product(source, out):
    row = coop.this_row(source)
    coop.store(row, out, coop.load(row, source), operator="product")


def of_two_kinds(source, out):
    row = coop.this_row(source)
    coop.store(row, out, coop.load(row, source), operator="sum")
    coop.store(row, out, row.columns(), operator="sum")


@pytest.mark.either_numba
@pytest.mark.parametrize(
    ("function", "widths", "message"),
    [
        (by_product, (8, 8), 'operator must be "sum"'),
        (of_two_kinds, (8, 8), "adds a row of int32 to an array that gets a row of float32"),
        (column_sums, (8, 9), r"the sum of rows, so it must have \(8,\)"),
        (column_sums, (2**19 + 1,) * 2, "524288 items at most"),
    ],
)
def test_a_misuse_is_refused(dsl, function, widths, message):
    refuses(dsl, message, function, blank(4, widths[0]), blank(widths[1]))


def test_the_cute_dsl_asks_for_its_workspace(client):
    from frontends import Cute

    refuses(Cute(), "a workspace= of [0-9]+ bytes", column_sums, blank(4, 8), blank(8))
