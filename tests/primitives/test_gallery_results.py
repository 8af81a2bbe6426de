"""The gallery's kernels on rows, against NumPy, on the real linked code. See machine.py for its limits."""

import ml_dtypes
import numpy as np
import pytest
from gallery.cases import FOLDER
from numpy.testing import assert_allclose
from primitives.arrays import name_of
from primitives.row_kernels import RowKernel
from rows import in_cpp, model_runs, reference
from rows.models import Job

pytestmark = pytest.mark.compiler_bound

ROWS = 3
CHOSEN, STAGED, STREAMED = {}, {"method": "staged", "threads": 64}, {"method": "streamed", "threads": 32}
CLUSTER = {"method": "held", "threads": 64, "blocks": 2}
LAYOUTS = [CHOSEN, STAGED, STREAMED, CLUSTER]


def linked(daemon, name, dtype, width, layout, k=0):
    request = in_cpp.request(name, dtype, width, width % 8 == 0, k) | (
        {"row_layout": layout} if layout else {}
    )
    return RowKernel(daemon, request, (FOLDER / f"{name}.cu").read_text(), in_cpp.shape_header(dtype, k))


@pytest.mark.parametrize(
    ("name", "dtype", "width", "layout"),
    [
        ("softmax", "float32", 301, CHOSEN),
        ("softmax", "float16", 1200, CLUSTER),
        ("rms_norm", "bfloat16", 600, STREAMED),
        ("layer_norm", "float32", 333, STAGED),
        ("argmax", "float16", 77, CHOSEN),
        ("recurrence", "float32", 259, CHOSEN),
        *(
            pytest.param(name, dtype, width, layout, marks=pytest.mark.thorough)
            for name in in_cpp.KERNELS
            for dtype, width in [("float32", 1024), ("bfloat16", 1237)]
            for layout in LAYOUTS
        ),
    ],
    ids=name_of,
)
def test_a_kernel_gives_what_numpy_does(daemon, name, dtype, width, layout):
    generator = np.random.default_rng(width)
    shapes = [(ROWS, width)] * (1 + (name == "recurrence")) + [width] * reference.WEIGHTS.get(name, 0)
    inputs = [generator.uniform(-1, 1, shape).astype(dtype) for shape in shapes]
    out = np.full(ROWS, -5) if name == "argmax" else np.full((ROWS, width), np.nan, dtype)
    numbers = [reference.EPSILON] * (name in reference.WEIGHTS) + [ROWS, width]
    got = linked(daemon, name, dtype, width, layout).run(ROWS, *inputs, out, *numbers)[len(inputs)]
    wanted = getattr(reference, name)(*(each.astype(np.float64) for each in inputs))
    relative = 0 if name == "argmax" else float(ml_dtypes.finfo(dtype).eps) / 2 + 1e-6
    assert_allclose(got.astype(np.float64), wanted, relative, 0 if name == "softmax" else 1e-6)


USUAL_JOBS = [
    (Job("cross_entropy", "bfloat16", 4, 601), STREAMED),
    (Job("rms_norm_backward", "float32", 5, 130), CHOSEN),
    (Job("add_rms_norm_float8", "float16", ROWS, 523), STAGED),
    (Job("mxfp4", "float32", 9, 31), CHOSEN),
    (Job("sample_top_k", "float32", ROWS, 300, 20), CHOSEN),
]
OTHER_JOBS = [
    Job("cross_entropy", "float32", 4, 1024),
    Job("rms_norm_backward", "bfloat16", 11, 1237),
    Job("add_rms_norm_float8", "bfloat16", ROWS, 1024),
    Job("float8_by_groups", "bfloat16", 9, 128),
    Job("top_k", "float32", ROWS, 500, 50, "tied"),
    Job("sample_top_p", "float32", ROWS, 1237),
]


@pytest.mark.parametrize(
    ("job", "layout"),
    [
        *USUAL_JOBS,
        *(pytest.param(job, each, marks=pytest.mark.thorough) for job in OTHER_JOBS for each in LAYOUTS),
    ],
    ids=name_of,
)
def test_a_models_kernel_gives_what_numpy_does(daemon, job, layout):
    kernel, before = linked(daemon, job.kernel, job.dtype, job.width, layout, job.k), model_runs.arrays(job)
    job.check(before, kernel.run(job.rows, *before, *job.numbers(in_cpp=True))[: len(before)])
