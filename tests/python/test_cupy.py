"""coopclient.cupy takes what RawKernel and RawModule take."""

import coopclient as coop
import cupy
import numpy as np
import pytest
from coopclient.cupy import kernel, module
from frontends import HAS_GPU, needs_gpu, ran
from support.cubin import symbols
from support.daemon import ROOT

pytestmark = pytest.mark.compiler_bound

TARGET = {} if HAS_GPU else {"arch": "sm_90"}
SUM = {"op": "sum", "dtype": "float32", "block_dim": 32, "symbol": "block_sum"}

SOURCE = """
#include <coop.h>
#include <cupy/complex.cuh>
#include "outer.h"

float magnitude(complex<float> z) { return abs(z); }

template <int FACTOR> __global__ void scale(const complex<float> *in, float *out)
{
    float mine = FACTOR * magnitude(in[threadIdx.x]) + N + INNER + TEXT;
    block_sum(&mine, out);
}

namespace space { __global__ void plain(float *out) { *out = __expf(*out) / FLAG; } }
"""


@pytest.fixture
def options(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "outer.h").write_text('#include "sub/inner.h"\n')
    (tmp_path / "sub/inner.h").write_text("#define INNER 10\n")
    return (
        "-DN=4",
        "-D",
        "FLAG",
        "-DTEXT=(50 + 50)",
        "--use_fast_math",
        "-std=c++14",
        f"-I {tmp_path}",
        "-O3",
    )


def test_templates_names_headers_and_flags(client, options):
    scale = kernel(SOURCE, "scale<3>", SUM, options=options, **TARGET)
    both = module(SOURCE, SUM, options=options, name_expressions=["space::plain", "scale<2>"], **TARGET)
    assert set(both.artifact.manifest["lowered_names"].values()) <= symbols(both.artifact.data)
    ran()
    given, out = cupy.full(32, 3 + 4j, cupy.complex64), cupy.zeros(3, cupy.float32)
    scale((1,), (32,), (given, out))
    both.get_function("scale<2>")((1,), (32,), (given, out[1:]))
    both.get_function("space::plain")((1,), (32,), (out[2:],))
    np.testing.assert_allclose(out.get(), [32 * 129, 32 * 124, 1], rtol=1e-6)
    scale.max_dynamic_shared_size_bytes = 60000
    assert scale.attributes["max_dynamic_shared_size_bytes"] == 60000
    (listed,) = (each for each in scale.artifact.manifest["kernels"] if each["name"] == "scale<3>")
    assert (scale.num_regs, scale.shared_size_bytes) == (listed["registers"], listed["shared_bytes"])


VARIABLES = """
__device__ float factor;
extern "C" __global__ void twice(float by) { factor *= by; }
extern "C" __global__ void scale(const float *in, float *out, long long delay)
{
    for (long long start = clock64(); clock64() - start < delay;) {}
    *out = *in * factor;
}
"""


@needs_gpu
def test_kernels_share_their_modules_variables_and_run_on_the_current_stream(client):
    made, given, out = module(VARIABLES), cupy.ones(1, cupy.float32), cupy.zeros(1, cupy.float32)
    cupy.ndarray(1, cupy.float32, made.get_global("factor"))[:] = 3
    made.get_function("twice")((1,), (1,), (2,))
    scale, stream = made.get_function("scale"), cupy.cuda.Stream(non_blocking=True)
    cupy.cuda.Device().synchronize()
    with stream:
        scale((1,), (1,), (given, out, 20_000_000))
        assert out.get() == 6
        stream.begin_capture()
        scale((1,), (1,), (out.data, out.data.ptr, 0))
        graph = stream.end_capture()
        graph.launch(), graph.launch()
        assert out.get() == 216
    with pytest.raises(coop.RequestError, match="takes an array of float32, but got one of float64"):
        scale((1,), (1,), (cupy.ones(1), out, 0))


def test_a_suffix_in_capitals_is_still_cuda(client):
    source = coop.Input("A.CU", "int one() { return 1; } __global__ void k(int *out) { *out = one(); }")
    assert kernel(source, "k", **TARGET).artifact.manifest["lowered_names"] == {"k": "_Z1kPi"}


GRID_SYNC = """
#include <cooperative_groups.h>
#include <cuComplex.h>
extern "C" __global__ void turn(cuFloatComplex *data)
{
    data[blockIdx.x] = make_cuFloatComplex(blockIdx.x, 1);
    cooperative_groups::this_grid().sync();
    data[gridDim.x + blockIdx.x] = data[gridDim.x - 1 - blockIdx.x];
}
"""


def test_a_grid_can_synchronise(client):
    turn = kernel(GRID_SYNC, "turn", enable_cooperative_groups=True, translate_cucomplex=True, **TARGET)
    ran()
    data = cupy.zeros(64, cupy.complex64)
    turn((32,), (1,), (data,))
    np.testing.assert_array_equal(data[32:].get(), np.arange(32)[::-1] + 1j)


def test_the_protocols_options_still_serve(client):
    made = kernel(
        'extern "C" __global__ void k(float *x) { *x /= x[1]; }',
        "k",
        options={"ftz": True},
        format="ptx",
        **TARGET,
    )
    assert b"div.rn.ftz" in made.artifact.data


def test_what_cannot_be_done_is_named(client):
    source = "__global__ void nothing() {}"
    with pytest.raises(coop.RequestError, match="nothing that stands for 'Xcompiler'"):
        kernel(source, "nothing", options=("-Xcompiler=-fPIC",), **TARGET)
    with pytest.raises(coop.CompileError, match='"something" is undefined'):
        kernel(source, "something", **TARGET)
    with pytest.raises(coop.RequestError, match='no kernel is called "something"; the artifact has nothing'):
        module(source, **TARGET).get_function("something").compile()


def test_each_header_gets_its_own_neighbour_in_any_encoding(client, tmp_path):
    files = {
        "inc/a/one.h": b'#include "config.h"',
        "inc/b/two.h": b'// caf\xe9\n#include "config.h"',
        "inc/a/config.h": b"#define A 7000",
        "inc/b/config.h": b"#define B 20",
        "inc/near.h": b"#define C 4",
        "src/near.h": b"#define C 3",
        "src/k.cu": b'/* \xa9 */ #include "a/one.h"\n#include <b/two.h>\n#include "near.h"\n'
        b"__global__ void k(int *x) { *x = A + B + C; }",
    }
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    how = {"options": [f"-I{tmp_path}/inc"], "format": "ptx", **TARGET}
    assert b"7023" in kernel(coop.Input.read(tmp_path / "src/k.cu"), "k", **how).artifact.data
    text = (tmp_path / "src/k.cu").read_text(encoding="utf-8", errors="surrogateescape")
    assert b"7024" in kernel(text, "k", **how).artifact.data
    assert b"7024" in coop.link(text, include_dirs=tmp_path / "inc", format="ptx", **TARGET).data


def test_a_program_asks_for_what_release_0_2_packed_for_it(start_daemon, monkeypatch):
    fixtures = ROOT / "tests/fixtures/release-0.2"
    packed = start_daemon("--toolkit", "none", "--pack", fixtures / "pack")
    monkeypatch.setattr("coopclient._client._default", coop.Client(packed.endpoint))
    source, flags = (fixtures / "kernel.cu").read_text(), [f"-I{fixtures}/include"]
    made = kernel(source, "k", options=flags, arch="sm_90", format="ptx", linker=None).artifact
    assert made.cache == "pack" and b"7003" in made.data
