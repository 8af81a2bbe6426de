"""Reads one kernel out of a module of PTX."""

import functools
import re
import sys
from dataclasses import dataclass, field

NAME = r"[%\w$.]+"
VARIABLE = re.compile(
    r"(\.extern )?\.(shared|global|local) +\.align (\d+) \.[bsuf](\d+)\s+([\w$]+)(?:\[(\d*)\])?;"
)
NUMBER = re.compile(r"(?<![%\w$.])(?:0[fd][0-9A-Fa-f]+|-?(?:0x[0-9A-Fa-f]+|\d+)U?)(?![\w.])")


@dataclass(frozen=True)
class Variable:
    space: str
    name: str
    alignment: int
    size: int | None  # None for dynamic shared memory


@dataclass
class Statement:
    guard: str | None
    is_negated: bool
    opcode: str
    operands: list

    def __str__(self):
        return f"{self.opcode} {', '.join(map(str, self.operands))}"


def elements(vector):
    return [sys.intern(name) for name in re.findall(r"[^{},\s]+", vector)]


def base_and_offset(address):
    base, *offsets = address.strip("[]").replace(" ", "").split("+")
    return sys.intern(base), sum(int(offset, 0) for offset in offsets)


def bits_of(literal):
    return int(literal[2:], 16) if literal[:2] in ("0f", "0d") else int(literal.rstrip("U"), 0)


@functools.lru_cache(4)
def variables_of(ptx):
    """One that has an initial value is left out, so that its use is a fault."""
    return [
        Variable(space, name, int(alignment), None if extern else int(bits) // 8 * int(count or 1))
        for extern, space, alignment, bits, name, count in VARIABLE.findall(ptx)
    ]


def declared_by(text):
    """The names that a `.reg` gives, in which %r<3> stands for %r0, %r1 and %r2."""
    for name, count in re.findall(rf"({NAME})(?:<(\d+)>)?", re.sub(r"\s*\.reg\s*\.\w+", "", text)):
        yield from (f"{name}{number}" for number in range(int(count))) if count else [name]


@dataclass
class Scope:
    """What braces enclose, as round each copy of inline assembly. Its names hide those outside."""

    renamed: dict  # the registers of inner scopes, each with a prime for every level
    labels: dict = field(default_factory=dict)

    def resolve(self, text):
        return re.sub(NAME, lambda name: self.renamed.get(name[0], name[0]), text) if self.renamed else text


def statement_of(text):
    negation, guard, opcode, rest = re.match(r"\s*(?:@(!?)(\S+)\s+)?(\S+)(.*)", text, re.DOTALL).groups()
    operands = [sys.intern(each) for each in re.findall(r"\{[^}]*\}|\[[^]]*\]|[^,\s]+", rest)]
    return Statement(guard and sys.intern(guard), bool(negation), opcode, operands)


def read_body(body):
    """Its statements, in which a branch's operand is a statement's number, and the names of its registers."""
    statements, registers, branches, scopes = [], set(), [], [Scope({})]
    for text in body.split(";"):
        while scopes and (match := re.match(r"\s*(?:([{}])|([\w$]+):(?!:))", text)):
            if match[2]:
                scopes[-1].labels[match[2]] = len(statements)
            else:
                scopes = [*scopes, Scope(dict(scopes[-1].renamed))] if match[1] == "{" else scopes[:-1]
            text = text[match.end() :]
        if not scopes:
            break
        if re.match(r"\s*\.reg\b", text):
            names = {name: name + "'" * (len(scopes) - 1) for name in declared_by(text)}
            registers.update(names.values())
            scopes[-1].renamed |= names if len(scopes) > 1 else {}
        elif not re.match(r"\s*(\.(local|shared|param|pragma)\b|$)", text):
            statements.append(statement_of(scopes[-1].resolve(text)))
            if statements[-1].opcode in ("bra", "bra.uni"):
                branches.append((statements[-1].operands, scopes))
    for operands, around in branches:
        operands[0] = next(
            each.labels[operands[0]] for each in reversed(around) if operands[0] in each.labels
        )
    return statements, registers


class Kernel:
    def __init__(self, ptx, name):
        entry = re.search(rf"\.entry {name}\((.*?)\).*?\n\{{(.*?)(?:\.entry |\Z)", ptx, re.DOTALL)
        body = re.sub(r"//.*|\.loc\s.*", "", entry[2])
        self.parameters = re.findall(rf"{name}_param_\d+", entry[1])
        self.statements, self.registers = read_body(body)
        self.literals = {sys.intern(literal): bits_of(literal) for literal in set(NUMBER.findall(body))}
        self.variables = [each for each in variables_of(ptx) if each.name in body]
