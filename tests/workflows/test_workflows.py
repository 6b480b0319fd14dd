import sys
from pathlib import Path

import nbclient
import nbformat
import pandas as pd
import pytest

from tests.tables import ROOT, run

pytestmark = pytest.mark.slow


def test_laptop():
    output = run(sys.executable, ROOT / "workflows/laptop.py", "--rows", 300_000, "-o", "out").stdout
    assert "on a budget of 1 GB" in output and Path("out/report.html").exists()
    assert pd.read_parquet("out/labels.parquet")["cluster"].value_counts().between(45_000, 55_000).all()


def test_laptop_needs_no_unix_module():
    script = f"import runpy, sys; module = runpy.run_path({str(ROOT / 'workflows/laptop.py')!r})"
    script += "; sys.modules['resource'] = None; print(module['peak_bytes']())"
    assert 1e7 < int(run(sys.executable, "-c", script).stdout) < 1e10


def test_notebook(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    notebook = nbformat.read(ROOT / "workflows/notebook.ipynb", 4)
    nbclient.execute(notebook, cwd=str(ROOT / "workflows"), timeout=600)
    shown = str([cell.get("outputs") for cell in notebook.cells])
    for expected in (
        "http://127.0.0.1:",
        "label",
        "widget-view",
        "image/png",
        "<b>KPrototypes</b>",
        "How the segments differ",
        "Coast to coast",
        "Drifted",
    ):
        assert expected in shown
    assert shown.count("'image/png'") == 2  # one figure is assigned and one is returned, and each shows once
