"""What primitives add to a compile of coop.jit's, as a ratio to Numba alone in the same run."""

import os
import statistics
import tempfile
import time
import warnings
from pathlib import Path
from types import SimpleNamespace

from processes import run_python

ROUNDS = int(os.environ.get("COOP_BENCH_ROUNDS", 5))

KERNELS = """
import numpy as np
from {package} import cuda


def without(source, out, count):
    first, mine = cuda.blockIdx.x * 512, cuda.threadIdx.x * 4
    x = cuda.local.array(4, np.float32)
    for i in range(4):
        x[i] = source[first + mine + i] if mine + i < count else 0
    top = x[0]
    for i in range(4):
        x[i] -= top
    for i in range(4):
        if mine + i < count:
            out[first + mine + i] = x[i]


def with_four(source, out, count):
    block, first = coop.this_block(), cuda.blockIdx.x * 512
    x = coop.ThreadData(4)
    coop.load(block, source, x, offset=first, valid_items=count, oob_default=0)
    top = coop.reduce(block, x, binary_op="max")
    for i in range(4):
        x[i] -= top
    coop.store(block, out, coop.inclusive_sum(block, x), offset=first, valid_items=count)
"""
IN_ONE_PROCESS = """
import coopclient as coop, frontends
from bench_jit import compare
compare(frontends.open_numba({name!r}, setattr), without, with_four)
"""


def medians(entrants, rounds):
    """In seconds. They take turns, after one turn that is not counted."""

    def timed(entrant):
        start = time.perf_counter()
        entrant()
        return time.perf_counter() - start

    turns = [[timed(entrant) for entrant in entrants] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*turns[1:], strict=True)]


def compare(numba, without, with_four):
    import numpy as np

    warnings.simplefilter("ignore")
    data = np.ones(512 * 1128, np.float32)
    makers = (lambda: numba.kernel(with_four), lambda: numba.cuda.jit(without))
    compiles = medians(
        [lambda make=make: numba.build(make(), 128, data, data, 5) for make in makers], 3 * ROUNDS
    )
    ours, theirs = (1e3 * each for each in compiles)
    print(f"  a compile, on a warm daemon: {ours:.1f} ms over {theirs:.1f}: {ours / theirs:.2f}x")


def main():
    for name, package in (("numba-cuda", "numba"), ("numba-cuda-mlir", "numba_cuda_mlir")):
        with tempfile.TemporaryDirectory(prefix="coop-bench-") as home:
            private = SimpleNamespace(endpoint="auto", home=Path(home))

            def process(label, text, private=private, package=package):
                script = private.home / f"{label}.py"
                script.write_text(KERNELS.format(package=package) + text)
                # The driver's cache would answer a link that has been made before.
                variables = {"XDG_RUNTIME_DIR": private.home, "CUDA_CACHE_DISABLE": 1}
                return lambda: run_python(private, script, **variables).stdout

            print(f"{name}, with four primitives and without:")
            print(process("warm", IN_ONE_PROCESS.format(name=name))(), end="")
            process("stop", "import coopclient; coopclient.default_client().stop()")()


if __name__ == "__main__":
    main()
