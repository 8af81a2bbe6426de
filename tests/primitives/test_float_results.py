"""Floats on tiles, against NumPy, on the real linked code. See machine.py for its limits."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from primitives.arrays import (
    Tiles,
    assert_same,
    bits_of,
    eighths,
    extremes,
    name_of,
    run,
    shape,
    sprinkled,
    untouched,
)
from primitives.kernels import Program

pytestmark = [pytest.mark.compiler_bound, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

FOLDS = {"sum": np.add, "product": np.multiply, "min": np.minimum, "max": np.maximum}
PARTIAL = {"with": ["valid_items"]}


def thorough(*values):
    return pytest.param(*values, marks=pytest.mark.thorough)


def folds_exactly(generator, name, dtype, count):
    """Data on which grouping does not matter: plain, with zeros only, with infinities, and with a NaN."""
    plain = eighths(generator, dtype, count)
    if name == "product":
        plain = sprinkled(generator, generator.choice([-1, 1], count).astype(dtype), [0.5, 2, -3], 8 / count)
    yield plain
    yield -abs(plain) - 1 if name == "max" else abs(plain) + 1 if name == "min" else np.full(count, -0.0)
    yield sprinkled(generator, plain, [np.inf, -np.inf, -0.0], 4 / count)
    yield sprinkled(generator, plain, [np.nan, -np.nan], 3 / count)


def assert_folded(name, got, wanted, case):
    """To `min` and `max` the two zeros are equal."""
    if name in ("min", "max"):
        got, wanted = (np.where(each == 0, np.zeros_like(each), each) for each in (got, wanted))
    assert_same(got, wanted, case)


@pytest.mark.parametrize(
    ("dtype", "group"),
    [
        ("float32", shape(96, 3)),
        ("float64", shape(40, 2)),
        ("float16", shape(32, 5, group="warp", warp_width=16)),
        ("bfloat16", shape(64, 2, arch="sm_75")),
        thorough("float32", shape(32, 2, group="cluster", cluster_dim=3)),
        thorough("float32", shape(128, 3, group="warps", warps_per_group=2)),
        thorough("float32", shape(608, 1)),
        thorough("float32", shape(64, 3, implementation="cub")),
        thorough("float64", shape(288, 9, arch="sm_80")),
        thorough("float16", shape(4, 7, group="thread")),
    ],
    ids=name_of,
)
def test_reductions_and_scans_round_once_and_keep_nans_infinities_and_zeros(daemon, dtype, group):
    cases = list(itertools.product(FOLDS, ("reduce", "inclusive_scan")))
    primitives = [{"op": op, "operator": name} | PARTIAL for name, op in cases]
    program = Program(daemon, group | {"dtype": dtype, "primitives": primitives})
    tiles, generator = Tiles(program), np.random.default_rng(1)
    for index, (name, op) in enumerate(cases):
        for turn, items in enumerate(folds_exactly(generator, name, dtype, tiles.items)):
            items, valid = items.astype(dtype), tiles.ragged(generator) if turn else tiles.size
            for start in tiles.starts:
                items[start + valid : start + tiles.size] = np.nan
            got = run(program, index, items=items, valid_items=valid)
            for mine, threads in tiles.each(valid):
                wanted, case = FOLDS[name].accumulate(items[mine].astype(np.float64)), (name, op, turn)
                if op == "reduce":
                    assert_folded(name, got["result"][threads], wanted[-1:], case)
                else:
                    assert_folded(name, got["results"][mine], wanted, case)
                    rest = slice(mine.stop, mine.start + tiles.size)
                    assert_same(got["results"][rest], untouched(dtype, 1), case)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_sum_of_any_floats_is_near_and_the_same_in_every_thread(daemon, dtype):
    scan = {"op": "exclusive_sum", "with": ["running_prefix", "aggregate"]}
    program = Program(daemon, shape(160, 3) | {"dtype": dtype, "primitives": [{"op": "sum"}, scan]})
    items, carried = np.random.default_rng(2).random(480).astype(dtype), np.array([1e-3], dtype)
    exact, tolerance = np.cumsum([*carried, *items], dtype=np.longdouble), 8 * np.finfo(dtype).eps
    scanned = run(program, 1, items=items, running_prefix=carried)
    assert_allclose(scanned["results"][:], exact[:-1], tolerance)
    totals = [run(program, 0, items=items)["result"], scanned["aggregate"], scanned["running_prefix"]]
    for total, wanted in zip(totals, exact[-1] - [*carried, *carried, 0], strict=True):
        assert_same(total[:], total[:1])
        assert_allclose(total[:], wanted, tolerance)


def stable_order(keys, descending, signed_nans=False):
    """A NaN is the greatest, or lies beyond the infinity of its sign."""
    wide = keys.astype(np.float64)
    ranks = np.unique(wide, return_inverse=True)[1]
    if signed_nans:
        ranks[np.isnan(wide) & np.signbit(keys)] = -1
    return np.argsort(-ranks if descending else ranks, kind="stable")


def hard_keys(generator, dtype, count):
    return sprinkled(generator, eighths(generator, dtype, count), extremes(dtype), 0.4)


SORTED_SHAPES = [
    ("float32", shape(64, 3)),
    ("float16", shape(32, 2, group="warp", warp_width=16)),
    ("float64", shape(32, 2)),
    thorough("bfloat16", shape(128, 4)),
    thorough("float32", shape(128, 2, group="warps", warps_per_group=2)),
    thorough("float32", shape(32, 18, group="warp")),
    thorough("float64", shape(64, 5)),
]


@pytest.mark.parametrize(("dtype", "group"), SORTED_SHAPES, ids=name_of)
def test_sorts_are_stable_and_lose_no_bit(daemon, dtype, group):
    cases = [("sort", False, "int32"), ("merge_sort", True, "int32"), ("radix_sort", True, "int32")]
    cases += [("sort", True, None), ("merge_sort", False, None)]
    primitives = [
        {"op": op, "descending": down, "value_dtype": values} | PARTIAL for op, down, values in cases
    ]
    program = Program(daemon, group | {"dtype": dtype, "primitives": primitives})
    tiles, generator = Tiles(program), np.random.default_rng(3)
    for index, (op, descending, values) in enumerate(cases):
        keys, valid = hard_keys(generator, dtype, tiles.items), tiles.ragged(generator)
        got = run(program, index, keys=keys, values=range(tiles.items), valid_items=valid)
        for mine, _ in tiles.each(valid):
            order = mine.start + stable_order(keys[mine], descending, signed_nans=op == "radix_sort")
            assert_array_equal(bits_of(got["keys"][mine]), bits_of(keys[order]), str(cases[index]))
            if values:
                assert_array_equal(got["values"][mine], order, str(cases[index]))


@pytest.mark.parametrize(("dtype", "group"), SORTED_SHAPES, ids=name_of)
def test_topk_takes_a_nan_for_the_greatest(daemon, dtype, group):
    cases = [("max", True), ("min", True), ("max", False), ("min", False)]
    topk = {"op": "topk", "value_dtype": "int32"} | PARTIAL
    primitives = [topk | {"mode": mode, "sorted": in_order} for mode, in_order in cases]
    program = Program(daemon, group | {"dtype": dtype, "primitives": primitives})
    tiles, generator = Tiles(program), np.random.default_rng(4)
    for (index, (mode, in_order)), k in itertools.product(enumerate(cases), (3, tiles.size // 2)):
        keys, valid = hard_keys(generator, dtype, tiles.items), tiles.ragged(generator)
        got = run(program, index, keys=keys, values=range(tiles.items), k=k, valid_items=valid)
        for mine, _ in tiles.each(valid):
            first = slice(mine.start, mine.start + k)
            places, best = got["values"][first], mine.start + stable_order(keys[mine], mode == "max")[:k]
            assert_same(got["keys"][first], keys[places])
            if in_order:
                assert_array_equal(places, best)
            else:
                assert len(set(places)) == k and set(places) <= set(range(mine.start, mine.stop))
                assert_array_equal(*(np.sort(keys[each].astype(np.float64)) for each in (places, best)))
