"""Kernels on rows: the arrays that they take, the values that they make, and what they refuse."""

import coopclient as coop
import numpy as np
import pytest
from coopclient._core.rows.fits import fits_of
from coopclient._launch.kernel import describe_rows
from frontends import needs_gpu
from numpy.testing import assert_allclose, assert_array_equal
from on_rows import OnRows, blank, floats, on_gpu_or_in_torture, placed, refuses
from rows import reference

pytestmark = [
    pytest.mark.compiler_bound,
    pytest.mark.either_numba,
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]

METHODS = [
    pytest.param({"method": "held"}, id="held", marks=on_gpu_or_in_torture),
    pytest.param({"method": "staged"}, id="staged", marks=on_gpu_or_in_torture),
    pytest.param({"method": "streamed", "threads": 16}, id="streamed"),
]


def softmax(source, out):
    row = coop.this_row(source)
    x = coop.load(row, source)
    e = coop.exp(x - coop.reduce(row, x, binary_op="max"))
    coop.store(row, out, e / coop.sum(row, e))


def test_softmax_of_any_shape(dsl):
    run = OnRows(dsl, softmax)
    for shape in [(3, 5, 24), (100,), (2, 3, 4, 33), (70, 1), (1, 1), (0, 8), (5, 0), (2, 50257)]:
        x, out = floats(*shape), blank(*shape)
        if run.takes(x.size):
            run(x, out)
            assert_allclose(out, reference.softmax(x.astype(np.float64)) if x.size else x, 1e-5)


def affine(source, scales, shifts, out, sums):
    row = coop.this_row(source)
    y = coop.load(row, source) * coop.load(row, scales) + coop.load(row, shifts)
    coop.store(row, out, y)
    coop.store(row, sums, coop.sum(row, y) + row.index)


def test_the_other_axes_have_any_strides_and_spread_as_in_numpy(dsl):
    run, whole = OnRows(dsl, affine), floats(4, 6, 5, 40)
    for x, scales, shifts in [
        (whole.transpose(2, 0, 1, 3), floats(40), floats(5, 4, 6)),
        (whole[1:, ::2, :, 3:], floats(3, 5, 37), floats(3, 3, 5, 1)),
        (whole[0].transpose(2, 1, 0), floats(40, 1, 6), floats(1, 5)),
        (whole[0, ::-1, :, ::-1], floats(6, 5, 40), floats(1)),
    ][: 3 if dsl.name == "cutlass" else 4]:
        out, sums = placed(blank(*x.shape), pitch=48), blank(*x.shape[:-1][::-1]).T
        run(x, scales, shifts, out, sums)
        wanted = x * scales + (shifts if shifts.ndim == x.ndim else shifts[..., None])
        assert_array_equal(out, wanted)
        assert_array_equal(sums, wanted.sum(-1) + np.arange(sums.size).reshape(sums.shape))


def extremes(source, top, low, where, smooth):
    row = coop.this_row(source)
    x = coop.load(row, source)
    coop.store(row, top, coop.reduce(row, x, binary_op="max"))
    coop.store(row, low, coop.argmin(row, x))
    coop.store(row, where, coop.argmax(row, x))
    coop.store(row, smooth, coop.logsumexp(row, x))


@needs_gpu
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [5, 96, 1001, 40001])
def test_rows_of_nan_and_infinities(dsl, width, dtype):
    x = floats(8, width, dtype=dtype)
    x[0], x[1], x[2] = np.nan, -np.inf, np.inf
    x[3, [2, -1]], x[4, :-1], x[5, [1, 3]], x[6] = np.nan, -np.inf, np.inf, x[6] * 1e30
    top, smooth, out = blank(8, dtype=dtype), blank(8, dtype=dtype), blank(8, width, dtype=dtype)
    low, where = blank(8, dtype=np.int64), blank(8, dtype=np.int64)
    OnRows(dsl, extremes)(x, top, low, where, smooth)
    OnRows(dsl, softmax)(x, out)
    assert_array_equal([top, low, where], [x.max(1), x.argmin(1), x.argmax(1)])
    assert_allclose(smooth, np.logaddexp.reduce(x.astype(np.float64), 1), 1e-6)
    assert_allclose(out, reference.softmax(x.astype(np.float64)), 1e-5)


def moments(source, flags, sums, squares, counts, segments):
    row = coop.this_row(source)
    x, heads = coop.load(row, source), coop.load(row, flags)
    total, square, count = coop.sum(row, (x, x * x, x > 0))
    coop.store(row, sums, total)
    coop.store(row, squares, square)
    coop.store(row, counts, count)
    coop.store(row, segments, coop.inclusive_sum(row, x, heads=heads))


def test_several_sums_in_one_pass_and_a_scan_in_segments(dsl):
    for width in (700, 9001):
        x, flags, segments = floats(3, width, dtype=np.int16), floats(3, width) > 7, blank(3, width)
        values = [blank(3, dtype=np.int64) for _ in range(3)]
        OnRows(dsl, moments)(x, flags.astype(np.uint8), *values, segments)
        assert_array_equal(values, [x.sum(1), (x * x).sum(1), (x > 0).sum(1)])
        for got, row, heads in zip(segments, x, flags, strict=True):
            assert_array_equal(
                got, np.concatenate([p.cumsum() for p in np.split(row, np.flatnonzero(heads))])
            )


def by_branches(source, out, turns):
    row = coop.this_row(source)
    x = coop.load(row, source)
    y = x + 1
    if coop.sum(row, x) > 0:
        y = x * row.length
    level = coop.reduce(row, y, binary_op="min")
    for turn in range(turns):
        level = level + coop.sum(row, coop.where(y > level, x, turn))
    coop.store(row, out, y + level)


@pytest.mark.parametrize("stated", METHODS)
def test_branches_choose_a_row_and_loops_reduce_it_again(dsl, stated):
    x, out = floats(40, 50), blank(40, 50)
    OnRows(dsl, by_branches, stated)(x, out, 3)
    y = np.where(x.sum(1, keepdims=True) > 0, x * 50, x + 1)
    level = y.min(1, keepdims=True)
    for turn in range(3):
        level += np.where(y > level, x, turn).sum(1, keepdims=True)
    assert_array_equal(out, y + level)


def swapped(first, second, total, turns):
    row = coop.this_row(first)
    a, b = coop.load(row, first), coop.load(row, second)
    coop.store(row, first, b)
    coop.store(row, second, a)
    coop.store(row, total, coop.sum(row, a - 2 * b))


def repeated(data, other, total, turns):
    row = coop.this_row(data)
    for _ in range(turns):
        x = coop.load(row, data)
        coop.store(row, data, x + coop.reduce(row, x, binary_op="max"))
        coop.store(row, total, coop.load(row, total) + 1)
    coop.store(row, other, coop.load(row, data) * 2)


@pytest.mark.parametrize("stated", METHODS)
def test_loads_and_stores_take_effect_in_their_order(dsl, stated):
    a, b = floats(9, 301), floats(10, 301)[1:]
    first, second, total = a.copy(), b.copy(), blank(9)
    OnRows(dsl, swapped, stated)(first, second, total, 0)
    assert_array_equal([first, second], [b, a])
    assert_array_equal(total, (a - 2 * b).sum(1))

    total = blank(9)
    OnRows(dsl, repeated, stated)(second, first, total, 3)
    wanted = a + 7 * a.max(1, keepdims=True)
    assert_array_equal([second, first], [wanted, 2 * wanted])
    assert_array_equal(total, 80)


def test_a_thread_may_leave_early_and_write_for_its_row(numba):
    def kernel(source, out, notes):
        row = coop.this_row(source)
        x = coop.load(row, source)
        coop.store(row, out, -x)
        if row.index % 2:
            return
        total = coop.sum(row, x)
        if row.rank() == 0:
            notes[row.index // 2] = total

    for stated in ({"method": "streamed", "threads": 64}, {"threads": 4}):
        x, out, notes = floats(10, 60), blank(10, 60), blank(5)
        OnRows(numba, kernel, stated)(x, out, notes)
        assert_array_equal(out, -x)
        assert_array_equal(notes, x[::2].sum(1))


def test_a_square_array_takes_weights_unless_told_otherwise(dsl):
    def kernel(source, vector, out):
        row = coop.this_row(source)
        y = coop.load(row, source) * coop.load(row, vector) + coop.load(row, vector, per_row=True)
        coop.store(row, out, y)

    x, vector, out = floats(12, 12), floats(12), blank(12, 12)
    OnRows(dsl, kernel)(x, vector, out)
    assert_array_equal(out, x * vector + vector[:, None])


def test_a_form_serves_a_class_of_widths(numba, requests):
    run = OnRows(numba, softmax)
    forms = {run.build(blank(*shape), blank(*shape)).data for shape in [(70, 97), (99, 101), (500, 111)]}
    assert (len(forms), len(requests)) == (1, 1)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_all_widths_up_to_2_to_the_20_need_at_most_100_forms(client, dtype):
    buffer = np.zeros(2**20, dtype)
    widths = {*range(1, 5000), *range(5000, 2**20, 997), *range(5000, 2**20 + 1, 8)}
    forms = {fits_of({0: describe_rows(buffer[None, :width])}, 0)[0] for width in widths}
    assert 40 < len(forms) <= 100


def test_a_stored_form_is_found_again_and_still_refuses_wrong_shapes(numba):
    x, out = floats(70, 333), blank(70, 333)
    numba.kernel(softmax, cache=True).prepare(x, out)
    again = OnRows(numba, softmax)
    again.kernel = numba.kernel(softmax, cache=True)
    with pytest.raises(coop.RequestError, match="out has the shape"):
        again.build(x, out[:5])
    assert again.build(x, out).endpoint
    again(x, out)
    assert_allclose(out, reference.softmax(x.astype(np.float64)), 1e-5)


def test_helpers_take_a_row_and_its_values(numba):
    mean = numba.jit(lambda row, x: coop.sum(row, x) / row.length)
    twice = numba.jit(lambda x: 2 * x)

    def kernel(source, out):
        row = coop.this_row(source)
        x = coop.load(row, source)
        coop.store(row, out, twice(x - mean(row, x)))

    x, out = floats(5, 64), blank(5, 64)
    OnRows(numba, kernel)(x, out)
    assert_array_equal(out, 2 * (x - x.mean(1, keepdims=True)))


def test_one_cute_kernel_serves_widths_that_only_its_launch_tells(client):
    import frontends

    dsl = frontends.Cute()
    cute = dsl.cute
    fake = [
        cute.runtime.make_fake_tensor(dsl.float32, (cute.sym_int(), cute.sym_int()), (cute.sym_int64(), 1))
        for _ in range(2)
    ]
    compiled = OnRows(dsl, softmax).build(*fake, row_length=5000)
    frontends.ran()
    import cupy

    for shape in [(3, 2), (200, 999), (7, 5000)]:
        given = [cupy.asarray(floats(*shape)), cupy.zeros(shape, np.float32)]
        compiled(tuple(cute.runtime.from_dlpack(each).mark_layout_dynamic(1) for each in given))
        assert_allclose(given[1].get(), reference.softmax(floats(*shape).astype(np.float64)), 1e-5)


@pytest.mark.parametrize(
    ("name", "shape", "message"),
    [
        ("scales", (9,), r"scales has the shape \(9,\), but is loaded, so it must have \(4, 8\), \(8,\) for"),
        ("shifts", (3, 8), r"shifts has the shape \(3, 8\)"),
        ("out", (8,), r"out has the shape \(8,\), but is stored to as rows, so it must have \(4, 8\)"),
        ("sums", (5,), r"sums has the shape \(5,\), but is stored to as one value a row"),
    ],
)
def test_a_wrong_shape_is_refused_by_name_before_the_launch(dsl, name, shape, message):
    shapes = {"source": (4, 8), "scales": (8,), "shifts": (4,), "out": (4, 8), "sums": (4,)} | {name: shape}
    refuses(dsl, message, affine, *(blank(*each) for each in shapes.values()))


def test_a_wrong_shape_is_refused_after_a_right_one_too(numba):
    run = OnRows(numba, softmax)
    run.build(blank(4, 8), blank(4, 8))
    for shape in [(3, 8), (4, 7), (1, 8), (8, 4)]:
        with pytest.raises(coop.RequestError, match="out has the shape"):
            run.build(blank(4, 8), blank(*shape))


def carried(source, out):
    row = coop.this_row(source)
    x = coop.load(row, source)
    for _ in range(row.length):
        x = x * 2
    coop.store(row, out, x)


def both_ways(source, out):
    row = coop.this_row(source)
    x = coop.load(row, source)
    coop.store(row, out, coop.inclusive_sum(row, x) + coop.inclusive_sum(row, x, reverse=True))


def twice(source, out):
    coop.store(coop.this_row(out), out, coop.load(coop.this_row(source), source))


def sorts(source, out):
    row = coop.this_row(source)
    coop.store(row, out, coop.merge_sort_keys(row, coop.load(row, source)))


def with_a_block(source, out):
    row = coop.this_row(source)
    coop.store(row, out, coop.load(row, source) + coop.sum(coop.this_block(), row.length))


def as_a_condition(source, out):
    row = coop.this_row(source)
    x = coop.load(row, source)
    if x > 0:
        coop.store(row, out, x)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (carried, "cannot be carried from one turn of a loop"),
        (both_ways, "scans in both directions"),
        (twice, "a kernel has one row"),
        (sorts, "does not run on a row"),
        (with_a_block, "no other group"),
        (as_a_condition, "a row of bool|has no truth value"),
    ],
)
def test_what_a_row_cannot_do_is_refused(dsl, function, message):
    refuses(dsl, message, function, blank(4, 8), blank(4, 8))


def test_the_launch_must_be_of_the_kernels_kind(numba):
    def tiled(source, out):
        out[0, 0] = coop.sum(coop.this_block(), source[0, 0])

    def with_dynamic_memory(source, out):
        row = coop.this_row(source)
        coop.store(row, out, coop.load(row, source) + cuda.shared.array(0, np.float32)[0])

    cuda, x = numba.cuda, blank(4, 8)
    with pytest.raises(Exception, match="coopd chooses its grid and block"):
        numba.kernel(softmax)[1, 32].prepare(x, x)
    refuses(numba, r"\[grid, block\]", tiled, x, x)
    refuses(numba, "dynamic shared memory holds its rows", with_dynamic_memory, x, x)
