"""Instructions on floats, and conversions to and from them.

Each rounds as IEEE 754 says. An approximate one gives the nearest result, which is within its tolerance. A
NaN that is computed has no sign or payload of its operands'. ptxas may fuse a `mul` and an `add` that name no
rounding; here each rounds.
"""

import math
import operator
from fractions import Fraction

from primitives.isa.formats import FORMATS
from primitives.isa.integers import ORDERS, clamp, width, wrap
from primitives.isa.table import Table

TABLE = Table()
FLOAT, SCALAR = r"(f32|f64|b?f16(?:x2)?)", r"(f32|f64|b?f16)"
ROUNDING, FTZ = r"(r[nzmp])", r"(\.ftz)?"
TO_WHOLE = {"rni": round, "rzi": math.trunc, "rmi": math.floor, "rpi": math.ceil}


def format_of(kind):
    return FORMATS[kind.removesuffix("x2")]


def adapted(function, kind, flushes):
    """A function of single floats' bits, as an instruction with `.ftz` or on pairs has it."""
    form = format_of(kind)

    def flushing(*sources):
        return form.flushed(function(*map(form.flushed, sources)))

    single = flushing if flushes else function

    def paired(*sources):
        return single(*sources) & 0xFFFF | single(*[bits >> 16 for bits in sources]) << 16

    return paired if kind.endswith("x2") else single


def divide(a, b):
    return a / b if b else a * math.copysign(math.inf, b)


def root(a):
    return math.sqrt(a) if a >= 0 else math.nan


def fused(a, b, c):
    """Exactly, as a Fraction, unless that is no finite number or is 0."""
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    if not (a and b):
        return a * b + c
    return Fraction(a) * Fraction(b) + Fraction(c) or 0.0


def fused_to_odd(a, b, c):
    """Of floats of up to 32 bits, whose product a Python float holds. To round it again is to round once."""
    total = a * b + c
    lost = math.isfinite(total) and math.fsum((a * b, c, -total))
    if lost and total / math.ulp(total) % 2 == 0:
        return math.nextafter(total, lost * math.inf)
    return total


def fused_and_rounded(form, mode):
    def function(a, b, c):
        if mode == "rm":  # the mirror of rounding up, which also makes x - x the zero that it must be: -0
            return form.round(-fused(-a, b, -c), mode)
        return form.round(fused(a, b, c), mode)

    return function


@TABLE.function(rf"(add|sub|mul)(?:\.rn)?{FTZ}\.{FLOAT}")
@TABLE.function(rf"(div)\.(?:rn|full){FTZ}\.(f32|f64)")
def to_nearest(name, flushes, kind):
    """A Python float has over twice the digits of a narrower one, so rounding twice does no harm here."""
    function, form = divide if name == "div" else getattr(operator, name), format_of(kind)
    value, nearest = form.value, form.nearest
    return adapted(lambda a, b: nearest(function(value(a), value(b))), kind, flushes)


@TABLE.function(rf"(add|sub|mul)\.(r[zmp]){FTZ}\.(f32|f64)")
def directed(name, mode, flushes, kind):
    value, rounded = FORMATS[kind].value, fused_and_rounded(FORMATS[kind], mode)
    zero = 0.0 if mode == "rm" else -0.0  # adding it changes no sign
    terms = {
        "add": lambda a, b: (a, 1.0, b),
        "sub": lambda a, b: (a, 1.0, -b),
        "mul": lambda a, b: (a, b, zero),
    }
    return adapted(lambda a, b: rounded(*terms[name](value(a), value(b))), kind, flushes)


@TABLE.function(rf"(?:fma|mad)\.{ROUNDING}{FTZ}\.{FLOAT}")
def multiply_add(mode, flushes, kind):
    form = format_of(kind)
    value, nearest, rounded = form.value, form.nearest, fused_and_rounded(form, mode)
    if mode == "rn" and kind != "f64":
        return adapted(lambda a, b, c: nearest(fused_to_odd(value(a), value(b), value(c))), kind, flushes)
    return adapted(lambda a, b, c: rounded(value(a), value(b), value(c)), kind, flushes)


@TABLE.function(rf"div\.approx{FTZ}\.f32")
def divide_roughly(flushes):
    """It multiplies by a reciprocal that cannot be subnormal."""
    form = FORMATS["f32"]

    def function(a, b):
        a, b = form.value(a), form.value(b)
        return form.nearest(divide(a, b * math.inf if abs(b) > 2.0**126 else b))

    return adapted(function, "f32", flushes)


@TABLE.function(rf"(rcp|sqrt)\.rn{FTZ}\.(f32|f64)")
@TABLE.function(rf"(rcp|sqrt|rsqrt|ex2|lg2|tanh)\.approx{FTZ}\.{FLOAT}")
def unary(name, flushes, kind):
    function = {
        "rcp": lambda a: divide(1.0, a),
        "sqrt": root,
        "rsqrt": lambda a: divide(1.0, root(a)),
        "ex2": lambda a: math.inf if a >= 1024 else 2.0**a,
        "lg2": lambda a: math.log2(a) if a > 0 else -math.inf if a == 0 else math.nan,
        "tanh": math.tanh,
    }[name]
    form = format_of(kind)
    return adapted(lambda a: form.nearest(function(form.value(a))), kind, flushes)


@TABLE.function(rf"(neg|abs|copysign){FTZ}\.{FLOAT}")
def on_the_sign(name, flushes, kind):
    sign = format_of(kind).sign
    functions = {
        "neg": lambda a: a ^ sign,
        "abs": lambda a: a & ~sign,
        "copysign": lambda a, b: a & sign | b & ~sign,
    }
    return adapted(functions[name], kind, flushes)


@TABLE.function(rf"(min|max){FTZ}(\.NaN)?\.{FLOAT}")
def extreme(name, flushes, keeps_nans, kind):
    """To these, -0 is less than +0."""
    form, is_better = format_of(kind), operator.lt if name == "min" else operator.gt

    def function(a, b):
        x, y = form.value(a), form.value(b)
        if x != x or y != y:
            return form.nan if keeps_nans or (x != x and y != y) else b if x != x else a
        if x == y:
            return a | b if name == "min" else a & b
        return a if is_better(x, y) else b

    return adapted(function, kind, flushes)


@TABLE.function(rf"setp\.(?:(eq|ne|lt|le|gt|ge)(u)?|(num|nan)){FTZ}\.{SCALAR}")
def compare(order, or_unordered, test, flushes, kind):
    form = FORMATS[kind]
    value = (lambda bits: form.value(form.flushed(bits))) if flushes else form.value
    if_ordered = ORDERS[order] if order else lambda *_: test == "num"
    if_unordered = bool(or_unordered) or test == "nan"

    def function(a, b):
        x, y = value(a), value(b)
        return if_ordered(x, y) if x == x and y == y else if_unordered

    return function


@TABLE.function(rf"cvt\.{ROUNDING}\.{SCALAR}\.([su]\d+)")
def from_integer(mode, to, kind):
    return lambda a: FORMATS[to].round(wrap(a, kind), mode)


@TABLE.function(rf"cvt\.(r[nzmp]i){FTZ}(?:\.sat)?\.([su]\d+)\.{SCALAR}")
def to_integer(mode, flushes, to, kind):
    form = FORMATS[kind]
    of_nan = 1 << width(to) - 1 if kind == "f64" or width(to) == 64 else 0

    def function(a):
        number = form.value(form.flushed(a) if flushes else a)
        if number != number:
            return wrap(of_nan, to)
        return clamp(TO_WHOLE[mode](number) if math.isfinite(number) else number, to)

    return function


@TABLE.function(rf"cvt\.(r[nzmp]i){FTZ}\.{SCALAR}\.\3")
def to_whole(mode, flushes, kind):
    form = FORMATS[kind]

    def function(a):
        number = form.value(a)
        return form.nearest(
            math.copysign(TO_WHOLE[mode](number), number) if math.isfinite(number) else number
        )

    return adapted(function, kind, flushes)


@TABLE.function(rf"cvt{FTZ}\.sat\.f32\.f32")
def to_unit_interval(flushes):
    form = FORMATS["f32"]
    return adapted(
        lambda a: form.nearest(min(form.value(a), 1.0)) if form.value(a) > 0 else 0, "f32", flushes
    )


@TABLE.function(rf"cvt(?:\.{ROUNDING})?\.{SCALAR}\.{SCALAR}")
def between_floats(mode, to, kind):
    value, form = FORMATS[kind].value, FORMATS[to]
    if mode in (None, "rn"):
        return lambda a: form.nearest(value(a))
    return lambda a: form.round(value(a), mode)


@TABLE.function(r"cvt\.(rn|rz)(\.satfinite)?\.(b?f16)x2\.f32")
@TABLE.function(r"cvt\.(rn)(\.satfinite)\.(e4m3|e5m2|e2m1)x2\.f32")
def to_pair(mode, saturates, to):
    value, form = FORMATS["f32"].value, FORMATS[to]
    return lambda high, low: (
        form.round(value(high), mode, saturates) << form.width | form.round(value(low), mode, saturates)
    )


@TABLE.function(r"cvt\.rn\.f16x2\.(e4m3|e5m2|e2m1)x2")
def from_pair(kind):
    form, nearest = FORMATS[kind], FORMATS["f16"].nearest
    return lambda pair: nearest(form.value(pair >> form.width)) << 16 | nearest(form.value(pair))


@TABLE.function(r"cvt\.rp\.satfinite\.ue8m0x2\.f32")
def to_scales():
    """A scale is 2 to the power of its bits less 127. It has no sign and no zero, and 255 is its NaN."""

    def scale(bits):
        size = abs(FORMATS["f32"].value(bits))
        return (
            255 if size != size else next((code for code in range(254) if size <= 2.0 ** (code - 127)), 254)
        )

    return lambda high, low: scale(high) << 8 | scale(low)
