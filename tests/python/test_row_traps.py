"""A broken promise about a row ends the kernel. Run as a program, this makes one such mistake."""

import sys

import coopclient as coop
import numpy as np
import pytest
from frontends import needs_gpu
from processes import run_python

SOURCE = """
#include <coop.h>
extern "C" __global__ void negate(const float *in, float *out, long long rows, int width, int passes)
{
    coop_row row; coop_held held;
    float x[COOP_ITEMS];
    this_row(&row, rows);
    open_row(&row, in += row.index * width, width);
    load(&row, in, &held);
    for (int pass = 0; pass < passes; pass++)
        COOP_EACH_TILE(tile, row) {
            read_tile(&row, &held, tile, x);
            for (float &item : x) item = -item;
            store(&row, out + row.index * width, tile, x);
        }
}
"""
SYMBOLS = {"this_row": "this_row", "open": "open_row", "load": "load", "read": "read_tile", "store": "store"}
RIGHT = {"offset": 0, "rows": 8, "width": 512, "passes": 1}
MISTAKES = {
    "open: length is 1004, outside its range of 0 to 1000": {"width": 1004},
    "open: length, for its min_row_length, is 96": {"width": 96},
    "open: what an aligned row has over whole vectors is 2": {"width": 510},
    "store: the bytes by which a row is not aligned is 4": {"offset": 1},
    "this_row: rows, for this grid, is 9, outside its range of 0 to 8": {"rows": 9},
    "read: whether a store has replaced the row is 1": {"passes": 2},
}


def in_cpp(report):
    import cupy
    from coopclient.cupy import kernel

    negate = kernel(
        SOURCE,
        "negate",
        [{"op": op, "symbol": symbol} for op, symbol in SYMBOLS.items()],
        **{"group": "row", "dtype": "float32", "row_length": 1000, "min_row_length": 100, "aligned": True},
        row_layout={"method": "streamed", "threads": 64},
    )
    launch, data = negate.rows(8), cupy.ones(10000, np.float32)
    for given in (RIGHT, RIGHT | MISTAKES[report]):
        launch(data, data[given["offset"] :], given["rows"], given["width"], given["passes"])
        print("the right one gave", data.get()[: 8 * 512].sum())


def in_numba(_):
    @coop.jit(compiler="numba-cuda")
    def total(source, lengths, out):
        row = coop.this_row(source, lengths)
        coop.store(row, out, coop.sum(row, -coop.load(row, source)))

    for length in (4096, 4097):
        total(np.ones((1, 4096), np.float32), np.array([length]), out := np.zeros(1, np.float32))
        print("the right one gave", out[0])


@needs_gpu
@pytest.mark.compiler_bound
@pytest.mark.parametrize("report", [*MISTAKES, "coop.this_row: the row's length is 4097"])
def test_a_mistake_traps_and_says_why(daemon, report):
    ended = run_python(daemon, __file__, report, check=False)
    assert ended.stdout.splitlines() == ["the right one gave -4096.0"], ended.stderr
    assert f"a kernel trapped: {report}" in ended.stderr


if __name__ == "__main__":
    (in_cpp if sys.argv[1] in MISTAKES else in_numba)(sys.argv[1])
