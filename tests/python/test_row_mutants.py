"""Shows that the checks of top-k, sums and narrow floats can fail.

A mutant is the daemon's own source with one safeguard taken out. It runs in a process of its own, since it
may end the GPU's context, and must fail where the same build without the change passes. Run as a program,
this file is that process.
"""

import functools
import subprocess
import sys

import coopclient as coop
import pytest
from frontends import needs_gpu
from gallery.cases import FOLDER
from processes import python_environment
from rows import in_cpp, model_runs, narrow
from rows.models import Job

pytestmark = pytest.mark.compiler_bound

TIED = Job("top_k", "float32", 70, 20000, 50, "tied")
RISING = Job("top_k", "float32", 70, 20000, 300, "ascending")
FEW = Job("top_k", "float32", 4, 100000, 300)
CROWDED = Job("top_k", "float32", 70, 20000, 2000, "masked")
SHORT = Job("top_k", "float32", 70, 20, 50)
SUMS = Job("rms_norm_backward", "float32", 5000, 1024)
ODD_SUMS = Job("rms_norm_backward", "float32", 70, 70001)
RACY = Job("top_k", "float32", 2, 3000, 50)

# The fault, the text, what replaces it, and what is run: a job, or a narrow dtype and an architecture.
MUTANTS = [
    ("ties are kept whatever their columns", "Key(columns[i]) + 1", "Key(~columns[i]) / 2", TIED),
    (
        "ties are sorted last first",
        "tag = 2 * list.columns[place] +",
        "tag = ~(2 * list.columns[place]) -",
        TIED,
    ),
    (
        "the bound is the best key of its bin",
        "return is_tied ? tied : last;",
        "return is_tied ? tied : 0x800000;",
        RISING,
    ),
    ("a bucket forgets the keys before it", "mine.of[i], wanted - before}", "mine.of[i], 1}", TIED),
    ("a full shortlist is not narrowed", "best.count + total > O::places", "false", RISING),
    ("a cluster counts one block's keys", "counts)[bin], block)", "counts)[bin], 0)", FEW),
    ("a bucket's items stay as they were dealt", "places[i] += *other < words[i];", "places[i] = own;", FEW),
    ("crowded keys are not sorted", "return !fails;", "return true;", CROWDED),
    (
        "an item is taken from any thread",
        "- G::rank() * I;",
        "% I;",
        Job("cross_entropy", "float32", 70, 999),
    ),
    ("a short row is not padded", "first + i < best.count", "true", SHORT),
    ("a sum does not start from zero", "sums.at(part) = {};", "sums.at(part) = {1};", SUMS),
    ("the first to arrive adds the children", "earlier == children - 1", "earlier == 0", SUMS),
    ("two levels share a counter", "sums.counters + team + level", "sums.counters + team", SUMS),
    ("a node adds children that it lacks", "if (child < children)", "if (child <= children)", ODD_SUMS),
    ("a thread's columns follow each row's address", "% I & -G::skew_step", "% I", ODD_SUMS),
    ("a float8's ties are not to even", "(normal >> dropped & 1)", "1", ("float8_e4m3fn", "sm_80")),
    (
        "a pair is converted the wrong way round",
        '"f"(high), "f"(low)',
        '"f"(low), "f"(high)',
        ("float8_e4m3fn", "sm_90"),
    ),
    ("e5m2 saturates", "overflows = 61440", "overflows = 61441", ("float8_e5m2", "sm_90")),
    ("a scale is rounded down", "(size + 0x7FFFFF)", "size", ("float8_e8m0fnu", "sm_90")),
    (
        "a NaN keeps its sign in float4",
        "is_nan(value) ? 0 : __float_as_uint(value) >> 28",
        "__float_as_uint(value) >> 28",
        (narrow.FLOAT4, "sm_90"),
    ),
    ("an odd count clears the rest of its byte", "(bits & 0xF0) | ", "", (narrow.FLOAT4, "sm_90")),
]
# These may go unseen without racecheck.
RACES = [
    (
        "words are ranked with no barrier",
        "count);\n        Team::sync();\n        COOP_EACH (i, each) {",
        "count);\nCOOP_EACH (i, each) {",
        RACY,
    ),
    (
        "the histogram is read with no barrier",
        "        sync();\n        if constexpr (G::blocks > 1) {\n            for",
        "if constexpr (G::blocks > 1) { for",
        RACY,
    ),
]
ALL = MUTANTS + RACES


def request_of(run):
    if isinstance(run, Job):
        return in_cpp.request(run.kernel, run.dtype, run.width, run.width % 4 == 0, run.k) | {
            "row_count": run.rows,
            "arch": "sm_90",
        }
    return narrow.request(run[0], 8, "float32") | {"arch": run[1]}


@functools.cache
def source_of(run):
    return coop.compile(request_of(run), format="source").data.decode()


@pytest.mark.parametrize(("original", "run"), [each[1::2] for each in ALL], ids=[each[0] for each in ALL])
def test_a_mutant_still_finds_its_place(client, original, run):
    assert original in source_of(run)


def attempt(daemon, number, is_changed):
    tool = ["compute-sanitizer", "--tool=racecheck", "--error-exitcode=3"] * (ALL[number] in RACES)
    command = [*tool, sys.executable, __file__, str(number), str(int(is_changed))]
    return subprocess.run(
        command, env=python_environment(daemon), capture_output=True, text=True, timeout=120
    )


@needs_gpu
@pytest.mark.parametrize("number", range(len(ALL)), ids=[each[0] for each in ALL])
def test_a_mutant_is_noticed(daemon, number):
    control, mutant = attempt(daemon, number, False), attempt(daemon, number, True)
    assert control.returncode == 0, control.stdout + control.stderr
    assert "linked" in mutant.stdout and mutant.returncode != 0, mutant.stderr


def main(number, is_changed):
    _, original, changed, run = ALL[number]
    primitives = source_of(run).replace(original, changed if is_changed else original)
    is_job = isinstance(run, Job)
    kernel = (FOLDER / f"{run.kernel}.cu").read_text() if is_job else narrow.SOURCE
    inputs = [coop.Input("k.cu", primitives + kernel.replace("#include <coop.h>", ""))]
    inputs += [coop.Input("shape.h", in_cpp.shape_header(run.dtype, run.k))] if is_job else []
    linked = coop.link(inputs, arch=request_of(run)["arch"], format="ptx")
    print("linked", flush=True)
    if is_job:
        model_runs.check(run, model_runs.launcher(run, linked))
    else:
        narrow.check(linked, run[0], request_of(run))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
