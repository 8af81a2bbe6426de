"""The races of the kernels on rows. References are in float64 on the host, for a sample of the rows."""

import numpy as np
import torch
from gallery.gpu import Race
from torch.nn import functional

ITEMS = 1 << 26  # of all rows together, which is far more than a GPU's caches hold
EPSILON = 1e-5


def random_rows(case, rows=None):
    rows = rows or ITEMS // case.size
    return (2 * torch.randn(rows, case.size, device="cuda")).to(getattr(torch, case.dtype))


def sample(tensor):
    """Every 17th row back from the last, so that all alignments occur."""
    rows = tensor[(len(tensor) - 1) % 17 :: 17].cpu()
    return (rows.double() if rows.is_floating_point() else rows).numpy()


def check_rounded(out, expected, absolute):
    """Within one place of the dtype."""
    np.testing.assert_allclose(sample(out), expected, rtol=torch.finfo(out.dtype).eps, atol=absolute)


def softmax(case, kernel):
    x = random_rows(case)
    out = torch.zeros_like(x)

    def check():
        powers = np.exp(sample(x))
        check_rounded(out, powers / powers.sum(1, keepdims=True), 6e-8)

    return Race(kernel.bind(len(x), x, out, case.size), check, lambda: torch.softmax(x, 1))


def rms_norm(case, kernel):
    x, weights = random_rows(case), random_rows(case, 1)
    out, weight = torch.zeros_like(x), weights[0]

    def check():
        rows = sample(x)
        check_rounded(out, rows / np.sqrt((rows**2).mean(1, keepdims=True) + EPSILON) * sample(weights), 6e-8)

    ours = kernel.bind(len(x), x, weights, out, case.size, EPSILON)
    return Race(ours, check, lambda: functional.rms_norm(x, (case.size,), weight, EPSILON))


def layer_norm(case, kernel):
    x, weights, biases = random_rows(case) + 5, random_rows(case, 1), random_rows(case, 1)
    out, weight, bias = torch.zeros_like(x), weights[0], biases[0]

    def check():
        rows = sample(x)
        normal = (rows - rows.mean(1, keepdims=True)) / np.sqrt(rows.var(1, keepdims=True) + EPSILON)
        check_rounded(out, normal * sample(weights) + sample(biases), 1e-5)

    ours = kernel.bind(len(x), x, weights, biases, out, case.size, EPSILON)
    return Race(ours, check, lambda: functional.layer_norm(x, (case.size,), weight, bias, EPSILON))


def argmax(case, kernel):
    x = random_rows(case)
    x[::5, 77::300] = torch.nan
    out = torch.full((len(x),), -1, device="cuda")
    return Race(
        kernel.bind(len(x), x, out, case.size),
        lambda: np.testing.assert_array_equal(sample(out), sample(x).argmax(1)),
        lambda: torch.argmax(x, 1),
    )


def check_order(x, order, keys, places):
    np.testing.assert_array_equal(sample(places), order)
    np.testing.assert_array_equal(sample(keys), np.take_along_axis(sample(x), order, 1))


def routing(case, kernel):
    x = random_rows(case).bfloat16().float()  # with ties
    scores = torch.zeros(len(x), 8, device="cuda")
    experts = torch.zeros_like(scores, dtype=torch.int64)
    return Race(
        kernel.bind(-(-len(x) * 32 // case.threads), x, scores, experts, len(x), case.size),
        lambda: check_order(x, np.argsort(-sample(x), 1, stable=True)[:, :8], scores, experts),
        lambda: torch.topk(x, 8),
    )


def sort_rows(case, kernel):
    x = random_rows(case)
    x[:, ::700] = torch.nan
    x[:, 1::90] = 1
    keys, places = torch.zeros_like(x), torch.zeros_like(x, dtype=torch.int64)
    return Race(
        kernel.bind(len(x), x, keys, places, case.size),
        lambda: check_order(x, np.argsort(sample(x), 1, stable=True), keys, places),
        lambda: torch.sort(x),
    )


def gumbel(counters):
    counters = (counters ^ counters >> 16) * np.uint32(0x7FEB352D)
    counters = (counters ^ counters >> 15) * np.uint32(0x846CA68B)
    return -np.log(-np.log(((counters >> 9) + 0.5) / (1 << 23)))


def check_nucleus(logits, token, noise, p):
    """The token has the nucleus's best score. Rounding may move the nucleus's edge a little."""
    order = np.argsort(-logits)
    chances = np.exp(logits[order]) / np.exp(logits).sum()
    ahead = np.empty_like(logits)
    ahead[order] = np.cumsum(chances) - chances
    scores = logits + noise
    assert ahead[token] < p + 1e-4, f"token {token} is outside the nucleus"
    assert scores[token] > scores[ahead < p - 1e-4].max() - 1e-3, f"token {token} is not the sample"


def top_p(case, kernel, p=0.8, seed=12345):
    x = random_rows(case)
    tokens = torch.zeros(len(x), dtype=torch.int64, device="cuda")

    def check():
        tile = case.blocks * case.threads * case.items
        for row, logits, token in zip(sample(torch.arange(len(x))), sample(x), sample(tokens), strict=True):
            check_nucleus(logits, token, gumbel(np.uint32(seed + row * tile + np.arange(case.size))), p)

    def by_sorting():
        chances, order = torch.sort(torch.softmax(x, 1), descending=True)
        chances.masked_fill_(torch.cumsum(chances, 1) - chances >= p, 0)
        return order.gather(1, (chances / torch.empty_like(chances).exponential_()).argmax(1, keepdim=True))

    return Race(kernel.bind(len(x) * case.blocks, x, tokens, case.size, p, seed), check, by_sorting)


def recurrence(case, kernel):
    """PyTorch has no such op."""
    a, b = torch.sigmoid(random_rows(case) + 4), random_rows(case)
    out = torch.zeros_like(b)

    def check():
        factors, expected, state = sample(a).T, sample(b).T.copy(), 0
        for t in range(case.size)[:: -1 if case.reverse else 1]:
            expected[t] = state = factors[t] * state + expected[t]
        check_rounded(out, expected.T, 1e-4)

    return Race(kernel.bind(len(a), a, b, out, case.size), check)
