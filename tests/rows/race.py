"""Checks the gallery's kernels on rows, and times them beside their limit, torch.compile and PyTorch."""

import argparse
import functools
import json
import statistics
import sys
from pathlib import Path

import torch
from gallery.cases import numba_gallery
from rows import in_cpp, reference, turns, work
from torch.nn import functional

WIDTHS = (8, 17, 32, 64, 100, 128, 255, 384, 768, 1000, 1537, 2048, 3072, 4096, 5120, 8191, 8192)
WIDTHS += (14336, 20001, 32000, 50257, 65536, 128256, 151936, 200019, 262144)
FEW = (
    (1, 128),
    (32, 768),
    (1, 4096),
    (8, 4096),
    (32, 8192),
    (1, 32000),
    (8, 50257),
    (1, 131072),
    (32, 131072),
)

IN_PYTORCH = {
    "softmax": lambda x: torch.softmax(x, -1),
    "rms_norm": lambda x, weights: functional.rms_norm(x, weights.shape, weights, reference.EPSILON),
    "layer_norm": lambda x, w, biases: functional.layer_norm(x, w.shape, w, biases, reference.EPSILON),
    "argmax": lambda x: torch.argmax(x, -1),
}


def race(compiler, job):
    """Returns microseconds."""
    kernel, repeats = numba_gallery(compiler)[job.kernel], 100 if job.rows else 2
    with turns.mine():
        arrays = work.tensors(*job)
        arguments = (*arrays, *[reference.EPSILON] * job.kernel.endswith("norm"))
        with turns.others_may_run():
            layout = kernel.prepare(*arguments).manifest["row_layout"]
        runs = {"coopd": functools.partial(kernel, *arguments), "limit": work.limit(job.kernel, arrays)}
        work.check(job.kernel, arrays, runs["coopd"], work.expected(job.kernel, arrays))
        if peer := IN_PYTORCH.get(job.kernel):
            compiled = turns.compiled(peer)
            compiled(*arrays[:-1])
            runs |= {"compiled": lambda: compiled(*arrays[:-1]), "eager": lambda: peer(*arrays[:-1])}
        times = {name: work.microseconds(run, repeats) for name, run in runs.items()}
        torch.cuda.empty_cache()
    return job._asdict() | times | {"layout": "{method} {threads}x{blocks}".format(**layout)}


def title(result):
    return "{kernel} {dtype} ".format(**result) + f"{result['rows'] or 'many'} x {result['width']}"


def report(results):
    many, few = ([each for each in results if bool(each["rows"]) == is_few] for is_few in (False, True))
    for low, high in ((0, 8192), (8192, 65536), (65536, 262144)):
        if part := {title(r): r["limit"] / r["coopd"] for r in many if low < r["width"] <= high}:
            worst = min(part, key=part.get)
            mean = statistics.geometric_mean(part.values())
            print(f"Rows up to {high:,}: {mean:.2f} of the limit; at worst {part[worst]:.2f}, for {worst}")
    for name, chosen in (("Many rows", many), ("1 to 32 rows", few)):
        for peer in ("compiled", "eager"):
            if part := {title(r): r["coopd"] / r[peer] for r in chosen if peer in r}:
                worst, mean = max(part, key=part.get), statistics.geometric_mean(part.values())
                print(f"{name}: {mean:.2f} of {peer} PyTorch's time; at worst {part[worst]:.2f}, for {worst}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", nargs="+", choices=in_cpp.KERNELS, default=in_cpp.KERNELS)
    parser.add_argument("--widths", nargs="+", type=int, help="only these, and only many rows")
    parser.add_argument("--compiler", choices=["numba-cuda", "numba-cuda-mlir"], default="numba-cuda")
    parser.add_argument("--save", type=Path, help="a file for the results, which rows.chart draws")
    given = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit(print("rows: skipped, since there is no GPU"))
    machine = f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}"
    print(f"rows: {machine}, {given.compiler}")
    shapes = [(None, width) for width in given.widths or WIDTHS] + ([] if given.widths else list(FEW))
    jobs = [work.Job(k, d, width, rows) for k in given.kernels for d in work.DTYPES for rows, width in shapes]
    results = []
    for each in turns.results(functools.partial(race, given.compiler), jobs):
        peers = [name for name in ("limit", "compiled", "eager") if name in each]
        beside = "".join(f"  {name} {each[name] / each['coopd']:5.2f}" for name in peers)
        print(f"{title(each):36}{each['layout']:17}{each['coopd']:8.1f} us{beside}", flush=True)
        results.append(each)
    report(results)
    if given.save:
        given.save.write_text(json.dumps({"machine": machine, "results": results}))


if __name__ == "__main__":
    main()
