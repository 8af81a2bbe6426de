"""What a link's manifest says of its kernels, and <coop.h> of its request."""

import pytest
from support import cubin
from support.requests import link_request, payload

pytestmark = pytest.mark.compiler_bound

SOURCE = """#include <coop.h>
struct Pair { int a; double b; };
typedef float real;
static_assert(COOP_THREADS == 64 && COOP_ITEMS == 3 && COOP_ITEMS_total == 3 && COOP_THREADS_lanes == 8);

extern "C" __global__ void plain(const real *__restrict__ in, real *out, unsigned short n, Pair pair) {
    __shared__ float staged[100];
    staged[n] = *in + pair.b;
    __syncthreads();
    *out = staged[pair.a];
}
namespace space {
template <class T> __global__ void scan(void *state, T *data) {
    long long tile;
    ticket(state, &tile);
    total(data + tile, data);
}
}
__global__ void sizes(int *out) { out[COOP_STATE_BYTES] = COOP_STATE_BYTES_PER_TILE; }
"""
PRIMITIVES = [
    {"op": "sum", "symbol": "total", "items_per_thread": 3},
    {"op": "sum", "symbol": "lanes", "group": "warp", "warp_width": 8},
    {"op": "next_tile", "symbol": "ticket"},
    {"op": "grid_prefix", "symbol": "prefix"},
]
SHAPE = {"dtype": "int32", "block_dim": [16, 4], "primitives": PRIMITIVES}


def test_kernels_are_described_with_their_parameters(daemon):
    request = link_request(SOURCE, **SHAPE, options={"name_expressions": ["space::scan<int>"]})
    reply = daemon.post("/v1/link", request)
    code, kernels = payload(reply), {each["name"]: each for each in reply.json["kernels"]}
    assert set(kernels) == {"plain", "space::scan<int>", "sizes"}

    def params(name):
        facts = ("name", "dtype", "size", "pointer", "written", "state")
        return [tuple(param.get(fact, False) for fact in facts) for param in kernels[name]["params"]]

    assert params("plain") == [
        ("in", "float32", 8, True, False, False),
        ("out", "float32", 8, True, True, False),
        ("n", "uint16", 2, False, False, False),
        ("pair", "opaque", 16, False, False, False),
    ]
    assert params("space::scan<int>") == [
        ("state", "void", 8, True, True, True),
        ("data", "int32", 8, True, True, False),
    ]
    assert [kernels[name]["block_dim"] for name in ("plain", "space::scan<int>")] == [None, [16, 4, 1]]
    assert (kernels["plain"]["shared_bytes"], kernels["plain"]["local_bytes"]) == (400, 0)
    assert max(each["registers"] for each in kernels.values()) == cubin.registers(code)


def test_the_headers_state_sizes_are_the_manifests(daemon):
    manifest = daemon.post("/v1/plan", {"arch": "sm_90", **SHAPE}).json
    state = manifest["primitives"][-1]["state"]
    check = """#include <coop.h>
        static_assert(COOP_STATE_BYTES == {bytes} && COOP_STATE_BYTES_PER_TILE == {bytes_per_tile});"""
    assert daemon.post("/v1/link", link_request(check.format(**state), **SHAPE)).status == 200


def test_items_that_differ_have_no_common_constant(daemon):
    differing = [PRIMITIVES[0], {"op": "sum", "symbol": "five", "items_per_thread": 5}]
    source = "#include <coop.h>\nstatic_assert(COOP_ITEMS_five == 5);\n__device__ int items = COOP_ITEMS;"
    problem = daemon.post("/v1/link", link_request(source, **SHAPE | {"primitives": differing})).json
    assert '"COOP_ITEMS" is undefined' in problem["log"] and "1 error" in problem["log"]
