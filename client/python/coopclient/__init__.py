"""CUDA cooperative primitives from coopd, for Python's GPU compilers.

    import coopclient as coop

    artifact = coop.compile("sum", dtype="float32", block_dim=128)  # LTO-IR for any linker
    @coop.jit                                                       # coop.sum(...) inside kernels

The helpers for other frontends are `coopclient.cuda_core`, `.cupy`, `.cutlass` and `.torch`.
"""

from . import _collectives, _math
from ._artifact import Artifact, Function, Param, Storage
from ._client import Client, compile, default_client, link, plan, set_default_client
from ._collectives import *  # noqa: F403
from ._declared import Primitive, declare, state_bytes
from ._descriptors import (
    Hierarchy,
    RowGroup,
    StatefulFunction,
    TempStorage,
    ThreadData,
    ThreadGroup,
    this_block,
    this_cluster,
    this_grid,
    this_row,
    this_thread,
    this_warp,
)
from ._environment import current_arch, linker_version
from ._errors import (
    CompileError,
    Error,
    KernelWarning,
    RequestError,
    ToolchainError,
    UnavailableError,
    UntestedWarning,
)
from ._frontends import register, register_imported
from ._launch.code import last_trap
from ._launch.in_cute import launch_rows
from ._library import get_include
from ._math import *  # noqa: F403
from ._numba.autotune import Autotuned, autotune
from ._numba.jit import Kernel, jit
from ._request import Input
from ._version import __version__

__all__ = [
    "Artifact",
    "Autotuned",
    "Client",
    "CompileError",
    "Error",
    "Function",
    "Hierarchy",
    "Input",
    "Kernel",
    "KernelWarning",
    "Param",
    "Primitive",
    "RequestError",
    "RowGroup",
    "StatefulFunction",
    "Storage",
    "TempStorage",
    "ThreadData",
    "ThreadGroup",
    "ThreadHierarchy",
    "ToolchainError",
    "UnavailableError",
    "UntestedWarning",
    "__version__",
    "autotune",
    "compile",
    "current_arch",
    "declare",
    "default_client",
    "get_include",
    "jit",
    "last_trap",
    "launch_rows",
    "link",
    "linker_version",
    "plan",
    "register",
    "set_default_client",
    "state_bytes",
    "this_block",
    "this_cluster",
    "this_grid",
    "this_row",
    "this_thread",
    "this_warp",
]
__all__ += _collectives.__all__
__all__ += _math.__all__

ThreadHierarchy = Hierarchy

register_imported()
