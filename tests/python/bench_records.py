"""On a GPU: what a stored kernel saves a fresh node, and how often processes that start together compile.

Each node is a new daemon with an empty disk. They share Valkey or Redis, or failing both a directory.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import uuid
from contextlib import ExitStack

from processes import python_environment
from support import stores
from support.daemon import Daemon

ROUNDS = int(os.environ.get("COOP_BENCH_ROUNDS", 5))

# The clock starts with the GPU's context made and the arrays there, as in a job that has loaded its data.
JOB = """
import sys, time, numpy as np, cupy, coopclient as coop
from {package} import cuda

@coop.jit(cache=True)
def softmax(source, out, n):
    "{salt}"
    block, row = coop.this_block(), cuda.blockIdx.x
    x = coop.load(block, source[row], coop.ThreadData(n), oob_default=-np.inf)
    top = coop.reduce(block, x, binary_op="max")
    for i in range(n):
        x[i] = cuda.libdevice.fast_expf(x[i] - top)
    total = coop.sum(block, x)
    for i in range(n):
        x[i] /= total
    coop.store(block, out[row], x)

values = np.random.default_rng(0).random((8, 1000), np.float32)
source, out = cupy.asarray(values), cupy.asarray(values)
out.get()
print("ready", flush=True)
sys.stdin.readline()
start = time.perf_counter()
softmax[8, 128](source, out, 8)
result = out.get()
print(time.perf_counter() - start, softmax.cache_hits)
assert np.allclose(result, np.exp(values) / np.exp(values).sum(1, keepdims=True))
"""


def start_together(store, job, nodes, each, warm):
    """Each job's seconds, and whether it found the kernel. A `warm` node has loaded its compiler."""
    with ExitStack() as stack:
        daemons = [stack.enter_context(Daemon(*store, "--workers", "2")) for _ in range(nodes)]
        if warm:
            daemons = [daemon.wait_ready() for daemon in daemons]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        # The driver's cache would answer a link that has been made before.
        jobs = [
            subprocess.Popen(
                [sys.executable, "-c", job], env=python_environment(daemon, CUDA_CACHE_DISABLE=1), **pipes
            )
            for daemon in daemons * each
        ]
        assert all(process.stdout.readline() == "ready\n" for process in jobs)
        for process in jobs:
            print(file=process.stdin, flush=True)
        printed = [process.communicate()[0].split() for process in jobs]
        assert not any(process.returncode for process in jobs)
        return [(float(seconds), hits == "1") for seconds, hits in printed]


def measure(store, package):
    compiles, hits = [], []
    for _ in range(ROUNDS):
        job = JOB.format(package=package, salt=uuid.uuid4().hex)
        ((first, was_found),), ((second, is_found),) = (
            start_together(store, job, 1, 1, True) for _ in range(2)
        )
        assert is_found and not was_found
        compiles.append(first), hits.append(second)
    compiled, found = statistics.median(compiles), statistics.median(hits)
    print(
        f"{package}: a compile {1e3 * compiled:.0f} ms, a fresh node {1e3 * found:.1f} ms: "
        f"{compiled / found:.0f}x"
    )
    crowd = start_together(store, JOB.format(package=package, salt=uuid.uuid4().hex), 4, 4, False)
    count = sum(not is_found for _, is_found in crowd)
    print(f"  16 processes on 4 daemons: {count} compiled, and all were done after {max(crowd)[0]:.2f} s")
    assert count == 1


def main():
    with ExitStack() as stack:
        if shutil.which("valkey-server") or shutil.which("redis-server"):
            store = stack.enter_context(stores.Redis()).options
        else:
            store = ["--shared", f"file://{stack.enter_context(tempfile.TemporaryDirectory())}"]
        print(f"Through {store[1].split(':')[0]}://")
        for package in sys.argv[1:] or ("numba", "numba_cuda_mlir"):
            measure(store, package)


if __name__ == "__main__":
    main()
