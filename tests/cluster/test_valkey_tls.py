"""rediss:// reaches a real Valkey, alone or as a Cluster, and only one whose certificate is right."""

import itertools
import socket
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import pytest
from support.daemon import BUILD, RECORD, clean_environment, wait_until
from support.mock_stores import mock_server
from support.sharing import build, describe, fetch, lookups, make_record, plant, seal, writes
from support.stores import RedisCluster, TlsRedis, find_library
from support.tls import make_certificate

TLS_DAEMON = BUILD / "tests/coopd-tls"
ANY_KEY = make_record("any")[0]


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("authority"), "authority", "DNS:authority.invalid")


@pytest.fixture
def certify(authority, tmp_path):
    numbers = itertools.count()
    return lambda subject="IP:127.0.0.1": make_certificate(tmp_path, next(numbers), subject, authority)


@pytest.fixture
def tls_daemon():
    if not TLS_DAEMON.exists():
        find_library("hiredis-1.3")
    return TLS_DAEMON


@pytest.fixture
def start_daemon(start_daemon, tls_daemon, authority):
    """Here every node is the build with TLS, and trusts the tests' authority unless told otherwise."""

    def start(*options, environment=None):
        return start_daemon(
            *options, environment=environment or {"SSL_CERT_FILE": authority[0]}, program=tls_daemon
        )

    return start


def fault_of(node):
    assert fetch(node, ANY_KEY) is None
    return wait_until(lambda: describe(node)["last_fault"], "the fault", seconds=30)


def was_sent_a_password(valkey):
    """The test's own call logs in once."""
    return not valkey.info("INFO", "commandstats")["cmdstat_auth"].startswith("calls=1,")


def test_one_nodes_work_serves_the_next(certify, start_node, start_reader):
    with TlsRedis(certify()) as valkey:
        writer = start_node(*valkey.options)
        made = build(writer, "over_tls")
        wait_until(lambda: writes(writer, "stored") == 1, "the upload")
        assert valkey.read(made.key) == seal(made.body)

        reader = start_reader("--shared", valkey.url.replace("rediss", "valkeys"), *valkey.credentials)
        key, large = make_record("large", bytes(range(256)) * 20000)
        valkey.write(key, seal(large))
        assert [fetch(reader, made.key), fetch(reader, key), fetch(reader, ANY_KEY)] == [
            made.body,
            large,
            None,
        ]
        assert describe(writer)["last_fault"] is describe(reader)["last_fault"] is None


@pytest.mark.compiler_bound
def test_an_upload_larger_than_the_sockets_buffers_arrives_whole(certify, start_node):
    source = (
        '__device__ char table[12 << 20] = {1}; extern "C" __global__ void k(char **out) { *out = table; }'
    )
    with TlsRedis(certify()) as valkey:
        node = start_node(*valkey.options)
        inputs = [{"name": "k.cu", "type": "cuda", "text": source}]
        made = node.post("/v1/link", {"arch": "sm_90", "inputs": inputs}, RECORD)
        assert made.status == 200 and len(made.body) > 12 << 20
        wait_until(lambda: writes(node, "stored") + writes(node, "fault"), "the upload")
        assert valkey.read(made.key) == seal(made.body)


@pytest.mark.parametrize(
    ("host", "subject", "trusted"),
    [
        ("localhost", "DNS:other.invalid,DNS:LocalHost", True),
        ("localhost", "DNS:other.invalid", False),
        ("localhost", "IP:127.0.0.1", False),
        ("127.0.0.1", "DNS:localhost", False),
        ("127.0.0.1", "IP:127.0.0.2", False),
    ],
)
def test_the_certificate_must_be_for_the_host(host, subject, trusted, certify, start_reader):
    with TlsRedis(certify(subject), host=host) as valkey:
        node = start_reader(*valkey.options)
        if trusted:
            key, record = plant(valkey, "named")
            assert fetch(node, key) == record
        else:
            assert f"its certificate is not for {host}" in fault_of(node)
            assert not was_sent_a_password(valkey)


def test_the_authority_must_be_the_systems_or_the_one_in_ssl_cert_file(
    authority, certify, start_reader, tmp_path
):
    # OpenSSL's own way to say where the system keeps its authorities.
    system = tmp_path / "system"
    system.mkdir()
    (system / "authority.pem").symlink_to(authority[0])
    subprocess.run(["openssl", "rehash", system], check=True)
    stranger = make_certificate(tmp_path, "stranger")[0]

    with TlsRedis(certify()) as valkey:
        for variables in ({"SSL_CERT_FILE": ""}, {"SSL_CERT_FILE": stranger, "SSL_CERT_DIR": system}):
            fault = fault_of(start_reader(*valkey.options, environment=variables))
            assert "its certificate is not trusted" in fault and "SSL_CERT_FILE" in fault
        assert not was_sent_a_password(valkey)
        key, record = plant(valkey, "by default")
        node = start_reader(*valkey.options, environment={"SSL_CERT_FILE": "", "SSL_CERT_DIR": system})
        assert fetch(node, key) == record


@pytest.mark.parametrize(
    ("text", "cause"), [(None, "No such file"), ("words", "not a file of PEM certificates")]
)
def test_a_bad_ssl_cert_file_is_refused_at_start(text, cause, tls_daemon, tmp_path):
    if text:
        (tmp_path / "ca").write_text(text)
    ended = subprocess.run(
        [tls_daemon, "--shared", "rediss://127.0.0.1:1", "--listen", "unix:sock", "--cache-dir", "cache"],
        cwd=tmp_path,
        env=clean_environment(SSL_CERT_FILE="ca"),
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert ended.returncode != 0
    assert "SSL_CERT_FILE ca: " in ended.stderr and cause in ended.stderr


def test_the_wrong_scheme_for_a_port_is_explained(certify, start_reader):
    with TlsRedis(certify()) as valkey:
        # Valkey answers a handshake only if its random bytes happen to end a line.
        node = start_reader("--shared", f"rediss://127.0.0.1:{valkey.port}", timeout="500ms")
        assert fetch(node, ANY_KEY) is None
        wait_until(lambda: "a server without TLS takes redis://" in node.log, "the hint", seconds=30)
        node = start_reader("--shared", f"redis://127.0.0.1:{valkey.tls_port}")
        assert "a server with TLS takes rediss://" in fault_of(node)


def test_a_server_that_wants_a_client_certificate_is_explained(authority, certify, start_reader):
    with TlsRedis(certify(), "--tls-auth-clients", "yes", "--tls-ca-cert-file", authority[0]) as valkey:
        assert "certificate required" in fault_of(start_reader(*valkey.options))


def test_a_server_that_hangs_up_kills_no_daemon_and_is_dialled_again(certify, start_reader):
    with TlsRedis(certify()) as valkey:
        node = start_reader(*valkey.options)
        for hang_up in (
            lambda: valkey.call("CLIENT", "KILL", "TYPE", "normal"),
            lambda: (valkey.kill(), valkey.start()),
        ):
            assert fetch(node, ANY_KEY) is None
            hang_up()
            key, record = plant(valkey, "again")
            assert fetch(node, key) == record
        assert lookups(node, "fault") == 0


def test_a_handshake_that_drips_is_cut(start_reader):
    def drip(*_):
        yield b"\x16\x03\x03\x40\x00"  # the header of a handshake record of 16 KiB
        while True:
            time.sleep(0.02)
            yield b"\0"

    with mock_server(lambda stream: stream.read(1), drip) as host:
        node = start_reader("--shared", f"rediss://{host}", timeout="300ms")
        assert fetch(node, ANY_KEY) is None
        wait_until(lambda: "no TLS handshake in time" in node.log, "the fault", seconds=30)
        node.stop()


@pytest.mark.parametrize(("host", "announced"), [("localhost", "localhost"), ("127.0.0.1", None)])
def test_a_host_name_is_announced_by_sni(host, announced, certify, start_reader):
    names = []
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certify())
    context.sni_callback = lambda _link, name, _context: names.append(name)
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as threads:
        server.settimeout(60)
        node = start_reader("--shared", f"rediss://{host}:{server.getsockname()[1]}")
        threads.submit(fetch, node, ANY_KEY)
        with suppress(OSError):
            context.wrap_socket(server.accept()[0], server_side=True).close()
    assert names == [announced]


def test_a_cluster_is_followed_by_address_and_by_host_name(certify, start_reader):
    def show(node, subject):
        certificate, key = certify(subject)
        node.call("CONFIG", "SET", "tls-cert-file", certificate, "tls-key-file", key)

    def serves_all(host):
        node = start_reader("--shared", f"rediss://{host}:{first.tls_port}", *cluster.credentials)
        return all(fetch(node, key) == record for key, record in planted) or describe(node)["last_fault"]

    with RedisCluster(partial(TlsRedis, certify(), "--cluster-announce-hostname", "localhost")) as cluster:
        first, _, last = cluster.primaries
        planted = [plant(cluster, f"kept {i}") for i in range(12)]
        assert {cluster.owner(key) for key, _ in planted} == set(cluster.primaries)
        assert serves_all("127.0.0.1") is True

        # The other nodes are told of by address, and show the certificate of the URL's name.
        for node in cluster.nodes:
            show(node, "DNS:localhost")
        assert serves_all("localhost") is True
        show(last, "DNS:other.invalid")
        assert f"{last.tls_port}: its certificate is not for 127.0.0.1" in serves_all("localhost")

        # They are told of by name, which the URL does not have.
        show(first, "IP:127.0.0.1,DNS:localhost")
        for node in cluster.nodes:
            node.call("CONFIG", "SET", "cluster-preferred-endpoint-type", "hostname")
            wait_until(
                lambda node=node: {entry[2][0] for entry in node.call("CLUSTER", "SLOTS")} == {b"localhost"},
                "the names",
            )
        assert f"{last.tls_port}: its certificate is not for localhost" in serves_all("127.0.0.1")
        show(last, "DNS:localhost")
        assert serves_all("127.0.0.1") is True
