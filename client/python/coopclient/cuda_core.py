"""Artifacts for cuda.core."""

from cuda.core import ObjectCode

from ._artifact import Artifact
from ._errors import Error
from ._versions import is_tested

is_tested("cuda-core")


def object_code(artifact: Artifact) -> ObjectCode:
    """From `compile`, an input for `cuda.core.Linker`. From `link`, code with kernels to launch."""
    if not artifact.data:
        raise Error("a plan has no code; use compile() or link()", "no_data")
    makers = {"ltoir": ObjectCode.from_ltoir, "ptx": ObjectCode.from_ptx, "cubin": ObjectCode.from_cubin}
    return makers[artifact.format](artifact.data, name=f"coop-{artifact.key[:12]}")
