"""Routes, representations and errors, each reply held to proto/openapi.yaml."""

import json
import re
import socket

import jsonschema
import pytest
import yaml
from support.daemon import OCTETS, RECORD, ROOT, SUM, exchange
from support.kernel_records import to_store
from support.requests import NAMED_SUM, SUM_KERNEL, dial, link_request, nth, open_record, payload, wire

SPEC = yaml.safe_load((ROOT / "proto/openapi.yaml").read_text())


def validate(value, schema):
    jsonschema.validate(value, schema | {"components": SPEC["components"]}, jsonschema.Draft202012Validator)


def ask(daemon, method, path, body=None, headers=None):
    reply = daemon.request(method, path, body, headers)
    template = re.sub(r"^(/v1/(artifacts|shared|leases))/.*", r"\1/{key}", path)
    responses = SPEC["paths"].get(template, {}).get(method.lower(), {}).get("responses", {})
    assert reply.status >= 400 or str(reply.status) in responses
    described = responses.get(str(reply.status), {"$ref": "Problem"})
    if "$ref" in described:
        described = SPEC["components"]["responses"][described["$ref"].split("/")[-1]]
    for name, header in described.get("headers", {}).items():
        validate(reply.headers[name], header["schema"])
    if reply.body:
        media_type = reply.headers.get_content_type()
        schema = described["content"][media_type]["schema"]
        if media_type.endswith("json"):
            validate(reply.json, schema)
    assert reply.status < 400 or reply.json["status"] == reply.status
    return reply


def test_every_described_route_answers(start_daemon, tmp_path):
    daemon = start_daemon(
        "--warm", "none", "--shared", f"file://{tmp_path}", "--shared-timeout", "60s"
    ).wait_ready()
    record = daemon.post("/v1/compile?store=true", SUM, RECORD)
    bodies = {"/v1/link": link_request(SUM_KERNEL, **NAMED_SUM), "/v1/compile": SUM, "/v1/plan": SUM}
    bodies |= {"/v1/shared/{key}": record.body, "/v1/leases/{key}": "check", "/v1/kernels": to_store("k")}
    for path, methods in SPEC["paths"].items():
        for method in methods if path != "/v1/shutdown" else ():
            body = None if method == "get" else bodies[path]
            assert ask(daemon, method.upper(), path.format(key=record.key), body).status == 200, path


def test_every_route_and_error_code_is_described(daemon):
    listed = re.findall(r"(GET|POST|PUT) (/[\w/]+)", ask(daemon, "GET", "/nowhere").json["detail"])
    described = {(method.upper(), path) for path, methods in SPEC["paths"].items() for method in methods}
    assert {(method, path.replace("KEY", "{key}")) for method, path in listed} == described
    codes = set(re.findall(r'\{"(\w+)", [45]\d\d\}', (ROOT / "proto/problem.c").read_text()))
    assert codes == set(SPEC["components"]["schemas"]["Problem"]["properties"]["code"]["enum"])


def test_every_example_plans_as_described(daemon):
    for entry in ask(daemon, "GET", "/v1/primitives").json["primitives"]:
        assert ask(daemon, "POST", "/v1/plan", entry["example"] | {"arch": "sm_90"}).status == 200


def test_three_representations_hold_one_artifact(daemon):
    as_json = ask(daemon, "POST", "/v1/compile", SUM)
    key, manifest, data = open_record(ask(daemon, "POST", "/v1/compile", SUM, {"Accept": RECORD}).body)
    assert payload(as_json) == data == ask(daemon, "POST", "/v1/compile", SUM, {"Accept": OCTETS}).body
    assert key == as_json.key and manifest | {"data": as_json.json["data"]} == as_json.json


@pytest.mark.parametrize(
    ("accept", "expected"),
    [
        ("*/*", "application/json"),
        ("Application/Octet-Stream", OCTETS),
        (f"*/*, {RECORD}", RECORD),
        (f"{RECORD};q=0.2, {OCTETS}; q=0.9", OCTETS),
        ("text/html, application/*;q=0.1", "application/json"),
        ("text/html", "application/problem+json"),
        ("application/json;q=0", "application/problem+json"),
    ],
)
def test_accept(daemon, accept, expected):
    assert ask(daemon, "POST", "/v1/compile", SUM, {"Accept": accept}).headers.get_content_type() == expected


def test_a_plan_foretells_the_compile(daemon):
    request = nth(77) | {"algorithm": "transpose"}
    plan = ask(daemon, "POST", "/v1/plan", request).json
    assert ask(daemon, "GET", f"/v1/artifacts/{plan['key']}").status == 404
    manifest = daemon.compile(request).json
    assert (plan["key"], plan["header"]) == (manifest["key"], manifest["header"])
    assert plan["primitives"][0]["symbol"] in plan["source"]
    assert plan["shared_bytes"] is None and manifest["shared_bytes"] > 0


def test_artifacts_have_a_tag_for_each_representation(daemon):
    compiled = daemon.compile(SUM)
    path = f"/v1/artifacts/{compiled.key}"
    fetched = ask(daemon, "GET", path)
    assert fetched.body == compiled.body and fetched.headers["ETag"] == f'"{compiled.key}"'
    known = {"If-None-Match": fetched.headers["ETag"]}
    assert ask(daemon, "GET", path, None, known).status == 304
    assert ask(daemon, "GET", path, None, known | {"Accept": OCTETS}).body == payload(compiled)
    assert daemon.request("HEAD", path).headers["Content-Length"] == str(len(compiled.body))


@pytest.mark.parametrize("key", ["", "abc", "0" * 64, "../../profiles", "%2e%2e%2f" + "0" * 61, "0" * 65])
def test_unknown_artifacts(daemon, key):
    assert ask(daemon, "GET", f"/v1/artifacts/{key}").json["code"] == "not_found"


def test_wrong_method(daemon):
    reply = ask(daemon, "GET", "/v1/compile")
    assert (reply.status, reply.headers["Allow"]) == (405, "POST")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("", "empty"),
        ('{"op": "sum",\n "dtype": }', "line 2, column 11"),
        ('{"op": "sum",}', "remove the comma"),
        ("{'op': 'sum'}", "double quotes"),
        ('```json\n{"op": "sum"}\n```', "Markdown"),
        ("{\u201cop\u201d: 1}", "typographic"),
        ('{"op": "sum"} // mine', "no comments"),
        ('{"op": "sum"} {}', "line 1, column 15"),
        ('{"op": "s\\u0000um"}', "u0000"),
        ('{"op": "sum"', "ends inside"),
        (json.dumps(SUM).encode("utf-16"), "UTF-8"),
        (b'{"op": "s\xe9"}', "UTF-8"),
    ],
)
def test_text_that_is_not_json(daemon, body, words):
    reply = ask(daemon, "POST", "/v1/compile", body)
    assert reply.status == 400 and words in reply.json["detail"]


@pytest.mark.parametrize(
    ("change", "field", "words"),
    [
        ({"arch": "hopper"}, "/arch", "sm_90"),
        ({"arch": "sm_60"}, "/arch", "sm_70"),
        ({"arch": "sm_95"}, "/arch", "offers sm_"),
        ({"arch": "sm_80a"}, "/arch", "from sm_90"),
        ({"arch": "sm_90f"}, "/arch", "from sm_100"),
        ({"arch": "sm_90 -G"}, "/arch", "write it as"),
        ({"arch": [90]}, "/arch", "a list"),
        ({"linker": 12.1}, "/linker", "12.10"),
        ({"linker": "new"}, "/linker", '"13.0"'),
        ({"format": "cubin"}, "/format", "ltoir"),
        ({"lineinfo": "maybe"}, "/lineinfo", "true or false"),
        ({"lineinf": True}, "/lineinf", 'did you mean "lineinfo"'),
        ({"inputs": []}, "/inputs", "/v1/link"),
    ],
)
def test_invalid_fields(daemon, change, field, words):
    reply = ask(daemon, "POST", "/v1/compile", SUM | change)
    assert (reply.status, reply.json["field"]) == (422, field) and words in reply.json["detail"]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("[]", "invalid_value"),
        ('{"arch": "sm_90", "arch": "sm_80", "op": "sum"}', "duplicate_field"),
        ("[" * 100_000, "limit_exceeded"),
        ("[" + "0," * 400_000 + "0]", "limit_exceeded"),
        (SUM | {"op": None, "primitives": [{"op": "sum"}] * 257}, "limit_exceeded"),
    ],
    ids=["list", "duplicate", "deep", "wide", "primitives"],
)
def test_invalid_documents(daemon, body, code):
    assert ask(daemon, "POST", "/v1/compile", body).json["code"] == code


@pytest.mark.parametrize(("path", "limit"), [("/v1/compile", 1 << 20), ("/v1/link", 128 << 20)])
def test_size_limits(daemon, path, limit):
    text = json.dumps(SUM if path == "/v1/compile" else link_request(SUM_KERNEL, **NAMED_SUM))
    assert ask(daemon, "POST", path, text.ljust(limit)).status == 200
    assert ask(daemon, "POST", path, text.ljust(limit + 1)).status == 413
    assert ask(daemon, "POST", path, iter([text.encode(), b" " * limit])).status == 413


def test_a_body_that_will_be_too_large_is_not_waited_for(daemon):
    with dial(
        daemon, b"POST /v1/compile HTTP/1.1\r\nHost: coopd\r\nContent-Length: 9999999999\r\n\r\n"
    ) as client:
        assert client.recv(100).startswith(b"HTTP/1.1 413")


def test_a_connection_outlasts_errors(daemon):
    connection = daemon.connect()
    statuses, sockets = [], set()
    for path, body in [
        ("/v1/compile", SUM),
        ("/v1/compile", "{"),
        ("/nowhere", SUM),
        ("/v1/compile", nth(3)),
    ]:
        statuses.append(exchange(connection, "POST", path, body).status)
        sockets.add(connection.sock)
    connection.close()
    assert statuses == [200, 400, 404, 200] and len(sockets) == 1 and None not in sockets


@pytest.mark.parametrize("numbers", [[7004], [7005, 7006, 7005]], ids=["one", "pipelined"])
def test_a_client_that_has_finished_sending_gets_its_replies(daemon, numbers):
    # libmicrohttpd treats its oldest connection apart, so the client's must not be that one.
    with dial(daemon), dial(daemon, b"".join(wire(nth(number)) for number in numbers)) as client:
        client.shutdown(socket.SHUT_WR)
        assert client.makefile("rb").read().count(b"HTTP/1.1 200") == len(numbers)


def test_metrics_are_well_formed_and_add_up(start_daemon):
    daemon = start_daemon()
    for body in (SUM, SUM, "{"):
        daemon.post("/v1/compile", body)
    for line in daemon.get("/metrics").body.decode().splitlines():
        assert re.fullmatch(r'# (HELP|TYPE) coopd_\w+ .+|coopd_\w+(\{(\w+="[^"]+",?)+\})? [\d.]+', line)
    assert daemon.metric("coopd_requests_total", route="/v1/compile", status=200) == 2
    assert daemon.metric("coopd_requests_total", route="/v1/compile", status=400) == 1
    for source in ("compiled", "memory"):
        assert daemon.metric("coopd_answers_total", source=source) == 1
        assert daemon.metric("coopd_request_seconds_bucket", source=source, le="60") == 1
    assert daemon.metric("coopd_request_seconds_bucket", source="compiled", le="0.001") == 0
    assert daemon.metric("coopd_tier_lookups_total", tier="disk", outcome="miss") == 1
    assert daemon.metric("coopd_pch_fallbacks_total") == 0
    assert len(re.findall(r"^coopd: compile \w+ sm_90 reduce", daemon.log, re.M)) == 1
