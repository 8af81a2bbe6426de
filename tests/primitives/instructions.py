"""What each PTX instruction does to one thread, for machine.py. Each is decoded once, into a function."""

import functools
import math
import operator
import re
import struct

JUNK = 0xA5A5A5A5A5A5A5A5
ALL = 2**64 - 1
COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


class TrapError(Exception):
    pass


@functools.cache
def literal(operand):
    if operand[:2] in ("0f", "0d"):
        return int(operand[2:], 16)
    return int(operand.rstrip("U"), 0) if operand[0] in "-0123456789" else JUNK


class Registers(dict):
    """By operand, so also literals and negated predicates. One that was never written holds junk."""

    def __missing__(self, operand):
        return ~self[operand[1:]] & 1 if operand[0] == "!" else literal(operand)


@functools.cache
def width(kind):
    return 1 if kind == "pred" else int(kind[1:])


@functools.cache
def mask_and_sign(kind):
    assert kind == "pred" or kind[0] in "sub", f"no {kind} arithmetic here"
    return (1 << width(kind)) - 1, (kind[0] == "s") << (width(kind) - 1)


def wrap(value, kind):
    mask, sign = mask_and_sign(kind)
    return (value & mask ^ sign) - sign


def elements(vector):
    return re.findall(r"[^{},\s]+", vector)


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def permute(a, b, selector):
    both, result = b << 32 | a, 0
    for place in (0, 4, 8, 12):
        byte = both >> 8 * (selector >> place & 7) & 255
        result |= (255 * (byte >> 7) if selector >> place & 8 else byte) << 2 * place
    return result


def as_float(bits, kind):
    return struct.unpack(
        "<f" if kind == "f32" else "<d", (bits % 2 ** width(kind)).to_bytes(width(kind) // 8, "little")
    )[0]


def funnel(opcode, low, high, distance):
    both = high % 2**32 << 32 | low % 2**32
    distance = distance % 32 if "wrap" in opcode else min(distance % 2**32, 32)
    return both >> distance if "r" in opcode else both << distance >> 32


def insert(field, base, start, length):
    mask = ((1 << length) - 1) << start
    return base & ~mask | field << start & mask


# On values that have been wrapped to the instruction's type.
ARITHMETIC = {
    "add": operator.add,
    "sub": operator.sub,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": operator.invert,
    "neg": operator.neg,
    "abs": abs,
    "min": min,
    "max": max,
    "div": quotient,
    "rem": lambda a, b: a - b * quotient(a, b),
    "selp": lambda a, b, which: a if which & 1 else b,
    "prmt": permute,
    "bfi": insert,
    "cvta": int,
    "exch": lambda _, new: new,
    "popc": int.bit_count,
}


def on_floats(opcode, *raw):
    name, kind = opcode[0], opcode[-1]
    if name == "selp":
        return ARITHMETIC["selp"](*raw)
    if name == "abs":
        return raw[0] % 2 ** (width(kind) - 1)
    a, b = (as_float(bits, kind) for bits in raw)
    unordered = math.isnan(a) or math.isnan(b)
    if name == "setp" and opcode[1] in ("nan", "num"):
        return int(unordered == (opcode[1] == "nan"))
    if name == "setp":
        return int(opcode[1][2:] == "u" if unordered else COMPARISONS[opcode[1][:2]](a, b))
    if name == "add":
        assert raw[1] == 0, "only +0 is added here"
        return raw[0] if a else 0
    if unordered:
        return 0x7FFFFFFF if "NaN" in opcode else raw[math.isnan(a)]
    return raw[{"min": b < a, "max": a < b}[name]]


def computation(opcode):
    """A function of the sources' bits."""
    name, kind = opcode[0], opcode[-1]
    if name == "shf":
        return functools.partial(funnel, opcode)
    if kind[0] == "f":
        return functools.partial(on_floats, opcode)
    mask, sign = mask_and_sign(kind)
    if name in ("mul", "mad"):
        low = width(kind) if "hi" in opcode else 0
        return lambda a, b, c=0: (((a & mask ^ sign) - sign) * ((b & mask ^ sign) - sign) >> low) + c
    if name in ("shl", "shr"):
        shift = operator.lshift if name == "shl" else operator.rshift
        return lambda a, distance: shift((a & mask ^ sign) - sign, min(distance & 0xFFFFFFFF, 64))
    if name == "bfe":
        return lambda a, start, length: wrap(wrap(a, kind) >> start % 256, f"{kind[0]}{length % 256}")
    if name == "cvt":
        return lambda a: wrap((a & mask ^ sign) - sign, opcode[-2])
    function = COMPARISONS[opcode[1]] if name == "setp" else ARITHMETIC[name]
    if not sign and name in ("add", "sub", "and", "or", "xor", "setp"):
        return lambda a, b: function(a & mask, b & mask)
    return lambda *raw: function(*[(each & mask ^ sign) - sign for each in raw])


def arithmetic(opcode, target, *sources):
    function = computation(opcode)
    if len(sources) == 2:
        first, second = sources

        def run(registers, _):
            registers[target] = function(registers[first], registers[second]) & ALL
    else:

        def run(registers, _):
            registers[target] = function(*map(registers.__getitem__, sources)) & ALL

    return run


def access(verb, kind, address, vector):
    kind, names = kind.replace("f", "b"), elements(vector)
    base, _, offset = address.strip("[]").partition("+")
    letter = {8: "b", 16: "h", 32: "i", 64: "q"}[width(kind)]
    layout = struct.Struct(f"<{len(names)}{letter if kind[0] == 's' and verb == 'ld' else letter.upper()}")
    offset, mask = int(offset or 0), mask_and_sign(kind)[0]

    def load(registers, machine):
        start = machine.checked(registers[base] + offset & 0xFFFFFFFF, layout.size)
        registers.update(zip(names, layout.unpack_from(machine.memory, start), strict=True))

    def store(registers, machine):
        start = machine.checked(registers[base] + offset & 0xFFFFFFFF, layout.size)
        layout.pack_into(machine.memory, start, *[registers[name] & mask for name in names])

    return load if verb == "ld" else store


def move(kind, target, source):
    sources, targets = elements(source), elements(target)
    step, share = width(kind) // len(sources), width(kind) // len(targets)

    def run(registers, _):
        value = 0
        for name in reversed(sources):
            value = value << step | registers[name] % (1 << step)
        for name in targets:
            registers[name], value = value, value >> share

    return run


def atomic(opcode, target, address, source):
    steps = [
        access("ld", opcode[-1], address, target),
        arithmetic(opcode[-2:], "%atom", target, source),
        access("st", opcode[-1], address, "%atom"),
    ]
    return lambda *state: [step(*state) for step in steps]


def trap(*_):
    raise TrapError


def decode(opcode, operands):
    """A function of a thread's registers and the machine, for one that involves no other thread."""
    name = opcode[0]
    if name == "trap":
        return trap
    if opcode[:2] == ["ld", "param"]:
        return move("b64", operands[0], operands[1].strip("[]"))
    if name == "ld":
        return access(name, opcode[-1], operands[1], operands[0])
    if name == "st":
        return access(name, opcode[-1], *operands)
    if name == "atom":
        return atomic(opcode, *operands)
    if name == "mov":
        return move(opcode[-1], *operands)
    if name == "activemask":  # threads run one at a time
        return arithmetic(["shl", "b32"], operands[0], "1", "%laneid")
    return arithmetic(opcode, *operands)
