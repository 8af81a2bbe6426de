"""Kernels in C++ that narrow and widen an array, and what they must give."""

import ml_dtypes
import numpy as np
from numpy.testing import assert_array_equal
from rows.model_runs import Linked

FLOAT4 = "float4_e2m1fn_x2"
NAMES = ("float8_e4m3fn", "float8_e5m2", "float8_e8m0fnu", FLOAT4)
SOURCE = """
#include <coop.h>
template <class T, class... Others>
__device__ T *as_first(void (*)(const void *, T *, Others...), void *p) { return (T *)p; }
#define TILE alignas(16) char room[8 * COOP_ITEMS]; auto *x = as_first(widen, room); \\
    int first = blockIdx.x * 64 * COOP_ITEMS, valid = min(count - first, 64 * COOP_ITEMS)
extern "C" __global__ void narrowed(void *wide, void *codes, int count)
{
    TILE;
    load(as_first(widen, wide), x, valid, first);
    narrow(codes, x, valid, first);
}
extern "C" __global__ void widened(void *codes, void *wide, int count)
{
    TILE;
    widen(codes, x, valid, first);
    store(as_first(widen, wide), x, valid, first);
}
"""


def request(name, items, dtype):
    moves = [
        ("load", "load", None),
        ("store", "narrow", name),
        ("load", "widen", name),
        ("store", "store", None),
    ]
    primitives = [
        {"op": op, "symbol": symbol, "memory_dtype": stored, "with": ["valid_items", "offset"]}
        for op, symbol, stored in moves
    ]
    return {"primitives": primitives, "block_dim": 64, "items_per_thread": items, "dtype": dtype}


def _values(dtype):
    """Every bfloat16, so each tie and limit, and the dtype's own neighbours of each. Their count is odd."""
    every = np.arange(2**16, dtype=np.uint16).view(ml_dtypes.bfloat16).astype(dtype)
    return np.concatenate(
        [every, *(np.nextafter(every, np.array(end, dtype)) for end in (-np.inf, np.inf)), every[16300:16301]]
    )


def codes_of(values, name):
    """By ml_dtypes, but where CUDA's casts differ: at NaNs, at the top of e4m3, and in rounding a scale."""
    exact = values.astype(np.float64)
    if name == "float8_e8m0fnu":
        fraction, exponent = np.frexp(np.clip(abs(exact), 2.0**-127, 2.0**127))
        return np.where(np.isnan(exact), 255, exponent + 127 - (fraction == 0.5)).astype(np.uint8)
    # ml_dtypes would round a float64 twice, so that is first moved onto the odd float32 beside it.
    near = exact.astype(np.float32)
    towards = np.nextafter(near, np.where(exact > near, np.inf, -np.inf).astype(np.float32))
    near = np.where((near != exact) & (near.view(np.uint32) % 2 == 0), towards, near)
    near = np.clip(near, -448, 448) if name == "float8_e4m3fn" else near
    codes = near.astype(name.removesuffix("_x2")).view(np.uint8)
    return np.where(np.isnan(exact), 7 if name == FLOAT4 else 0x7F, codes).astype(np.uint8)


def check(linked, name, stated):
    def run(kernel, source, out, count):
        grid = -(-count // (64 * stated["items_per_thread"]))
        Linked(kernel, linked)[grid, 64](source.view(np.uint8), out.view(np.uint8), count)
        return out

    def paired(codes):
        return codes[::2] | codes[1::2] << 4 if name == FLOAT4 else codes

    values = _values(np.dtype(stated["dtype"]))
    wanted = paired(np.append(codes_of(values, name), np.uint8([13] * 5)))
    assert_array_equal(run("narrowed", values, np.full_like(wanted, wanted[-1]), len(values)), wanted)

    every = np.arange(256, dtype=np.uint8)
    codes = np.stack([every & 15, every >> 4], -1).ravel() if name == FLOAT4 else every
    wanted = codes.view(name.removesuffix("_x2")).astype(np.float64)
    got = run("widened", every, np.zeros(len(codes), values.dtype), len(codes)).astype(np.float64)
    assert_array_equal(got, wanted)
    assert_array_equal(np.signbit(got[wanted == 0]), np.signbit(wanted[wanted == 0]))
