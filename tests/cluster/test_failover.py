"""However the first host says that it cannot serve now, the second is asked."""

import socket
from contextlib import ExitStack

import pytest
from support.daemon import wait_until
from support.mock_stores import mock_server
from support.sharing import build, describe, fetch, make_record, plant, seal
from support.stores import Redis, RedisError, encode_resp, read_resp, record_name, server_port

ANY_KEY = make_record("any")[0]


def hold_connection(redis, stack, *command):
    link = stack.enter_context(socket.create_connection(("127.0.0.1", redis.port), 60))
    link.sendall(encode_resp("AUTH", redis.password) + encode_resp(*command))
    return link


def wait_for_error(redis, code):
    def answers_so():
        try:
            redis.call("GET", "any")
        except RedisError as error:
            return str(error).startswith(code)

    wait_until(answers_so, code)


def lose_primary(redis, _):
    redis.call("CONFIG", "SET", "replica-serve-stale-data", "no")
    redis.call("REPLICAOF", "127.0.0.1", server_port())


def load_slowly(redis, _):
    redis.call("MSET", *(word for i in range(3000) for word in (i, bytes(1024))))
    redis.call("SAVE")
    redis.kill()
    redis.settings += ("--key-load-delay", 50000, "--loading-process-events-interval-bytes", 1024)
    redis.start()
    wait_for_error(redis, "LOADING")


def run_endless_script(redis, stack):
    redis.call("CONFIG", "SET", "busy-reply-threshold", 1)
    hold_connection(redis, stack, "EVAL", "while true do end", 0)
    wait_for_error(redis, "BUSY")


def admit_nobody(redis, stack):
    link = hold_connection(redis, stack, "CONFIG", "SET", "maxclients", 1)
    with link.makefile("rb") as stream:
        assert [read_resp(stream), read_resp(stream)] == ["OK", "OK"]


def hosts(*servers):
    return ",".join(f"127.0.0.1:{server.port}" for server in servers)


@pytest.mark.parametrize(
    ("disable", "cause"),
    [
        (lose_primary, "MASTERDOWN"),
        (load_slowly, "LOADING"),
        (run_endless_script, "BUSY"),
        (admit_nobody, "too many clients"),
    ],
)
def test_a_host_that_cannot_serve_is_passed_over_or_named(disable, cause, running_store, start_reader):
    healthy = running_store("redis")
    key, record = make_record(cause)
    # With a database, setting up a connection takes a second command that may be refused.
    healthy.call("SET", record_name(key), seal(record), database=2)
    with Redis("--rdbcompression", "no") as first, ExitStack() as stack:
        both = start_reader("--shared", f"redis://{hosts(first, healthy)}/2", *first.credentials)
        alone = start_reader("--shared", f"redis://{hosts(first)}/2", *first.credentials)
        disable(first, stack)
        assert fetch(both, key) == record
        assert describe(both)["last_fault"] is None
        assert fetch(alone, key) is None
        assert cause in describe(alone)["last_fault"]


@pytest.mark.parametrize(
    "setting", [("--min-replicas-to-write", 1), ("--maxmemory", 1)], ids=["NOREPLICAS", "OOM"]
)
def test_a_host_that_takes_no_writes_is_passed_over(setting, running_store, start_node):
    healthy = running_store("redis")
    with Redis(*setting) as first:
        node = start_node("--shared", f"redis://{hosts(first, healthy)}", *first.credentials)
        key = build(node, "past" + setting[0].replace("-", "_")).key
        wait_until(lambda: healthy.read(key) or describe(node)["last_fault"], "the upload")
        assert describe(node)["last_fault"] is None


def test_each_host_is_asked_once_and_every_fault_is_told(start_reader):
    asked = []

    def refuse(code):
        def answer(command, _):
            if ANY_KEY.encode() in command[-1]:
                asked.append(code)
            return [b"-%s not now\r\n" % code.encode()]

        return mock_server(read_resp, answer)

    with refuse("TRYAGAIN") as first, refuse("MISCONF") as second:
        node = start_reader("--shared", f"redis://{first},{second}")
        assert fetch(node, ANY_KEY) is None
        assert asked == ["TRYAGAIN", "MISCONF"]
        assert (
            f"{first}: it answered with the error TRYAGAIN. {second}: it answered with the error MISCONF"
            in node.log
        )


def test_later_commands_go_straight_to_the_host_that_served(running_store, start_reader):
    healthy = running_store("redis")
    key, record = plant(healthy, "straight")
    asked = []
    with mock_server(read_resp, lambda command, _: [asked.append(command) or b"-LOADING\r\n"]) as first:
        node = start_reader("--shared", f"redis://{first},{hosts(healthy)}", *healthy.credentials)
        assert [fetch(node, key) for _ in range(3)] == [record] * 3
    assert len(asked) == 1


def test_a_cluster_is_asked_who_has_the_slots_of_a_node_that_is_loading(start_reader):
    key, record = make_record("taken over")
    value = encode_resp(seal(record)).removeprefix(b"*1\r\n")
    owners = {}

    def slots():
        return b"*1\r\n*3\r\n:0\r\n:16383\r\n*2\r\n$9\r\n127.0.0.1\r\n:%d\r\n" % owners["now"]

    def node_that_answers(otherwise):
        def answer(command, port):
            if command[0] == b"CLUSTER":
                return [slots()]
            return [value if port == owners["now"] else otherwise()]

        return mock_server(read_resp, answer)

    with (
        node_that_answers(lambda: b"-MOVED 1 127.0.0.1:%d\r\n" % owners["now"]) as replica,
        node_that_answers(lambda: b"-LOADING\r\n") as primary,
    ):
        node = start_reader("--shared", f"redis://{replica}")
        for owner in (primary, replica):
            owners["now"] = int(owner.split(":")[1])
            assert fetch(node, key) == record
