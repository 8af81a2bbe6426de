"""The races of the kernels that take a row as a tile. References are on the host, for some of the rows."""

import numpy as np
import torch
from gallery.gpu import Race

ITEMS = 1 << 26  # of all rows together, which is far more than a GPU's caches hold


def random_rows(case, rows=None):
    rows = rows or ITEMS // case.size
    return (2 * torch.randn(rows, case.size, device="cuda")).to(getattr(torch, case.dtype))


def sample(tensor):
    """Every 17th row back from the last, so that all alignments occur."""
    rows = tensor[(len(tensor) - 1) % 17 :: 17].cpu()
    return (rows.double() if rows.is_floating_point() else rows).numpy()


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
    counters ^= counters >> 16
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
