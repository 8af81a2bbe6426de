"""How an opcode finds its meaning.

A pattern must match the whole opcode, so a modifier that nobody has thought about is a fault. An instruction
is decoded once, into a function of a thread's registers and the thread. A register holds bits, as an integer
of which an instruction ignores all above its own width.
"""

import re

ALL = 2**64 - 1


class FaultError(Exception):
    """The kernel does what the machine does not know, or what a GPU leaves undefined."""


def require(condition, fault):
    if not condition:
        raise FaultError(fault)


def assigning(function, target, *sources):
    """The usual counts of sources are spelled out, since most of a run is spent here."""
    if len(sources) == 1:
        (a,) = sources

        def run(registers, _):
            registers[target] = function(registers[a]) & ALL
    elif len(sources) == 2:
        a, b = sources

        def run(registers, _):
            registers[target] = function(registers[a], registers[b]) & ALL
    elif len(sources) == 3:
        a, b, c = sources

        def run(registers, _):
            registers[target] = function(registers[a], registers[b], registers[c]) & ALL
    else:

        def run(registers, _):
            registers[target] = function(*[registers[source] for source in sources]) & ALL

    return run


class Table:
    def __init__(self):
        self.entries = []

    def instruction(self, pattern):
        """For a function of the pattern's groups and then the operands, which returns what to run."""

        def enter(decoder):
            self.entries.append((re.compile(pattern), decoder))
            return decoder

        return enter

    def function(self, pattern):
        """For a function of the pattern's groups, which returns one from sources' bits to the target's."""

        def enter(maker):
            count = re.compile(pattern).groups
            self.instruction(pattern)(lambda *words: assigning(maker(*words[:count]), *words[count:]))
            return maker

        return enter
