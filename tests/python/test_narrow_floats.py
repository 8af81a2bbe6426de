"""Narrow floats: every bfloat16 and every code, against ml_dtypes, in hardware and without."""

import re

import coopclient as coop
import ml_dtypes
import numpy as np
import pytest
from frontends import HAS_GPU, STAND_IN, needs_gpu, ran
from gallery.cases import numba_gallery
from numpy.testing import assert_array_equal
from on_rows import OnRows, blank, on_gpu_or_in_torture, placed, refuses
from rows import in_cpp, narrow
from rows.models import unpacked

pytestmark = [pytest.mark.compiler_bound, pytest.mark.filterwarnings("ignore::RuntimeWarning")]


@needs_gpu
@pytest.mark.parametrize("name", narrow.NAMES)
@pytest.mark.parametrize("arch", ["native", "sm_80"])
@pytest.mark.parametrize(
    ("items", "dtype"), [(8, "float32"), (2, "float64"), (1, "float32"), (6, "bfloat16")]
)
def test_every_value_and_every_code(client, name, arch, items, dtype):
    """A newer GPU's driver compiles the PTX of sm_80, which has no such instruction."""
    request = narrow.request(name, items + (items == 1 and name == narrow.FLOAT4), dtype)
    linked = client.link([coop.Input("narrow.cu", narrow.SOURCE)], request, arch=arch, format="ptx")
    narrow.check(linked, name, request)


@pytest.mark.parametrize(
    ("arch", "name", "instructions"),
    [
        ("sm_80", "float8_e4m3fn", []),
        ("sm_89", "float8_e4m3fn", ["cvt.rn.f16x2.e4m3x2", "cvt.rn.satfinite.e4m3x2.f32"]),
        ("sm_90", "float8_e5m2", ["cvt.rn.satfinite.e5m2x2.f32"]),
        ("sm_100", narrow.FLOAT4, []),
        ("sm_100a", narrow.FLOAT4, ["cvt.rn.f16x2.e2m1x2", "cvt.rn.satfinite.e2m1x2.f32"]),
        ("sm_120f", "float8_e8m0fnu", ["cvt.rp.satfinite.ue8m0x2.f32"]),
    ],
)
def test_each_architecture_gets_the_instructions_that_it_has(client, arch, name, instructions):
    given = [coop.Input("narrow.cu", narrow.SOURCE)], narrow.request(name, 8, "float32")
    ptx = client.link(*given, arch=arch, format="ptx").data.decode()
    assert sorted(set(re.findall(r"cvt\.\S*e\dm\dx2[.\w]*", ptx))) == instructions
    assert client.link(*given, arch=arch).data.startswith(b"\x7fELF")


@pytest.mark.parametrize(("arch", "is_wide"), [("sm_90", False), ("sm_120", True)])
def test_blackwell_moves_an_aligned_tile_32_bytes_at_a_time(client, arch, is_wide):
    source = (
        "#include <coop.h>\n__global__ void k(float *a, float *b) { float x[8]; load(a, x); store(b, x); }"
    )
    request = {"primitives": [{"op": op, "symbol": op} for op in ("load", "store")], "dtype": "float32"}
    given = [coop.Input("k.cu", source)], request | {"block_dim": 128, "items_per_thread": 8, "aligned": True}
    ptx = client.link(*given, arch=arch, format="ptx").data.decode()
    assert re.findall(r"(\w+)\.global\.v8", ptx) == ["ld", "st"] * is_wide
    assert client.link(*given, arch=arch).data.startswith(b"\x7fELF")


@pytest.mark.parametrize(("arch", "has_it"), [("sm_100", False), ("sm_100f", True), ("sm_120a", False)])
def test_only_the_family_of_sm_100_reduces_floats_in_hardware(client, arch, has_it):
    given = client, "softmax", "float32", 4096, True
    assert (b"redux.sync.max.NaN.f32" in in_cpp.link(*given, arch=arch, format="ptx").data) == has_it
    assert in_cpp.link(*given, arch=arch).data.startswith(b"\x7fELF")


def round_trip(source, lengths, pairs, small, scales, back):
    row = coop.this_row(source, lengths)
    x = coop.load(row, source)
    coop.store(row, pairs, x, memory_dtype="float4_e2m1fn_x2")
    coop.store(row, small, x, memory_dtype="float8_e5m2")
    coop.store(row, scales, coop.reduce(row, abs(x), binary_op="max"), memory_dtype="float8_e8m0fnu")
    scale = coop.load(row, scales, memory_dtype="float8_e8m0fnu", per_row=True)
    coop.store(row, back, scale)


def widened(pairs, small, lengths, out):
    row = coop.this_row(out, lengths)
    x = coop.load(row, pairs, memory_dtype="float4_e2m1fn_x2")
    coop.store(row, out, x + coop.load(row, small, memory_dtype="float8_e5m2"))


@pytest.mark.parametrize(
    ("width", "offset", "layout"),
    [
        pytest.param(1001, 3, None, marks=pytest.mark.either_numba),
        *(
            pytest.param(*each, marks=on_gpu_or_in_torture)
            for each in [
                (1, 0, None),
                (32, 0, None),
                (777, 2, {"method": "streamed", "threads": 8, "items": 2}),
            ]
        ),
    ],
    ids=str,
)
def test_rows_of_any_length_leave_the_other_half_of_a_byte(dsl, width, offset, layout):
    random = np.random.default_rng(width)
    source, lengths = (
        placed(3 * random.standard_normal((70, width), np.float32), offset),
        random.integers(1, width + 1, 70),
    )
    pairs, small = (placed(blank(70, each, dtype=np.uint8), offset) for each in ((width + 1) // 2, width))
    is_inside, before = np.arange(width) < lengths[:, None], unpacked(pairs)
    OnRows(dsl, round_trip, layout)(
        source, lengths, pairs, small, blank(70, dtype=np.uint8), back := blank(70)
    )
    fours, eights = (
        source.astype(each).astype(np.float32) for each in (ml_dtypes.float4_e2m1fn, ml_dtypes.float8_e5m2)
    )
    before[:, :width][is_inside] = fours[is_inside]
    assert_array_equal(unpacked(pairs), before)
    assert_array_equal(back, 2 ** np.ceil(np.log2(abs(source * is_inside).max(1))))
    OnRows(dsl, widened, layout)(pairs, small, lengths, out := placed(blank(70, width), offset))
    assert_array_equal(out, np.where(is_inside, fours + eights, 77))


@pytest.mark.either_numba
def test_a_tile_of_float4_ends_with_its_array(numba):
    @numba.kernel
    def both(source, pairs, out):
        block = coop.this_block()
        coop.store(
            block, pairs, coop.load(block, source, items_per_thread=4), memory_dtype="float4_e2m1fn_x2"
        )
        block.sync()
        x = coop.load(
            block, pairs, items_per_thread=4, dtype=np.float32, memory_dtype="float4_e2m1fn_x2", oob_default=9
        )
        coop.store(block, out, x)

    source, pairs, out = np.linspace(-7, 7, 128, dtype=np.float32), blank(51, dtype=np.uint8), blank(128)
    numba.launch(both, 32, source, pairs, out)
    ran()
    assert_array_equal(out, [*source[:102].astype(ml_dtypes.float4_e2m1fn).astype(np.float32), *[9] * 26])


def test_float4_in_an_array_of_the_wrong_width_is_refused(dsl):
    arrays = (
        blank(4, 8),
        np.ones(4, np.int64),
        *[blank(4, 8, dtype=np.uint8)] * 2,
        blank(4, dtype=np.uint8),
        blank(4),
    )
    refuses(dsl, r"two items to a byte, so it must have \(4, 4\)", round_trip, *arrays)


@pytest.mark.either_numba
@pytest.mark.skipif(HAS_GPU, reason="it stands in for another GPU")
def test_numba_on_blackwell_gets_the_instruction_for_float4(numba, monkeypatch):
    monkeypatch.setattr(STAND_IN.device, "compute_capability", (10, 0))
    monkeypatch.setattr("coopclient._numba.jit.current_arch", lambda: "sm_100")
    kernel = numba_gallery(numba.name)["mxfp4"]
    linked = kernel.prepare(blank(9, 96), blank(9, 48, dtype=np.uint8), blank(9, dtype=np.uint8))
    assert [each["arch"] for each in linked.manifest["requests"]] == ["sm_100a"]
