"""libcurl signs requests to S3 rightly, and one that is too old for that is refused."""

import hashlib
import hmac
import re
import subprocess
from datetime import datetime, timedelta, timezone
from functools import reduce
from pathlib import Path

import pytest
from support.daemon import BUILD, ROOT, clean_environment, wait_until
from support.mock_stores import recorder
from support.packaging import conda_prefix, run
from support.sharing import NO_LOCAL_TIERS, build, describe, fetch, plant, seal, writes
from support.stores import PASSWORD, USER, find_library

# The oldest that signs, Ubuntu 24.04's, the wheel's and a recent one.
RELEASES = ["7.86.0", "8.5.0", "8.14.1", "8.23.0"]


def loaded_libcurls(node):
    maps = Path(f"/proc/{node.process.pid}/maps").read_text()
    return {Path(path) for path in re.findall(r"/.*/libcurl\.so.*", maps)}


@pytest.fixture(
    scope="module", params=["system", *(pytest.param(each, marks=pytest.mark.thorough) for each in RELEASES)]
)
def libcurl(request, tmp_path_factory):
    """The folder of a release's libraries, or None for the system's."""
    if request.param == "system":
        return None
    return conda_prefix(tmp_path_factory.mktemp("libcurl") / "prefix", f"libcurl={request.param}") / "lib"


@pytest.fixture
def start_sender(libcurl, start_node):
    def start(*options, **variables):
        if not libcurl:
            return start_node(*options, environment=variables)
        node = start_node(*options, environment=variables | {"LD_LIBRARY_PATH": libcurl})
        assert loaded_libcurls(node) == {(libcurl / "libcurl.so.4").resolve()}
        return node

    return start


def right_authorization(line, headers, body, region):
    """From what a server receives, as AWS's description of Signature Version 4 has it."""
    method, path, _ = line.split()
    names = sorted(name for name in headers if name in ("content-type", "host") or name.startswith("x-amz-"))
    canonical = [method, path, "", *(f"{name}:{headers[name]}" for name in names), "", ";".join(names)]
    digest = hashlib.sha256("\n".join([*canonical, hashlib.sha256(body).hexdigest()]).encode()).hexdigest()
    scope = [headers["x-amz-date"][:8], region, "s3", "aws4_request"]
    text = "\n".join(["AWS4-HMAC-SHA256", headers["x-amz-date"], "/".join(scope), digest])
    signature = reduce(
        lambda key, part: hmac.digest(key, part.encode(), "sha256"),
        [*scope, text],
        b"AWS4" + PASSWORD.encode(),
    )
    credential = "/".join([USER, *scope])
    fields = f"Credential={credential}, SignedHeaders={';'.join(names)}, Signature={signature.hex()}"
    return f"AWS4-HMAC-SHA256 {fields}"


# A prefix as it is typed, and where every release has put its objects.
PREFIXES = {
    "left/../é a+b": "%C3%A9%20a%2Bb",
    "/day=1//50%25/~a_b.c-d/": "day%3D1/50%25/~a_b.c-d",
    "%3f%23/!$&'()*,;:[x]": "%3F%23/%21%24%26%27%28%29%2A%2C%3B%3A%5Bx%5D",
}


@pytest.mark.parametrize("prefix", PREFIXES)
def test_the_signature_covers_the_port_the_path_the_token_and_a_binary_body(start_sender, prefix):
    token = "a/session+token=" * 100
    with recorder() as (host, requests):
        url = f"s3://bucket/{prefix}?endpoint=http://{host}/gate:way&region=eu-north-1"
        node = start_sender(
            "--shared",
            url,
            AWS_ACCESS_KEY_ID=USER,
            AWS_SECRET_ACCESS_KEY=PASSWORD,
            AWS_SESSION_TOKEN=token,
            TZ="XYZ-9",
        )
        made = build(node, "with_token")
        wait_until(lambda: len(requests) == 2, "the upload")

    for line, headers, body in requests:
        assert headers["authorization"] == right_authorization(line, headers, body, "eu-north-1")
        assert headers["x-amz-content-sha256"] == hashlib.sha256(body).hexdigest()
        assert (headers["host"], headers["x-amz-security-token"]) == (host, token)
        signed_at = datetime.strptime(headers["x-amz-date"], "%Y%m%dT%H%M%S%z")
        assert abs(datetime.now(timezone.utc) - signed_at) < timedelta(minutes=15)
    path = f"/gate%3Away/bucket/{PREFIXES[prefix]}/{made.key}.rec"
    assert [(line, body) for line, _, body in requests] == [
        (f"GET {path} HTTP/1.1", b""),
        (f"PUT {path} HTTP/1.1", seal(made.body)),
    ]
    # Ceph refuses an upload whose type is not signed.
    assert "SignedHeaders=content-type;host;" in requests[1][1]["authorization"]


def test_a_real_s3_takes_and_gives_a_record(running_store, start_sender, request):
    s3 = running_store("s3")
    node = start_sender(*s3.options, *NO_LOCAL_TIERS)
    name = re.sub(r"\W", "_", request.node.name)
    made = build(node, name)
    assert describe(node)["last_fault"] is None
    wait_until(lambda: writes(node, "stored") + writes(node, "fault"), "the upload")
    assert s3.read(made.key) == seal(made.body)
    assert build(node, name).cache == "shared"


@pytest.mark.parametrize("prefix", PREFIXES)
def test_a_real_s3_finds_objects_where_they_have_always_been(running_store, start_sender, prefix):
    s3 = running_store("s3").under(PREFIXES[prefix])
    key, record = plant(s3, prefix)
    url = f"s3://artifacts/{prefix}?endpoint={s3.endpoint}"
    node = start_sender("--toolkit", "none", "--shared", url, *s3.credentials)
    assert fetch(node, key) == record, describe(node)


# AddressSanitizer's own library must be the first that is loaded.
@pytest.mark.compiler_bound
def test_an_old_libcurl_costs_only_s3(running_store, start_reader, tmp_path):
    library = (find_library("libcurl-7.76") / "lib/libcurl.so.4").resolve()
    with recorder() as (host, requests):
        command = [BUILD / "coopd", "--listen", f"unix:{tmp_path}/s", "--cache-size", "0"]
        command += ["--toolkit", "none", "--shared", f"s3://bucket?endpoint=http://{host}"]
        environment = clean_environment(LD_PRELOAD=library)
        refused = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    assert refused.returncode != 0 and requests == []
    assert "s3:// needs libcurl 7.86 or later" in refused.stderr and "has 7.76.1" in refused.stderr

    store = running_store("http")
    key, record = plant(store, "through an old libcurl")
    node = start_reader(*store.options, environment={"LD_PRELOAD": library})
    assert loaded_libcurls(node) == {library} and fetch(node, key) == record


@pytest.mark.compiler_bound
def test_the_shared_tier_compiles_against_the_oldest_libcurl():
    sources = [path for path in ROOT.glob("server/cache/shared/*.c") if "<curl/" in path.read_text()]
    headers = find_library("libcurl-7.76") / "include/curl"
    flags = ["-std=c11", "-D_GNU_SOURCE", "-Werror=implicit-function-declaration", "-fsyntax-only"]
    run("cc", *flags, "-I", ROOT, "-include", headers / "curl.h", *sources)
