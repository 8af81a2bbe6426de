"""The Python in the README and the manual, run as it stands. A page's blocks are one program."""

import importlib.util

import pytest
from frontends import HAS_GPU
from processes import run_python
from support.manual import blocks

pytestmark = pytest.mark.compiler_bound

# Without a GPU, arrays stay on the host, a launch ends at its cubin, and `python -O` leaves out the checks.
WITHOUT_A_GPU = """
import atexit, coopclient, frontends, numpy, numba.cuda

class Array(numpy.ndarray):
    def copy_to_host(self):
        return self

frontends.open_numba("numba-cuda", setattr)
configure, cubins = coopclient.Kernel.__getitem__, []
coopclient.Kernel.__getitem__ = lambda *at: lambda *given: cubins.append(configure(*at).prepare(*given).data)
coopclient.Kernel.__call__ = lambda kernel, *given: cubins.append(kernel.prepare(*given).data)
coopclient.Autotuned._rank = lambda kernel, *_: kernel._choices
numba.cuda.to_device = lambda array: array.view(Array)
numba.cuda.device_array_like = lambda array: numpy.empty_like(array).view(Array)
atexit.register(lambda: print("linked", len(cubins[0])))
"""


@pytest.mark.parametrize(
    "page", ["README.md", "docs/python.md", "docs/rows.md", "docs/tuning.md", "docs/tutorial.md"]
)
def test_a_page_runs(daemon, page, tmp_path):
    has_torch = HAS_GPU and importlib.util.find_spec("torch")
    runnable = [block for block in blocks(page, "python") if has_torch or "torch" not in block]
    assert runnable
    program = tmp_path / "page.py"
    program.write_text("\n".join(runnable if HAS_GPU else [WITHOUT_A_GPU, *runnable]))
    if not HAS_GPU:
        assert "linked" in run_python(daemon, "-O", program, COOP_ARCH="sm_90", CUTE_DSL_ARCH="sm_90").stdout
        pytest.skip("compiled and linked; checking the results needs a GPU")
    print(run_python(daemon, program).stdout)
    if len(runnable) < len(blocks(page, "python")):
        pytest.skip("ran, but for the blocks that need PyTorch")
