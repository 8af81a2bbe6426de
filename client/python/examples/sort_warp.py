"""Sorts the rows of an array in an NVIDIA Warp kernel. Without a GPU, set COOP_ARCH=sm_90."""

import os

import numpy as np
import warp as wp

import coopclient as coop

ROWS, WIDTH, THREADS = 64, 500, 128
ARCH = coop.current_arch()

primitives = [{"op": op, "symbol": f"{op}_tile", "with": ["valid_items"]} for op in ("load", "sort", "store")]
text = coop.compile(primitives, format="source", dtype="float32", block_dim=THREADS, items_per_thread=4)
wp.set_module_options({"extra_build_options": wp.ModuleBuildOptions(extra_cuda_preamble=text.data.decode())})


@wp.func_native("""
    float items[COOP_ITEMS];
    load_tile(row.data, items, row.shape[0]);
    sort_tile(items, row.shape[0]);
    store_tile(row.data, items, row.shape[0]);
""")
def sort_row(row: wp.array(dtype=float)): ...


@wp.kernel(enable_backward=False)
def sort_rows(rows: wp.array2d(dtype=float)):
    row, _thread = wp.tid()
    sort_row(rows[row])


if "COOP_ARCH" in os.environ:
    (cubin,) = wp.compile_aot_module(__name__, arch=int(ARCH.strip("sm_af")), use_ptx=False)
    print(f"compiled and linked {cubin.stat().st_size} bytes")
else:
    given = np.random.default_rng(0).standard_normal((ROWS, WIDTH), np.float32)
    rows = wp.array(given, device="cuda")
    # A tiled launch gives each row one whole block.
    wp.launch_tiled(sort_rows, dim=[ROWS], inputs=[rows], block_dim=THREADS, device="cuda")
    np.testing.assert_array_equal(rows.numpy(), np.sort(given))
    print("compiled and linked; equal to NumPy's")
