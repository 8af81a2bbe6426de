"""Which code serves a request, and what it leaves in a kernel."""

import re

import pytest
from primitives.kernels import Program, examples
from primitives.test_own_results import BY_LOW_BITS
from primitives.test_results import numbers
from support.cubin import symbols
from support.daemon import ROOT
from support.nvidia import compile_plain, link_plain
from support.requests import payload
from support.toolkits import copy_toolkit

SCAN = {"op": "inclusive_sum"}
CUBS_RANK = {"op": "radix_rank", "implementation": "cub"}


def implementations(manifest):
    return [each["implementation"] for each in manifest["primitives"]]


def test_every_default_is_own_code(daemon, catalogue):
    for family in catalogue:
        assert implementations(daemon.post("/v1/plan", family["example"]).json) == ["own"], family["op"]


@pytest.mark.compiler_bound
def test_a_primitive_is_called_cubs_only_if_cubs_code_is_in_it(daemon, catalogue):
    others = [
        {"op": "load", "algorithm": "vectorize"},
        {"op": "store", "algorithm": "transpose"},
        {"op": "exchange", "mode": "scatter_to_blocked"},
        {"op": "exchange", "mode": "scatter_to_blocked", "time_slicing": True},
        {"op": "histogram", "bins": 9, "algorithm": "sort"},
        {"op": "sum", "group": "thread"},
    ]
    request = {"arch": "sm_90", "block_dim": 128, "dtype": "int32", "format": "ptx"}
    primitives = [
        each | {"symbol": f"p{i}", "implementation": "cub"}
        for i, each in enumerate(examples(catalogue, "block_dim") + others)
    ]
    reply = daemon.post("/v1/compile", request | {"primitives": primitives, "lineinfo": True})
    ptx = payload(reply).decode()
    cubs_files = set(re.findall(r'\.file\s+(\d+) "[^"]*/cub/(?:block|warp)/', ptx))
    bodies = dict(re.findall(r"\.func (p\d+)\((.*?)\n}\n(?!\s*// end)", ptx, re.DOTALL))
    found = [cubs_files & set(re.findall(r"\.loc\s+(\d+)", bodies[each["symbol"]])) for each in primitives]
    assert implementations(reply.json) == ["cub" if each else "own" for each in found]
    assert 8 < sum(map(bool, found)) < len(found) - 8


def test_merge_sort_is_sort(plan):
    for fields in (
        {"block_dim": 96},
        {"group": "thread"},
        {"comparator": {"symbol": "f"}, "items_per_thread": 8},
    ):
        one, other = (plan(op=op, symbol="p", **fields)["source"] for op in ("sort", "merge_sort"))
        named = r"op_0 = .*|coop_plan_\w+"
        assert re.sub(named, "", one) == re.sub(named, "", other)


@pytest.mark.compiler_bound
@pytest.mark.parametrize(
    ("kind", "shape"), [("primitives", {"block_dim": 128}), ("row_primitives", {"row_length": 5000})]
)
def test_a_clients_own_link_keeps_no_unused_variable(daemon, kind, shape):
    shapeless = examples(daemon.get("/v1/primitives").json[kind], "block_dim", "row_length")
    reply = daemon.compile({"arch": "sm_90", "primitives": [each | shape for each in shapeless]})
    source = reply.json["header"] + 'extern "C" __global__ void k(int *out) { *out = COOP_THREADS; }'
    cubin = link_plain(compile_plain(source, "-std=c++11"), payload(reply))
    # The launcher looks for the one in which a trap is reported.
    assert {name for name in symbols(cubin) if "coop" in name.lower()} <= {"_ZN4coop17coopd_trap_reportIvEE"}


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
    assert included(SCAN, CUBS_RANK) == ["cub/prelude", "groups", "own/scan", "cub/radix_rank"]


def test_no_header_outside_cub_includes_anything_but_its_like():
    device = ROOT / "server/primitives/device"
    files = [*device.glob("*.cuh"), *device.glob("own/*.cuh")]
    included = {line for file in files for line in re.findall(r"#include (.*)", file.read_text())}
    assert included and included <= {f'"coop/{file.relative_to(device)}"' for file in files}


def test_an_own_symbol_is_the_same_beside_cub(plan):
    alone, beside = plan(primitives=[SCAN]), plan(primitives=[SCAN, CUBS_RANK])
    assert alone["primitives"][0]["symbol"] == beside["primitives"][0]["symbol"]


@pytest.mark.parametrize(
    ("threads", "registers"),
    [(1, 255), (256, 255), (257, 168), (384, 168), (512, 128), (513, 96), (768, 80), (1024, 64)],
)
def test_max_registers_is_what_a_launch_allows(plan, threads, registers):
    assert plan(op="sum", block_dim=threads)["max_registers"] == registers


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
