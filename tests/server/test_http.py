"""What RFC 9110 and 9112 ask of a server."""

import gzip
import http.client
import json
import time
from email.utils import parsedate_to_datetime

import pytest
from support.daemon import OCTETS, RECORD, SUM, free_port
from support.requests import dial, wire

JSON = "application/json"


@pytest.mark.parametrize(
    ("accept", "expected"),
    [
        (f"{JSON};q=0, */*", OCTETS),
        (f"*/*, {JSON};Q=0, {OCTETS}; q=0.5", RECORD),
        (f"application/*;q=0, */*, {RECORD};q=0.1", RECORD),
        (f'{OCTETS};note="a,b;q=0", {JSON};q=0.9', OCTETS),
        (f"{OCTETS};seq=0, {JSON};q=0.9", OCTETS),
        ("application/*;q=0, */*", "application/problem+json"),
    ],
)
def test_the_most_specific_range_gives_a_types_quality(daemon, accept, expected):
    assert daemon.post("/v1/compile", SUM, accept).headers.get_content_type() == expected


def test_several_accept_lines_are_one_list(daemon):
    lines = f"Accept: text/html\r\nAccept: {RECORD}\r\nHost:".encode()
    with dial(daemon, wire(SUM).replace(b"Host:", lines)) as client:
        assert f"\r\nContent-Type: {RECORD}\r\n".encode() in client.recv(1000)


def test_a_target_may_be_a_whole_url(start_daemon):
    port = free_port()
    daemon = start_daemon("--toolkit", "none", "--listen", f"http://127.0.0.1:{port}")
    assert daemon.get("HTTP://any.example:80/healthz?x=/1").body == b"ok\n"
    assert daemon.get("http://any.example").status == 404
    for host, header, status in [("localhost", "evil.example", 200), ("evil.example", "localhost", 403)]:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", f"http://{host}/v1/info", headers={"Host": header})
        assert connection.getresponse().status == status
        connection.close()


def test_a_compressed_body_is_refused_as_such(daemon):
    body = gzip.compress(json.dumps(SUM).encode())
    reply = daemon.request("POST", "/v1/compile", body, {"Content-Encoding": "GZIP"})
    assert (reply.status, reply.json["code"]) == (415, "unsupported_encoding")
    assert reply.headers["Accept-Encoding"] == "identity"
    assert "gzip" in daemon.post("/v1/compile", body).json["detail"]
    for harmless in ("identity", "UTF-8"):
        assert daemon.request("POST", "/v1/plan", SUM, {"Content-Encoding": harmless}).status == 200


def test_replies_are_dated_and_name_their_methods(daemon):
    for reply in (daemon.compile(SUM), daemon.get("/healthz"), daemon.get("/nothing")):
        assert abs(parsedate_to_datetime(reply.headers["Date"]).timestamp() - time.time()) < 3600
    assert daemon.post("/healthz", "").headers["Allow"] == "GET, HEAD"
