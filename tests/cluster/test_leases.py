"""Nodes that miss together compile once."""

import itertools
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from support.daemon import RECORD, SUM, wait_until
from support.requests import at_once
from support.sharing import NO_LOCAL_TIERS, build, lookups, seal
from support.stores import Redis, lease_name


def jobs(nodes, kind):
    return sum(node.metric("coopd_jobs_total", kind=kind) for node in nodes)


def link_to_toolkit(toolkit, place):
    """The same toolkit at another path. Its entries are links, but the directory itself is not."""
    place.mkdir()
    for entry in Path(toolkit).iterdir():
        (place / entry.name).symlink_to(entry)
    return place


@pytest.mark.compiler_bound
def test_8_nodes_asked_at_once_for_16_primitives_make_16_compiles(start_node, tmp_path):
    with Redis() as redis:
        nodes = [start_node(*redis.options)]
        toolkit = nodes[0].wait_ready().get("/v1/info").json["toolchains"][0]["path"]
        for i in range(7):
            nodes.append(
                start_node(*redis.options, "--toolkit", link_to_toolkit(toolkit, tmp_path / f"cuda{i}"))
            )
        asked = list(itertools.product(nodes, range(32, 544, 32)))
        replies = at_once(lambda pair: pair[0].compile(SUM | {"block_dim": pair[1]}, RECORD), asked)

        assert jobs(nodes, "compile") == 16
        assert sorted(reply.cache for reply in replies) == ["compiled"] * 16 + ["shared"] * 112
        answers = {(size, reply.key, reply.body) for (_, size), reply in zip(asked, replies, strict=True)}
        assert len(answers) == len({key for _, key, _ in answers}) == 16
        wait_until(lambda: not redis.call("KEYS", lease_name("*")), "the leases to go")


@pytest.mark.compiler_bound
@pytest.mark.parametrize("store", ["file", "cluster"], indirect=True)
def test_the_other_stores_with_leases_work_once_too(store, start_node):
    nodes = [start_node(*store.options) for _ in range(3)]
    replies = at_once(lambda pair: build(pair[0], f"raced_{pair[1]}"), itertools.product(nodes, range(4)))
    assert sorted(reply.cache for reply in replies) == ["compiled"] * 4 + ["shared"] * 8


@pytest.fixture
def contested(start_node):
    """An empty store, and the reply for a kernel whose key tests may lease."""
    with Redis() as redis:
        node = start_node(*redis.options, *NO_LOCAL_TIERS)
        made = build(node, "contested")
        wait_until(lambda: redis.read(made.key) and not redis.call("KEYS", lease_name("*")), "the upload")
        redis.flush()
        yield redis, node, made


@pytest.mark.parametrize("options", [[], ["--shared-read-only"]])
def test_a_waiter_takes_the_holders_record(contested, start_node, options):
    redis, _, made = contested
    node = start_node(*redis.options, *options)
    redis.call("SET", lease_name(made.key), "another node")
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(build, node, "contested")
        wait_until(lambda: lookups(node, "pending"), "the node to wait")
        assert build(node, "unrelated").cache == "compiled"
        redis.write(made.key, seal(made.body))
        assert (waiting.result().cache, waiting.result().body) == ("shared", made.body)


def test_a_lease_that_never_ends_is_waited_for_only_so_long(contested, start_node):
    redis, _, made = contested
    node = start_node(*redis.options, wait="300ms")
    redis.call("SET", lease_name(made.key), "a stuck node")
    assert build(node, "contested").body == made.body
    assert lookups(node, "pending") > 0


def stop_descendants(parent):
    """Each is stopped before its own children are listed, so that it can start no more."""
    listed = subprocess.run(["ps", "-o", "pid=,stat=", "--ppid", str(parent)], capture_output=True, text=True)
    stopped = []
    for pid, state in map(str.split, listed.stdout.splitlines()):
        if not state.startswith("Z"):
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGSTOP)
                stopped += [*stop_descendants(pid), int(pid)]
    return stopped


def test_a_lease_lasts_while_its_holder_lives_and_no_longer(contested, start_node):
    redis, waiter, made = contested
    holder = start_node(*redis.options)
    build(holder, "starts_its_workers")
    with ThreadPoolExecutor() as threads:
        workers = stop_descendants(holder.process.pid)
        try:
            threads.submit(build, holder, "contested")
            wait_until(lambda: redis.call("EXISTS", lease_name(made.key)), "the lease")
            waiting = threads.submit(build, waiter, "contested")
            redis.call("PERSIST", lease_name(made.key))
            wait_until(lambda: redis.call("PTTL", lease_name(made.key)) > 0, "a renewal")
            wait_until(lambda: lookups(waiter, "pending"), "the other node to wait")
            assert not waiting.done()
        finally:
            holder.process.send_signal(signal.SIGSTOP)
            for worker in workers:
                with suppress(ProcessLookupError):
                    os.kill(worker, signal.SIGKILL)
            holder.kill()
        # Long before the waiter's own limit.
        assert waiting.result(timeout=100).body == made.body


def test_a_failed_compile_gives_up_its_lease(contested):
    redis, node, _ = contested
    redis.call("CONFIG", "RESETSTAT")
    broken = {"arch": "sm_90", "inputs": [{"name": "k.cu", "type": "cuda", "text": "not C++"}]}
    assert node.post("/v1/link", broken).status == 422
    wait_until(lambda: "cmdstat_del" in redis.info("INFO", "commandstats"), "the release", seconds=100)
    assert redis.call("KEYS", "*") == []
