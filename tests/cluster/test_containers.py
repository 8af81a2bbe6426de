"""The container files pass their own tools, and their settings start a working daemon."""

import http.client
import json
import os
import re
import shutil
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
import yaml
from support.clients import User
from support.daemon import BUILD, ROOT, Daemon, exchange, free_port, over_tcp, wait_until
from support.nodes import in_a_namespace
from support.packaging import run
from support.requests import nth
from support.sharing import describe, make_record, seal
from support.stores import Redis, find_program

pytestmark = pytest.mark.compiler_bound

DEPLOY = ROOT / "deploy"
CONTAINERFILE = (DEPLOY / "Containerfile").read_text()
IMAGE_VARIABLES = dict(re.findall(r"\b(COOPD_\w+)=(\S+)", CONTAINERFILE))
PORT = int(re.search(r"EXPOSE (\d+)", CONTAINERFILE)[1])


def compose_service():
    return yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]["coopd"]


def manifests(name):
    return list(yaml.safe_load_all((DEPLOY / "kubernetes" / name).read_text()))


def pod_of(name):
    return manifests(name)[0]["spec"]["template"]["spec"]


def kubernetes_container(name="coopd.yaml"):
    return pod_of(name)["containers"][0]


def variables_of(container):
    return {entry["name"]: entry["value"] for entry in container["env"]}


def test_compose_accepts_its_file():
    resolved = run(
        find_program("docker-compose"), "--file", DEPLOY / "compose.yaml", "config", "--format=json"
    )
    service = json.loads(resolved)["services"]["coopd"]
    assert service["build"] == {"context": str(ROOT), "dockerfile": "deploy/Containerfile"}
    assert service["ports"][0]["target"] == PORT
    files = {value for name, value in (IMAGE_VARIABLES | service["environment"]).items() if "_FILE" in name}
    assert files == {secret["target"] for secret in service["secrets"]}


def test_the_manifests_follow_the_kubernetes_schemas():
    pytest.importorskip("kubernetes_validate")
    listed = re.findall(r"- (\w+\.yaml)", (DEPLOY / "kubernetes/kustomization.yaml").read_text())
    validate = shutil.which("kubernetes-validate", path=f"{sys.prefix}/bin")
    said = run(validate, "--strict", *listed, "job.yaml", cwd=DEPLOY / "kubernetes")
    assert said.count(" passed ") == len(said.splitlines()) == 8
    for name in ("coopd.yaml", "node.yaml"):
        assert kubernetes_container(name)["ports"][0]["containerPort"] == PORT


def test_valkey_admits_the_daemons_pods_alone():
    (rule,) = manifests("valkey.yaml")[-1]["spec"]["ingress"]
    (admitted,) = rule["from"][0]["podSelector"]["matchExpressions"]
    pods = [manifests(name)[0]["spec"]["template"] for name in ("coopd.yaml", "node.yaml")]
    assert admitted["values"] == [pod["metadata"]["labels"][admitted["key"]] for pod in pods]


def test_the_image_copies_what_exists():
    copied = [
        name for line in re.findall(r"^COPY (?!--)(.*) \S+$", CONTAINERFILE, re.M) for name in line.split()
    ]
    assert "Makefile" in copied
    assert [name for name in copied if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("platform", ["compose", "kubernetes"])
def test_the_settings_start_a_daemon_that_passes_its_probes(platform, start_daemon, key_file, tmp_path):
    container = kubernetes_container()
    own = variables_of(container)
    variables = IMAGE_VARIABLES | (own if platform == "kubernetes" else compose_service()["environment"])
    key, record = make_record(platform)
    token, port = "a-token-of-sufficient-length", free_port()
    (tmp_path / "tokens").write_text(token)
    (tmp_path / "metrics-tokens").write_text("scraper")

    with Redis() as redis:
        redis.write(key, seal(record))
        shutil.copy(redis.credentials[1], tmp_path / "credentials")
        # Only the places change: files move to this test's folder, and addresses to loopback.
        moved = {
            name: tmp_path / value.split("/")[-1] for name, value in variables.items() if "_FILE" in name
        }
        local = {"COOPD_SHARED": redis.url, "COOPD_TOOLKIT": "none", "COOPD_WARM": "none"}
        assert set(local) <= set(variables)
        node = start_daemon("--listen", f"http://127.0.0.1:{port}", environment=variables | moved | local)
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            for probe in ("livenessProbe", "readinessProbe"):
                path = container[probe]["httpGet"]["path"]
                wait_until(lambda path=path: exchange(connection, "GET", path).status == 200, probe)
            headers = {"Authorization": f"Bearer {token}", "Accept": "application/vnd.coop.record"}
            assert exchange(connection, "GET", f"/v1/artifacts/{key}", None, headers).body == record
        assert describe(node)["authenticated"]
        scraped = over_tcp(port, "GET", "/metrics", Authorization="Bearer scraper")
        assert scraped.status == (200 if platform == "kubernetes" else 401)


class Node:
    """Runs the pods of node.yaml and job.yaml as processes, each in a mount namespace with an empty /run."""

    def __init__(self, stack, secrets, store_url):
        self.stack, self.port = stack, free_port()
        self.root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="coopd-node-")))
        self.root.chmod(0o755)
        # The checkout may be closed to other users.
        for program in ("coopd", "coopctl"):
            shutil.copy(BUILD / program, self.root)

        pod = pod_of("node.yaml")
        (secret,) = [volume["secret"] for volume in pod["volumes"] if "secret" in volume]
        (self.root / "secrets").mkdir()
        for item in secret["items"]:
            Path(shutil.copy(secrets / item["key"], self.root / "secrets" / item["path"])).chmod(
                secret["defaultMode"]
            )
        variables = IMAGE_VARIABLES | variables_of(pod["containers"][0]) | {"COOPD_SHARED": store_url}
        moved = {
            name: value.replace("/etc/coopd", f"{self.root}/secrets").replace(
                f"0.0.0.0:{PORT}", f"127.0.0.1:{self.port}"
            )
            for name, value in variables.items()
        }
        self.daemon = stack.enter_context(
            Daemon(start=False, environment=moved | {"COOPD_SHARED_TIMEOUT": "60s"})
        )
        self.daemon.command = [*self.enter(pod), self.root / "coopd"]
        self.daemon.socket = self.host_path(pod)[0] / "coopd-node.sock"
        self.daemon.start()

    def host_path(self, pod):
        """The directory that stands for the pod's hostPath, and how its container mounts that."""
        (volume,) = [volume for volume in pod["volumes"] if "hostPath" in volume]
        (mount,) = [each for each in pod["containers"][0]["volumeMounts"] if each["name"] == volume["name"]]
        directory = self.root / volume["hostPath"]["path"].replace("/", "-")
        directory.mkdir(0o755, exist_ok=True)
        return directory, mount

    def enter(self, pod, user=None):
        directory, mount = self.host_path(pod)
        user = user or pod["securityContext"]["runAsUser"]
        place, mode = mount["mountPath"], "ro" if mount.get("readOnly") else "rw"
        script = f"""
            mount -t tmpfs -o mode=755 none /run
            mkdir -p {place}
            mount -o bind,{mode} "$0" {place}
            exec "$@"
        """
        become = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
        return [*in_a_namespace(script, directory), *become, "--bounding-set=-all", "--no-new-privs"]

    def job(self, user):
        pod = pod_of("job.yaml")
        variables = variables_of(pod["containers"][0]) | {"COOPD_SHARED_TIMEOUT": "60s"}
        job = self.stack.enter_context(User(self.enter(pod, user), **variables))
        job.environment["COOPD_CACHE_DIR"], job.programs = str(job.cache), self.root
        os.chown(job.home, user, user)
        return job


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")
def test_the_daemonset_shares_a_users_work_between_nodes_and_across_its_restart(redis, key_file, tmp_path):
    shutil.copy(redis.credentials[1], tmp_path / "credentials")
    (tmp_path / "metrics-tokens").write_text("scraper")
    alice, bob = 60001, 60002

    def source_of(job, request):
        return job.json("compile", job.write("request.json", request))["cache"]

    with ExitStack() as stack:
        first, second = (Node(stack, tmp_path, redis.url) for _ in range(2))
        for probe in ("livenessProbe", "readinessProbe"):
            path = kubernetes_container("node.yaml")[probe]["httpGet"]["path"]
            wait_until(lambda path=path: over_tcp(first.port, "GET", path).status == 200, probe)
        assert over_tcp(first.port, "GET", "/metrics", Authorization="Bearer scraper").status == 200
        assert over_tcp(first.port, "GET", "/v1/info").status == 403

        writer, reader = first.job(alice), second.job(alice)
        assert writer.json("warm", writer.write("list.json", [nth(0), nth(1)]))["shared"] == 2
        assert (source_of(reader, nth(0)), source_of(second.job(bob), nth(0))) == ("shared", "compiled")
        # The reader's private daemon lives on, in the mounts that it began with.
        second.daemon.restart()
        assert source_of(reader, nth(1)) == "shared"
        assert "only lends" in reader.refused(
            1, "status", "--endpoint", "unix:/run/coopd-node/coopd-node.sock"
        )
