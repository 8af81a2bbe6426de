"""Tuning on a GPU, of kernels that work in place. Run as a program, this is one node of a cluster."""

import json
import subprocess
import sys

import coopclient as coop
import numpy as np
import pytest
from frontends import needs_gpu
from numpy.testing import assert_array_equal
from processes import python_environment, run_python
from support.daemon import BUILD

pytestmark = [needs_gpu, pytest.mark.compiler_bound]

block = coop.this_block()


def shift(source, out, launches):
    """It is given one array twice, and counts its own launches."""
    row = coop.this_row(source)
    x = coop.load(row, source)
    coop.store(row, out, x + coop.reduce(row, x, binary_op="max"))
    if row.index == 0 and row.rank() == 0:
        launches[0] += 1


def add_one(data, first, n):
    offset = first + block.rank_as(np.int64, "grid") * block.count() * n
    coop.store(
        block,
        data,
        coop.load(block, data, items_per_thread=n, offset=offset, oob_default=0) + 1,
        offset=offset,
    )


def run_both(compiler):
    """Returns the winners, once their results are checked."""
    import cupy

    on_rows = coop.jit(shift, compiler=compiler, tune=True)
    on_tiles = coop.autotune(threads=[32, 256], n=[1, 4])(coop.jit(add_one, compiler=compiler))
    data, launches, flat = (
        cupy.ones((3000, 5001), np.float32)[:, 1:],
        cupy.zeros(1, int),
        cupy.zeros(2**22 + 3, np.float32),
    )
    for _ in range(2):
        on_rows(data, data, launches)
        on_tiles[lambda threads, n: -(-len(flat) // (threads * n))](flat, 0)
    assert launches.item() == 2 and (data == 4).all() and (flat == 2).all()
    return [on_rows.prepare(data, data, launches).manifest["row_layout"], on_tiles.best]


def test_the_arrays_see_one_launch(numba):
    assert run_both(numba.name)[1]["threads"] == 256


def test_a_capture_does_not_tune(numba):
    import cupy

    kernel, data, launches = (
        numba.kernel(shift, tune=True),
        cupy.ones((200, 320), np.float32),
        cupy.zeros(1, int),
    )
    cupy.cuda.runtime.deviceSynchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        kernel(data, data, launches)
        stream.end_capture().launch()
        stream.synchronize()
    assert len(kernel._origins) == 1 and launches.item() == 1
    assert_array_equal(data.get(), 2)


def test_another_node_has_the_winners_from_a_pack_with_no_compiler(start_daemon, tmp_path):
    trace, pack, first = tmp_path / "trace.jsonl", tmp_path / "tuned.pack", start_daemon()
    tuned = json.loads(run_python(first, __file__, "compiles", COOP_TRACE=trace).stdout)
    create = [BUILD / "coopctl", "pack", "create", pack, trace]
    subprocess.run(create, env=python_environment(first), check=True, capture_output=True)
    assert json.loads(run_python(start_daemon("--pack", pack), __file__, "finds").stdout) == tuned


if __name__ == "__main__":
    if sys.argv[1] == "finds":
        from coopclient._numba import tuning

        sys.modules["numba"] = tuning.race = None
    print(json.dumps(run_both("numba-cuda")))
