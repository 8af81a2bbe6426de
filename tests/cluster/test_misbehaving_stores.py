"""Stores that answer as no real one should, and what coopd sends to a store. These are mocks."""

import itertools
import time

import pytest
from support.daemon import wait_until
from support.mock_stores import http_reply, mock_server, read_http, recorder
from support.sharing import describe, everything_said, fetch, lookups, make_record, seal
from support.stores import PASSWORD, encode_resp, read_resp

KEY, RECORD = make_record("wanted")
SECRET = PASSWORD.encode()


def drip(start):
    yield start
    while True:
        time.sleep(0.02)
        yield b"x"


def flood(start):
    return itertools.chain([start], itertools.repeat(b"x" * (1 << 20)))


REDIS_LIES = {
    "not the protocol": (lambda port: [b"HTTP/1.1 400 Bad Request\r\n\r\n"], "Protocol error"),
    "a number": (lambda port: [b":1\r\n"], "wrong type"),
    "a vast array": (lambda port: [b"*2147483647\r\n"], "127.0.0.1"),
    "deep arrays": (lambda port: [b"*100000\r\n" * 1000], "127.0.0.1"),
    "endless redirection": (lambda port: [b"-MOVED 1 127.0.0.1:%d\r\n" % port], "MOVED"),
    "a redirection to no port": (lambda port: [b"-ASK 1 127.0.0.1:x\r\n"], "ASK"),
    "the password": (lambda port: [b"-ERR you sent " + SECRET + b"\r\n"], "ERR"),
    "an endless value": (lambda port: flood(b"$2000000000\r\n"), "larger than any record"),
    "a drip": (lambda port: drip(b"$100000\r\n"), "no answer in time"),
}

HTTP_LIES = {
    "not the protocol": (lambda port: [b"-ERR unknown command\r\n"], "cannot read"),
    "the password": (lambda port: http_reply(500, b"<Code>Oops</Code>" + SECRET), "HTTP 500 Oops"),
    "another time": (lambda port: http_reply(403, b"<Code>RequestTimeTooSkewed</Code>"), "clock"),
    "a redirection": (lambda port: http_reply(302, b"", b"Location: /elsewhere"), "not followed"),
    "half a record": (lambda port: http_reply(206, seal(RECORD)[:100]), "HTTP 206"),
    "a vast length": (lambda port: [b"HTTP/1.1 200 OK\r\nContent-Length: 2000000000\r\n\r\n"], "size"),
    "an endless value": (lambda port: flood(b"HTTP/1.1 200 OK\r\n\r\n"), "size"),
    "a drip": (lambda port: drip(b"HTTP/1.1 200 OK\r\n\r\n"), "Timeout"),
}


def each_of(lies):
    """Under AddressSanitizer, a buffer that grows to 128 MiB is copied at every step."""
    return [
        pytest.param(lie, marks=[pytest.mark.compiler_bound] * (lie == "an endless value")) for lie in lies
    ]


def check_lie(start_reader, url, lie, cause):
    node = start_reader("--shared", url, timeout="300ms" if lie == "a drip" else "60s")
    assert fetch(node, KEY) is None
    assert cause in wait_until(lambda: describe(node)["last_fault"], "the fault")
    assert lookups(node, "fault") + lookups(node, "timeout") == 1
    assert PASSWORD not in everything_said(node)
    node.stop()


def redis_answers(lie):
    """Lies only about the wanted key, so that the breaker's trials which follow are cheap."""

    def answer(command, port):
        if command[0] == b"AUTH":
            return [b"+OK\r\n"]
        return lie(port) if KEY.encode() in command[-1] else [b"$-1\r\n"]

    return answer


@pytest.mark.parametrize("lie", each_of(REDIS_LIES))
def test_a_lying_redis_is_a_fault(lie, start_reader):
    reply, cause = REDIS_LIES[lie]
    with mock_server(read_resp, redis_answers(reply)) as host:
        check_lie(start_reader, f"redis://:{PASSWORD}@{host}", lie, cause)


@pytest.mark.parametrize("lie", each_of(HTTP_LIES))
def test_a_lying_http_server_is_a_fault(lie, start_reader):
    reply, cause = HTTP_LIES[lie]
    with mock_server(
        read_http, lambda asked, port: reply(port) if KEY in asked[0] else http_reply(404)
    ) as host:
        check_lie(start_reader, f"http://me:{PASSWORD.replace('/', '%2F')}@{host}", lie, cause)


def test_a_refusal_that_repeats_the_password_is_not_logged(start_reader):
    with mock_server(read_resp, lambda command, _: [b"-ERR unknown: %s\r\n" % b" ".join(command)]) as host:
        check_lie(start_reader, f"redis://:{PASSWORD}@{host}", "echo", "refused the user or password")


@pytest.mark.parametrize(
    "slots",
    [b"*0\r\n", b"*1\r\n*0\r\n", b"*1\r\n*3\r\n:0\r\n:16383\r\n*2\r\n$0\r\n\r\n:0\r\n", b"-NOPERM\r\n"],
)
def test_redirections_still_lead_to_a_record_without_a_usable_map(slots, start_reader):
    value = encode_resp(seal(RECORD)).removeprefix(b"*1\r\n")
    with mock_server(read_resp, lambda command, _: [value if command[0] == b"GET" else slots]) as owner:
        moved = b"-MOVED 1 :%s\r\n" % owner.split(":")[1].encode()
        with mock_server(read_resp, lambda *_: [moved]) as host:
            node = start_reader("--shared", f"redis://{host}")
            assert [fetch(node, KEY), fetch(node, KEY)] == [RECORD, RECORD]


def test_a_token_and_a_signed_query_are_sent_and_not_shown(start_reader, tmp_path):
    (tmp_path / "credentials").write_text("token = hush-token\n")
    with recorder() as (host, requests):
        url = f"http://{host}/a/?signature=hush-query"
        node = start_reader("--shared", url, "--shared-credentials-file", tmp_path / "credentials")
        assert fetch(node, KEY) is None
    [(line, headers, _)] = requests
    assert line == f"GET /a/{KEY}.rec?signature=hush-query HTTP/1.1"
    assert headers["authorization"] == "Bearer hush-token"
    assert "hush" not in everything_said(node)


def test_s3_without_credentials_is_anonymous_and_says_so(start_reader):
    unset = {"AWS_ACCESS_KEY_ID": "", "AWS_SHARED_CREDENTIALS_FILE": ""}
    with recorder() as (host, requests):
        node = start_reader("--shared", f"s3://bucket?endpoint=http://{host}", environment=unset)
        assert fetch(node, KEY) is None
    [(_, headers, _)] = requests
    assert "authorization" not in headers and "anonymous" in node.log
