"""Under qemu-user: where an x86 daemon and an aarch64 one make the same code, and where they do not.

They share no key, since they can differ. A pack's primitives serve both, so those must mean the same.
"""

import base64
import re

import pytest
from aarch64.emulators import start_on
from primitives.kernels import examples, kernels
from primitives.sampler import BLOCKS, Sampler
from primitives.test_row_plans import SCAN, SOFTMAX, SUMMED, on_rows
from support.daemon import CUB_SUM, RECORD, SUM
from support.requests import NAMED_SUM, SUM_KERNEL, at_once, link_request, open_record

CPUS = ("x86_64", "aarch64")
ARCHS = ("sm_90", "sm_100a", "sm_80", "sm_120", "sm_75")
# These follow from the toolchain, as a key does.
DIGESTS_IN_NAMES = re.compile(rb"(?<=coop_(?:plan|text)_)[0-9a-f]{16}")
PTX = {"format": "ptx"}
FORMS = [PTX, PTX | {"checks": "explain"}, PTX | {"abi": "numba"}, {"format": "source"}]
# NVRTC widens a bool as it does a plain char, which for 0 and 1 comes to the same.
BOOLS = {"arch": "sm_90", "op": "histogram", "dtype": "bool", "block_dim": 32, "bins": 179}
IS_CHAR_SIGNED = (
    "extern \"C\" { __device__ char answer[] = {\"un\"[0] + ((char)-1 < 0) * ('S' - 'u'), '?', '!'}; }"
)


@pytest.fixture(
    scope="module",
    params=[pytest.param(each, marks=pytest.mark.xdist_group(each)) for each in ("cu13", "cu12")],
)
def pair(request):
    with start_on("x86_64", request.param) as x86, start_on("aarch64", request.param) as arm:
        assert [each.get("/v1/info").json["toolchains"][0]["cpu"] for each in (x86, arm)] == list(CPUS)
        yield x86, arm


def made_by_both(pair, path, request):
    """The key, manifest and payload of each."""
    replies = at_once(lambda daemon: daemon.post(path, request, RECORD), pair)
    assert [each.status for each in replies] == [200, 200], replies[1].body[:2000]
    assert replies[0].key != replies[1].key
    return [open_record(each.body) for each in replies]


def named(primitives):
    """A symbol that coopd chooses follows from the toolchain."""
    return [each | {"symbol": f"primitive_{n}"} for n, each in enumerate(primitives)]


def payloads_of(pair, request):
    """The manifests, which say how to call the code and what scratch it needs, must agree."""
    on_x86, on_arm = made_by_both(pair, "/v1/compile", request | {"primitives": named(request["primitives"])})
    blank = dict.fromkeys(("key", "sha256", "size"))
    assert on_x86[1] | blank == on_arm[1] | blank, request
    return on_x86[2], on_arm[2]


def assert_same_code(pair, request):
    on_x86, on_arm = (DIGESTS_IN_NAMES.sub(b"", each) for each in payloads_of(pair, request))
    assert on_x86 == on_arm, request


def examples_of(daemon, kind):
    return examples(daemon.get("/v1/primitives").json[kind])


@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize("kind", ["primitives", "row_primitives"])
def test_every_family_gives_the_same_text(pair, kind, form):
    assert_same_code(pair, {"arch": "sm_90", "primitives": examples_of(pair[0], kind)} | form)


@pytest.mark.parametrize("turn", range(len(BLOCKS)))
def test_random_primitives_have_the_same_manifest(pair, turn):
    arch = ARCHS[turn % len(ARCHS)]
    catalogue = pair[0].get("/v1/primitives").json["primitives"]
    drawn = Sampler(pair[0], catalogue, turn, arch).bundle(BLOCKS[turn])
    # Together they could need more scratch than a kernel may declare.
    drawn = [each | {"storage": "caller"} if each["group"] == "block" else each for each in drawn]
    assert all(payloads_of(pair, {"arch": arch, "primitives": drawn}))


@pytest.mark.parametrize(
    ("primitives", "length", "dtype"),
    [
        (SOFTMAX, 100, "float16"),
        (SOFTMAX, 100_000, "bfloat16"),
        (SOFTMAX, 1 << 24, "float32"),
        (SCAN, 5000, "int8"),
        (SUMMED, 4096, "float32"),
        ([{"op": "load"}, {"op": "topk", "k": 64}], 50_000, "int8"),
    ],
)
def test_each_layout_of_rows_gives_the_same_text(pair, primitives, length, dtype):
    assert_same_code(pair, on_rows(primitives, row_length=length, dtype=dtype, **PTX))


@pytest.mark.parametrize(
    "request_",
    [SUM | {"op": "inclusive_sum"}, CUB_SUM, CUB_SUM | PTX, BOOLS | PTX],
    ids=["own LTO-IR", "CUB's LTO-IR", "CUB's PTX", "own PTX that reads a bool"],
)
def test_these_differ(pair, request_):
    on_x86, on_arm = made_by_both(pair, "/v1/compile", request_ | {"symbol": "named"})
    assert on_x86[2] != on_arm[2]


@pytest.mark.parametrize("implementation", ["auto", "cub"])
def test_either_cpus_primitives_link_to_the_same_cubin_on_either(pair, implementation):
    narrow = [{"op": op, "dtype": "int8", "block_dim": 128} for op in ("sum", "radix_sort")]
    primitives = named(examples_of(pair[0], "primitives") + narrow)
    request = {"arch": "sm_90", "implementation": implementation, "primitives": primitives}
    cubins = set()
    for _, manifest, code in made_by_both(pair, "/v1/compile", request):
        given = {"name": "primitives", "type": "ltoir", "data": base64.b64encode(code).decode()}
        cubins |= {made[2] for made in made_by_both(pair, "/v1/link", link_request(kernels(manifest), given))}
    assert len(cubins) == 1


def test_a_request_becomes_a_cubin(pair):
    on_x86, on_arm = made_by_both(pair, "/v1/link", link_request(SUM_KERNEL, **NAMED_SUM))
    assert on_arm[2].startswith(b"\x7fELF") and on_arm[2] == on_x86[2]
    assert on_arm[1]["kernels"][0]["params"][0]["type"] == "float*"


def test_a_kernel_can_tell_the_cpus_apart(pair):
    on_x86, on_arm = made_by_both(pair, "/v1/link", link_request(IS_CHAR_SIGNED))
    assert b"S?!" in on_x86[2] and b"u?!" in on_arm[2]
    assert [made[1]["toolchain"]["cpu"] for made in (on_x86, on_arm)] == list(CPUS)
