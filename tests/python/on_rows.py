"""Runs a kernel on rows alike on the three compilers, with NumPy's arrays however they lie."""

import inspect
import os
import tempfile
import textwrap
import zlib
from pathlib import Path

import coopclient as coop
import numpy as np
import pytest
from frontends import HAS_GPU, ran
from support.daemon import TORTURE

on_gpu_or_in_torture = pytest.mark.skipif(not (HAS_GPU or TORTURE), reason="needs a GPU, or `make torture`")

FILL = 0xA5
_FOLDER = tempfile.TemporaryDirectory()


def floats(*shape, dtype=np.float32):
    """Small whole numbers, so that no grouping of a sum rounds."""
    return np.random.default_rng(shape).integers(-8, 9, shape).astype(dtype)


def blank(*shape, dtype=np.float32):
    return np.full(shape, 77, dtype)


def hard_rows(width, dtype):
    """Rows that are hard to select from: with ties, in order, with few numbers, and of arbitrary bits."""
    random, dtype = np.random.default_rng(width), np.dtype(dtype)
    bits = random.integers(0, 2 if dtype.kind == "b" else 256, (2, width * dtype.itemsize), np.uint8).view(
        dtype
    )
    normal = (
        (random.standard_normal(width) * 30)
        .astype(np.float64 if dtype.kind == "f" else np.int64)
        .astype(dtype)
    )
    if dtype.kind == "f":
        ends = np.array(
            [-np.inf, np.inf, np.nan, -np.nan, 0.0, -0.0, np.finfo(dtype).smallest_subnormal], dtype
        )
    else:
        ends = np.array(
            [0, 1] * 4 if dtype.kind == "b" else [np.iinfo(dtype).min, np.iinfo(dtype).max, 0] * 3, dtype
        )
    return np.stack(
        [
            *(normal, np.sort(normal), np.sort(normal)[::-1], *bits, np.sort(bits[0])),
            *(np.full(width, each) for each in ends[:3]),
            *(np.where(random.random(width) < 0.01, normal, each) for each in ends[:2]),
            *(random.choice(each, width) for each in (ends, ends[4:6], normal[:3])),
        ]
    )


def placed(values, offset=0, pitch=None, step=1):
    """The same values in a larger buffer: `offset` items past a boundary, `pitch` from row to row."""
    *outer, width = values.shape
    pitch, count = pitch or width * step, int(np.prod(outer))
    buffer = np.full((64 + offset + count * pitch + 64) * values.itemsize, FILL, np.uint8).view(values.dtype)
    rows = buffer[64 + offset :][: count * pitch].reshape(*outer, pitch)[..., ::step][..., :width]
    rows[...] = values
    return rows


def _owner(array):
    return array if array.base is None else array.base


def _offset(array):
    return array.ctypes.data - _owner(array).ctypes.data if array.size else 0


class _Uploaded:
    """Whole buffers go, so that arrays keep their alignment, and what they share."""

    def __init__(self, arguments):
        import cupy

        if os.environ.get("COOP_TEST_SANITIZER"):
            cupy.cuda.set_allocator(None)  # a pool would hide where an array ends
        self._arrays = [each for each in arguments if isinstance(each, np.ndarray)]
        owners = {id(_owner(each)): _owner(each) for each in self._arrays}
        self._bytes = {key: each.ravel("K").view(np.uint8) for key, each in owners.items()}
        self._buffers = {key: cupy.asarray(each) for key, each in self._bytes.items()}
        self.arguments = [
            cupy.ndarray(
                each.shape, each.dtype, self._buffers[id(_owner(each))].data + _offset(each), each.strides
            )
            if isinstance(each, np.ndarray) and each.size
            else cupy.empty(each.shape, each.dtype)
            if isinstance(each, np.ndarray)
            else each
            for each in arguments
        ]

    def download(self):
        after = {key: each.get() for key, each in self._buffers.items()}
        for each in (each for each in self._arrays if each.size):
            each[...] = np.ndarray(
                each.shape, each.dtype, after[id(_owner(each))], _offset(each), each.strides
            )
        for key, each in self._bytes.items():
            assert np.array_equal(each, after[key]), "bytes outside an array have changed"


def _in_cute(dsl, function, has_sums):
    """The DSL rewrites branches and loops only where it finds its decorator in the source."""
    source = "@cute.kernel\n" + textwrap.dedent(inspect.getsource(function))
    source = source.replace("):\n", ", workspace):\n", 1) if has_sums else source
    closed = inspect.getclosurevars(function).nonlocals
    path, names = (
        Path(_FOLDER.name, f"{zlib.crc32(source.encode())}.py"),
        dict(function.__globals__, cute=dsl.cute, **closed),
    )
    path.write_text(source)
    exec(compile(source, path, "exec"), names)
    return names[function.__name__]


class OnRows:
    """A call runs the function, and skips the test once it is compiled if there is no GPU."""

    def __init__(self, dsl, function, layout=None, has_sums=False):
        self._dsl, self._layout, self._is_cute = dsl, layout, dsl.name == "cutlass"
        self._workspace = [blank(2**22, dtype=np.uint8)] * (has_sums and self._is_cute)
        self.kernel = (
            _in_cute(dsl, function, has_sums) if self._is_cute else dsl.kernel(function, row_layout=layout)
        )

    def build(self, *arguments, row_length=None):
        if not self._is_cute:
            return self.kernel.prepare(*arguments)
        cute, kernel, layout, count = self._dsl.cute, self.kernel, self._layout, len(arguments)

        @cute.jit
        def launch(given):
            workspace = (*given, None)[count]
            coop.launch_rows(
                kernel, *given[:count], row_layout=layout, row_length=row_length, workspace=workspace
            )

        options = "" if HAS_GPU else "--gpu-arch sm_90"
        return cute.compile(
            launch, tuple(map(self._described, (*arguments, *self._workspace))), options=options
        )

    def _described(self, given):
        if not isinstance(given, np.ndarray):
            return self._dsl.argument(given) if isinstance(given, int | float) else given
        kind = self._dsl.argument(np.zeros(1, given.dtype)).element_type
        strides = tuple(step // given.itemsize for step in given.strides)
        alignment = given.itemsize if _offset(given) % 16 else 16
        return self._dsl.cute.runtime.make_fake_tensor(kind, given.shape, strides, assumed_align=alignment)

    def __call__(self, *arguments):
        if not HAS_GPU:
            self.build(*arguments)
            ran()
        uploaded = _Uploaded((*arguments, *self._workspace))
        if self._is_cute:
            convert = self._dsl.cute.runtime.from_dlpack
            given = [convert(x) if hasattr(x, "shape") else self._described(x) for x in uploaded.arguments]
            self.build(*arguments)(tuple(given))
        else:
            self.kernel(*uploaded.arguments)
        uploaded.download()

    def takes(self, width):
        """The CuTe DSL has no empty tensors."""
        return width > 0 or not self._is_cute


def refuses(dsl, message, function, *arguments):
    with pytest.raises(Exception, match=message):
        OnRows(dsl, function).build(*arguments)
