"""cuda.core, CuPy and the CuTe DSL, and the examples as a user runs them."""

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


def test_a_cute_bundle_has_symbols_before_it_is_compiled_and_one_path_after(client, daemon):
    from coopclient.cutlass import Bundle

    fields = {"arch": "sm_90", "dtype": "uint16", "block_dim": 40}
    compiles = daemon.metric("coopd_jobs_total", kind="compile")
    bundle = Bundle(["load", "sum"], **fields)
    assert len(set(bundle.symbols)) == 2
    assert daemon.metric("coopd_jobs_total", kind="compile") == compiles
    assert bundle.symbols == bundle.artifact.symbols
    assert bundle.path == Bundle(["load", "sum"], **fields).path
    assert bundle.path.read_bytes() == bundle.artifact.data


@pytest.mark.parametrize(
    ("shape", "stride", "dtype", "message"),
    [
        (4, 1, "Float32", "items must hold int32, but holds float32"),
        (3, 1, "Int32", "items must have 4 items a thread, but has 3"),
        (4, 2, "Int32", "items must be contiguous"),
    ],
)
def test_a_cute_call_checks_its_tensors(client, shape, stride, dtype, message):
    import cutlass
    from coopclient.cutlass import Bundle
    from cutlass import cute

    (scan,) = Bundle("inclusive_sum", arch="sm_90", dtype="int32", block_dim=32, items_per_thread=4)
    element = getattr(cutlass, dtype)

    @cute.kernel
    def kernel():
        items = cute.make_rmem_tensor(cute.make_layout(shape, stride=stride), element)
        scan(items, items)

    @cute.jit
    def launch():
        kernel().launch(grid=(1, 1, 1), block=(32, 1, 1))

    with pytest.raises(Exception, match=message):
        cute.compile(launch, options="--gpu-arch sm_90")
