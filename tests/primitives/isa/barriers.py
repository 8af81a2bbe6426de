"""The barriers of a block and of a cluster, and those in shared memory that count bytes."""

from dataclasses import dataclass

from primitives.isa.accesses import locator, store
from primitives.isa.integers import WORD, width
from primitives.isa.syntax import elements
from primitives.isa.table import Table, require
from primitives.isa.warps import truth

TABLE = Table()
BARRIER = r"(?:bar|barrier)(?:\.cta)?"


@TABLE.instruction(rf"{BARRIER}\.sync(?:\.aligned)?")
def wait(barrier, count="0"):
    def run(registers, thread):
        yield thread.meet_block(registers[barrier] & WORD, registers[count] & WORD, None)

    return run


@TABLE.instruction(rf"{BARRIER}\.red\.(and|or|popc)(?:\.aligned)?\.(?:pred|u32)")
def wait_and_reduce(name, target, barrier, *rest):
    count, predicate = ("0", *rest)[-2:]
    fold = {"and": min, "or": max, "popc": sum}[name]

    def run(registers, thread):
        mine = truth(registers, predicate)
        votes = yield thread.meet_block(registers[barrier] & WORD, registers[count] & WORD, mine)
        registers[target] = fold(votes.values())

    return run


@TABLE.instruction(r"barrier\.cluster\.arrive(?:\.release|\.relaxed)?(?:\.aligned)?")
def arrive_in_cluster():
    def run(_, thread):
        require(thread.arrival is None, "a thread arrives twice at the cluster's barrier")
        thread.arrival = thread.cluster.arrive("cluster", thread, thread.cluster.everyone)

    return run


@TABLE.instruction(r"barrier\.cluster\.wait(?:\.acquire)?(?:\.aligned)?")
def wait_in_cluster():
    def run(_, thread):
        meeting, thread.arrival = thread.arrival, None
        require(meeting, "a thread waits at the cluster's barrier before it has arrived")
        yield meeting

    return run


@dataclass
class MemoryBarrier:
    """A phase ends once all have arrived, and as many bytes have come as they expect."""

    count: int
    arrived: int = 0
    missing_bytes: int = 0
    phase: int = 0

    def note(self, arrivals, missing_bytes):
        self.arrived += arrivals
        self.missing_bytes += missing_bytes
        require(self.arrived <= self.count, "too many arrive at an mbarrier")
        if self.arrived == self.count and not self.missing_bytes:
            self.arrived, self.phase = 0, self.phase + 1


def barrier_finder(space, address):
    locate = locator(space, address)

    def find(registers, thread):
        barrier = thread.cluster.memory_barriers.get(locate(registers, thread))
        require(barrier, "an mbarrier is used before it is initialised")
        return barrier

    return find


@TABLE.instruction(r"mbarrier\.init\.(shared::cta)\.b64")
def initialise(space, address, count):
    locate = locator(space, address)

    def run(registers, thread):
        memory, start = locate(registers, thread)
        memory.check(start, 8)
        thread.cluster.memory_barriers[memory, start] = MemoryBarrier(registers[count] & WORD)

    return run


@TABLE.instruction(r"mbarrier\.arrive\.expect_tx\.(shared::cta)\.b64")
def arrive_and_expect(space, state, address, size):
    require(state == "_", "an mbarrier's state is not known here")
    find = barrier_finder(space, address)
    return lambda registers, thread: find(registers, thread).note(1, registers[size] & WORD)


@TABLE.instruction(r"st\.async\.(shared::cluster)\.mbarrier::complete_tx::bytes(?:\.v[24])?\.(b32|b64)")
def store_and_count(space, kind, address, vector, barrier):
    write, find = store(space, kind, address, vector), barrier_finder(space, barrier)
    size = len(elements(vector)) * width(kind) // 8

    def run(registers, thread):
        write(registers, thread)
        find(registers, thread).note(0, -size)

    return run


@TABLE.instruction(r"mbarrier\.try_wait\.parity\.(shared::cta)\.b64")
def wait_for_phase(space, target, address, parity):
    """It never gives up, so that waiting for ever is found to be a deadlock."""
    find = barrier_finder(space, address)

    def run(registers, thread):
        barrier = find(registers, thread)
        yield lambda: barrier.phase % 2 != registers[parity] & 1
        registers[target] = 1

    return run
