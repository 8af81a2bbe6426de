"""Requests as people type them, and the manifest that describes them."""

import random

import pytest
from primitives.sampler import Sampler

LOAD = {"op": "load", "algorithm": "warp_transpose", "with": ["valid_items", "offset"]}


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ({"op": "reduce"}, {"op": " SUM "}),
        ({"op": "exclusive_scan"}, {"op": "Exclusive-Sum", "operator": "Sum"}),
        ({"op": "sum"}, {"primitives": [{"op": "sum"}]}),
        ({"op": "sum"}, {"primitives": [{"op": "sum", "dtype": "i32"}], "dtype": "f64", "warp_width": 4}),
        ({"op": "sum"}, {"op": "sum", "block_dim": ["128", 1.0], "items_per_thread": "1", "abi": "C"}),
        ({"op": "sum"}, {"op": "sum", "with": None, "mode": None, "warp_width": None, "primitives": None}),
        (
            {"op": "sum"},
            {"op": "sum", "with": [], "broadcast": "True", "storage": "internal", "auto_sync": 1},
        ),
        (
            {"op": "sum", "group": "warp"},
            {"op": "sum", "group": "WARP", "warp_width": 32.0, "auto_sync": True},
        ),
        (LOAD, LOAD | {"algorithm": "Warp-Transpose", "with": ["OFFSET", "valid_items", "offset"]}),
        (
            {"op": "sum", "group": "warps", "warps_per_group": 2},
            {"op": "sum", "group": "Warps", "warps_per_group": "2", "first_barrier": 1},
        ),
        (
            {"op": "sum", "group": "cluster", "cluster_dim": 2},
            {"op": "sum", "group": "cluster", "cluster_dim": ["2", 1, 1]},
        ),
        ({"op": "load", "memory_dtype": "bfloat16"}, {"op": "load", "memory_dtype": "torch.bfloat16"}),
        ({"op": "load", "with": ["offset"]}, {"op": "load", "with": "offset"}),
        ({"op": "load"}, {"op": "load", "storage": "caller", "auto_sync": False}),
        ({"op": "histogram", "bins": 9}, {"op": "histogram", "bins": "9", "counter_dtype": "unsigned"}),
        (LOAD | {"dtype": {"size": 8, "align": 4}}, LOAD | {"dtype": {"align": "4", "size": 8.0}}),
    ],
)
def test_spellings_of_one_request_give_one_plan(plan, clean, typed):
    assert plan(**typed) == plan(**clean)


@pytest.mark.parametrize(
    ("dtype", "aliases"),
    [
        ("int32", ["i32", "int32_t", "INT32", "np.int32", "std::int32_t"]),
        ("uint64", ["u64", "unsigned long long"]),
        ("float16", ["half", "f16", "__half", "torch.float16"]),
        ("bfloat16", ["bf16", "__nv_bfloat16"]),
        ("float64", ["double", "f64", " numpy.float64 "]),
    ],
)
def test_dtype_aliases(plan, dtype, aliases):
    assert {plan(op="sum", dtype=alias)["primitives"][0]["request"]["dtype"] for alias in aliases} == {dtype}


def test_every_field_changes_the_key_and_the_default_symbol(plan):
    changes = [
        {},
        {"dtype": "uint32"},
        {"block_dim": [64, 2]},
        {"block_dim": [64, 1, 2]},
        {"items_per_thread": 2},
        {"group": "thread"},
        {"group": "warp"},
        {"group": "warp", "warp_width": 1},
        {"group": "warps", "warps_per_group": 2},
        {"group": "warps", "warps_per_group": 4},
        {"group": "warps", "warps_per_group": 2, "first_barrier": 3},
        {"group": "cluster", "cluster_dim": 2},
        {"group": "cluster", "cluster_dim": [1, 2]},
        {"operator": "max"},
        {"operator": {"symbol": "sum", "state": True}},
        {"operator": {"symbol": "sum"}},
        {"operator": {"symbol": "Sum"}},
        {"operator": {"symbol": "sum"}, "dtype": {"size": 4, "align": 4}},
        {"operator": {"symbol": "sum"}, "dtype": {"size": 4, "align": 2}},
        {"broadcast": False},
        {"algorithm": "raking"},
        {"with": ["valid_items"]},
        {"storage": "caller"},
        {"storage": "caller", "auto_sync": False},
        {"abi": "numba"},
        {"arch": "sm_90a"},
        {"symbol": "total"},
    ]
    plans = [plan(op="reduce", **change) for change in changes]
    assert len({each["key"] for each in plans}) == len(changes)
    assert len({each["primitives"][0]["symbol"] for each in plans}) == len(changes)


def test_a_canonical_request_is_its_own_canonical_form(daemon, catalogue, plan):
    sampler = Sampler(daemon, catalogue, "canonical")
    for block_dim in (17, 64, [8, 4, 4]):
        first = plan(primitives=sampler.bundle(block_dim))
        requests = [list(each["request"].items()) for each in first["primitives"]]
        for fields in requests:
            random.Random(1).shuffle(fields)
        assert plan(primitives=[dict(fields) for fields in requests]) == first


def test_the_catalogues_defaults_are_the_real_ones(catalogue, plan):
    assert len(catalogue) == 22
    for family in catalogue:
        required = {option["name"] for option in family["options"] if option["required"]} | {"op", "group"}
        bare = {name: value for name, value in family["example"].items() if name in required}
        defaults = {option["name"]: option["default"] for option in family["options"] if "default" in option}
        assert plan(**bare)["primitives"][0]["request"].items() >= defaults.items()
        assert plan(**family["example"])["primitives"][0]["request"]["op"] == family["op"]


@pytest.mark.parametrize(
    ("fields", "signature"),
    [
        (
            {"op": "load", "with": ["offset", "oob_default", "valid_items"]},
            "const int* source, int* items, long long valid_items, const int* oob_default, long long offset",
        ),
        ({"op": "store", "dtype": "half"}, "void* destination, const void* items"),
        (
            {"op": "sum", "dtype": "bool", "storage": "caller"},
            "void* storage, const bool* items, bool* result",
        ),
        (
            {"op": "inclusive_sum", "with": ["aggregate", "running_prefix", "valid_items"]},
            "const int* items, int* results, long long valid_items, int* running_prefix, int* aggregate",
        ),
        (
            {"op": "exchange", "mode": "scatter_to_blocked", "dtype": "f64", "with": ["flags"]},
            "const double* items, double* results, const int* ranks, const int* flags",
        ),
        ({"op": "shuffle", "mode": "offset"}, "const int* items, int* results, long long distance"),
        (
            {"op": "adjacent_difference", "mode": "right", "with": ["successor", "valid_items"]},
            "const int* items, int* results, long long valid_items, const int* successor",
        ),
        ({"op": "discontinuity", "mode": "tails"}, "const int* items, int* tails"),
        ({"op": "merge_sort"}, "int* keys"),
        (
            {"op": "radix_sort", "value_dtype": "i8", "with": ["end_bit", "begin_bit", "valid_items"]},
            "int* keys, signed char* values, long long valid_items, long long begin_bit, long long end_bit",
        ),
        (
            {"op": "radix_rank", "with": ["digit_prefix", "begin_bit"]},
            "const int* keys, int* ranks, long long begin_bit, int* digit_prefix",
        ),
        ({"op": "topk", "with": ["valid_items"]}, "int* keys, long long k, long long valid_items"),
        ({"op": "histogram", "bins": 4}, "const int* samples, unsigned* counts"),
        (
            {"op": "run_length_decode", "decoded_items_per_thread": 2, "with": ["offset"]},
            "const int* values, const unsigned* lengths, int* results, unsigned long long* total, "
            "long long offset",
        ),
        (
            {"op": "load", "memory_dtype": "i8", "with": ["stride", "offset"]},
            "const signed char* source, int* items, long long offset, long long stride",
        ),
        (
            {"op": "arg_reduce", "with": ["indices", "valid_items"]},
            "const int* items, int* result, long long* index, long long valid_items, "
            "const long long* indices",
        ),
        (
            {"op": "inclusive_sum", "with": ["heads", "aggregate"]},
            "const int* items, int* results, int* aggregate, const int* heads",
        ),
        (
            {"op": "select", "value_dtype": "f32", "with": ["valid_items"]},
            "const int* items, const int* flags, int* results, int* count, const float* values, "
            "float* value_results, long long valid_items",
        ),
        (
            {"op": "reduce_by_key", "value_dtype": "f32"},
            "const int* keys, const float* values, int* unique_keys, float* aggregates, int* count",
        ),
        ({"op": "sort", "comparator": {"symbol": "g", "state": True}}, "int* keys, void* state"),
        ({"op": "grid_prefix"}, "void* state, long long tile, const int* aggregate, int* prefix"),
        ({"op": "next_tile"}, "void* state, long long* tile"),
    ],
)
def test_released_signatures(plan, fields, signature):
    manifest = plan(symbol="f", **fields)
    primitive = manifest["primitives"][0]
    assert primitive["declaration"] == f'extern "C" __device__ void f({signature});'
    declared = [each["declaration"] for each in (*manifest["externs"], primitive)]
    assert manifest["header"].partition("#ifndef")[0] == "\n".join(declared) + "\n"
    assert [param["name"] for param in primitive["params"]] == [p.split()[-1] for p in signature.split(",")]


def test_parameters_state_their_extents(plan):
    def params(**fields):
        return [
            tuple(param.values())[1:]
            for param in plan(items_per_thread=3, **fields)["primitives"][0]["params"]
        ]

    assert params(op="load", dtype={"size": 6, "align": 2}, **{"with": "offset"}) == [
        ({"size": 6, "align": 2}, True, "in", None),
        ({"size": 6, "align": 2}, True, "out", 3),
        ("int64", False, "in", 1),
    ]
    assert params(op="histogram", bins=257, counter_dtype="i64")[1] == ("int64", True, "out", 3)
    assert params(op="radix_rank", radix_bits=8, **{"with": "digit_prefix"})[2] == ("int32", True, "out", 2)
    assert params(op="reduce_batched", group="warp", warp_width=2)[1] == ("int32", True, "out", 2)


def test_identical_primitives_share_one_definition(plan):
    named = {"op": "sum", "symbol": "total"}
    manifest = plan(primitives=[{"op": "sum"}, named, {"op": "reduce"}, named])
    symbols = [each["symbol"] for each in manifest["primitives"]]
    assert symbols[:2] == symbols[2:] and symbols[0].startswith("coop_block_reduce_int32_128x1_")
    assert manifest["header"].count("extern") == manifest["source"].count("::run(") == 2


def test_a_plan_gives_null_for_what_only_a_compile_can_tell(plan):
    manifest = plan(primitives=[{"op": "load"}, {"op": "sum"}, {"op": "sum", "storage": "caller"}])
    sizes = [(each["storage"]["size"], each["storage"]["align"]) for each in manifest["primitives"]]
    assert sizes == [(0, 1), (None, None), (None, None)]
    assert manifest["shared_bytes"] is None
    assert manifest["caller_storage"]["exclusive"] == {"size": None, "align": None, "offsets": [None]}
