"""Checks each kernel of the gallery, and times it beside PyTorch and CUB. Arguments name those to run.

With --numba or --numba-mlir, it checks the Numba gallery instead, and times that beside the C++.
It fails on a wrong result, or on a fall from the recorded ratios.
"""

import sys

import coopclient as coop
import torch
from bench import recorded
from gallery import arrays, rows
from gallery.cases import CASES
from gallery.gpu import Kernel, microseconds

COMPILERS = {"--numba": "numba-cuda", "--numba-mlir": "numba-cuda-mlir"}


def run(case, client):
    """Returns our time over each peer's."""
    torch.manual_seed(1)
    kernel = Kernel(case, case.link(client))
    race = (getattr(rows, case.kernel, None) or getattr(arrays, case.kernel))(case, kernel)
    race.ours()
    race.check()
    peers = {name: peer for name, peer in (("PyTorch", race.torch), ("CUB", race.cub)) if peer}
    ours, *theirs = microseconds([race.ours, *peers.values()])
    ratios = {name: ours / time for name, time in zip(peers, theirs, strict=True)}
    beside = "".join(f"  {ratio:5.2f} of {name}'s" for name, ratio in ratios.items())
    print(f"{case!s:38} right  {ours:7.1f} us{beside}", flush=True)
    return ratios


def run_in_numba(case, client, compiler):
    from gallery.in_numba import Twins

    torch.manual_seed(1)
    twins = Twins(Kernel(case, case.link(client)), compiler)
    race = (getattr(rows, case.kernel, None) or getattr(arrays, case.kernel))(case, twins)
    race.ours()
    race.check()

    def launch(in_cpp):
        twins.in_cpp = in_cpp
        race.ours()

    ours, theirs = microseconds([lambda: launch(False), lambda: launch(True)])
    print(f"{case!s:38} right  {ours:7.1f} us  {ours / theirs:5.2f} of C++'s", flush=True)
    return {"C++": ours / theirs}


def main(arguments):
    names = [name for name in arguments if name not in COMPILERS]
    compiler = next((COMPILERS[name] for name in arguments if name in COMPILERS), None)
    if unknown := set(names) - {case.kernel for case in CASES}:
        sys.exit(f"gallery: no kernel is named {', '.join(sorted(unknown))}")
    if not torch.cuda.is_available():
        print("gallery: skipped, since there is no GPU")
        return True
    torch.zeros(1, device="cuda")  # makes the context
    print(f"gallery: {torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    clusters = torch.cuda.get_device_capability() >= (9, 0)
    results = {}
    for case in (case for case in CASES if not names or case.kernel in names):
        if case.blocks > 1 and not clusters:
            print(f"{case!s:38} skipped, since this GPU has no clusters")
        elif compiler:
            results[case] = run_in_numba(case, coop.default_client(), compiler)
        else:
            results[case] = run(case, coop.default_client())

    speeds = {
        f"{case}{f' in {compiler}' if compiler else ''} | {peer}": 1 / ratio
        for case, ratios in results.items()
        for peer, ratio in ratios.items()
    }
    return recorded.holds(f"gallery {torch.cuda.get_device_name()}", speeds)


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:]))
