"""Writes the copy of the catalogue, and the stubs that editors and type checkers read: `make python-api`."""

import inspect
import json
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import catalogue
from .functions import Collective, collectives_of

STUBS = Path(__file__).parents[1] / "_collectives.pyi"

_ANNOTATIONS = {
    "group": "ThreadGroup",
    "temp_storage": "TempStorage",
    "choice": "str",
    "boolean": "bool",
    "number": "int",
    "integer": "int",
    "function": "str | Callable[..., Any]",
}
_HEAD = """# Written from the daemon's catalogue by `make python-api`. Do not edit.
from collections.abc import Callable
from typing import Any

from ._descriptors import TempStorage, ThreadGroup
"""


def _parameter(collective: Collective, parameter: inspect.Parameter) -> str:
    kind = _ANNOTATIONS.get(collective.arguments[collective.keywords[parameter.name]].kind, "Any")
    if parameter.default is parameter.empty:
        return f"{parameter.name}: {kind}"
    return f"{parameter.name}: {kind}{'' if kind == 'Any' else ' | None'} = None"


def _stub(collective: Collective) -> str:
    parameters = list(collective.signature.parameters.values())
    written = [_parameter(collective, parameter) for parameter in parameters]
    written.insert(sum(parameter.kind != parameter.KEYWORD_ONLY for parameter in parameters), "*")
    lines = [
        textwrap.fill(line, 106, subsequent_indent="    ")
        for line in f'"""{collective.documentation}\n"""'.split("\n")
    ]
    returned = "Any" if collective.results or collective.filled else "None"
    listed = "".join(f"    {parameter},\n" for parameter in written)
    return (
        f"def {collective.name}(\n{listed}) -> {returned}:\n"
        + textwrap.indent("\n".join(lines), "    ")
        + "\n"
    )


def files(answer: Mapping[str, Any]) -> dict[Path, str]:
    """What each file must hold, given the daemon's answer."""
    entries = catalogue.trimmed(answer)
    collectives = [each for entry in entries for each in collectives_of(catalogue.family_of(entry))]
    names = "".join(f'    "{name}",\n' for name in sorted(each.name for each in collectives))
    stubs = "\n".join([_HEAD, f"__all__ = [\n{names}]\n", *map(_stub, collectives)])
    groups, ops = (",\n".join(map(json.dumps, each)) for each in (answer["groups"], entries))
    return {catalogue.PATH: f'{{"groups": [\n{groups}\n], "primitives": [\n{ops}\n]}}\n', STUBS: stubs}


if __name__ == "__main__":
    from .._client import default_client

    for path, text in files(default_client().catalogue()).items():
        path.write_text(text)
