"""What a hit costs, and what the daemon holds."""

import os
import statistics
import subprocess
import threading
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from bench.compiles import SUM
from bench.library import novel
from bench.measure import Result, race
from support.daemon import BUILD, OCTETS, Daemon, exchange, free_port, wait_until
from support.processes import forks, idle_fork, resident_bytes, zygotes
from support.requests import at_once, nth, wire, write_record
from support.sharing import make_record
from support.stores import find_program, is_listening

HOT = novel(SUM)
POST = wire(HOT).decode().replace("\r\n", f"\r\nAccept: {OCTETS}\r\n", 1)
GET = "GET /payload HTTP/1.1\r\nHost: nginx\r\n\r\n"
NGINX = """daemon off; master_process off; pid {home}/nginx.pid; events {{}}
http {{
    access_log off; sendfile on; open_file_cache max=16; keepalive_requests 100000000;
    client_body_temp_path {home}; proxy_temp_path {home}; fastcgi_temp_path {home};
    uwsgi_temp_path {home}; scgi_temp_path {home};
    server {{ listen unix:{home}/nginx.sock; listen 127.0.0.1:{port}; root {home}; }}
}}"""


class Load(NamedTuple):
    median: float
    p99: float
    each: float


def load(address, request, connections, count, pause_us=0):
    command = [BUILD / "tests/load", address, request, connections, count, pause_us]
    return Load(*map(float, subprocess.check_output(list(map(str, command))).split()))


def in_turns(rounds, *loads):
    """For each load, the medians of its figures over the rounds."""
    runs = [[load(*arguments) for arguments in loads] for _ in range(rounds)]
    return [Load(*map(statistics.median, zip(*column, strict=True))) for column in zip(*runs, strict=True)]


@contextmanager
def nginx(home, payload):
    port = free_port()
    (home / "payload").write_bytes(payload)
    (home / "nginx.conf").write_text(NGINX.format(home=home, port=port))
    with subprocess.Popen([find_program("nginx"), "-e", "stderr", "-c", home / "nginx.conf"]) as server:
        try:
            wait_until(lambda: is_listening(port), "nginx")
            yield home / "nginx.sock", port
        finally:
            server.terminate()


def against_nginx():
    port = free_port()
    with (
        Daemon("--listen", f"http://127.0.0.1:{port}") as daemon,
        nginx(daemon.home, daemon.compile(HOT, OCTETS).body) as peer,
    ):
        for kind, ours, theirs in zip(["unix socket", "TCP"], [daemon.socket, port], peer, strict=True):
            alone = in_turns(25, (ours, POST, 1, 10_000), (theirs, GET, 1, 10_000))
            yield Result(f"Hit, median, {kind}", alone[0].median, "nginx", alone[1].median)
            crowd = in_turns(25, (ours, POST, 8, 20_000), (theirs, GET, 8, 20_000))
            yield Result(f"Time a hit, 8 connections, {kind}", crowd[0].each, "nginx", crowd[1].each)


@contextmanager
def every_worker_busy(daemon):
    stop = threading.Event()

    def flood(_):
        while not stop.is_set():
            daemon.compile(novel(SUM), OCTETS)

    flooding = threading.Thread(target=at_once, args=(flood, range(2 * len(os.sched_getaffinity(0)))))
    flooding.start()
    wait_until(lambda: daemon.metric("coopd_queue_depth") > 0, "a queue")
    yield
    stop.set()
    flooding.join()


def while_compiling():
    """A request each millisecond, since a client that never sleeps would hardly meet the scheduler."""
    with Daemon() as daemon:
        daemon.compile(HOT)
        idle, busy = [], []
        for _ in range(5):
            idle.append(load(daemon.socket, POST, 1, 3000, 1000).p99)
            with every_worker_busy(daemon):
                busy.append(load(daemon.socket, POST, 1, 3000, 1000).p99)
    yield Result(
        "Hit while every worker compiles, p99",
        statistics.median(busy),
        "idle",
        statistics.median(idle),
    )


def cache_size():
    def fill(daemon, count):
        keys = []
        for number in range(count):
            key, record = make_record(str(number), b"x" * 1000)
            write_record(daemon, key, record)
            keys.append(key)
        return keys[:: count // 2000]

    def first_hit(daemon):
        daemon.start()
        assert daemon.compile(HOT, OCTETS).cache == "disk"

    def fetch_all(daemon, keys):
        with closing(daemon.connect()) as connection:
            for key in keys:
                assert (
                    exchange(connection, "GET", f"/v1/artifacts/{key}", None, {"Accept": OCTETS}).cache
                    == "disk"
                )

    options = ("--memory-size", "0", "--warm", "none")
    with Daemon(*options) as small, Daemon(*options) as large:
        small.compile(HOT), large.compile(HOT)
        few, many = fill(small, 10_000), fill(large, 100_000)
        os.sync()
        hits = race(7, lambda: fetch_all(large, many), lambda: fetch_all(small, few))
        starts = race(15, large.stop, lambda: first_hit(large), small.stop, lambda: first_hit(small))
    yield Result("Start to first hit, 100,000 records", starts[1], "10,000 records", starts[3])
    yield Result("Disk hit, 100,000 records", hits[0] / len(many), "10,000 records", hits[1] / len(few))


def proportional_bytes(pid):
    (line,) = [
        line for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines() if line.startswith("Pss:")
    ]
    return int(line.split()[1]) * 1024


def profile_bytes(daemon):
    idle_fork(daemon)  # which sleeps only when it has taken its page faults
    (zygote,) = zygotes(daemon)
    return sum(map(proportional_bytes, [zygote, *forks(daemon)]))


def memory():
    def outside_the_tier():
        return (resident_bytes(daemon.process.pid) - daemon.metric("coopd_memory_tier_bytes")) / 1e6

    with Daemon("--memory-size", "1M") as daemon:
        at_once(lambda first: [daemon.compile(nth(first + i)) for i in range(100)], (0, 100))
        daemon.compile(HOT)
        before = outside_the_tier()
        load(daemon.socket, POST, 4, 1_000_000)
        at_once(lambda first: [daemon.compile(nth(first + i)) for i in range(1000)], (1000, 2000))
        after = outside_the_tier()
        own = profile_bytes(daemon)
    with Daemon("--warm", "none") as daemon:
        daemon.compile(HOT | {"implementation": "cub"})
        cub = profile_bytes(daemon) + os.stat(f"/proc/{zygotes(daemon)[0]}/fd/42").st_size
    yield Result("Daemon, resident, less cached records", after, unit="MB")
    yield Result("The same after a million hits and 2,000 compiles", after, "before", before, unit="MB")
    for name, size in (("own code", own), ("CUB, with its PCH", cub)):
        yield Result(f"A warm profile for {name}", size / 1e6, unit="MB")


BENCHMARKS = [against_nginx, while_compiling, cache_size, memory]
