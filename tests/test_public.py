"""The public names are all documented, and the dependencies are what is imported."""

import ast
import inspect
import re
import sys
import tomllib
from pathlib import Path

import pytest

import bayesgeom as bg

ROOT = Path(__file__).parents[1]
API = (ROOT / "chapters" / "api.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("module", [bg, bg.symplectic, bg.check], ids=lambda m: m.__name__)
def test_every_public_name_is_described_and_has_an_example(module):
    for name in module.__all__:
        thing = getattr(module, name)
        assert thing.__doc__
        homes = module.__name__, getattr(thing, "__module__", thing.__name__)
        listed = f":: {module.__name__}.{name}" in API
        assert listed or any(f"automodule:: {home}\n" in API for home in homes), name
        only_returned = f"autoclass:: bayesgeom.{name}()" in API
        if homes[1] != "bayesgeom.errors" and not inspect.ismodule(thing) and not only_returned:
            assert re.search(rf">>> .*\b{name}\b", f"{API}\n{thing.__doc__}"), name


def imported(paths):
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_text("utf-8")))]
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    names |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    tops = {name.split(".")[0] for name in names} - sys.stdlib_module_names - {"bayesgeom"}
    return {{"flint": "python-flint", "PIL": "pillow"}.get(name, name.lower()) for name in tops}


def test_the_dependencies_are_what_the_library_imports():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    core, extra = (
        {entry.split(">=")[0] for entry in entries}
        for entries in (project["dependencies"], project["optional-dependencies"]["book"])
    )
    book = set((ROOT / "lib" / "bayesgeom" / "book").rglob("*.py"))
    assert imported(set((ROOT / "lib" / "bayesgeom").rglob("*.py")) - book) == core
    assert imported(book) - core == extra
