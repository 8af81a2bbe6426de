"""Instructions that the lanes of a warp execute together. Each is a generator: see Thread.run."""

import functools

from primitives.isa.floats import extreme
from primitives.isa.integers import FOLDS, on_numbers, wrap
from primitives.isa.table import Table

TABLE = Table()


def truth(registers, predicate):
    return registers[predicate.lstrip("!")] & 1 ^ predicate.startswith("!")


def with_predicate(targets):
    target, _, predicate = targets.partition("|")
    return target, predicate or "_"


@TABLE.instruction(r"shfl\.sync\.(up|down|bfly|idx)\.b32")
def shuffle(mode, targets, source, lane_or_distance, control, mask):
    target, predicate = with_predicate(targets)

    def run(registers, thread):
        lane, step, segment = thread.lane, registers[lane_or_distance] & 31, registers[control] >> 8 & 31
        bound = lane & segment | registers[control] & 31 & ~segment
        picked = {"up": lane - step, "down": lane + step, "bfly": lane ^ step}
        other = picked.get(mode, lane & segment | step & ~segment)
        inside = other >= bound if mode == "up" else other <= bound
        values = yield thread.meet_lanes(mode, registers[mask], registers[source])
        registers[target] = values.get(other if inside else lane, registers.junk)
        registers[predicate] = int(inside)

    return run


def reduction(fold, target, source, mask):
    def run(registers, thread):
        values = yield thread.meet_lanes("redux", registers[mask], registers[source])
        registers[target] = functools.reduce(fold, values.values())

    return run


@TABLE.instruction(r"redux\.sync\.(add|min|max|and|or|xor)\.([bsu]32)")
def reduce_integers(name, kind, *operands):
    return reduction(on_numbers(FOLDS[name], kind), *operands)


@TABLE.instruction(r"redux\.sync\.(min|max)(\.NaN)?\.f32")
def reduce_floats(name, keeps_nans, *operands):
    return reduction(extreme(name, False, keeps_nans, "f32"), *operands)


@TABLE.instruction(r"vote\.sync\.(all|any|uni|ballot)\.(?:pred|b32)")
def vote(mode, target, predicate, mask):
    outcome = {
        "all": lambda votes: all(votes.values()),
        "any": lambda votes: any(votes.values()),
        "uni": lambda votes: len(set(votes.values())) == 1,
        "ballot": lambda votes: sum(vote << lane for lane, vote in votes.items()),
    }[mode]

    def run(registers, thread):
        votes = yield thread.meet_lanes(mode, registers[mask], truth(registers, predicate))
        registers[target] = int(outcome(votes))

    return run


@TABLE.instruction(r"match\.(any|all)\.sync\.(b32|b64)")
def match(mode, kind, targets, source, mask):
    target, predicate = with_predicate(targets)

    def run(registers, thread):
        mine = wrap(registers[source], kind)
        values = yield thread.meet_lanes("match " + mode, registers[mask], mine)
        peers = sum(1 << lane for lane, value in values.items() if value == mine)
        agree = peers.bit_count() == len(values)
        registers[target], registers[predicate] = peers if mode == "any" or agree else 0, int(agree)

    return run


@TABLE.instruction(r"bar\.warp\.sync")
def join(mask):
    def run(registers, thread):
        yield thread.meet_lanes("join", registers[mask], None)

    return run


@TABLE.instruction(r"activemask\.b32")
def active_lanes(target):
    """A GPU may run a warp's lanes apart or in step. In step, all that can get here are active."""
    gathering = {}

    def run(registers, thread):
        lanes = [1 << thread.lane]
        if thread.machine.in_step:
            warp = thread.block, thread.rank // 32
            lanes = gathering.setdefault(warp, [])
            lanes.append(1 << thread.lane)
            yield lambda: True  # which is asked only once no other thread can run
            if gathering.get(warp) is lanes:
                del gathering[warp]
        registers[target] = sum(lanes)

    return run
