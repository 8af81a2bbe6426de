"""A launch as an op of torch.compile's. This is imported by the first launch that is traced.

Dynamo puts `record` in its graph unread. That then runs on fake tensors, where it can find which of them the
kernel writes, and leaves one op that says so.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch

from .._descriptors import shape_of
from .hooks import view
from .kernel import ARRAY, INTEGER, KERNELS, Described, Symbolic

torch.library.define(
    "coopclient::launch",
    "(str call, SymInt[] grid, Tensor[] read, Tensor(a!)[] written, SymInt[] integers, float[] reals) -> ()",
)


class _Hole(NamedTuple):
    """Takes the next of one of the op's lists."""

    source: str
    is_number: bool = False  # Dynamo makes tensors of NumPy's


# By the op's `call`: the kernel's serial, the settings after the grid, and the arguments with their holes.
_CALLS: dict[str, tuple[str, tuple[Any, ...], tuple[Any, ...]]] = {}


def _mapped(function: Callable[[Any], Any], value: Any) -> Any:
    if not isinstance(value, tuple) or isinstance(value, _Hole):
        return function(value)
    members = [_mapped(function, member) for member in value]
    return getattr(value, "_make", tuple)(members)


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple):
        yield from itertools.chain.from_iterable(map(_leaves, value))
    else:
        yield value


def _is_number(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.device.type == "cpu" and value.dim() == 0


def _hints(sizes: Any) -> list[int]:
    """What they are in this trace. That adds no guard, and a launch finds its own form."""
    return [each if isinstance(each, int) else each.node.hint or 1 for each in sizes]


def _symbolic(value: Any) -> Any:
    if _is_number(value):
        import numpy as np

        return np.dtype(str(value.dtype).removeprefix("torch.")).type(1)
    if isinstance(value, torch.Tensor):
        dtype, layout = str(value.dtype).removeprefix("torch."), "C" if value.is_contiguous() else "A"
        size, (offset,) = value.element_size(), _hints([value.storage_offset()])
        example = view(offset * size, _hints(value.shape), _hints(value.stride()), size, dtype)
        return Symbolic(Described(ARRAY, dtype, value.dim(), layout, 0, 1), example)
    if isinstance(value, torch.SymInt):
        return Symbolic(Described(INTEGER), value)
    if isinstance(value, torch.SymFloat):
        return float(value)
    return bool(value) if isinstance(value, torch.SymBool) else value


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def record(
    serial: str, settings: tuple[Any, ...], positional: tuple[Any, ...], named: dict[str, Any]
) -> None:
    """A launch on rows has no block, and for a grid their count or nothing."""
    kernel = KERNELS[serial]
    grid, block, *rest = settings
    stream, shared, cluster = [*rest, None, None, None][:3]
    block, cluster = (
        None if block is None else shape_of(block),
        None if cluster is None else shape_of(cluster, "cluster"),
    )
    arguments = kernel._bind(tuple(positional), dict(named))
    leaves = list(_leaves(arguments))
    on_gpus = (each.device.index for each in leaves if isinstance(each, torch.Tensor) and each.is_cuda)
    device = next(on_gpus, None)
    with kernel._lock:
        form = kernel._form(
            torch.cuda.current_device() if device is None else device,
            block or (0, 0, 0),
            cluster,
            _mapped(_symbolic, arguments),
        )
    lists: dict[str, list[Any]] = {"read": [], "written": [], "integers": [], "reals": []}
    places = iter(range(len(leaves)))

    def hole(value: Any) -> Any:
        place = next(places)
        if isinstance(value, torch.Tensor):
            source = "written" if form.is_written(place) else "read"
        elif isinstance(value, torch.SymInt | torch.SymFloat):
            source = "integers" if isinstance(value, torch.SymInt) else "reals"
        else:
            return _symbolic(value)
        lists[source].append(float(value) if source == "reals" else value)
        return _Hole(source, _is_number(value))

    call = serial, (block, stream, int(shared or 0), cluster), _mapped(hole, arguments)
    _CALLS[repr(call)] = call
    sizes = list(grid) if isinstance(grid, tuple | list) else [grid]
    torch.ops.coopclient.launch(repr(call), sizes, *lists.values())


@torch.library.impl("coopclient::launch", "CompositeExplicitAutograd")  # type: ignore[untyped-decorator]
def _launch(call: str, grid: list[int], *given: list[Any]) -> None:
    serial, settings, template = _CALLS[call]
    lists = dict(zip(("read", "written", "integers", "reals"), map(iter, given), strict=True))

    def filled(value: Any) -> Any:
        if not isinstance(value, _Hole):
            return value
        return next(lists[value.source]).numpy()[()] if value.is_number else next(lists[value.source])

    launcher, (block, stream, *_) = KERNELS[serial]._launcher, settings
    launch = launcher[(grid, *settings)] if block else launcher.on_rows(grid[0] if grid else None, stream)
    launch(*_mapped(filled, template))


torch.library.register_fake("coopclient::launch")(lambda *_: None)
