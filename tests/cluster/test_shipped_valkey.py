"""The Valkey of compose.yaml and of valkey.yaml has the password that coopd reads, or does not start."""

import os
import socket
import subprocess
from pathlib import Path

import pytest
import yaml
from support.daemon import ROOT
from support.sharing import fetch, make_record, seal
from support.stores import RedisError, Server, encode_resp, find_program, read_resp, record_name

pytestmark = pytest.mark.compiler_bound

DEPLOY = ROOT / "deploy"


def compose_container(credentials):
    """The command, and for each path in the container the file that is mounted there."""
    project = yaml.safe_load((DEPLOY / "compose.yaml").read_text())
    service = project["services"]["valkey"]
    mounts = {f"/run/secrets/{name}": credentials for name in service["secrets"]}
    for config in service.get("configs", []):
        mounts[config["target"]] = DEPLOY / project["configs"][config["source"]]["file"]
    return service["command"], mounts


def kubernetes_container(credentials):
    folder = DEPLOY / "kubernetes"
    pod = next(yaml.safe_load_all((folder / "valkey.yaml").read_text()))["spec"]["template"]["spec"]
    generators = yaml.safe_load((folder / "kustomization.yaml").read_text()).get("configMapGenerator", [])
    config_maps = {generator["name"]: generator["files"] for generator in generators}
    [container] = pod["containers"]
    places = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    mounts = {}
    for volume in pod["volumes"]:
        place = places[volume["name"]]
        if "secret" in volume:
            mounts |= {f"{place}/{item['path']}": credentials for item in volume["secret"]["items"]}
        if "configMap" in volume:
            mounts |= {f"{place}/{name}": folder / name for name in config_maps[volume["configMap"]["name"]]}
    return container["command"], mounts


class ShippedValkey(Server):
    """The container's own command. Only its files and its address move."""

    def __init__(self, container, credentials):
        self.programs = Path(find_program("valkey-server")).parent
        super().__init__(credentials)
        self.words, self.mounts = container(self.home / "credentials")
        self.url = f"redis://127.0.0.1:{self.port}"

    def command(self):
        words = [self.mounts.get(word, word) for word in self.words]
        search_path = f"PATH={self.programs}:{os.environ['PATH']}"
        return ["env", search_path, *words, "--bind", "127.0.0.1", "--port", self.port]

    def call(self, *commands):
        with socket.create_connection(("127.0.0.1", self.port), 60) as link, link.makefile("rb") as stream:
            link.sendall(b"".join(encode_resp(*command) for command in commands))
            return [read_resp(stream) for _ in commands][-1]


CONTAINERS = [compose_container, kubernetes_container]
AWKWARD = "a b\\x41\"'#=$(id)`id`%s é;"

# The file, and the words of the AUTH that it stands for.
SPELLINGS = {
    "spaces": ("password = hush\n", ["hush"]),
    "bare": ("password=hush", ["hush"]),
    "from Windows": ('\ufeffPassword\t=\t" hush "\r\n# ours\r\n', [" hush "]),
    "carriage returns": ("# password=old\r;password=older\r  password=hush\r", ["hush"]),
    "export": ("export  PASSWORD='hush'\n", ["hush"]),
    "the last wins": ("password=old\npassword='hush\"\n", ["'hush\""]),
    "awkward characters": (f"password = {AWKWARD}\n", [AWKWARD]),
    "the longest": (f"password = {'h' * 1023}\n", ["h" * 1023]),
    "a user": (f"password = {AWKWARD}\nusername = no'de\n", ["no'de", AWKWARD]),
    "the default user": ("user = default\npassword = 0\n", ["0"]),
    "sections": (
        "[ default ] # ours\naws-access-key-id = node\naws_secret_access_key = hush\n[x]\npassword = no\n",
        ["node", "hush"],
    ),
}

UNUSABLE = {
    "empty": ("", "sets no password"),
    "an empty password": ('password = hush\npassword = ""\n', "sets no password"),
    "only a user": ("username = hush\n", "sets no password"),
    "only a token": ("token = hush\n", "sets no password"),
    "another section": ("[other]\npassword = hush\n", "sets no password"),
    "a space in the user": ("username = a b\npassword = hush\n", "space in its username"),
}


@pytest.mark.parametrize(
    ("container", "spelling"),
    [(compose_container, "spaces"), *((kubernetes_container, spelling) for spelling in SPELLINGS)],
)
def test_valkey_admits_coopd_and_no_stranger(container, spelling, start_reader):
    text, login = SPELLINGS[spelling]
    key, record = make_record(spelling)
    with ShippedValkey(container, text) as valkey:
        with pytest.raises(RedisError, match="NOAUTH"):
            valkey.call(["GET", record_name(key)])
        with pytest.raises(RedisError, match="WRONGPASS"):
            valkey.call(["AUTH", "default", "a guess"])
        valkey.call(["AUTH", *login], ["SET", record_name(key), seal(record)])
        assert fetch(start_reader(*valkey.options), key) == record


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("spelling", [*UNUSABLE, "no file"])
def test_valkey_does_not_start_without_a_usable_password(container, spelling):
    text, cause = UNUSABLE.get(spelling, (None, "credentials"))
    valkey = ShippedValkey(container, text)
    try:
        ended = subprocess.run(list(map(str, valkey.command())), capture_output=True, text=True, timeout=60)
    finally:
        valkey.__exit__()
    assert ended.returncode != 0
    assert cause in ended.stderr and "hush" not in ended.stdout + ended.stderr
