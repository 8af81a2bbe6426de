"""Runs the benchmarks, each against its peer, and prints the table of docs/performance.md."""

import argparse
from pathlib import Path

from bench import chart, compiles, hits, links

BENCHMARKS = {
    benchmark.__name__: benchmark for benchmark in compiles.BENCHMARKS + links.BENCHMARKS + hits.BENCHMARKS
}

parser = argparse.ArgumentParser(prog="bench", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default all of: {', '.join(BENCHMARKS)}")
parser.add_argument("--chart", type=Path, help="also write an SVG chart")
arguments = parser.parse_args()
if unknown := set(arguments.names) - set(BENCHMARKS):
    parser.error(f"no such benchmark: {', '.join(unknown)}")

print("| Path | coopd | Peer | Peer's figure | Ratio |\n|---|---|---|---|---|")
results = []
for name in arguments.names or BENCHMARKS:
    for result in BENCHMARKS[name]():
        results.append(result)
        print(result.row(), flush=True)
if arguments.chart:
    arguments.chart.write_text(chart.draw(results))
