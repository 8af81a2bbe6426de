"""Runs a linked PTX kernel, so that device code is tested where there is no GPU.

Clusters run one after another. Within one, the first thread that can run goes as far as it can, which is the
schedule that a missing barrier survives worst. An unknown instruction, an access that is misaligned or
outside its array, and a deadlock each raise a FaultError. What was never written holds junk: see `outcomes`.

It is no model of hardware, and sees neither ptxas's work nor a missing fence: that is what `make gpu-test` is
for.
"""

import functools
import heapq
import itertools
import math
from dataclasses import dataclass, field

from primitives.instructions import Instruction
from primitives.isa.spaces import Scratch, Space
from primitives.isa.syntax import Kernel
from primitives.isa.table import FaultError, require

LAUNCHES = itertools.count(1)
WARP = 2**32 - 1
# Repeated, these bytes are a very negative integer, a NaN, and a number near the greatest of any signed type.
JUNKS = (0xA5, 0xFF, 0x7F)


@functools.lru_cache(8)
def load(ptx, name):
    kernel = Kernel(ptx, name)
    return kernel, [Instruction(statement) for statement in kernel.statements]


def on_axes(name, values):
    return {f"%{name}.{axis}": value for axis, value in zip("xyz", values, strict=True)}


def coordinates(rank, shape):
    x, y, _ = shape
    return rank % x, rank // x % y, rank // (x * y)


class Registers(dict):
    """By operand, so also literals, parameters and the addresses of variables."""

    def __init__(self, known, kernel, junk):
        super().__init__(known)
        self.kernel, self.junk = kernel, junk * 0x0101010101010101

    def __missing__(self, operand):
        require(operand in self.kernel.registers, f"the operand {operand} is not known")
        return self.junk


@dataclass
class Meeting:
    """Sets of threads are masks, with a bit for each thread's number in its cluster."""

    expected: int = 0
    least: int = 0  # it is not over while fewer are expected
    arrived: int = 0
    is_over: bool = False
    values: dict = field(default_factory=dict)
    waiting: list = field(default_factory=list)


class Thread:
    def __init__(self, block, rank):
        self.block, self.cluster, self.machine = block, block.cluster, block.cluster.machine
        self.rank, self.lane, self.number = rank, rank % 32, block.first + rank
        self.carry, self.arrival = 0, None  # of `add.cc`; at the cluster's barrier
        self.copies = [[]]  # the groups of `cp.async` that are under way; the last is still open
        self.local = Scratch(self.machine.junk)
        bit = 1 << self.lane
        masks = {"eq": bit, "lt": bit - 1, "le": 2 * bit - 1, "gt": -2 * bit, "ge": -bit}
        self.registers = Registers(block.known, self.machine.kernel, self.machine.junk)
        self.registers |= {f"%lanemask_{name}": mask & WARP for name, mask in masks.items()}
        self.registers |= on_axes("tid", coordinates(rank, self.machine.block_dim)) | {"%laneid": self.lane}
        for each in self.machine.variables("local"):
            self.registers[each.name] = self.local.reserve(each.size, each.alignment)
        self.steps = self.run()

    def meet_lanes(self, purpose, mask, value):
        require(mask >> self.lane & 1, "a lane is missing from its own mask")
        lanes = (mask & WARP) << self.number - self.lane
        meeting = self.cluster.arrive((purpose, lanes), self, lanes)
        meeting.values[self.lane] = value
        return meeting

    def meet_block(self, barrier, count, value):
        """With a count, it waits for whichever warps come first."""
        require(barrier < 16 and count % 32 == 0, "there is no such barrier")
        expected = WARP << self.number - self.lane if count else self.block.threads
        meeting = self.cluster.arrive((self.block, barrier), self, expected, count)
        meeting.values[self.rank] = value
        return meeting

    def run(self):
        """An instruction returns nothing, the place to go on at, or a generator. That yields a Meeting, and
        is sent its values once it is over; or it yields a function, and goes on once that is true."""
        code, registers, counter = self.machine.code, self.registers, 0
        end = len(code)
        try:
            while counter < end:
                instruction = code[counter]
                counter += 1
                if instruction.guard and registers[instruction.guard] & 1 == instruction.skips_on:
                    continue
                outcome = instruction.run(registers, self)
                if outcome is None:
                    continue
                if isinstance(outcome, int):
                    counter = outcome
                else:
                    yield from outcome
        except FaultError as fault:
            place = f"thread {self.rank} of block {self.block.index}"
            raise FaultError(f"{fault}: `{instruction.statement}` in {place}") from None


class Block:
    def __init__(self, cluster, index, rank):
        machine = cluster.machine
        size = math.prod(machine.block_dim)
        self.cluster, self.index, self.first = cluster, index, rank * -(-size // 32) * 32
        self.threads = (1 << size) - 1 << self.first
        self.shared = Scratch(machine.junk)
        self.known = machine.known | on_axes("ctaid", (index, 0, 0)) | {"%cluster_ctarank": rank}
        dynamic = self.shared.reserve(machine.dynamic_shared, 16)
        for each in machine.variables("shared"):
            self.known[each.name] = self.shared.reserve(each.size, each.alignment) if each.size else dynamic


class Cluster:
    """The blocks that run together, which without a cluster is one."""

    def __init__(self, machine, indices, absent):
        self.machine, self.meetings, self.memory_barriers = machine, {}, {}
        self.blocks = [Block(self, index, rank) for rank, index in enumerate(indices)]
        ranks = [rank for rank in range(math.prod(machine.block_dim)) if rank not in absent]
        threads = [Thread(block, rank) for block in self.blocks for rank in ranks]
        self.everyone = self.live = sum(1 << thread.number for thread in threads)
        self.ready = [(thread.number, thread, None) for thread in threads]  # a heap, with what each is sent
        self.polling = {}

    def arrive(self, key, thread, expected, least=0):
        meeting = self.meetings.get(key) or self.meetings.setdefault(key, Meeting(least=least))
        meeting.expected |= expected
        meeting.arrived |= 1 << thread.number
        self.end_if_complete(key, meeting)
        return meeting

    def end_if_complete(self, key, meeting):
        """Nobody waits for a thread that has left."""
        if meeting.expected & self.live & ~meeting.arrived or meeting.expected.bit_count() < meeting.least:
            return
        meeting.is_over = True
        del self.meetings[key]
        for thread in meeting.waiting:
            self.wake(thread, meeting.values)

    def wake(self, thread, values=None):
        heapq.heappush(self.ready, (thread.number, thread, values))

    def advance(self, thread, values):
        try:
            awaited = thread.steps.send(values)
        except StopIteration:
            self.live ^= 1 << thread.number
            for key, meeting in list(self.meetings.items()):
                self.end_if_complete(key, meeting)
            return
        if callable(awaited):
            self.polling[thread] = awaited
        elif awaited.is_over:
            self.wake(thread, awaited.values)
        else:
            awaited.waiting.append(thread)

    def run(self):
        while self.live:
            for thread in [thread for thread, may_go_on in self.polling.items() if may_go_on()]:
                del self.polling[thread]
                self.wake(thread)
            require(self.ready, "a deadlock: every thread that is left waits for another")
            while self.ready:
                self.advance(*heapq.heappop(self.ready)[1:])


class Machine:
    def __init__(self, ptx, kernel, block_dim, dynamic_shared=0, in_step=False, junk=JUNKS[0]):
        self.kernel, self.code = load(ptx, kernel)
        self.block_dim, self.dynamic_shared, self.junk = block_dim, dynamic_shared, junk
        self.in_step = in_step  # for `activemask`
        self.junk_was_read = False  # in shared memory
        self.global_memory = Space()
        self.memory, self.allocate = self.global_memory.bytes, self.global_memory.allocate
        self.known = {"0": 0, "%dynamic_smem_size": dynamic_shared} | on_axes("ntid", block_dim)
        self.known |= self.kernel.literals
        self.known |= {each.name: self.allocate(bytes(each.size)).start for each in self.variables("global")}

    def variables(self, space):
        return [each for each in self.kernel.variables if each.space == space]

    def launch(self, *arguments, blocks=1, cluster=1, absent=()):
        """Arguments are bits. The grid and its clusters lie along x. Threads that are `absent` have left."""
        self.known |= dict(zip(self.kernel.parameters, arguments, strict=True))
        self.known |= on_axes("nctaid", (blocks, 1, 1)) | on_axes("cluster_nctaid", (cluster, 1, 1))
        self.known["%gridid"] = next(LAUNCHES)
        for first in range(0, blocks, cluster):
            running = Cluster(self, range(first, first + cluster), absent)
            running.run()
            self.junk_was_read |= any(block.shared.junk_was_read for block in running.blocks)


def outcomes(run, *description):
    """What `run` returns for a Machine(*description), and if that read shared memory which was never written,
    for one with each other junk. Such a read is allowed, but whatever differs between these depends on it."""
    found = []
    for junk in JUNKS:
        machine = Machine(*description, junk=junk)
        found.append(run(machine))
        if not machine.junk_was_read:
            break
    return found
