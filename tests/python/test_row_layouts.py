"""Every way to lay a row out gives NumPy's results."""

import coopclient as coop
import numpy as np
import pytest
from frontends import needs_gpu
from gallery.cases import numba_gallery
from numpy.testing import assert_allclose, assert_array_equal
from on_rows import OnRows, blank, floats, on_gpu_or_in_torture, placed
from rows import in_cpp, reference

pytestmark = [pytest.mark.compiler_bound, pytest.mark.filterwarnings("ignore::RuntimeWarning")]


def layout(method, threads, blocks=1, *, longest, marks=on_gpu_or_in_torture):
    stated = {"method": method, "threads": threads, "blocks": blocks}
    return pytest.param(stated, longest, id=f"{method}-{threads}x{blocks}", marks=marks)


LAYOUTS = [
    layout("held", 1, longest=8),
    layout("held", 4, longest=24),
    layout("held", 32, longest=128),
    layout("held", 96, longest=768),
    layout("held", 1024, longest=3072),
    layout("held", 64, 4, longest=1536),
    layout("staged", 2, longest=48),
    layout("staged", 32, longest=768),
    layout("staged", 288, longest=8192),
    layout("staged", 128, 3, longest=8192, marks=pytest.mark.either_numba),
    layout("staged", 256, 16, longest=49152),
    layout("streamed", 8, longest=256),
    layout("streamed", 512, longest=12288),
    layout("streamed", 64, 8, longest=12288),
]


def compose(f, g):
    """Of two maps x -> a x + b. Its operands may not change places."""
    return f[0] * g[0], f[1] * g[0] + g[1]


def everything(source, lengths, sums, suffixes, chained, total, top, where, smooth, last):
    row = coop.this_row(source, lengths)
    x = coop.load(row, source)
    steps = coop.where(x > 0, 1, -1).astype(np.int32), row.columns()
    coop.store(row, sums, coop.inclusive_sum(row, x))
    coop.store(row, suffixes, coop.exclusive_scan(row, x, scan_op="max", initial_value=-9, reverse=True))
    coop.store(row, chained, coop.inclusive_scan(row, steps, scan_op=compose)[1])
    coop.store(row, total, coop.sum(row, x))
    coop.store(row, top, coop.reduce(row, x, binary_op="max"))
    coop.store(row, where, coop.argmax(row, x))
    coop.store(row, smooth, coop.logsumexp(row, x))
    coop.store(row, last, coop.reduce(row, steps, binary_op=compose)[1])


@pytest.mark.parametrize(("stated", "longest"), LAYOUTS)
def test_every_call_on_rows_of_different_lengths(dsl, stated, longest):
    width = longest - 1
    lengths = np.array([0, 1, 2, width, width - 1, *np.random.default_rng(width).integers(0, width, 32)])
    source, count = placed(floats(len(lengths), width, dtype=np.float16), 3), len(lengths)
    rows = [placed(blank(count, width, dtype=kind), 3) for kind in (np.float32, np.float16, np.int32)]
    values = [blank(count, dtype=kind) for kind in (np.float32, np.float16, np.int64, np.float32, np.int32)]
    OnRows(dsl, everything, stated)(source, lengths, *rows, *values)
    for index, length in enumerate(lengths):
        x, rest = source[index, :length].astype(np.float64), [77] * (width - length)
        chained = reference.recurrence(np.where(x > 0, 1.0, -1.0)[None], np.arange(float(length))[None])[0]
        suffixes = np.maximum.accumulate([-9, *x[::-1]])[::-1][1:]
        for got, wanted in zip(rows, (x.cumsum(), suffixes, chained), strict=True):
            assert_array_equal(got[index], [*wanted, *rest])
        ends = (x.argmax(), np.log(np.exp(x).sum()), chained[-1]) if length else (-1, -np.inf, 0)
        assert_allclose(
            [each[index] for each in values], [x.sum(), x.max(initial=-np.inf), *ends], 2e-6, 1e-6
        )


def shifted(data, weights, out):
    row = coop.this_row(data)
    x, weight = coop.load(row, data), coop.load(row, weights)
    coop.store(row, data, x - coop.reduce(row, x, binary_op="min"))
    coop.store(row, out, coop.inclusive_sum(row, x) * weight + coop.sum(row, x))


@pytest.mark.parametrize(("stated", "longest"), LAYOUTS)
def test_a_loaded_row_outlives_a_store_over_it_however_the_arrays_lie(dsl, stated, longest):
    run = OnRows(dsl, shifted, stated)
    for width, offsets, step in [
        (longest, (0, 0, 0), 1),
        (longest - 1, (1, 2, 7), 1),
        (longest - 2, (0, 5, 0), 3),
        (1, (5, 0, 1), 1),
    ]:
        x, weights = floats(35, width, dtype=np.float16), floats(width, dtype=np.float16)
        data, out = placed(x, offsets[0], step=step), placed(blank(35, width), offsets[2], step=step)
        run(data, placed(weights, offsets[1]), out)
        x = x.astype(np.float64)
        assert_array_equal(data, x - x.min(1, keepdims=True))
        assert_array_equal(out, x.cumsum(1) * weights + x.sum(1, keepdims=True))


def arrays_of(kernel, dtype, count, width):
    """Five rows come again and again, so that the reference stays quick."""
    random = np.random.default_rng(width)
    inputs = [random.normal(0, 2, (5, width)).astype(dtype) for _ in range(1 + (kernel == "recurrence"))]
    if kernel == "recurrence":
        inputs[0] = np.tanh(inputs[0])
    weights = [random.normal(size=width).astype(dtype) for _ in range(reference.WEIGHTS.get(kernel, 0))]
    wanted = getattr(reference, kernel)(*(each.astype(np.float64) for each in (*inputs, *weights)))
    out = blank(count, dtype=np.int64) if kernel == "argmax" else blank(count, width, dtype=dtype)
    return [*(each[np.arange(count) % 5] for each in inputs), *weights, out], wanted


def check(out, wanted):
    relative, least = (1e-3, 6e-8) if out.dtype == np.float16 else (1e-5, 0)
    for index in range(len(out)) if out.size < 1 << 20 else (0, 1, len(out) - 1):
        row = wanted[index % 5]
        assert_allclose(out[index], row, relative, least + 2e-6 * np.abs(row).max(initial=0) * (row.ndim > 0))


# The two sides of each are in different forms, and only there can the table change its mind.
EDGES = [eighths << power for power in range(17) for eighths in (5, 6, 7, 8)]
EDGES = [2, 4, *(edge for edge in EDGES if edge.bit_count() < 3 or not 4096 < edge <= 32768)]


@needs_gpu
@pytest.mark.parametrize("part", range(2))
@pytest.mark.parametrize("count", [3, 67])
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("kernel", ["layer_norm", "argmax", "recurrence"])
def test_both_sides_of_every_threshold(numba, kernel, dtype, count, part):
    run = OnRows(numba, numba_gallery(numba.name)[kernel].py_func)
    for edge in EDGES[2 * part + (numba.name == "numba-cuda") :: 4]:
        for width in (edge, edge + 1):
            arrays, wanted = arrays_of(kernel, dtype, count, width)
            run(*arrays, *[reference.EPSILON] * kernel.endswith("norm"))
            check(arrays[-1], wanted)


@needs_gpu
@pytest.mark.parametrize("arch", ["sm_75", "sm_80"])
@pytest.mark.parametrize("kernel", in_cpp.KERNELS)
def test_the_layouts_of_older_architectures(client, tmp_path, kernel, arch):
    """A newer GPU's driver compiles their PTX."""
    import cupy

    for count, width in [(67, 1001), (3, 20000), (67, 12001), (67, 24000), (67, 150001)]:
        linked = in_cpp.link(client, kernel, "float16", width, width % 8 == 0, arch=arch, format="ptx")
        (path := tmp_path / f"{width}.ptx").write_bytes(linked.data)
        function, launch = cupy.RawModule(path=str(path)).get_function(kernel), linked.manifest["launch"]
        function.max_dynamic_shared_size_bytes = launch["shared_bytes"]
        arrays, wanted = arrays_of(kernel, np.float16, count, width)
        arrays = list(map(cupy.asarray, arrays))
        numbers = (*[np.float32(reference.EPSILON)] * kernel.endswith("norm"), count, np.int32(width))
        grid = (-(-count // launch["rows_per_block"]),)
        function(grid, tuple(launch["block_dim"]), (*arrays, *numbers), shared_mem=launch["shared_bytes"])
        assert launch["cluster_dim"] is None
        check(arrays[-1].get(), wanted)


@needs_gpu
@pytest.mark.parametrize("shape", [(2**31 + 5, 1), (2**21 + 1, 1025), (3, 2**30)], ids=str)
def test_more_than_2_to_the_31_items(numba, shape):
    import cupy

    @numba.kernel
    def marked(data):
        row = coop.this_row(data)
        x = coop.load(row, data)
        coop.store(row, data, x + coop.sum(row, x) + (row.columns() == coop.argmax(row, x)))

    data = cupy.zeros(shape, np.int8)
    data[-1, -1] = 5
    marked(data)
    last = [5] * min(shape[1] - 1, 3) + [11]
    assert data[-1, -4:].tolist() == last
    assert data.sum(dtype=np.int64).item() == shape[0] - 1 + 5 * shape[1] + 6
