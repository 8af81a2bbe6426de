"""Finds which of a compiled kernel's arrays it may write, and which it uses as look-back state.

Autograd must hear of every write, and of no other array, or it refuses a backward pass that is right. So this
follows each argument through the typed IR, into device functions too. What is unknown counts as a write.
"""

import builtins
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .backend import Backend
from .builder import reads
from .writer import write

Path = tuple[int, ...]  # an argument's position, and then its places in tuples

_WRITING_METHODS = ("fill", "sort", "itemset", "put")
_READERS = (np.sum, np.prod, np.min, np.max, np.mean, np.var, np.std, np.all, np.any, np.shape, np.size)


class Hold(NamedTuple):
    """The part of a variable `at` these places may lie in the argument's `path`; with `is_whole`, is it."""

    at: Path
    path: Path
    is_whole: bool


@dataclass
class Effects:
    written: set[Path] = field(default_factory=set)
    states: set[Path] = field(default_factory=set)

    def may_write(self, path: Path) -> bool:
        return any(path[: len(each)] == each for each in self.written)


def find_effects(backend: Backend, overload: Any, under_way: tuple[Any, ...] = ()) -> Effects | None:
    """None where there is no IR to read, or in a recursion."""
    annotation = backend.annotation(overload)
    if annotation is None or any(annotation is each for each in under_way):
        return None
    return _Follower(backend, annotation, (*under_way, annotation)).run()


def _member(holds: Iterable[Hold], place: int) -> set[Hold]:
    return {
        Hold(at[1:], (*path, place) if is_whole and not at else path, is_whole)
        for at, path, is_whole in holds
        if not at or at[0] == place
    }


def _blurred(holds: Iterable[Hold]) -> set[Hold]:
    return {Hold((), hold.path, False) for hold in holds}


class _Follower:
    def __init__(self, backend: Backend, annotation: Any, under_way: tuple[Any, ...]) -> None:
        self._backend, self._ir, self._types = backend, backend.ir, backend.types
        self._typemap, self._calltypes, self._under_way = annotation.typemap, annotation.calltypes, under_way
        self._statements = [each for block in annotation.blocks.values() for each in block.body]
        self._held: dict[str, set[Hold]] = {}
        self._effects = Effects()

    def run(self) -> Effects:
        assignments = [
            each
            for each in self._statements
            if isinstance(each, self._ir.Assign) and self._may_refer(self._typemap.get(each.target.name))
        ]
        has_grown = True
        while has_grown:
            has_grown = False
            for each in assignments:
                held, new = self._held.setdefault(each.target.name, set()), self._passed_on(each)
                has_grown |= not new <= held
                held |= new
        for each in self._statements:
            self._note(each)
        return self._effects

    def _may_refer(self, kind: Any) -> bool:
        types = self._types
        if isinstance(kind, types.BaseTuple):
            return any(map(self._may_refer, kind))
        referring = (
            types.Buffer,
            types.Record,
            types.CPointer,
            types.BoundFunction,
            types.Pair,
            types.Optional,
        )
        return isinstance(kind, (*referring, types.IteratorType))

    def _of(self, variable: Any) -> set[Hold]:
        return self._held.get(variable.name, set())

    def _passed_on(self, statement: Any) -> set[Hold]:
        node, ir = statement.value, self._ir
        op = node.op if isinstance(node, ir.Expr) else None
        if isinstance(node, ir.Arg):
            return {Hold((), (node.index,), True)}
        if isinstance(node, ir.Var) or op in ("cast", "exhaust_iter"):
            return self._of(node.value if op else node)
        if op == "build_tuple":
            return {
                each._replace(at=(place, *each.at))
                for place, item in enumerate(node.items)
                for each in self._of(item)
            }
        whole = self._typemap[node.value.name] if op in ("static_getitem", "getattr") else None
        if isinstance(whole, self._types.BaseTuple):
            if op == "getattr" and node.attr in getattr(whole, "fields", ()):
                return _member(self._of(node.value), whole.fields.index(node.attr))
            if op == "static_getitem" and isinstance(node.index, int):
                return _member(self._of(node.value), node.index % len(whole))
        return _blurred(hold for name in reads(self._backend, statement) for hold in self._held.get(name, ()))

    def _mark(self, variable: Any, places: Path = (), is_state: bool = False) -> None:
        holds = self._of(variable)
        for place in places:
            holds = _member(holds, place)
        self._effects.written |= {hold.path for hold in holds}
        # A launch zeroes all of the array, so nothing less, and nothing in doubt, will do.
        if is_state and len(holds) == 1 and next(iter(holds)).is_whole:
            self._effects.states |= {hold.path for hold in holds}

    def _note(self, statement: Any) -> None:
        ir = self._ir
        if isinstance(statement, ir.SetItem | ir.StaticSetItem | ir.SetAttr):
            self._mark(statement.target)
        node: Any = statement.value if isinstance(statement, ir.Assign) else None
        op = node.op if isinstance(node, ir.Expr) else None
        if op == "inplace_binop":
            self._mark(node.lhs)
        elif op == "getattr" and node.attr in ("ctypes", *_WRITING_METHODS):
            self._mark(node.value)
        elif op == "call":
            for variable, places, is_state in self._written_by(node):
                self._mark(variable, places, is_state)

    def _written_by(self, call: Any) -> Iterator[tuple[Any, Path, bool]]:
        given = [*call.args, *dict(call.kws).values(), *filter(None, [call.vararg])]
        if not any(map(self._of, given)):
            return
        callee = self._typemap[call.func.name]
        key = getattr(callee, "typing_key", None)
        if key is write:
            yield from self._written_by_step(call)
        elif isinstance(callee, self._types.Dispatcher) and (
            effects := self._effects_of(call, callee.dispatcher)
        ):
            names = callee.dispatcher.py_func.__code__.co_varnames
            by_place = dict(enumerate(call.args)) | {names.index(name): each for name, each in call.kws}
            for path in effects.written:
                if path[0] in by_place:
                    yield by_place[path[0]], path[1:], path in effects.states
        elif not self._only_reads(callee, key):
            yield from ((each, (), False) for each in given[key.nin if isinstance(key, np.ufunc) else 0 :])

    def _only_reads(self, callee: Any, key: Any) -> bool:
        name = getattr(key, "__name__", "")
        is_load = name.startswith("ld") and getattr(self._backend.cuda, name, None) is key
        return (
            isinstance(callee, self._types.NamedTupleClass)
            or (key is not None and getattr(builtins, name, None) is key)
            or is_load
            or any(key is each for each in _READERS)
        )

    def _effects_of(self, call: Any, dispatcher: Any) -> Effects | None:
        code, signature = dispatcher.py_func.__code__, self._calltypes.get(call)
        if signature is None or call.vararg or len(call.args) > code.co_argcount:
            return None
        overload = dispatcher.overloads.get(tuple(signature.args))
        return find_effects(self._backend, overload, self._under_way) if overload else None

    def _written_by_step(self, call: Any) -> Iterator[tuple[Any, Path, bool]]:
        writer = self._typemap[call.args[0].name].writer
        slots = [slot for each in writer.step.calls for slot in each.slots]
        only_read = {slot.name for slot in slots if slot.is_only_read} - {
            slot.name for slot in slots if not slot.is_only_read
        }
        only_read.update(name for each in writer.step.calls for name in each.captured)
        only_read |= writer.step.only_reads
        only_read.update(
            name for picks in writer.picks.values() for pick in picks for name in (pick.array, pick.index)
        )
        for name, variable in zip(writer.values, call.args[1:], strict=False):
            if name not in only_read:
                yield variable, (), name == "state"
