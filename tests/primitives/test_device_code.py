"""What the compiler and the linker make of the primitives."""

import re

import pytest
from primitives.kernels import Program, examples, kernels, link, link_request, payload
from primitives.machine import Machine
from primitives.sampler import BLOCKS, Sampler
from support.cubin import is_inlined
from support.daemon import ROOT, TORTURE

pytestmark = pytest.mark.compiler_bound

ROUNDS = 10 if TORTURE else 2
CUDA_12 = ROOT / "build" / "toolkit-cu12"
SHAPE = {"arch": "sm_90", "dtype": "int32", "block_dim": 32}
KNOWN_TO_CUB = [
    {"op": op, "algorithm": algorithm, "dtype": dtype, "operator": operator, "implementation": "cub"}
    for op, algorithm in [
        ("inclusive_scan", "raking"),
        ("reduce", "raking"),
        ("reduce", "raking_commutative_only"),
    ]
    for dtype in ("float32", "int32")
    for operator in ("sum", "min", "max")
]


def assert_inlined(program):
    for index, primitive in enumerate(program.primitives):
        assert not re.search(r"\bcall\b|\.local\b", program.body(index)), primitive["request"]


def test_a_call_and_local_memory_are_seen_in_a_cubin(daemon):
    def build(body):
        helper = "__device__ __noinline__ int twice(int x) { return x * x; }"
        return link(daemon, f"{helper} __global__ void k(int *p) {{ {body} }}", [], format="cubin")

    spills = "int a[64]; for (int i = 0; i < 64; i++) a[p[i]] = i; *p = a[*p];"
    assert [is_inlined(build(body)) for body in ("*p /= p[1];", "*p = twice(*p);", spills)] == [
        True,
        False,
        False,
    ]


def assert_compiles(daemon, request):
    """A random bundle may well need too much scratch, but only a compile that succeeded can tell that."""
    before = daemon.metric("coopd_pch_fallbacks_total")
    reply = daemon.post("/v1/compile", request)
    assert reply.status == 200 or reply.json["code"] == "scratch_too_large", (request, reply.json)
    assert daemon.metric("coopd_pch_fallbacks_total") == before, request
    if TORTURE and reply.status == 200:
        assert "__assertfail" not in Program(daemon, request).ptx, request


@pytest.mark.parametrize(
    ("which", "implementation"),
    [
        ("oldest", "auto"),
        ("sm_90", "auto"),
        ("newest", "auto"),
        ("oldest", "cub"),
        pytest.param("newest", "cub", marks=pytest.mark.thorough),
    ],
)
def test_every_family_links_with_no_call_or_local_memory(daemon, catalogue, which, implementation):
    offered = daemon.get("/v1/info").json["toolchains"][0]["architectures"]
    arch = {"oldest": offered[0], "newest": offered[-1]}.get(which, which)
    halves = [{"op": "sum", "dtype": dtype, "block_dim": 128} for dtype in ("float16", "bfloat16")]
    request = {"arch": arch, "implementation": implementation, "primitives": examples(catalogue) + halves}
    manifest = daemon.compile(request).json
    cubin = link(daemon, kernels(manifest), [manifest], arch, format="cubin")
    assert is_inlined(cubin, len(request["primitives"]))


@pytest.mark.parametrize("block_dim", BLOCKS, ids=str)
def test_a_request_that_passes_validation_compiles(daemon, catalogue, block_dim):
    sampler = Sampler(daemon, catalogue, str(block_dim))
    for turn in range(ROUNDS):
        implementation = ("auto", "cub")[turn % 2]
        assert_compiles(
            daemon,
            {"arch": "sm_90", "implementation": implementation, "primitives": sampler.bundle(block_dim)},
        )


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "complex64", "opaque"])
def test_each_family_compiles_alone(daemon, catalogue, dtype):
    """In a bundle, one family's headers would make up for what another's lack."""
    asked = {"size": 3, "align": 1} if dtype == "opaque" else dtype
    takers = [family for family in catalogue if dtype in family["dtypes"]]
    statuses = {}
    for family in takers:
        functions = [option["name"] for option in family["options"] if option["type"] == "function"]
        request = (
            family["example"] | {"dtype": asked} | {name: {"symbol": name + "_of"} for name in functions}
        )
        if family["op"] == "grid_prefix":
            request["with"] = ["initial_value"]
        statuses[family["op"]] = daemon.post("/v1/compile", request).status
    assert takers and statuses == {family["op"]: 200 for family in takers}


def test_the_largest_requests_compile(daemon):
    huge = {"size": 1024, "align": 16}
    primitives = [
        {"op": "load", "algorithm": "transpose", "dtype": huge, "items_per_thread": 16},
        {"op": "inclusive_scan", "operator": {"symbol": "join"}, "dtype": huge},
        {"op": "histogram", "bins": 65536, "algorithm": "sort", "items_per_thread": 63},
        {"op": "radix_rank", "radix_bits": 8},
        {"op": "run_length_decode", "items_per_thread": 256, "decoded_items_per_thread": 256},
    ]
    request = SHAPE | {"block_dim": 1024, "primitives": [each | {"storage": "caller"} for each in primitives]}
    assert daemon.compile(request).json["caller_storage"]["shared"]["size"] >= 1024 * 16 * 1024


@pytest.mark.skipif(not CUDA_12.exists(), reason="deploy/setup.sh has not fetched CUDA 12")
def test_cuda_12_compiles_and_links_every_family(start_daemon, catalogue):
    daemon = start_daemon("--toolkit", CUDA_12)
    program = Program(daemon, {"arch": "sm_70", "linker": "12.9", "primitives": examples(catalogue)})
    assert program.manifest["toolchain"]["nvrtc"].startswith("12.")
    assert_inlined(program)
    target = {"arch": "sm_80", "linker": "12.9"}
    assert_inlined(Program(daemon, target | {"block_dim": 256, "primitives": KNOWN_TO_CUB}))
    sampler = Sampler(daemon, catalogue, 12, "sm_80")
    for block_dim in [17, 64] * (ROUNDS // 2):
        assert_compiles(daemon, target | {"primitives": sampler.bundle(block_dim)})


def test_no_operator_that_cub_knows_by_type_reaches_an_assertion(daemon):
    program = Program(daemon, {"block_dim": 256, "primitives": KNOWN_TO_CUB})
    assert_inlined(program)
    assert program.run(len(KNOWN_TO_CUB) - 1, items=range(256))["result"] == [255] * 256


def test_custom_functions_inline(daemon):
    matrix = {"size": 16, "align": 4}
    primitives = [
        {"op": "reduce", "operator": {"symbol": "multiply"}, "with": ["valid_items"]},
        {"op": "exclusive_scan", "operator": {"symbol": "multiply"}, "with": ["running_prefix"]},
        {"op": "reduce_batched", "group": "warp", "operator": {"symbol": "arg_max"}},
        {"op": "adjacent_difference", "operator": {"symbol": "arg_max"}},
        {"op": "merge_sort", "comparator": {"symbol": "before"}, "symbol": "sort_matrices"},
        {"op": "discontinuity", "predicate": {"symbol": "before"}},
    ]
    program = Program(
        daemon, {"dtype": matrix, "block_dim": 64, "items_per_thread": 2, "primitives": primitives}
    )
    assert [extern["symbol"] for extern in program.manifest["externs"]] == ["multiply", "arg_max", "before"]
    assert_inlined(program)


def test_storage_free_primitives_have_no_shared_memory_and_no_barrier(daemon):
    free = [
        {"op": op, "group": group, "algorithm": algorithm, "with": ["valid_items"]}
        for op in ("load", "store")
        for group in ("block", "warp")
        for algorithm in ("direct", "striped", "vectorize")
    ]
    free += [
        {"op": op, "group": "thread"} for op in ("load", "store", "sum", "inclusive_sum", "exclusive_sum")
    ]
    free += [
        {"op": op, "group": "warp", "warp_width": 8} for op in ("sum", "exclusive_sum", "reduce_batched")
    ]
    program = Program(daemon, SHAPE | {"items_per_thread": 4, "primitives": free})
    assert program.manifest["shared_bytes"] == 0
    assert not re.search(r"\.shared|\bbar\.(?!warp)|barrier|\.local", program.ptx)
    # A store orders the writes of lanes that it has found together, which waits for nobody.
    for index, primitive in enumerate(free):
        body = program.body(index).replace("membar.", "")
        assert "bar." not in body or (
            primitive["op"] == "store" and "activemask" in body.partition("bar.")[0]
        )
    assert {(each["storage"]["owner"], each["sync"]) for each in program.primitives} == {("none", "none")}


def test_a_function_ends_with_the_barrier_that_the_manifest_names(daemon):
    transpose = {"op": "exchange", "mode": "blocked_to_striped"}
    variants = [{}, {"storage": "caller", "auto_sync": False}, {"group": "warp", "warp_width": 8}]
    program = Program(
        daemon, SHAPE | {"items_per_thread": 2, "primitives": [transpose | v for v in variants]}
    )
    barriers = [re.findall(r"\bbar\.(warp\.)?sync", program.body(index)) for index in range(3)]
    assert [each["sync"] for each in program.primitives] == ["block", "none", "warp"]
    assert barriers == [["", ""], [""], ["warp.", "warp."]]


def test_a_vectorized_copy_of_halves_moves_16_bytes_at_once(daemon):
    copy = [{"op": op, "algorithm": "vectorize"} for op in ("load", "store")]
    program = Program(daemon, SHAPE | {"dtype": "float16", "items_per_thread": 8, "primitives": copy})
    assert re.search(r"ld\.global\.(v4\..32|v2\..64)", program.body(0))
    assert re.search(r"st\.global\.(v4\..32|v2\..64)", program.body(1))
    assert program.run(0, source=range(256))["items"] == list(range(256))
    assert program.run(1, items=range(256), destination=[0] * 256)["destination"] == list(range(256))


def test_shared_bytes_is_what_the_regions_take(daemon):
    transpose = {"op": "exchange", "mode": "blocked_to_striped", "items_per_thread": 3}
    variants = [{}, {"dtype": "int8"}, {"group": "warp"}, {"group": "warp", "dtype": "int8"}]
    variants += [{"group": "warp", "warp_width": 2, "dtype": "int8"}]
    program = Program(daemon, SHAPE | {"block_dim": 96, "primitives": [transpose | v for v in variants]})
    regions = dict(re.findall(r"\.shared \.align 16 \.b8 (\w+)\[(\d+)\]", program.ptx))
    assert len(regions) == 3
    assert sum(map(int, regions.values())) == program.manifest["shared_bytes"]
    assert [each["storage"]["instances"] for each in program.primitives] == [1, 1, 3, 3, 48]


def test_scratch_over_the_static_limit_works_only_as_the_callers(daemon):
    rank = SHAPE | {"op": "radix_rank", "radix_bits": 8, "block_dim": 128}
    problem = daemon.post("/v1/compile", rank).json
    assert (problem["status"], problem["code"], problem["field"]) == (422, "scratch_too_large", "/storage")
    assert all(words in problem["detail"] for words in ("65552", "49152", '"storage": "caller"'))

    program = Program(daemon, rank | {"storage": "caller"})
    assert program.manifest["caller_storage"]["shared"] == {"size": 65552, "align": 16}
    assert program.run(0, keys=range(255, 0, -2))["ranks"] == list(range(127, -1, -1))


def test_callers_storage_side_by_side_is_aligned(daemon):
    counts = {"op": "histogram", "bins": 7, "storage": "caller"}
    members = [counts, {"op": "sum", "dtype": "float64", "storage": "caller"}, counts, {"op": "load"}]
    manifest = daemon.compile(SHAPE | {"block_dim": 224, "primitives": members}).json
    storage = [each["storage"] for each in manifest["primitives"][:3]]
    exclusive, end = manifest["caller_storage"]["exclusive"], 0
    assert storage[0]["size"] % storage[1]["align"], "the first size must call for padding"
    for offset, each in zip(exclusive["offsets"], storage, strict=True):
        assert offset % each["align"] == 0 and end <= offset < end + each["align"]
        end = offset + each["size"]
    assert (exclusive["size"], exclusive["align"]) == (end, 16)
    assert manifest["caller_storage"]["shared"] == {"size": storage[1]["size"], "align": 16}


def test_the_numba_abi_has_a_result_slot_and_returns_zero(daemon):
    manifest = daemon.compile(SHAPE | {"op": "sum", "abi": "numba", "symbol": "total"}).json
    source = """extern "C" __global__ void k(int *out) {
        int item = threadIdx.x;
        out[1] = total(nullptr, &item, &item);
        out[0] = item;
    }"""
    assert run_kernel(link(daemon, manifest["header"] + source, [manifest]), 2) == [496, 0]


def run_kernel(ptx, words):
    machine = Machine(ptx.decode(), "k", [32, 1, 1])
    out = machine.allocate(b"\xff" * 4 * words)
    machine.launch(out.start)
    return list(memoryview(machine.memory[out]).cast("i"))


def test_separate_bundles_keep_their_own_functions_and_scratch(daemon):
    load = {"op": "load", "algorithm": "striped", "items_per_thread": 4}
    big = {"op": "exchange", "mode": "striped_to_blocked", "items_per_thread": 4}
    requests = [[load, {"op": "sum"}], [load, {"op": "reduce", "operator": "max"}, big], [load]]
    first, second, alone = (daemon.compile(SHAPE | {"primitives": each}).json for each in requests)
    symbols = [each["symbol"] for each in first["primitives"] + second["primitives"][1:]]
    source = """extern "C" __global__ void k(int *out) {{
        int items[4], rank = threadIdx.x;
        for (int i = 0; i < 4; i++) out[rank * 4 + i] = rank * 4 + i;
        __syncthreads();
        {}(out, items);
        {}(&rank, &out[128]);
        {}(&rank, &out[129]);
        out[130] = items[3] - rank;
        {}(items, items);
        out[131] = items[3] - rank * 4;
    }}""".format(*symbols)
    ptx = link(daemon, first["header"] + second["header"] + source, [first, second, alone, alone])
    assert run_kernel(ptx, 132)[128:] == [496, 31, 96, 3]


def test_a_chosen_symbol_that_arrives_twice_is_a_link_error(daemon):
    both = [
        daemon.compile(SHAPE | {"op": "reduce", "operator": o, "symbol": "fold"}).json for o in ("min", "max")
    ]
    problem = daemon.post("/v1/link", link_request(kernels(both[0]), both)).json
    assert problem["code"] == "link_failed" and "fold" in problem["log"]


def test_ptx_defines_every_symbol_and_links_twice(daemon):
    primitives = [{"op": "sum"}, {"op": "radix_sort"}]
    first = daemon.compile(
        SHAPE | {"format": "ptx", "primitives": [*primitives, {"op": "load", "symbol": "get"}]}
    ).json
    second = daemon.compile(SHAPE | {"format": "ptx", "primitives": primitives[:1]}).json
    defined = re.findall(r"\.(?:weak|visible) \.func (\w+)\(", payload(first).decode())
    assert set(defined) == {each["symbol"] for each in first["primitives"]}
    assert link(daemon, kernels(first), [first, second], format="cubin").startswith(b"\x7fELF")


def test_symbols_that_the_generated_source_also_uses_compile(daemon):
    names = [
        "T",
        "items",
        "storage",
        "result",
        "a",
        "final",
        "emit",
        "op",
        "Block",
        "run",
        "texture_sum",
        "X" * 127,
    ]
    functions = [{"op": "reduce", "operator": {"symbol": name}, "storage": "caller"} for name in names]
    assert len(daemon.compile(SHAPE | {"primitives": functions}).json["externs"]) == len(names)
    named = [{"op": "sum", "symbol": name, "storage": "caller"} for name in names]
    assert_inlined(Program(daemon, SHAPE | {"primitives": named}))
