"""What an earlier release stored still opens. coopd 0.1.0 made the fixtures; never make them again."""

import json
import shutil
import subprocess

import pytest
from support.daemon import BUILD, RECORD, ROOT
from support.requests import link_request, open_record, payload

FIXTURES = ROOT / "tests/fixtures/format-1"
REQUESTS = [json.loads(line) for line in (FIXTURES / "requests.jsonl").read_text().splitlines()]


def test_a_cached_record_is_served(start_daemon, tmp_path):
    daemon = start_daemon("--toolkit", "none", cache=shutil.copytree(FIXTURES / "cache", tmp_path / "cache"))
    (path,) = FIXTURES.glob("cache/records/*/*.rec")
    assert daemon.get(f"/v1/artifacts/{path.stem}", {"Accept": RECORD}).body == path.read_bytes()
    assert payload(daemon.get(f"/v1/artifacts/{path.stem}")) == open_record(path.read_bytes())[2]


@pytest.mark.parametrize("toolkit", [["--toolkit", "none"], []], ids=["no toolkit", "a toolkit"])
def test_a_pack_answers_its_requests(start_daemon, toolkit):
    daemon = start_daemon("--pack", FIXTURES / "pack", *toolkit)
    replies = [
        daemon.post("/v1/link" if "inputs" in body else "/v1/compile", body, RECORD) for body in REQUESTS
    ]
    assert [reply.cache for reply in replies] == ["pack"] * len(REQUESTS)
    assert {reply.body for reply in replies} == {path.read_bytes() for path in FIXTURES.glob("pack/*/*.rec")}
    daemon.restart()
    assert daemon.get(f"/v1/artifacts/{replies[0].key}", {"Accept": RECORD}).body == replies[0].body


@pytest.mark.parametrize(
    "arguments",
    [["pack", "verify", FIXTURES / "pack"], ["cache", "verify", "--cache-dir", FIXTURES / "cache"]],
)
def test_coopctl_reads_them(arguments):
    assert subprocess.run([BUILD / "coopctl", *arguments], capture_output=True).returncode == 0


@pytest.mark.parametrize("toolkit", [["--toolkit", "none"], []], ids=["no toolkit", "a toolkit"])
def test_a_plan_names_what_the_pack_will_give(start_daemon, toolkit):
    daemon = start_daemon("--pack", FIXTURES / "pack", *toolkit)
    for request in REQUESTS[:2]:
        planned, compiled = daemon.post("/v1/plan", request).json, daemon.compile(request).json
        source = planned.pop("source")
        assert planned | {"data": compiled["data"]} == compiled
        assert compiled["primitives"][0]["symbol"] in source


def test_the_pack_answers_whatever_memory_holds(start_daemon):
    own = (earlier := start_daemon()).compile(REQUESTS[0])
    daemon = start_daemon("--pack", FIXTURES / "pack", cache=earlier.cache)
    assert daemon.get(f"/v1/artifacts/{own.key}").cache == "disk"
    assert daemon.compile(REQUESTS[0]).cache == "pack"


def test_a_link_of_a_packs_primitives_has_a_key_of_its_own(daemon, start_daemon):
    packed = start_daemon("--pack", FIXTURES / "pack")
    request = link_request("#include <coop.h>\n__global__ void k() {}", **REQUESTS[0])
    replies = [each.post("/v1/link", request) for each in (daemon, packed)]
    assert replies[0].key != replies[1].key
    for each, reply in zip((daemon, packed), replies, strict=True):
        assert reply.json["primitives"] == each.compile(REQUESTS[0]).json["primitives"]

    symbol = replies[1].json["primitives"][0]["symbol"]
    calling = f"#include <coop.h>\n__global__ void k(int *x) {{ {symbol}(x, x + 99, 5); }}"
    assert payload(packed.post("/v1/link", link_request(calling, **REQUESTS[0])))
