"""No two parts need each other, whether directly or through others."""

import ast
import graphlib
import importlib.util
import subprocess

from support.daemon import BUILD, ROOT


def names(path, *flags):
    return set(subprocess.check_output(["nm", "--just-symbols", *flags, path], text=True).split())


def test_the_planners_files_have_no_circle():
    sources = sorted((ROOT / "server/primitives").glob("*.c"))
    objects = {each.name: BUILD / "obj/server/primitives" / f"{each.stem}.o" for each in sources}
    defined = {name: names(path, "--defined-only", "--extern-only") for name, path in objects.items()}
    used = {name: names(path, "--undefined-only") for name, path in objects.items()}
    needs = {name: {other for other in defined if used[name] & defined[other]} for name in used}
    order = list(graphlib.TopologicalSorter(needs).static_order())
    assert (
        order.index("group.c") < order.index("shape.c") < order.index("primitive.c") < order.index("rules.c")
    )


def imported_by(path, package):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (base, *(f"{base}.{each.name}" for each in node.names))


def test_the_python_core_has_no_circle_even_for_types():
    top, needs = ROOT / "client/python", {}
    for path in (top / "coopclient/_core").rglob("[a-z]*.py"):
        package = ".".join(path.parent.relative_to(top).parts)
        needs[f"{package}.{path.stem}"] = set(imported_by(path, package))
    order = list(graphlib.TopologicalSorter(needs).static_order())
    assert order.index("coopclient._core.calls") < order.index("coopclient._core.steps")
