"""Runs the real coopd and speaks HTTP to it."""

import http.client
import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("COOP_TEST_BUILD", ROOT / "build")).resolve()
SANITIZED = bool(os.environ.get("COOP_TEST_SANITIZED"))
TORTURE = bool(os.environ.get("COOP_TORTURE"))
RECORD = "application/vnd.coop.record"
OCTETS = "application/octet-stream"
SUM = {"arch": "sm_90", "op": "sum", "dtype": "float32", "block_dim": 128}
CUB_SUM = SUM | {"implementation": "cub"}


def wait_until(condition, what, seconds=120):
    """Polls for a true value. The limit guards against hangs; it is no measure of speed."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.01)
    return value


def free_port():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]


def clean_environment(**extra):
    """The environment without the developer's own coopd settings, or those of the machine."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("COOP_", "COOPD_"))}
    return kept | {"COOP_NODE": "false"} | {name: str(value) for name, value in extra.items()}


class UnixConnection(http.client.HTTPConnection):
    def __init__(self, path, timeout=240):
        super().__init__("coopd", timeout=timeout)
        self.socket_path = str(path)

    def connect(self):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(self.socket_path)
        self.sock.settimeout(self.timeout)


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def key(self):
        return self.headers["Coop-Key"]

    @property
    def cache(self):
        return self.headers["Coop-Cache"]


def exchange(connection, method, path, body=None, headers=None):
    if isinstance(body, dict | list):
        body = json.dumps(body)
    connection.request(method, path, body.encode() if isinstance(body, str) else body, headers or {})
    response = connection.getresponse()
    return Reply(response.status, response.headers, response.read())


def over_tcp(port, method, path, body=None, trust=None, **headers):
    if trust:
        context = ssl.create_default_context(cafile=trust)
        connection = http.client.HTTPSConnection("localhost", port, context=context)
    else:
        connection = http.client.HTTPConnection("127.0.0.1", port)
    try:
        return exchange(connection, method, path, body, headers)
    finally:
        connection.close()


class Daemon:
    """One coopd with a socket, a cache directory, a TMPDIR and a log of its own."""

    def __init__(
        self, *options, cache=None, environment=None, wrapper=(), program=BUILD / "coopd", start=True
    ):
        # Not pytest's tmp_path, which can be too long for a socket.
        self.home = Path(tempfile.mkdtemp(prefix="coopd-test-"))
        self.socket = self.home / "sock"
        self.endpoint = f"unix:{self.socket}"
        self.cache = Path(cache or self.home / "cache")
        self.tmpdir = self.home / "tmp"
        self.tmpdir.mkdir()
        self.command = [*wrapper, program, "--listen", self.endpoint, "--cache-dir", self.cache, *options]
        self.environment = clean_environment(TMPDIR=self.tmpdir, **(environment or {}))
        self.process = None
        if start:
            self.start()

    def start(self):
        with open(self.home / "log", "ab") as log:
            self.process = subprocess.Popen(
                [str(word) for word in self.command],
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stderr=log,
            )
        wait_until(self._listening, "coopd to listen")

    def _listening(self):
        assert self.process.poll() is None, f"coopd exited with {self.process.returncode}:\n{self.log}"
        with socket.socket(socket.AF_UNIX) as visitor:
            if visitor.connect_ex(str(self.socket)) != 0:
                return False
            # It listens before it has read its files. It closes this connection only once its loop runs.
            visitor.settimeout(120)
            try:
                visitor.shutdown(socket.SHUT_WR)
                return visitor.recv(1) == b""
            except ConnectionError:
                return False

    def wait_ready(self):
        wait_until(lambda: self.get("/readyz").status == 200, "coopd to be ready")
        return self

    def stop(self):
        """Ends the daemon as systemd would. A crash, or a sanitizer's report, fails the test."""
        process, self.process = self.process, None
        if process is None:
            return
        process.send_signal(signal.SIGTERM)
        try:
            status = process.wait(90)
        finally:
            process.kill()
        assert status == 0, f"coopd exited with {status}:\n{self.log}"
        assert "Sanitizer" not in self.log and "runtime error:" not in self.log, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process = None

    @contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def restart(self):
        self.stop()
        self.start()

    def close(self):
        try:
            self.stop()
        finally:
            shutil.rmtree(self.home, ignore_errors=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    @property
    def log(self):
        return (self.home / "log").read_text(errors="replace")

    def connect(self):
        return UnixConnection(self.socket)

    def request(self, method, path, body=None, headers=None):
        connection = self.connect()
        try:
            return exchange(connection, method, path, body, headers)
        finally:
            connection.close()

    def get(self, path, headers=None):
        return self.request("GET", path, None, headers)

    def post(self, path, body, accept=None):
        return self.request("POST", path, body, {"Accept": accept} if accept else None)

    def compile(self, body, accept=None):
        """A request that must succeed."""
        reply = self.post("/v1/compile", body, accept)
        assert reply.status == 200, reply.body.decode()
        return reply

    def metric(self, name, **labels):
        """The sum of the series of `name` that carry these labels."""
        lines = self.get("/metrics").body.decode().splitlines()
        series = [line for line in lines if line.startswith((name + " ", name + "{"))]
        chosen = [line for line in series if all(f'{key}="{value}"' in line for key, value in labels.items())]
        assert chosen, f"no series {name} with {labels}"
        return sum(float(line.rsplit(" ", 1)[1]) for line in chosen)
