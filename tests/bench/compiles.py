"""What a miss costs."""

import itertools
import os
import shutil
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

from bench import on_cub
from bench.library import Client, novel
from bench.measure import Result, race, seconds
from support.daemon import BUILD, Daemon
from support.nvidia import compile_plain, link_plain
from support.requests import at_once, link_request
from support.toolkits import CUDA

PLAIN = "plain NVRTC"
SUM = on_cub.request("reduce", "float32")
PLAIN_SUM = on_cub.source("reduce", "float32")


def warm_client(daemon, request=SUM):
    client = Client(endpoint=daemon.endpoint)
    client.compile(novel(request))
    return client


def rest():
    """Lets the daemon make its next fork, as it would between a frontend's requests."""
    time.sleep(0.1)


def new_primitive():
    scan, plain_scan = on_cub.request("exclusive_scan"), on_cub.source("exclusive_scan")
    with Daemon() as daemon:
        client, hot = warm_client(daemon), novel(SUM)
        client.compile(hot)
        hits = []
        plain, warm, _, their_scan, our_scan = race(
            9,
            lambda: compile_plain(PLAIN_SUM),
            lambda: client.compile(novel(SUM)),
            lambda: hits.extend(seconds(lambda: client.compile(hot)) for _ in range(500)),
            lambda: compile_plain(plain_scan),
            lambda: client.compile(novel(scan)),
        )
    yield Result("New sum, warm daemon", warm, PLAIN, plain, is_gain=True)
    yield Result("New scan, warm daemon", our_scan, PLAIN, their_scan, is_gain=True)
    yield Result("Hit through libcoopclient", statistics.median(hits), PLAIN, plain, is_gain=True)


def against_a_live_pch():
    request = SUM | {"implementation": "cub"}
    with Daemon() as daemon, tempfile.TemporaryDirectory() as directory:
        client, pch = warm_client(daemon, request), f"{directory}/cub.pch"
        compile_plain(on_cub.include("reduce"), f"--create-pch={pch}")
        peer = partial(compile_plain, PLAIN_SUM, f"--use-pch={pch}", expect="using precompiled")
        theirs, ours, _ = race(21, peer, lambda: client.compile(novel(request)), rest)
    yield Result("New sum of CUB's", ours, "in-process, live PCH of CUB's header", theirs)


def each_family():
    with Daemon() as daemon:
        client, results = warm_client(daemon), []
        for op in on_cub.OPS:
            plain, warm = race(
                5,
                partial(compile_plain, on_cub.source(op)),
                lambda op=op: client.compile(novel(on_cub.request(op))),
            )
            results.append(Result(f"New `{op}`, the op that gains least", warm, PLAIN, plain, is_gain=True))
    yield min(results, key=lambda result: result.ratio)


def beyond_cub():
    with Daemon() as daemon:
        client = warm_client(daemon)
        for name, (nearest, fields) in on_cub.BEYOND_CUB.items():
            request = on_cub.request(nearest) | fields
            plain, warm = race(
                5,
                partial(compile_plain, on_cub.source(nearest)),
                lambda request=request: client.compile(novel(request)),
            )
            yield Result(f"New {name}, against CUB's `{nearest}`", warm, PLAIN, plain, is_gain=True)


def bundle_of_24():
    members = list(itertools.product(["load", "reduce", "exclusive_scan", "store"], on_cub.C_TYPES))

    def bundle():
        primitives = [on_cub.request(*member, symbol=novel({})["symbol"]) for member in members]
        return {"arch": "sm_90", "primitives": primitives}

    with Daemon() as daemon:
        client = warm_client(daemon)
        plain, ours = 0, []
        for part in range(4):
            plain += sum(
                seconds(partial(compile_plain, on_cub.source(*member))) for member in members[part::4]
            )
            ours.append(seconds(lambda: client.compile(bundle())))
    yield Result("Bundle of 24", statistics.median(ours), "24 plain compiles", plain, is_gain=True)


def first_request():
    """The client starts the daemon, which has an empty cache."""
    with tempfile.TemporaryDirectory(prefix="coopd-bench-") as home:
        os.environ.update(XDG_RUNTIME_DIR=home, XDG_CACHE_HOME=home)
        client = Client(endpoint="auto", daemon=BUILD / "coopd", toolkit=CUDA)

        def forget():
            client.stop_daemon()
            shutil.rmtree(Path(home) / "coopd")

        plain, cold, _ = race(7, lambda: compile_plain(PLAIN_SUM), lambda: client.compile(novel(SUM)), forget)
    yield Result("First request, daemon not running", cold, PLAIN, plain, is_gain=True)


def edited_kernel():
    ops, edits = ["load", "exclusive_scan", "store"], itertools.count()
    primitives = [on_cub.request(op, symbol=op) for op in ops]
    kernel = 'extern "C" __global__ void k(int *p) {{ int x[4]; {} x[0] += {}; {} {} }}'

    def with_cub():
        load, scan, store = map(on_cub.statement, ops)
        preamble = "".join(map(on_cub.include, ops)) + "using T = int; constexpr int N = 128;"
        link_plain(compile_plain(preamble + kernel.format(load, next(edits), scan, store)))

    def with_coopd():
        text = kernel.format("load(p, x);", next(edits), "exclusive_scan(x, x);", "store(p, x);")
        client.link(link_request("#include <coop.h>\n" + text, primitives=primitives))

    with Daemon() as daemon:
        client = Client(endpoint=daemon.endpoint)
        with_coopd()
        plain, ours = race(9, with_cub, with_coopd)
    yield Result("Edited kernel of three primitives, to cubin", ours, "NVRTC on CUB", plain, is_gain=True)


def throughput():
    cores = min(len(os.sched_getaffinity(0)), 16)

    def seconds_each(workers):
        with Daemon("--workers", str(workers)) as daemon:
            client, each = warm_client(daemon), 24
            elapsed = seconds(
                lambda: at_once(
                    lambda _: [client.compile(novel(SUM)) for _ in range(each)], range(2 * workers)
                )
            )
        return elapsed / (2 * workers * each)

    one, many = (
        statistics.median(times)
        for times in zip(*((seconds_each(1), seconds_each(cores)) for _ in range(3)), strict=True)
    )
    yield Result(f"Time a compile, {cores} workers on {cores} cores", many, "1 worker", one, is_gain=True)


BENCHMARKS = [
    new_primitive,
    against_a_live_pch,
    each_family,
    beyond_cub,
    bundle_of_24,
    first_request,
    edited_kernel,
    throughput,
]
