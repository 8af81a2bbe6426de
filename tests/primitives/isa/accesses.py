"""Loads, stores, atomics and asynchronous copies. All threads see a store at once, so no fence is tested."""

import struct

from primitives.isa.floats import to_nearest
from primitives.isa.integers import FOLDS, mask_and_sign, on_numbers, width, wrap
from primitives.isa.spaces import BLOCK_WINDOW, LOCATORS, SPACES, WINDOW, in_global, in_shared
from primitives.isa.syntax import base_and_offset, elements
from primitives.isa.table import Table, assigning, require

TABLE = Table()
ORDER = r"(?:\.(?:weak|volatile|relaxed|acquire|release|acq_rel|sc|cta|cluster|gpu|sys))*"
SPACE = r"(?:\.(global|local|shared|shared::cta|shared::cluster))?"
CACHING = r"(?:\.(?:nc|ca|cg|cs|cv|lu|wb|wt))*"
KIND = r"([bsuf](?:8|16|32|64))"


def layout_of(kind, count=1):
    letter = {8: "b", 16: "h", 32: "i", 64: "q"}[width(kind)]
    return struct.Struct(f"<{count}{letter if kind[0] == 's' else letter.upper()}")


def locator(space, address):
    locate, (base, offset) = LOCATORS[space], base_and_offset(address)
    return lambda registers, thread: locate(thread, registers[base] + offset)


@TABLE.instruction(rf"ld\.param\.{KIND}")
def load_parameter(kind, target, address):
    return assigning(lambda bits: wrap(bits, kind), target, address.strip("[]"))


@TABLE.instruction(rf"ldu?{ORDER}{SPACE}{CACHING}(?:\.v[248])?\.{KIND}")
def load(space, kind, vector, address):
    names, locate = elements(vector), locator(space, address)
    layout = layout_of(kind, len(names))

    def run(registers, thread):
        memory, start = locate(registers, thread)
        registers.update(zip(names, layout.unpack(memory.read(start, layout.size)), strict=True))

    return run


@TABLE.instruction(rf"st{ORDER}{SPACE}{CACHING}(?:\.v[248])?\.{KIND}")
def store(space, kind, address, vector):
    names, locate, mask = elements(vector), locator(space, address), mask_and_sign(kind)[0]
    layout = layout_of("b" + kind[1:], len(names))

    def run(registers, thread):
        memory, start = locate(registers, thread)
        memory.write(start, layout.pack(*[registers[name] & mask for name in names]))

    return run


def atomic_update(name, kind):
    """A function of the old bits and the sources'."""
    if kind[0] == "f":
        require(name == "add", f"floats have no atomic {name}")
        return to_nearest(name, kind == "f32", kind)
    if name == "cas":
        return lambda old, expected, new: new if old == wrap(expected, kind) else old
    others = {"exch": lambda _, new: new, "inc": lambda old, last: old + 1 if old < last else 0}
    return on_numbers((FOLDS | others)[name], kind)


@TABLE.instruction(rf"(atom|red){ORDER}{SPACE}{ORDER}\.(add|min|max|and|or|xor|exch|inc|cas){ORDER}\.{KIND}")
def atomic(verb, space, name, kind, *operands):
    target, address, *sources = operands if verb == "atom" else ("_", *operands)
    update, locate = atomic_update(name, kind), locator(space, address)
    layout, mask = layout_of("b" + kind[1:]), mask_and_sign(kind)[0]

    def run(registers, thread):
        memory, start = locate(registers, thread)
        (old,) = layout.unpack(memory.read(start, layout.size))
        memory.write(start, layout.pack(update(old, *[registers[source] for source in sources]) & mask))
        registers[target] = old

    return run


@TABLE.function(r"cvta(\.to)?\.(global|shared|local)\.u64")
def convert_address(leaves_generic, space):
    window = SPACES.index(space) << WINDOW
    return lambda address: address - window if leaves_generic else address + window


@TABLE.function(r"mapa(?:\.shared::cluster\.u32|\.u64)")
def map_to_block():
    return lambda address, rank: address & ~(255 << BLOCK_WINDOW) | (rank & 255) + 1 << BLOCK_WINDOW


@TABLE.instruction(rf"prefetch\.global\.L[12]|membar\.(?:cta|gl|sys)|fence(?:\.mbarrier_init)?{ORDER}")
def without_effect(*_):
    return lambda *_: None


@TABLE.instruction(r"cp\.async\.c[ag]\.shared\.global")
def start_copy(destination, source, size):
    """It is made as late as can be, so that a missing wait shows."""
    (to, to_offset), (start, offset) = base_and_offset(destination), base_and_offset(source)

    def run(registers, thread):
        memory, first = in_global(thread, registers[start] + offset)
        shared, place = in_shared(thread, registers[to] + to_offset)
        count = registers[size]
        memory.check(first, count)
        shared.check(place, count)
        thread.copies[-1].append(lambda: shared.write(place, memory.read(first, count)))

    return run


@TABLE.instruction(r"cp\.async\.commit_group")
def commit_copies():
    return lambda _, thread: thread.copies.append([])


@TABLE.instruction(r"cp\.async\.wait_group")
def await_copies(may_remain):
    def run(registers, thread):
        while len(thread.copies) > 1 + registers[may_remain]:
            for copy in thread.copies.pop(0):
                copy()

    return run
