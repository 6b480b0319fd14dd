"""A release of numba may move its private parts. One file uses them, and can do without."""

import os
import re
import sys

import pytest

from tests.tables import ROOT, run

PRIVATE = re.compile(
    r"numba\.(?!extending\b|jit\b|types\b)\w|from numba import (?!types$)"
    r"|\bcontext\.(make|get|codegen|enable)"
    r"|cgutils|magic_tuple|\._cache\b|\b_nrt\b|no_cfunc_wrapper|no_cpython_wrapper|forceinline",
    re.MULTILINE,
)

# numba needs its own parts, so they are changed only as the package sees them.
PRETEND = """
import builtins, types
import numba
from numba.core import caching

def pretend(modules):
    real_import = builtins.__import__

    def fake_import(name, globals=None, locals=None, fromlist=(), level=0):
        ours = (globals or {}).get("__name__", "").startswith("daskproto")
        if ours and name in modules:
            return modules[name]
        if ours and name.startswith("numba.") and name != "numba.extending":
            raise ModuleNotFoundError(name)
        return real_import(name, globals, locals, fromlist, level)

    builtins.__import__ = fake_import

def fail(*args):
    raise TypeError("takes other arguments")

def with_cache(**changes):
    changed = type("FunctionCache", (caching.FunctionCache,), changes)
    module = types.SimpleNamespace(**vars(caching) | {"FunctionCache": changed})
    return {"numba.core.caching": module}

public = types.SimpleNamespace(jit=numba.jit, types=numba.types)
"""
CHANGES = {
    "all gone": "{'numba': public}",
    "emptied": """{
        'numba': types.SimpleNamespace(**vars(public), config=object()),
        'numba.core.cpu': types.SimpleNamespace(CPUTargetOptions=object),
        'numba.core.caching': types.SimpleNamespace(FunctionCache=object, CompileResultCacheImpl=object),
    }""",
    "cache built otherwise": "with_cache(__init__=fail)",
    "cache named otherwise": "with_cache(_impl_class=None)",
    "cache used otherwise": "with_cache(load_overload=fail, save_overload=fail, flush=fail)",
}

COSTS = """
import numpy as np
from daskproto.solver.distances import cost_matrix
from daskproto.solver.kernels.arrays import Metric
from daskproto.solver.points import Points

one_run = np.uint64([0, 1])
metric = Metric(np.float32([1]), one_run, np.uint16([1]), np.array([0, 3]), np.float32([0]))
points = Points(np.float32([[0], [2], [np.nan]]), np.uint16([[0], [1], [2]]), np.ones(3))
prototypes = points.take([0]).prototypes(metric)._replace(table=np.float32([[10, 20, 30]]), tabled=True)
print(cost_matrix(points.block(), prototypes, metric).tolist())
"""

FIT = """
import daskproto as dp
from tests.tables import blobs

frame = blobs(30_000, missing=0.05)
for params in {}, {"objective": "classic", "pruning": "bitmap"}, {"pruning": "triangle", "strategy": "lloyd"}:
    model = dp.KPrototypes(8, chunk_rows=10_000, random_state=0, **params).fit(frame)
    print(model.cost_, model.labels_.tolist())
"""


def run_after(change, script, cache):
    script = f"{PRETEND}\npretend({CHANGES[change]})\n{script}"
    return run(
        sys.executable, "-c", script, env=os.environ | {"NUMBA_CACHE_DIR": str(cache)}, cwd=ROOT
    ).stdout


def test_one_file_names_the_private_parts():
    files = (ROOT / "daskproto").rglob("*.py")
    naming = [file.name for file in files if PRIVATE.search(file.read_text(encoding="utf-8"))]
    assert naming == ["numba_internals.py"]


@pytest.mark.parametrize("change", CHANGES)
def test_costs_are_right_without_them(change, tmp_path):
    assert run_after(change, COSTS, tmp_path) == "[[10.0], [24.0], [30.0]]\n"
    assert not list(tmp_path.rglob("*.nb?"))  # so the change was felt


@pytest.mark.slow
def test_fits_are_the_same_without_them(tmp_path):
    assert run_after("all gone", FIT, tmp_path) == run(sys.executable, "-c", FIT, cwd=ROOT).stdout
