"""A digest of all that a Python kernel's machine code depends on. What is not understood has none."""

import collections
import dis
import enum
import hashlib
import itertools
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from .._declared import Primitive
from .._descriptors import Hierarchy, StatefulFunction, TempStorage, ThreadGroup
from .._frontends import MODULES
from .._launch.hooks import is_named
from .reflection import closure_values, is_named_tuple, python_function

# Their versions are in the key, so a name is enough for what they hold.
_LIBRARIES = {
    "builtins",
    "math",
    "cmath",
    "operator",
    "_operator",
    "numpy",
    "numba",
    "numba_cuda",
    "numba_cuda_mlir",
    __name__.split(".")[0],
}
_LINKED_AS_IT_IS = (".ltoir", ".ptx", ".cubin", ".fatbin", ".o", ".a")
_OF_ANY_NAMED_TUPLE = {*dir(collections.namedtuple("Any", ())), "__annotations__", "__orig_bases__"}
_PLAIN = (bool, int, float, complex, str, bytes)


class Unkeyable(Exception):
    """Its text says why a kernel is not cached."""


def in_library(module: Any) -> bool:
    return str(module).split(".")[0] in _LIBRARIES


def digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


class Fingerprint:
    """Afterwards it also has what it met: `functions`, each with its digest; `dispatchers`; and `names`."""

    def __init__(self) -> None:
        self._classes: set[type] = set()
        self._storages: list[Any] = []
        self.functions: dict[FunctionType, str] = {}
        self.dispatchers: list[Any] = []
        self.names: set[str] = set()

    def of(self, value: Any) -> Any:
        """Plain data, whose repr is the same in every process."""
        kind = type(value)
        if value is None or value is ... or kind in _PLAIN:
            return value
        if isinstance(value, tuple | list | frozenset):
            members = [self.of(member) for member in value]
            ordered = sorted(members, key=repr) if isinstance(value, frozenset) else members
            return self.of(kind), ordered, self.of(getattr(value, "__dict__", None))
        if kind is dict:
            return [(self.of(name), self.of(member)) for name, member in value.items()]
        if isinstance(value, ThreadGroup | Hierarchy):
            return repr(value)
        if in_library(kind.__module__) and (found := self._library_value(value)):
            return kind.__name__, found
        if isinstance(value, CodeType):
            return self._code(value)
        if isinstance(value, ModuleType) and in_library(value.__name__):
            return "module", value.__name__
        return self._own(value) or self._named(value) or self._user(value)

    def options(self, options: Mapping[str, Any]) -> Any:
        if options.get("debug") or options.get("lineinfo"):
            raise Unkeyable("with debug or lineinfo, its code holds the paths of its files")
        if options.get("extensions"):
            raise Unkeyable("it has extensions")
        linked = options.get("link") or ()
        # Source may include other files, and an object may have callbacks.
        if not all(isinstance(path, str) and path.endswith(_LINKED_AS_IT_IS) for path in linked):
            raise Unkeyable("it links source, or an object of Numba's")
        others = {name: value for name, value in sorted(options.items()) if name != "link"}
        return self.of(others), [digest(Path(path).read_bytes()) for path in linked]

    def _library_value(self, value: Any) -> Any:
        """NumPy's arrays, numbers and dtypes, and Numba's types."""
        if type(value).__module__ == "numpy" and hasattr(value, "tobytes") and not value.dtype.hasobject:
            return repr(value.dtype), value.shape, value.strides, hashlib.sha256(value.tobytes()).hexdigest()
        if is_named(value, "dtype"):
            return repr(value)
        return (str(value), str(getattr(value, "fields", ""))) if is_named(value, "Type") else None

    def _own(self, value: Any) -> Any:
        if isinstance(value, TempStorage):
            # Two names for one share its memory.
            self._storages += [value.identity] * (value.identity not in self._storages)
            return self._storages.index(value.identity), self.of(vars(value) | {"identity": None})
        if isinstance(value, Primitive):
            return digest(value.artifact.data), [self.of(each.function) for each in value._operators]
        return ("stateful", self.of(value.function)) if isinstance(value, StatefulFunction) else None

    def _named(self, value: Any) -> Any:
        name, home = getattr(value, "__name__", ""), getattr(value, "__module__", None) or "numpy"
        places = map(sys.modules.get, (home, *MODULES.values()))
        if in_library(home) and any(getattr(place, name, None) is value for place in places):
            self.names.add(name)
            return home, name
        return None

    def _user(self, value: Any) -> Any:
        if function := python_function(value):
            self.dispatchers.append(value)
            stated = None if value._can_compile else [str(each) for each in value.nopython_signatures]
            # numba-cuda-mlir adds to a device function's options as it compiles it.
            options = vars(value).setdefault("coop_options", dict(value.targetoptions))
            return self.of(function), self.options(options), stated, vars(function).get("coop_answers")
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, staticmethod | classmethod):
            return type(value).__name__, self.of(value.__func__)
        if isinstance(value, enum.Enum):
            added = {name: each for name, each in vars(value).items() if not name.startswith("_")}
            return self.of(type(value)), value.name, self.of(added)
        if is_named_tuple(value) or isinstance(value, enum.EnumMeta):
            return value.__name__, self._class(value)
        raise Unkeyable(f"it reads a {type(value).__name__}")

    def _class(self, kind: Any) -> Any:
        """A kernel can read any attribute, so all of the user's count. A property is not understood."""
        if kind in self._classes:
            return None
        self._classes.add(kind)
        if is_named_tuple(kind):
            shape, names = (kind._fields, kind._field_defaults), kind._fields
        else:
            shape = issubclass(kind, int), {name: each.value for name, each in kind.__members__.items()}
            names = kind.__members__
        bases = [base for base in kind.__mro__ if base.__module__ not in ("builtins", "enum", "typing")]
        added = [
            (name, member)
            for base in bases
            for name, member in vars(base).items()
            if _is_added(base, name, member, names)
        ]
        return self.of(shape), self.of(added)

    def _function(self, function: FunctionType) -> str:
        if function not in self.functions:
            self.functions[function] = f"recursion {len(self.functions)}"
            outer = function.__globals__ | dict(
                zip(function.__code__.co_freevars, closure_values(function), strict=True)
            )
            read = [
                self.of(value)
                for value in _values_read(function.__code__, outer, set(function.__code__.co_freevars))
            ]
            parts = (
                function.__code__,
                function.__defaults__,
                function.__kwdefaults__,
                function.__annotations__,
                {name: each for name, each in vars(function).items() if not name.startswith(("coop_", "_"))},
            )
            self.functions[function] = digest(function.__qualname__, self.of(parts), read)
        return self.functions[function]

    def _code(self, code: CodeType) -> Any:
        self.names.update(code.co_names)
        names = code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars
        counts = code.co_argcount, code.co_kwonlyargcount, code.co_flags
        return (
            code.co_code,
            self.of(code.co_consts),
            names,
            counts,
            getattr(code, "co_exceptiontable", None),
        )


def _is_added(base: type, name: str, member: Any, fields: Any) -> bool:
    """Whether the member is the user's, and not one that every named tuple or enum is made with."""
    if "_fields" in vars(base):
        return name not in _OF_ANY_NAMED_TUPLE | {*fields} and not _is_note(name, member)
    if issubclass(base, enum.Enum):
        is_hook = isinstance(member, FunctionType) and member.__module__ != "enum" and name != "_new_member_"
        return name not in fields and (is_hook or not name.startswith("_"))
    return not _is_note(name, member)


def _is_note(name: str, member: Any) -> bool:
    """Such as __doc__ and __firstlineno__."""
    return name.startswith("__") and not isinstance(member, FunctionType | staticmethod)


def _values_read(code: CodeType, outer: Mapping[str, Any], free: set[str]) -> Iterator[Any]:
    """Each global or closed-over value that the code loads."""
    instructions = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    for place, instruction in enumerate(instructions):
        is_free = instruction.opname == "LOAD_DEREF" and instruction.argval in free
        if (is_free or instruction.opname == "LOAD_GLOBAL") and instruction.argval in outer:
            yield from _along_attributes(outer[instruction.argval], instructions[place + 1 :])
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _values_read(inner, outer, free & set(inner.co_freevars))


def _along_attributes(value: Any, later: list[dis.Instruction]) -> Iterator[Any]:
    """Of a user's module, only the attribute. A number put on a library or a dispatcher counts too."""
    names = [
        each.argval
        for each in itertools.takewhile(lambda each: each.opname in ("LOAD_ATTR", "LOAD_METHOD"), later)
    ]
    while names and isinstance(value, ModuleType) and not in_library(value.__name__):
        value = getattr(value, names.pop(0), None)
    yield value
    if (
        names
        and (isinstance(value, ModuleType) or python_function(value))
        and type(vars(value).get(names[0])) in _PLAIN
    ):
        yield vars(value)[names[0]]
