"""The Python functions of each op, and their arguments."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._descriptors import TempStorage, ThreadGroup
from . import spellings
from .catalogue import FAMILIES, Family, Param
from .spellings import Extra, Variant
from .values import Misuse

# The kinds of argument that are fixed when the kernel is compiled.
CONSTANT_KINDS = ("group", "temp_storage", "choice", "boolean", "number", "dtype", "function")
# Those that are one of coop's own objects, each with the words that a refusal has for it.
DESCRIPTOR_KINDS = {
    "group": (ThreadGroup, "coop.this_block() or another group"),
    "temp_storage": (TempStorage, "a coop.TempStorage"),
}

_COMMON = {
    "temp_storage": Extra("temp_storage", "Scratch that the kernel manages."),
    "implementation": Extra("choice", "auto, or cub."),
    "checks": Extra("choice", "trap, or explain, which prints a value that is out of range."),
}
_ACCUMULATOR = Extra(
    "dtype", "The type in which items are combined, and returned; by default one that holds them."
)


@dataclass(frozen=True, eq=False)
class Collective:
    """`arguments` go by the protocol's names, and `keywords` maps all that can be written to those."""

    name: str
    family: Family
    variant: Variant
    arguments: Mapping[str, Extra]
    keywords: Mapping[str, str]

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        def parameter(written: str, name: str) -> inspect.Parameter:
            argument, kind = self.arguments[name], inspect.Parameter
            by_place = argument.positional and written == name
            return kind(
                written,
                kind.POSITIONAL_OR_KEYWORD if by_place else kind.KEYWORD_ONLY,
                default=kind.empty if argument.required else None,
            )

        parameters = [parameter(*pair) for pair in self.keywords.items()]
        return inspect.Signature(sorted(parameters, key=lambda each: each.kind))

    @property
    def results(self) -> list[Param]:
        """In the order in which they are returned, where they apply: arrays, and then single values."""
        if self.variant.returns:
            return [self.family.params[self.variant.returns]]
        found = [param for param in self.family.params.values() if param.role == "result"]
        return sorted(
            (param for param in found if param.name not in self.variant.without),
            key=lambda param: not param.extent,
        )

    @property
    def filled(self) -> str | None:
        """The argument that a function with no results, such as load, writes and gives back."""
        outputs = (
            name for name, each in self.family.params.items() if each.role == "output" and not each.optional
        )
        return next(outputs, None)

    @property
    def documentation(self) -> str:
        lines = [self.variant.summary or self.family.summary, ""]
        for name, argument in list(self.arguments.items())[1:]:
            others = [written for written, meant in self.keywords.items() if meant == name]
            lines.append(f"{', '.join(others)}: {argument.summary}")
        lines += [
            f"-> {param.name}: {param.summary.split('; may be')[0].rstrip('.')}." for param in self.results
        ]
        return "\n".join(lines)

    def bind(
        self, positional: Sequence[Any], named: Mapping[str, Any], is_none: Callable[[Any], bool]
    ) -> dict[str, Any]:
        """The arguments that were given, by the protocol's names."""
        bound: dict[str, Any] = {}
        for written, given in bind(self.signature, positional, named, is_none).items():
            name = self.keywords[written]
            if name in bound:
                first = next(
                    other for other, meant in self.keywords.items() if meant == name and other != written
                )
                raise Misuse(f"{first} and {written} are one argument; give only one")
            bound[name] = given
        return bound

    def check_filled(self, bound: Mapping[str, Any]) -> None:
        """On a tile."""
        if self.filled and self.filled not in bound and "items_per_thread" not in bound:
            raise Misuse(f"give {self.filled}, or items_per_thread to have them made")


def bind(
    signature: inspect.Signature,
    positional: Sequence[Any],
    named: Mapping[str, Any],
    is_none: Callable[[Any], bool],
) -> dict[str, Any]:
    """None stands for an argument that is left out."""
    try:
        bound = signature.bind(*positional, **named).arguments
    except TypeError as error:
        raise Misuse(f"{error}; it takes {', '.join(signature.parameters) or 'nothing'}") from None
    absent = set()
    for name, given in bound.items():
        parameter = signature.parameters[name]
        if any(map(is_none, given if parameter.kind is parameter.VAR_POSITIONAL else [given])):
            if parameter.default is parameter.empty:
                raise Misuse(f"{name} cannot be None")
            absent.add(name)
    return {name: given for name, given in bound.items() if name not in absent}


def accumulated(family: Family) -> str | None:
    """The field with the dtype that the op's operator combines, if it has one."""
    option = family.options.get("operator")
    return option.operand if option and option.returns == "item" else None


def _arguments(family: Family, variant: Variant) -> dict[str, Extra]:
    arguments = {"group": Extra("group", "", positional=True, required=True)}
    for param in family.params.values():
        if param.is_argument:
            needed = not param.optional and (not param.when or param.role == "result")
            arguments[param.name] = Extra(
                param.role, param.summary.split(", replaced")[0].rstrip(".") + ".", needed, needed
            )
    # These come from the arguments' own dtypes.
    inferred = {param.dtype for param in family.params.values() if param.is_argument}
    for option in family.options.values():
        if option.name not in (*inferred, *variant.fixed):
            needed = option.required and option.name not in spellings.DEFAULTS.get(family.op, ())
            kind = "number" if option.type == "integer" else option.type
            summary = option.summary.replace('{"symbol": NAME} for ', "")
            arguments[option.name] = Extra(kind, summary, required=needed)
    if accumulated(family):
        arguments["dtype"] = _ACCUMULATOR
    arguments |= {**spellings.EXTRAS.get(family.op, {}), **variant.extras, **_COMMON}
    return {name: argument for name, argument in arguments.items() if name not in variant.without}


def _variants(family: Family) -> Iterator[tuple[str, Variant]]:
    named = {family.op: Variant(), **spellings.VARIANTS.get(family.op, {})}
    named |= {alias: Variant(f"`{family.op}` by addition.", {"operator": "sum"}) for alias in family.aliases}
    values = family.params.get("values")
    for name, variant in named.items():
        if values and values.when and values.role == "result":
            yield f"{name}_keys", Variant(variant.summary, variant.fixed, without=("values",))
            yield f"{name}_pairs", variant
        else:
            yield name, variant


def collectives_of(family: Family) -> Iterator[Collective]:
    for name, variant in _variants(family):
        arguments = _arguments(family, variant)
        others = {
            written: meant
            for written, meant in spellings.KEYWORDS.get(family.op, {}).items()
            if meant in arguments
        }
        yield Collective(name, family, variant, arguments, {name: name for name in arguments} | others)


COLLECTIVES = {each.name: each for family in FAMILIES.values() for each in collectives_of(family)}
