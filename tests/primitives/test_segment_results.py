"""Ops that go by flags, keys or places, on the real linked code. See machine.py for its limits."""

import itertools

import numpy as np
import pytest
from primitives.arrays import Tiles, assert_same, eighths, extremes, name_of, run, shape, sprinkled, untouched
from primitives.kernels import Program
from primitives.test_results import AFFINE, compose

pytestmark = [pytest.mark.compiler_bound, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

PARTIAL = {"with": ["valid_items"]}
COMPOSE = {"symbol": "compose"}
CLUSTER = shape(32, 2, group="cluster", cluster_dim=3)


def on_groups(*more):
    usual = [shape(96, 3), shape(32, 4, group="warp", warp_width=8), shape(37, 2), *more]
    others = [
        shape(64, 1, group="warp"),
        shape(128, 2, group="warps", warps_per_group=2),
        shape(64, 33),
        shape(288, 2, arch="sm_75"),
        shape(544, 3),
    ]
    groups = [*usual, *(pytest.param(each, marks=pytest.mark.thorough) for each in others)]
    return pytest.mark.parametrize("group", groups, ids=name_of)


def counts_and_shares(tiles, generator):
    """Of valid items, and of those that are flagged. Few flags make runs that cross threads and warps."""
    ragged = tiles.ragged
    return [(tiles.size, 0.4), (ragged(generator), 0.03), (ragged(generator), 1), (tiles.size, 0), (0, 0.5)]


def flags_of(generator, count, share):
    """Any number but 0 is a flag."""
    return sprinkled(generator, np.zeros(count, np.int32), [1, 2, -1, 256, -(2**31)], share)


def maps(generator, count):
    """For `compose`, which neither commutes nor forgets an operand."""
    return generator.integers(0, 2**32, count, np.uint32) | 1


@on_groups()
def test_select_keeps_the_flagged_items_in_order(daemon, group):
    primitives = [
        {"op": "select", "dtype": "float32"} | PARTIAL,
        {"op": "select", "dtype": "int8", "mode": "partition", "value_dtype": "int64"} | PARTIAL,
    ]
    program = Program(daemon, group | {"primitives": primitives})
    tiles, generator = Tiles(program), np.random.default_rng(1)
    for (index, asked), (valid, share) in itertools.product(
        enumerate(primitives), counts_and_shares(tiles, generator)
    ):
        items = sprinkled(
            generator, eighths(generator, asked["dtype"], tiles.items), extremes(asked["dtype"])
        )
        flags, values = (
            flags_of(generator, tiles.items, share),
            generator.integers(-(2**63), 2**63, tiles.items),
        )
        got = run(program, index, items=items, flags=flags, values=values, valid_items=valid)
        for mine, threads in tiles.each(valid):
            count = np.count_nonzero(flags[mine])
            order = (
                mine.start
                + np.argsort(flags[mine] == 0, kind="stable")[: valid if "mode" in asked else count]
            )
            first = slice(mine.start, mine.start + len(order))
            assert_same(got["count"][threads], count)
            assert_same(got["results"][first], items[order])
            if "value_dtype" in asked:
                assert_same(got["value_results"][first], values[order])


@on_groups()
def test_each_run_of_keys_gives_its_first_key_and_its_values_in_order(daemon, group):
    """Among keys the two zeros are equal, and a NaN is a run by itself."""
    by_key = {"op": "reduce_by_key", "with": ["valid_items", "aggregate"]}
    primitives = [
        by_key | {"dtype": "float32", "value_dtype": "uint32", "operator": COMPOSE},
        by_key | {"dtype": "int64", "value_dtype": "float32"},
    ]
    program = Program(daemon, group | {"primitives": primitives}, AFFINE)
    tiles, generator = Tiles(program), np.random.default_rng(2)
    for index, (valid, share) in itertools.product(range(2), counts_and_shares(tiles, generator)):
        runs = np.cumsum(flags_of(generator, tiles.items, share) != 0)
        if index == 0:
            keys = np.array([0, 1.5, np.inf, np.nan, -1], np.float32)[runs % 5]
            keys = np.where(keys == 0, sprinkled(generator, keys, [-0.0], 0.5), keys)
            values, fold = maps(generator, tiles.items), compose
        else:
            keys, fold = runs % 3 << 32, lambda a, b: a + b
            values = sprinkled(
                generator, eighths(generator, "float32", tiles.items), [-0.0, np.inf, np.nan], 0.03
            )
        got = run(program, index, keys=keys, values=values, valid_items=valid)
        for mine, threads in tiles.each(valid):
            heads = [
                at for at in range(mine.start, mine.stop) if at == mine.start or keys[at] != keys[at - 1]
            ]
            bounds = itertools.pairwise([*heads, mine.stop])
            totals = [
                [*itertools.accumulate(values[start:stop].tolist(), fold)][-1] for start, stop in bounds
            ]
            first = slice(mine.start, mine.start + len(heads))
            assert_same(got["count"][threads], len(heads))
            assert_same(got["unique_keys"][first], keys[heads])
            assert_same(got["aggregates"][first], totals)
            assert_same(got["aggregate"][threads], totals[-1:] or untouched(values.dtype, 1))


def contests(generator, dtype, count):
    """With ties; with only zeros; with only the worst; with infinities; and with NaNs."""
    tied, edges = generator.integers(-4, 5, count).astype(dtype), extremes(dtype)
    yield tied
    yield sprinkled(generator, np.zeros(count, dtype), [-0.0], 0.5)
    numbers = edges[edges == edges]
    yield from (np.full(count, each, dtype) for each in (numbers.min(), numbers.max()))
    yield sprinkled(generator, tied, numbers, 0.1)
    yield sprinkled(generator, tied, edges, 0.2)


@on_groups(CLUSTER)
def test_arg_reduce_gives_ties_to_the_least_index_and_lets_a_nan_win(daemon, group):
    cases = [("float32", "max", []), ("float64", "min", []), ("float16", "min", ["indices"])]
    cases += [("int64", "max", ["indices"]), ("int8", "min", [])]
    primitives = [
        {"op": "arg_reduce", "dtype": dtype, "operator": name, "with": ["valid_items", *more]}
        for dtype, name, more in cases
    ]
    program = Program(daemon, group | {"primitives": primitives})
    tiles, generator = Tiles(program), np.random.default_rng(3)
    for index, (dtype, name, has_indices) in enumerate(cases):
        indices = (
            (generator.permutation(tiles.items) - 9 << 30)
            if has_indices
            else np.arange(tiles.items) % tiles.size
        )
        for turn, items in enumerate(contests(generator, dtype, tiles.items)):
            valid = tiles.ragged(generator) if turn else tiles.size
            got = run(program, index, items=items, indices=indices, valid_items=valid)
            for mine, threads in tiles.each(valid):
                order = mine.start + np.argsort(indices[mine])
                best = order[getattr(np, "arg" + name)(items[order])]
                assert_same(got["index"][threads], indices[best], (cases[index], turn))
                assert_same(got["result"][threads], items[best], (cases[index], turn))
        nothing = run(program, index, valid_items=0)
        assert_same(nothing["index"][:], untouched("int64", 1))
        assert_same(nothing["result"][:], untouched(dtype, 1))


def scanned(items, heads, fold, inclusive, initial, carried):
    """The results, the last segment's aggregate, and what is carried on. None stands for no operand."""

    def combined(earlier, later):
        return later if earlier is None else fold(earlier, later)

    results, aggregate, running = [], None, initial if carried is None else carried
    for item, is_head in zip(items, heads, strict=True):
        before, aggregate = (initial, item) if is_head else (running, combined(aggregate, item))
        running = combined(before, item)
        results.append(running if inclusive else before)
    return results, aggregate, running


SCANS = [
    ("inclusive_scan", COMPOSE, False, ["heads", "aggregate"]),
    ("exclusive_scan", COMPOSE, True, ["heads", "initial_value", "running_prefix", "aggregate"]),
    ("inclusive_scan", COMPOSE, True, ["running_prefix", "aggregate"]),
    ("exclusive_scan", "sum", False, ["heads", "running_prefix"]),
    ("inclusive_scan", "sum", True, ["heads", "initial_value"]),
    ("exclusive_scan", "sum", True, ["aggregate"]),
]


@on_groups(CLUSTER)
def test_a_scan_starts_again_at_each_head_and_may_go_backwards(daemon, group):
    primitives = [
        {"op": op, "operator": name, "reverse": reverse, "with": ["valid_items", *more]}
        | {"dtype": "float32" if name == "sum" else "uint32"}
        for op, name, reverse, more in SCANS
    ]
    program = Program(daemon, group | {"primitives": primitives}, AFFINE)
    tiles, generator = Tiles(program), np.random.default_rng(4)
    for index, (valid, share) in itertools.product(range(len(SCANS)), counts_and_shares(tiles, generator)):
        op, name, reverse, more = SCANS[index]
        if name == "sum":
            operands, fold = eighths(generator, "float32", tiles.items + 2), lambda a, b: a + b
        else:
            operands, fold = maps(generator, tiles.items + 2), compose
        items, heads = operands[2:], flags_of(generator, tiles.items, share * ("heads" in more))
        seeds = {"initial_value": operands[:1], "running_prefix": operands[1:2]}
        got = run(program, index, items=items, heads=heads, valid_items=valid, **seeds)
        initial, carried = (seed.item() if each in more else None for each, seed in seeds.items())
        initial = 0.0 if initial is None and name == "sum" else initial
        for mine, threads in tiles.each(valid):
            step, case, blank = -1 if reverse else 1, (SCANS[index], valid), untouched(items.dtype, 1)
            met = items[mine][::step].tolist(), heads[mine][::step]
            results, aggregate, running = scanned(*met, fold, op == "inclusive_scan", initial, carried)
            assert_same(got["results"][mine], results[::step], case)
            assert_same(got["results"][mine.stop : mine.start + tiles.size], blank, case)
            if "aggregate" in more:
                assert_same(got["aggregate"][threads], aggregate if valid else blank, case)
            if "running_prefix" in more:
                assert_same(got["running_prefix"][threads], running, case)
