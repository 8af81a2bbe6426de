"""Runs one block of a linked PTX kernel, so that device code is tested where there is no GPU.

It knows the integer instructions and comparisons of floats, and fails on any other. Each thread runs as far
as it can before the next one starts, which is the schedule that a missing barrier survives worst. It is no
model of hardware: that is what `make gpu-test` is for.
"""

import functools
import itertools
import math
import operator
import re
import struct

JUNK = 0xA5A5A5A5A5A5A5A5
COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
LAUNCHES = itertools.count(1)


class TrapError(Exception):
    pass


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


@functools.cache
def elements(vector):
    return re.findall(r"[^{},\s]+", vector)


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def permute(a, b, selector):
    picks = [selector >> 4 * i & 15 for i in range(4)]
    chosen = [(b << 32 | a) >> 8 * (pick & 7) & 255 for pick in picks]
    return sum((255 * (byte >> 7) if picks[i] & 8 else byte) << 8 * i for i, byte in enumerate(chosen))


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
}


@functools.lru_cache(4)
def parse(body):
    """Instructions as (guard, dotted opcode, operands), and where each label is."""
    instructions, labels = [], {}
    for statement in re.sub(r"//.*|\.loc\s.*", "", body).split(";"):
        while match := re.match(r"\s*(?:[{}]|([\w$]+):)", statement):
            labels.setdefault(match[1], []).append(len(instructions))
            statement = statement[match.end() :]
        if match := re.fullmatch(r"\s*(?:@(\S+)\s+)?([a-z][\w.]*)\s*(.*)", statement, re.DOTALL):
            operands = re.findall(r"\{[^}]*\}|[^,\s]+", match[3])
            instructions.append((match[1], match[2].split("."), operands))
    return instructions, labels


class Thread:
    def __init__(self, machine, rank):
        x, y, _ = machine.block_dim
        self.machine, self.rank = machine, rank
        self.registers = machine.symbols | {"%laneid": rank % 32, "%ctaid.x": 0}
        self.registers |= {f"%ntid.{axis}": size for axis, size in zip("xyz", machine.block_dim, strict=True)}
        self.registers |= {"%tid.x": rank % x, "%tid.y": rank // x % y, "%tid.z": rank // (x * y)}

    def read(self, operand):
        if operand in self.registers:
            return self.registers[operand]
        if operand[0] == "!":
            return ~self.read(operand[1:]) & 1
        if operand[:2] in ("0f", "0d"):
            return int(operand[2:], 16)
        if operand[0] in "-0123456789":
            return int(operand.rstrip("U"), 0)
        base, _, offset = operand.strip("[]").partition("+")
        return self.registers.get(base, JUNK) + int(offset or 0)

    def access(self, opcode, address, vector):
        size = width(opcode[-1]) // 8
        names = elements(vector)
        start = self.read(address) & 0xFFFFFFFF
        for name, place in zip(names, self.machine.places(start, size, len(names)), strict=True):
            if opcode[0] == "st":
                self.machine.memory[place] = (self.read(name) % 256**size).to_bytes(size, "little")
            else:
                self.registers[name] = wrap(
                    int.from_bytes(self.machine.memory[place], "little"), opcode[-1].replace("f", "b")
                )

    def move(self, kind, target, source):
        sources, targets = elements(source), elements(target)
        step = width(kind) // len(sources)
        value = sum(self.read(name) % (1 << step) << step * i for i, name in enumerate(sources))
        for i, name in enumerate(targets):
            self.registers[name] = value >> width(kind) // len(targets) * i

    @staticmethod
    def compute_floats(opcode, raw):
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

    def compute(self, opcode, sources):
        name, kind = opcode[0], opcode[-1]
        raw = [self.read(source) for source in sources]
        if name == "shf":
            return funnel(opcode, *raw)
        if kind[0] == "f":
            return self.compute_floats(opcode, raw)
        values = [wrap(value, kind) for value in raw]
        if name in ("mul", "mad"):
            product = values[0] * values[1] >> (width(kind) if "hi" in opcode else 0)
            return product + sum(raw[2:])
        if name in ("shl", "shr"):
            distance = min(wrap(raw[1], "u32"), 64)
            return values[0] << distance if name == "shl" else values[0] >> distance
        if name == "popc":
            return values[0].bit_count()
        if name == "bfe":
            return wrap(values[0] >> raw[1] % 256, f"{kind[0]}{raw[2] % 256}")
        if name == "cvt":
            return wrap(values[0], opcode[-2])
        if name == "setp":
            return int(COMPARISONS[opcode[1]](*values))
        return ARITHMETIC[name](*values)

    def shuffle(self, mode, operands):
        value, lane_or_distance, control, mask = (self.read(operand) for operand in operands[1:])
        values = yield mask, value
        lane, step, segment = self.rank % 32, lane_or_distance & 31, control >> 8 & 31
        bound = lane & segment | control & 31 & ~segment
        picked = {"up": lane - step, "down": lane + step, "bfly": lane ^ step}
        source = picked.get(mode, lane & segment | step & ~segment)
        inside = source >= bound if mode == "up" else source <= bound
        target, _, predicate = operands[0].partition("|")
        self.registers[target] = values.get(source, JUNK) if inside else value
        self.registers[predicate] = int(inside)

    def collective(self, opcode, operands):
        """Yields (the lanes to meet or None for the block, a value), and is sent the values by lane."""
        if opcode[0] == "shfl":
            yield from self.shuffle(opcode[2], operands)
        elif opcode[0] == "redux":
            values = yield self.read(operands[2]), wrap(self.read(operands[1]), opcode[-1])
            self.registers[operands[0]] = functools.reduce(ARITHMETIC[opcode[2]], values.values())
        elif opcode[0] == "vote":
            values = yield self.read(operands[2]), self.read(operands[1]) & 1
            votes = sum(vote << lane for lane, vote in values.items())
            self.registers[operands[0]] = {"any": int(votes > 0), "ballot": votes}[opcode[2]]
        elif opcode[0] == "match":
            assert opcode[1] == "all"
            mask = self.read(operands[2])
            values = yield mask, wrap(self.read(operands[1]), opcode[-1])
            target, _, predicate = operands[0].partition("|")
            agree = len(set(values.values())) == 1
            self.registers[target], self.registers[predicate] = mask * agree, int(agree)
        elif "red" in opcode:
            values = yield None, self.read(operands[-1]) & 1
            self.registers[operands[0]] = {"or": max, "popc": sum}[opcode[2]](values.values())
        else:
            yield self.read(operands[0]) if "warp" in opcode else None, None

    def step(self, opcode, operands):
        if opcode[0] == "trap":
            raise TrapError
        if opcode[:2] == ["ld", "param"]:
            self.registers[operands[0]] = self.read(operands[1])
        elif opcode[0] == "ld":
            self.access(opcode, operands[1], operands[0])
        elif opcode[0] == "st":
            self.access(opcode, *operands)
        elif opcode[0] == "atom":
            self.access(["ld", opcode[-1]], operands[1], operands[0])
            total = self.compute(opcode[-2:], [operands[0], operands[2]])
            self.access(["st", opcode[-1]], operands[1], str(total))
        elif opcode[0] == "mov":
            self.move(opcode[-1], *operands)
        elif opcode[0] == "activemask":
            self.registers[operands[0]] = 1 << self.read("%laneid")  # threads run one at a time
        else:
            self.registers[operands[0]] = self.compute(opcode, operands[1:]) % 2**64

    def run(self):
        counter = 0
        while True:
            guard, opcode, operands = self.machine.instructions[counter]
            counter += 1
            if guard and not self.read(guard) & 1:
                continue
            if opcode[0] == "ret":
                return
            if opcode[0] == "bra":
                # A label of inline assembly comes again with each copy, and lies ahead of its branch.
                places = self.machine.labels[operands[0]]
                counter = next((place for place in places if place >= counter), places[0])
            elif opcode[0] in ("bar", "barrier", "shfl", "redux", "vote", "match"):
                yield from self.collective(opcode, operands)
            else:
                self.step(opcode, operands)


class Machine:
    def __init__(self, ptx, kernel, block_dim, dynamic_shared=0):
        self.block_dim = block_dim
        self.memory, self.buffers = bytearray(), []
        self.kernel = kernel
        self.instructions, self.labels = parse(
            re.search(rf"\.entry {kernel}\(.*?\n\{{(.*?)(?:\.entry |\Z)", ptx, re.DOTALL)[1]
        )
        shared = re.findall(r"\.shared \.align \d+ \.[bu](\d+) ([\w$]+)(?:\[(\d*)\]|;)", ptx)
        self.symbols = {
            name: self.allocate(b"\xa5" * (int(bits) // 8 * int(count or dynamic_shared or 1))).start
            for bits, name, count in shared
        }
        for name in re.findall(r"\.global \.align 8 \.u64 (\S*coopd_trap_report[\w$]*)", ptx):
            self.symbols[name] = self.allocate(bytes(8)).start

    def allocate(self, contents):
        self.memory += bytes(64 - len(self.memory) % 16) + contents
        self.buffers.append(slice(len(self.memory) - len(contents), len(self.memory)))
        return self.buffers[-1]

    def places(self, start, size, count):
        end = start + size * count
        assert start % (size * count) == 0, "misaligned access"
        assert any(buffer.start <= start and end <= buffer.stop for buffer in self.buffers), "out of bounds"
        return [slice(place, place + size) for place in range(start, end, size)]

    def launch(self, *arguments, absent=()):
        """The threads that are `absent` have left the kernel."""
        self.symbols |= {f"{self.kernel}_param_{i}": argument for i, argument in enumerate(arguments)}
        self.symbols["%gridid"] = next(LAUNCHES)
        ranks = [rank for rank in range(math.prod(self.block_dim)) if rank not in absent]
        threads = {rank: Thread(self, rank).run() for rank in ranks}
        waiting = {rank: wait for rank, thread in threads.items() if (wait := next(thread, None))}
        while waiting:
            # A block's barrier waits for all, so also for those who wait within their warps.
            in_warps = [rank for rank, (mask, _) in waiting.items() if mask is not None]
            parties = (self.party(waiting, rank) for rank in in_warps) if in_warps else [list(waiting)]
            party = next(filter(None, parties), None)
            assert party, "deadlock"
            values = {rank % 32 if waiting[rank][0] else rank: waiting[rank][1] for rank in party}
            for rank in party:
                try:
                    waiting[rank] = threads[rank].send(values)
                except StopIteration:
                    del waiting[rank]

    @staticmethod
    def party(waiting, rank):
        """The lanes that `rank` waits for, if all of them have come."""
        mask, first = waiting[rank][0], rank - rank % 32
        assert mask >> rank % 32 & 1, "a lane is missing from its own mask"
        ranks = [first + lane for lane in range(32) if mask >> lane & 1 and first + lane in waiting]
        masks = {waiting[r][0] and waiting[r][0] & 0xFFFFFFFF for r in ranks}
        return ranks if len(masks) == 1 else None
