"""An autotuned launch under torch.compile, whose graph holds every choice's grid, and races them."""

import contextlib
import functools
from typing import Any

from .._descriptors import Shape
from .._launch.kernel import Launchable
from .tuning import Unfit

_RULED_OUT = -1


def _count_leaves(value: Any) -> int:
    return sum(map(_count_leaves, value)) if isinstance(value, tuple) else 1


class _AnyChoice:
    """Stands for a form. `written` has the places among the arguments that the caller gives."""

    def __init__(self, written: set[int]) -> None:
        self.is_written = written.__contains__


class InGraphs(Launchable):
    """What the graph's op launches. Its grid has each choice's three axes and shared bytes."""

    def __init__(self, owner: Any) -> None:
        super().__init__(owner._kernel._name)
        self._owner = owner
        vars(self)["_launcher"] = self

    def traced(self, grid: Any, stream: Any, shared: Any) -> Any:
        numbers: list[Any] = []
        for choice in self._owner._choices:
            blocks = grid(**choice) if callable(grid) else grid
            axes = (
                list(blocks)
                if isinstance(blocks, (tuple, list))
                else [_RULED_OUT if blocks is None else blocks]
            )
            numbers += [*axes, *[1] * (3 - len(axes)), shared(**choice) if callable(shared) else shared]
        return self._traced((numbers, 1, stream))

    def __getitem__(self, settings: tuple[Any, ...]) -> Any:
        numbers, _, stream, *_ = settings

        def own(choice: dict[str, Any]) -> Any:
            return numbers[4 * self._owner._choices.index(choice) :][:4]

        def grid(**choice: Any) -> Any:
            return None if own(choice)[0] == _RULED_OUT else own(choice)[:3]

        return functools.partial(self._owner._launch, grid, stream, lambda **choice: own(choice)[3])

    def _bind(self, positional: tuple[Any, ...], named: dict[str, Any] | None) -> tuple[Any, ...]:
        return tuple(self._owner._bind(positional, named))

    def _form(self, device: int, block: Shape, cluster: Shape | None, arguments: tuple[Any, ...]) -> Any:
        owner, written = self._owner, set()
        chosen = {place for place, _ in owner._places}
        for choice in owner._choices:
            whole = owner._completed(arguments, choice)
            positions = [place for place, each in enumerate(whole) for _ in range(_count_leaves(each))]
            given = [leaf for leaf, place in enumerate(positions) if place not in chosen]
            with contextlib.suppress(Unfit):
                form = owner._form_of(choice, device, whole)
                written |= {own for own, leaf in enumerate(given) if form.is_written(leaf)}
        return _AnyChoice(written)
