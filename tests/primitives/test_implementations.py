"""Which code serves a request, and what own code keeps of CUB's."""

import re

import pytest
from primitives.kernels import Program
from primitives.sampler import Sampler
from primitives.test_own_results import BY_LOW_BITS
from primitives.test_results import numbers
from support.daemon import ROOT
from support.toolkits import copy_toolkit

SCAN = {"op": "inclusive_sum"}


def implementations(manifest):
    return [each["implementation"] for each in manifest["primitives"]]


def test_every_default_is_own_code_but_for_two_ops(daemon, catalogue):
    examples = {family["op"]: daemon.post("/v1/plan", family["example"]).json for family in catalogue}
    assert {op for op, plan in examples.items() if implementations(plan) != ["own"]} == {
        "radix_rank",
        "run_length_decode",
    }


def test_cub_serves_where_it_is_named(plan):
    named = [
        SCAN | {"algorithm": "warp_scans"},
        {"op": "sum", "algorithm": "raking"},
        SCAN | {"implementation": "cub"},
    ]
    assert (
        implementations(plan(primitives=[SCAN, SCAN | {"algorithm": "raking"}, *named]))
        == ["own"] * 2 + ["cub"] * 3
    )
    by_default = plan(implementation="cub", primitives=[SCAN, SCAN | {"implementation": "auto"}])
    assert implementations(by_default) == ["cub", "own"]
    assert [each["request"]["implementation"] for each in by_default["primitives"]] == ["cub", "auto"]


def test_a_unit_includes_only_what_its_bundle_names(plan):
    def included(*primitives):
        return re.findall(r'#include "coop/(.*)\.cuh"', plan(primitives=list(primitives))["source"])

    prelude = ["dtypes", "entry", "groups"]
    assert included(SCAN, {"op": "exclusive_sum"}, {"op": "sum"}) == [*prelude, "own/scan", "own/reduce"]
    assert included(SCAN, {"op": "radix_rank"}) == ["cub/prelude", "groups", "own/scan", "cub/radix_rank"]


def test_no_header_outside_cub_includes_anything_but_its_like():
    device = ROOT / "server/primitives/device"
    files = [*device.glob("*.cuh"), *device.glob("own/*.cuh")]
    included = {line for file in files for line in re.findall(r"#include (.*)", file.read_text())}
    assert included and included <= {f'"coop/{file.relative_to(device)}"' for file in files}


def test_an_own_symbol_is_the_same_beside_cub(plan):
    alone, beside = plan(primitives=[SCAN]), plan(primitives=[SCAN, {"op": "radix_rank"}])
    assert alone["primitives"][0]["symbol"] == beside["primitives"][0]["symbol"]


@pytest.mark.parametrize(
    ("threads", "registers"),
    [(1, 255), (256, 255), (257, 168), (384, 168), (512, 128), (513, 96), (768, 80), (1024, 64)],
)
def test_max_registers_is_what_a_launch_allows(plan, threads, registers):
    assert plan(op="sum", block_dim=threads)["max_registers"] == registers


@pytest.mark.compiler_bound
@pytest.mark.parametrize(
    "block_dim",
    [
        17,
        96,
        [8, 4, 2],
        *(pytest.param(each, marks=pytest.mark.thorough) for each in (1, 32, 128, 512, 1024)),
    ],
    ids=str,
)
def test_own_code_needs_no_more_of_the_caller_than_cub_does(daemon, catalogue, block_dim):
    """Nor more for warps, or for a block beside them: so a bundle that fitted in 48 KiB still does."""
    sampler = Sampler(daemon, catalogue, f"scratch {block_dim}")
    primitives = [each for _ in range(2) for each in sampler.bundle(block_dim)]
    callers = [each | {"storage": "caller"} for each in primitives if each["group"] == "block"]
    warps = [
        each | {"items_per_thread": 1}
        for each in primitives
        if each["group"] == "warp" and isinstance(each["dtype"], str)
    ]
    warp = {"op": "exchange", "mode": "blocked_to_striped", "group": "warp", "dtype": "int8"}
    beside = [warp, {"op": "sum", "dtype": "float64"}] if block_dim not in (1, 17) else []
    sort = warp | {
        "op": "merge_sort",
        "mode": None,
        "items_per_thread": 5,
        "comparator": {"symbol": "before"},
    }
    for members in (callers, warps, beside, [warp, sort] if beside else []):
        request = {"arch": "sm_90", "block_dim": block_dim, "primitives": members}
        replies = [
            daemon.post("/v1/compile", request | {"implementation": each}).json
            for each in ("auto", "cub")
            if members
        ]
        if not replies or replies[1].get("code") == "scratch_too_large":
            continue
        own, cub = replies
        assert own["shared_bytes"] <= cub["shared_bytes"]
        for ours, theirs in zip(own["primitives"], cub["primitives"], strict=True):
            assert (ours["sync"], ours["storage"]["owner"]) == (theirs["sync"], theirs["storage"]["owner"])
            if ours["storage"]["owner"] == "caller":
                assert ours["storage"]["size"] <= theirs["storage"]["size"], ours["request"]
                assert ours["storage"]["align"] <= theirs["storage"]["align"], ours["request"]


@pytest.mark.compiler_bound
def test_either_sort_may_run_on_the_others_algorithm(daemon):
    narrow = {"op": "merge_sort", "dtype": "int8", "items_per_thread": 3, "descending": True}
    wide = {"op": "radix_sort", "dtype": "int64", "items_per_thread": 3}
    common = {"value_dtype": "int32", "with": ["valid_items"]}
    program = Program(daemon, {"block_dim": 128, "primitives": [narrow | common, wide | common]})
    assert implementations(program.manifest) == ["cub", "cub"]
    keys = [place * 37 % 11 - 5 for place in range(384)]
    for index, descending in enumerate((True, False)):
        order = sorted(range(380), key=keys.__getitem__, reverse=descending)
        assert program.run(index, keys=keys, values=range(384), valid_items=380)["values"][:380] == order


@pytest.mark.compiler_bound
def test_a_partial_sort_is_right_if_cub_relies_on_its_padding_key(start_daemon, tmp_path):
    """CUB's manual lets it fill a partial tile with that key and sort the whole, so this copy of it does."""
    header = copy_toolkit(tmp_path / "cuda") / "include/cccl/cub/block/block_merge_sort.cuh"
    partial = "Sort<CompareOp, IS_LAST_TILE>(keys, items, compare_op, valid_items, oob_default);"
    padded = """for (int i = 0; i < ITEMS_PER_THREAD; i++)
        if (int(linear_tid) * ITEMS_PER_THREAD + i >= valid_items) keys[i] = oob_default;
    Sort(keys, items, compare_op);"""
    if partial not in header.read_text():
        pytest.skip("this CUB's merge sort is written otherwise")
    header.write_text(header.read_text().replace(partial, padded))
    sort = {"op": "merge_sort", "with": ["valid_items"], "implementation": "cub"}
    primitives = [sort, sort | {"descending": True}, sort | {"comparator": {"symbol": "before"}}]
    request = {"dtype": "int32", "block_dim": 64, "items_per_thread": 2, "primitives": primitives}
    program = Program(start_daemon("--toolkit", tmp_path / "cuda"), request, BY_LOW_BITS)
    keys = numbers(-999, 999, 128)
    for index, order in enumerate(({}, {"reverse": True}, {"key": lambda key: key & 7})):
        assert program.run(index, keys=keys, valid_items=71)["keys"][:71] == sorted(keys[:71], **order)


def test_only_explained_checks_print(daemon):
    checked = {"op": "sum", "with": ["valid_items"], "symbol": "plain"}
    primitives = [checked, checked | {"checks": "explain", "symbol": "wordy"}]
    program = Program(daemon, {"dtype": "int32", "block_dim": 32, "primitives": primitives})
    assert ["vprintf" in program.body(index).partition(".extern")[0] for index in range(2)] == [False, True]
    texts = [
        bytes(map(int, text.split(","))) for text in re.findall(r"\.b8 \S+ = \{([\d, ]+)\}", program.ptx)
    ]
    assert {b"reduce wordy", b"valid_items"} <= {text.rstrip(b"\0") for text in texts}
