"""The gallery's kernels on rows, by NumPy. They are given float64."""

import numpy as np

EPSILON = 1e-5
WEIGHTS = {"rms_norm": 1, "layer_norm": 2}


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def rms_norm(x, weights):
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + EPSILON) * weights


def layer_norm(x, weights, biases):
    return rms_norm(x - x.mean(-1, keepdims=True), weights) + biases


def argmax(x):
    return x.argmax(-1)


def recurrence(factors, terms):
    """By doubling, since a loop over a long row is slow."""
    factors, terms, step = factors.copy(), terms.copy(), 1
    while step < terms.shape[1]:
        terms[:, step:] = terms[:, step:] + terms[:, :-step] * factors[:, step:]
        factors[:, step:] = factors[:, step:] * factors[:, :-step]
        step *= 2
    return terms


def top_k(row, k, largest=True):
    """Values and indices. A NaN is the greatest, ties go to the first, and a short row is padded."""
    ranks = np.unique(row, return_inverse=True)[1]
    order = np.argsort(-ranks if largest else ranks, kind="stable")[:k]
    kind = row.dtype.kind
    least, greatest = (
        (False, True)
        if kind == "b"
        else (np.iinfo(row.dtype).min, np.iinfo(row.dtype).max)
        if kind in "iu"
        else (-np.inf, np.inf)
    )
    padding = np.full(k - len(order), least if largest else greatest, row.dtype)
    return np.concatenate([row[order], padding]), np.concatenate([order, np.full(len(padding), -1)])
