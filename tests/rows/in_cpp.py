"""The gallery's kernels on rows, in C++. Linking one needs no GPU."""

import json

from gallery.cases import link_file, request_in

KERNELS = ("softmax", "rms_norm", "layer_norm", "argmax", "recurrence")


def request(kernel, dtype, length, aligned):
    return request_in(kernel, LENGTH=length, ALIGNED=json.dumps(aligned), DTYPE=dtype)


def link(client, kernel, dtype, length, aligned, **fields):
    shape = "using Element = float;" if dtype == "float32" else "struct Element { short bits; };"
    return link_file(client, kernel, shape, request(kernel, dtype, length, aligned), **fields)
