"""A shared hit on a fresh node against a plain compile, and what a request costs the store."""

import json
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from bench import on_cub
from bench.measure import seconds
from support import stores
from support.daemon import RECORD, Daemon, exchange, wait_until
from support.nvidia import compile_plain
from support.sharing import KEY, NO_LOCAL_TIERS, lookups, writes

ROUNDS = 9
SUM = on_cub.request("reduce", "float32", arch="sm_90", implementation="cub")  # the larger record
REQUESTS = [SUM | {"block_dim": threads} for threads in range(128, 384, 32)]
STORES = {
    "Valkey": stores.Redis,
    "Valkey Cluster": stores.RedisCluster,
    "S3 (SeaweedFS)": stores.SeaweedS3,
    "HTTP (nginx)": stores.Nginx,
    "directory": stores.Directory,
}


def shared_hit_seconds(node, requests):
    with closing(node.connect()) as connection:
        for request in requests:
            start = time.perf_counter()
            reply = exchange(connection, "POST", "/v1/compile", request, {"Accept": RECORD})
            taken = time.perf_counter() - start
            assert reply.cache == "shared", reply.cache
            yield taken


def fill(store, options):
    with Daemon(*store.options, *options, "--shared-timeout", "60s") as node:
        replies = [node.compile(request, RECORD) for request in REQUESTS]
        wait_until(lambda: writes(node, "stored") == len(replies), "the uploads")
    return replies


def compare(running, options):
    """Each round has one plain compile and, for each store, a new daemon with an empty cache."""
    plain, first, later = [], {name: [] for name in running}, {name: [] for name in running}
    for _ in range(ROUNDS):
        plain.append(seconds(lambda: compile_plain(on_cub.source("reduce", "float32"))))
        for name, store in running.items():
            with Daemon(*store.options, *options) as node:
                times = list(shared_hit_seconds(node.wait_ready(), REQUESTS))
            first[name].append(times[0])
            later[name] += times[1:]

    peer = statistics.median(plain)
    print(f"A shared hit on a fresh node, medians of {ROUNDS} rounds; plain NVRTC takes {peer * 1e3:.0f} ms")
    print(f"  {'store':16}{'first request':>24}{'later requests':>24}")
    for name in running:
        medians = [statistics.median(times[name]) for times in (first, later)]
        cells = "".join(f"{median * 1e3:14.2f} ms{peer / median:6.0f}x" for median in medians)
        print(f"  {name:16}{cells}")


def server_cost(redis, work):
    """The server's CPU time and traffic for each of the requests that `work` counts."""

    def totals():
        info = redis.info("INFO")
        cpu = float(info["used_cpu_sys"]) + float(info["used_cpu_user"])
        return cpu, int(info["total_net_input_bytes"]) + int(info["total_net_output_bytes"])

    before = totals()
    count = work()
    cpu, traffic = (after - earlier for after, earlier in zip(totals(), before, strict=True))
    return f"{cpu / count * 1e6:.0f} us of Valkey's CPU, {traffic / count:,.0f} bytes"


def poll_for_leased_keys(redis, node):
    requests = [SUM | {"dtype": "int32", "block_dim": threads} for threads in range(1, 201)]
    for request in requests:
        redis.call("SET", stores.lease_name(node.post("/v1/plan", request).json["key"]), "another node")

    def work():
        with ExitStack() as stack:
            for request in requests:
                stack.enter_context(closing(node.connect())).request(
                    "POST", "/v1/compile", json.dumps(request)
                )
            time.sleep(3)
            return lookups(node, "pending")

    return server_cost(redis, work)


def report_costs(redis, options):
    with Daemon(*redis.options, *options, *NO_LOCAL_TIERS) as node:
        node.wait_ready()
        print(
            f"  a hit costs {server_cost(redis, lambda: len(list(shared_hit_seconds(node, REQUESTS * 250))))}"
        )
        print(f"  a waiter's poll costs {poll_for_leased_keys(redis, node)}")


def main():
    with ExitStack() as stack:
        keys = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "keys"
        keys.write_text(KEY)
        options = ["--shared-key-file", keys, "--warm", "none"]
        running = {}
        for name, kind in STORES.items():
            try:
                running[name] = stack.enter_context(kind())
                fill(running[name], options)
            except pytest.skip.Exception as skipped:
                print(f"{name} is left out: {skipped}")
        compare(running, options)
        if "Valkey" in running:
            report_costs(running["Valkey"], options)


if __name__ == "__main__":
    main()
