"""Under qemu-user: what an Arm daemon takes from packs that were made on x86."""

import shutil

from aarch64.emulators import start_on
from server.test_stored_formats import SECOND, requests_of, send
from support.daemon import BUILD
from support.packaging import run


def has_source(request):
    return any(each["type"] == "cuda" for each in request.get("inputs", []))


def test_primitives_serve_both_cpus_and_each_has_links_of_its_own(tmp_path):
    pack, requests = shutil.copytree(SECOND / "pack", tmp_path / "pack"), requests_of(SECOND)
    links = [each for each in requests if has_source(each)]
    assert 0 < len(links) < len(requests)
    with start_on("aarch64", None, "--pack", pack) as bare:
        assert [each for each in requests if send(bare, each).status != 200] == links

    with start_on("aarch64", "cu13", "--pack", pack) as arm:
        run(BUILD / "coopctl", "pack", "create", pack, SECOND / "requests.jsonl", "--endpoint", arm.endpoint)
    for cpu in ("x86_64", "aarch64"):
        with start_on(cpu, None, "--pack", pack) as bare:
            replies = [send(bare, each) for each in links]
        assert {(each.cache, b'"cpu":"aarch64"' in each.body) for each in replies} == {
            ("pack", cpu == "aarch64")
        }
