"""Requests to S3 are signed rightly, whichever libcurl sends them."""

import hashlib
import hmac
import re
from datetime import datetime, timedelta, timezone
from functools import reduce
from pathlib import Path

import pytest
from support.daemon import ROOT, wait_until
from support.mock_stores import recorder
from support.packaging import run
from support.sharing import NO_LOCAL_TIERS, build, describe, seal, writes
from support.stores import PASSWORD, USER, find_library

# AddressSanitizer's own library must be the first that is loaded.
LIBCURLS = ["system", pytest.param("7.76", marks=pytest.mark.compiler_bound)]


@pytest.fixture(params=LIBCURLS)
def start_sender(request, start_node):
    def start(*options, **variables):
        if request.param == "system":
            return start_node(*options, environment=variables)
        library = (find_library("libcurl-7.76") / "lib/libcurl.so.4").resolve()
        node = start_node(*options, environment=variables | {"LD_PRELOAD": library})
        loaded = re.findall(r"/.*/libcurl\.so.*", Path(f"/proc/{node.process.pid}/maps").read_text())
        assert set(loaded) == {str(library)}
        return node

    return start


def right_authorization(line, headers, body, region):
    """From what a server receives, as AWS's description of Signature Version 4 has it."""
    method, path, _ = line.split()
    names = sorted(name for name in headers if name == "host" or name.startswith("x-amz-"))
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


def test_the_signature_covers_the_port_the_path_the_token_and_a_binary_body(start_sender):
    token = "a/session+token=" * 100
    with recorder() as (host, requests):
        url = f"s3://bucket/left/../é a+b?endpoint=http://{host}/gate:way&region=eu-north-1"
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
    path = f"/gate%3Away/bucket/%C3%A9%20a%2Bb/{made.key}.rec"
    assert [(line, body) for line, _, body in requests] == [
        (f"GET {path} HTTP/1.1", b""),
        (f"PUT {path} HTTP/1.1", seal(made.body)),
    ]


def test_a_real_s3_takes_and_gives_a_record(running_store, start_sender, request):
    s3 = running_store("s3")
    node = start_sender(*s3.options, *NO_LOCAL_TIERS)
    name = re.sub(r"\W", "_", request.node.name)
    made = build(node, name)
    assert describe(node)["last_fault"] is None
    wait_until(lambda: writes(node, "stored") + writes(node, "fault"), "the upload")
    assert s3.read(made.key) == seal(made.body)
    assert build(node, name).cache == "shared"


@pytest.mark.compiler_bound
def test_the_shared_tier_compiles_against_the_oldest_libcurl():
    sources = [path for path in ROOT.glob("server/cache/shared/*.c") if "<curl/" in path.read_text()]
    headers = find_library("libcurl-7.76") / "include/curl"
    flags = ["-std=c11", "-D_GNU_SOURCE", "-Werror=implicit-function-declaration", "-fsyntax-only"]
    run("cc", *flags, "-I", ROOT, "-include", headers / "curl.h", *sources)
