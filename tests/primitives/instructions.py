"""Decodes PTX instructions for machine.py. Those that steer one thread are here, and the others in isa/."""

import functools
import sys

from primitives.isa import accesses, barriers, floats, integers, warps
from primitives.isa.table import FaultError, Table

TABLE = Table()


class TrapError(Exception):
    pass


@TABLE.instruction(r"bra(?:\.uni)?")
def branch(place):
    return lambda *_: place


@TABLE.instruction(r"ret|exit")
def leave():
    return branch(sys.maxsize)


@TABLE.instruction(r"trap")
def trap():
    def run(*_):
        raise TrapError

    return run


@functools.cache
def decoder_of(opcode):
    for table in (TABLE, integers.TABLE, floats.TABLE, accesses.TABLE, warps.TABLE, barriers.TABLE):
        for pattern, decoder in table.entries:
            if match := pattern.fullmatch(opcode):
                return functools.partial(decoder, *match.groups())
    raise FaultError("the instruction is not known")


class Instruction:
    def __init__(self, statement):
        self.statement, self.guard, self.skips_on = statement, statement.guard, int(statement.is_negated)

    @functools.cached_property
    def run(self):
        """Not decoded before it is reached, since a path that no test takes may have any instruction."""
        return decoder_of(self.statement.opcode)(*self.statement.operands)
