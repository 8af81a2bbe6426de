"""Calls that do not block, from tests/client/queued.c and from the example on libuv."""

import os
import subprocess

from support.clients import CANCELLED, COMPILE, REQUEST, TIMEOUT, UNREACHABLE, User
from support.daemon import BUILD, SUM, wait_until
from support.processes import descriptor_count, freeze_next_job, is_alive, status
from support.requests import compiles, link_request, nth


class Queue:
    def __init__(self, user, **variables):
        self.program = user.frontend(program="queued", **variables)
        self.pid = self.program.process.pid

    def __call__(self, action, argument=""):
        self.program.send(action, argument)
        return int(self.program.line())

    def collect(self, count):
        """By ticket: the status, and the key or the error's code."""
        self.program.send("collect", count)
        lines = [self.program.line().split() for _ in range(count)]
        return {int(ticket): (int(status), word) for ticket, status, word in lines}


def test_1000_in_flight_are_each_answered_once_on_one_thread(start_daemon):
    daemon = start_daemon()
    keys = [daemon.compile(nth(number)).key for number in range(7)]
    with User(COOP_ENDPOINT=daemon.endpoint) as user:
        queue = Queue(user)
        with daemon.frozen():
            expected = {queue("compile", nth(number % 7)): (0, keys[number % 7]) for number in range(1000)}
            assert not queue("readable")
            assert status(queue.pid)["Threads"] == "1" and descriptor_count(queue.pid) < 100
        assert len(expected) == 1000 and queue.collect(1000) == expected
        assert not queue("readable")


def test_each_route_and_its_failures(served, daemon):
    queue = Queue(served)
    assert queue("compile", "{") == -REQUEST
    expected = {
        queue("plan", SUM): (0, daemon.post("/v1/plan", SUM).json["key"]),
        queue("compile", SUM | {"dtype": "text"}): (REQUEST, "invalid_value"),
        queue("link", link_request("no C++")): (COMPILE, "compile_failed"),
    }
    assert queue.collect(3) == expected


def test_a_cancelled_job_gives_up_its_worker(start_daemon):
    daemon = start_daemon("--workers", "1")
    daemon.compile(nth(0))
    frozen = freeze_next_job(daemon)
    with User(COOP_ENDPOINT=daemon.endpoint) as user:
        queue = Queue(user)
        hung = queue("compile", nth(1))
        wait_until(lambda: queue("readable") or daemon.metric("coopd_jobs_running"), "the job to start")
        unsent, wanted = queue("compile", nth(2)), queue("compile", nth(3))
        assert [queue("cancel", ticket) for ticket in (hung, unsent, hung, 99)] == [1, 1, 0, 0]
        done = queue.collect(3)
        assert done[hung] == done[unsent] == (CANCELLED, "cancelled") and done[wanted][0] == 0
    assert not is_alive(frozen) and (compiles(daemon), compiles(daemon, "cancelled")) == (2, 1)


def test_it_starts_the_private_daemon_and_passes_over_a_dead_one(packed, record):
    queue = Queue(packed, COOP_ENDPOINT=f"unix:{packed.home}/none,auto")
    tickets = [queue("compile", SUM) for _ in range(100)]
    assert queue.collect(100) == dict.fromkeys(tickets, (0, record.key))
    assert len(os.listdir(f"/proc/{queue.pid}/task")) == 1


def test_no_answer_is_an_error_and_closing_forgets_the_rest(start_daemon, user):
    daemon = start_daemon("--toolkit", "none")
    absent = Queue(user, COOP_ENDPOINT=f"unix:{user.home}/none")
    ticket = absent("compile", SUM)
    assert absent.collect(1)[ticket][0] == UNREACHABLE
    with daemon.frozen():
        queue = Queue(user, COOP_ENDPOINT=daemon.endpoint, COOP_TIMEOUT="100ms")
        ticket = queue("compile", SUM)
        assert queue.collect(1)[ticket][0] == TIMEOUT
        assert all(queue("compile", SUM) > 0 for _ in range(70))
        queue.program.close()


def test_the_example_on_libuv(start_daemon):
    daemon = start_daemon()

    def example(*arguments):
        with User(COOP_ENDPOINT=daemon.endpoint) as user:
            return subprocess.check_output(
                [BUILD / "event_loop", *arguments], env=user.environment, text=True
            )

    assert example("3") == "3 answered, 0 cancelled, 0 failed\n"
    with daemon.frozen():
        assert example("200", "50") == "0 answered, 200 cancelled, 0 failed\n"
