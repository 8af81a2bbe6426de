"""A prefix sum in a CuTe DSL kernel. Without a GPU, set COOP_ARCH=sm_90 and CUTE_DSL_ARCH=sm_90."""

import os

import cutlass
from cutlass import cute

import coopclient as coop


@cute.kernel
def scan_tile(data: cute.Pointer):
    block = coop.this_block()
    items = coop.load(block, data, items_per_thread=4)
    coop.store(block, data, coop.inclusive_sum(block, items))


@cute.jit
def scan(data: cute.Pointer):
    scan_tile(data).launch(grid=(1, 1, 1), block=(128, 1, 1))


def pointer(address: int):
    return cute.runtime.make_ptr(cutlass.Int32, address, cute.AddressSpace.gmem)


compiled = cute.compile(scan, pointer(0))
print("compiled and linked")

if "COOP_ARCH" not in os.environ:
    import cupy

    data = cupy.asarray(range(512), dtype=cupy.int32)
    compiled(pointer(data.data.ptr))
    print("last:", data.get()[-1])
