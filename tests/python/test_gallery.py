"""The gallery as far as it goes without a GPU. `make gallery` checks its results."""

import ast
import re

import coopclient as coop
import numpy as np
import pytest
from frontends import needs_gpu
from gallery.cases import CASES, FOLDER, IN_NUMBA, numba_gallery
from rows import in_cpp, models, reference

FILES = sorted(FOLDER.glob("*.cu"))
BY_HAND = re.compile(r"__shfl|__ballot|atomic|volatile|\basm\b|__shared__|__sync|\b(float|half|u?int)[24]\b")
# Sizes that share a shape are one kernel.
SHAPES = {(c.kernel, c.threads, c.items, c.dtype): c for c in CASES}.values()
LAST = {case.kernel: case for case in SHAPES}
KERNELS = [
    pytest.param(each, marks=[] if each is LAST[each.kernel] else pytest.mark.thorough) for each in SHAPES
]


def test_every_file_is_run():
    assert {case.kernel for case in CASES} | {*in_cpp.KERNELS, *models.CHECKS} == {
        path.stem for path in FILES
    }


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_kernel_leaves_cooperation_to_the_primitives_and_their_defaults(path):
    # A table that threads look their items up in is no cooperation.
    assert not BY_HAND.search(path.read_text().replace("__shared__ int shifts[256]", ""))
    assert not re.search(r'"(algorithm|implementation|storage|row_layout)"', path.read_text())


@pytest.mark.compiler_bound
@pytest.mark.parametrize("case", KERNELS, ids=str)
def test_a_kernel_links_and_keeps_its_items_in_registers(client, case):
    ptx = case.link(client, arch="sm_90", format="ptx").data.decode()
    assert f".entry {case.kernel}(" in ptx
    assert not re.search(r"\.local|\bcall\b", ptx)
    assert case.link(client, arch="sm_90").data.startswith(b"\x7fELF")


def test_each_kernel_in_numba_is_short():
    functions = [node for node in ast.parse(IN_NUMBA.read_text()).body if isinstance(node, ast.FunctionDef)]
    lengths = {node.name: node.end_lineno - node.lineno + 1 + len(node.decorator_list) for node in functions}
    assert {case.kernel for case in CASES} <= lengths.keys()
    assert max(lengths.values()) <= 25
    assert max(lengths[name] for name in in_cpp.KERNELS) <= 10
    assert max(lengths[name] for name in models.CHECKS if name != "align_experts") <= 15


def test_the_softmax_in_cpp_has_at_most_20_lines():
    code = (FOLDER / "softmax.cu").read_text().split("*/\n")[1]
    assert len(code.splitlines()) <= 20


@pytest.mark.compiler_bound
@pytest.mark.parametrize(
    ("kernel", "width"), list(zip(in_cpp.KERNELS, (50257, 100, 4096, 13, 1 << 20), strict=True))
)
def test_a_kernel_on_rows_links_and_keeps_its_items_in_registers(client, kernel, width):
    linked = in_cpp.link(client, kernel, "bfloat16", width, width % 8 == 0, arch="sm_90", format="ptx")
    assert linked.manifest["kernels"][0]["rows_per_block"] == linked.manifest["launch"]["rows_per_block"]
    assert not re.search(rb"\.local|\bcall\b", linked.data)


@pytest.mark.compiler_bound
@pytest.mark.either_numba
@pytest.mark.parametrize("name", in_cpp.KERNELS)
def test_a_kernel_on_rows_in_numba_stays_in_registers_and_in_float32(numba, name):
    rows, kernel = np.zeros((100, 1024), np.float16), numba_gallery(numba.name)[name]
    given = {"argmax": (rows, np.zeros(100, np.int64)), "recurrence": (rows, rows, rows)}.get(name)
    weights = [rows[0]] * reference.WEIGHTS.get(name, 0)
    kernel.prepare(*given or (rows, *weights, rows, *[1e-5] * bool(weights)))
    ptx = numba.lto_ptx(next(iter(kernel.overloads.values())))
    assert not re.search(r"\.local|\bcall\b|(add|mul|div|fma)[.a-z]*\.f64", ptx)


def arguments_of(case):
    """Only their types count."""
    rows, floats, indices = np.zeros((2, 2), case.dtype), np.zeros(2, np.float32), np.zeros((2, 2), np.int64)
    state, ints, epsilon = np.zeros(2, np.uint8), np.zeros(2, np.int32), np.float32(1)
    return {
        "routing": (rows, rows, indices),
        "top_p": (rows, indices[0], epsilon, 1),
        "sort_rows": (rows, rows, indices),
        "scan": (state, rows[0], rows[0]),
        "compact": (state, rows[0], rows[0], ints),
        "reduce_by_key": (state, ints, floats, ints, floats, ints),
    }[case.kernel]


@pytest.mark.compiler_bound
@pytest.mark.either_numba
@pytest.mark.filterwarnings("ignore:.*Grid size", "error::coopclient.KernelWarning")
@pytest.mark.parametrize("case", {case.kernel: case for case in reversed(CASES)}.values(), ids=str)
def test_a_kernel_in_numba_links_and_keeps_its_items_in_registers(numba, case):
    kernel, constants = case.in_numba(numba.name)
    ptx = numba.build(kernel, case.threads, *arguments_of(case), *constants)()
    assert not re.search(r"\.local|\bcall\b", ptx)


@needs_gpu
@pytest.mark.compiler_bound
@pytest.mark.parametrize("numba", ["numba-cuda"], indirect=True)
def test_a_compaction_counts_past_32_bits(numba):
    import cupy

    case, size = next(case for case in CASES if case.kernel == "compact"), 2**31 + 100_000
    kernel, constants = case.in_numba(numba.name)
    tiles = -(-size // (case.threads * case.items))
    source, out, kept = cupy.ones(size, np.int8), cupy.zeros(size, np.int8), cupy.zeros(1, np.int64)
    source[:9], source[-1] = 0, 5
    state = cupy.zeros(coop.state_bytes(tiles, np.int64), np.uint8)
    kernel[tiles, case.threads](state, source, out, kept, *constants)
    assert (kept.item(), out[-11:].tolist()) == (size - 9, [1, 5] + [0] * 9)
