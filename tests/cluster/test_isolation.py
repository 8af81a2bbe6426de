"""The shared tier's troubles and secrets stay within it."""

import errno
import os
from contextlib import suppress
from pathlib import Path

import pytest
from support.daemon import RECORD, wait_until
from support.injector import FILE_CALL, FOREVER, HANG, Injector
from support.packaging import run
from support.sharing import KEY, NO_LOCAL_TIERS, build, fetch, is_available, lookups, plant, seal, writes
from support.stores import PASSWORD, Directory, Redis


@pytest.fixture
def injector():
    with Injector() as running:
        yield running


def test_local_hits_do_not_wait_for_a_frozen_store_even_at_start(start_node):
    with Redis() as redis:
        node = start_node(*redis.options, timeout="1h")
        made = build(node, "kept_locally")
        node.stop()
        redis.freeze()
        node.start()
        again = build(node, "kept_locally")
        assert (again.cache, again.body) == ("disk", made.body)


def test_the_reply_does_not_wait_for_the_upload(injector, start_node):
    with Directory() as store:
        node = start_node(*store.options, environment=injector.environment)
        with injector.armed(FILE_CALL, error=HANG, under=store.home, call="rename"):
            made = build(node, "uploaded_later")
            wait_until(lambda: injector.hanging, "the upload to hang")
            assert store.read(made.key) is None
        assert wait_until(lambda: store.read(made.key), "the upload") == seal(made.body)


def test_a_hanging_mount_delays_neither_replies_nor_the_exit(injector, start_node):
    with Directory() as store:
        node = start_node(*store.options, timeout="200ms", environment=injector.environment)
        with injector.armed(FILE_CALL, times=FOREVER, error=HANG, under=store.home):
            assert build(node, "despite_the_mount").cache == "compiled"
            assert lookups(node, "timeout") == 1
            node.stop()


def test_any_file_call_may_fail(injector, start_node):
    with Directory() as store:
        node = start_node(*store.options, *NO_LOCAL_TIERS, environment=injector.environment)
        right = build(node, "on_nfs")

        def settle():
            wait_until(lambda: not node.metric("coopd_tier_writes_queued", tier="shared"), "the upload")

        settle()
        store.flush()
        for _ in injector.each_file_call(errno.ESTALE, under=store.home):
            assert build(node, "on_nfs").body == right.body
            settle()
            injector.disarm()
            assert store.read(right.key) in (None, seal(right.body))
            wait_until(lambda: is_available(node), "the tier to recover")
            store.flush()
        assert writes(node, "fault") > 0 and lookups(node, "fault") > 0


@pytest.mark.parametrize(
    "store", ["file", "redis", "http", pytest.param("s3", marks=pytest.mark.thorough)], indirect=True
)
def test_any_of_the_tiers_own_allocations_may_fail(store, injector, start_reader):
    key, record = plant(store, "short of memory")
    node = start_reader(*store.options, environment=injector.environment)
    assert fetch(node, key) == record
    # hiredis 0.14 aborts when its own allocations fail.
    for _ in injector.each_allocation(spare=["hiredis", "curl", "crypto", "microhttpd", "libuv"]):
        # Without the memory for an error, the daemon hangs up.
        with suppress(ConnectionError):
            reply = node.get(f"/v1/artifacts/{key}", {"Accept": RECORD})
            assert reply.body == record or reply.status in (404, 503)
        injector.disarm()
        assert wait_until(lambda: fetch(node, key), "the tier to recover") == record
    assert lookups(node, "fault") > 0 and lookups(node, "rejected") == 0


def test_workers_get_neither_secrets_nor_the_stores_connection(start_node):
    with Redis() as redis:
        url = redis.url.replace("://", f"://:{PASSWORD}@")
        node = start_node("--shared", url, environment={"AWS_SECRET_ACCESS_KEY": PASSWORD})
        fetch(node, plant(redis, "dials before any worker starts")[0])
        build(node, "starts_a_worker")
        workers = [Path("/proc", pid) for pid in run("ps", "-o", "pid=", "--ppid", node.process.pid).split()]
        if not os.access(workers[0] / "environ", os.R_OK):
            pytest.skip("only root can look into a worker")
        lines = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        connections = {f"socket:[{line[9]}]" for line in lines if line[2].endswith(f":{redis.port:04X}")}
        assert connections
        for worker in workers:
            given = (worker / "environ").read_text() + (worker / "cmdline").read_text()
            assert PASSWORD not in given and KEY not in given
            assert not connections & {os.readlink(descriptor) for descriptor in (worker / "fd").iterdir()}
