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
    """With `at_least`, how many times coopd's figure goes into the peer's; otherwise the reverse.

    `under` is a target for coopd's figure itself, in place of one for the ratio.
    """

    path: str
    ours: float
    peer_name: str
    peer: float
    at_least: float | None = None
    at_most: float | None = None
    under: float | None = None
    unit: str = "s"

    @property
    def ratio(self):
        return self.peer / self.ours if self.at_least else self.ours / self.peer

    def judge(self):
        if self.under:
            return f"under {show(self.under, self.unit)}", self.ours < self.under
        if self.at_least:
            return f"at least {self.at_least:,}x", self.ratio >= self.at_least
        return f"at most {self.at_most}x", self.ratio <= self.at_most

    def row(self):
        target, met = self.judge()
        ratio = (
            f"{self.ratio:,.0f}x"
            if self.ratio >= 100
            else f"{self.ratio:.2f}x"
            if self.ratio < 10
            else f"{self.ratio:.1f}x"
        )
        cells = [self.path, show(self.ours, self.unit), self.peer_name, show(self.peer, self.unit)]
        return (
            "| "
            + " | ".join(
                [*cells, ratio + " faster" * bool(self.at_least), target + ("" if met else ": MISSED")]
            )
            + " |"
        )
