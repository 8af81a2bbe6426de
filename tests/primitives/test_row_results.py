"""Each op on rows in each layout, against NumPy, on the real linked code. See machine.py for its limits."""

import functools
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from primitives.arrays import assert_same, eighths, extremes, sprinkled
from primitives.row_kernels import RowKernel, Rows
from primitives.test_results import AFFINE, compose
from rows import reference

pytestmark = [pytest.mark.compiler_bound, pytest.mark.filterwarnings("ignore::RuntimeWarning")]


class Layout(NamedTuple):
    method: str
    threads: int
    length: int  # the most
    aligned: bool
    dtype: str = "float32"  # in memory
    blocks: int = 1
    arch: str = "sm_90"

    def __str__(self):
        return "-".join(map(str, self._replace(aligned="aligned" if self.aligned else "ragged")))

    def link(self, daemon, primitives, source, **fields):
        stored = {"memory_dtype": self.dtype}
        opening = {
            "this_row": {"op": "this_row"},
            "open_row": {"op": "open"},
            "load": {"op": "load"} | stored,
        }
        named = opening | {"read_tile": {"op": "read"} | stored} | primitives
        request = {
            "arch": self.arch,
            "group": "row",
            "dtype": "float32",
            "row_length": self.length,
            "aligned": self.aligned,
            "row_layout": {"method": self.method, "threads": self.threads, "blocks": self.blocks},
            "primitives": [each | {"symbol": symbol} for symbol, each in named.items()],
        }
        element = "float" if self.dtype == "float32" else "void"
        return RowKernel(daemon, request | fields, f"#include <coop.h>\nusing Element = {element};\n{source}")

    def lengths(self, generator, count):
        """The most, then ragged ones, and at last a single vector or item, and none."""
        step = 16 // np.dtype(self.dtype).itemsize if self.aligned else 1
        ragged = generator.integers(self.length // 3, self.length, count - 3) // step * step
        return np.array([self.length, *ragged, step, 0], np.int32)

    def rows(self, arrays, skew=1):
        return Rows(list(arrays), 0 if self.aligned else skew)


USUAL = [
    Layout("held", 8, 61, False),
    Layout("held", 64, 1024, True, "float16"),
    Layout("staged", 64, 601, False),
    Layout("streamed", 32, 555, False, "bfloat16"),
    Layout("staged", 64, 1000, True, blocks=2),
]
OTHERS = [
    Layout("held", 1, 7, False),
    Layout("held", 160, 1501, False, "bfloat16"),
    Layout("held", 64, 1111, False, blocks=3),
    Layout("staged", 16, 400, True, "float16"),
    Layout("staged", 96, 1301, False, "float16", arch="sm_75"),
    Layout("streamed", 256, 4000, True, arch="sm_80"),
    Layout("streamed", 64, 3001, False, blocks=4),
    Layout("held", 64, 700, True, arch="sm_100f"),
]
in_each_layout = pytest.mark.parametrize(
    "layout", [*USUAL, *(pytest.param(each, marks=pytest.mark.thorough) for each in OTHERS)], ids=str
)


def hard_rows(generator, layout):
    """Their sums are exact. They have ties, negative items only, zeros only, infinities, and NaNs."""
    lengths = layout.lengths(generator, 7)
    rows = [eighths(generator, layout.dtype, length) for length in lengths]
    rows[1] = (-abs(rows[1]) - 1).astype(layout.dtype)
    rows[2] = np.full_like(rows[2], -0.0)
    rows[3] = sprinkled(generator, rows[3], [-np.inf], 0.5)
    rows[4] = sprinkled(generator, rows[4], [np.nan, -np.nan, np.inf], 0.1)
    return rows, lengths


OPEN = """
    coop_row row; coop_held held; coop_partial partial;
    float x[COOP_ITEMS];
    this_row(&row, rows);
    open_row(&row, in[row.index], lengths[row.index]);
    load(&row, in[row.index], &held);
"""

REDUCTIONS = f"""{AFFINE}
struct Found {{ long long greatest_at, least_at; float sum, greatest, least, log_sum; unsigned map, gap; }};
extern "C" __global__ void reductions(Element **in, int *lengths, Found *out, long long rows) {{ {OPEN}
    Found found = {{}};
    coop_partial second, third;
    unsigned maps[COOP_ITEMS];
    float best;
    COOP_EACH_TILE(tile, row) {{
        read_tile(&row, &held, tile, x);
        row_sum(&row, tile, x, &partial, &found.sum);
        row_max(&row, tile, x, &second, &found.greatest);
        arg_max(&row, tile, x, &third, &best, &found.greatest_at);
    }}
    COOP_EACH_TILE(tile, row) {{
        read_tile(&row, &held, tile, x);
        arg_min(&row, tile, x, &partial, &found.least, &found.least_at);
        log_sum(&row, tile, x, &second, &found.log_sum);
        for (int i = 0; i < COOP_ITEMS; i++) maps[i] = x[i] > 0 ? 0x10003 : 0x20005;
        compose_all(&row, tile, maps, &third, &found.map);
    }}
    out[row.index * COOP_ROW_THREADS + row.rank] = found;
}}"""


@in_each_layout
def test_every_thread_gets_a_rows_reductions(daemon, layout):
    primitives = {
        "row_sum": {"op": "sum"},
        "row_max": {"op": "reduce", "operator": "max"},
        "arg_max": {"op": "arg_reduce"},
        "arg_min": {"op": "arg_reduce", "operator": "min"},
        "log_sum": {"op": "logsumexp"},
        "compose_all": {"op": "reduce", "dtype": "uint32", "operator": {"symbol": "compose"}},
    }
    kernel = layout.link(daemon, primitives, REDUCTIONS)
    rows, lengths = hard_rows(np.random.default_rng(1), layout)
    out = np.ones((len(rows), layout.threads * layout.blocks, 10), np.uint32)
    out = kernel.run(len(rows), layout.rows(rows), lengths, out, len(rows))[2]
    for row, found in zip(rows, out, strict=True):
        row, places, floats = row.astype(np.float64), found.view(np.int64), found.view(np.float32)
        assert_same(places[:, :2], [row.argmax(), row.argmin()] if len(row) else -1)
        assert_array_equal(floats[:, 5], row.max(initial=-np.inf))
        assert_same(floats[:, 6], row[row.argmin()] if len(row) else np.inf)
        assert_same(floats[:, 4], row.cumsum()[-1] if len(row) else 0)
        assert_allclose(floats[:, 7], np.log(np.exp(row).sum()), 1e-6, 1e-6)
        maps = np.where(row > 0, 0x10003, 0x20005).tolist()
        assert_same(found[:, 8], functools.reduce(compose, maps) if maps else 0)


SCANS = f"""
extern "C" __global__ void scans(Element **in, int *lengths, Element **sums, float **behind,
                                 long long rows) {{ {OPEN}
    COOP_EACH_TILE(tile, row) {{
        read_tile(&row, &held, tile, x);
        sum_through(&row, tile, x, &partial, x);
        store(&row, sums[row.index], tile, x);
    }}
    COOP_EACH_TILE(turn, row) {{
        int tile = (COOP_TILES ? COOP_TILES : row.tiles) - 1 - turn, heads[COOP_ITEMS];
        float initial = 0.5f;
        read_back(&row, &held, tile, x);
        for (int i = 0; i < COOP_ITEMS; i++) heads[i] = x[i] >= 14.75f;
        sum_behind(&row, tile, x, &partial, x, &initial, heads);
        store_floats(&row, behind[row.index], tile, x);
    }}
}}"""


@in_each_layout
def test_a_row_is_scanned_forwards_and_in_segments_backwards(daemon, layout):
    """Where it may be, each destination is aligned otherwise than its source."""
    primitives = {
        "sum_through": {"op": "inclusive_sum"},
        "store": {"op": "store", "memory_dtype": layout.dtype},
        "read_back": {"op": "read", "memory_dtype": layout.dtype, "reverse": True},
        "sum_behind": {"op": "exclusive_sum", "reverse": True, "with": ["initial_value", "heads"]},
        "store_floats": {"op": "store"},
    }
    kernel = layout.link(daemon, primitives, SCANS)
    rows, lengths = hard_rows(np.random.default_rng(2), layout)
    outputs = (
        layout.rows(map(np.ones_like, rows)),
        layout.rows((np.ones(n, np.float32) for n in lengths), skew=2),
    )
    after = kernel.run(len(rows), layout.rows(rows), lengths, *outputs, len(rows))
    for row, sums, behind in zip(rows, *after[2:4], strict=True):
        row, wanted, running = row.astype(np.float64), [], 0.5
        assert_same(sums, row.cumsum())
        for item in row[::-1]:
            wanted.append(0.5 if item >= 14.75 else running)
            running = wanted[-1] + item
        assert_same(behind, wanted[::-1])


TOP_K = f"""
extern "C" __global__ void best(Element **in, int *lengths, float *values, long long *places,
                                long long rows) {{ {OPEN}
    long long columns[COOP_ITEMS];
    COOP_EACH_TILE(tile, row) read_tile(&row, &held, tile, x), topk(&row, tile, x, &partial);
    COOP_EACH_TILE_OF(tile, K) {{
        read_topk(&row, &partial, tile, x, columns);
        store_values(&row, values + row.index * K, tile, x);
        store_places(&row, places + row.index * K, tile, columns);
    }}
}}"""


@pytest.mark.parametrize(
    ("layout", "k", "mode"),
    [
        (Layout("held", 8, 61, False), 3, "min"),
        (Layout("streamed", 32, 1201, False, "bfloat16"), 40, "max"),
        (Layout("staged", 64, 1200, True, blocks=2), 9, "max"),
        *(
            pytest.param(layout, k, mode, marks=pytest.mark.thorough)
            for layout in [*USUAL[1:], *OTHERS[2:4], *OTHERS[5:]]
            for k, mode in [(1, "max"), (100, "min")]
        ),
    ],
    ids=str,
)
def test_the_best_of_a_row_are_exact_and_in_order(daemon, layout, k, mode):
    primitives = {
        "topk": {"op": "topk", "k": k, "mode": mode},
        "read_topk": {"op": "read_topk", "k": k},
        "store_values": {"op": "store", "k": k},
        "store_places": {"op": "store", "dtype": "int64", "k": k},
    }
    kernel = layout.link(daemon, primitives, f"constexpr int K = {k};{TOP_K}")
    generator = np.random.default_rng(3)
    lengths = layout.lengths(generator, 5)
    rows = [eighths(generator, layout.dtype, length) for length in lengths]
    rows[0] = np.sort(rows[0])[:: 1 if mode == "max" else -1]  # each tile beats all before it
    rows[1] = sprinkled(generator, rows[1], extremes(layout.dtype), 2 * k / len(rows[1]))
    rows[2] = sprinkled(generator, np.zeros_like(rows[2]), [-0.0], 0.5)
    outputs = np.ones((len(rows), k), np.float32), np.ones((len(rows), k), np.int64)
    after = kernel.run(len(rows), layout.rows(rows), lengths, *outputs, len(rows))
    for row, values, places in zip(rows, *after[2:4], strict=True):
        wanted = reference.top_k(row.astype(np.float64), k, mode == "max")
        assert_array_equal(places, wanted[1])
        assert_same(values, wanted[0])


COLUMN_SUMS = """
extern "C" __global__ void column_sums(Element **in, int *lengths, Element *out, long long rows, int width,
                                       void *workspace) {
    coop_row row; coop_held held, sums;
    float x[COOP_ITEMS];
    this_row(&row, rows);
    for (open_sum(&row, workspace, &sums); row.index < rows; next_row(&row)) {
        open_row(&row, in[row.index], lengths[row.index]);
        load(&row, in[row.index], &held);
        COOP_EACH_TILE(tile, row) read_tile(&row, &held, tile, x), add_to_sum(&row, tile, x, &sums);
    }
    store_sum(&row, &sums, out, width);
}"""


@in_each_layout
def test_a_sum_over_rows_has_each_row_once_whatever_the_grid(daemon, layout):
    """Over 8 teams make a tree of two levels."""
    primitives = {name: {"op": name} for name in ("open_sum", "add_to_sum", "next_row")}
    primitives["store_sum"] = {"op": "store_sum", "memory_dtype": layout.dtype}
    kernel, generator = layout.link(daemon, primitives, COLUMN_SUMS), np.random.default_rng(4)
    teams = kernel.manifest["launch"]["rows_per_block"]
    for count, clusters in [(teams + 12, -(-10 // teams)), (0, 1)]:
        lengths = generator.permutation(layout.lengths(generator, max(count, 3)))[:count]
        rows, wanted = (
            [eighths(generator, layout.dtype, length) for length in lengths],
            np.zeros(layout.length),
        )
        for row in rows:
            wanted[: len(row)] += row.astype(np.float64)
        arguments = layout.rows(rows), lengths, np.ones(layout.length, layout.dtype), count, layout.length
        assert_same(kernel.run(count, *arguments, clusters=clusters)[2], wanted)
