"""The frontends' examples, as a user runs them."""

import importlib.util

import pytest
from frontends import HAS_GPU, needs_gpu
from processes import run_python
from support.daemon import ROOT

pytestmark = pytest.mark.compiler_bound

EXAMPLES = ROOT / "client/python/examples"
RESULTS = {
    "sum_cuda_core.py": f"sum: {sum(range(512))}",
    "sort_cupy.py": "tiles start with: 512 0",
    "scan_cutlass.py": f"last: {sum(range(512))}",
    "sort_warp.py": "equal to NumPy's",
}


@pytest.mark.parametrize("example", RESULTS)
def test_an_example_links_its_kernel_and_runs_it_on_a_gpu(daemon, example):
    target = {} if HAS_GPU else {"COOP_ARCH": "sm_90", "CUTE_DSL_ARCH": "sm_90"}
    output = run_python(daemon, EXAMPLES / example, **target).stdout
    assert "linked" in output
    if not HAS_GPU:
        pytest.skip("compiled and linked; checking the results needs a GPU")
    assert RESULTS[example] in output


@needs_gpu
@pytest.mark.gpu
@pytest.mark.parametrize("frontend", ["numba-cuda", "numba-cuda-mlir"])
def test_the_numba_example(daemon, frontend):
    assert run_python(daemon, EXAMPLES / "tiles_numba.py", frontend).stdout == f"sum: {sum(range(200))}\n"


@needs_gpu
@pytest.mark.gpu
def test_the_jax_recipe(daemon):
    if not importlib.util.find_spec("jax"):
        pytest.skip("JAX is not installed")
    output = run_python(daemon, EXAMPLES / "softmax_jax.py", XLA_PYTHON_CLIENT_PREALLOCATE="false").stdout
    assert output == "equal to NumPy's\n"
