"""docs/primitives.md against the daemon: its examples are run, and its tables are complete."""

import json
import re

import pytest
from primitives.kernels import UNTOUCHED, Program
from support.daemon import ROOT

PAGE = (ROOT / "docs" / "primitives.md").read_text()
EXAMPLES = re.findall(r"```text\n(.*?)\n```", PAGE, re.DOTALL)
SHAPE = {"block_dim": 2, "items_per_thread": 2, "dtype": "int32"}


def section(op):
    return re.search(rf"^### (\w+, )?{op}(, \w+)?\n.*?(?=^##)", PAGE, re.DOTALL | re.MULTILINE)[0]


def test_each_section_names_every_option_choice_and_parameter(catalogue):
    operators = section("Operators")
    for family in catalogue:
        text = section(family["op"])
        text += operators * ("#operators" in text) + section("sort") * ("as for `sort`" in text)
        names = [item["name"] for item in family["options"] + family["params"]] + family["aliases"]
        names += [choice["name"] for option in family["options"] for choice in option.get("choices", [])]
        assert [name for name in names if f"`{name}`" not in text] == [], family["op"]


def test_every_op_has_an_example(catalogue):
    shown = {json.loads(example.splitlines()[0])["op"] for example in EXAMPLES}
    assert [family["op"] for family in catalogue if not shown & {family["op"], *family["aliases"]}] == []


@pytest.mark.compiler_bound
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.split('"')[3])
def test_an_example_gives_what_it_shows(daemon, example):
    request, *rows = example.splitlines()
    inputs, outputs = {}, {}
    for row in rows:
        name, *cells = row.removeprefix("->").replace("|", " ").split()
        (outputs if row.startswith("->") else inputs)[name] = [None if c == "." else int(c) for c in cells]
    if "destination" in outputs:
        inputs["destination"] = [UNTOUCHED] * len(outputs["destination"])

    results = Program(daemon, SHAPE | json.loads(request)).run(0, **inputs)

    assert outputs
    for name, shown in outputs.items():
        got = results[name][: len(shown)]
        assert [None if want is None else value for want, value in zip(shown, got, strict=True)] == shown
