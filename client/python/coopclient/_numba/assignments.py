"""A kernel's own assignments to the slots of its arrays, as far as a ThreadData's count depends on them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .._core.contents import Read, ingredients
from .._core.steps import EVERYONE
from .backend import Backend
from .constants import Constants
from .control import Control
from .sites import Site


@dataclass(eq=False)
class Write:
    """`statement` assigns to `target`, or with no `value` hands it to code that may.

    A count must be the same in all threads, so it is changed before `anchor`, which they all pass.
    """

    statement: Any
    target: Any
    index: Any
    value: Any
    anchor: Any
    conditions: list[Any]  # that decide, from the anchor on, whether the statement runs
    is_conditional: bool  # by more than a loop


class Assignments:
    def __init__(
        self, backend: Backend, func_ir: Any, constants: Constants, control: Control, sites: list[Site]
    ) -> None:
        self._backend, self._blocks, self._constants, self._control = (
            backend,
            func_ir.blocks,
            constants,
            control,
        )
        self._sites = {
            id(site.statement) for site in sites if site.step and (site.step.group or site.step.is_pure)
        }
        self._calling = {
            control.labels[id(site.statement)] for site in sites if site.step and site.step.is_collective
        }
        self._made_in: dict[str, list[tuple[int, Any]]] = {}
        for label, block in func_ir.blocks.items():
            for statement in block.find_insts(backend.ir.Assign):
                self._made_in.setdefault(statement.target.name, []).append((label, statement.value))

    def find(self, is_array: Callable[[Any], bool]) -> Iterator[Write]:
        """In the order of the source."""
        for label in sorted(
            self._control.graph.nodes(), key=lambda each: (self._blocks[each].loc.line, each)
        ):
            for statement in self._blocks[label].body:
                for target, index, value in self._written(statement):
                    if is_array(target):
                        yield self._place(label, statement, target, index, value)

    def _written(self, statement: Any) -> Iterator[tuple[Any, Any, Any]]:
        ir, constants = self._backend.ir, self._constants
        if isinstance(statement, ir.SetItem | ir.StaticSetItem):
            yield statement.target, getattr(statement, "index_var", statement.index), statement.value
        elif isinstance(statement, ir.Assign) and id(statement) not in self._sites:
            node, op = statement.value, constants.op(statement.value)
            if op == "call" and constants.value(node.func) not in (len, enumerate, zip, min, max):
                yield from ((each, None, None) for each in (*node.args, *dict(node.kws).values()))
            elif (op in ("getitem", "static_getitem") and self._is_slice(node)) or (
                op == "getattr" and node.attr in ("fill", "view", "reshape")
            ):
                yield node.value, None, None

    def _is_slice(self, node: Any) -> bool:
        if self._constants.op(node) == "static_getitem":
            return isinstance(node.index, slice)
        calls = (each for each in self._constants.sources(node.index) if self._constants.op(each) == "call")
        return any(self._constants.value(each.func) is slice for each in calls)

    def _is_passed_by_all(self, label: int) -> bool:
        control = self._control
        if any(label in control.graph.dominators()[each] for each in self._calling):
            return True
        loops = control.graph.in_loops(label)
        return control.together(label) == EVERYONE and all(loop.body & self._calling for loop in loops)

    def _place(self, label: int, statement: Any, target: Any, index: Any, value: Any) -> Write:
        control, above = self._control, self._control.graph.immediate_dominators()
        top, target = label, self.first_name(target)
        while not self._is_passed_by_all(top) and above[top] != top and self._exists(target, above[top]):
            top = above[top]
        deciders = self._deciders(label, top)
        conditions = [control.condition(each) for each in deciders]
        anchor = statement if top == label else self._blocks[top].terminator
        return Write(
            statement, target, index, value, anchor, conditions, bool(deciders - control.graph.loops().keys())
        )

    def _deciders(self, label: int, top: int) -> set[int]:
        control = self._control
        return {
            each
            for each in control.deciders(label)
            if top in control.graph.dominators()[each] and top != label
        }

    def _exists(self, variable: Any, label: int) -> bool:
        """At the end of that block."""
        return any(
            each in self._control.graph.dominators()[label]
            for each, _ in self._made_in.get(variable.name, ())
        )

    def first_name(self, variable: Any) -> Any:
        """Undoes the copies that inlining makes."""
        seen = set()
        while variable.name not in seen and len(made := self._made_in.get(variable.name, [])) == 1:
            seen.add(variable.name)
            variable = self._constants.renamed(made[0][1]) or variable
        return variable

    def _same(self, one: Any, other: Any) -> bool:
        values = [self._constants.value(each) for each in (one, other)]
        return self.first_name(one).name == self.first_name(other).name or (
            isinstance(values[0], int) and values[0] == values[1]
        )

    def sources(
        self, write: Write, is_array: Callable[[Any], bool], may_lack: Callable[[Any], bool]
    ) -> tuple[list[Any], bool]:
        """As `ingredients`."""
        backend, constants, control = self._backend, self._constants, self._control
        top = control.labels[id(write.anchor)]

        def recipe(name: str) -> Read | list[list[str]]:
            ways = []
            for label, node in self._made_in.get(name, ()):
                if constants.op(node) in ("getitem", "static_getitem"):
                    array = self.first_name(node.value)
                    index = constants.index(node)
                    if is_array(array) and index and self._same(index, write.index):
                        return Read(array)
                operands = (
                    [node]
                    if isinstance(node, backend.ir.Var)
                    else node.list_vars()
                    if constants.op(node)
                    else []
                )
                ways.append(
                    [each.name for each in (*operands, *map(control.condition, self._deciders(label, top)))]
                )
            return ways

        given = [write.value, *write.conditions] if write.value else []
        return ingredients([each.name for each in given], recipe, may_lack)
