"""Real stores for the shared tier, on loopback. Each has a `url`, and `read`, `write` and `flush` that do
not go through coopd."""

import binascii
import copy
import http.client
import json
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pytest

from support.daemon import ROOT, exchange, wait_until
from support.tls import make_certificate

PROGRAMS = Path(os.environ.get("TOOLS", ROOT / "build")) / "programs" / "bin"
LIBRARIES = Path(os.environ.get("CLUSTER_LIBRARIES", PROGRAMS.parents[1] / "libraries"))
USER = "coopd-node"
PASSWORD = "s3cret/passw@rd#"


def find_program(*names):
    path = os.pathsep.join([str(PROGRAMS), os.environ["PATH"], "/usr/sbin"])
    for name in names:
        if found := shutil.which(name, path=path):
            return found
    pytest.skip(f"{names[0]} is not installed; see deploy/setup.sh")


def find_library(name):
    """The prefix that tests/cluster/libraries.sh has filled."""
    if (LIBRARIES / name / "complete").exists():
        return LIBRARIES / name
    missing = LIBRARIES / f"{name}.missing"
    pytest.skip(
        f"{name} is missing: {missing.read_text()[-300:] if missing.exists() else 'use make run-tests'}"
    )


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def server_port():
    """Below the ephemeral range, so that a killed server finds it free again. Valkey and SeaweedFS also
    listen 10,000 higher."""
    while True:
        port = random.SystemRandom().randrange(12000, 22000)
        with suppress(OSError), socket.socket() as low, socket.socket() as high:
            low.bind(("127.0.0.1", port))
            high.bind(("127.0.0.1", port + 10000))
            return port


class Store:
    def __init__(self, credentials=None):
        self.home = Path(tempfile.mkdtemp(prefix="coopd-store-"))
        self.credentials = []
        if credentials is not None:
            (self.home / "credentials").write_bytes(credentials.encode())
            self.credentials = ["--shared-credentials-file", self.home / "credentials"]

    @property
    def options(self):
        """What a daemon needs to use this store."""
        return ["--shared", self.url, *self.credentials]

    def start(self):
        pass

    def kill(self):
        pass

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.home)


class Directory(Store):
    @property
    def url(self):
        return f"file://{self.home}/shared"

    def path(self, key):
        return self.home / "shared" / "records" / key[:2] / f"{key}.rec"

    def read(self, key):
        return self.path(key).read_bytes() if self.path(key).exists() else None

    def write(self, key, value):
        self.path(key).parent.mkdir(parents=True, exist_ok=True)
        self.path(key).write_bytes(value)

    def flush(self):
        # Renamed first, since a daemon may be writing.
        with suppress(FileNotFoundError):
            (self.home / "shared").rename(tempfile.mkdtemp(dir=self.home))


class Server(Store):
    """One process, which a test can kill, start again, freeze and thaw."""

    def __init__(self, credentials=None):
        super().__init__(credentials)
        self.port = server_port()
        self.process = None

    def start(self):
        with open(self.home / "log", "ab") as log:
            self.process = subprocess.Popen(
                [str(word) for word in self.command()],
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        wait_until(self._started, type(self).__name__)

    def _started(self):
        assert self.process.poll() is None, (self.home / "log").read_text()
        return is_listening(self.port)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


class RedisError(Exception):
    pass


def read_resp(stream):
    line = stream.readline()
    kind, text = line[:1], line[1:-2].decode()
    if kind == b"$":
        return None if text == "-1" else stream.read(int(text) + 2)[:-2]
    if kind == b"*":
        return [read_resp(stream) for _ in range(int(text))]
    if kind not in (b"+", b":"):
        raise RedisError(text)
    return int(text) if kind == b":" else text


def encode_resp(*words):
    parts = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%s\r\n" % (len(part), part) for part in parts)


def record_name(key):
    return f"coopd:record:{key}"


def lease_name(key):
    return f"coopd:lease:{key}"


class Redis(Server):
    """Valkey if it is installed, else Redis, with a password."""

    def __init__(self, *settings, programs=("valkey-server", "redis-server")):
        self.program = find_program(*programs)
        super().__init__(f"password={PASSWORD}\n")
        self.settings = settings
        self.password = PASSWORD
        self.url = f"redis://127.0.0.1:{self.port}"

    def command(self):
        passwords = ["--requirepass", PASSWORD, "--masterauth", PASSWORD]
        quick = ["--save", "", "--repl-diskless-sync-delay", 0]
        return [self.program, "--bind", "127.0.0.1", "--port", self.port, *passwords, *quick, *self.settings]

    def call(self, *words, database=0):
        with socket.create_connection(("127.0.0.1", self.port), 60) as link, link.makefile("rb") as stream:
            link.sendall(
                encode_resp("AUTH", PASSWORD) + encode_resp("SELECT", database) + encode_resp(*words)
            )
            return [read_resp(stream) for _ in range(3)][-1]

    def info(self, *command):
        lines = self.call(*command).decode().splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)

    def read(self, key):
        return self.call("GET", record_name(key))

    def write(self, key, value):
        self.call("SET", record_name(key), value)

    def flush(self):
        self.call("FLUSHALL")


class TlsRedis(Redis):
    """Its URL has the TLS port. The tests' own calls go to a plain one."""

    def __init__(self, certificate, *settings, host="127.0.0.1"):
        self.tls_port = server_port()
        files = ["--tls-cert-file", certificate[0], "--tls-key-file", certificate[1]]
        super().__init__(
            "--tls-port",
            self.tls_port,
            *files,
            "--tls-auth-clients",
            "no",
            *settings,
            programs=["valkey-server"],
        )
        self.url = f"rediss://{host}:{self.tls_port}"


def slot_of(name):
    return binascii.crc_hqx(name.encode(), 0) % 16384


class RedisCluster(Store):
    """Three primaries, which `make_node` makes from settings. The URL names only the first."""

    def __init__(self, make_node=Redis):
        super().__init__(f"password={PASSWORD}\n")
        self.make_node = make_node
        self.primaries = []
        self.nodes = []

    def _add_node(self):
        node = self.make_node("--cluster-enabled", "yes", "--cluster-node-timeout", 5000).__enter__()
        node.id = node.call("CLUSTER", "MYID").decode()
        for other in self.nodes:
            node.call("CLUSTER", "MEET", "127.0.0.1", other.port)
        self.nodes.append(node)
        return node

    def start(self):
        for first in range(0, 16384, 5462):
            self.primaries.append(self._add_node())
            self.primaries[-1].call("CLUSTER", "ADDSLOTS", *range(first, min(first + 5462, 16384)))
        self.url = self.primaries[0].url
        self._wait_for_agreement()

    def _wait_for_agreement(self):
        def agrees(node):
            owners = {entry[2][1] for entry in node.call("CLUSTER", "SLOTS")}
            healthy = node.info("CLUSTER", "INFO")["cluster_state"] == "ok"
            return healthy and owners == {primary.port for primary in self.primaries}

        wait_until(lambda: all(map(agrees, self.primaries)), "the Cluster to agree")

    def kill(self):
        for node in self.nodes:
            node.__exit__()

    def owner(self, key):
        slot = slot_of(record_name(key))
        ranges = self.primaries[0].call("CLUSTER", "SLOTS")
        port = next(primary[1] for first, last, primary, *_ in ranges if first <= slot <= last)
        return next(node for node in self.nodes if node.port == port)

    def add_replica(self, primary):
        replica = self._add_node()

        def met(a, b):
            return b.id in a.call("CLUSTER", "NODES").decode()

        wait_until(lambda: all(met(replica, p) and met(p, replica) for p in self.primaries), "the replica")
        replica.call("CLUSTER", "REPLICATE", primary.id)
        wait_until(lambda: replica.info("INFO", "replication")["master_link_status"] == "up", "its copy")
        return replica

    def promote(self, replica, primary):
        """Without an election, which would take the node timeout and more."""
        replica.call("CLUSTER", "FAILOVER", "TAKEOVER")
        self.primaries[self.primaries.index(primary)] = replica
        self._wait_for_agreement()

    def read(self, key):
        return self.owner(key).read(key)

    def write(self, key, value):
        self.owner(key).write(key, value)

    def flush(self):
        for node in self.primaries:
            node.flush()


class SeaweedS3(Server):
    """An S3 server that checks signatures. Tests reach its objects through its filer, which does not."""

    def __init__(self):
        self.program = find_program("weed")
        super().__init__(f"[default]\naws_access_key_id = {USER}\naws_secret_access_key = {PASSWORD}\n")
        self.ports = {part: server_port() for part in ("master", "volume", "filer")} | {"s3": self.port}
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.url = f"s3://artifacts/team a+b/v1?endpoint={self.endpoint}"
        self.folder = "/buckets/artifacts/team%20a%2Bb/v1"

    def command(self):
        identity = {"name": USER, "credentials": [{"accessKey": USER, "secretKey": PASSWORD}]}
        (self.home / "s3.json").write_text(json.dumps({"identities": [identity | {"actions": ["Admin"]}]}))
        return [
            self.program,
            f"-logdir={self.home}",
            "server",
            "-ip=127.0.0.1",
            f"-dir={self.home}",
            "-master.peers=none",
            "-master.telemetry=false",
            "-master.volumeSizeLimitMB=64",
            "-volume.max=32",
            "-volume.minFreeSpace=0",
            f"-filer.localSocket={self.home}/filer.sock",
            "-s3",
            "-s3.config=s3.json",
            "-s3.port.iceberg=0",
            f"-s3.localSocket={self.home}/s3.sock",
            *(f"-{part}.port={port}" for part, port in self.ports.items()),
        ]

    def start(self):
        super().start()
        wait_until(
            lambda: self._filer("PUT", "/buckets/artifacts/ready", bytes(4096)).status == 201, "a volume"
        )

    def kill(self):
        super().kill()
        # It has no option for where these go.
        for port in self.ports.values():
            for leftover in Path("/tmp").glob(f"seaweedfs-*-grpc-{port + 10000}.sock"):
                leftover.unlink()

    def under(self, prefix):
        """The same server, for reading and writing objects under another prefix, which is percent-encoded."""
        view = copy.copy(self)
        view.folder = f"/buckets/artifacts/{prefix}"
        return view

    def _filer(self, method, path, body=None):
        with closing(http.client.HTTPConnection("127.0.0.1", self.ports["filer"], timeout=60)) as connection:
            return exchange(connection, method, path, body)

    def read(self, key):
        reply = self._filer("GET", f"{self.folder}/{key}.rec")
        return reply.body if reply.status == 200 else None

    def write(self, key, value):
        assert self._filer("PUT", f"{self.folder}/{key}.rec", value).status == 201

    def flush(self):
        self._filer("DELETE", f"{self.folder}?recursive=true")


NGINX_CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
{user}
events {{}}
http {{
    access_log access.log;
    client_body_temp_path body; proxy_temp_path body; fastcgi_temp_path body;
    uwsgi_temp_path body; scgi_temp_path body;
    server {{
        listen 127.0.0.1:{port} {tls};
        root www;
        auth_basic coopd; auth_basic_user_file users;
        dav_methods PUT; create_full_put_path on; client_max_body_size 128m;
    }}
}}
"""


class Nginx(Server, Directory):
    """GET and PUT behind Basic authentication. With `tls`, `certificate` is its own authority."""

    def __init__(self, tls=False):
        self.program = find_program("nginx")
        super().__init__(f"username={USER}\npassword={PASSWORD}\n")
        self.tls = tls
        self.certificate = make_certificate(self.home, "store")[0] if tls else None

    @property
    def url(self):
        return f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}/cache"

    def command(self):
        tls = "ssl; ssl_certificate store.crt; ssl_certificate_key store.key" if self.tls else ""
        user = "user root;" if os.geteuid() == 0 else ""
        (self.home / "users").write_text(f"{USER}:{{PLAIN}}{PASSWORD}\n")
        (self.home / "nginx.conf").write_text(NGINX_CONFIGURATION.format(port=self.port, tls=tls, user=user))
        return [self.program, "-p", self.home, "-c", "nginx.conf"]

    def path(self, key):
        return self.home / "www" / "cache" / f"{key}.rec"

    def flush(self):
        for path in self.home.glob("www/cache/*.rec"):
            path.unlink()
