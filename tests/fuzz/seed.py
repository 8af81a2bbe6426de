"""Fills the fuzzers' corpora with what a real daemon takes and gives."""

import json
import sys
from pathlib import Path

from support.daemon import SUM, Daemon
from support.kernel_records import named, to_store
from support.requests import NAMED_SUM, SUM_KERNEL, link_request
from support.sharing import make_record

with Daemon("--warm", "none") as daemon:
    examples = [
        entry["example"] | {"arch": "sm_90"}
        for name in ("primitives", "row_primitives")
        for entry in daemon.get("/v1/primitives").json[name]
    ]
    custom = {
        "op": "reduce",
        "dtype": {"size": 12, "align": 4},
        "operator": {"symbol": "f"},
        "storage": "caller",
    }
    bundle = SUM | {
        "op": None,
        "abi": "numba",
        "linker": "13.9",
        "primitives": [custom, {"op": "sum", "group": "warp"}],
    }
    data = {"name": "a", "type": "ltoir", "data": "YQ=="}
    requests = [
        *examples,
        bundle,
        link_request(SUM_KERNEL, data, **NAMED_SUM, options={"ftz": True, "std": 20}),
    ]
    record = make_record("seed", b"code")[1]
    kernels = daemon.post("/v1/link", link_request(SUM_KERNEL, **NAMED_SUM)).json["kernels"]
    view = {
        "dtype": "int8",
        "pointer": True,
        "rank": 2,
        "layout": "A",
        "passed_as": ["data", "shape", "strides"],
    }
    numbers = [
        {"dtype": dtype, "size": size} for dtype, size in (("complex64", 8), ("bfloat16", 2), ("opaque", 16))
    ]
    kernels.append({"symbol": "k", "params": [view, *numbers]})
    corpora = {
        "kernel": [
            json.dumps(each).encode() for each in (named("k", claim=True), to_store("k", kernels=kernels))
        ],
        "request": [json.dumps(request).encode() for request in requests],
        "record": [record],
        "source": [b'#pragma once\n#define A(x) <a/x>\n#include A(b) /* */\n%:include_next "c" R"(d)" 1\'0'],
        "reply": [record, *(daemon.post("/v1/plan", request).body for request in requests)],
    }

for name, seeds in corpora.items():
    directory = Path(sys.argv[1]) / name
    directory.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (directory / f"seed-{number}").write_bytes(seed)
