"""A machine's set-up reaches its jobs, which have no settings. Each machine here has a /run of its own."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

import pytest
from support.clients import User
from support.daemon import BUILD, RECORD, ROOT, SUM, Daemon, exchange, free_port, wait_until
from support.kernel_records import PATH, find, named, to_store
from support.nodes import in_a_namespace
from support.requests import nth
from support.sharing import lookups, make_record, writes
from support.stores import find_program, lease_name
from support.toolkits import CUDA_12

PACK = ROOT / "tests/fixtures/release-0.2/pack"
PACKED = SUM | {"block_dim": 64}
ALICE, BOB = 60001, 60002
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")


class Machine:
    def __init__(self, stack):
        self.stack = stack
        self.root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="coopd-machine-")))
        self.run = self.root / "run"
        self.run.mkdir()
        for folder in self.root, self.run:
            folder.chmod(0o755)
        self.wrapper = in_a_namespace('mount --bind "$0" /run; exec "$@"', self.run)

    def user(self, number=None):
        user = self.stack.enter_context(User(self.wrapper, COOP_NODE=""))
        if number:
            # The checkout may be closed to other users.
            for program in {"coopd", "coopctl"} - set(os.listdir(self.root)):
                shutil.copy(BUILD / program, self.root)
            os.chown(user.home, number, number)
            become = ["setpriv", f"--reuid={number}", f"--regid={number}", "--clear-groups"]
            user.wrapper, user.programs = [*self.wrapper, *become], self.root
        return user

    def start(self, *options, user=None, socket="coopd-node.sock", launcher=()):
        """A daemon with no --listen, as cluster.md starts it."""
        user = user or self.user()
        daemon = self.stack.enter_context(Daemon(start=False))
        daemon.command = [*user.wrapper, *launcher, user.programs / "coopd", *options]
        daemon.environment, daemon.socket = user.environment, self.run / socket
        daemon.start()
        return daemon


@pytest.fixture
def new_machine():
    with ExitStack() as stack:
        yield lambda: Machine(stack)


@pytest.fixture
def cluster(redis, key_file):
    """The options of a node's daemon."""
    return [*redis.options, "--shared-key-file", key_file, "--shared-timeout", "60s", "--shared-wait", "200s"]


def source_of(user, request=SUM, **variables):
    return user.json("compile", user.write("request.json", request), **variables)["cache"]


def tiers_of(user, **variables):
    user.text("primitives", **variables)
    return {tier["name"]: tier for tier in user.json("status", **variables)["tiers"]}


JOB = """
import coopclient as coop
made = coop.compile("sum", dtype="float32", block_dim=128, arch="sm_90", linker="12.9")
print(made.cache, made.manifest["toolchain"]["nvrtc"])
"""


@pytest.mark.compiler_bound
def test_python_jobs_with_their_own_wheels_share_through_their_nodes(new_machine, cluster):
    def run_job(machine):
        variables = {
            "PYTHONPATH": f"{ROOT}/client/python:{CUDA_12}",
            "COOP_LIBRARY": BUILD / "libcoopclient.so.0",
        }
        command = [*machine.wrapper, sys.executable, "-c", JOB]
        return subprocess.check_output(command, env=machine.user().env(variables), text=True).split()

    by_hand, by_systemd = new_machine(), new_machine()
    first = by_hand.start(*cluster)
    activate = [
        find_program("systemd-socket-activate"),
        "--listen",
        "/run/coopd.sock",
        "--setenv=XDG_CACHE_HOME",
    ]
    by_systemd.start(*cluster, socket="coopd.sock", launcher=activate)
    assert run_job(by_hand) == ["compiled", "12.9"]
    wait_until(lambda: writes(first, "stored") == 1, "the upload", 30)
    assert run_job(by_systemd) == ["shared", "12.9"]


def test_a_job_in_the_daemons_own_surroundings_needs_no_second_daemon(new_machine, cluster):
    user = (machine := new_machine()).user()
    daemon = machine.start(*cluster, user=user)
    assert user.json("status")["pid"] == daemon.process.pid


def test_packs_and_toolkits_reach_jobs_and_a_jobs_own_settings_win(new_machine, cluster, tmp_path):
    machine = new_machine()
    machine.start(*cluster, "--shared-read-only", "--pack", PACK, "--toolkit", CUDA_12)
    user = machine.user()
    assert source_of(user, PACKED) == "pack" and tiers_of(user)["shared"]["read_only"]
    assert source_of(user, SUM | {"linker": "12.9"}) == "compiled"
    own = tiers_of(user, COOPD_SHARED=f"file://{tmp_path}/own", COOPD_PACK=tmp_path, COOPD_TOOLKIT="none")
    assert own["shared"]["url"] == f"file://{tmp_path}/own" and not own["shared"]["read_only"]
    assert own["pack"]["directories"] == [str(tmp_path)]
    assert list(tiers_of(user, COOP_NODE="false", COOPD_TOOLKIT="none")) == ["memory", "disk"]


def test_a_job_waits_for_another_nodes_compile(new_machine, cluster, redis, daemon):
    node = (machine := new_machine()).start(*cluster)
    user, lease = machine.user(), lease_name(daemon.compile(SUM).key)
    redis.call("SET", lease, "another node")
    with ThreadPoolExecutor(1) as thread:
        job = thread.submit(source_of, user)
        wait_until(lambda: job.done() or lookups(node, "miss") > 3, "the job to poll")
        record = daemon.compile(SUM, RECORD)
        assert node.request("PUT", f"/v1/shared/{record.key}", record.body).status == 200
        assert job.result() == "shared"


def test_a_job_outlasts_its_nodes_daemon(new_machine, cluster, redis):
    node = (machine := new_machine()).start(*cluster)
    user = machine.user()
    with node.frozen():
        frontend = user.frontend(COOPD_SHARED_TIMEOUT="60s")
    key = frontend("compile", nth(1)).key
    wait_until(lambda: redis.read(key), "the upload of a job that met a busy daemon", 30)
    node.stop()
    assert frontend("compile", nth(2)).status == 0


def test_a_socket_that_anyone_could_have_planted_is_passed_over(new_machine, cluster):
    machine = new_machine()
    machine.start(*cluster, "--toolkit", "none")
    user = machine.user()
    assert "shared" in tiers_of(user, COOPD_TOOLKIT="none")
    machine.run.chmod(0o1777)
    assert "shared" not in tiers_of(user, COOPD_TOOLKIT="none")


@needs_root
def test_a_users_kernel_reaches_that_users_jobs_on_other_nodes(new_machine, cluster, redis):
    first, second = new_machine(), new_machine()
    nodes = [machine.start(*cluster, "--toolkit", "none") for machine in (first, second)]

    def as_a_job(user, request):
        """Through the private daemon, as only its own user can."""
        tiers_of(user)
        (socket,) = user.sockets.glob("*.sock")
        curl = [
            "curl",
            "-s",
            "--unix-socket",
            socket,
            "-d",
            json.dumps(request),
            f"http://coopd{PATH}?store=true",
        ]
        return json.loads(subprocess.check_output([*user.wrapper, *curl])).get("data")

    stored = as_a_job(first.user(ALICE), to_store("k", b"hers"))
    assert stored and as_a_job(second.user(ALICE), named("k")) == stored
    assert as_a_job(second.user(BOB), named("k")) is find(nodes[1], "k") is None


@needs_root
def test_what_a_user_hands_in_reaches_that_user_alone(new_machine, cluster, redis):
    first, second = new_machine(), new_machine()
    nodes = [machine.start(*cluster) for machine in (first, second)]
    alice = first.user(ALICE)
    assert alice.json("warm", alice.write("sum.json", SUM))["shared"] == 1
    assert source_of(second.user(ALICE)) == "shared"
    assert source_of(bob := second.user(BOB)) == nodes[1].compile(SUM).cache == "compiled"

    assert nodes[0].post("/v1/compile?store=true", nth(1)).status == 200
    assert source_of(bob, nth(1)) == "shared"
    assert "only lends" in bob.refused(1, "status", "--endpoint", "unix:/run/coopd-node.sock")


@needs_root
def test_a_users_own_set_up_reaches_that_users_jobs_alone(new_machine):
    machine = new_machine()
    alice, bob = machine.user(ALICE), machine.user(BOB)
    alice.home.chmod(0o755)
    options = ["--toolkit", "none", "--shared", f"file://{alice.home}/store", "--listen", "node"]
    machine.start(*options, user=alice, socket=alice.sockets / "node")
    assert tiers_of(alice, COOPD_TOOLKIT="none")["shared"]["url"] == f"node://{alice.sockets}/node"
    (machine.run / f"user/{BOB}").mkdir(parents=True)
    (machine.run / f"user/{BOB}/coopd").symlink_to(alice.sockets)
    alice.sockets.chmod(0o755)
    (alice.sockets / "node").chmod(0o666)
    assert "shared" not in tiers_of(bob, COOPD_TOOLKIT="none")


def test_only_a_local_caller_may_hand_in_a_record_and_only_a_sound_one(start_reader, redis):
    port = free_port()
    node = start_reader(*redis.options, "--listen", f"http://127.0.0.1:{port}")
    (key, record), (other, _) = make_record("one"), make_record("other")
    with closing(HTTPConnection("127.0.0.1", port)) as remote:
        assert exchange(remote, "PUT", f"/v1/shared/{key}", record).status == 403
    assert "another key" in node.request("PUT", f"/v1/shared/{other}", record).json["detail"]
    assert node.request("PUT", f"/v1/leases/{key}", "steal").status == 422
    assert node.request("POST", f"/v1/shared/{key}", record).headers["Allow"] == "GET, HEAD, PUT"
    reader = start_reader(*redis.options, "--shared-read-only")
    assert reader.request("PUT", f"/v1/shared/{key}", record).status == 403
    assert reader.request("PUT", f"/v1/leases/{key}", "take").status == 403
    assert redis.call("KEYS", "*") == []
