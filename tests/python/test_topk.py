"""`coop.topk` on a row is exact for any data, in every layout."""

import coopclient as coop
import numpy as np
import pytest
from frontends import needs_gpu
from numpy.testing import assert_allclose, assert_array_equal
from on_rows import OnRows, blank, floats, hard_rows, on_gpu_or_in_torture, placed, refuses
from rows import reference

pytestmark = [pytest.mark.compiler_bound, pytest.mark.filterwarnings("ignore::RuntimeWarning")]


def selecting(k, is_sorted=True, largest=True):
    def select(source, lengths, values, indices):
        row = coop.this_row(source, lengths)
        best, columns = coop.topk(row, coop.load(row, source), k, sorted=is_sorted, largest=largest)
        coop.store(row, values, best)
        coop.store(row, indices, columns)

    return select


def check(dsl, dtype, width, k, layout=None, is_sorted=True, largest=True, repeats=1):
    source = np.tile(hard_rows(width, dtype), (repeats, 1))
    source = placed(np.concatenate([source, source[:5]]), 3)
    lengths = np.array([*[width] * (len(source) - 5), 0, 1, min(k, width) - 1, min(k + 1, width), width // 2])
    values, indices = placed(blank(len(source), k, dtype=dtype), 1), blank(len(source), k, dtype=np.int64)
    run = OnRows(dsl, selecting(k, is_sorted, largest), layout)
    run(source, lengths, values, indices)
    for x, length, got, places in zip(source, lengths, values, indices, strict=True):
        wanted, columns = reference.top_k(x[:length], k, largest)
        ours, theirs = (
            slice(None) if is_sorted else np.argsort(each, kind="stable") for each in (places, columns)
        )
        assert_array_equal(places[ours], columns[theirs])
        assert_array_equal(got[ours], wanted[theirs])
        is_zero = wanted[theirs] == 0
        assert_array_equal(np.signbit(got[ours][is_zero]), np.signbit(wanted[theirs][is_zero]))
    if not is_sorted:
        run(source, lengths, values, again := blank(*indices.shape, dtype=np.int64))
        assert_array_equal(again, indices)


def case(method, threads, blocks, width, k, marks=on_gpu_or_in_torture):
    layout = {"method": method, "threads": threads, "blocks": blocks}
    return pytest.param(layout, width, k, id=f"{method}-{threads}x{blocks}-{width}-{k}", marks=marks)


LAYOUTS = [
    case("held", 1, 1, 7, 3),
    case("held", 8, 1, 60, 8),
    case("held", 32, 1, 250, 100),
    case("held", 64, 4, 1500, 20),
    case("staged", 4, 1, 200, 9),
    case("staged", 32, 1, 3000, 32),
    case("staged", 96, 1, 9000, 300),
    case("staged", 128, 3, 20001, 129, pytest.mark.either_numba),
    case("staged", 512, 8, 150001, 2048),
    case("streamed", 256, 1, 50257, 128),
    case("streamed", 1024, 1, 70001, 4096),
    case("streamed", 64, 8, 30000, 1),
]


@pytest.mark.parametrize(("layout", "width", "k"), LAYOUTS)
def test_hard_rows_in_each_layout(dsl, layout, width, k):
    check(dsl, np.float16 if k % 2 else np.float32, width, k, layout)


def _sweep():
    """Seeded, with each dtype twice."""
    random = np.random.default_rng(22)
    dtypes = (
        "float32",
        "float64",
        "float16",
        "int8",
        "uint8",
        "int16",
        "int32",
        "uint32",
        "int64",
        "uint64",
        "bool",
    )
    for number, dtype in enumerate(dtypes * 2):
        width, k = (int(2 ** random.uniform(0, top)) for top in (17, 12))
        options = bool(random.integers(3)), bool(random.integers(2)), (1, 5)[number % 2]
        marks = on_gpu_or_in_torture if number != 1 else pytest.mark.either_numba
        yield pytest.param(dtype, width, k, *options, marks=marks)


@pytest.mark.parametrize(("dtype", "width", "k", "is_sorted", "largest", "repeats"), list(_sweep()))
def test_a_sweep_of_dtypes_sizes_and_options(numba, dtype, width, k, is_sorted, largest, repeats):
    check(numba, np.dtype(dtype), width, k, None, is_sorted, largest, repeats)


@on_gpu_or_in_torture
@pytest.mark.parametrize(
    ("width", "k"), [(4096, 4096), (100, 4096), (32000, 4096), (600_000, 2000), (4097, 4095)]
)
@pytest.mark.parametrize("repeats", [1, 5], ids=["few", "many"])
def test_the_largest_k(numba, width, k, repeats):
    check(numba, np.float32, width, k, repeats=repeats)


def fused(source, allowed, shares, through, worst, places, late):
    row = coop.this_row(source)
    x = coop.where(coop.load(row, allowed), coop.load(row, source) / 0.5, -np.inf)
    best, columns = coop.topk(row, x, 10)
    least, _ = coop.topk(row, x + coop.reduce(row, best, binary_op="min"), 3, largest=False)
    coop.store(row, shares, coop.exp(best - coop.logsumexp(row, best)))
    coop.store(row, through, coop.inclusive_sum(row, columns, reverse=True))
    coop.store(row, worst, least)
    coop.store(row, places, coop.argmin(row, best))
    _, found = coop.topk(row, coop.inclusive_scan(row, x, scan_op="max", reverse=True), 4)
    coop.store(row, late, found)


@pytest.mark.parametrize(
    "layout",
    [
        pytest.param({"method": "streamed", "threads": 2}, marks=pytest.mark.either_numba),
        pytest.param({"method": "staged", "threads": 64, "blocks": 2}, marks=on_gpu_or_in_torture),
        pytest.param(None, marks=on_gpu_or_in_torture),
    ],
    ids=str,
)
def test_it_takes_any_value_and_gives_rows_that_take_any_call(dsl, layout):
    source, allowed = floats(70, 3000), floats(3000) > -8
    shapes = [(10, np.float32), (10, np.int64), (3, np.float32), (1, np.int64), (4, np.int32)]
    results = [blank(70, count, dtype=dtype) for count, dtype in shapes]
    OnRows(dsl, fused, layout)(source, allowed, *results)
    for x, *got in zip(np.where(allowed, source * 2, -np.inf), *results, strict=True):
        best, columns = reference.top_k(x, 10)
        wanted = [
            reference.softmax(best),
            columns[::-1].cumsum()[::-1],
            np.sort(x + best.min())[:3],
            best.argmin(),
        ]
        for mine, theirs in zip(got, [*wanted, np.arange(4)], strict=True):
            assert_allclose(mine, theirs, 1e-5)


@needs_gpu
def test_subnormals_keep_their_order_under_fastmath(numba):
    source = (
        (np.random.default_rng(0).permutation(70 * 20000).astype(np.uint32) + 1)
        .view(np.float32)
        .reshape(70, -1)
    )
    values, indices = blank(70, 5), blank(70, 5, dtype=np.int64)
    numba.kernel(selecting(5), fastmath=True)(source, np.full(70, 20000), values, indices)
    assert_array_equal(indices, np.argsort(-source.view(np.int32))[:, :5])


def mixed(source, out):
    row = coop.this_row(source)
    x = coop.load(row, source)
    coop.store(row, out, x + coop.topk(row, x, 8)[0])


def nested(source, out):
    row = coop.this_row(source)
    coop.store(row, out, coop.topk(row, coop.topk(row, coop.load(row, source), 8)[0], 8)[0])


def of_too_many(source, out):
    row = coop.this_row(source)
    coop.store(row, out, coop.sum(row, coop.topk(row, coop.load(row, source), 4097)[0]))


def of_eight(source, out):
    row = coop.this_row(source)
    coop.store(row, out, coop.topk(row, coop.load(row, source), 8)[0])


@pytest.mark.either_numba
@pytest.mark.parametrize(
    ("function", "shape", "message"),
    [
        (mixed, (4, 8), "must have one length, but it is given a row of float32 and a row of 8 float32"),
        (nested, (4, 8), "one of the kernel's own rows"),
        (of_too_many, (4,), "k.*4096"),
        (of_eight, (3, 8), r"out has the shape .*must have \(4, 8\)"),
    ],
)
def test_a_misuse_is_refused(dsl, function, shape, message):
    refuses(dsl, message, function, blank(4, 100), blank(*shape))


def picks(source, lengths, columns, plain, scanned, ranked):
    row = coop.this_row(source, lengths)
    x, column = coop.load(row, source), coop.load(row, columns, per_row=True)
    coop.store(row, plain, coop.take(row, x * 2, column))
    coop.store(row, scanned, coop.take(row, coop.inclusive_sum(row, x, reverse=True), column))
    coop.store(row, ranked, coop.take(row, coop.topk(row, x, 20)[1], column % 20))


@pytest.mark.parametrize(("layout", "width", "_"), [*LAYOUTS[2:4], LAYOUTS[4], LAYOUTS[7], *LAYOUTS[9::2]])
def test_take_gives_one_columns_item(dsl, layout, width, _):
    random = np.random.default_rng(width)
    source, lengths = placed(floats(40, width), 3), random.integers(1, width + 1, 40)
    columns, results = random.integers(0, lengths), [blank(40) for _ in range(3)]
    columns[:8], columns[8:16] = 0, lengths[8:16] - 1
    OnRows(dsl, picks, layout)(source, lengths, columns, *results)
    for x, length, column, *got in zip(source, lengths, columns, *results, strict=True):
        assert got == [2 * x[column], x[column:length].sum(), reference.top_k(x[:length], 20)[1][column % 20]]
