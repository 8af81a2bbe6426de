"""Global, shared and local memory, and how an address finds its bytes.

A generic address has the number of its space above WINDOW. A shared address that `mapa` has made has its
block's rank in the cluster, plus one, above BLOCK_WINDOW.
"""

import bisect

from primitives.isa.table import ALL, FaultError, require

SPACES = ("global", "shared", "local")
WINDOW, BLOCK_WINDOW = 40, 24
GAP = 4096  # before each array, so that a stray access seldom lands in another


class Space:
    def __init__(self):
        self.bytes, self.starts, self.stops = bytearray(), [], []

    def allocate(self, contents, alignment=256, skew=0):
        """The array begins `skew` bytes after a multiple of `alignment`, which is not one of twice that."""
        self.bytes += bytes(GAP + (alignment - len(self.bytes)) % (2 * alignment) + skew)
        self.starts.append(len(self.bytes))
        self.bytes += contents
        self.stops.append(len(self.bytes))
        return slice(self.starts[-1], self.stops[-1])

    def check(self, start, size):
        array = bisect.bisect(self.starts, start) - 1
        if array < 0 or start + size > self.stops[array]:
            raise FaultError(f"an access of {size} bytes at {start:#x} is outside every array")
        if start % size:
            raise FaultError(f"an access of {size} bytes at {start:#x} is misaligned")

    def read(self, start, size):
        self.check(start, size)
        return self.bytes[start : start + size]

    def write(self, start, data):
        self.check(start, len(data))
        self.bytes[start : start + len(data)] = data


class Scratch(Space):
    """Memory that begins as junk, and notes whether any of that is read."""

    def __init__(self, junk):
        super().__init__()
        self.junk, self.written, self.junk_was_read = junk, bytearray(), False

    def reserve(self, size, alignment):
        start = self.allocate(bytes([self.junk]) * size, alignment).start
        self.written += bytes(len(self.bytes) - len(self.written))
        return start

    def read(self, start, size):
        if 0 in self.written[start : start + size]:
            self.junk_was_read = True
        return super().read(start, size)

    def write(self, start, data):
        super().write(start, data)
        self.written[start : start + len(data)] = b"\1" * len(data)


def in_global(thread, address):
    return thread.machine.global_memory, address & ALL


def in_local(thread, address):
    return thread.local, address & 0xFFFFFFFF


def in_shared(thread, address):
    return thread.block.shared, address & 0xFFFFFFFF


def in_cluster(thread, address):
    mapped, start = divmod(address & 0xFFFFFFFF, 1 << BLOCK_WINDOW)
    require(mapped <= len(thread.cluster.blocks), "an access is to a block outside the cluster")
    block = thread.cluster.blocks[mapped - 1] if mapped else thread.block
    require(block.threads & thread.cluster.live, "an access is to a block that has left")
    return block.shared, start


def in_generic(thread, address):
    space, start = divmod(address & ALL, 1 << WINDOW)
    require(space < len(SPACES), "an access is outside every array")
    return (in_global, in_cluster, in_local)[space](thread, start)


# By an opcode's name for the space. Each gives a Space and a place in it.
LOCATORS = {
    None: in_generic,
    "global": in_global,
    "local": in_local,
    "shared": in_shared,
    "shared::cta": in_shared,
    "shared::cluster": in_cluster,
}
