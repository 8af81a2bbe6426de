"""CUDA C++ as CuPy and PyTorch users give it, with a compiler's flags, turned into a link request."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _client
from ._artifact import Artifact
from ._errors import RequestError
from ._request import Input, Primitives, input_type, listed_inputs

Source = str | Input | Iterable[Input]
Options = Sequence[str] | Mapping[str, Any]

_SWITCHES = {"use_fast_math": "fast_math", "G": "debug", "device-debug": "debug"}
_VALUED = {
    "ftz": "ftz",
    "prec-div": "prec_div",
    "prec-sqrt": "prec_sqrt",
    "fmad": "fma",
    "maxrregcount": "max_registers",
}
_SHORT = {"define-macro": "D", "undefine-macro": "U", "include-path": "I", "gpu-architecture": "arch"}
# A link does these anyway, or they change no result.
_IDLE = re.compile(
    r"O\d|w|disable-warnings|dc|device-c|rdc|relocatable-device-code|dlto|restrict|default-device"
    r"|device-as-default-execution-space|extra-device-vectorization|expt-relaxed-constexpr"
)


def _flags(words: Sequence[str]) -> Iterable[tuple[str, str]]:
    """Each flag's name and value, however they are joined."""
    pending = [
        part
        for word in words
        for part in (
            shlex.split(word)
            if re.match(r"\s*-[-\w]+\s", word) and "=" not in word.split()[0]
            else [word.strip()]
        )
    ]
    while pending:
        word = pending.pop(0)
        joined = re.fullmatch(r"-([DUI])=?(.+)", word, re.DOTALL)
        name, equals, value = (joined[1], "=", joined[2]) if joined else word.lstrip("-").partition("=")
        name = _SHORT.get(name, name)
        if not equals and pending and name in ("D", "U", "I", "arch", "std", *_VALUED):
            value = pending.pop(0)
        yield name if word.startswith("-") else word, value


def _read_options(given: Options) -> tuple[dict[str, Any], list[Path]]:
    """The request's fields, and the folders to search for headers."""
    if isinstance(given, Mapping):
        return {"options": dict(given)}, []
    options: dict[str, Any] = {}
    fields, folders = {"options": options}, []
    for name, value in _flags(shlex.split(given) if isinstance(given, str) else given):
        if name == "D":
            macro, equals, text = value.partition("=")
            options.setdefault("defines", {})[macro] = text if equals else 1
        elif name == "U":
            options.get("defines", {}).pop(value, None)
        elif name == "I":
            folders.append(Path(value))
        elif name == "std":
            options["std"] = 17 if value in ("c++03", "c++11", "c++14") else value
        elif name in _SWITCHES or name in _VALUED:
            options[(_SWITCHES | _VALUED)[name]] = value or True
        elif name in ("lineinfo", "generate-line-info", "arch"):
            fields |= {"arch": value.replace("compute_", "sm_")} if name == "arch" else {"lineinfo": True}  # type: ignore[dict-item]
        elif not _IDLE.fullmatch(name):
            raise RequestError(f"options: a link has nothing that stands for {name!r}", "bad_argument")
    return fields, folders


def link(
    source: Source,
    names: Sequence[str],
    primitives: Primitives,
    options: Options,
    folders: list[Path],
    fields: Mapping[str, Any],
    base: str = "",
) -> Artifact:
    """`names` are the kernels that are wanted, as C++ writes them. A relative -I starts from `base`."""
    if "include_dirs" in fields:
        raise RequestError('include_dirs: name each in options, as "-IDIR"', "bad_argument")
    own, searched = _read_options(options)
    inputs = listed_inputs(source)
    plain = {**own, **fields, "include_dirs": [Path(base, each) for each in searched] + folders}
    if not any(input_type(each) == "cuda" for each in inputs):
        return _client.link(inputs, primitives, **plain)
    habits = {"default_device": True, "name_expressions": list(names)}
    return _client.link(inputs, primitives, **plain | {"options": habits | own["options"]})
