"""coopclient's functions follow from the daemon's catalogue."""

import copy
import inspect

import coopclient as coop
import numpy as np
import pytest
from coopclient._core import catalogue, functions, stubs
from coopclient._core.composites import plan_collective
from coopclient._core.launch import Launch
from coopclient._core.program import Origin, Program
from coopclient._core.values import INT32, NUMBERS, UINT8, Items, Memory, Value, parse_dtype
from processes import run_python

pytestmark = pytest.mark.compiler_bound

LAUNCH = Launch((64, 1, 1), None, parse_dtype)


def test_the_copy_and_the_stubs_are_those_of_this_daemon(client):
    for path, text in stubs.files(client.catalogue()).items():
        assert path.read_text() == text, f"{path.name} has drifted; run: make python-api"


def test_each_op_has_a_function_and_each_function_its_signature(client):
    for entry in client.catalogue()["primitives"]:
        assert any(hasattr(coop, entry["op"] + suffix) for suffix in ("", "_keys")), entry["op"]
    assert list(inspect.signature(coop.topk_max_pairs).parameters)[:4] == ["group", "keys", "values", "k"]
    assert "running_prefix" in coop.exclusive_sum.__doc__


def plain_call(collective):
    """Only what it requires."""
    by_kind = {"integer": Value(INT32), "value": Value(INT32), "state": Value(Memory(UINT8, "flat", "bytes"))}
    by_kind["memory"] = Value(Memory(NUMBERS["int16"], "strided", "an array"))
    required = {name: argument.kind for name, argument in collective.arguments.items() if argument.required}
    required |= {collective.filled: "items"} if collective.filled else {}
    constants = {name: 70 for name, kind in required.items() if kind == "number"}
    constants["group"] = coop.this_warp() if collective.name == "reduce_batched" else coop.this_block()
    given = {
        name: by_kind.get(kind, Value(Items(INT32, 3)))
        for name, kind in required.items()
        if name not in constants
    }
    return plan_collective(collective, constants, given, LAUNCH)


@pytest.mark.parametrize("collective", functions.COLLECTIVES.values(), ids=lambda each: each.name)
def test_a_call_is_planned_with_the_parameters_that_the_daemon_gives_it(client, collective):
    step, program = plain_call(collective), Program(LAUNCH, "python")
    program.add(step, Origin(collective.name, None, 1))
    for call in step.calls:
        (function,) = client.plan(call.request, block_dim=64, arch="sm_90").primitives
        theirs = [(param.name, param.dtype, param.count) for param in function.params]
        assert [(slot.name, slot.dtype.name, slot.count) for slot in call.slots] == theirs


def test_a_new_family_needs_no_python(client):
    (entry,) = [
        copy.deepcopy(each) for each in catalogue.trimmed(client.catalogue()) if each["op"] == "histogram"
    ]
    entry["op"] = "tally"
    (collective,) = functions.collectives_of(catalogue.family_of(entry))
    assert str(collective.signature).startswith(
        "(group, samples, *, valid_items=None, bins, counter_dtype=None"
    )
    step = plain_call(collective)
    assert (step.calls[0].request["op"], step.results) == ("tally", [Items(NUMBERS["uint32"], 2)])


def test_the_size_of_a_look_backs_state_is_the_daemons(client):
    fields = {"dtype": {"size": 136, "align": 8}, "operator": {"symbol": "f"}, "with_": ["initial_value"]}
    (function,) = client.plan("grid_prefix", block_dim=256, arch="sm_90", **fields).primitives
    assert (
        coop.state_bytes(9, (np.int8, (np.float64,) * 16))
        == function.state_bytes(9)
        > coop.state_bytes(9, np.int8)
    )


def test_importing_loads_no_compiler_and_asks_no_daemon(daemon):
    script = "import sys, coopclient; print(*sys.modules, coopclient._client._default)"
    loaded = run_python(daemon, "-c", script).stdout.split()
    assert loaded[-1] == "None"
    assert not {"numba", "numba_cuda_mlir", "cutlass", "numpy", "torch"} & set(loaded)
