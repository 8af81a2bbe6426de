"""The gallery's kernels for models, in plain PyTorch and in Liger."""

import functools
import importlib

import torch
from rows import models, reference
from torch.nn import functional


def _cross_entropy(logits, labels):
    x, counts = logits.float(), labels >= 0
    total = x.logsumexp(-1)
    losses = torch.where(counts, total - x.gather(1, labels.clamp(min=0)[:, None])[:, 0], 0)
    is_label = torch.arange(x.shape[1], device=x.device) == labels[:, None]
    return losses, (((x - total[:, None]).exp() - is_label.float()) * (counts * models.SCALE)[:, None]).to(
        logits.dtype
    )


def _rms_norm_backward(source, weights, out_gradients):
    x, dy = source.float(), out_gradients.float()
    scale = torch.rsqrt((x * x).mean(-1, keepdim=True) + reference.EPSILON)
    normal, weighted = x * scale, dy * weights
    gradients = (weighted - normal * (normal * weighted).mean(-1, keepdim=True)) * scale
    return gradients.to(source.dtype), (dy * normal).sum(0).to(source.dtype)


def _float8(x):
    scales = (x.float().abs().amax(-1, keepdim=True) / 448).clamp(min=1e-12)
    return (x / scales).to(torch.float8_e4m3fn), scales


def _add_rms_norm_float8(source, residual, weights):
    x = source.float() + residual
    return x.to(source.dtype), *_float8(
        functional.rms_norm(x, weights.shape, weights.float(), reference.EPSILON)
    )


def _mxfp4(source):
    x = source.float()
    exponents = (x.abs().amax(-1, keepdim=True).view(torch.int32) >> 23).clamp(min=2) - 2
    size = x.abs() * ((254 - exponents) << 23).view(torch.float32)
    steps = torch.minimum(torch.minimum(2 * size, size + 2), size / 2 + 4).round().clamp(max=7)
    codes = steps.to(torch.uint8) + 8 * (x < 0).to(torch.uint8)
    return codes[:, ::2] | codes[:, 1::2] << 4, exponents.to(torch.uint8)


def _sample_sorted(x, columns, uniforms):
    shares = (x.float() / models.TEMPERATURE).softmax(-1)
    through = (shares * (shares.cumsum(-1) - shares <= models.P)).cumsum(-1)
    return columns.gather(1, (through < uniforms[:, None] * through[:, -1:]).sum(-1, keepdim=True))


def _align_experts(experts):
    keys, order = torch.where(experts < 0, 256, experts).sort(stable=True)
    firsts = torch.searchsorted(keys, torch.arange(258, device=keys.device, dtype=keys.dtype))
    padded = -(-firsts.diff() // models.BLOCK) * models.BLOCK
    ends, count = padded.cumsum(0), len(keys)
    tokens = torch.full((count + 257 * models.BLOCK,), count, device=keys.device)
    tokens[(ends - padded - firsts[:-1])[keys.long()] + torch.arange(count, device=keys.device)] = order
    return tokens, torch.searchsorted(
        ends, torch.arange(0, len(tokens), models.BLOCK, device=keys.device), right=True
    )


def in_pytorch(job):
    """A function of the job's inputs."""
    return {
        "cross_entropy": _cross_entropy,
        "rms_norm_backward": _rms_norm_backward,
        "add_rms_norm_float8": _add_rms_norm_float8,
        "float8_by_groups": _float8,
        "mxfp4": _mxfp4,
        "top_k": lambda x: torch.topk(x, job.k),
        "sample_top_k": lambda x, uniforms: _sample_sorted(*torch.topk(x, job.k), uniforms),
        "sample_top_p": lambda x: _sample_sorted(
            *x.sort(descending=True), torch.rand(len(x), device=x.device)
        ),
        "align_experts": _align_experts,
    }[job.kernel]


def _liger_cross_entropy(ops, logits, labels):
    logits = logits.clone().requires_grad_()
    return functools.partial(
        ops.cross_entropy_forward, logits, labels, None, -100, 0.0, 0.0, "sum", None, False
    )


def _liger_rms_norm_backward(ops, source, weights, out_gradients):
    _, x, scales, block, warps, mode = ops.rms_norm_forward(
        source, weights, reference.EPSILON, 0.0, "gemma", None
    )
    return functools.partial(
        ops.rms_norm_backward, out_gradients, x, weights, scales, 0.0, mode, block, warps, False, None
    )


def in_liger(job, inputs):
    """A launch for each of its implementations that has the op: in Triton, and in the CuTe DSL."""
    ways = {
        "cross_entropy": ("cross_entropy", _liger_cross_entropy),
        "rms_norm_backward": ("rms_norm", _liger_rms_norm_backward),
    }
    if job.kernel not in ways:
        return {}
    module, prepare = ways[job.kernel]
    packages = {"liger": "liger_kernel.ops", "liger_cute": "liger_kernel.ops.cutedsl.ops"}
    # The second refuses rows that are not aligned.
    if inputs[0][0].nbytes % 16:
        del packages["liger_cute"]
    return {
        name: prepare(importlib.import_module(f"{package}.{module}"), *inputs)
        for name, package in packages.items()
    }
