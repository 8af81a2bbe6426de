"""Timing, and the table of results."""

import statistics
import time
from dataclasses import dataclass


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def race(rounds, *actions):
    """The median time of each action. They take turns, so that a change in the machine's load touches all."""
    times = [[seconds(action) for action in actions] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def show(value, unit):
    if unit != "s":
        return f"{value:,.1f} {unit}" if value < 1000 else f"{value:,.0f} {unit}"
    return (
        f"{value:.2f} s"
        if value >= 1
        else f"{value * 1e3:.1f} ms"
        if value >= 1e-3
        else f"{value * 1e6:.1f} us"
    )


@dataclass
class Result:
    """With `is_gain`, the ratio is the peer's figure over coopd's; otherwise the reverse."""

    path: str
    ours: float
    peer_name: str = ""
    peer: float | None = None
    is_gain: bool = False
    unit: str = "s"

    @property
    def ratio(self):
        return self.peer / self.ours if self.is_gain else self.ours / self.peer

    def row(self):
        cells = [self.path, show(self.ours, self.unit), "", "", ""]
        if self.peer:
            digits = (self.ratio < 100) + (self.ratio < 10)
            ratio = f"{self.ratio:,.{digits}f}x" + " faster" * self.is_gain
            cells[2:] = self.peer_name, show(self.peer, self.unit), ratio
        return f"| {' | '.join(cells)} |"
