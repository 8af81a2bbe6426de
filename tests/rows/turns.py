"""Processes that compile side by side, and take turns at the GPU."""

import contextlib
import faulthandler
import multiprocessing
import os
import warnings
from concurrent.futures import ProcessPoolExecutor

import torch
import torch._dynamo  # it takes seconds, which would otherwise be in each process's turn

_turn = None


def _begin(turn):
    global _turn
    _turn = turn
    faulthandler.enable()
    warnings.filterwarnings("ignore", module="torch._inductor")


@contextlib.contextmanager
def others_may_run():
    torch.cuda.synchronize()
    _turn.release()
    try:
        yield
    finally:
        _turn.acquire()


def _inductor(graph, inputs):
    """It tunes at the first call, which so has the GPU to itself."""
    with others_may_run():
        return torch._dynamo.lookup_backend("inductor")(graph, inputs)


def mine():
    return _turn


def compiled(function):
    torch.compiler.reset()
    return torch.compile(function, dynamic=False, backend=_inductor)


def results(race, jobs):
    """In the jobs' order."""
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(min(os.cpu_count(), 14), context, _begin, [context.Lock()]) as pool:
        yield from pool.map(race, jobs)
