"""/v1/kernels on one daemon: what is stored, who compiles, and who is given it."""

import os
import subprocess
import sys
from contextlib import ExitStack

import pytest
from support.daemon import RECORD, free_port, over_tcp, wait_until
from support.kernel_records import PATH, Claimant, code_in, find, named, to_store
from support.requests import open_record, record_path

NO_COMPILER = ("--toolkit", "none")


@pytest.fixture
def keeper(start_daemon):
    return start_daemon(*NO_COMPILER)


def test_a_kernel_is_a_record_like_any_other(keeper):
    assert find(keeper, "k") is None
    stored = keeper.post(PATH, to_store("k", b"\0code", key="mine", size=1, frontend="ours"), RECORD)
    key, manifest, code = open_record(stored.body)
    assert (code, manifest["key"], manifest["size"], manifest["frontend"]) == (b"\0code", key, 5, "ours")
    keeper.restart()
    again = keeper.post(PATH, named("k"), RECORD)
    assert (again.cache, again.body) == ("disk", stored.body) and find(keeper, "another") is None

    keeper.stop()
    record_path(keeper, key).write_bytes(stored.body.replace(b"\0code", b"\0evil"))
    keeper.start()
    assert find(keeper, "k") is None


def test_kernels_count_towards_the_cap(start_daemon):
    keeper = start_daemon(*NO_COMPILER, "--cache-size", "1M", "--memory-size", "0")
    for number in range(30):
        assert keeper.post(PATH, to_store(str(number), bytes(100_000))).status == 200
    wait_until(lambda: len(list(keeper.cache.glob("records/*/*.rec"))) <= 10, "eviction")


def test_one_compiles_and_the_others_wait_for_it(keeper):
    with ExitStack() as stack:
        first = stack.enter_context(Claimant(keeper, "k")).must_compile()
        others = [stack.enter_context(Claimant(keeper, "k")) for _ in range(5)]
        stack.enter_context(Claimant(keeper, "another")).must_compile()
        assert not any(each.is_answered() for each in others)
        assert first.store(b"once").status == 200
        assert [code_in(each.answer()) for each in others] == [b"once"] * 5
        assert code_in(stack.enter_context(Claimant(keeper, "k")).answer()) == b"once"


def test_the_next_takes_over_from_one_that_dies(keeper):
    def waiting():
        claimant = stack.enter_context(Claimant(keeper, "k"))
        assert not claimant.is_answered(0.05)
        return claimant

    with ExitStack() as stack:
        first = stack.enter_context(Claimant(keeper, "k")).must_compile()
        leaver, second, third = waiting(), waiting(), waiting()
        leaver.die()
        first.die()
        second.must_compile()
        assert not third.is_answered(0.05)
        second.store(b"second")
        assert code_in(third.answer()) == b"second"


def test_the_next_takes_over_from_one_that_hangs(start_daemon):
    keeper = start_daemon(*NO_COMPILER, "--compile-timeout", "300ms")
    with Claimant(keeper, "k").must_compile() as hung, Claimant(keeper, "k").must_compile():
        assert hung.store(b"late").status == 200
        assert find(keeper, "k") == b"late"


def test_a_daemon_that_stops_waits_for_no_holder_and_lets_all_compile(start_daemon):
    keeper = start_daemon(*NO_COMPILER, "--drain-timeout", "1h", "--compile-timeout", "1h")
    with Claimant(keeper, "k").must_compile(), Claimant(keeper, "k") as waiter:
        assert not waiter.is_answered(0.05)
        keeper.stop()
        waiter.must_compile()


@pytest.mark.parametrize(
    ("request_", "code", "field"),
    [
        ({}, "missing_field", "/kernel"),
        ({"kernel": "../etc"}, "invalid_value", "/kernel"),
        (named("k", claims=True), "unknown_field", "/claims"),
        (named("k", data="YQ=="), "missing_field", "/manifest"),
        (to_store("k") | {"claim": True}, "inapplicable_field", "/claim"),
        (to_store("k") | {"data": "not base64!"}, "invalid_value", "/data"),
        (to_store("k") | {"manifest": []}, "invalid_value", "/manifest/arch"),
        (to_store("k", arch="native"), "invalid_value", "/manifest/arch"),
        (to_store("k", kernels={}), "invalid_value", "/manifest/kernels"),
        (to_store("k", notes="x" * (1 << 20)), "limit_exceeded", "/manifest"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_request_is_refused_by_its_field(daemon, request_, code, field):
    problem = daemon.post(PATH, request_).json
    assert (problem["code"], problem["field"]) == (code, field)
    assert find(daemon, "k") is None


def test_each_token_has_kernels_of_its_own(start_daemon, tmp_path):
    (tokens := tmp_path / "tokens").write_text("alice-token\nbob-token\n")
    port = free_port()
    keeper = start_daemon(*NO_COMPILER, "--listen", f"http://127.0.0.1:{port}", "--token-file", tokens)

    def post(who, body):
        return over_tcp(port, "POST", PATH, body, Authorization=f"Bearer {who}-token")

    post("alice", to_store("k", b"hers"))
    assert code_in(post("bob", named("k"))) is find(keeper, "k") is None
    post("bob", to_store("k", b"his"))
    assert [code_in(post(who, named("k"))) for who in ("alice", "bob")] == [b"hers", b"his"]


def test_callers_that_cannot_be_told_apart_keep_nothing(start_daemon):
    start_daemon(*NO_COMPILER, "--listen", f"http://127.0.0.1:{(port := free_port())}")
    for body in named("k"), to_store("k"):
        assert over_tcp(port, "POST", PATH, body).json["code"] == "forbidden"


AS_A_USER = """
import os, sys
from support.daemon import UnixConnection, exchange
from support.kernel_records import PATH, code_in, named, to_store
import encodings.idna
os.setuid(int(sys.argv[2]))
connection = UnixConnection(sys.argv[1])
reply = exchange(connection, "POST", PATH, named("k", claim=True))
if reply.status == 202:
    reply = exchange(connection, "POST", PATH, to_store("k", sys.argv[3].encode()))
print(code_in(reply).decode(), end="")
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")
def test_two_users_on_one_daemon_each_run_their_own(keeper):
    keeper.socket.chmod(0o666)
    keeper.home.chmod(0o755)

    def obtain(user, code):
        command = [sys.executable, "-c", AS_A_USER, keeper.socket, str(user), code]
        return subprocess.check_output(command, env={"PYTHONPATH": os.pathsep.join(sys.path)}, text=True)

    # Neither waits for the claim of the daemon's own user.
    with Claimant(keeper, "k").must_compile():
        assert [obtain(60001, "hers"), obtain(60002, "his")] == ["hers", "his"]
    assert [obtain(60001, "anew"), obtain(60002, "anew"), find(keeper, "k")] == ["hers", "his", None]
