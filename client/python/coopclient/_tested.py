"""The versions of each frontend that coopclient is tested with. The package's extras follow them.

The back ends use parts of these libraries that are private, and that can change in any minor release.
"""

from typing import NamedTuple


class Series(NamedTuple):
    """`requirement` is pip's, with {cuda} for CUDA's major version. `below` is the first untested one."""

    requirement: str
    oldest: str
    below: str

    @property
    def names(self) -> list[str]:
        """Those under which it may be installed. conda's CuPy has no suffix."""
        name = self.requirement.partition("[")[0]
        return [name.format(cuda=12), name.format(cuda=13), name.partition("-cuda{")[0]]


# A frontend's own package comes first.
TESTED = {
    "numba-cuda": (
        Series("numba-cuda[cu{cuda}]", "0.30.4", "0.31"),
        Series("numba", "0.68", "0.69"),
        Series("numpy", "1.22", "2.5"),  # only its public parts are used, but numba-cuda fails with 2.5
    ),
    "numba-cuda-mlir": (Series("numba-cuda-mlir[cu{cuda}]", "0.6.1", "0.7"),),
    "cutlass": (Series("nvidia-cutlass-dsl[cu{cuda}]", "4.9", "4.10"),),
    "torch": (Series("torch", "2.11", "2.12"),),
    "cupy": (Series("cupy-cuda{cuda}x", "14.2", "14.3"),),
    "cuda-core": (Series("cuda-core[cu{cuda}]", "1.3.1", "1.4"),),
}
TORCH_TOOLKIT = "13.0.2"  # the version of cuda-toolkit that the tested PyTorch requires
