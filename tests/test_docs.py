import ast
import doctest
import importlib
import inspect
import os
import re
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import daskproto as dp
from daskproto.cli.arguments import FLAGS, RUNNING
from daskproto.flags import flag_name
from tests.tables import ROOT, run

PAGES = {
    page.name: page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
}
EXAMPLE = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LAYERS = [
    "arrays",
    "credentials",
    "flags",
    "errors",
    "parameters",
    "solver",
    "files",
    "table",
    "features",
    "schema",
    "store",
    "filters",
    "io",
    "ingestion",
    "objective",
    "model",
    "explain",
    "fit",
    "estimator",
    "selection",
    "cli",
    "__main__",
]


@pytest.fixture(autouse=True)
def sample_data(in_scratch_folder):
    Path("data").symlink_to(ROOT / "data")


@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if EXAMPLE.search(text)])
def test_examples_run(page):
    """`console` blocks, which install things or need a site's own cluster, are left out."""
    path, examples = (
        f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        EXAMPLE.findall(PAGES[page]),
    )
    run(sys.executable, "-c", "\n".join(code for language, code in examples if language == "python"))
    run(
        "bash",
        "-ec",
        "\n".join(code for language, code in examples if language == "sh"),
        env=os.environ | {"PATH": path},
    )


@pytest.mark.parametrize("name", dp.__all__)
def test_docstrings_run(name):
    found = doctest.testmod(importlib.import_module(getattr(dp, name).__module__))
    assert found.attempted and not found.failed


def test_the_reference_has_every_parameter_and_option():
    parameters = [*inspect.signature(dp.KPrototypes).parameters, *inspect.signature(dp.ingest).parameters]
    assert [name for name in parameters if not re.search(rf"\b{name}\b", PAGES["reference.md"])] == []
    options = [name for name in [*FLAGS, *RUNNING] if name not in parameters]
    assert [name for name in options if flag_name(name) not in PAGES["reference.md"]] == []


def test_links_lead_somewhere():
    for name, text in PAGES.items():
        folder = ROOT if name == "README.md" else ROOT / "docs"
        assert [
            link for link in re.findall(r"\]\((?!http)([^)#]+)", text) if not (folder / link).exists()
        ] == []


def imported_layers(file):
    """Give the top-level names that a module imports from the package, even lazily or only for types."""
    package = ".".join(file.relative_to(ROOT).parts[:-1])
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}".split(".")[1] for alias in node.names)


def test_imports_point_one_way():
    for file in (ROOT / "daskproto").rglob("*.py"):
        layer = file.relative_to(ROOT / "daskproto").with_suffix("").parts[0]
        if layer == "__init__":
            continue
        # The two names are the package's own, and load no layer.
        allowed = {*LAYERS[: LAYERS.index(layer) + 1], "__version__", "_blank_estimator"}
        assert set(imported_layers(file)) <= allowed, file


def test_the_command_line_uses_only_public_names():
    for file in (ROOT / "daskproto/cli").glob("*.py"):
        code = file.read_text(encoding="utf-8")
        assert not re.findall(r"from \.\.(?!flags|errors|credentials)\w|from daskproto|\._[a-z]", code), file
        assert set(re.findall(r"\bdp\.(\w+)", code)) <= set(dp.__all__)
