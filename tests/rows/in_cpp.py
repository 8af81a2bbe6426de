"""The gallery's kernels on rows, in C++. Linking one needs no GPU."""

import json

from gallery.cases import link_file, request_in
from rows import models

KERNELS = ("softmax", "rms_norm", "layer_norm", "argmax", "recurrence")


def request(kernel, dtype, length, aligned, k=0):
    return request_in(
        kernel, LENGTH=length, ALIGNED=json.dumps(aligned), DTYPE=dtype, K=k, ITEMS=models.ITEMS
    )


def shape_header(dtype, k=0):
    element = "using Element = float;" if dtype == "float32" else "struct Element { short bits; };"
    constants = f"constexpr int K = {k}, ITEMS = {models.ITEMS};"
    return f"{element}\n{constants}\n#define INFINITY __int_as_float(0x7f800000)\n"


def link(client, kernel, dtype, length, aligned, k=0, **fields):
    return link_file(
        client, kernel, shape_header(dtype, k), request(kernel, dtype, length, aligned, k), **fields
    )
