"""`"format": "source"` is one text that a compiler takes with nothing else."""

import shutil
import subprocess

import pytest
from primitives.kernels import Program, kernels, link, payload
from primitives.test_device_code import examples, run_kernel
from support.daemon import OCTETS
from support.toolkits import CUDA

pytestmark = pytest.mark.compiler_bound

SHAPE = {"arch": "sm_90", "dtype": "int32", "block_dim": 32, "format": "source"}
NVCC = shutil.which("nvcc", path=CUDA / "bin")


def text_of(daemon, *primitives):
    manifest = daemon.compile(SHAPE | {"primitives": list(primitives)}).json
    return payload(manifest).decode(), [each["symbol"] for each in manifest["primitives"]]


@pytest.fixture(scope="module")
def every_family(daemon, catalogue):
    own = [each for each in examples(catalogue) if each["op"] not in ("radix_rank", "run_length_decode")]
    extra = [
        {
            "op": "reduce",
            "dtype": "float16",
            "operator": {"symbol": "join"},
            "checks": "explain",
            "with": ["valid_items"],
        }
    ]
    return daemon.compile(
        {"arch": "sm_90", "block_dim": 128, "format": "source", "primitives": own + extra}
    ).json


def test_nvrtc_takes_every_family_with_no_include_path(daemon, every_family):
    text = payload(every_family).decode()
    assert "#include" not in text
    # The daemon gives an include path to any source that has the word.
    inputs = [
        {"name": "all.cu", "type": "cuda", "text": text.replace("include", "hold") + kernels(every_family)}
    ]
    reply = daemon.post("/v1/link", {"arch": "sm_90", "inputs": inputs})
    assert (reply.status, reply.json["log"]) == (200, "")


@pytest.mark.skipif(not NVCC, reason="the toolkit has no nvcc")
def test_nvcc_takes_it_beside_cub_and_for_another_architecture(every_family, tmp_path):
    unit = "#include <cub/block/block_reduce.cuh>\n" + payload(every_family).decode() + kernels(every_family)
    (tmp_path / "all.cu").write_text(unit)
    subprocess.run([NVCC, "-arch=sm_75", "-Werror=all-warnings", "-c", "all.cu"], cwd=tmp_path, check=True)


def test_texts_may_be_pasted_together_and_twice(daemon):
    first, (total, most) = text_of(
        daemon, {"op": "sum"}, {"op": "reduce", "operator": "max", "symbol": "most"}
    )
    second, (scan, again) = text_of(daemon, {"op": "inclusive_sum", "symbol": "scan"}, {"op": "sum"})
    assert again == total
    kernel = f"""extern "C" __global__ void k(int *out) {{
        int rank = threadIdx.x;
        {total}(&rank, &out[0]);
        {most}(&rank, &out[1]);
        {scan}(&rank, &out[2 + rank]);
    }}"""
    assert run_kernel(link(daemon, first + second + first + kernel, []), 34)[:6] == [496, 31, 0, 1, 3, 6]


def test_the_manifest_has_the_sizes_and_the_plan_has_the_text(daemon):
    request = SHAPE | {"op": "exchange", "mode": "blocked_to_striped", "items_per_thread": 3}
    source, compiled = daemon.compile(request).json, Program(daemon, request | {"format": "ltoir"}).manifest
    assert (source["format"], source["shared_bytes"], source["primitives"]) == (
        "source",
        384,
        compiled["primitives"],
    )
    assert daemon.post("/v1/plan", request).json["source"].encode() == daemon.compile(request, OCTETS).body


def test_own_code_stands_in_where_cub_would_be_chosen(daemon):
    request = SHAPE | {"op": "radix_sort", "with": ["end_bit"]}
    assert daemon.compile(request).json["primitives"][0]["implementation"] == "own"


@pytest.mark.parametrize(
    ("primitive", "field"),
    [
        ({"op": "sum", "algorithm": "raking"}, "/primitives/1/algorithm"),
        ({"op": "sum", "implementation": "cub"}, "/primitives/1/implementation"),
    ],
)
def test_what_only_cub_has_is_refused(daemon, primitive, field):
    problem = daemon.post("/v1/compile", SHAPE | {"primitives": [{"op": "sum"}, primitive]}).json
    assert (problem["status"], problem["code"], problem["field"]) == (422, "invalid_value", field)
    assert '"ltoir"' in problem["detail"]


@pytest.mark.skipif(not NVCC, reason="the toolkit has no nvcc")
def test_one_text_may_be_in_two_files_of_a_program(daemon, tmp_path):
    text, _ = text_of(daemon, {"op": "sum", "symbol": "total"})
    for name in "ab":
        (tmp_path / f"{name}.cu").write_text(f"{text}__global__ void {name}(int *x) {{ total(x, x); }}\n")
    command = [
        NVCC,
        "-arch=sm_90",
        "-rdc=true",
        "--cubin",
        "--device-link",
        "a.cu",
        "b.cu",
        "-o",
        "both.cubin",
    ]
    subprocess.run(command, cwd=tmp_path, check=True)
