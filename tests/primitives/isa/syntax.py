"""Reads one kernel out of a module of PTX."""

import functools
import re
import sys
from dataclasses import dataclass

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


def statements_of(body):
    """A branch's operand becomes a statement's number. Each copy of inline assembly has labels of its own."""
    statements, branches, scopes = [], [], [{}]
    for text in body.split(";"):
        while scopes and (match := re.match(r"\s*(?:([{}])|([\w$]+):(?!:))", text)):
            if match[2]:
                scopes[-1][match[2]] = len(statements)
            else:
                scopes = [*scopes, {}] if match[1] == "{" else scopes[:-1]
            text = text[match.end() :]
        if not scopes:
            break
        if re.match(r"\s*(\.(reg|local|shared|param|pragma)\b|$)", text):
            continue
        negation, guard, opcode, rest = re.match(r"\s*(?:@(!?)(\S+)\s+)?(\S+)(.*)", text, re.DOTALL).groups()
        operands = [sys.intern(each) for each in re.findall(r"\{[^}]*\}|\[[^]]*\]|[^,\s]+", rest)]
        statements.append(Statement(guard and sys.intern(guard), bool(negation), opcode, operands))
        if opcode in ("bra", "bra.uni"):
            branches.append((operands, scopes))
    for operands, around in branches:
        operands[0] = next(labels[operands[0]] for labels in reversed(around) if operands[0] in labels)
    return statements


class Kernel:
    def __init__(self, ptx, name):
        entry = re.search(rf"\.entry {name}\((.*?)\).*?\n\{{(.*?)(?:\.entry |\Z)", ptx, re.DOTALL)
        body = re.sub(r"//.*|\.loc\s.*", "", entry[2])
        self.parameters = re.findall(rf"{name}_param_\d+", entry[1])
        self.statements = statements_of(body)
        self.literals = {sys.intern(literal): bits_of(literal) for literal in set(NUMBER.findall(body))}
        self.variables = [each for each in variables_of(ptx) if each.name in body]
        declarations = " ".join(re.findall(r"\.reg\s*\.\w+([^;]*)", body))
        self.registers = set(re.findall(NAME, re.sub(r"<\d+>", "<>", declarations)))

    def declares(self, register):
        return register in self.registers or register.rstrip("0123456789") in self.registers
