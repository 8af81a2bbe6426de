"""Runs one block of a linked PTX kernel, so that device code is tested where there is no GPU.

It knows the integer instructions and comparisons of floats, and fails on any other. Each thread runs as far
as it can before the next one starts, which is the schedule that a missing barrier survives worst. It is no
model of hardware: that is what `make gpu-test` is for.
"""

import bisect
import functools
import itertools
import math
import re

from primitives.instructions import ARITHMETIC, JUNK, Registers, decode, wrap

LAUNCHES = itertools.count(1)
CONTROL = ("ret", "bra", "bar", "barrier", "shfl", "redux", "vote", "match")


class Instruction:
    def __init__(self, guard, opcode, operands):
        self.guard, self.opcode, self.operands = guard, opcode, operands
        self.is_plain = opcode[0] not in CONTROL

    @functools.cached_property
    def run(self):
        """Not before it is reached, since a path that no test takes may have any instruction."""
        return decode(self.opcode, self.operands)


@functools.lru_cache(4)
def parse(body):
    """Its instructions, and where each label is."""
    instructions, labels = [], {}
    for statement in re.sub(r"//.*|\.loc\s.*", "", body).split(";"):
        while match := re.match(r"\s*(?:[{}]|([\w$]+):)", statement):
            labels.setdefault(match[1], []).append(len(instructions))
            statement = statement[match.end() :]
        if match := re.fullmatch(r"\s*(?:@(\S+)\s+)?([a-z][\w.]*)\s*(.*)", statement, re.DOTALL):
            operands = re.findall(r"\{[^}]*\}|[^,\s]+", match[3])
            instructions.append(Instruction(match[1], match[2].split("."), operands))
    return instructions, labels


class Thread:
    def __init__(self, machine, rank):
        x, y, _ = machine.block_dim
        self.machine, self.rank = machine, rank
        self.registers = Registers(machine.symbols | {"%laneid": rank % 32, "%ctaid.x": 0})
        self.read = self.registers.__getitem__
        self.registers |= {f"%ntid.{axis}": size for axis, size in zip("xyz", machine.block_dim, strict=True)}
        self.registers |= {"%tid.x": rank % x, "%tid.y": rank // x % y, "%tid.z": rank // (x * y)}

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

    def run(self):
        counter, registers, machine = 0, self.registers, self.machine
        while True:
            instruction = machine.instructions[counter]
            counter += 1
            if instruction.guard and not registers[instruction.guard] & 1:
                continue
            if instruction.is_plain:
                instruction.run(registers, machine)
                continue
            opcode, operands = instruction.opcode, instruction.operands
            if opcode[0] == "ret":
                return
            if opcode[0] == "bra":
                # A label of inline assembly comes again with each copy, and lies ahead of its branch.
                places = self.machine.labels[operands[0]]
                counter = next((place for place in places if place >= counter), places[0])
            else:
                yield from self.collective(opcode, operands)


class Machine:
    def __init__(self, ptx, kernel, block_dim, dynamic_shared=0):
        self.block_dim = block_dim
        self.memory, self.starts, self.stops = bytearray(), [], []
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
        self.starts.append(len(self.memory) - len(contents))
        self.stops.append(len(self.memory))
        return slice(self.starts[-1], self.stops[-1])

    def checked(self, start, size):
        assert start % size == 0, "misaligned access"
        buffer = bisect.bisect(self.starts, start) - 1
        assert buffer >= 0 and start + size <= self.stops[buffer], "out of bounds"
        return start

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
