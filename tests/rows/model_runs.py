"""Runs a job of `models` on NumPy's arrays, which the launcher copies to the GPU and back."""

import numpy as np
from coopclient._launch.code import Form
from coopclient._launch.kernel import Launchable
from frontends import HAS_GPU, ran


def arch():
    return "native" if HAS_GPU else "sm_90"


def arrays(job):
    random = np.random.default_rng([job.rows, job.width])

    def filled(shape, holds):
        if holds == "labels":
            return np.where(np.arange(shape[0]) % 7 == 3, -100, random.integers(0, job.width, shape))
        if holds == "nothing":
            return np.full(shape, 4)
        values = (
            random.random(shape, np.float32)
            if holds == "uniform"
            else 2 * random.standard_normal(shape, np.float32)
        )
        if holds == "masked":
            return np.where(values > 5, values, -np.inf)
        return np.sort(values) if holds == "ascending" else np.round(values) if holds == "tied" else values

    return [filled(each.shape, each.holds).astype(each.dtype) for each in job.arrays]


class Linked(Launchable):
    """A link's kernel, with no library of arrays."""

    def __init__(self, name, artifact):
        super().__init__(name)
        self._only = Form(artifact, name)

    def _form(self, *_):
        return self._only


def launcher(job, artifact):
    def launch(*given):
        kernel = Linked(job.kernel, artifact)
        (kernel[job.tiles, 256] if job.tiles else kernel._on_rows(job.rows, None))(
            *given, *job.numbers(in_cpp=True)
        )

    return launch


def check(job, launch):
    ran()
    before = arrays(job)
    after = [each.copy() for each in before]
    launch(*after)
    job.check(before, after)
