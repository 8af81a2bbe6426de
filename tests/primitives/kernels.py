"""Writes kernels from a manifest alone, as a frontend would, and links and runs them."""

import base64
import math
import re

from primitives.machine import outcomes

UNTOUCHED = 0x55

PREAMBLE = """
extern __shared__ int4 dynamic_shared[];
struct Pointer {
    void *address;
    template <class T> __device__ operator T *() const { return (T *)address; }
};
template <int Size, int Align> struct alignas(Align) Bytes { unsigned char bytes[Size]; };
"""


def examples(families, *also_left_out):
    """The catalogue's example of each, without its arch."""
    left_out = ("arch", *also_left_out)
    return [
        {name: value for name, value in each["example"].items() if name not in left_out} for each in families
    ]


def size_of(dtype):
    if isinstance(dtype, dict):
        return dtype["size"]
    return 1 if dtype == "bool" else -(-int(re.search(r"\d+", dtype)[0]) // 8)


def align_of(dtype):
    return dtype["align"] if isinstance(dtype, dict) else size_of(dtype) // (1 + ("complex" in dtype))


def statements(primitive, abi="c"):
    """A kernel's parameters, and what thread `rank` does before the call, the call, and what it does after.

    There is a buffer for each parameter but `storage`: the group's memory, or the threads' values.
    """
    before, arguments, after = [], ["nullptr"] * (abi == "numba"), []
    buffers = [param for param in primitive["params"] if param["name"] != "storage"]
    if len(buffers) < len(primitive["params"]):
        arguments.append("dynamic_shared")
    for param in buffers:
        buffer, own = param["name"] + "_buffer", param["name"]
        if not param["pointer"]:
            arguments.append(f"((long long *){buffer})[rank]")
        elif param["count"] is None:
            arguments.append(f"Pointer{{{buffer}}}")
        else:
            kind = f"Bytes<{param['count'] * size_of(param['dtype'])}, {align_of(param['dtype'])}>"
            before.append(f"{kind} {own} = (({kind} *){buffer})[rank];")
            arguments.append(f"Pointer{{&{own}}}")
            after.append(f"(({kind} *){buffer})[rank] = {own};")
    signature = ", ".join(f"void *{param['name']}_buffer" for param in buffers)
    return signature, before, f"::{primitive['symbol']}({', '.join(arguments)});", after


def kernel(name, primitive, abi="c"):
    x, y, z = primitive["request"].get("block_dim", (1, 1, 1))  # `elementwise` serves any block
    earlier_blocks = f" + blockIdx.x * {x * y * z}" * (primitive["request"]["group"] == "cluster")
    signature, before, call, after = statements(primitive, abi)
    return "\n".join(
        [
            f'extern "C" __global__ void {name}({signature}) {{',
            f"int rank = threadIdx.x + {x} * (threadIdx.y + {y} * threadIdx.z){earlier_blocks};",
            *before,
            call,
            *after,
            "}\n",
        ]
    )


def any_body(extern):
    """Some definition of a caller's function that reads both arguments."""
    steps = [
        f"((char *)result)[{i}] = ((char *)a)[{i}] * 3 + ((char *)b)[{i}];"
        for i in range(size_of(extern["result_dtype"]))
    ]
    return f"{extern['declaration'].rstrip(';')} {{ {' '.join(steps)} }}\n"


def before_kernels(manifest, definitions=None):
    if definitions is None:
        definitions = "".join(any_body(extern) for extern in manifest["externs"])
    return PREAMBLE + manifest["header"] + definitions


def kernels(manifest, definitions=None):
    """Kernel k0 calls the first primitive, k1 the second, and so on."""
    each = [kernel(f"k{i}", primitive, manifest["abi"]) for i, primitive in enumerate(manifest["primitives"])]
    return before_kernels(manifest, definitions) + "".join(each)


def link_request(source, manifests, arch="sm_90", **fields):
    inputs = [{"name": "kernels.cu", "type": "cuda", "text": source}]
    for i, manifest in enumerate(manifests):
        if manifest["format"] == "ptx":
            inputs.append({"name": f"b{i}", "type": "ptx", "text": payload(manifest).decode().rstrip("\0")})
        else:
            inputs.append({"name": f"b{i}", "type": "ltoir", "data": manifest["data"]})
    return {"arch": arch, "format": "ptx", "inputs": inputs} | fields


def payload(manifest):
    return base64.b64decode(manifest["data"])


def link(daemon, source, manifests, arch="sm_90", **fields):
    reply = daemon.post("/v1/link", link_request(source, manifests, arch, **fields))
    assert reply.status == 200, reply.json
    return payload(reply.json)


class Program:
    """A compiled bundle, with the optimised PTX of a kernel for each of its primitives."""

    def __init__(self, daemon, request, definitions=None):
        request = {"arch": "sm_90"} | request
        self.manifest = daemon.compile(request).json
        self.primitives = self.manifest["primitives"]
        target = {name: request[name] for name in ("arch", "linker") if name in request}
        self.ptx = link(daemon, kernels(self.manifest, definitions), [self.manifest], **target).decode()

    def body(self, index):
        return re.search(rf"\.entry k{index}\(.*?(?=\.entry |\Z)", self.ptx, re.DOTALL)[0]

    def run(self, index, block_dim=None, absent=(), **inputs):
        """Takes and returns lists of integers by parameter name. A short list is repeated.

        A result that depends on shared memory which was never written is None.
        """
        primitive = self.primitives[index]
        block_dim = block_dim or primitive["request"]["block_dim"]
        params = [param for param in primitive["params"] if param["name"] != "storage"]
        assert set(inputs) <= {param["name"] for param in params}
        if state := primitive.get("state"):
            inputs = {"state": bytes(state["bytes"] + state["bytes_per_tile"])} | inputs
        blocks = math.prod(primitive["request"].get("cluster_dim") or [1])
        contents = [pack(param, inputs.get(param["name"]), blocks * math.prod(block_dim)) for param in params]

        def launch(machine):
            buffers = [machine.allocate(each) for each in contents]
            machine.launch(*(each.start for each in buffers), blocks=blocks, cluster=blocks, absent=absent)
            return [unpack(param, machine.memory[each]) for param, each in zip(params, buffers, strict=True)]

        scratch = self.manifest["caller_storage"]["shared"]["size"]
        found = outcomes(launch, self.ptx, f"k{index}", block_dim, scratch)
        return {param["name"]: agreed(lists) for param, *lists in zip(params, *found, strict=True)}


def agreed(lists):
    return [values[0] if len(set(values)) == 1 else None for values in zip(*lists, strict=True)]


def pack(param, values, threads):
    if isinstance(values, bytes):
        return values
    values = [UNTOUCHED] if values is None else [values] if isinstance(values, int) else list(values)
    if param["count"]:
        values *= param["count"] * threads // len(values)
    size = size_of(param["dtype"])
    return b"".join((value % 256**size).to_bytes(size, "little") for value in values)


def unpack(param, data):
    size, signed = size_of(param["dtype"]), str(param["dtype"]).startswith("int")
    return [int.from_bytes(data[i : i + size], "little", signed=signed) for i in range(0, len(data), size)]
