"""TCP, tokens and TLS."""

import http.client
import re
import secrets
import signal
import ssl

import pytest
import yaml
from support.daemon import ROOT, SUM, exchange, free_port, over_tcp, wait_until
from support.requests import nth
from support.tls import make_certificate


def reload(daemon):
    before = daemon.log.count("reloaded")
    daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: daemon.log.count("reloaded") > before, "the reload")


def test_loopback_needs_no_token_but_an_arch(start_daemon):
    port = free_port()
    daemon = start_daemon("--listen", f"http://localhost:{port}/")
    assert over_tcp(port, "POST", "/v1/compile", nth(0)).body == daemon.compile(nth(0)).body
    missing = over_tcp(port, "POST", "/v1/compile", SUM | {"arch": None}).json
    assert (missing["code"], missing["field"]) == ("missing_field", "/arch")
    assert over_tcp(port, "POST", "/v1/shutdown").status == 403


def test_web_pages_are_refused(start_daemon):
    port = free_port()
    daemon = start_daemon("--listen", f"http://127.0.0.1:{port}", "--toolkit", "none")
    assert over_tcp(port, "POST", "/v1/compile", SUM, Origin="https://site.example").status == 403
    assert daemon.get("/v1/info", {"Origin": "null"}).status == 403
    assert over_tcp(port, "GET", "/v1/info", Host=f"site.example:{port}").status == 403
    for host in (f"localhost:{port}", f"[::1]:{port}"):
        assert over_tcp(port, "GET", "/v1/info", Host=host).status == 200


def test_tokens(start_daemon, tmp_path):
    port, tokens = free_port(), tmp_path / "tokens"
    tokens.write_bytes(b"\xef\xbb\xbffirst-token\r\n\r\n# the second team's\r\n  second-token  ")
    daemon = start_daemon("--listen", f"http://127.0.0.1:{port}", "--token-file", tokens, "--toolkit", "none")

    def status(authorization):
        return over_tcp(port, "GET", "/v1/info", Authorization=authorization).status

    assert {status(a) for a in ("Bearer first-token", "bearer  second-token")} == {200}
    assert {
        status(a) for a in ("Bearer first", "Bearer ", "first-token", "Bearer #", "Bearer first-token x")
    } == {401}
    for path in ("/v1/info", "/metrics", "/nowhere"):
        assert over_tcp(port, "GET", path).headers["WWW-Authenticate"] == "Bearer"
    assert over_tcp(port, "POST", "/v1/link", " " * (8 << 20)).status == 401
    assert over_tcp(port, "GET", "/healthz").status == daemon.get("/v1/info").status == 200

    tokens.write_text("third-token\n")
    reload(daemon)
    assert (status("Bearer first-token"), status("Bearer third-token")) == (401, 200)
    tokens.write_text("")
    reload(daemon)
    assert (status(""), status("Bearer third-token")) == (401, 200) and "holds no token" in daemon.log
    assert "-token" not in daemon.log.replace("--token", "") + daemon.get("/v1/info").body.decode()


def guarded_routes():
    """Every route that asks for a token, and one that does not exist."""
    paths = yaml.safe_load((ROOT / "proto/openapi.yaml").read_text())["paths"]
    return [("GET", "/nowhere"), ("GET", "/metrics/../v1/info")] + [
        (method.upper(), re.sub("{.*}", "0" * 64, path))
        for path, methods in paths.items()
        for method in set(methods) & {"get", "post", "put"}
        if path not in ("/metrics", "/healthz", "/readyz")
    ]


def test_a_metrics_token_reads_metrics_and_nothing_else(start_daemon, tmp_path):
    port, tokens, monitors = free_port(), tmp_path / "tokens", tmp_path / "monitors"
    tokens.write_text("client\nin-both\n")
    monitors.write_text("scraper\nin-both\n")
    files = ["--token-file", tokens, "--metrics-token-file", monitors]
    daemon = start_daemon("--listen", f"http://127.0.0.1:{port}", "--toolkit", "none", *files)

    def status(token, method="GET", path="/metrics"):
        return over_tcp(port, method, path, Authorization=f"Bearer {token}").status

    assert [status(token) for token in ("scraper", "in-both", "client", "other")] == [200, 200, 200, 401]
    assert len(routes := guarded_routes()) > 10 and status("client", path="/v1/info") == 200
    assert {status(token, *route) for token in ("scraper", "in-both") for route in routes} == {403}
    assert (
        "only read /metrics"
        in over_tcp(port, "GET", "/v1/info", Authorization="Bearer scraper").json["detail"]
    )

    monitors.write_text("renewed\n")
    tokens.write_text("two words\n")
    reload(daemon)
    assert [status(token) for token in ("scraper", "renewed", "client")] == [401, 200, 200]
    monitors.write_text("")
    reload(daemon)
    assert status("renewed") == 200 and f"--metrics-token-file: {monitors} holds no token" in daemon.log


def test_with_only_a_metrics_token_tcp_serves_only_monitors(start_daemon, tmp_path):
    port, monitors = free_port(), tmp_path / "monitors"
    monitors.write_text("scraper\n")
    daemon = start_daemon(
        "--listen", f"http://127.0.0.1:{port}", "--toolkit", "none", "--metrics-token-file", monitors
    )
    assert over_tcp(port, "GET", "/metrics", Authorization="Bearer scraper").status == 200
    assert over_tcp(port, "GET", "/metrics").status == 401
    for headers in ({}, {"Authorization": "Bearer scraper"}):
        assert {over_tcp(port, *route, **headers).status for route in guarded_routes()} == {403}
    assert over_tcp(port, "GET", "/healthz").status == daemon.get("/v1/info").status == 200


def test_a_metrics_token_is_enough_to_listen_off_loopback(start_daemon, tmp_path):
    (tmp_path / "monitors").write_text(secrets.token_hex())
    options = ["--listen", "http://0.0.0.0:0", "--metrics-token-file", tmp_path / "monitors"]
    assert "metrics and their tokens cross the network" in start_daemon("--toolkit", "none", *options).log


def test_tls_and_a_renewed_certificate(start_daemon, tmp_path):
    port = free_port()
    certificate, key = make_certificate(tmp_path, "old", "DNS:localhost")
    renewed, renewed_key = make_certificate(tmp_path, "new", "DNS:localhost")
    daemon = start_daemon(
        "--listen", f"https://localhost:{port}", "--tls-cert", certificate, "--tls-key", key
    )
    assert over_tcp(port, "POST", "/v1/compile", nth(0), certificate).body == daemon.compile(nth(0)).body
    with pytest.raises(ssl.SSLCertVerificationError):
        over_tcp(port, "GET", "/healthz", trust=renewed)
    earlier = http.client.HTTPSConnection(
        "localhost", port, context=ssl.create_default_context(cafile=certificate)
    )
    earlier.connect()

    key.write_bytes(renewed_key.read_bytes())
    reload(daemon)
    assert "keeping the earlier certificate" in daemon.log
    assert over_tcp(port, "GET", "/healthz", trust=certificate).status == 200
    certificate.write_bytes(renewed.read_bytes())
    reload(daemon)
    assert over_tcp(port, "GET", "/healthz", trust=renewed).status == 200
    assert exchange(earlier, "GET", "/healthz").status == 200
    earlier.close()
