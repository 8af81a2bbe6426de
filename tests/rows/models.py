"""The gallery's kernels for inference and training: their arrays, and what NumPy says of their results.

A check is given the arrays as they were before the launch, and after it.
"""

from typing import NamedTuple

import ml_dtypes
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from rows import reference

SCALE, TEMPERATURE, P, SEED, BLOCK, ITEMS = 0.5, 0.7, 0.8, 5, 64, 16
FLOAT4_VALUES = np.arange(16, dtype=np.uint8).view(ml_dtypes.float4_e2m1fn).astype(np.float64)


class Array(NamedTuple):
    shape: tuple
    dtype: str
    holds: str = "nothing"  # or what it is filled with


class Job(NamedTuple):
    kernel: str
    dtype: str
    rows: int
    width: int
    k: int = 0
    data: str = "normal"  # of the first array

    def __str__(self):
        more = f" k={self.k}" * bool(self.k) + f" {self.data}" * (self.data != "normal")
        return f"{self.kernel} {self.dtype} {self.rows} x {self.width}{more}"

    @property
    def arrays(self):
        rows, width, dtype = self.rows, self.width, self.dtype
        first, other, out = (Array((rows, width), dtype, holds) for holds in (self.data, "normal", "nothing"))
        weights, floats, tokens = (
            Array((width,), dtype, "normal"),
            Array((rows,), "float32"),
            Array((rows,), "int64"),
        )
        narrow, most = Array((rows, width), "float8_e4m3fn"), rows + 256 * BLOCK
        return {
            "cross_entropy": [first, Array((rows,), "int64", "labels"), floats, out],
            "rms_norm_backward": [first, weights, other, out, Array((width,), dtype)],
            "add_rms_norm_float8": [first, other, weights, narrow, floats],
            "float8_by_groups": [first, narrow, floats],
            "mxfp4": [first, Array((rows, (width + 1) // 2), "uint8"), Array((rows,), "float8_e8m0fnu")],
            "top_k": [first, Array((rows, self.k), dtype), Array((rows, self.k), "int64")],
            "sample_top_k": [first, Array((rows,), "float32", "uniform"), tokens],
            "sample_top_p": [first, tokens],
            "align_experts": [
                Array((rows,), "int32", "labels"),
                *(Array((count,), "int32") for count in (most, most // BLOCK, 1)),
            ],
        }[self.kernel]

    def numbers(self, in_cpp=False):
        """The arguments after its arrays. In C++ a k is in the request, and the sizes come last."""
        k = [] if in_cpp else [self.k]
        own = {
            "cross_entropy": [SCALE],
            "rms_norm_backward": [reference.EPSILON],
            "add_rms_norm_float8": [reference.EPSILON],
            "top_k": k,
            "sample_top_k": [TEMPERATURE, *k, P],
            "sample_top_p": [TEMPERATURE, P, SEED],
            "align_experts": [BLOCK, self.rows if in_cpp else ITEMS],
        }.get(self.kernel, [])
        return [*own, *[self.rows, self.width] * (in_cpp and not self.tiles)]

    @property
    def tiles(self):
        """The grid, of the one that is not on rows."""
        return max(-(-self.rows // (256 * ITEMS)), 32) if self.kernel == "align_experts" else 0

    def check(self, before, after):
        given = [each.astype(np.float64) if each.dtype.kind not in "iu" else each for each in before]
        CHECKS[self.kernel](self, given, after)


def _assert_near(got, wanted, absolute=0.0):
    relative = max(float(ml_dtypes.finfo(got.dtype).eps), 2e-5)
    assert_allclose(got.astype(np.float64), wanted, relative, absolute)


def _cross_entropy(_, given, after):
    x, labels = given[:2]
    shares, counts = reference.softmax(x), labels >= 0
    is_label = np.arange(x.shape[1]) == labels[:, None]
    _assert_near(after[2], np.where(counts, -np.log((shares * is_label).sum(-1) + ~counts), 0), 1e-5)
    _assert_near(after[3], (shares - is_label) * counts[:, None] * SCALE, 1e-7)


def weight_gradients(x, out_gradients):
    return (out_gradients * reference.rms_norm(x, 1)).sum(0, dtype=np.float64)


def _rms_norm_backward(job, given, after):
    x, weights, dy = given[:3]
    size = np.sqrt((x * x).mean(-1, keepdims=True) + reference.EPSILON)
    wanted = dy * weights / size - x * (dy * weights * x).mean(-1, keepdims=True) / size**3
    _assert_near(after[3], wanted, 2e-5)
    if len(x) == job.rows:
        _assert_near(after[4], weight_gradients(x, dy), 1e-5 * job.rows**0.5)


def _assert_quantised(out, scales, wanted):
    """The last bits of a float32 may tip a value that is next to a tie."""
    assert_allclose(scales, np.maximum(abs(wanted).max(-1) / 448, 1e-12), 1e-5)
    exact = wanted / scales[:, None]
    nearest = [np.clip(exact * factor, -448, 448).astype(out.dtype) for factor in (1 - 1e-5, 1 + 1e-5)]
    assert ((out == nearest[0]) | (out == nearest[1])).all()


def _add_rms_norm_float8(_, given, after):
    total = given[0] + given[1]
    _assert_near(after[1], total, 1e-7)
    _assert_quantised(*after[3:], reference.rms_norm(total, given[2]))


def unpacked(pairs):
    """Float4, as float64."""
    return FLOAT4_VALUES[np.stack([pairs & 15, pairs >> 4], -1)].reshape(*pairs.shape[:-1], -1)


def _mxfp4(job, given, after):
    scales = 2.0 ** np.maximum(np.frexp(np.maximum(abs(given[0]).max(-1), 2.0**-126))[1] - 3, -127)
    assert_array_equal(after[2].astype(np.float64), scales)
    wanted = (given[0] / scales[:, None]).astype(np.float32).astype(ml_dtypes.float4_e2m1fn)
    assert_array_equal(unpacked(after[1])[:, : job.width], wanted.astype(np.float64))


def _top_k(job, given, after):
    for x, values, indices in zip(given[0], *after[1:], strict=True):
        wanted = reference.top_k(x, job.k)
        assert_array_equal(indices, wanted[1])
        assert_array_equal(values.astype(np.float64), wanted[0])


def nucleus(logits, k=0):
    """For each of a row's tokens, its share before any is cut, and the mass of those that come before it."""
    order = reference.top_k(logits, min(k or len(logits), len(logits)))[1]
    shares, before = np.zeros(len(logits)), np.full(len(logits), np.inf)
    shares[order] = reference.softmax(logits[order] / TEMPERATURE)
    before[order] = shares[order].cumsum() - shares[order]
    if not k:  # then equal tokens are in or out together
        before[order] = before[order][np.searchsorted(-logits[order], -logits[order])]
    return shares, before


def _sample_top_k(job, given, after):
    for logits, uniform, token in zip(*given[:2], after[2], strict=True):
        shares, before = nucleus(logits, job.k)
        least, most = (uniform * shares[before <= P + margin].sum() for margin in (-1e-5, 1e-5))
        assert before[token] - 1e-5 <= most and least <= before[token] + shares[token] + 1e-5


def _sample_top_p(_, given, after):
    for logits, token in zip(given[0], after[1], strict=True):
        assert token >= 0 and nucleus(logits)[1][token] <= P + 1e-5


def _align_experts(job, given, after):
    tokens, blocks = [], []
    for expert in range(256):
        own = np.flatnonzero(given[0] == expert)
        tokens += [*own, *[job.rows] * (-len(own) % BLOCK)]
        blocks += [expert] * -(-len(own) // BLOCK)
    assert after[3].tolist() == [len(tokens)]
    assert_array_equal(after[1], [*tokens, *given[1][len(tokens) :]])
    assert_array_equal(after[2], [*blocks, *given[2][len(blocks) :]])


CHECKS = {
    "cross_entropy": _cross_entropy,
    "rms_norm_backward": _rms_norm_backward,
    "add_rms_norm_float8": _add_rms_norm_float8,
    "float8_by_groups": lambda _, given, after: _assert_quantised(*after[1:], given[0]),
    "mxfp4": _mxfp4,
    "top_k": _top_k,
    "sample_top_k": _sample_top_k,
    "sample_top_p": _sample_top_p,
    "align_experts": _align_experts,
}
