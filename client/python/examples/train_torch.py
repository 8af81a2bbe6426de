"""Trains a small model on PyTorch's RMSNorm and cross-entropy, on coopd's, and on those compiled."""

from collections.abc import Callable
from typing import Any

import gallery_numba as kernels
import torch
from torch.nn import functional

VOCABULARY, WIDTH, EPSILON, IGNORED = 5003, 256, 1e-5, -100


class RMSNorm(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, x: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        context.save_for_backward(x, weights)
        out = torch.empty_like(x)
        kernels.rms_norm(x, weights, out, EPSILON)
        return out

    @staticmethod
    def backward(context: Any, dy: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        x, weights = context.saved_tensors
        dx, dw = torch.empty_like(x), torch.empty_like(weights)
        kernels.rms_norm_backward(x, weights, dy, dx, dw, EPSILON)
        return dx, dw


class CrossEntropy(torch.autograd.Function):  # type: ignore[misc]
    """The mean over the labels that are not ignored. Its gradient is made with the loss, from one read."""

    @staticmethod
    def forward(context: Any, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        losses, gradients = logits.new_empty(labels.shape, dtype=torch.float32), torch.empty_like(logits)
        kernels.cross_entropy(logits, labels, losses, gradients, 1.0)
        count = (labels != IGNORED).sum()
        context.save_for_backward(gradients, count)
        return losses.sum() / count

    @staticmethod
    def backward(context: Any, dy: torch.Tensor) -> tuple[torch.Tensor, None]:
        gradients, count = context.saved_tensors
        return gradients * (dy / count), None


class Model(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, on_coopd: bool) -> None:
        super().__init__()
        self.on_coopd = on_coopd
        self.embedding = torch.nn.Embedding(VOCABULARY, WIDTH)
        self.hidden, self.head = torch.nn.Linear(WIDTH, WIDTH), torch.nn.Linear(WIDTH, VOCABULARY)
        self.scales = torch.nn.ParameterList(torch.ones(WIDTH) for _ in range(2))

    def norm(self, x: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        return (
            RMSNorm.apply(x, weights) if self.on_coopd else functional.rms_norm(x, [WIDTH], weights, EPSILON)
        )

    def forward(self, tokens: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        x = self.embedding(tokens)
        x = x + functional.gelu(self.hidden(self.norm(x, self.scales[0])))
        logits = self.head(self.norm(x, self.scales[1]))
        if self.on_coopd:
            return CrossEntropy.apply(logits, labels)
        return functional.cross_entropy(logits.flatten(0, 1), labels.flatten(), ignore_index=IGNORED)


def train(on_coopd: bool, wrap: Callable[[Any], Any] = lambda model: model) -> list[float]:
    """It learns which token follows which. Each sequence's first few labels are ignored."""
    torch.manual_seed(0)
    model, losses = Model(on_coopd).cuda(), []
    optimiser, loss_of = torch.optim.AdamW(model.parameters(), 3e-3), wrap(model)
    for _ in range(30):
        tokens = torch.randint(VOCABULARY, (16, 128), device="cuda")
        labels = (tokens * 7 + 1) % VOCABULARY
        labels[:, :5] = IGNORED
        optimiser.zero_grad()
        loss = loss_of(tokens, labels)
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses


if __name__ == "__main__":
    runs = train(False), train(True), train(True, lambda model: torch.compile(model, fullgraph=True))
    print("step  PyTorch    coopd compiled")
    for step, losses in enumerate(zip(*runs, strict=True)):
        print(f"{step:4}", *(f"{loss:8.4f}" for loss in losses))
