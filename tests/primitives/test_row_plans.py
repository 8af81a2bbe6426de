"""What the daemon makes of a request on rows. test_row_results.py checks the results."""

import re

import pytest
from primitives.kernels import payload
from support.daemon import ROOT

pytestmark = pytest.mark.compiler_bound

SOFTMAX = [{"op": "this_row"}, {"op": "open"}, {"op": "load"}, {"op": "reduce", "operator": "max"}]
SOFTMAX += [{"op": "read"}, {"op": "sum"}, {"op": "store"}]
SCAN = [{"op": "load"}, {"op": "inclusive_sum"}, {"op": "store"}]
SUMMED = [{"op": "load"}, {"op": "open_sum"}, {"op": "add_to_sum"}, {"op": "store_sum"}]
LENGTHS = sorted({1, 1 << 30, *(base << power for base in (2, 3, 5) for power in range(21))})


def on_rows(primitives=SOFTMAX, **fields):
    shared = {"arch": "sm_90", "group": "row", "row_length": 1000, "dtype": "float32"}
    return shared | {"primitives": primitives} | fields


@pytest.fixture(scope="module")
def families(daemon):
    return daemon.get("/v1/primitives").json["row_primitives"]


@pytest.mark.parametrize("arch", ["sm_75", "sm_80", "sm_90", "sm_120"])
@pytest.mark.parametrize(
    "fields", [{}, {"aligned": True}, {"row_count": 4}, {"aligned": True, "row_count": 4}]
)
def test_every_length_has_a_launch_that_its_architecture_can_make(daemon, arch, fields):
    methods = set()
    for primitives in (SOFTMAX, SCAN):
        for length in LENGTHS:
            plan = daemon.post("/v1/plan", on_rows(primitives, arch=arch, row_length=length, **fields)).json
            launch, layout, tiles = plan["launch"], plan["row_layout"], plan["row_types"]["tiles"]
            methods.add(layout["method"])
            assert launch["block_dim"][0] == layout["threads"] * launch["rows_per_block"] <= 1024
            assert (
                (launch["cluster_dim"] or [1])[0]
                == layout["blocks"]
                <= {"sm_90": 16, "sm_120": 8}.get(arch, 1)
            )
            assert launch["shared_bytes"] < plan["max_shared_bytes"]
            if layout["method"] == "held":
                assert tiles * layout["items"] * layout["threads"] * layout["blocks"] >= length
            if layout["method"] == "staged":
                assert launch["shared_bytes"] * layout["blocks"] >= 4 * length * launch["rows_per_block"]
    assert {"held", "streamed"} <= methods


@pytest.mark.parametrize("arch", ["sm_75", "sm_80", "sm_90", "sm_120"])
@pytest.mark.parametrize(
    "fields", [{}, {"aligned": True, "row_count": 4}, {"aligned": True, "dtype": "float64"}]
)
def test_every_topk_and_sum_has_a_launch_and_so_has_each_rival(daemon, arch, fields):
    most = 2048 if (arch, fields.get("dtype")) == ("sm_75", "float64") else 4096
    bundles = [[{"op": "load"}, {"op": "topk", "k": k}] for k in (1, 64, 1000, most)]
    rivals = 0
    for primitives in (*bundles, SUMMED):
        for length in [each for each in LENGTHS[::4] if primitives is not SUMMED or each <= 2**19]:
            request = on_rows(primitives, arch=arch, row_length=length, **fields)
            plan = daemon.post("/v1/plan", request).json
            assert plan["launch"]["shared_bytes"] < plan["max_shared_bytes"]
            layouts = [tuple(each.values()) for each in (plan["row_layout"], *plan["row_rivals"])]
            assert len(set(layouts)) == len(layouts) <= 8
            for rival in plan["row_rivals"]:
                assert daemon.post("/v1/plan", request | {"row_layout": rival}).json["row_layout"] == rival
                rivals += 1
    assert rivals > 50


def test_a_few_rows_take_more_threads_each(daemon):
    def threads(**fields):
        layout = daemon.post("/v1/plan", on_rows(row_length=8192, aligned=True, **fields)).json["row_layout"]
        return layout["threads"] * layout["blocks"], layout["blocks"]

    assert threads(row_count=8)[1] > threads()[1] == threads(row_count=100_000)[1]


def test_each_of_a_rows_fields_is_in_the_key_and_its_default_is_not(daemon):
    def key(**fields):
        return daemon.post("/v1/plan", on_rows(**fields)).json["key"]

    others = [{"row_length": 999}, {"min_row_length": 5}, {"row_count": 9}, {"aligned": True}]
    others += [{"prechecked": True}, {"row_layout": {"threads": 64}}, {"row_layout": {"method": "staged"}}]
    assert len({key(), *(key(**each) for each in others)}) == len(others) + 1
    assert key() == key(min_row_length=0, aligned=False, prechecked=False, row_layout={"method": "AUTO"})


@pytest.mark.parametrize(
    ("fields", "field", "words"),
    [
        ({"row_length": None}, "row_length", "the most items"),
        ({"row_length": 2**30 + 1}, "row_length", "1 to 1073741824"),
        ({"min_row_length": 1001}, "min_row_length", "at most row_length"),
        ({"block_dim": 128}, "block_dim", "coopd chooses"),
        ({"items_per_thread": 4}, "items_per_thread", "coopd chooses"),
        (
            {"primitives": [{"op": "sum", "group": "block", "block_dim": 32, "row_count": 8}]},
            "row_count",
            '"group": "row"',
        ),
        ({"primitives": [{"op": "sort"}]}, "", "row"),
        ({"primitives": [{"op": "sum"}, {"op": "load", "row_length": 8}]}, "row_length", "row"),
        ({"primitives": [{"op": "load"}] * 17}, "primitives", "16 rows"),
        ({"primitives": [{"op": "exclusive_scan", "operator": {"symbol": "f"}}]}, "with", "initial_value"),
        ({"primitives": [{"op": "topk"}]}, "k", "k"),
        ({"primitives": [{"op": "topk", "k": 4097}]}, "k", "4096"),
        ({"primitives": [{"op": "open_sum"}] * 5}, "primitives", "4 sums"),
        ({"primitives": SUMMED, "row_length": 2**19 + 1}, "row_length", "524288"),
        ({"row_layout": {"threads": 48}}, "threads", "multiple of 32"),
        ({"row_layout": {"thread": 32}}, "thread", 'did you mean "threads"'),
        ({"row_layout": {"method": "held", "threads": 2}}, "row_layout", "more than 128 items"),
        ({"row_layout": {"method": "held", "items": 4}}, "row_layout", '"aligned"'),
        ({"row_layout": {"method": "staged"}, "row_length": 1 << 24}, "row_layout", "shared memory"),
        ({"row_layout": {"blocks": 2}, "arch": "sm_80"}, "row_layout", "cluster"),
    ],
)
def test_a_refusal_names_its_cause(daemon, fields, field, words):
    reply = daemon.post("/v1/plan", on_rows(**fields))
    assert reply.status == 422
    assert reply.json["field"].endswith(field) and words in reply.json["detail"]


@pytest.mark.parametrize("arch", ["sm_75", "sm_100"])
def test_every_ops_example_compiles(daemon, families, arch):
    examples = [{name: v for name, v in each["example"].items() if name != "arch"} for each in families]
    assert len(daemon.compile({"arch": arch, "primitives": examples}).json["primitives"]) == len(families)


@pytest.mark.parametrize(
    ("arch", "has"), [("sm_75", []), ("sm_80", ["cp.async"]), ("sm_90", ["cp.async", "mapa"])]
)
def test_the_source_format_serves_a_kernel_with_what_its_architecture_has(daemon, arch, has):
    names = ["this_row", "open_row", "load", "row_max", "read_tile", "row_sum", "store"]
    named = [each | {"symbol": name} for each, name in zip(SOFTMAX, names, strict=True)]
    request = on_rows(named, arch=arch, row_length=30000 if has else 10000, format="source")
    kernel = (ROOT / "client/examples/gallery/softmax.cu").read_text().split("<coop.h>")[1]
    text = payload(daemon.compile(request).json).decode() + "using Element = float;" + kernel
    inputs = [{"name": "softmax.cu", "type": "cuda", "text": text}]
    reply = daemon.post("/v1/link", {"arch": arch, "format": "ptx", "inputs": inputs})
    assert sorted(set(re.findall(r"cp\.async|mapa", payload(reply.json).decode()))) == has


def test_the_manual_names_every_op_option_choice_and_parameter(families):
    page = (ROOT / "docs/rows.md").read_text()
    for family in families:
        names = [
            family["op"],
            *family["aliases"],
            *(each["name"] for each in family["options"] + family["params"]),
        ]
        names += [choice["name"] for option in family["options"] for choice in option.get("choices", [])]
        own = [name for name in names if not name.startswith("bit_") or family["op"] == "elementwise"]
        assert [name for name in own if f"`{name}`" not in page and name != "product"] == [], family["op"]
