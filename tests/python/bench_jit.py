"""What coop.jit costs on the host, as ratios to Numba alone in the same run. Launches need a GPU."""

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
FIRST_RESULT = """
{start}
data = cuda.to_device(np.ones(512, np.float32))
kernel[1, 128](data, data, 512)
assert not data.copy_to_host().any()
"""
STARTS = {
    "Numba": "kernel = cuda.jit(without, cache=True)",
    "coop": "import coopclient as coop\nkernel = coop.jit(with_four, cache=True)",
}
IN_ONE_PROCESS = """
import coopclient as coop, frontends
from bench_jit import compile_and_launch
compile_and_launch(frontends.open_numba({name!r}, setattr), without, with_four)
"""


def report(title, ours, theirs, unit, target):
    verdict = "met" if ours <= target * theirs else "MISSED"
    print(
        f"  {title:34}{ours:8.1f} {unit} over {theirs:6.1f}: {ours / theirs:.2f}x, "
        f"to be at most {target}: {verdict}"
    )


def medians(entrants, rounds):
    """In seconds. They take turns, after one turn that is not counted."""

    def timed(entrant):
        start = time.perf_counter()
        entrant()
        return time.perf_counter() - start

    turns = [[timed(entrant) for entrant in entrants] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*turns[1:], strict=True)]


def compile_and_launch(numba, without, with_four):
    import numpy as np
    from frontends import HAS_GPU

    warnings.simplefilter("ignore")
    data = np.ones(512 * 1128, np.float32)
    makers = (lambda: numba.kernel(with_four), lambda: numba.cuda.jit(without))
    compiles = medians(
        [lambda make=make: numba.build(make(), 128, data, data, 5) for make in makers], 3 * ROUNDS
    )
    report("a compile, on a warm daemon", *(1e3 * each for each in compiles), "ms", 1.3)
    if HAS_GPU:
        data = numba.cuda.to_device(data)

        def launches(kernel):
            for grid in range(128, 1128):
                kernel[grid, 128](data, data, 512)
            numba.cuda.synchronize()

        times = medians(
            [lambda kernel=kernel: launches(kernel) for kernel in (make() for make in makers)], 3 * ROUNDS
        )
        report("a launch, each with a new grid", *(1e3 * each for each in times), "us", 1.2)


def main():
    from frontends import HAS_GPU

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
            if HAS_GPU:
                theirs, ours = medians(
                    [process(label, FIRST_RESULT.format(start=start)) for label, start in STARTS.items()],
                    ROUNDS,
                )
                report("a fresh process, with cache=True", 1e3 * ours, 1e3 * theirs, "ms", 1.1)
            process("stop", "import coopclient; coopclient.default_client().stop()")()


if __name__ == "__main__":
    main()
