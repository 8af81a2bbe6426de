"""The gallery's kernels for inference and training, in Numba and in C++."""

import re
from pathlib import Path

import numpy as np
import pytest
from frontends import needs_gpu
from gallery.cases import numba_gallery
from on_rows import on_gpu_or_in_torture
from processes import run_python
from rows import in_cpp, model_runs, models
from rows.models import Job

pytestmark = pytest.mark.compiler_bound

FIRST = [
    Job("cross_entropy", "bfloat16", 70, 50257),
    Job("rms_norm_backward", "bfloat16", 1500, 4096),
    Job("add_rms_norm_float8", "bfloat16", 70, 5120),
    Job("float8_by_groups", "bfloat16", 999, 128),
    Job("mxfp4", "bfloat16", 999, 32),
    Job("top_k", "bfloat16", 70, 32000, 50),
    Job("sample_top_k", "float32", 70, 20001, 50),
    Job("sample_top_p", "float32", 70, 20001),
    Job("align_experts", "int32", 20001, 256),
]
MORE = [
    *(Job("cross_entropy", "float32", *shape) for shape in [(70, 10), (5, 151936), (66, 1_100_000)]),
    *(Job("rms_norm_backward", "float32", *shape) for shape in [(999, 77), (3, 1024), (300, 20001)]),
    *(Job(name, "float32", 70, 1001) for name in ("add_rms_norm_float8", "float8_by_groups", "mxfp4")),
    *(
        Job(name, "bfloat16", 3, width, k)
        for name in ("top_k", "sample_top_k")
        for width, k in [(20, 50), (151936, 2048)]
    ),
    Job("sample_top_p", "bfloat16", 3, 262144),
    *(Job("align_experts", "int32", *shape) for shape in [(1, 8), (4096, 3), (0, 256)]),
]
JOBS = [*FIRST, *(pytest.param(each, marks=on_gpu_or_in_torture) for each in MORE)]


def test_each_has_a_job():
    assert [job.kernel for job in FIRST] == list(models.CHECKS)


@pytest.mark.either_numba
@pytest.mark.parametrize("job", JOBS, ids=str)
def test_in_numba(numba, job):
    kernel = numba_gallery(numba.name)[job.kernel]
    launch = kernel[job.tiles, 256] if job.tiles else kernel
    launch.prepare(*(np.zeros(each.shape, each.dtype) for each in job.arrays), *job.numbers())
    assert not re.search(r"(add|mul|fma)[.a-z]*\.f64", numba.lto_ptx(next(iter(kernel.overloads.values()))))
    model_runs.check(job, lambda *arrays: launch(*arrays, *job.numbers()))


@pytest.mark.parametrize("job", JOBS, ids=str)
def test_in_cpp(client, job):
    linked = in_cpp.link(
        client, job.kernel, job.dtype, job.width, job.width % 32 == 0, job.k, arch=model_runs.arch()
    )
    model_runs.check(job, model_runs.launcher(job, linked))


@needs_gpu
@pytest.mark.parametrize("job", [job for job in FIRST + MORE if job.kernel == "cross_entropy"], ids=str)
def test_cross_entropy_in_place(numba, job):
    def in_place(logits, labels, losses, gradients):
        numba_gallery(numba.name)[job.kernel](logits, labels, losses, logits, models.SCALE)
        gradients[...] = logits

    model_runs.check(job, in_place)


@needs_gpu
@pytest.mark.parametrize("frontend", ["numba", "cpp"])
@pytest.mark.parametrize(
    "job",
    [Job("sample_top_k", "float32", 40000, 300, 12), Job("sample_top_p", "float32", 40000, 300)],
    ids=str,
)
def test_samples_follow_their_distribution(client, frontend, job):
    arrays = model_runs.arrays(job)
    arrays[0][:] = logits = np.round(arrays[0][0] * 2) / 4  # with ties
    if frontend == "cpp":
        model_runs.launcher(
            job, in_cpp.link(client, job.kernel, job.dtype, job.width, True, job.k, arch="native")
        )(*arrays)
    else:
        numba_gallery("numba-cuda")[job.kernel](*arrays, *job.numbers())
    shares, before = models.nucleus(logits.astype(np.float64), job.k)
    is_kept, counts = before <= models.P, np.bincount(arrays[-1], minlength=job.width)
    expected = job.rows * shares[is_kept] / shares[is_kept].sum()
    assert is_kept.sum() >= 5 and not counts[~is_kept].any()
    # Chi-squared, within five of its standard deviations.
    assert ((counts[is_kept] - expected) ** 2 / expected).sum() < len(expected) + 5 * (
        2 * len(expected)
    ) ** 0.5


@needs_gpu
def test_the_training_example_has_pytorchs_losses(daemon):
    pytest.importorskip("torch")
    lines = run_python(
        daemon, Path(__file__).parents[2] / "client/python/examples/train_torch.py"
    ).stdout.splitlines()
    theirs, *ours = np.array([line.split()[1:] for line in lines[1:]], float).T
    assert len(ours) == 2 and theirs[-1] < theirs[0] / 2
    np.testing.assert_allclose(ours, [theirs] * 2, 1e-3)
