"""Kernels that are right for one `n` and trap for another. A trap ends its process's use of the GPU.

Run as a program with a compiler's name and a case's, this launches the case with both.
"""

import sys

import coopclient as coop
import frontends
import numpy as np

block = coop.this_block()


def ends(dsl):
    row = dsl.row

    @dsl.kernel
    def kernel(case, n, data, rows, state):
        items = coop.ThreadData(2, np.int32)
        items[0], items[1] = 1, 1
        if case == 0:
            coop.store(block, data, items, offset=900, valid_items=n)
        elif case == 1:
            coop.store(block, data, items, offset=n)
        elif case == 2:
            coop.store(block, data, coop.load(block, data, items, offset=n))
        elif case == 3:
            coop.store(block, row(rows, n), items, valid_items=10)
        elif case == 4:
            coop.store(coop.this_warp(), data, items, offset=n, valid_items=64)
        elif case == 5:
            data[0] = coop.grid_prefix(block, state, n, data[1])
        elif case == 6:
            for _ in range(n):
                data[0] = coop.grid_prefix(block, state, 0, data[1])
        elif case == 7:
            lengths, total = coop.ThreadData(1, np.uint32), coop.ThreadData(1)
            lengths[0] = 2**31 - 1 if block.rank() < 2 else n if block.rank() == 2 else 0
            coop.run_length_decode(
                block, data[0], lengths, decoded_items_per_thread=1, total_decoded_size=total
            )
            data[0] = total[0]

    return kernel


def explained(dsl):
    @dsl.kernel
    def kernel(case, n, data, rows, state):
        coop.store(block, data, case, offset=900, valid_items=n, checks="explain")

    return kernel


def threads(dsl):
    @dsl.kernel
    def kernel(case, n, data, rows, state):
        t = block.rank()
        if case == 0:
            if t < n:
                data[t] = coop.sum(block, data[t])
        elif case == 1:
            if t < n:
                data[t] = coop.sum(block.group_by(2), data[t])
        elif case == 2:
            if t < n:
                data[t] = coop.sum(coop.this_warp(), data[t])
        elif case == 3:
            data[t] = coop.sum(block, data[t], valid_items=128 if t < n else 5)

    return kernel


def returns(dsl):
    @dsl.kernel
    def kernel(case, n, data, rows, state):
        if block.rank() >= n:
            return
        data[0] = coop.sum(block, data[block.rank()])

    return kernel


# Each has its kernel, its number there, an `n` that is right, and one that traps.
CASES = {
    "valid_items past the end": (ends, 0, 100, 101),
    "explained": (explained, 0, 100, 101),
    "an offset past the end": (ends, 1, 1000, 1001),
    "a load past the end": (ends, 2, 744, 745),
    "a row past the end": (ends, 3, 2, 3),
    "a later warp's tile past the end": (ends, 4, 744, 745),
    "a tile past the state": (ends, 5, 0, 1000),
    "used state": (ends, 6, 1, 2),
    "a total that wraps": (ends, 7, 1, 2),
    "lanes skip a block's call": (threads, 0, 128, 100),
    "warps skip a block's call": (threads, 0, 128, 96),
    "a warp skips its group's call": (threads, 1, 64, 96),
    "lanes skip a warp's call": (threads, 2, 96, 100),
    "counts differ": (threads, 3, 128, 100),
    "lanes have returned": (returns, 0, 128, 100),
    "warps have returned": (returns, 0, 128, 64),
}
# What coopclient says of some of them, with default options.
REPORTS = {
    "valid_items past the end": "coop.store: valid_items, which destination must hold, "
    "is 101, and must be at most 100",
    "used state": "grid_prefix: the number of times that this tile of state was used before "
    "is 1, outside its range of 0 to 0",
}


def arrays():
    return (
        np.ones(1000, np.int32),
        np.zeros((3, 256), np.int32),
        np.zeros(coop.state_bytes(2, np.int32), np.uint8),
    )


def main(compiler, name):
    dsl = frontends.Cute() if compiler == "cutlass" else frontends.open_numba(compiler, setattr)
    make, case, right, wrong = CASES[name]
    kernel = make(dsl)
    dsl.launch(kernel, 128, case, right, *arrays())
    print("the right one ran", flush=True)
    dsl.launch(kernel, 128, case, wrong, *arrays())


if __name__ == "__main__":
    main(*sys.argv[1:])
