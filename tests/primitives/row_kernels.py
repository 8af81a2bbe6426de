"""Links a kernel on rows, and runs it on machine.py as its manifest says to launch it."""

from typing import NamedTuple

import numpy as np
from primitives.arrays import DEPENDS_ON_JUNK, bits_of
from primitives.kernels import payload
from primitives.machine import Machine, outcomes


class Rows(NamedTuple):
    """For a kernel that takes a pointer to each row. Each is an array by itself, so that any access outside a
    row is a fault. Row r begins r x `skew` items after a multiple of 16 bytes."""

    arrays: list
    skew: int = 0


def place(machine, argument):
    """The argument's bits, and a function that gives it as it is after the launch."""
    if isinstance(argument, Rows):
        spans = [
            machine.allocate(row.tobytes(), skew=number * argument.skew * row.itemsize % 16)
            for number, row in enumerate(argument.arrays)
        ]
        pointers, _ = place(machine, np.array([span.start for span in spans], np.uint64))
        pairs = list(zip(spans, argument.arrays, strict=True))
        return pointers, lambda: [np.frombuffer(machine.memory[span], row.dtype) for span, row in pairs]
    if isinstance(argument, np.ndarray):
        span = machine.allocate(argument.tobytes())
        return span.start, lambda: np.frombuffer(machine.memory[span], argument.dtype).reshape(argument.shape)
    return bits_of(np.float32(argument)).item() if isinstance(argument, float) else argument, lambda: argument


def bytes_of(argument):
    return b"".join(map(bytes_of, argument)) if isinstance(argument, list) else np.asarray(argument).tobytes()


def are_alike(launches):
    return len({tuple(map(bytes_of, arguments)) for arguments in launches}) == 1


class RowKernel:
    def __init__(self, daemon, request, source, shape=""):
        """`shape` is the text of shape.h."""
        inputs = [
            {"name": "kernel.cu", "type": "cuda", "text": source},
            {"name": "shape.h", "type": "header", "text": shape + "\n"},
        ]
        reply = daemon.post("/v1/link", {"arch": "sm_90", "format": "ptx", "inputs": inputs} | request)
        assert reply.status == 200, reply.json
        self.manifest, self.ptx = reply.json, payload(reply.json).decode()
        assert request.get("row_layout", {}).items() <= self.manifest["row_layout"].items()

    def run(self, rows, *arguments, clusters=None):
        """Returns the arguments as it leaves them. One that sums rows takes any count of `clusters`."""
        launch, (kernel,) = self.manifest["launch"], self.manifest["kernels"]
        cluster = (launch["cluster_dim"] or [1])[0]
        blocks = cluster * (clusters or -(-rows // launch["rows_per_block"]))
        workspace = np.full(blocks * (kernel.get("workspace_bytes") or 0), 0xFF, np.uint8)
        workspace[: blocks * (kernel.get("zeroed_bytes") or 0)] = 0

        def run_on(machine):
            bits, readers = zip(*(place(machine, argument) for argument in arguments), strict=True)
            more = [place(machine, workspace)[0]] if workspace.size else []
            machine.launch(*bits, *more, blocks=blocks, cluster=cluster)
            return [read() for read in readers]

        description = self.ptx, kernel["symbol"], launch["block_dim"], launch["shared_bytes"]
        found = outcomes(run_on, *description)
        assert are_alike(found), DEPENDS_ON_JUNK
        if "activemask" in self.ptx:
            in_step = run_on(Machine(*description, in_step=True))
            assert are_alike([found[0], in_step]), "a result depends on whether a warp's lanes are in step"
        return found[0]
