"""A pack is searched without a key, so its links of C++ source say which CPU made them."""

import hashlib
import os

from support.daemon import RECORD
from support.requests import link_request

LINK = link_request('extern "C" __global__ void widen(char *in, int *out) { *out = *in; }')


def test_a_link_of_source_serves_only_the_cpu_that_made_it(daemon, start_daemon, tmp_path):
    record = daemon.post("/v1/link", LINK, RECORD).body
    path = tmp_path / record[56:88].hex() / f"{record[24:56].hex()}.rec"
    path.parent.mkdir()
    cpu = os.uname().machine
    body = record[:-32].replace(f'"cpu":"{cpu}"'.encode(), f'"cpu":"{cpu[::-1]}"'.encode())
    path.write_bytes(body + hashlib.sha256(body).digest())
    bare = start_daemon("--toolkit", "none", "--pack", tmp_path)
    assert bare.post("/v1/link", LINK).json["code"] == "no_compiler" and "passing over" not in bare.log
    path.write_bytes(record)
    assert bare.post("/v1/link", LINK).cache == "pack"
