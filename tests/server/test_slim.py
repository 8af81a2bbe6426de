"""The slim headers give the machine code that libcu++ and Thrust give."""

import os
import re
import shutil
from pathlib import Path

import pytest
from support.cubin import sections
from support.daemon import CUB_SUM, ROOT, TORTURE
from support.requests import at_once, link_request, payload
from support.toolkits import CUDA, CUDA_12, copy_toolkit

pytestmark = pytest.mark.compiler_bound

# Further toolkits, in the layout of NVIDIA's wheels, to try before adding their CCCL to slim.c.
CANDIDATES = [Path(path) for path in os.environ.get("COOP_TEST_TOOLKITS", "").split(",") if path]
DTYPES = ["int32", "float64"] + (["float32", "int64", "uint8", "int16", "complex64"] if TORTURE else [])


def disguised(toolkit, copy):
    """The toolkit with a patch version of CCCL that coopd does not know."""
    if toolkit == CUDA:
        copy_toolkit(copy)
    else:
        shutil.copytree(toolkit, copy, copy_function=os.symlink)
    (version,) = copy.glob("**/cub/version.cuh")
    text = version.read_text()
    version.unlink()
    # The daemon reads the first definition, and the compiler the second.
    version.write_text(re.sub(r"(#define CUB_VERSION \d{4})\d\d", r"// \g<1>99\n\g<0>", text))
    return copy


def kernel_for(index, primitive):
    arguments = ", ".join(f"Any{{p[{i}]}}" for i in range(len(primitive["params"])))
    return f'extern "C" __global__ void k{index}(long long *p) {{ {primitive["symbol"]}({arguments}); }}\n'


def linked(daemon, bundle, **fields):
    any_type = "struct Any { long long v; template <class T> __device__ operator T() { return (T)v; } };\n"
    planned = daemon.post("/v1/plan", bundle).json["primitives"]
    source = "#include <coop.h>\n" + any_type + "".join(kernel_for(*pair) for pair in enumerate(planned))
    return payload(daemon.post("/v1/link", link_request(source, **bundle, **fields)))


def machine_code(daemon, bundle):
    parts = sections(linked(daemon, bundle))
    return {name: code for name, code in parts.items() if name.startswith(".text.")}


def data_flow(ptx):
    """A kernel's lines, less its selects and sums, which stand in for their registers where those are used.

    It is the same for two kernels that differ only in the order of those, and in their registers' numbers.
    """
    values, lines = {}, []
    for line in ptx[ptx.index(".entry") :].splitlines():
        pure = re.fullmatch(r"\s*((?:selp|add)\.\w+)\s+(%\w+),(.*)", line)
        text = re.sub(r"%\w+", lambda name: values.get(name[0], name[0]), pure[1] + pure[3] if pure else line)
        if pure:
            values[pure[2]] = f"({hash((text, values.get(pure[2])))})"
        else:
            lines.append(text)
    return lines


def test_data_flow_tells_another_order_from_another_result():
    def flow(first, second, stored):
        return data_flow(f".entry\nadd.f32 %f3, {first};\nadd.f32 %f4, {second};\nst.f32 [%rd1], {stored};")

    assert flow("%f1, 1", "%f2, 1", "%f3") == flow("%f2, 1", "%f1, 1", "%f4")
    assert flow("%f1, 1", "%f2, 1", "%f3") != flow("%f2, 1", "%f1, 1", "%f3")


def bundle_of(daemon, dtype):
    """Each op's example, with each algorithm and built-in operator that this dtype takes."""
    primitives = []
    for entry in daemon.get("/v1/primitives").json["primitives"]:
        example = {
            name: value for name, value in entry["example"].items() if name not in ("arch", "block_dim")
        }
        example |= {"dtype": dtype, "items_per_thread": 3 if "distance" not in str(example) else 1}
        changes = [{}, {"group": "warp"}, {"with": ["valid_items"]}]
        if entry["op"] in ("reduce", "inclusive_scan"):
            options = [option for option in entry["options"] if option["name"] in ("algorithm", "operator")]
            changes += [{o["name"]: choice["name"]} for o in options for choice in o["choices"][1:4]]
        for change in changes:
            if daemon.post("/v1/plan", example | change | {"arch": "sm_90", "block_dim": 64}).status == 200:
                primitives.append(example | change | {"symbol": f"primitive{len(primitives)}"})
    return {"arch": "sm_90", "block_dim": 64, "implementation": "cub", "primitives": primitives}


@pytest.mark.parametrize(
    "toolkit", [CUDA, pytest.param(CUDA_12, marks=pytest.mark.thorough), *CANDIDATES], ids=str
)
def test_the_machine_code_is_the_same(start_daemon, tmp_path, toolkit):
    slim, full = (
        start_daemon("--toolkit", root) for root in (toolkit, disguised(toolkit, tmp_path / "copy"))
    )
    slim_size, full_size = at_once(lambda daemon: daemon.compile(CUB_SUM).json["size"], (slim, full))
    major, minor, patch = map(int, slim.compile(CUB_SUM).json["toolchain"]["cccl"].split("."))
    if f"{major}{minor:03}{patch:03}" not in (ROOT / "server/compiler/slim/slim.c").read_text():
        pytest.skip("this toolkit's CCCL gets the real headers")
    assert slim_size < 0.8 * full_size
    for dtype in DTYPES if toolkit != CUDA_12 or TORTURE else DTYPES[:1]:
        bundle = bundle_of(slim, dtype)
        expected, got = at_once(lambda daemon, b=bundle: machine_code(daemon, b), (full, slim))
        # Most ops refuse complex numbers.
        assert len(expected) == len(bundle["primitives"]) > (10 if dtype == "complex64" else 25)
        # The compiler may take a complex number's two parts in either order.
        for name in (name for name in expected if got[name] != expected[name]):
            alone = bundle | {"primitives": [bundle["primitives"][int(name[7:])]]}
            ours, theirs = (data_flow(linked(each, alone, format="ptx").decode()) for each in (slim, full))
            assert dtype == "complex64" and ours == theirs, alone
    assert slim.metric("coopd_pch_fallbacks_total") == 0, slim.log


def test_a_patched_cub_that_needs_more_gets_the_real_headers(start_daemon, tmp_path):
    toolkit = copy_toolkit(tmp_path / "cuda")
    with open(toolkit / "include/cccl/cub/util_ptx.cuh", "a") as header:
        header.write("#include <cuda/std/type_traits>\nstatic_assert(::cuda::std::is_array_v<int[1]>);\n")
    daemon = start_daemon("--toolkit", toolkit)
    assert daemon.compile(CUB_SUM).cache == "compiled" and daemon.metric("coopd_pch_fallbacks_total") == 0
