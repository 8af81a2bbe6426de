"""Holds a run's speeds, each a ratio to a peer, to those that were recorded on the same model of GPU.

A record is a file in recorded/, with a line for each race: its ratio, a tab, and its name. gpu-bench writes
its run in that form, and `python -m bench.recorded DIRECTORY` judges those there.
"""

import os
import re
import statistics
import sys
from pathlib import Path

RECORDS = Path(__file__).with_name("recorded")
# Between two runs one race moves by up to 4%, and the mean of many hardly at all.
LEAST_EACH, LEAST_MEAN = 0.9, 0.97
ENOUGH_FOR_A_MEAN = 10


def read(path: Path) -> dict[str, float]:
    return {
        name: float(ratio) for ratio, name in (line.split("\t") for line in path.read_text().splitlines())
    }


def falls(speeds: dict[str, float], recorded: dict[str, float]) -> list[str]:
    kept = {name: speed / recorded[name] for name, speed in speeds.items() if name in recorded}
    found = [
        f"{name}: {speeds[name]:.2f}, from {recorded[name]:.2f}" for name in kept if kept[name] < LEAST_EACH
    ]
    if len(kept) >= ENOUGH_FOR_A_MEAN and (mean := statistics.geometric_mean(kept.values())) < LEAST_MEAN:
        found.append(f"the geometric mean of all {len(kept)} is {mean:.2f} of what it was")
    return found


def holds(name: str, speeds: dict[str, float], records: Path = RECORDS) -> bool:
    """With RECORD=1 in the environment, the speeds replace those of their names in the record."""
    path = records / (re.sub(r"\W+", "-", name).lower() + ".tsv")
    recorded = read(path) if path.exists() else {}
    if os.environ.get("RECORD") == "1":
        path.write_text("".join(f"{ratio:.3f}\t{race}\n" for race, ratio in (recorded | speeds).items()))
        print(f"Recorded {len(speeds)} ratios in {path.name}")
        return True
    fallen, new = falls(speeds, recorded), len(speeds.keys() - recorded.keys())
    for each in fallen:
        print(f"FELL: {each}")
    print(f"{len(speeds) - new} ratios were held to {path.name}, and {len(fallen) or 'none'} fell")
    if new:
        print(f"{new} have no record, and were not judged; RECORD=1 records them")
    return not fallen


if __name__ == "__main__":
    runs = Path(sys.argv[1]).glob("*.tsv")  # none, if gpu-bench was skipped
    sys.exit(not all([holds(run.stem, read(run)) for run in runs]))
