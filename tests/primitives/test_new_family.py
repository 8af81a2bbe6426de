"""The planner is general: sample_family.c works in a daemon that is otherwise unchanged."""

import re

import pytest
from primitives.instructions import TrapError
from primitives.kernels import Program
from support.daemon import BUILD, Daemon

pytestmark = pytest.mark.compiler_bound

SHAPE = {"arch": "sm_90", "dtype": "int32", "block_dim": [16, 4], "items_per_thread": 2}
PAIRS = {"op": "sample", "tag_dtype": "int16", "operator": "max", "with": ["folded", "bias"]}

# The fields, the threads whose items are reversed together, the scratch's owner, and the barrier.
VARIANTS = [
    ({}, 1, "none", "none"),
    ({"storage": "caller", "auto_sync": False}, 1, "none", "none"),
    ({"group": "warp"}, 1, "none", "none"),
    ({"group": "thread"}, 1, "none", "none"),
    ({"route": "opposite"}, 64, "internal", "block"),
    ({"route": "opposite", "storage": "caller"}, 64, "caller", "block"),
    ({"route": "opposite", "storage": "caller", "auto_sync": False}, 64, "caller", "none"),
    ({"route": "opposite", "group": "warp"}, 32, "internal", "warp"),
    ({"route": "opposite", "group": "warp", "warp_width": 4}, 4, "internal", "warp"),
]


@pytest.fixture(scope="module")
def extended():
    with Daemon(program=BUILD / "tests" / "coopd-sample") as daemon:
        yield daemon


@pytest.fixture(scope="module")
def program(extended):
    return Program(extended, SHAPE | {"primitives": [PAIRS | each[0] for each in VARIANTS] + [{"op": "sum"}]})


@pytest.mark.parametrize("index", range(len(VARIANTS)))
def test_it_runs_on_every_group(program, index):
    fields, threads, owner, sync = VARIANTS[index]
    primitive = program.primitives[index]
    assert (primitive["storage"]["owner"], primitive["sync"]) == (owner, sync)
    assert primitive["storage"]["size"] == (0 if owner == "none" else threads * 2 * 4)
    assert len(re.findall(r"\bbar\.", program.body(index))) == (owner != "none") + (sync != "none")

    tile = 2 * {"block": 64, "warp": fields.get("warp_width", 32), "thread": 1}[fields.get("group", "block")]
    sources = [place ^ (2 * threads - 1) for place in range(128)]
    result = program.run(index, items=range(128), bias=2)
    assert result["results"] == sources
    assert result["tags"] == [source % tile + 2 for source in sources]
    assert result["folded"] == sources[::2]
    with pytest.raises(TrapError):
        program.run(index, bias=tile + 1)


def test_it_shares_a_region_with_a_built_in_family(program):
    assert program.manifest["shared_bytes"] == 3 * 128 * 4
    assert program.run(len(VARIANTS), items=range(128))["result"] == [8128] * 64


def test_it_is_listed_validated_and_cached(extended):
    listed = extended.get("/v1/primitives").json["primitives"][0]
    assert (listed["op"], listed["with"]) == ("sample", ["folded", "bias"])
    assert [extended.compile(listed["example"]).cache for _ in range(2)] == ["compiled", "memory"]
    problem = extended.post("/v1/plan", SHAPE | {"op": "sample", "group": "thread", "route": "opposite"}).json
    assert problem["detail"] == "route: opposite does not run on a thread, which takes own"
