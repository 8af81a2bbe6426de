"""Instructions on integers, bits and predicates."""

import functools
import operator

from primitives.isa.syntax import elements
from primitives.isa.table import Table, assigning, require

TABLE = Table()
INTEGER, BITS, ANY = r"([su](?:16|32|64))", r"(b16|b32|b64|pred)", r"([bsuf](?:16|32|64)|pred)"
WORD = 2**32 - 1
ORDERS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
UNSIGNED_ORDERS = {"lo": operator.lt, "ls": operator.le, "hi": operator.gt, "hs": operator.ge}
LOGIC = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
FOLDS = LOGIC | {"add": operator.add, "min": min, "max": max}


def width(kind):
    return 1 if kind == "pred" else int(kind[1:])


@functools.cache
def mask_and_sign(kind):
    return (1 << width(kind)) - 1, (kind[0] == "s") << (width(kind) - 1)


def wrap(bits, kind):
    """The number that they are as a `kind`."""
    mask, sign = mask_and_sign(kind)
    return (bits & mask ^ sign) - sign


def clamp(number, kind):
    mask, sign = mask_and_sign(kind)
    return max(-sign, min(number, mask - sign))


def on_numbers(function, kind):
    mask, sign = mask_and_sign(kind)
    return lambda a, b: function((a & mask ^ sign) - sign, (b & mask ^ sign) - sign)


def quotient(a, b):
    require(b, "an integer is divided by zero")
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


@TABLE.function(rf"(add|sub|mul)(?:\.lo)?\.{INTEGER}")
@TABLE.function(rf"(and|or|xor)\.{BITS}")
def modular(name, _):
    """No bit of the result depends on a higher one, so the width does not matter."""
    return LOGIC.get(name) or getattr(operator, name)


@TABLE.function(rf"(min|max|div|rem)\.{INTEGER}")
def binary(name, kind):
    functions = {"min": min, "max": max, "div": quotient, "rem": lambda a, b: a - b * quotient(a, b)}
    return on_numbers(functions[name], kind)


@TABLE.function(rf"(not|popc|clz|brev)\.{BITS}")
@TABLE.function(r"(neg|abs)\.(s16|s32|s64)")
def unary(name, kind):
    function = {
        "not": operator.invert,
        "neg": operator.neg,
        "abs": abs,
        "popc": int.bit_count,
        "clz": lambda a: width(kind) - a.bit_length(),
        "brev": lambda a: int(f"{a:0{width(kind)}b}"[::-1], 2),
    }[name]
    return lambda a: function(wrap(a, kind))


@TABLE.function(rf"(?:mul|mad)\.(lo|hi|wide)\.{INTEGER}")
def multiply(part, kind):
    product, dropped = on_numbers(operator.mul, kind), width(kind) * (part == "hi")
    return lambda a, b, c=0: (product(a, b) >> dropped) + c


@TABLE.instruction(r"(add|sub)(c)?(\.cc)?\.([su]32|[su]64)")
def with_carry(name, takes, gives, kind, target, a, b):
    function, mask = getattr(operator, name), mask_and_sign(kind)[0]

    def run(registers, thread):
        result = function(registers[a] & mask, (registers[b] & mask) + (thread.carry if takes else 0))
        registers[target] = result
        if gives:
            thread.carry = int(not 0 <= result <= mask)

    return run


@TABLE.function(r"dp4a\.([su])32\.([su])32")
def dot_product_of_bytes(first, second):
    places = range(0, 32, 8)
    return lambda a, b, c: c + sum(wrap(a >> at, first + "8") * wrap(b >> at, second + "8") for at in places)


@TABLE.function(r"sh([lr])\.([bsu](?:16|32|64))")
def shift(direction, kind):
    function, (mask, sign) = getattr(operator, direction + "shift"), mask_and_sign(kind)
    return lambda a, distance: function((a & mask ^ sign) - sign, min(distance & WORD, 64))


@TABLE.function(r"shf\.([lr])\.(wrap|clamp)\.b32")
def funnel_shift(direction, mode):
    def function(low, high, distance):
        both = (high & WORD) << 32 | low & WORD
        distance = distance % 32 if mode == "wrap" else min(distance & WORD, 32)
        return both >> distance if direction == "r" else both << distance >> 32

    return function


@TABLE.function(r"bfe\.([su]32|[su]64)")
def extract_field(kind):
    return lambda a, start, size: size % 256 and wrap(wrap(a, kind) >> start % 256, f"{kind[0]}{size % 256}")


@TABLE.function(r"bfi\.b(?:32|64)")
def insert_field():
    def function(field, base, start, size):
        mask = (1 << size % 256) - 1 << start % 256
        return base & ~mask | field << start % 256 & mask

    return function


@TABLE.function(r"bmsk\.clamp\.b32")
def field_mask():
    return lambda start, size: (1 << min(size & WORD, 32)) - 1 << min(start & WORD, 32)


@TABLE.function(r"bfind(\.shiftamt)?\.([su]32|[su]64)")
def find_top_bit(as_shift, kind):
    def function(a):
        place = max(wrap(a, kind), ~wrap(a, kind)).bit_length() - 1
        return width(kind) - 1 - place if as_shift and place >= 0 else place

    return function


@TABLE.function(r"prmt\.b32")
def permute_bytes():
    def function(a, b, selector):
        both, result = (b & WORD) << 32 | a & WORD, 0
        for place in (0, 4, 8, 12):
            byte = both >> 8 * (selector >> place & 7) & 255
            result |= (255 * (byte >> 7) if selector >> place & 8 else byte) << 2 * place
        return result

    return function


@TABLE.function(r"lop3\.b32")
def look_up_bits():
    def function(a, b, c, table):
        rows = [row for row in range(8) if table >> row & 1]
        return sum((a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c) for row in rows)

    return function


@TABLE.function(r"setp\.(eq|ne|lt|le|gt|ge)\.([bsu](?:16|32|64))")
@TABLE.function(r"setp\.(lo|ls|hi|hs)\.(u16|u32|u64)")
def compare(order, kind):
    return on_numbers((ORDERS | UNSIGNED_ORDERS)[order], kind)


@TABLE.function(rf"selp\.{ANY}")
def select(_):
    return lambda a, b, which: a if which & 1 else b


@TABLE.function(r"cvt(\.sat)?\.([su]\d+)\.([su]\d+)")
def convert(saturates, to, kind):
    narrow, (mask, sign) = clamp if saturates else wrap, mask_and_sign(kind)
    return lambda a: narrow((a & mask ^ sign) - sign, to)


@TABLE.instruction(rf"mov\.{ANY}")
def move(kind, target, source):
    """It also packs a vector into a register, and unpacks one."""
    sources, targets = elements(source), elements(target)
    if len(sources) == len(targets) == 1:
        return assigning(int, *targets, *sources)
    step, share = width(kind) // len(sources), width(kind) // len(targets)

    def run(registers, _):
        bits = 0
        for name in reversed(sources):
            bits = bits << step | registers[name] % (1 << step)
        for name in targets:
            registers[name], bits = bits, bits >> share

    return run
