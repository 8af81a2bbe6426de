"""gpu-test and gpu-bench as far as they go without a GPU: a seeded sample of their kernels must link."""

import re
import subprocess

import pytest
from support.daemon import BUILD, ROOT, TORTURE, clean_environment

pytestmark = pytest.mark.compiler_bound


@pytest.fixture
def run(daemon, tmp_path):
    def run(program, *arguments, **environment):
        return subprocess.run(
            [BUILD / "tests" / program, "--directory", tmp_path, *arguments],
            cwd=ROOT,
            env=clean_environment(COOP_ENDPOINT=daemon.endpoint, **environment),
            capture_output=True,
            text=True,
            check=False,
        )

    return run


def passed(result, title):
    assert result.returncode == 0, result.stdout + result.stderr
    return int(re.search(rf"^== {title}: (\d+) passed, 0 failed", result.stdout, re.MULTILINE)[1])


@pytest.mark.parametrize(
    ("part", "sample", "title"),
    [
        ("sweep", 450 if TORTURE else 1100, "sweep, compiled and linked"),
        ("traps", 15, "traps, compiled and linked"),
        ("cases", 4, "cases"),
        ("explanations", 7, "explained checks"),
        ("launches", 2, "launches of what /v1/link returns"),
        ("look-back", 4, "look-back over large grids"),
        ("mutants", 29, "mutants and their controls"),
    ],
)
def test_a_sample_of_the_tests_links(run, part, sample, title):
    assert passed(run("gpu-test", "--link-only", "sm_90", "--sample", str(sample), part), title) > 0


def test_all_kernels_of_a_race_link(run):
    result = run("gpu-bench", "--link-only", "sm_90", "--only", "items_per_thread=16 operator=affine")
    assert passed(result, "compiled and linked") == 2


def test_every_method_of_a_tuned_job_links(run):
    result = run("gpu-bench", "--tune", "--link-only", "sm_90", "--only", "store block_dim=32 ")
    assert passed(result, "compiled and linked") == 2


def test_a_spec_that_does_not_build_is_named_and_hides_no_other(run):
    result = run(
        "gpu-test",
        "--link-only",
        "sm_90",
        "--implementation",
        "auto",
        "--spec",
        "reduce",
        "--spec",
        "topk dtype=complex64",
    )
    assert result.returncode == 1
    assert "FAILED topk block_dim=32 dtype=complex64\n" in result.stdout
    assert "unbuilt bundles, compiled and linked: 1 passed, 1 failed" in result.stdout


@pytest.mark.parametrize("program", ["gpu-test", "gpu-bench"])
def test_without_a_gpu_it_says_that_it_is_skipped(run, program):
    result = run(program, CUDA_VISIBLE_DEVICES="")
    assert result.returncode == 0
    assert result.stdout.startswith(f"{program}: skipped, since there is no GPU")
