"""What a primitive costs the client that links it."""

from functools import partial

from bench import on_cub
from bench.library import Client
from bench.measure import Result, race
from support.daemon import Daemon
from support.nvidia import compile_plain, link_plain

CALLED = {"arch": "sm_90", "symbol": "primitive"}


def calling_kernel(manifest):
    """Takes each argument from memory and puts each result there, so that nothing folds away."""
    before, arguments, after = [], [], []
    for place, param in enumerate(manifest["primitives"][0]["params"]):
        name, count = param["name"], param["count"]
        if not param["pointer"]:
            arguments.append("number")
            continue
        ctype = on_cub.C_TYPES[param["dtype"]]
        if count is None:
            arguments.append(f"({ctype} *)rows + blockIdx.x * number")
            continue
        each, slot = (
            f"for (int i = 0; i < {count}; i++)",
            f"(({ctype} *)slots)[threadIdx.x + (i + {place << 8}) * 1024]",
        )
        before.append(
            f"{ctype} {name}[{count}];" + f"{each} {name}[i] = {slot};" * (param["direction"] != "out")
        )
        arguments.append(name)
        after.append(f"{each} {slot} = {name}[i];" * (param["direction"] != "in"))
    body = f"{''.join(before)} primitive({', '.join(arguments)}); {''.join(after)}"
    return (
        manifest["header"] + f'extern "C" __global__ void k(void *rows, void *slots, int number) {{ {body} }}'
    )


def clients_link():
    requests = [on_cub.request(op) for op in on_cub.OPS]
    with Daemon() as daemon:
        client = Client(endpoint=daemon.endpoint)
        size = len(client.compile(on_cub.request("reduce", "float32", **CALLED)))
        yield Result("LTO-IR of a sum", size / 1024, unit="KB")
        for request in requests:
            manifest = daemon.post("/v1/plan", request | CALLED | {"implementation": "cub"}).json
            if manifest["primitives"][0]["implementation"] != "cub":
                continue
            kernel = compile_plain(calling_kernel(manifest))
            objects = [
                client.compile(request | CALLED | {"implementation": each}) for each in ("auto", "cub")
            ]
            own, cub = race(9, *(partial(link_plain, kernel, each) for each in objects))
            yield Result(f"The client's link of `{request['op']}`", own, "the `cub` one's", cub)


BENCHMARKS = [clients_link]
