"""Times other layouts beside those that server/primitives/row_rules.c chooses, and checks each result."""

import argparse
import functools
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import coopclient as coop
import torch
from coopclient._launch.kernel import extension
from coopclient.torch import _FromSource
from rows import in_cpp, reference, work

WIDTHS = (8, 13, 32, 50, 128, 197, 384, 501, 768, 1001, 2048, 3001, 4096, 5120, 8191, 8192)
WIDTHS += (14336, 20001, 32000, 50257, 65536, 100003, 131072, 262144)
CLOSE = 0.97


def whole_threads(wanted):
    return 1 << (wanted - 1).bit_length() if wanted <= 32 else -(-wanted // 32) * 32


def layouts(job, length):
    """Those that could win: not too little or too much for a thread, or for a block."""
    size = length * getattr(torch, job.dtype).itemsize * (2 if job.kernel == "recurrence" else 1)
    shares = {
        "held": (16, 32, 64, 128) if job.is_aligned or job.rows else (8, 16, 32, 64),
        "staged": (16, 64) if job.rows else (64, 128, 256),
        "streamed": () if job.rows and job.is_aligned else (32,) if job.rows else (128, 512),
    }
    for method, listed in shares.items():
        for blocks in (1, 2, 4, 8, 16):
            part = size // blocks
            is_spread = blocks == 16 or part <= 64 << 10 or (blocks == 1 and method == "streamed")
            is_shared_out = part >= (4 if job.rows else 16) << 10 and (method != "streamed" or job.rows)
            for share in listed if is_spread and (blocks == 1 or is_shared_out) else ():
                threads = whole_threads(max(part // share, 1))
                if method == "held" and (threads > 1024 or (blocks > 1 and not job.rows)):
                    continue
                if method == "held" or job.rows or size > (1024 if job.is_aligned else 64):
                    yield {"method": method, "threads": min(threads, 1024), "blocks": blocks}


def link(job, length, layout):
    fields = {"row_count": job.rows, "row_layout": layout, "options": {"fast_math": True}}
    try:
        return in_cpp.link(coop.default_client(), job.kernel, job.dtype, length, job.is_aligned, **fields)
    except coop.RequestError:
        if layout is None:
            raise
        return None


def start(pool, job):
    length = extension().describe_rows(
        torch.empty(job.width, device="cuda", dtype=getattr(torch, job.dtype))
    )[5]
    distinct = {str(each): each for each in layouts(job, length)}
    return [pool.submit(link, job, length, each) for each in (None, *distinct.values())]


def race(job, artifacts):
    """Returns whether the table's choice, which is the first, is close to the fastest."""
    arrays = work.tensors(*job)
    expected, repeats, times = work.expected(job.kernel, arrays), 100 if job.rows else 2, {}
    numbers = (*[reference.EPSILON] * job.kernel.endswith("norm"), *arrays[0].shape)
    for artifact in filter(None, artifacts):
        name = "{method} {threads}x{blocks}".format(**artifact.manifest["row_layout"])
        if name not in times:
            kernel = _FromSource(job.kernel, lambda artifact=artifact: artifact)
            launch = functools.partial(kernel._on_rows(len(arrays[0]), None), *arrays, *numbers)
            work.check(job.kernel, arrays, launch, expected)
            times[name] = work.microseconds(launch, repeats)
    limit, chosen = work.microseconds(work.limit(job.kernel, arrays), repeats), next(iter(times))
    is_close = min(times.values()) >= CLOSE * times[chosen]
    listed = ", ".join(f"{name} {limit / times[name]:.2f}" for name in sorted(times, key=times.get))
    title = f"{job.kernel} {job.dtype} {len(arrays[0])} x {job.width}"
    print(f"{'  ' if is_close else '* '}{title}: {chosen} {limit / times[chosen]:.2f} | {listed}", flush=True)
    return is_close


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", nargs="+", choices=in_cpp.KERNELS, default=in_cpp.KERNELS)
    parser.add_argument("--widths", nargs="+", type=int, default=WIDTHS)
    parser.add_argument("--rows", type=int, help="so few rows, in place of 256 MiB of them")
    given = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit(print("rows: skipped, since there is no GPU"))
    print(
        f"rows on {torch.cuda.get_device_name()}: the table's choice | every layout; as shares of the limit"
    )
    jobs = [work.Job(k, d, w, given.rows) for k in given.kernels for d in work.DTYPES for w in given.widths]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        started = {job: start(pool, job) for job in jobs}
        close = [race(job, [each.result() for each in links]) for job, links in started.items()]
    print(f"rows: in {sum(close)} of {len(close)} jobs the table has {CLOSE} of the fastest layout's speed")


if __name__ == "__main__":
    main()
