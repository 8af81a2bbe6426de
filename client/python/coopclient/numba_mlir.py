"""All of coopclient, registered with numba-cuda-mlir: what `cuda.coop.numba_mlir` is to cuda.coop."""

from numba_cuda_mlir.cuda import local, shared  # noqa: F401

from . import *  # noqa: F403
from . import register

register("numba-cuda-mlir")
