"""Binary floating-point formats: the number that some bits stand for, and the bits that a number rounds to.

A Python float holds every value of every format. An exact result that it cannot hold is a Fraction.
"""

import math
import struct


class Format:
    """`top` says what the greatest exponent holds: "ieee", only one "nan" beside numbers, or "numbers"."""

    def __init__(self, exponent_bits, fraction_bits, top="ieee"):
        self.fraction_bits, self.width = fraction_bits, 1 + exponent_bits + fraction_bits
        self.sign = 1 << self.width - 1
        self.least_exponent = 2 - 2 ** (exponent_bits - 1)  # of a normal number
        self.infinity = self.sign - (1 << fraction_bits) if top == "ieee" else None
        self.nan = self.sign - 1  # as a GPU makes it. With no NaN, that is the greatest number
        self.greatest = self.infinity - 1 if top == "ieee" else self.nan - (top == "nan")

    def value(self, bits):
        size = bits & self.sign - 1
        if size > self.greatest:
            number = math.inf if size == self.infinity else math.nan
        else:
            steps = max((size >> self.fraction_bits) - 1, 0)
            digits = size - (steps << self.fraction_bits)
            number = math.ldexp(digits, self.least_exponent + steps - self.fraction_bits)
        return -number if bits & self.sign else number

    def flushed(self, bits):
        """A subnormal number becomes the zero of its sign."""
        return bits if (bits & self.sign - 1) >> self.fraction_bits else bits & self.sign

    def round(self, number, mode="rn", saturates=False):
        """To the nearest even (rn), towards zero (rz), down (rm) or up (rp)."""
        if number != number:
            return self.nan
        sign = self.sign * (number < 0 if number else math.copysign(1, number) < 0)
        if abs(number) == math.inf:
            return sign | (self.greatest if saturates else self.infinity)
        goes_outwards = mode == ("rm" if sign else "rp")
        size, rest, unit = self.cut(*abs(number).as_integer_ratio())
        size += 2 * rest + size % 2 > unit if mode == "rn" else rest and goes_outwards
        if size > self.greatest:
            size = self.infinity if (mode == "rn" or goes_outwards) and not saturates else self.greatest
        return sign | size

    def cut(self, above, below):
        """The bits of above / below, rounded down, and the part of a last place that is left: rest / unit."""
        exponent = above.bit_length() - below.bit_length()
        exponent -= above << max(-exponent, 0) < below << max(exponent, 0)
        exponent = max(exponent, self.least_exponent) if above else self.least_exponent
        scale = self.fraction_bits - exponent
        unit = below << max(-scale, 0)
        digits, rest = divmod(above << max(scale, 0), unit)
        return (exponent - self.least_exponent << self.fraction_bits) + digits, rest, unit

    def nearest(self, number):
        """Of a Python float."""
        return self.round(number)


class HostFormat(Format):
    """One that `struct` knows, which is faster."""

    def __init__(self, exponent_bits, fraction_bits, letters):
        super().__init__(exponent_bits, fraction_bits)
        self.as_float, self.as_bits = (struct.Struct("<" + letter) for letter in letters)
        self.mask = 2 * self.sign - 1

    def value(self, bits):
        return self.as_float.unpack(self.as_bits.pack(bits & self.mask))[0]

    def nearest(self, number):
        try:
            return self.as_bits.unpack(self.as_float.pack(number))[0] if number == number else self.nan
        except OverflowError:
            return self.round(number)


FORMATS = {
    "f64": HostFormat(11, 52, "dQ"),
    "f32": HostFormat(8, 23, "fI"),
    "f16": HostFormat(5, 10, "eH"),
    "bf16": Format(8, 7),
    "e5m2": Format(5, 2),
    "e4m3": Format(4, 3, top="nan"),
    "e2m1": Format(2, 1, top="numbers"),
}
