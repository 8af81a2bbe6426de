"""Where coopd's own methods could go wrong, on the real linked code. See machine.py for its limits."""

import functools
import itertools
import operator
import random

import pytest
from primitives.kernels import Program, size_of
from primitives.test_results import AFFINE, compose, numbers, padded

pytestmark = pytest.mark.compiler_bound

BY_LOW_BITS = """
extern "C" __device__ void before(const void *a, const void *b, void *result) {
    *(bool *)result = (*(const unsigned char *)a & 7) < (*(const unsigned char *)b & 7);
}
"""


def own(daemon, primitives, definitions=None, **shape):
    program = Program(daemon, shape | {"primitives": primitives}, definitions)
    assert {each["implementation"] for each in program.primitives} == {"own"}
    return program


def float_order(bits, size):
    """Both zeros are 0, and NaNs lie beyond the infinity of their sign."""
    sign = 1 << 8 * size - 1
    return -(bits - sign) if bits >= sign else bits


def hard_floats(size, count, seed):
    sign, generator = 1 << 8 * size - 1, random.Random(seed)
    pool = [0, 0, 1, sign - 1, generator.randrange(sign), generator.randrange(sign)]
    return [generator.choice(pool) | generator.choice([0, sign]) for _ in range(count)]


@pytest.mark.parametrize(
    ("threads", "items", "dtype"),
    [(1, 5, "float32"), (17, 2, "float16"), (32, 6, "float64"), (96, 3, "float32"), (128, 2, "float32")],
)
def test_a_sort_of_floats_keeps_zeros_and_equal_keys_in_order(daemon, threads, items, dtype):
    sort = {"op": "radix_sort", "with": ["valid_items"]}
    variants = list(itertools.product((False, True), (None, "int16")))
    primitives = [sort | {"descending": descending, "value_dtype": values} for descending, values in variants]
    program = own(daemon, primitives, block_dim=threads, items_per_thread=items, dtype=dtype)
    tile, size = threads * items, size_of(dtype)
    keys = hard_floats(size, tile, threads)
    for index, (descending, values) in enumerate(variants):
        valid = tile - index
        order = sorted(range(valid), key=lambda place: float_order(keys[place], size), reverse=descending)
        result = program.run(index, keys=keys, valid_items=valid, **{"values": range(tile)} if values else {})
        assert result["keys"][:valid] == [keys[place] for place in order]
        assert not values or result["values"][:valid] == order


@pytest.mark.parametrize(
    ("threads", "items", "dtype"), [(64, 1, "int8"), (256, 2, "int16"), (64, 4, "int64")]
)
def test_a_sort_runs_in_the_callers_scratch(daemon, threads, items, dtype):
    sort = {"op": "merge_sort", "storage": "caller"}
    program = own(
        daemon,
        [sort, sort | {"value_dtype": "uint8"}],
        block_dim=threads,
        items_per_thread=items,
        dtype=dtype,
    )
    tile = threads * items
    keys, values = numbers(-128, 127, tile), numbers(0, 255, tile, seed=2)
    assert program.run(0, keys=keys)["keys"] == sorted(keys)
    result = program.run(1, keys=keys, values=values)
    pairs = sorted(zip(keys, values, strict=True), key=operator.itemgetter(0))
    assert list(zip(result["keys"], result["values"], strict=True)) == pairs


@pytest.mark.parametrize("items", [1, 3, 4])
def test_a_warp_sorts_stably_by_the_callers_order(daemon, items):
    sort = {
        "op": "merge_sort",
        "group": "warp",
        "warp_width": 8,
        "comparator": {"symbol": "before"},
        "with": ["valid_items"],
        "value_dtype": "int8",
    }
    program = own(
        daemon,
        [sort, sort | {"descending": True}],
        BY_LOW_BITS,
        block_dim=32,
        items_per_thread=items,
        dtype="int32",
    )
    tile = 8 * items
    keys = numbers(0, 999, 4 * tile)
    for descending, valid in itertools.product((False, True), (tile, tile - 3)):
        last = program.run(int(descending), keys=keys, valid_items=valid)["keys"][-tile:]
        assert last[:valid] == sorted(keys[-tile:][:valid], key=lambda key: key & 7, reverse=descending)


@pytest.mark.parametrize("arch", ["sm_75", "sm_90"])
@pytest.mark.parametrize("threads", [96, 200, 512])
def test_integers_of_64_bits_fold_with_and_without_redux(daemon, arch, threads):
    folds = {"sum": operator.add, "min": min, "bit_xor": operator.xor}
    scan = {"op": "inclusive_scan", "with": ["aggregate"]}
    primitives = [op | {"operator": name} for name in folds for op in ({"op": "reduce"}, scan)]
    program = own(daemon, primitives, arch=arch, block_dim=threads, dtype="int64")
    assert ("redux" in program.ptx) == (arch == "sm_90" and threads % 32 == 0)
    items = [
        high << 32 | low
        for high, low in zip(numbers(-2, 2, threads), numbers(0, 2**32 - 1, threads, 2), strict=True)
    ]
    for index, fold in enumerate(folds.values()):
        expected = list(itertools.accumulate(items, fold))
        assert program.run(2 * index, items=items)["result"] == expected[-1:] * threads
        scanned = program.run(2 * index + 1, items=items)
        assert (scanned["results"], scanned["aggregate"]) == (expected, expected[-1:] * threads)


@pytest.mark.parametrize("threads", [96, 256, 608])
@pytest.mark.parametrize("storage", ["internal", "caller"])
def test_every_method_keeps_the_order_of_operands(daemon, threads, storage):
    fold = {"operator": {"symbol": "compose"}, "storage": storage}
    primitives = [
        fold | {"op": "reduce", "with": ["valid_items"]},
        fold | {"op": "inclusive_scan", "with": ["aggregate"]},
    ]
    program = own(daemon, primitives, AFFINE, block_dim=threads, dtype="uint32")
    items = [item | 1 for item in numbers(0, 2**32 - 1, threads)]
    prefixes = list(itertools.accumulate(items, compose))
    for valid in (1, 33, threads - 1):
        assert program.run(0, items=items, valid_items=valid)["result"] == [prefixes[valid - 1]] * threads
    scanned = program.run(1, items=items)
    assert (scanned["results"], scanned["aggregate"]) == (prefixes, prefixes[-1:] * threads)


@pytest.mark.parametrize("items", [5, 8, pytest.param(16, marks=pytest.mark.thorough)])
@pytest.mark.parametrize(("threads", "name"), [(32, "sum"), (96, "sum"), (96, "compose")])
def test_the_valid_items_may_end_anywhere_among_a_threads(daemon, threads, name, items):
    fold, asked = {"sum": (lambda a, b: (a + b) % 2**32, "sum"), "compose": (compose, {"symbol": name})}[name]
    primitives = [{"op": op, "operator": asked} for op in ("reduce", "inclusive_scan")]
    primitives = [each | {"with": ["valid_items"]} for each in [*primitives, {"op": "adjacent_difference"}]]
    program = own(daemon, primitives, AFFINE, block_dim=threads, items_per_thread=items, dtype="uint32")
    tile = [item | 1 for item in numbers(0, 2**32 - 1, threads * items)]
    prefixes = list(itertools.accumulate(tile, fold))
    differences = tile[:1] + [(b - a) % 2**32 for a, b in itertools.pairwise(tile)]
    for valid in (1, items, items + 1, 32 * items - 1, len(tile) - items // 2, len(tile)):
        reduced, scanned, differenced = (program.run(i, items=tile, valid_items=valid) for i in range(3))
        assert reduced["result"] == [prefixes[valid - 1]] * threads
        assert scanned["results"] == padded(prefixes[:valid], len(tile))
        assert differenced["results"] == differences[:valid] + tile[valid:]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_extreme_of_floats_is_found_among_negative_ones(daemon, dtype):
    primitives = [{"op": "reduce", "operator": name, "with": ["valid_items"]} for name in ("min", "max")]
    program = own(daemon, primitives, block_dim=96, items_per_thread=2, dtype=dtype)
    size = size_of(dtype)
    sign = 1 << 8 * size - 1
    items = [sign | bits for bits in numbers(1, sign // 2, 150)] + [1] * 42
    for (index, best), valid in itertools.product(enumerate((min, max)), (1, 149, 192)):
        expected = best(items[:valid], key=functools.partial(float_order, size=size))
        assert program.run(index, items=items, valid_items=valid)["result"] == [expected] * 96


@pytest.mark.parametrize(
    ("dtype", "items", "group"),
    [
        ("uint8", 16, {}),
        ("uint8", 7, {}),
        ("int16", 9, {"group": "thread"}),
        ("int32", 7, {}),
        ("int32", 15, {}),
        ("int16", 16, {}),
        ("int32", 20, {"group": "warp", "warp_width": 4}),
        ("int64", 6, {"group": "warp", "warp_width": 4}),
    ],
)
def test_vectors_reach_every_valid_item_and_no_other(daemon, dtype, items, group):
    """The memory ends with the last valid item, and the machine refuses an access that is misaligned."""
    transfers = [{"op": op, "with": ["valid_items", "offset"]} | group for op in ("load", "store")]
    threads = 32 if group else 40
    program = own(daemon, transfers, block_dim=threads, items_per_thread=items, dtype=dtype)
    tile = items * {"thread": 1, "warp": 4}.get(group.get("group"), threads)
    slots = numbers(100, 120, threads * items)
    for offset, valid in itertools.product((0, 1, 3, 6), (tile, tile - 1, items + 1 if tile > items else 2)):
        memory = numbers(0, 99, offset + threads * items - tile + valid, seed=offset)
        places = [place for place in range(threads * items) if place % tile < valid]
        loaded, stored = list(slots), list(memory)
        for place in places:
            loaded[place], stored[offset + place] = memory[offset + place], slots[place]
        arguments = {"items": slots, "valid_items": valid, "offset": offset}
        assert program.run(0, source=memory, **arguments)["items"] == loaded
        assert program.run(1, destination=memory, **arguments)["destination"] == stored


@pytest.mark.parametrize("time_slicing", [False, True])
@pytest.mark.parametrize(("dtype", "items"), [("int32", 8), ("int64", 6), ("int16", 3)])
def test_a_tile_comes_back_in_order(daemon, dtype, items, time_slicing):
    modes = ["blocked_to_striped", "warp_striped_to_blocked", "scatter_to_blocked"]
    primitives = [{"op": "exchange", "mode": mode, "time_slicing": time_slicing} for mode in modes]
    program = own(daemon, primitives, block_dim=96, items_per_thread=items, dtype=dtype)
    tile = range(96 * items)
    assert program.run(0, items=tile)["results"] == [t + 96 * i for t in range(96) for i in range(items)]
    by_warps = [t // 32 * 32 * items + t % 32 + 32 * i for t in range(96) for i in range(items)]
    assert program.run(1, items=by_warps)["results"] == list(tile)
    assert program.run(2, items=tile, ranks=tile[::-1])["results"] == list(tile[::-1])


@pytest.mark.parametrize("items", [3, 8])
@pytest.mark.parametrize(
    ("offsets", "counts"), [((1, 301), (90, 90)), ((0, 300), (90, 90)), ((1, 1), (90, 41))]
)
def test_lanes_in_different_calls_store_only_their_own_items(daemon, items, offsets, counts):
    """Nothing keeps a loop of stores in step, so one instruction may serve two turns of it."""
    request = {"op": "store", "dtype": "int32", "block_dim": 32, "with": ["valid_items", "offset"]}
    program = Program(daemon, request | {"items_per_thread": items})
    tile, expected = list(range(32 * items)), [-1] * 600
    for place in tile:
        turn = place // items % 2
        if place < counts[turn]:
            expected[offsets[turn] + place] = place
    stored = program.run(0, destination=[-1] * 600, items=tile, offset=offsets, valid_items=counts)
    assert stored["destination"] == expected


@pytest.mark.parametrize(("threads", "items"), [(1, 3), (17, 2), (32, 5), (96, 1), (128, 4)])
def test_ranks_are_those_of_a_stable_sort_by_the_digit(daemon, threads, items):
    variants = [(1, False), (3, True), (4, False), (6, True)]
    ranks = [{"op": "radix_rank", "radix_bits": bits, "descending": down} for bits, down in variants]
    asked = {"with": ["begin_bit", "digit_prefix"]}
    program = own(
        daemon, [each | asked for each in ranks], block_dim=threads, items_per_thread=items, dtype="uint16"
    )
    keys = numbers(0, 0xFFFF, threads * items)
    for (index, (bits, down)), begin in itertools.product(enumerate(variants), (2, 14)):
        sign = -1 if down else 1
        digits = [sign * (key >> begin & (1 << bits) - 1) for key in keys]
        order = sorted(range(len(keys)), key=digits.__getitem__)
        result = program.run(index, keys=keys, begin_bit=begin)
        assert result["ranks"] == [order.index(place) for place in range(len(keys))]
        before = [sum(each < sign * digit for each in digits) for digit in range(1 << bits)]
        assert result["digit_prefix"] == padded(before, len(result["digit_prefix"]))
