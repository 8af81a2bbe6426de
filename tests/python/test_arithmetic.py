"""Arithmetic on rows, on a ThreadData and on single values gives NumPy 2's dtypes and results."""

import math

import coopclient as coop
import numpy as np
import pytest
from frontends import ran
from numpy.testing import assert_allclose, assert_array_equal
from on_rows import OnRows, blank, floats, on_gpu_or_in_torture

pytestmark = [
    pytest.mark.compiler_bound,
    pytest.mark.either_numba,
    pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore:.*Grid size"),
]

block = coop.this_block()

# Results are stored as float64, in which one of the wrong dtype would show.
EXACT = [
    *("a + b", "a - b", "a * b", "a / b", "a // b", "a % b", "-a", "abs(a)", "a * b + a", "a ** 2"),
    *("a < b", "a <= b", "a > b", "a >= b", "a == b", "a != b", "(a > 0) & (b < 3) | ~(a != 1)"),
    *("a * 0.1", "0.7 - a", "3 * a", "7 / b", "a > 300", "a.astype(np.float32) * b"),
    *("coop.maximum(a, b)", "coop.minimum(a, 1)", "coop.where(a > b, a, 0.1)", "coop.where(b, 1, a)"),
]
CLOSE = ["coop.exp(a / 8)", "coop.log(abs(a) + 1.5)", "coop.sqrt(a * 1.0)", "coop.rsqrt(b * 1.0)"]
CLOSE += ["coop.tanh(a / 50)", "abs(a) ** 1.5", "a / 3"]
PAIRS = [("float32", "float32"), ("int32", "float32"), ("float64", "int16"), ("int8", "uint8")]
PAIRS += [("int32", "int32"), ("uint32", "int64"), ("uint8", "uint8")]


class InNumPy:
    exp, log, sqrt, tanh, maximum, minimum = np.exp, np.log, np.sqrt, np.tanh, np.maximum, np.minimum
    where = staticmethod(np.where)
    rsqrt = staticmethod(lambda x: 1 / np.sqrt(x))


def operand(dtype, seed):
    random = np.random.default_rng(seed)
    if dtype.startswith("float"):
        special = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-40, 3e38, 1, -1]
        return random.permutation([*special * 8, *random.normal(0, 30, 184)]).astype(dtype)
    return random.integers(-9, 100, 256).astype(dtype)


def defined(tmp_path, lines):
    """The compilers read a kernel's source from its file."""
    (path := tmp_path / "written.py").write_text("\n    ".join(lines) + "\n")
    names = {"coop": coop, "np": np, "block": block, "__name__": "written"}
    exec(compile(path.read_text(), path, "exec"), names)
    return names["kernel"]


@pytest.mark.parametrize("kind", ["row", "tile"])
@pytest.mark.parametrize(
    "dtypes",
    [PAIRS[0], *(pytest.param(each, marks=on_gpu_or_in_torture) for each in PAIRS[1:])],
    ids="-".join,
)
def test_every_operator_and_function(dsl, tmp_path, dtypes, kind):
    formulas, a, b = EXACT + CLOSE, operand(dtypes[0], 1), operand(dtypes[1], 2)
    outs = [blank(256, dtype=np.float64) for _ in formulas]
    lines = [f"def kernel(first, second, {', '.join(f'out{i}' for i in range(len(outs)))}):"]
    if kind == "row":
        lines += ["group = coop.this_row(first)", "a, b = coop.load(group, first), coop.load(group, second)"]
    else:
        lines += ["group, a, b = block, coop.ThreadData(2), coop.ThreadData(2)"]
        lines += ["coop.load(group, first, a)", "coop.load(group, second, b)"]
    function = defined(tmp_path, lines + [f"coop.store(group, out{i}, {f})" for i, f in enumerate(formulas)])
    if kind == "row":
        OnRows(dsl, function)(a, b, *outs)
    else:
        dsl.launch(dsl.kernel(function), 128, a, b, *outs)
        ran()
    for formula, out in zip(formulas, outs, strict=True):
        wanted = eval(formula, {"coop": InNumPy, "np": np, "a": a, "b": b})
        closeness = (formula in CLOSE) * (1e-14 if wanted.dtype == np.float64 else 3e-6)
        assert_allclose(out, wanted.astype(np.float64), closeness, closeness * 1e-38, err_msg=formula)


def test_a_python_number_never_widens_a_single_value(numba):
    def kernel(source, out, scale):
        row = coop.this_row(source)
        total = coop.sum(row, coop.load(row, source))
        coop.store(row, out, coop.maximum(total / row.length * 0.1 + scale, -2) + coop.sqrt(total * total))

    x, out = floats(50, 7), blank(50, dtype=np.float64)
    OnRows(numba, kernel)(x, out, 0.3)
    total = x.sum(1)
    assert_array_equal(out, np.maximum(total / 7 * 0.1 + 0.3, -2) + abs(total))


def test_map_calls_a_function_on_the_items_of_a_row_alone(numba):
    def kernel(source, table, out, gain):
        row = coop.this_row(source)
        picked = coop.map(lambda index: table[index - 1_000_000_000], coop.load(row, source))
        coop.store(row, out, coop.map(lambda x, k: math.erf(x / k) if x > 0 else 0.0, picked, gain))

    table, picks, out = floats(17), floats(6, 45, dtype=np.int32) + 8, blank(6, 45)
    OnRows(numba, kernel)(picks + 1_000_000_000, table, out, 4.0)
    assert_allclose(out, np.vectorize(math.erf)(np.maximum(table[picks], 0) / 4), 1e-6)


def test_map_takes_rows_and_single_values(dsl):
    def kernel(source, out):
        row = coop.this_row(source)
        x = coop.load(row, source)
        coop.store(
            row, out, coop.map(lambda a, column, b: a * b + column, x, row.columns(), coop.sum(row, x))
        )

    x, out = floats(6, 45), blank(6, 45)
    OnRows(dsl, kernel)(x, out)
    assert_array_equal(out, x * x.sum(1, keepdims=True) + np.arange(45))


def test_results_keep_the_order_and_the_count_of_a_thread_data(dsl):
    @dsl.kernel
    def kernel(source, out, total):
        items = coop.ThreadData(4)
        coop.load(block, source, items, algorithm="striped", valid_items=201)
        same = items
        items *= 2
        for _ in range(3):
            items += 0.5
        result = coop.map(lambda x: x * x, same - 1)
        coop.store(block, out, result, algorithm="striped")
        total[0] = coop.sum(block, result + 1)

    x, out, total = floats(201), blank(201), blank(1)
    dsl.launch(kernel, 64, x, out, total)
    ran()
    assert_array_equal(out, (2 * x + 0.5) ** 2)
    assert total[0] == (out + 1).sum()


def test_operands_that_do_not_go_together_are_refused(dsl):
    @dsl.kernel
    def counts(source):
        a, b = coop.ThreadData(2), coop.ThreadData(3)
        coop.load(block, source, a)
        coop.load(block, source, b)
        coop.store(block, source, a + b)

    @dsl.kernel
    def narrows(source):
        a = coop.ThreadData(2)
        coop.load(block, source, a)
        a /= 2

    @dsl.kernel
    def overflows(source):
        a = coop.ThreadData(2)
        coop.load(block, source, a)
        coop.store(block, source, a + 300)

    given = np.zeros(96, np.int8)
    dsl.refuses("2 and 3 items a thread", counts, 32, given)
    dsl.refuses("int8, and cannot hold float64", narrows, 32, given)
    dsl.refuses("300 does not fit int8", overflows, 32, given)
