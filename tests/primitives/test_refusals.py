"""A bad request is refused before any compile, with the field at fault and what would be right."""

import json

import pytest

OPAQUE = {"size": 12, "align": 4}
SUM = {"op": "sum"}
WARPS = SUM | {"group": "warps", "warps_per_group": 2}
CLUSTER = SUM | {"group": "cluster", "cluster_dim": 2}
INVALID, MISSING = "invalid_value", "missing_field"
UNKNOWN, INAPPLICABLE = "unknown_field", "inapplicable_field"


def reduce_by(symbol, /, **fields):
    return {"op": "reduce", "operator": {"symbol": symbol}} | fields


# The request, the code, the field, and words of the detail.
REFUSALS = [
    ({}, MISSING, "/op", "sum"),
    ({"op": "radix_srot"}, INVALID, "/op", 'did you mean "radix_sort"'),
    ({"op": 3}, INVALID, "/op", "load"),
    ({"opp": "sum"}, UNKNOWN, "/opp", 'did you mean "op"'),
    (SUM | {"items": 4}, UNKNOWN, "/items", 'did you mean "items_per_thread"'),
    (SUM | {"valid_items": 5}, UNKNOWN, "/valid_items", '"with": ["valid_items"]'),
    (SUM | {"bins": 4}, INAPPLICABLE, "/bins", "operator, broadcast, algorithm"),
    (SUM | {"abi": "fortran"}, INVALID, "/abi", "numba"),
    # Shapes.
    (SUM | {"block_dim": None}, MISSING, "/block_dim", "128"),
    (SUM | {"block_dim": 0}, INVALID, "/block_dim", "1 to 1024"),
    (SUM | {"block_dim": 1.5}, INVALID, "/block_dim", "whole number"),
    (SUM | {"block_dim": "16,8"}, INVALID, "/block_dim", "[16, 8]"),
    (SUM | {"block_dim": []}, INVALID, "/block_dim", "1 to 3"),
    (SUM | {"block_dim": [1, 1, 1, 1]}, INVALID, "/block_dim", "1 to 3"),
    (SUM | {"block_dim": [1, 1, 65]}, INVALID, "/block_dim", "z must be"),
    (SUM | {"block_dim": [33, 32]}, INVALID, "/block_dim", "1056"),
    (SUM | {"block_dim": 2**32 + 128}, INVALID, "/block_dim", "1 to 1024"),
    (SUM | {"items_per_thread": 257}, INVALID, "/items_per_thread", "1 to 256"),
    (SUM | {"group": "grid"}, INVALID, "/group", "block, warp, thread"),
    (SUM | {"group": "warp", "warp_width": 7}, INVALID, "/warp_width", "1, 2, 4, 8, 16 or 32"),
    (SUM | {"group": "warp", "warp_width": 16, "block_dim": 48}, INVALID, "/block_dim", "multiple of 32"),
    (SUM | {"warp_width": 16}, INAPPLICABLE, "/warp_width", '"group": "warp"'),
    (WARPS | {"warps_per_group": None}, MISSING, "/warps_per_group", "warps"),
    (WARPS | {"warps_per_group": 3}, INVALID, "/warps_per_group", "must divide the block's 4 warps"),
    (WARPS | {"block_dim": 1024}, INVALID, "/warps_per_group", "named barriers for only 15"),
    (WARPS | {"first_barrier": 15}, INVALID, "/first_barrier", "use at most 14"),
    (WARPS | {"first_barrier": 0}, INVALID, "/first_barrier", "1 to 15"),
    (WARPS | {"op": "histogram", "bins": 4}, INVALID, "/group", '"block"'),
    (SUM | {"warps_per_group": 2}, INAPPLICABLE, "/warps_per_group", '"group": "warps"'),
    (CLUSTER | {"cluster_dim": None}, MISSING, "/cluster_dim", "cluster"),
    (CLUSTER | {"cluster_dim": [4, 8]}, INVALID, "/cluster_dim", "at most 16"),
    (CLUSTER | {"arch": "sm_80"}, INVALID, "/group", "needs sm_90 or later"),
    (CLUSTER | {"op": "sort"}, INVALID, "/group", '"block"'),
    # Dtypes.
    (SUM | {"dtype": "float8_e5m2"}, INVALID, "/dtype", "exists only in memory"),
    ({"op": "load", "memory_dtype": OPAQUE}, INVALID, "/memory_dtype", "must be a number"),
    (
        {"op": "load", "dtype": OPAQUE, "memory_dtype": "int8"},
        INVALID,
        "/memory_dtype",
        "only numbers convert",
    ),
    ({"op": "arg_reduce", "dtype": "complex64"}, INVALID, "/dtype", "order"),
    ({"op": "reduce_by_key"}, MISSING, "/value_dtype", "dtype"),
    (SUM | {"dtype": None}, MISSING, "/dtype", "float32"),
    (SUM | {"dtype": "int"}, INVALID, "/dtype", "int32 in C and int64 in Python"),
    (SUM | {"dtype": "Float"}, INVALID, "/dtype", "float32 in C and float64 in Python"),
    (SUM | {"dtype": "long"}, INVALID, "/dtype", "int64"),
    (SUM | {"dtype": "flaot32"}, INVALID, "/dtype", 'did you mean "float32"'),
    (SUM | {"dtype": {"size": 12}}, MISSING, "/dtype/align", "4"),
    (SUM | {"dtype": {"size": 12, "align": 3}}, INVALID, "/dtype/align", "power of two"),
    (SUM | {"dtype": {"size": 12, "align": 8}}, INVALID, "/dtype/size", "multiple"),
    (SUM | {"dtype": {"size": 2048, "align": 8}}, INVALID, "/dtype/size", "1024"),
    (SUM | {"dtype": OPAQUE}, INVALID, "/operator", '{"symbol"'),
    ({"op": "reduce", "operator": "min", "dtype": "complex64"}, INVALID, "/operator", "order"),
    ({"op": "reduce", "operator": "bit_or", "dtype": "half"}, INVALID, "/operator", "integer or bool"),
    ({"op": "merge_sort", "dtype": "complex128"}, INVALID, "/comparator", '{"symbol"'),
    ({"op": "discontinuity", "dtype": OPAQUE}, INVALID, "/predicate", '{"symbol"'),
    ({"op": "adjacent_difference", "dtype": OPAQUE}, INVALID, "/operator", '{"symbol"'),
    ({"op": "radix_sort", "dtype": OPAQUE}, INVALID, "/dtype", "order"),
    ({"op": "topk", "dtype": "complex64"}, INVALID, "/dtype", "order"),
    ({"op": "histogram", "bins": 4, "dtype": "f32"}, INVALID, "/dtype", "integer"),
    ({"op": "histogram", "bins": 4, "counter_dtype": "f32"}, INVALID, "/counter_dtype", "integer"),
    ({"op": "histogram", "bins": 4, "counter_dtype": "int8"}, INVALID, "/counter_dtype", "128 samples"),
    # Options.
    (SUM | {"operator": "max"}, INVALID, "/operator", '"op": "reduce"'),
    ({"op": "inclusive_sum", "operator": {"symbol": "f"}}, INVALID, "/operator", "inclusive_scan"),
    ({"op": "reduce", "operator": "my_op"}, INVALID, "/operator", '{"symbol"'),
    ({"op": "reduce", "operator": {}}, MISSING, "/operator/symbol", "required"),
    (reduce_by("f", algorithm="raking_commutative_only"), INVALID, "/algorithm", "built-in"),
    (SUM | {"group": "warp", "algorithm": "raking"}, INAPPLICABLE, "/algorithm", "warp"),
    ({"op": "load", "group": "thread", "algorithm": "striped"}, INVALID, "/algorithm", "takes direct"),
    ({"op": "load", "group": "warp", "algorithm": "warp_transpose"}, INVALID, "/algorithm", "transpose"),
    (
        {"op": "store", "algorithm": "warp_transpose", "block_dim": 48},
        INVALID,
        "/block_dim",
        '48; use "transpose"',
    ),
    ({"op": "inclusive_sum", "algorithm": "warp_scans", "block_dim": 48}, INVALID, "/block_dim", '"raking"'),
    ({"op": "reduce_batched"}, INVALID, "/group", 'use "warp"'),
    ({"op": "radix_rank", "group": "warp"}, INVALID, "/group", 'use "block"'),
    (WARPS | {"algorithm": "raking"}, INAPPLICABLE, "/algorithm", "warps"),
    (
        {"op": "inclusive_sum", "reverse": True, "algorithm": "warp_scans"},
        INVALID,
        "/algorithm",
        "is one of CUB's",
    ),
    ({"op": "exchange"}, MISSING, "/mode", "striped_to_blocked"),
    (
        {"op": "exchange", "mode": "scatter_to_blocked", "group": "warp"},
        INVALID,
        "/mode",
        "scatter_to_striped",
    ),
    ({"op": "exchange", "mode": "blocked_to_warp_striped", "block_dim": 48}, INVALID, "/block_dim", "32"),
    ({"op": "shuffle", "mode": "rotate", "items_per_thread": 2}, INVALID, "/items_per_thread", "take 1"),
    ({"op": "radix_sort", "block_dim": 256, "items_per_thread": 256}, INVALID, "/items_per_thread", "65535"),
    ({"op": "radix_rank", "radix_bits": 9}, INVALID, "/radix_bits", "1 to 8"),
    ({"op": "histogram"}, MISSING, "/bins", "65536"),
    ({"op": "histogram", "bins": 257, "block_dim": 1}, INVALID, "/bins", "more threads"),
    ({"op": "run_length_decode"}, MISSING, "/decoded_items_per_thread", "256"),
    # Optional parameters and scratch.
    (SUM | {"with": ["valid"]}, INVALID, "/with", 'did you mean "valid_items"'),
    (SUM | {"with": [["valid_items"]]}, INVALID, "/with", "a list"),
    ({"op": "shuffle", "mode": "up", "with": ["valid_items"]}, INVALID, "/with", "no optional"),
    ({"op": "load", "with": ["oob_default"]}, INVALID, "/with", "needs valid_items"),
    ({"op": "inclusive_sum", "with": ["initial_value", "running_prefix"]}, INVALID, "/with", "exclude"),
    ({"op": "exclusive_scan", "operator": "max"}, INVALID, "/with", "initial_value"),
    ({"op": "exchange", "mode": "blocked_to_striped", "with": ["flags"]}, INVALID, "/with", "scatter_to"),
    ({"op": "adjacent_difference", "with": ["successor"]}, INVALID, "/with", "mode right"),
    (
        {"op": "exclusive_scan", "operator": "max", "with": ["running_prefix", "heads"]},
        INVALID,
        "/with",
        "each segment's first result",
    ),
    ({"op": "grid_prefix", "operator": "max"}, INVALID, "/with", "needs initial_value"),
    (SUM | {"auto_sync": False}, INVALID, "/auto_sync", '"storage": "caller"'),
    (SUM | {"group": "warp", "storage": "caller"}, INVALID, "/storage", "block"),
    ({"op": "load", "group": "thread", "auto_sync": False}, INVALID, "/auto_sync", "block"),
    # Bundles.
    ({"primitives": []}, INVALID, "/primitives", "empty"),
    ({"primitives": SUM}, INVALID, "/primitives", "list"),
    ({"primitives": [SUM, "load"]}, INVALID, "/primitives/1", "object"),
    ({"primitives": [SUM] * 257}, "limit_exceeded", "/primitives", "256"),
    (SUM | {"primitives": [SUM]}, INAPPLICABLE, "/op", "primitives"),
    ({"primitives": [SUM], "algorithm": "raking"}, INAPPLICABLE, "/algorithm", "each primitive"),
    ({"primitives": [SUM | {"arch": "sm_80"}]}, INAPPLICABLE, "/primitives/0/arch", "top level"),
    (
        {"primitives": [SUM, SUM | {"block_dim": [64, 2]}]},
        INVALID,
        "/primitives/1/block_dim",
        "one block_dim",
    ),
    ({"primitives": [SUM, SUM | {"group": "warp"}], "block_dim": 48}, INVALID, "/block_dim", "/primitives/1"),
    (
        {"primitives": [{"op": "load", "symbol": "f"}, SUM | {"symbol": "f"}]},
        INVALID,
        "/primitives/1/symbol",
        "/primitives/0",
    ),
    (
        {"primitives": [WARPS, WARPS | {"warps_per_group": 1}]},
        INVALID,
        "/primitives/1/first_barrier",
        "overlap",
    ),
    (
        {"primitives": [CLUSTER, CLUSTER | {"cluster_dim": 4}]},
        INVALID,
        "/primitives/1/cluster_dim",
        "one cluster_dim",
    ),
    (
        {"primitives": [reduce_by("f"), {"op": "reduce", "operator": {"symbol": "f", "state": True}}]},
        INVALID,
        "/primitives/1/operator",
        'both with "state" and without',
    ),
    (reduce_by("f", symbol="f"), INVALID, "/symbol", "operator"),
    (
        {"primitives": [reduce_by("f"), reduce_by("f", dtype="f32")]},
        INVALID,
        "/primitives/1/operator",
        "int32",
    ),
    (
        {"primitives": [reduce_by("f"), {"op": "merge_sort", "comparator": {"symbol": "f"}}]},
        INVALID,
        "/primitives/1/comparator",
        "operator",
    ),
]

BAD_SYMBOLS = [
    *("", "1st", "a b", "a-b", "f(){}//", "naïve", "a\nb", "x" * 128, 7),
    *("coop_f", "__f", "_Pragma", "COOP_EACH", "class", "min", "cub", "main", "threadIdx", "sinf", "size_t"),
    *("float4", "make_int2", "atomicAdd", "cudaSuccess", "tex2D", "NULL", "INT32_MAX", "CUB_VERSION"),
]


def refusal(daemon, fields):
    reply = daemon.post("/v1/compile", {"arch": "sm_90", "dtype": "int32", "block_dim": 128} | fields)
    assert reply.status == 422 and "log" not in reply.json, reply.body[:500]
    return reply.json


@pytest.mark.parametrize(
    ("fields", "code", "field", "words"), REFUSALS, ids=[json.dumps(r[0])[:70] for r in REFUSALS]
)
def test_a_refusal_names_its_cause(daemon, fields, code, field, words):
    problem = refusal(daemon, fields)
    assert (problem["code"], problem["field"]) == (code, field)
    assert words in problem["detail"]


@pytest.mark.parametrize("symbol", BAD_SYMBOLS)
def test_a_symbol_must_be_a_free_identifier(daemon, symbol):
    assert refusal(daemon, SUM | {"symbol": symbol})["field"] == "/symbol"
    assert refusal(daemon, {"primitives": [reduce_by(symbol)]})["field"] == "/primitives/0/operator/symbol"


@pytest.mark.parametrize("twice", ['"dtype": "int8"', '"mode": null, "mode": null', '"with": [], "with": []'])
def test_a_field_given_twice_is_refused(daemon, twice):
    body = f'{{"arch": "sm_90", "op": "sum", "dtype": "int32", "block_dim": 32, {twice}}}'
    assert daemon.post("/v1/plan", body).json["code"] == "duplicate_field"


def test_the_limits_themselves_are_accepted(plan):
    assert len(plan(primitives=[SUM | {"items_per_thread": n} for n in range(1, 257)])["primitives"]) == 256
    assert plan(op="radix_sort", block_dim=257, items_per_thread=255)["primitives"]
    assert plan(op="sum", block_dim=[4, 4, 64])["primitives"]
