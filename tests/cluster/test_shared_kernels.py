"""A kernel that a frontend compiles is compiled once for a cluster."""

import pytest
from support.daemon import wait_until
from support.kernel_records import PATH, Claimant, code_in, find, to_store
from support.requests import at_once
from support.sharing import lookups, writes

NO_COMPILER = ("--toolkit", "none")


def has_been_asked(node):
    return node.metric("coopd_tier_lookups_total", tier="memory", outcome="miss") > 0


@pytest.mark.parametrize("store", ["file", "redis"], indirect=True)
def test_16_processes_on_4_daemons_make_1_compile(store, start_node):
    nodes = [start_node(*store.options, *NO_COMPILER) for _ in range(4)]

    def obtain(numbered):
        number, node = numbered
        with Claimant(node, "crowded") as claimant:
            reply = claimant.answer()
            if reply.status == 200:
                return False, code_in(reply)
            wait_until(lambda: all(map(has_been_asked, nodes)), "all nodes to be asked", 20)
            return True, code_in(claimant.store(b"by %d" % number))

    compiled, codes = zip(*at_once(obtain, enumerate(nodes * 4)), strict=True)
    assert sum(compiled) == 1 and set(codes) == {b"by %d" % compiled.index(True)}


def test_another_node_takes_over_from_a_process_that_dies(redis, start_node):
    first, second = (start_node(*redis.options, *NO_COMPILER) for _ in range(2))
    with Claimant(first, "k").must_compile() as doomed, Claimant(second, "k") as heir:
        assert not heir.is_answered(0.2)
        doomed.die()
        heir.must_compile().store(b"heir's")
    assert wait_until(lambda: find(first, "k"), "the upload") == b"heir's"


def test_a_kernel_is_signed_as_any_record_is(redis, start_node, start_reader):
    node = start_node(*redis.options, *NO_COMPILER)
    key = node.post(PATH, to_store("k", b"honest")).key
    wait_until(lambda: writes(node, "stored"), "the upload")
    reader = start_reader(*redis.options)
    assert find(reader, "k") == b"honest"
    redis.write(key, redis.read(key)[:-32] + bytes(32))
    assert find(reader, "k") is None and lookups(reader, "rejected") == 1
