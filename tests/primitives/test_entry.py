"""A caller's mistake ends in a trap or a refusal, and not in a plausible result."""

import math
import struct

import pytest
from primitives.instructions import TrapError
from primitives.kernels import Program, kernels, link
from primitives.machine_code import barriers

pytestmark = pytest.mark.compiler_bound

SHAPE = {"dtype": "int32", "block_dim": 64}
FAMILIES = [
    {"op": "load"},
    {"op": "store", "group": "warp", "warp_width": 8},
    {"op": "sum"},
    {"op": "inclusive_sum", "group": "warp"},
    {"op": "merge_sort"},
    {"op": "sum", "implementation": "cub"},
]


@pytest.fixture(scope="module")
def program(daemon):
    return Program(daemon, SHAPE | {"primitives": [*FAMILIES, {"op": "sum", "group": "thread"}]})


def memory_of(program, index):
    params = program.primitives[index]["params"]
    return {param["name"]: list(range(128)) for param in params if param["count"] is None}


@pytest.mark.parametrize("block_dim", [(32, 1, 1), (96, 1, 1), (64, 2, 1), (64, 1, 2)])
def test_another_shape_of_block_traps(program, block_dim):
    for index in range(len(program.primitives)):
        program.run(index, **memory_of(program, index))
        with pytest.raises(TrapError):
            program.run(index, block_dim, **memory_of(program, index))


@pytest.mark.parametrize("absent", [[0], [63], range(36, 64)])
def test_a_warp_with_lanes_that_have_left_traps(program, absent):
    for index in range(len(FAMILIES)):
        with pytest.raises(TrapError):
            program.run(index, absent=absent, **memory_of(program, index))


def test_a_groups_siblings_may_have_left(program):
    stored = program.run(1, absent=range(8, 64), items=7, destination=[0] * 64)["destination"]
    assert stored == [7] * 8 + [0] * 56
    assert program.run(6, absent=range(1, 64), items=7)["result"][0] == 7


@pytest.mark.parametrize("width", [3, 12, 31])
def test_lanes_that_are_left_over_take_no_part(daemon, width):
    group = {"group": "warp", "warp_width": width, "exhaustive": False}
    results = Program(daemon, SHAPE | group | {"op": "sum"}).run(0, items=range(64), result=-1)["result"]
    for rank, result in enumerate(results):
        first = rank - rank % 32 % width
        assert result == (sum(range(first, first + width)) if first % 32 + width <= 32 else -1)


def test_warps_that_are_left_over_take_no_part(daemon):
    request = {"op": "sum", "dtype": "int32", "block_dim": 128, "group": "warps", "warps_per_group": 3}
    assert "exhaustive" in daemon.post("/v1/compile", request | {"arch": "sm_90"}).json["detail"]
    results = Program(daemon, request | {"exhaustive": False}).run(0, items=range(128), result=-1)["result"]
    assert results == [sum(range(96))] * 96 + [-1] * 32


@pytest.mark.parametrize("op", ["grid_prefix", "next_tile"])
def test_state_that_was_used_traps(daemon, op):
    program = Program(daemon, SHAPE | {"op": op})
    tile = {"tile": 0, "aggregate": 0} if op == "grid_prefix" else {}
    used = bytes(program.run(0, **tile)["state"])
    with pytest.raises(TrapError):
        program.run(0, state=used, **tile)


@pytest.mark.parametrize("implementation", ["auto", "cub"])
@pytest.mark.parametrize("nan", [0x7FC00001, 0xFFC00000])
def test_a_nan_wins_a_minimum_and_a_maximum_and_sorts_last(daemon, implementation, nan):
    primitives = [
        *({"op": op, "operator": which} for op in ("reduce", "inclusive_scan") for which in ("min", "max")),
        {"op": "merge_sort"},
        {"op": "topk"},
    ]
    shape = {"dtype": "float32", "block_dim": 64, "items_per_thread": 2, "implementation": implementation}
    program = Program(daemon, shape | {"primitives": primitives})
    items = list(struct.unpack("128I", struct.pack("128f", *range(-64, 64))))
    items[70] = nan

    def nans(bits):
        return [
            math.isnan(each) for each in struct.unpack(f"{len(bits)}f", struct.pack(f"{len(bits)}I", *bits))
        ]

    for index in (0, 1):
        assert all(nans(program.run(index, items=items)["result"]))
        assert nans(program.run(index + 2, items=items)["results"]) == [False] * 70 + [True] * 58
    assert program.run(4, keys=items)["keys"] == [*items[:70], *items[71:], nan]
    assert program.run(5, keys=items, k=1)["keys"][0] == nan


def test_a_comparator_that_is_not_strict_loses_no_item(daemon):
    at_most = 'extern "C" __device__ void at_most(const void *a, const void *b, void *r) '
    at_most += "{ *(char *)r = *(int *)a / 4 <= *(int *)b / 4; }"
    sort = {"op": "merge_sort", "comparator": {"symbol": "at_most"}, "with": ["valid_items"]}
    primitives = [sort, sort | {"implementation": "cub"}]
    program = Program(daemon, SHAPE | {"items_per_thread": 2, "primitives": primitives}, at_most)
    keys = [index * 37 % 23 for index in range(128)]
    for index in (0, 1):
        assert program.run(index, keys=keys, valid_items=101)["keys"][:101] == sorted(
            keys[:101], key=lambda key: key // 4
        )


@pytest.mark.parametrize(
    ("request_", "field"),
    [
        ({"op": "load", "dtype": {"size": 1024, "align": 4}, "items_per_thread": 256}, "items"),
        ({"op": "sort", "value_dtype": {"size": 64, "align": 1}, "items_per_thread": 17}, "values"),
    ],
)
def test_more_words_than_a_link_takes_are_refused(daemon, request_, field):
    reply = daemon.post("/v1/compile", {"arch": "sm_90"} | SHAPE | request_).json
    assert (reply["code"], reply["field"]) == ("limit_exceeded", "/items_per_thread")
    assert f"a thread's {field}" in reply["detail"]


def test_groups_of_warps_wait_at_unaligned_barriers_that_are_constants(daemon):
    request = {"op": "sort", "dtype": "float32", "block_dim": 320, "group": "warps", "warps_per_group": 2}
    program = Program(daemon, request)
    assert "barrier.sync" in program.ptx and "bar.sync" not in program.ptx
    assert barriers(link(daemon, kernels(program.manifest), [program.manifest], format="cubin"), "k0") == 6
