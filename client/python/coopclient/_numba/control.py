"""Which threads reach each block of a kernel together, and which agree on each variable.

Both are a number as `Step.together` is. Where the code does not show it, that is 1.
"""

import builtins
import math
from dataclasses import replace
from typing import Any

from .._core.launch import Launch
from .._core.steps import EVERYONE
from .backend import Backend
from .builder import reads
from .constants import Constants, is_among
from .reflection import is_named_tuple
from .sites import Site

_PURE_MODULES = (builtins.__name__, "math", "cmath", "operator", "_operator", "numpy")


class Control:
    def __init__(
        self, backend: Backend, func_ir: Any, constants: Constants, sites: list[Site], launch: Launch
    ) -> None:
        self._backend, self._blocks, self._constants = backend, func_ir.blocks, constants
        self.graph = backend.analysis.compute_cfg_from_blocks(func_ir.blocks)
        self.labels = {id(each): label for label, block in func_ir.blocks.items() for each in block.body}
        self._deciders = self._find_deciders()
        self._agreements: dict[str, int] = {}
        self._pure = {id(site.statement) for site in sites if site.step and site.step.is_pure}
        self._settle({id(site.statement): site.step.agreement(launch) for site in sites if site.step})

    def _find_deciders(self) -> dict[int, set[int]]:
        """For each block, those whose branches decide whether it runs."""
        after = self.graph.post_dominators()
        direct: dict[int, set[int]] = {label: set() for label in self.graph.nodes()}
        for label in direct:
            for successor, _ in self.graph.successors(label) if self.condition(label) else ():
                for decided in after[successor] - (after[label] - {label}):
                    direct[decided].add(label)
        found = {}
        for label, pending in direct.items():
            found[label] = set(pending)
            while pending := set().union(*(direct[each] for each in pending)) - found[label]:
                found[label] |= pending
        return found

    def condition(self, label: int) -> Any:
        last = self._blocks[label].terminator
        return last.cond if isinstance(last, self._backend.ir.Branch) else None

    def deciders(self, label: int) -> set[int]:
        return self._deciders.get(label, set())

    def together(self, label: int) -> int:
        return math.gcd(*(self._agreement(self.condition(each).name) for each in self.deciders(label)))

    def _agreement(self, name: str) -> int:
        return self._agreements.get(name, EVERYONE)

    def _settle(self, by_site: dict[int, int]) -> None:
        backend, constants = self._backend, self._constants
        statements = {
            label: [
                (
                    each.target.name,
                    by_site.get(id(each), self._own(each.value)),
                    () if id(each) in by_site and id(each) not in self._pure else reads(backend, each),
                )
                for each in block.find_insts(backend.ir.Assign)
                if not constants.is_constant(each.target.name)
            ]
            for label, block in self._blocks.items()
        }
        is_changed = True
        while is_changed:
            is_changed = False
            for label, listed in statements.items():
                together = self.together(label)
                for name, own, operands in listed:
                    found = math.gcd(self._agreement(name), own, together, *map(self._agreement, operands))
                    is_changed |= found != self._agreement(name)
                    self._agreements[name] = found

    def _own(self, node: Any) -> int:
        """Of an expression whose operands all agree."""
        constants, cuda = self._constants, self._backend.cuda
        if constants.op(node) == "getattr" and constants.is_constant(node.value.name):
            is_shared = is_among(constants.value(node.value), (cuda.blockIdx, cuda.blockDim, cuda.gridDim))
            return EVERYONE if is_shared else 1
        if constants.op(node) == "call" and constants.is_constant(node.func.name):
            return EVERYONE if self._is_pure(constants.value(node.func)) else 1
        return EVERYONE

    def _is_pure(self, callee: Any) -> bool:
        backend, home = self._backend, str(getattr(callee, "__module__", "numpy"))
        return (
            home.split(".")[0] in _PURE_MODULES
            or home.endswith(".libdevice")
            or is_named_tuple(callee)
            or isinstance(callee, backend.types.Type)
            or is_among(callee, (backend.cuda.gridsize, backend.cuda.shared.array))
        )

    def describe(self, site: Site, is_kernel: bool) -> None:
        """Tells a site's step and values what was found. A function that is compiled apart knows less."""
        assert site.step
        site.step.together = self.together(self.labels[id(site.statement)]) if is_kernel else 1
        site.values = {
            name: replace(value, varies=self._agreement(site.variables[name].name) % 32 != 0)
            for name, value in site.values.items()
        }
