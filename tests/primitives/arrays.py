"""NumPy's arrays for the kernels that machine.py runs: hard data for them, and exact comparisons."""

import ml_dtypes
import numpy as np
from numpy.testing import assert_array_equal
from primitives.kernels import UNTOUCHED, size_of

FLOATS = ("float16", "bfloat16", "float32", "float64")
DEPENDS_ON_JUNK = "a result depends on shared memory that was never written"


def bits_of(array):
    return np.ascontiguousarray(array).view(f"u{array.itemsize}")


def is_float(dtype):
    return "float" in np.dtype(dtype).name


def untouched(dtype, count):
    """What Program.run puts in an output beforehand."""
    return np.full(count, UNTOUCHED, f"u{np.dtype(dtype).itemsize}").view(dtype)


def assert_same(got, wanted, case=""):
    """Bit for bit, but any NaN may stand for another."""
    wanted = np.broadcast_to(np.asarray(wanted).astype(got.dtype), got.shape)
    if is_float(got.dtype):
        assert_array_equal(got.astype(np.float64), wanted.astype(np.float64), str(case))
        got, wanted = (bits_of(each[got == got]) for each in (got, wanted))
    assert_array_equal(got, wanted, str(case))


def eighths(generator, dtype, shape):
    """Floats whose sums are exact in float32, however they are grouped, though not in a half. Or integers."""
    return (generator.integers(-120, 121, shape) / (8 if is_float(dtype) else 1)).astype(dtype)


def extremes(dtype):
    if not is_float(dtype):
        return np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1], dtype)
    limits = ml_dtypes.finfo(dtype)
    sizes = np.array(
        [0, np.inf, np.nan, limits.max, limits.smallest_subnormal, limits.smallest_normal], dtype
    )
    return np.concatenate([sizes, -sizes])


def sprinkled(generator, array, values, share=0.2):
    """With about that share of its items replaced by some of these."""
    others = generator.choice(np.asarray(values).astype(array.dtype), array.shape)
    return np.where(generator.random(array.shape) < share, others, array)


def any_bits(generator, dtype, count):
    return np.frombuffer(generator.bytes(count * np.dtype(dtype).itemsize), dtype).copy()


class Output:
    """Indexing gives an array. A slot that is unspecified may hold junk, so only those asked for must not."""

    def __init__(self, values, dtype):
        self.values, self.dtype = np.array(values, object), dtype

    def __getitem__(self, places):
        values, size = self.values[places].tolist(), size_of(self.dtype)
        assert None not in values, DEPENDS_ON_JUNK
        return np.array([value % 256**size for value in values], f"u{size}").view(self.dtype)


def run(program, index, block_dim=None, **inputs):
    """As Program.run, for arrays. It leaves out inputs that the primitive does not take."""
    dtypes = {param["name"]: param["dtype"] for param in program.primitives[index]["params"]}
    given = {
        name: bits_of(value).tolist() if isinstance(value, np.ndarray) else value
        for name, value in inputs.items()
        if name in dtypes
    }
    found = program.run(index, block_dim, **given)
    return {name: Output(values, dtypes[name]) for name, values in found.items()}


def groups_of(primitive):
    """The count of groups that a launch has, and of threads in each."""
    request = primitive["request"]
    block = int(np.prod(request["block_dim"]))
    if request["group"] == "cluster":
        return 1, block * int(np.prod(request["cluster_dim"]))
    sizes = {"block": block, "thread": 1, "warps": 32 * (request.get("warps_per_group") or 0)}
    threads = sizes.get(request["group"]) or request["warp_width"]
    return block // threads, threads


class Tiles:
    """How the items and the threads of a program's launch fall into groups."""

    def __init__(self, program):
        groups, threads = groups_of(program.primitives[0])
        self.size = threads * program.primitives[0]["request"]["items_per_thread"]
        self.items = groups * self.size
        self.starts, self.threads = range(0, self.items, self.size), threads

    def each(self, valid):
        """For each group, the slice of its valid items, and that of its threads."""
        for group, start in enumerate(self.starts):
            yield slice(start, start + valid), slice(group * self.threads, (group + 1) * self.threads)

    def ragged(self, generator):
        """A count of valid items that is neither the first nor all, and most likely ends within a thread."""
        return int(generator.integers(self.size // 2, self.size - 1))


def shape(threads, items, **group):
    return {"block_dim": threads, "items_per_thread": items} | group


def name_of(value):
    """For a test's id."""
    return "-".join(map(str, value.values())) if isinstance(value, dict) else str(value)
