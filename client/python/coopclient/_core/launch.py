"""The shapes of a kernel's blocks and clusters."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .._descriptors import Shape, ThreadGroup
from .values import Dtype, Misuse


@dataclass(frozen=True)
class Launch:
    block: Shape
    cluster: Shape | None
    parse_dtype: Callable[[Any], Dtype]
    debug: bool = False

    def threads(self, group: ThreadGroup) -> int:
        """Of any group but the grid."""
        if group.kind != "cluster":
            return group.width or math.prod(self.block)
        if self.cluster is None:
            raise Misuse(
                "the launch has no clusters; state their shape, as in coop.this_cluster(cluster_dim=2)"
            )
        return math.prod(self.block) * math.prod(self.cluster)


def one_shape(field: str, stated: Sequence[tuple[Shape | None, Any]], launched: Shape | None) -> Shape | None:
    """The block_dim or cluster_dim that the kernel states, at each of its places, or the launch's."""
    shapes = {shape: place for shape, place in stated if shape}
    if len(shapes) > 1:
        (first, _), (second, place), *_ = shapes.items()
        raise Misuse(f"{field} is {second} here, but {first} elsewhere in the kernel", place)
    for shape, place in shapes.items():
        if launched not in (None, shape):
            units = field.replace("_dim", "s")
            raise Misuse(f"{field} is {shape}, but the kernel is launched with {units} of {launched}", place)
        return shape
    return launched
