"""The memory and disk tiers."""

import os
import shutil
from collections import Counter

import pytest
from support.daemon import RECORD, wait_until
from support.requests import at_once, compiles, nth, open_record, record_path, write_record
from support.sharing import fetch, make_record


def plant(daemon, name, age=0):
    key, record = make_record(name, b"x" * 100_000)
    path = write_record(daemon, key, record)
    os.utime(path, (1e9 - age, 1e9 - age))
    return key


def stored(daemon):
    return {path.stem for path in daemon.cache.glob("records/*/*.rec")}


def source_of(daemon, key):
    return daemon.get(f"/v1/artifacts/{key}").cache


def test_the_reply_is_the_file(start_daemon):
    daemon = start_daemon()
    replies = [daemon.compile(nth(0), RECORD) for _ in range(2)]
    assert [reply.cache for reply in replies] == ["compiled", "memory"]
    assert record_path(daemon, replies[0].key).read_bytes() == replies[0].body == replies[1].body
    assert daemon.cache.stat().st_mode & 0o077 == 0


def test_sixteen_clients_and_eight_keys_make_eight_compiles(start_daemon):
    daemon = start_daemon()
    rounds = at_once(lambda c: [daemon.compile(nth((c + k) % 8), RECORD) for k in range(8)], range(16))
    replies = [reply for replies in rounds for reply in replies]
    assert compiles(daemon) == 8 == Counter(reply.cache for reply in replies)["compiled"]
    assert "joined" in {reply.cache for reply in replies}
    for client, replies in enumerate(rounds):
        sizes = [open_record(reply.body)[1]["primitives"][0]["request"]["block_dim"][0] for reply in replies]
        assert sizes == [1 + (client + k) % 8 for k in range(8)]


def test_damaged_files_are_rebuilt(start_daemon):
    daemon = start_daemon("--memory-size", "0")
    right, other = (daemon.compile(nth(i), RECORD) for i in range(2))
    path = record_path(daemon, right.key)
    flipped = right.body[:5000] + bytes([right.body[5000] ^ 1]) + right.body[5001:]
    damages = [other.body, right.body[:-100], b"", flipped, right.body + b"\n"]
    for damage in damages:
        path.write_bytes(damage)
        reply = daemon.compile(nth(0), RECORD)
        assert (reply.cache, reply.body, path.read_bytes()) == ("compiled", right.body, right.body)
    assert daemon.metric("coopd_tier_lookups_total", tier="disk", outcome="rejected") == len(damages)


def test_memory_keeps_the_records_used_last(start_daemon):
    daemon = start_daemon("--memory-size", "250K", "--toolkit", "none")
    a, b, c = (plant(daemon, name) for name in "abc")
    sources = [source_of(daemon, key) for key in (a, b, a, c, a, b)]
    assert sources == ["disk", "disk", "memory", "disk", "memory", "disk"]
    assert 200_000 < daemon.metric("coopd_memory_tier_bytes") <= 250 * 1024


def test_the_disk_keeps_the_records_used_last(start_daemon):
    daemon = start_daemon("--cache-size", "600K")
    oldest_first = [plant(daemon, str(i), age=100 - i) for i in range(10)]
    stranger = daemon.cache / "records" / "notes.txt"
    stranger.write_text("not a record")
    assert fetch(daemon, oldest_first[0])
    fresh = daemon.compile(nth(0)).key
    expected = {fresh, oldest_first[0], *oldest_first[-4:]}
    wait_until(lambda: len(stored(daemon)) <= len(expected), "pruning")
    assert stored(daemon) == expected and stranger.exists()


def disk_of(daemon):
    return next(tier for tier in daemon.get("/v1/info").json["tiers"] if tier["name"] == "disk")


def wait_for_true_size(daemon):
    size = sum(path.stat().st_size for path in daemon.cache.glob("records/*/*.rec"))
    wait_until(lambda: disk_of(daemon).get("bytes") == size, f"a count of {size}")
    assert daemon.metric("coopd_disk_tier_bytes") == size
    return size


def test_the_disks_size_follows_the_directory(start_daemon):
    daemon = start_daemon("--cache-size", "250K", start=False)
    keys = [plant(daemon, name) for name in "abc"]
    daemon.start()
    daemon.wait_ready()
    assert "bytes" not in disk_of(daemon), "it was counted before anyone asked"
    assert wait_for_true_size(daemon) > daemon.metric("coopd_disk_tier_limit_bytes") == 250 * 1024
    assert stored(daemon) == set(keys), "counting removed a record"
    shutil.rmtree(daemon.cache)
    assert wait_for_true_size(daemon) == 0
    written = len(daemon.compile(nth(0), RECORD).body)
    assert wait_for_true_size(daemon) == written


def test_a_disk_that_cannot_be_listed_has_no_size(start_daemon):
    daemon = start_daemon("--toolkit", "none")
    assert wait_for_true_size(daemon) == 0
    daemon.cache.mkdir(exist_ok=True)
    (daemon.cache / "records").write_text("not a directory")
    wait_until(lambda: "bytes" not in disk_of(daemon), "the next count")
    assert b"coopd_disk_tier_bytes" not in daemon.get("/metrics").body


def test_a_size_of_zero_writes_nothing(start_daemon):
    daemon = start_daemon("--cache-size", "0", "--memory-size", "0")
    assert [daemon.compile(nth(0)).cache for _ in range(2)] == ["compiled", "compiled"]
    assert not daemon.cache.exists() and b"disk" not in daemon.get("/metrics").body.replace(
        b'source="disk"', b""
    )


@pytest.mark.compiler_bound
def test_two_daemons_share_a_directory(start_daemon, tmp_path):
    daemons = [start_daemon(cache=tmp_path / "cache", start=False) for _ in range(2)]
    for daemon in daemons:
        daemon.environment["TMPDIR"] = str(daemons[0].tmpdir)
        daemon.start()
    bodies = at_once(lambda i: daemons[i % 2].compile(nth(i // 2), RECORD).body, range(16))
    assert bodies[0::2] == bodies[1::2] and len(stored(daemons[0])) == 8
    daemons[0].compile(nth(8))
    assert daemons[1].compile(nth(8)).cache == "disk"
    assert sum(daemon.metric("coopd_pch_fallbacks_total") for daemon in daemons) == 0
