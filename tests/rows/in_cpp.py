"""The gallery's kernels on rows, in C++. Linking one needs no GPU."""

import json
import string
from pathlib import Path

import coopclient as coop

FOLDER = Path(__file__).parents[2] / "client/examples/gallery"
KERNELS = ("softmax", "rms_norm", "layer_norm", "argmax", "recurrence")
SIZES = {"bfloat16": 2, "float16": 2, "float32": 4}


def request(kernel, dtype, length, aligned):
    """A file's opening comment ends with it."""
    source = (FOLDER / f"{kernel}.cu").read_text()
    template = string.Template(source[source.index("\n{") : source.index("*/")])
    return json.loads(template.substitute(LENGTH=length, ALIGNED=json.dumps(aligned), DTYPE=dtype))


def link(client, kernel, dtype, length, aligned, **fields):
    shape = "using Element = float;" if dtype == "float32" else "struct Element { short bits; };"
    inputs = [coop.Input.read(FOLDER / f"{kernel}.cu"), coop.Input("shape.h", shape)]
    return client.link(inputs, request(kernel, dtype, length, aligned), **fields)
