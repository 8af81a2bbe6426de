"""Checks the gallery's kernels for models, and times them beside their limit, PyTorch and Liger."""

import argparse
import functools
import json
import statistics
import sys
from pathlib import Path

import ml_dtypes  # noqa: F401 (it gives NumPy its names)
import numpy as np
import torch
from gallery.cases import numba_gallery
from rows import model_peers, models, turns, work
from rows.models import Job

VOCABULARIES = (32000, 50257, 128256, 151936, 262144)
HIDDEN = (1024, 2048, 3072, 4096, 5120, 7168, 8192, 16384)
WORST = ("equal", "ascending", "descending", "masked")


def many(kernel, dtype, width, *more):
    return Job(kernel, dtype, 2**27 // width, width, *more)


def all_jobs():
    for dtype in work.DTYPES:
        yield from (many("top_k", dtype, width, k) for k in (8, 64, 2048) for width in VOCABULARIES)
        few = ((1, 32000), (8, 50257), (1, 151936), (8, 131072), (32, 128256), (32, 262144))
        yield from (Job("top_k", dtype, *shape, k) for k in (50, 2048) for shape in few)
        yield from (many("top_k", dtype, 128256, k, data) for k in (50, 2048) for data in WORST)
        yield from (Job("top_k", dtype, 8, 131072, k, "ascending") for k in (50, 2048))
        yield from (many("cross_entropy", dtype, width) for width in (32000, 50257, 151936))
        yield from (many("rms_norm_backward", dtype, width) for width in (*HIDDEN, 4100))
    yield from (many("add_rms_norm_float8", "bfloat16", width) for width in HIDDEN)
    yield from (many("float8_by_groups", "bfloat16", 128), many("mxfp4", "bfloat16", 32))
    for rows, width in ((1, 50257), (32, 151936), (512, 128256)):
        yield from (
            Job("sample_top_k", "float32", rows, width, 50),
            Job("sample_top_p", "float32", rows, width),
        )
    yield from (Job("align_experts", "int32", count, 256) for count in (512, 32768, 262144))


def tensor(array, width):
    shape, kind = array.shape, getattr(torch, array.dtype)
    if array.holds == "nothing":
        return torch.full(
            (*shape[:-1], shape[-1] * kind.itemsize), 77, dtype=torch.uint8, device="cuda"
        ).view(kind)
    if array.holds == "labels":
        labels = torch.randint(width, shape, dtype=kind, device="cuda")
        labels[3::100] = -100
        return labels
    if array.holds == "uniform":
        return torch.rand(shape, device="cuda")
    x = torch.randn(shape, device="cuda", dtype=kind).mul_(2)
    if array.holds in ("ascending", "descending"):
        return x[0].sort(descending=array.holds == "descending")[0].repeat(len(x), 1)
    if array.holds == "masked":
        return x.masked_fill_(torch.rand_like(x) > 0.005, -torch.inf)
    return x.fill_(1.5) if array.holds == "equal" else x


def on_host(array):
    return array.contiguous().view(torch.uint8).cpu().numpy().view(str(array.dtype).removeprefix("torch."))


def _sample(job, arrays):
    """Rows from both ends."""
    is_long = job.rows > 8 and not job.tiles
    return [
        np.concatenate([on_host(each[:5]), on_host(each[-3:])])
        if is_long and len(each) == job.rows and is_per_row
        else on_host(each)
        for each, is_per_row in zip(arrays, _per_row(job), strict=True)
    ]


def _per_row(job):
    return [
        a.shape != b.shape for a, b in zip(job.arrays, job._replace(rows=job.rows + 1).arrays, strict=True)
    ]


def launched(job, arrays, launch):
    """Launches it, and returns what checks that, with no need of the GPU."""
    before = _sample(job, arrays)
    launch()
    after = _sample(job, arrays)
    # A sum needs all rows, so it is checked in some columns, with each row's scale from PyTorch.
    if job.kernel == "rms_norm_backward":
        columns = [0, 1, 7, 8, job.width // 2, job.width - 1]
        sizes = torch.linalg.vector_norm(arrays[0], dim=1, dtype=torch.float32).double().cpu().numpy()
        x, dy = (arrays[place][:, columns].double().cpu().numpy() for place in (0, 2))
        wanted = (x * dy / np.sqrt(sizes**2 / job.width + 1e-5)[:, None]).sum(0)
        np.testing.assert_allclose(after[4][columns].astype(np.float64), wanted, 2**-7, 0.01)
    return functools.partial(job.check, before, after)


def limit(job, arrays):
    """An elementwise kernel that moves as many bytes. The residual is both read and written."""
    size = sum(each.nbytes for each in arrays) + arrays[1].nbytes * (job.kernel == "add_rms_norm_float8")
    source, out = torch.zeros(2, size // 128 * 16, device="cuda")
    return lambda: torch.neg(source, out=out)


def longest_kernel(launch):
    """For what waits for the GPU, and so cannot be in a graph: the microseconds of its main kernel alone."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(3):
            launch()
        torch.cuda.synchronize()
    return max((each.self_device_time_total / 3 for each in profile.key_averages()), default=0)


def time_liger(job, inputs):
    waits = job.kernel == "cross_entropy"
    # A few rows have it compiled, and hardly disturb the process whose turn it is.
    with turns.others_may_run():
        few = [each[:16] if len(each) == job.rows else each for each in inputs]
        for launch in model_peers.in_liger(job, few).values():
            longest_kernel(launch) if waits else launch()
    launches = model_peers.in_liger(job, inputs)
    return {
        name: longest_kernel(each) if waits else work.microseconds(each, 2) for name, each in launches.items()
    }


def race(job):
    """Returns microseconds."""
    kernel, repeats = (
        numba_gallery("numba-cuda")[job.kernel],
        2 if job.rows * job.width > 2**25 and not job.tiles else 20,
    )
    with turns.mine():
        arrays = [tensor(each, job.width) for each in job.arrays]
        inputs = [each for each, array in zip(arrays, job.arrays, strict=True) if array.holds != "nothing"]
        launch, arguments = kernel[job.tiles, 256] if job.tiles else kernel, (*arrays, *job.numbers())
        with turns.others_may_run():
            layout = launch.prepare(*arguments).manifest.get("row_layout")
        peer = model_peers.in_pytorch(job)
        runs = {"coopd": lambda: (kernel[job.tiles, 256] if job.tiles else kernel)(*arguments)}
        check = launched(job, arrays, runs["coopd"])
        runs |= {"limit": limit(job, arrays), "eager": lambda: peer(*inputs)}
        # torch.compile leaves the first to torch.topk, and fails to compile the second's scan.
        if job.kernel not in ("top_k", "sample_top_p"):
            compiled = turns.compiled(peer)
            runs["compiled"] = lambda: compiled(*inputs)
        times = {name: work.microseconds(run, repeats) for name, run in runs.items()} | time_liger(
            job, inputs
        )
        torch.cuda.empty_cache()
    check()
    return {"job": job, "layout": "{method} {threads}x{blocks}".format(**layout) if layout else "", **times}


def _summary(title, ratios):
    if ratios:
        low, high = min(ratios, key=ratios.get), max(ratios, key=ratios.get)
        mean = statistics.geometric_mean(ratios.values())
        print(f"{title}: {mean:.2f}; from {ratios[low]:.2f} ({low}) to {ratios[high]:.2f} ({high})")


def report(results):
    def kind_of(job):
        if job.kernel != "top_k":
            return job.kernel
        if job.data != "normal":
            return "top_k, the worst data"
        rows, k = "few" if job.rows <= 32 else "many", "up to 64" if job.k <= 64 else "of 2,048"
        return f"top_k, {rows} rows, k {k}"

    for kind in dict.fromkeys(kind_of(each["job"]) for each in results):
        own = {str(each["job"]): each for each in results if kind_of(each["job"]) == kind}
        _summary(
            f"{kind}, share of the limit", {name: each["limit"] / each["coopd"] for name, each in own.items()}
        )
        peers = ("eager", "compiled", "liger", "liger_cute")
        gains = {
            name: min(each[peer] for peer in peers if peer in each) / each["coopd"]
            for name, each in own.items()
        }
        _summary(f"{kind}, times as fast as the best peer", gains)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", nargs="+", choices=models.CHECKS, default=models.CHECKS)
    parser.add_argument("--save", type=Path, help="a file for the results")
    given = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit(print("models: skipped, since there is no GPU"))
    print(f"models: {torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    results = []
    for each in turns.results(race, [job for job in all_jobs() if job.kernel in given.kernels]):
        peers = [name for name in each if name not in ("job", "layout", "coopd")]
        beside = "".join(f"  {name} {each[name] / each['coopd']:.2f}" for name in peers)
        print(f"{each['job']!s:48}{each['layout']:17}{each['coopd']:8.1f} us{beside}", flush=True)
        results.append(each)
    report(results)
    if given.save:
        given.save.write_text(json.dumps(results))


if __name__ == "__main__":
    main()
