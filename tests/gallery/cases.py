"""The gallery's kernels on tiles at each size, and how they are linked. It needs no GPU or PyTorch."""

import functools
import json
import string
from dataclasses import dataclass
from pathlib import Path

import coopclient as coop

FOLDER = Path(__file__).parents[2] / "client/examples/gallery"
IN_NUMBA = Path(__file__).parents[2] / "client/python/examples/gallery_numba.py"
ELEMENTS = {"float32": "float", "int32": "int"}


def request_in(kernel, **names):
    """A file's opening comment ends with it. Names with a $ stand for the shape."""
    source = (FOLDER / f"{kernel}.cu").read_text()
    return json.loads(string.Template(source[source.index("\n{") : source.index("*/")]).substitute(names))


def link_file(client, kernel, shape, request, **fields):
    """`shape` is the text of shape.h."""
    inputs = [coop.Input(f"{kernel}.cu", (FOLDER / f"{kernel}.cu").read_text()), coop.Input("shape.h", shape)]
    return client.link(inputs, request, **fields)


@dataclass(frozen=True)
class Case:
    kernel: str
    size: int  # of a row, or of the whole array
    threads: int
    items: int
    dtype: str = "float32"
    blocks: int = 1  # of a cluster

    def __str__(self):
        return f"{self.kernel} {self.dtype} {self.size:,}"

    def link(self, client, **fields):
        numbers = {"THREADS": self.threads, "ITEMS": self.items, "BLOCKS": self.blocks}
        shape = "".join(f"constexpr int {name} = {number};\n" for name, number in numbers.items())
        shape += f"using Element = {ELEMENTS[self.dtype]};\n#define INFINITY __int_as_float(0x7f800000)\n"
        return link_file(
            client, self.kernel, shape, request_in(self.kernel, **numbers, DTYPE=self.dtype), **fields
        )

    def in_numba(self, compiler):
        """The kernel, and the arguments that follow its arrays and numbers."""
        return numba_gallery(compiler)[self.kernel], (self.items,)


@functools.cache
def numba_gallery(compiler):
    package = {"numba-cuda": "numba", "numba-cuda-mlir": "numba_cuda_mlir"}[compiler]
    source, names = (
        IN_NUMBA.read_text().replace("from numba import", f"from {package} import"),
        {"__name__": "gallery_numba"},
    )
    exec(compile(source, IN_NUMBA, "exec"), names)
    return names


CASES = [
    Case("routing", 60, 128, 2),
    Case("routing", 256, 128, 8),
    Case("top_p", 128_000, 512, 32, blocks=8),
    Case("sort_rows", 4096, 512, 8),
    Case("sort_rows", 4088, 512, 8),
    Case("sort_rows", 1000, 128, 8),
    Case("scan", 1 << 28, 256, 32, "int32"),
    Case("scan", (1 << 28) - 77, 256, 32),
    Case("compact", 1 << 28, 256, 16, "int32"),
    Case("compact", (1 << 28) - 77, 256, 16),
    Case("reduce_by_key", 1 << 28, 512, 16),
    Case("reduce_by_key", (1 << 28) - 77, 512, 16),
]
