"""The peer's sources: each op as one would write it on CUB, with only the header that it needs."""

C_TYPES = {
    "int32": "int",
    "uint32": "unsigned",
    "int64": "long long",
    "uint64": "unsigned long long",
    "float32": "float",
    "float64": "double",
}

# op: its header, its CUB type, its call on the items `x` and the memory `p`, and the rest of coopd's request.
OPS = {
    "load": (
        "block/block_load",
        "BlockLoad<T, N, 4, cub::BLOCK_LOAD_TRANSPOSE>",
        "Load(p, x)",
        {"algorithm": "transpose"},
    ),
    "store": (
        "block/block_store",
        "BlockStore<T, N, 4, cub::BLOCK_STORE_TRANSPOSE>",
        "Store(p, x)",
        {"algorithm": "transpose"},
    ),
    "reduce": ("block/block_reduce", "BlockReduce<T, N>", "Sum(x)", {}),
    "inclusive_scan": ("block/block_scan", "BlockScan<T, N>", "InclusiveSum(x, x)", {}),
    "exclusive_scan": ("block/block_scan", "BlockScan<T, N>", "ExclusiveSum(x, x)", {}),
    "reduce_batched": ("warp/warp_reduce", "WarpReduce<T>", "Sum(x[0])", {"group": "warp"}),
    "exchange": (
        "block/block_exchange",
        "BlockExchange<T, N, 4>",
        "StripedToBlocked(x, x)",
        {"mode": "striped_to_blocked"},
    ),
    "shuffle": ("block/block_shuffle", "BlockShuffle<T, N>", "Up(x, x)", {"mode": "up"}),
    "adjacent_difference": (
        "block/block_adjacent_difference",
        "BlockAdjacentDifference<T, N>",
        "SubtractLeft(x, x, Minus())",
        {},
    ),
    "discontinuity": (
        "block/block_discontinuity",
        "BlockDiscontinuity<T, N>",
        "FlagHeads(*(int(*)[4])p, x, Less())",
        {},
    ),
    "merge_sort": ("block/block_merge_sort", "BlockMergeSort<T, N, 4>", "Sort(x, Less())", {}),
    "radix_sort": ("block/block_radix_sort", "BlockRadixSort<T, N, 4>", "Sort(x)", {}),
    "radix_rank": (
        "block/block_radix_rank",
        "BlockRadixRank<N, 4, false>",
        "RankKeys((unsigned(&)[4])x, *(int(*)[4])p, cub::BFEDigitExtractor<unsigned>(0, 4))",
        {},
    ),
    "topk": ("block/block_radix_sort", "BlockRadixSort<T, N, 4>", "SortDescending(x)", {}),
    "histogram": (
        "block/block_histogram",
        "BlockHistogram<T, N, 4, 64, cub::BLOCK_HISTO_ATOMIC>",
        "Histogram(x, p)",
        {"bins": 64},
    ),
    "run_length_decode": (
        "block/block_run_length_decode",
        "BlockRunLengthDecode<T, N, 4, 4>",
        "RunLengthDecode(x, 0)",
        {"decoded_items_per_thread": 4},
    ),
}

# What CUB lacks races the op that one would build it on: its name, that op, and the rest of the request.
BEYOND_CUB = {
    "arg_reduce": ("reduce", {"op": "arg_reduce"}),
    "sort": ("merge_sort", {"op": "sort"}),
    "sorted topk": ("topk", {"sorted": True}),
    "reverse scan": ("inclusive_scan", {"reverse": True}),
    "segmented scan": ("inclusive_scan", {"with": ["heads"]}),
    "select": ("exclusive_scan", {"op": "select"}),
    "reduce_by_key": ("inclusive_scan", {"op": "reduce_by_key", "value_dtype": "int32"}),
    "grid_prefix": ("exclusive_scan", {"op": "grid_prefix"}),
    "next_tile": ("exclusive_scan", {"op": "next_tile"}),
    "converting load": ("load", {"algorithm": None, "dtype": "float32", "memory_dtype": "bfloat16"}),
    "sum on warps": ("reduce", {"group": "warps", "warps_per_group": 2}),
    "scan on a cluster": ("inclusive_scan", {"group": "cluster", "cluster_dim": 4}),
}

FUNCTORS = """
struct Less { template <class T> __device__ bool operator()(T a, T b) const { return a < b; } };
struct Minus { template <class T> __device__ T operator()(T a, T b) const { return a - b; } };
"""


def include(op):
    return f"#include <cub/{OPS[op][0]}.cuh>\n"


def statement(op):
    _, cub_type, call, _ = OPS[op]
    arguments = "scratch, x, *(unsigned(*)[4])p, *(unsigned *)p" if op == "run_length_decode" else "scratch"
    result = "*p = " if call.startswith("Sum") else ""
    scratch = f"__shared__ cub::{cub_type}::TempStorage scratch;"
    return f"{{ {scratch} {result}cub::{cub_type}({arguments}).{call}; __syncthreads(); }}"


def source(op, dtype="int32", threads=128):
    types = f"using T = {C_TYPES[dtype]}; constexpr int N = {threads};"
    function = f'extern "C" __device__ void primitive(T (&x)[4], T *p) {statement(op)}'
    return include(op) + FUNCTORS + types + function


def request(op, dtype="int32", **fields):
    return {"op": op, "dtype": dtype, "block_dim": 128, "items_per_thread": 4, **OPS[op][3], **fields}
