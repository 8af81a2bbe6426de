"""The ops and groups of `GET /v1/primitives`. A copy is kept here, so that importing needs no daemon."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PATH = Path(__file__).with_name("catalogue.json")


@dataclass(frozen=True)
class GroupKind:
    """`fields` are those of a request that only this kind has."""

    name: str
    has_barrier: bool
    whole_blocks: bool
    fields: Sequence[str]
    size_field: str | None = None
    size_unit: int = 1

    def sized(self, threads: int) -> dict[str, int]:
        """What a request must say for the group to have so many."""
        return {self.size_field: threads // self.size_unit} if self.size_field else {}

    def threads(self, request: Mapping[str, Any]) -> int | None:
        """None where the launch decides."""
        if self.whole_blocks:
            return None
        return self.size_unit * (request[self.size_field] if self.size_field else 1)


@dataclass(frozen=True)
class Option:
    name: str
    type: str
    summary: str
    required: bool
    default: Any = None
    choices: tuple[str, ...] = ()
    operand: str = "dtype"
    returns: str | None = None


@dataclass(frozen=True)
class Param:
    """`dtype` is a dtype, or the field of the request that holds one."""

    name: str
    summary: str
    dtype: str
    role: str
    direction: str
    optional: bool
    dtype_override: str | None = None
    extent: Mapping[str, Any] | None = None
    when: Mapping[str, Any] | None = None

    @property
    def is_argument(self) -> bool:
        return self.role != "result" or self.direction == "inout"

    @property
    def is_tile(self) -> bool:
        """Whether it has an element for each of a thread's items."""
        return self.extent == {"field": "items_per_thread", "as_bits": False, "spread": False}

    def applies(self, options: Mapping[str, Any]) -> bool:
        if not self.when:
            return True
        chosen = options.get(self.when["option"])
        return chosen in self.when["choices"] if self.when["choices"] else chosen is not None


@dataclass(frozen=True)
class Family:
    op: str
    summary: str
    aliases: tuple[str, ...]
    options: Mapping[str, Option]
    params: Mapping[str, Param]
    state_param: str | None


def trimmed(catalogue: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The daemon's answer, without what only the daemon needs to judge a request."""

    def known(kind: Any, entry: Mapping[str, Any]) -> dict[str, Any]:
        kept = {name: entry[name] for name in kind.__dataclass_fields__ if name in entry}
        return kept | ({"choices": [each["name"] for each in kept["choices"]]} if "choices" in kept else {})

    return [
        known(Family, entry)
        | {"options": [known(Option, option) for option in entry["options"]]}
        | {"params": [known(Param, param) for param in entry["params"]]}
        for entry in catalogue["primitives"]
    ]


def family_of(entry: Mapping[str, Any]) -> Family:
    """From an element of `trimmed`."""
    return Family(
        entry["op"],
        entry["summary"],
        tuple(entry["aliases"]),
        {option["name"]: Option(**option) for option in entry["options"]},
        {param["name"]: Param(**param) for param in entry["params"]},
        entry.get("state_param"),
    )


_COPY = json.loads(PATH.read_bytes())
FAMILIES = {entry["op"]: family_of(entry) for entry in _COPY["primitives"]}
GROUPS = {entry["name"]: GroupKind(**entry) for entry in _COPY["groups"]}
