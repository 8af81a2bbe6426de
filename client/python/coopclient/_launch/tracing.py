"""Whether torch.compile is tracing the caller, found without importing PyTorch."""

import sys
from typing import Any

_compiler: Any = None


def _has_torch() -> bool:
    global _compiler
    _compiler = sys.modules.get("torch.compiler")
    return _compiler is not None


# What torch.compiler.assume_constant_result does. Dynamo then runs it, where it would otherwise walk all of
# sys.modules, and fail on a module that imports lazily.
vars(_has_torch)["_dynamo_marked_constant"] = True


def is_traced() -> bool:
    return _has_torch() and _compiler.is_compiling()
