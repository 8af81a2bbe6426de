"""The launch of a kernel that sums its rows, and of one that stores rows of k."""

import ctypes

import coopclient as coop
import frontends
import numpy as np
import pytest
from gallery.cases import FOLDER
from rows import in_cpp
from rows.model_runs import Linked
from support.model_driver import MULTIPROCESSORS, RESIDENT_BLOCKS, RESIDENT_CLUSTERS, isolated

pytestmark = pytest.mark.compiler_bound
NUMBAS = pytest.mark.parametrize("name", ["numba-cuda", "numba-cuda-mlir"])


def backward(**fields):
    return in_cpp.link(
        coop.default_client(), "rms_norm_backward", "float32", 1024, True, arch="sm_90", **fields
    )


@pytest.mark.parametrize("blocks", [1, 4])
@isolated
def test_the_grid_is_what_the_gpu_holds_and_the_workspace_is_the_launchs_own(driver, blocks):
    linked = backward(row_layout={"threads": 64, "blocks": blocks})
    launch, x = linked.manifest["launch"], driver.array(np.zeros(1, np.float32))
    kernel, seen = Linked("rms_norm_backward", linked), []
    driver.on_launch = lambda it: seen.append(
        ctypes.string_at(it.integers[-1], it.grid[0] * launch["zeroed_bytes"] + 1)
    )
    resident = MULTIPROCESSORS * RESIDENT_BLOCKS if blocks == 1 else RESIDENT_CLUSTERS * blocks
    for rows, grid in [(1000, resident), (2, 2 * blocks), (0, blocks)]:
        driver.log.clear()
        kernel._on_rows(rows, 77)(*[x] * 5, 1e-5, rows, 1024)
        size = grid * launch["workspace_bytes"]
        assert driver.log == [("allocate", size, 77), ("fill", 77), ("launch", 77), ("free", size, 77)]
        assert driver.launches[-1].grid == (grid, 1, 1)
        assert seen[-1] == bytes(grid * launch["zeroed_bytes"]) + b"\xee"


@isolated
def test_a_workspace_that_is_not_the_last_parameter_is_refused(driver):
    source = (
        (FOLDER / "rms_norm_backward.cu")
        .read_text()
        .replace("void *workspace)", "void *workspace, int more)")
    )
    inputs = [coop.Input("k.cu", source), coop.Input("shape.h", in_cpp.shape_header("float32"))]
    linked = coop.link(inputs, in_cpp.request("rms_norm_backward", "float32", 64, True), arch="sm_90")
    with pytest.raises(coop.RequestError, match="its last parameter must be a void"):
        Linked("rms_norm_backward", linked)


@NUMBAS
@isolated
def test_numba_gets_its_workspace_and_shapes_are_checked_before_the_launch(driver, name):
    @frontends.open_numba(name, setattr).kernel
    def both(source, sums, best):
        row = coop.this_row(source)
        x = coop.load(row, source)
        coop.store(row, sums, x, operator="sum")
        coop.store(row, best, coop.topk(row, x, 5)[0])

    def launch(*shapes):
        both(*(driver.array(np.zeros(each, np.float32)) for each in shapes))

    driver.on_launch = lambda it: driver.log.append(
        len([each for each in it.integers if each in driver.objects])
    )
    launch((9, 40), (1, 40), (9, 5))
    assert driver.log[-2] == 1
    params = both.prepare(*(np.zeros(each, np.float32) for each in [(9, 40), (1, 40), (9, 5)])).manifest[
        "kernels"
    ][0]["params"]
    assert [each["written"] for each in params] == [False, True, True]
    for shapes, message in [
        ([(9, 40), (1, 40), (9, 6)], r"best\) must have an extent of 5 on axis 1, but has 6"),
        ([(9, 40), (1, 40), (9, 40)], "extent of 5 on axis 1, but has 40"),
        ([(9, 40), (9, 40), (9, 5)], r"sums\) must have an extent of 1 on axis 0, but has 9"),
    ]:
        with pytest.raises(coop.RequestError, match=message):
            launch(*shapes)
    assert len(driver.launches) == 1
