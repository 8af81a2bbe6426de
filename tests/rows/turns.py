"""Processes that compile side by side, and take turns at the GPU."""

import contextlib
import faulthandler
import fcntl
import functools
import multiprocessing
import os
import sys
import tempfile
import traceback
import warnings
from concurrent.futures import ProcessPoolExecutor, as_completed

import torch

_lock = None


def _begin(path):
    """The lock is a file's, so a process that dies gives its turn up."""
    global _lock
    _lock = os.open(path, os.O_RDONLY)
    faulthandler.enable()
    warnings.filterwarnings("ignore", module="torch._inductor")
    # A first compile imports for many seconds, which would otherwise be in each process's turn.
    torch.compile(lambda x: -x)(torch.ones(1, device="cuda"))
    torch.compiler.reset()


@contextlib.contextmanager
def _lock_as(first, then):
    torch.cuda.synchronize()
    fcntl.flock(_lock, first)
    try:
        yield
    finally:
        fcntl.flock(_lock, then)


mine = functools.partial(_lock_as, fcntl.LOCK_EX, fcntl.LOCK_UN)
others_may_run = functools.partial(_lock_as, fcntl.LOCK_UN, fcntl.LOCK_EX)


def _inductor(graph, inputs):
    """It tunes at the first call, which so has the GPU to itself."""
    with others_may_run():
        return torch._dynamo.lookup_backend("inductor")(graph, inputs)


def compiled(function):
    torch.compiler.reset()
    return torch.compile(function, dynamic=False, backend=_inductor)


def results(race, jobs):
    """As they come. A job that fails is shown at once, and ends the program when all others are done."""
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    context, failures = multiprocessing.get_context("spawn"), 0
    with (
        tempfile.NamedTemporaryFile() as lock,
        ProcessPoolExecutor(min(os.cpu_count(), 14), context, _begin, [lock.name]) as pool,
    ):
        futures = {pool.submit(race, job): job for job in jobs}
        for future in as_completed(futures):
            if fault := future.exception():
                failures += 1
                print(f"{futures[future]} failed:", *traceback.format_exception(fault), file=sys.stderr)
            else:
                yield future.result()
    if failures:
        sys.exit(f"{failures} failed")
