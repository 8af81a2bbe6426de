"""The Numba gallery's kernel in place of the C++ one, on the same tensors."""

import itertools

import numpy as np
import torch
from coopclient.torch import kernel as on_tensors


class Twins:
    """What `bind` returns launches the one or the other, as `in_cpp` says then."""

    def __init__(self, cpp, compiler):
        self.cpp, self.artifact, self.in_cpp = cpp, cpp.artifact, False
        kernel, self.constants = cpp.case.in_numba(compiler)
        self.launch = on_tensors(kernel)

    def bind(self, blocks, *arguments):
        tensors = [each for each in arguments if isinstance(each, torch.Tensor)]
        # Numba's arrays know their sizes, which in C++ follow them.
        numbers = itertools.dropwhile(lambda each: not isinstance(each, float), arguments[len(tensors) :])
        given = [
            *tensors,
            *(np.float32(each) if isinstance(each, float) else each for each in numbers),
            *self.constants,
        ]
        in_cpp = self.cpp.bind(blocks, *arguments)
        return lambda: in_cpp() if self.in_cpp else self.launch[blocks, self.cpp.case.threads](*given)
