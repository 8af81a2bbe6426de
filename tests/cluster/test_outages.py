"""Whatever happens to the store under load, every reply is right, and the tier comes back with the store."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from support.daemon import wait_until
from support.requests import at_once
from support.sharing import (
    NO_LOCAL_TIERS,
    build,
    describe,
    fetch,
    is_available,
    lookups,
    make_record,
    plant,
    writes,
)
from support.stores import Directory, Nginx, Redis, RedisCluster, record_name, server_port, slot_of

KERNELS = [f"load_{i}" for i in range(4)]


@contextmanager
def load(node):
    """Keeps asking for each kernel. Yields a function that waits until each has next come from a source."""
    right = {name: build(node, name) for name in KERNELS}
    sources = {name: [] for name in KERNELS}
    stop = threading.Event()

    def ask(name):
        while not stop.wait(0.05):
            reply = build(node, name)
            assert reply.body == right[name].body
            sources[name].append(reply.cache)

    def expect(source, of=all):
        seen = {name: len(sources[name]) for name in KERNELS}

        def arrived():
            assert not any(client.done() and client.exception() for client in clients), clients
            return of(source in sources[name][seen[name] :] for name in KERNELS)

        wait_until(arrived, f"replies from {source}")

    with ThreadPoolExecutor(len(KERNELS)) as threads:
        clients = [threads.submit(ask, name) for name in KERNELS]
        try:
            expect("shared")
            yield expect, [reply.key for reply in right.values()]
        finally:
            stop.set()
    for client in clients:
        client.result()


@pytest.mark.parametrize("server", [Redis, pytest.param(Nginx, marks=pytest.mark.compiler_bound)])
def test_the_store_is_flushed_killed_and_frozen_under_load(server, start_node):
    with server() as store:
        node = start_node(*store.options, *NO_LOCAL_TIERS, timeout="300ms")
        with load(node) as (expect, keys):
            store.flush()
            wait_until(lambda: all(map(store.read, keys)), "the store to fill again")
            for harm, mend in [(store.kill, store.start), (store.freeze, store.thaw)]:
                harm()
                expect("compiled")
                assert not is_available(node)
                mend()
                expect("shared")


def test_s3_is_frozen_and_flushed_under_load(running_store, start_node):
    s3 = running_store("s3")
    with load(start_node(*s3.options, *NO_LOCAL_TIERS, timeout="500ms")) as (expect, keys):
        s3.freeze()
        try:
            expect("compiled")
        finally:
            s3.thaw()
        expect("shared")
        s3.flush()
        wait_until(lambda: all(map(s3.read, keys)), "the store to fill again")


@pytest.mark.compiler_bound
def test_a_directory_is_removed_and_blocked_under_load(start_node):
    with Directory() as store, load(start_node(*store.options, *NO_LOCAL_TIERS)) as (expect, keys):
        store.flush()
        wait_until(lambda: all(map(store.read, keys)), "the store to fill again")
        expect("shared")
        records = store.home / "shared" / "records"
        records.rename(store.home / "away")
        records.symlink_to(records)
        expect("compiled")
        records.unlink()
        expect("shared")


@pytest.mark.parametrize("harm", [Redis.kill, pytest.param(Redis.freeze, marks=pytest.mark.compiler_bound)])
def test_a_cluster_fails_over_under_load(harm, start_node):
    with RedisCluster() as cluster:
        node = start_node(*cluster.options, *NO_LOCAL_TIERS, timeout="500ms")
        # The one host that the URL names, and whose death the daemon must therefore see past.
        primary = cluster.primaries[0]
        names = (f"kept {i}" for i in itertools.count())
        planted = [plant(cluster, name) for name in itertools.islice(names, 12)]
        assert {cluster.owner(key) for key, _ in planted} == set(cluster.primaries)
        replica = cluster.add_replica(primary)
        with load(node) as (expect, _):
            assert all(wait_until(lambda key=key: fetch(node, key), "a record") for key, _ in planted)
            harm(primary)
            wait_until(lambda: not all(fetch(node, key) for key, _ in planted), "the loss to show")
            cluster.promote(replica, primary)
            wait_until(lambda: all(fetch(node, key) == record for key, record in planted), "every record")
            expect("shared")


def redirections(cluster, code):
    counts = [node.info("INFO", "errorstats").get(f"errorstat_{code}", "count=0") for node in cluster.nodes]
    return sum(int(count.removeprefix("count=")) for count in counts)


def test_one_redirection_teaches_the_whole_map(running_store, start_reader):
    cluster = running_store("cluster")
    planted = [plant(cluster, f"spread {i}") for i in range(30)]
    node = start_reader(*cluster.options)
    before = redirections(cluster, "MOVED")
    assert all(fetch(node, key) == record for key, record in planted)
    assert redirections(cluster, "MOVED") == before + 1


def test_a_record_is_served_at_each_step_of_its_slots_migration(running_store, start_reader):
    cluster = running_store("cluster")
    key, record = plant(cluster, "migrating")
    node = start_reader(*cluster.options)
    slot, source = slot_of(record_name(key)), cluster.owner(key)
    target = next(other for other in cluster.primaries if other is not source)
    target.call("CLUSTER", "SETSLOT", slot, "IMPORTING", source.id)
    source.call("CLUSTER", "SETSLOT", slot, "MIGRATING", target.id)
    assert fetch(node, key) == record

    asked = redirections(cluster, "ASK")
    for name in source.call("CLUSTER", "GETKEYSINSLOT", slot, 100):
        source.call("MIGRATE", "127.0.0.1", target.port, name, 0, 60000, "AUTH", target.password)
    assert fetch(node, key) == record
    assert redirections(cluster, "ASK") == asked + 1

    for each in (target, *cluster.primaries):
        each.call("CLUSTER", "SETSLOT", slot, "NODE", target.id)
    assert fetch(node, key) == record
    assert lookups(node, "fault") == 0


def test_a_list_of_hosts_leads_past_a_dead_one_and_a_replica(start_node):
    with Redis() as primary, Redis("--replicaof", "127.0.0.1", primary.port) as replica:
        hosts = ",".join(f"127.0.0.1:{port}" for port in (server_port(), replica.port, primary.port))
        node = start_node("--shared", f"redis://{hosts}", *primary.credentials)
        key = build(node, "past_the_replica").key
        wait_until(lambda: primary.read(key), "the upload")
        assert describe(node)["last_fault"] is None


def test_a_full_store_still_serves_what_it_has(start_node):
    with Redis() as redis:
        key, record = plant(redis, "stored in time")
        redis.call("CONFIG", "SET", "maxmemory", 1)
        node = start_node(*redis.options)
        assert build(node, "no_room").cache == "compiled"
        wait_until(lambda: writes(node, "fault") == 1, "the upload to fail")
        assert fetch(node, key) == record
        assert "OOM" in node.log


def test_a_frozen_store_costs_one_deadline_and_is_then_skipped(start_reader):
    with Redis() as redis:
        redis.freeze()
        node = start_reader(*redis.options, timeout="200ms")
        keys = [make_record(f"skipped {i}")[0] for i in range(20)]
        assert fetch(node, keys.pop()) is None
        assert at_once(lambda key: fetch(node, key), keys) == [None] * 19
        assert lookups(node, "timeout") + lookups(node, "fault") == 1
        assert lookups(node, "skipped") == 19
