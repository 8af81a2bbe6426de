"""A CuTe DSL kernel as a JAX function. It runs on XLA's stream, also under jax.jit."""

import cutlass
import jax
import numpy as np
from cutlass import cute
from cutlass.jax import cutlass_call

import coopclient as coop

coop.register("cutlass")


@cute.kernel
def softmax_kernel(source: cute.Tensor, out: cute.Tensor, n: cutlass.Constexpr):
    block, row, width = coop.this_block(), cute.arch.block_idx()[0], source.shape[1]
    x = coop.ThreadData(n, cutlass.Float32)
    coop.load(block, source[row, None], x, valid_items=width, oob_default=-np.inf)
    x.store(cute.exp(x.load() - coop.reduce(block, x, binary_op="max"), fastmath=True))
    x.store(x.load() * (1 / coop.sum(block, x)))
    coop.store(block, out[row, None], x, valid_items=width)


@cute.jit
def launch(stream, source: cute.Tensor, out: cute.Tensor):
    rows, width = source.shape
    softmax_kernel(source, out, -(-width // 128)).launch(grid=(rows, 1, 1), block=(128, 1, 1), stream=stream)


@jax.jit
def softmax(x):
    result = jax.ShapeDtypeStruct(x.shape, x.dtype)
    return cutlass_call(launch, output_shape_dtype=result, use_static_tensors=True)(x)


x = np.random.default_rng(1).normal(size=(64, 1000)).astype(np.float32)
np.testing.assert_allclose(softmax(x), np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)
print("equal to NumPy's")
