"""The promises that coopd makes beyond CUB's, on the real linked code. See machine.py for its limits."""

import functools
import itertools
import operator
import random

import pytest
from primitives.instructions import TrapError
from primitives.kernels import UNTOUCHED, Program

pytestmark = pytest.mark.compiler_bound

THREADS, ITEMS = 64, 3
TILE = THREADS * ITEMS
COUNTS = (0, 1, 100, TILE)
SHAPE = {"block_dim": [8, 4, 2], "items_per_thread": ITEMS, "dtype": "int32"}

# An affine map x -> a x + b, with a in the low half of the word and b in the high half.
AFFINE = """
extern "C" __device__ void compose(const void *a, const void *b, void *result) {
    unsigned f = *(const unsigned *)a, g = *(const unsigned *)b;
    *(unsigned *)result = (f * g & 0xFFFF) | ((f >> 16) * g + (g >> 16)) << 16;
}
"""


def compose(f, g):
    return (f * g & 0xFFFF) | ((f >> 16) * g + (g >> 16) & 0xFFFF) << 16


def numbers(low, high, count=TILE, seed=1):
    generator = random.Random(seed)
    return [generator.randint(low, high) for _ in range(count)]


def bundle(daemon, primitives, definitions=None, **shape):
    return Program(daemon, SHAPE | shape | {"primitives": primitives}, definitions)


def padded(values, count=TILE):
    return [*values, *[UNTOUCHED] * (count - len(values))]


def test_a_partial_transfer_touches_only_valid_items(daemon):
    algorithms = ["direct", "vectorize", "transpose", "warp_transpose", "warp_transpose_timesliced"]
    both = [
        {"op": op, "algorithm": a, "with": ["valid_items", "offset"]}
        for a in algorithms
        for op in ("load", "store")
    ]
    program = bundle(daemon, both, items_per_thread=4)
    for index, valid, offset in itertools.product(range(0, len(both), 2), (0, 101, 256), (0, 1)):
        data, items = list(range(valid + offset)), list(range(1000, 1256))
        loaded = program.run(index, source=data, items=items, valid_items=valid, offset=offset)
        assert loaded["items"] == data[offset:] + items[valid:]
        stored = program.run(index + 1, destination=data, items=items, valid_items=valid, offset=offset)
        assert (stored["destination"], stored["items"]) == (data[:offset] + items[:valid], items)


def test_an_operator_that_does_not_commute_folds_the_valid_items_in_order(daemon):
    shapes = [{"algorithm": "raking"}, {}, {"group": "warp", "warp_width": 8}, {"group": "thread"}]
    reduce = {"op": "reduce", "operator": {"symbol": "compose"}, "with": ["valid_items"]}
    scan = reduce | {"op": "exclusive_scan", "with": ["valid_items", "running_prefix", "aggregate"]}
    program = bundle(
        daemon, [op | shape for shape in shapes for op in (reduce, scan)], AFFINE, dtype="uint32"
    )
    items, seed = [item | 1 for item in numbers(0, 2**32 - 1)], 0x12345679
    for index, tile in zip(range(0, 8, 2), (TILE, TILE, 8 * ITEMS, ITEMS), strict=True):
        for valid in (0, 1, tile - 1):
            reduced = program.run(index, items=items, valid_items=valid)
            scanned = program.run(index + 1, items=items, valid_items=valid, running_prefix=seed)
            mine = items[TILE - tile :][:valid]
            prefixes = list(itertools.accumulate(mine, compose, initial=seed))
            total = list(itertools.accumulate(mine, compose))[-1] if mine else UNTOUCHED
            assert reduced["result"][-1] == scanned["aggregate"][-1] == total
            assert scanned["results"][-tile:] == padded(prefixes[:-1], tile)
            assert scanned["running_prefix"][-1] == prefixes[-1]


def test_invalid_items_take_no_part_in_a_built_in_operator(daemon):
    folds = {"sum": operator.add, "product": operator.mul, "min": min, "max": max}
    folds |= {"bit_and": operator.and_, "bit_or": operator.or_, "bit_xor": operator.xor}
    cases = list(itertools.product(folds, ("int8", "uint64"), ("reduce", "inclusive_scan")))
    wanted = {"reduce": ["valid_items"], "inclusive_scan": ["valid_items", "aggregate"]}
    primitives = [
        {"op": op, "operator": name, "dtype": dtype, "with": wanted[op]} for name, dtype, op in cases
    ]
    program = bundle(daemon, primitives, block_dim=4, items_per_thread=2)
    for (index, (name, dtype, op)), valid in itertools.product(
        enumerate(cases), ([-5, -3, -7], [5, 3, 7], [])
    ):
        valid = [item % 2**64 for item in valid] if dtype == "uint64" else valid
        result = program.run(index, items=padded(valid, 8), valid_items=len(valid))
        total = functools.reduce(folds[name], valid) if valid else UNTOUCHED
        assert result["result" if op == "reduce" else "aggregate"][-1] % 2**64 == total % 2**64


@pytest.mark.parametrize("layout", ["striped", "blocked"])
@pytest.mark.parametrize(("name", "fold"), [({"symbol": "compose"}, compose), ("bit_xor", operator.xor)])
def test_batches_are_reduced_in_lane_order(daemon, layout, name, fold):
    shapes = [(32, 3), (32, 16), (32, 40), (8, 11), (4, 4), (1, 2)]
    op = {"op": "reduce_batched", "group": "warp", "operator": name, "layout": layout}
    batched = [op | {"warp_width": width, "items_per_thread": batches} for width, batches in shapes]
    program = bundle(daemon, batched, AFFINE, dtype="uint32")
    for index, (width, batches) in enumerate(shapes):
        items = [item | 1 for item in numbers(0, 2**32 - 1, THREADS * batches)]
        share = -(-batches // width)
        last_warp = items[-width * batches :]
        totals = [list(itertools.accumulate(last_warp[b::batches], fold))[-1] for b in range(batches)]
        totals = padded(totals, width * share)
        if layout == "striped":
            totals = [total for lane in range(width) for total in totals[lane::width]]
        assert program.run(index, items=items)["results"][-width * share :] == totals


@pytest.mark.parametrize("descending", [False, True])
def test_a_partial_sort_is_stable_and_needs_no_sentinel(daemon, descending):
    sort = {"descending": descending, "value_dtype": "int32", "with": ["valid_items"]}
    program = bundle(daemon, [sort | {"op": "merge_sort"}, sort | {"op": "radix_sort"}], dtype="int8")
    keys = [(-128, 127, 0, -1)[choice] for choice in numbers(0, 3)]
    for index, valid in itertools.product(range(2), COUNTS):
        order = sorted(range(valid), key=keys.__getitem__, reverse=descending)
        result = program.run(index, keys=keys, values=range(TILE), valid_items=valid)
        assert result["values"][:valid] == order
        assert result["keys"][:valid] == [keys[place] for place in order]


def test_radix_keys_put_nan_last_and_keep_the_order_of_zeros(daemon):
    nan, one, minus_infinity, minus_zero = 0x7FFF, 0x3C00, 0xFC00, 0x8000
    keys = [nan, 0, one, minus_zero, minus_infinity, 0]
    sort = {"op": "radix_sort", "value_dtype": "int32", "with": ["valid_items"]}
    program = bundle(daemon, [sort], dtype="float16", block_dim=17, items_per_thread=1)
    result = program.run(0, keys=padded(keys, 17), values=range(17), valid_items=6)
    assert result["values"][:6] == [4, 1, 3, 5, 2, 0]
    assert result["keys"][:6] == [minus_infinity, 0, minus_zero, 0, one, nan]


@pytest.mark.parametrize(
    ("threads", "dtype", "spread"), [(64, "int32", 2**31), (33, "int64", 300), (5, "int8", 3)]
)
def test_topk_selects_the_best_pairs(daemon, threads, dtype, spread):
    topk = {"op": "topk", "value_dtype": "int32", "with": ["valid_items"]}
    program = bundle(daemon, [topk, topk | {"mode": "min"}], block_dim=threads, dtype=dtype)
    tile = threads * ITEMS
    keys = numbers(-spread, spread - 1, tile)
    for index, (k, valid) in itertools.product(range(2), [(1, tile), (7, 11), (tile - 1, tile), (tile, 4)]):
        best = sorted(range(valid), key=keys.__getitem__, reverse=index == 0)[:k]
        result = program.run(index, keys=keys, values=range(tile), k=k, valid_items=valid)
        assert sorted(result["values"][: len(best)]) == sorted(best)
        assert result["keys"][:valid] == [keys[place] for place in result["values"][:valid]]


def test_a_histogram_skips_samples_out_of_range(daemon):
    histogram = {"op": "histogram", "bins": 70, "with": ["valid_items"]}
    program = bundle(daemon, [histogram, histogram | {"algorithm": "sort"}], dtype="int64")
    samples = [2**32, -(2**32) + 1, *numbers(-5, 75, TILE - 2)]
    for index, valid in itertools.product(range(2), COUNTS):
        bins = [rank + slot * THREADS for rank in range(THREADS) for slot in range(2)]
        counts = [samples[:valid].count(each) * (each < 70) for each in bins]
        assert program.run(index, samples=samples, valid_items=valid)["counts"] == counts


def test_runs_may_be_empty_or_longer_than_32_bits(daemon):
    decode = {"op": "run_length_decode", "decoded_items_per_thread": 4, "length_dtype": "int64"}
    program = bundle(daemon, [decode | {"with": ["offset", "relative_offsets"]}])
    lengths = [max(0, length) for length in numbers(-4, 5)]
    lengths[100] = 2**33
    begins = list(itertools.accumulate(lengths, initial=0))
    for offset in (0, 7, begins[101] - 9, begins[-1] - 3, 2**63 - 1):
        window = [
            next(((run + 1, at - begins[run]) for run in range(TILE) if at < begins[run + 1]), (0, 0))
            for at in range(offset, offset + 4 * THREADS)
        ]
        result = program.run(0, values=range(1, TILE + 1), lengths=lengths, offset=offset)
        assert list(zip(result["results"], result["relative_offsets"], strict=True)) == window
        assert result["total"] == [begins[-1]] * THREADS


def test_a_shuffle_takes_any_distance(daemon):
    program = bundle(
        daemon,
        [{"op": "shuffle", "mode": mode} for mode in ("rotate", "offset")],
        block_dim=7,
        items_per_thread=1,
    )
    distances = [-(2**63), 2**63 - 1, 2**32 + 1, -1, 2, -7, 1]
    sources = [rank + distance for rank, distance in enumerate(distances)]
    assert program.run(0, items=range(7), distance=distances)["results"] == [s % 7 for s in sources]
    moved = program.run(1, items=range(7), distance=distances)["results"]
    assert moved == [s if 0 <= s < 7 else UNTOUCHED for s in sources]


def test_a_control_traps_just_outside_its_range(daemon):
    limits = [
        ({"op": "sum", "with": ["valid_items"]}, "valid_items", [0, 4], [-1, 5, 2**32 + 1]),
        ({"op": "load", "with": ["offset"]}, "offset", [0], [-1, 2**62]),
        ({"op": "topk"}, "k", [0, 4], [-1, 5, 2**32]),
        ({"op": "radix_sort", "with": ["begin_bit"]}, "begin_bit", [31], [-1, 32, 2**32]),
        ({"op": "radix_sort", "with": ["end_bit"]}, "end_bit", [1, 32], [0, 33, 2**32 + 8]),
        ({"op": "exchange", "mode": "scatter_to_striped"}, "ranks", [-(2**31), 3], [4]),
        (
            {"op": "run_length_decode", "decoded_items_per_thread": 1, "length_dtype": "int64"},
            "lengths",
            [0],
            [-1, 2**62],
        ),
    ]
    program = bundle(daemon, [limit[0] for limit in limits], block_dim=2, items_per_thread=2)
    for index, (primitive, name, good, bad) in enumerate(limits):
        memory = {"source": range(4)} if primitive["op"] == "load" else {}
        for value in good:
            program.run(index, **memory, **{name: value})
        for value in bad:
            with pytest.raises(TrapError):
                program.run(index, **memory, **{name: value})
