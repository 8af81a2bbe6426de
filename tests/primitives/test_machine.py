"""The interpreter itself: its arithmetic against the host's, and the faults that it must notice."""

import contextlib
import ctypes
import itertools
import platform

import numpy as np
import pytest
from primitives.arrays import any_bits, assert_same, bits_of, extremes
from primitives.instructions import decoder_of
from primitives.isa.table import FaultError
from primitives.machine import Machine, outcomes

# No daemon takes part, so the sanitizers would have nothing to look at.
pytestmark = [pytest.mark.compiler_bound, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

DTYPES = {"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64"}
LIBM = ctypes.CDLL("libm.so.6")


def result_of(opcode, *sources):
    registers = {f"%r{i}": bits for i, bits in enumerate(sources)}
    decoder_of(opcode)("%result", *registers)(registers, None)
    return registers["%result"]


def on_arrays(opcode, dtype, *arrays):
    size = np.dtype(dtype).itemsize
    rows = zip(*(bits_of(each).tolist() for each in arrays), strict=True)
    return np.array([result_of(opcode, *row) % 256**size for row in rows], f"u{size}").view(dtype)


def operands(dtype, count):
    """Every combination of extremes, then any bits, then numbers of like size."""
    generator = np.random.default_rng(count)
    return [
        np.concatenate(
            [each.ravel(), any_bits(generator, dtype, 500), generator.normal(size=500).astype(dtype)]
        )
        for each in np.meshgrid(*[extremes(dtype)] * count)
    ]


@contextlib.contextmanager
def host_rounding(mode):
    codes = {"x86_64": (0, 0x400, 0x800, 0xC00), "aarch64": (0, 0x800000, 0x400000, 0xC00000)}
    assert LIBM.fesetround(codes[platform.machine()][["rn", "rm", "rp", "rz"].index(mode)]) == 0
    try:
        yield
    finally:
        LIBM.fesetround(0)


@pytest.mark.parametrize("mode", ["rn", "rz", "rm", "rp"])
@pytest.mark.parametrize("kind", ["f32", "f64"])
def test_each_rounding_is_the_hosts(kind, mode):
    dtype, c_type = DTYPES[kind], {"f32": ctypes.c_float, "f64": ctypes.c_double}[kind]
    fma = ctypes.CFUNCTYPE(*[c_type] * 4)(("fmaf" if kind == "f32" else "fma", LIBM))
    a, b, c = operands(dtype, 3)
    c[-200:] = -a[-200:] * b[-200:]  # only what the product's rounding loses is left
    # Rounding this to float64 first would make it a tie.
    a[-1], b[-1], c[-1] = 1 + 2.0**-12, 1 + 2.0**-12, 2.0**-80
    wide, whole = operands("float64", 1)[0], any_bits(np.random.default_rng(1), "int64", 500)
    with host_rounding(mode):
        cases = [
            (f"add.{mode}.{kind}", (a, b), a + b),
            (f"sub.{mode}.{kind}", (a, b), a - b),
            (f"mul.{mode}.{kind}", (a, b), a * b),
            (f"fma.{mode}.{kind}", (a, b, c), list(map(fma, a.tolist(), b.tolist(), c.tolist()))),
            (f"cvt.{mode}.f32.f64", (wide,), wide.astype(np.float32)),
            (f"cvt.{mode}.{kind}.s64", (whole,), whole.astype(dtype)),
        ]
    for opcode, sources, wanted in cases:
        assert_same(on_arrays(opcode, DTYPES[opcode.split(".")[2]], *sources), wanted, opcode)


@pytest.mark.parametrize("kind", DTYPES)
def test_floats_compare_and_convert_as_numpys(kind):
    dtype = DTYPES[kind]
    (a, b), (single,) = operands(dtype, 2), operands("float32", 1)
    cases = [
        (f"mul.{kind}", (a, b), a * b),
        (f"cvt.f64.{kind}", (a,), a.astype(np.float64)),
        (f"cvt.rn.{kind}.f32", (single,), single.astype(dtype)),
        (f"cvt.rni.{kind}.{kind}", (a,), np.rint(a)),
        (f"setp.lt.{kind}", (a, b), a < b),
        (f"setp.ne.{kind}", (a, b), (a < b) | (a > b)),
        (f"setp.geu.{kind}", (a, b), ~(a < b)),
        (f"setp.nan.{kind}", (a, b), np.isnan(a) | np.isnan(b)),
    ]
    for opcode, sources, wanted in cases:
        assert_same(on_arrays(opcode, wanted.dtype, *sources), wanted, opcode)


NAN, ONE, MINUS_ZERO = 0x7FFFFFFF, 0x3F800000, 0x80000000


@pytest.mark.parametrize(
    ("opcode", "sources", "wanted"),
    [
        ("min.f32", (0, MINUS_ZERO), MINUS_ZERO),
        ("max.f32", (MINUS_ZERO, 0), 0),
        ("max.f32", (NAN, ONE), ONE),
        ("max.NaN.f32", (ONE, 0xFFC00000), NAN),
        ("add.ftz.f32", (1, 1), 0),
        ("ex2.approx.ftz.f32", (0xC3000000,), 0),
        ("ex2.approx.f32", (0xC3000000,), 1 << 21),
        ("rsqrt.approx.f32", (MINUS_ZERO,), 0xFF800000),
        ("div.approx.f32", (ONE, 0x7F000000), 0),
        ("div.approx.f32", (ONE, 0x40000000), 0x3F000000),
        ("cvt.sat.f32.f32", (NAN,), 0),
        ("cvt.sat.f32.f32", (0x40000000,), ONE),
        ("cvt.rzi.s32.f32", (NAN,), 0),
        ("cvt.rzi.s32.f64", (2**63 - 1,), 2**31),
        ("cvt.rzi.u32.f32", (0x7F800000,), 2**32 - 1),
        ("cvt.rn.f16x2.f32", (ONE, MINUS_ZERO), 0x3C008000),
        ("mul.hi.s32", (-1, 2), 2**32 - 1),
        ("mul.hi.u32", (-1, 2), 1),
        ("setp.hi.u32", (-1, 2), 1),
        ("shr.s32", (2**31, 99), 2**32 - 1),
        ("bfind.u32", (0,), 2**32 - 1),
        ("bfind.shiftamt.u32", (5,), 29),
        ("clz.b32", (2**32 + 1,), 31),
        ("brev.b32", (6,), 0x60000000),
        ("bfe.s32", (0xF0, 4, 4), 2**32 - 1),
        ("bmsk.clamp.b32", (4, 3), 0x70),
        ("prmt.b32", (0x33221180, 0x77665544, 0x8740), 0xFF774480),
        ("lop3.b32", (0xF0, 0xCC, 0xAA, 0x6A), 0x6A),
        ("dp4a.s32.u32", (0xFF02, 0x0304, 1), 6),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_corner_is_as_the_isa_says(opcode, sources, wanted):
    assert result_of(opcode, *sources) % 2**32 == wanted


def module(body):
    """Its kernel stores %r0 of each thread. %r1 is the thread's rank, and %r2 its word of shared memory."""
    return f""".shared .align 4 .b8 words[256];
.entry k(.param .u64 k_param_0)
{{
    .reg .b32 %r<9>; .reg .b64 %rd<3>; .reg .pred %p<2>;
    ld.param.u64 %rd0, [k_param_0]; mov.u32 %r1, %tid.x; mad.wide.u32 %rd1, %r1, 4, %rd0;
    mad.lo.u32 %r2, %r1, 4, words;
    {body}
    st.global.u32 [%rd1], %r0;
}}"""


def results_of(body, in_step=False):
    """For each junk. The array holds 100, 101 and so on beforehand."""

    def run(machine):
        out = machine.allocate(np.arange(100, 164, dtype=np.uint32).tobytes())
        machine.launch(out.start)
        return np.frombuffer(machine.memory[out], np.uint32).tolist()

    return outcomes(run, module(body), "k", (64, 1, 1), 0, in_step)


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("sin.approx.f32 %r0, %r1;", "instruction is not known"),
        ("add.sat.s32 %r0, %r1, %r1;", "instruction is not known"),
        ("call.uni helper;", "instruction is not known"),
        ("mov.u32 %r0, %clock;", "%clock is not known"),
        ("ld.global.u32 %r0, [%rd1+4];", "outside every array.*thread 63"),
        ("st.global.u8 [%rd1+-1], %r1;", "outside every array.*thread 0"),
        ("st.shared.u32 [%r2+4], %r1;", "outside every array"),
        ("ld.global.v2.u32 {%r0, %r3}, [%rd1];", "misaligned"),
        ("bar.warp.sync 1;", "missing from its own mask"),
        ("and.b32 %r3, %r1, 1; bar.sync %r3;", "deadlock"),
        ("bar.sync 1, 96;", "deadlock"),
    ],
)
def test_what_is_unknown_or_undefined_is_a_fault(body, fault):
    with pytest.raises(FaultError, match=fault):
        results_of(body)


@pytest.mark.parametrize(
    ("start", "wait", "finish", "wanted"),
    [
        (
            "st.shared.u32 [%r2], %r1; xor.b32 %r3, %r1, 32; mad.lo.u32 %r3, %r3, 4, words;",
            "bar.sync 0;",
            "ld.shared.u32 %r0, [%r3];",
            [*range(32, 64), *range(32)],
        ),
        (
            "cp.async.ca.shared.global [%r2], [%rd1], 4; cp.async.commit_group;",
            "cp.async.wait_group 0;",
            "ld.shared.u32 %r0, [%r2];",
            list(range(100, 164)),
        ),
    ],
    ids=["barrier", "copy"],
)
def test_a_missing_wait_makes_a_result_depend_on_junk(start, wait, finish, wanted):
    assert results_of(start + wait + finish) == [wanted]
    hasty = results_of(start + finish)
    assert len(hasty) > 1 and all(a != b for a, b in itertools.combinations(hasty, 2))


def test_a_register_of_an_inner_scope_hides_the_outer_one():
    body = "mov.u32 %r3, 1; { .reg .b32 %r3; mov.u32 %r3, 20; mov.u32 %r0, %r3; } add.u32 %r0, %r0, %r3;"
    assert results_of(body) == [[21] * 64]


def test_lanes_are_active_alone_or_with_all_that_come():
    body = "mov.u32 %r0, 0; setp.lt.u32 %p0, %r1, 36; @%p0 activemask.b32 %r0;"
    assert results_of(body) == [[1 << rank % 32 for rank in range(36)] + [0] * 28]
    assert results_of(body, in_step=True) == [[2**32 - 1] * 32 + [15] * 4 + [0] * 28]


def test_lanes_find_their_peers():
    body = """rem.u32 %r3, %r1, 3; match.any.sync.b32 %r4, %r3, -1;
        mov.u32 %r5, %lanemask_lt; and.b32 %r4, %r4, %r5; popc.b32 %r0, %r4;"""
    assert results_of(body) == [[rank % 32 // 3 for rank in range(64)]]


def test_a_block_that_has_left_has_no_shared_memory():
    body = "mapa.shared::cluster.u32 %r3, %r2, 0; ld.shared::cluster.u32 %r0, [%r3];"
    machine = Machine(module(body), "k", (64, 1, 1))
    with pytest.raises(FaultError, match=r"block that has left.*of block 1"):
        machine.launch(machine.allocate(bytes(256)).start, blocks=2, cluster=2)
