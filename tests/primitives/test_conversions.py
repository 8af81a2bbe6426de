"""Converting loads and stores, and `elementwise`, on the real linked code. See machine.py for its limits."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from primitives.arrays import FLOATS, any_bits, assert_same, bits_of, extremes, is_float, run, shape
from primitives.kernels import Program

pytestmark = [pytest.mark.compiler_bound, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

THREADS, ITEMS = 64, 4
TILE = THREADS * ITEMS


def nearest(number, dtype):
    """Of a Python number. NumPy's casts may round twice, so this tries the neighbours of what they give."""
    guess = np.array([abs(number)], np.float64).astype(dtype)
    if number == 0 or not math.isfinite(number):
        return number
    beyond = Fraction(2) ** ml_dtypes.finfo(dtype).maxexp  # what an infinity counts as
    codes = [code for code in range(int(bits_of(guess)[0]) - 1, int(bits_of(guess)[0]) + 2) if code >= 0]
    values = np.array(codes, bits_of(guess).dtype).view(dtype).astype(np.float64).tolist()
    distances = [
        (abs((beyond if value == math.inf else Fraction(value)) - abs(Fraction(number))), code % 2, value)
        for code, value in zip(codes, values, strict=True)
        if value == value
    ]
    return math.copysign(min(distances)[-1], number)


def converted(values, dtype):
    """As docs/primitives.md says of a `memory_dtype`."""
    numbers = (values.astype(np.float64) if is_float(values.dtype) else values).tolist()
    if is_float(dtype):
        return np.array([nearest(number, dtype) for number in numbers], np.float64).astype(dtype)
    if dtype == "bool":
        return np.array([number != 0 for number in numbers])
    least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
    return np.array([int(max(least, min(each, greatest))) if each == each else 0 for each in numbers], dtype)


def beside(values):
    """These, and the next of their dtype on each side."""
    return np.concatenate([bits_of(values) + step - 1 for step in range(3)]).view(values.dtype)


def hard_to_convert(generator, dtype, to):
    """The limits of both dtypes, ties between two of the target's numbers, and what lies just off those."""
    if is_float(to):
        low = generator.normal(size=30) * 2.0 ** generator.integers(-26 if is_float(dtype) else 9, 62, 30)
        low = np.concatenate([low, generator.normal(size=15) * 3000, extremes(to)[4:6]]).astype(to)
        high = (bits_of(low) + 1).view(to)
        limits = ml_dtypes.finfo(to)
        edges = [float(limits.max) * (1 + float(limits.eps) / 4), float(limits.smallest_subnormal) / 2]
        edges = np.array([*edges, *(low.astype(np.float64) + high.astype(np.float64)) / 2])
    else:
        edges = np.array(
            [*extremes("uint8" if to == "bool" else to).tolist(), -1, 0.5, -0.5, 2.5, 3.5], float
        )
    values = np.concatenate([extremes(dtype), beside(converted(edges, dtype))])
    return np.concatenate([values, any_bits(generator, dtype, TILE - len(values))])


@pytest.mark.parametrize(
    ("arch", "pairs"),
    [
        ("sm_90", [("float32", "float16"), ("float32", "bfloat16"), ("float64", "float32")]),
        ("sm_90", [("float64", "float16"), ("float64", "bfloat16"), ("float16", "bfloat16")]),
        ("sm_90", [("float32", "int8"), ("float32", "uint64"), ("float64", "int32"), ("bfloat16", "int64")]),
        ("sm_75", [("float32", "bfloat16"), ("float64", "bfloat16"), ("float16", "uint16")]),
        *(
            pytest.param(arch, [(dtype, other) for other in others], marks=pytest.mark.thorough)
            for others in (FLOATS, ("int8", "uint8", "int16", "int32", "uint32", "int64", "uint64"))
            for dtype in FLOATS
            for arch in ("sm_75", "sm_90")
        ),
    ],
    ids=lambda each: each if isinstance(each, str) else "-".join(each[0]),
)
def test_a_float_narrows_once_and_an_integer_saturates(daemon, arch, pairs):
    primitives = [
        {"op": op, "dtype": dtype, "memory_dtype": stored, "with": ["valid_items", "offset"]}
        for dtype, stored in pairs
        for op in ("load", "store")
    ]
    program = Program(daemon, shape(THREADS, ITEMS, arch=arch) | {"primitives": primitives})
    generator, valid = np.random.default_rng(5), TILE - 3
    for index, (dtype, stored) in enumerate(pairs):
        items, memory = hard_to_convert(generator, dtype, stored), hard_to_convert(generator, stored, dtype)
        for offset in (0, 1):
            source = np.concatenate([memory[:offset], memory[:valid]])
            controls = {"items": items, "valid_items": valid, "offset": offset}
            loaded = run(program, 2 * index, source=source.tobytes(), **controls)["items"][:]
            assert_same(
                loaded, np.concatenate([converted(memory[:valid], dtype), items[valid:]]), pairs[index]
            )
            written = run(program, 2 * index + 1, destination=source.tobytes(), **controls)["destination"][:]
            assert_same(
                written, np.concatenate([memory[:offset], converted(items[:valid], stored)]), pairs[index]
            )


def narrowed(values, name):
    """The codes that "Narrow floats" in docs/primitives.md gives for float32 values."""
    if name == "float8_e8m0fnu":
        powers = np.ceil(np.log2(np.clip(abs(values.astype(np.float64)), 2.0**-127, 2.0**127)))
        return np.where(np.isnan(values), 255, powers + 127).astype(np.uint8)
    greatest = {"float8_e4m3fn": 448, "float4_e2m1fn": 6}.get(name, np.inf)
    codes = bits_of(np.clip(values, -greatest, greatest).astype(name))
    return np.where(np.isnan(values), 7 if name == "float4_e2m1fn" else 0x7F, codes).astype(np.uint8)


@pytest.mark.parametrize("arch", ["sm_80", "sm_90", "sm_100f"])
def test_narrow_floats_have_the_same_bits_with_and_without_an_instruction(daemon, arch):
    names = ["float8_e4m3fn", "float8_e5m2", "float8_e8m0fnu", "float4_e2m1fn_x2"]
    primitives = [{"op": op, "memory_dtype": name} for name in names for op in ("load", "store")]
    program = Program(daemon, shape(256, ITEMS, arch=arch) | {"dtype": "float32", "primitives": primitives})
    for index, name in enumerate(each.removesuffix("_x2") for each in names):
        in_pairs = name == "float4_e2m1fn"
        codes = np.resize(np.arange(16 if in_pairs else 256, dtype=np.uint8), 256 * ITEMS)
        values = codes.view(name).astype(np.float32)
        ties = np.unique(values[:-1] / 2 + values[1:] / 2)
        items = np.resize(np.concatenate([extremes("float32"), beside(ties), np.unique(values)]), len(codes))
        memory, wanted = (
            (each[::2] | each[1::2] << 4 if in_pairs else each).tobytes()
            for each in (codes, narrowed(items, name))
        )
        assert_same(run(program, 2 * index, source=memory)["items"][:], values, name)
        stored = program.run(2 * index + 1, destination=memory, items=bits_of(items).tolist())
        assert bytes(stored["destination"]) == wanted, name


def elementwise(daemon, dtype, functions):
    operands = {1: [], 2: ["b"]}
    primitives = [
        {"op": "elementwise", "function": name, "with": operands[ufunc.nin]}
        for name, ufunc in functions.items()
    ]
    return Program(daemon, shape(TILE, 1, group="thread") | {"dtype": dtype, "primitives": primitives})


def operands_of(dtype):
    """Every pair of extremes, and then ordinary numbers."""
    generator, edges = np.random.default_rng(6), extremes(dtype)
    return [
        np.concatenate([each.ravel(), (9 * generator.normal(size=TILE - each.size)).astype(dtype)])
        for each in np.meshgrid(edges, edges)
    ]


@pytest.mark.parametrize("dtype", FLOATS)
def test_arithmetic_rounds_as_numpys(daemon, dtype):
    names = ["add", "subtract", "multiply", "divide", "sqrt", "negative", "absolute", "less", "not_equal"]
    functions = {name: getattr(np, name) for name in names}
    program, (a, b) = elementwise(daemon, dtype, functions), operands_of(dtype)
    for index, (name, ufunc) in enumerate(functions.items()):
        assert_same(
            run(program, index, (TILE, 1, 1), a=a, b=b)["results"][:], ufunc(*(a, b)[: ufunc.nin]), name
        )


def test_functions_of_float32_are_as_near_as_promised(daemon):
    """The machine approximates better than a GPU does, so this sees only the error that the code adds."""
    functions = {"exp": np.exp, "log": np.log, "tanh": np.tanh, "rsqrt": np.sqrt, "divide_by": np.divide}
    program, (a, b) = elementwise(daemon, "float32", functions), operands_of("float32")
    wide = a.astype(np.float64), b.astype(np.float64)
    for index, (name, ufunc) in enumerate(functions.items()):
        exact = 1 / np.sqrt(wide[0]) if name == "rsqrt" else ufunc(*wide[: ufunc.nin])
        got, rounded = run(program, index, (TILE, 1, 1), a=a, b=b)["results"][:], exact.astype(np.float32)
        places = {"exp": 6 + 1.5 * abs(wide[0]), "divide_by": 1}.get(name, 2)
        is_near = abs(got - exact) <= places * np.spacing(abs(rounded)).astype(np.float64)
        assert_same(got[~is_near], rounded[~is_near], name)
