import os
import re
import shutil
import subprocess
import sys

import numba
import numpy as np
import pytest
from numba.extending import is_jitted

import daskproto as dp
from daskproto.solver.kernels import costs, jit
from daskproto.solver.points import Points
from tests.tables import ROOT, blobs, run

COUNT = """
import numpy as np
from daskproto.arrays import frozen
from daskproto.solver.kernels.statistics import count_codes
counts = np.zeros(3)
count_codes(frozen([0, 1, 1, -1], np.int32), frozen([1] * 4, float), counts)
print(counts.tolist(), len(count_codes.stats.cache_hits), count_codes.py_func.__code__.co_filename)
"""


def test_the_cost_kernel_is_vectorised():
    model = dp.KPrototypes(2).fit(blobs(100))._model
    fresh = numba.jit(**jit.POLICY)(costs.tile_costs.py_func)
    block = Points.at(model.prototypes).block()
    fresh(
        block,
        0,
        model.prototypes,
        model.metric,
        np.arange(2, dtype=np.uint32),
        np.empty((2, 64), np.float32),
    )
    assembly = next(iter(fresh.inspect_asm().values()))
    assert re.search(r"subps|fsub.*\.4s", assembly)
    assert re.search(r"pcmp(n?eq)?u?w|cmeq.*\.8h", assembly)


def test_every_kernel_has_one_signature(tmp_path):
    frame = blobs(9000, missing=0.1).astype({"x0": np.float32})
    strided = np.asfortranarray(frame.iloc[:, :3].to_numpy())[::2]
    for table in (
        frame,
        frame[:1],
        frame[["c0"]],
        frame[["x0"]],
        strided,
        dp.ingest(frame, "store", chunk_rows=3000),
    ):
        for params in ({"pruning": "bitmap"}, {"pruning": "triangle"}, {"dissimilarity": "hybrid"}):
            model = dp.KPrototypes(
                1 if table is not frame else 3,
                numeric=[0] if len(getattr(table, "index", "xx")) == 1 else None,
                **params,
            )
            model.fit(table).transform(table)
    modules = [module for name, module in sys.modules.items() if name.startswith("daskproto.solver.kernels.")]
    kernels = {each for module in modules for each in vars(module).values() if is_jitted(each)}
    # Only the entry points are cached on disk.
    counts = {kernel.__name__: len(kernel.signatures) for kernel in kernels if kernel.stats.cache_path}
    assert counts["assign"] == 1
    assert [name for name, count in counts.items() if count > 1] == []


def test_four_processes_compile_at_once_and_a_truncated_cache_heals(tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    racers = [
        subprocess.Popen([sys.executable, "-c", COUNT], env=env, stdout=subprocess.PIPE, text=True)
        for _ in range(4)
    ]
    assert all(racer.communicate()[0].startswith("[1.0, 2.0, 1.0]") for racer in racers)
    for suffix in ("nbc", "nbi"):
        (file,) = tmp_path.rglob(f"*.{suffix}")
        file.write_bytes(file.read_bytes()[:100])
        assert run(sys.executable, "-c", COUNT, env=env).stdout.startswith("[1.0, 2.0, 1.0] 0")
    assert run(sys.executable, "-c", COUNT, env=env).stdout.startswith("[1.0, 2.0, 1.0] 1")


def test_two_kinds_of_cpu_share_no_cache_file(tmp_path):
    files = []
    for folder, cpu in (("host", {}), ("generic", {"NUMBA_CPU_NAME": "generic"})):
        run(sys.executable, "-c", COUNT, env=os.environ | cpu | {"NUMBA_CACHE_DIR": str(tmp_path / folder)})
        files.append({file.name for file in (tmp_path / folder).rglob("*.nb?")})
    assert list(map(len, files)) == [2, 2] and not files[0] & files[1]


def test_nowhere_to_cache(tmp_path):
    shutil.copytree(ROOT / "daskproto", "daskproto", ignore=shutil.ignore_patterns("__pycache__"))
    # Files in the folders' places stop even root from writing there.
    (tmp_path / "daskproto/solver/kernels/__pycache__").touch()
    (tmp_path / "home").touch()
    env = {
        name: value for name, value in os.environ.items() if name not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")
    }
    output = run(sys.executable, "-c", COUNT, env=env | {"HOME": str(tmp_path / "home")}).stdout
    assert output.startswith(f"[1.0, 2.0, 1.0] 0 {tmp_path}")


@pytest.mark.slow
@pytest.mark.skipif(numba.config.BOUNDSCHECK, reason="bounds checking is already on")
def test_no_kernel_reads_out_of_bounds(tmp_path):
    env = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    run(
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "tests/solver",
        "tests/fit/test_balanced.py",
        "tests/explain/test_silhouette.py",
        "tests/io/test_index.py",
        env=env,
        cwd=ROOT,
    )


READ_A_TILE = """
import numba, numpy as np
from daskproto.solver.kernels.lanes import load, total
add_up = numba.jit(lambda values, tile: total(load(values, tile)))
for tile in 1, 2, -1:
    try:
        print(add_up(np.ones((2, 64)), tile))
    except IndexError:
        print("refused")
"""


def test_bounds_checking_covers_whole_tiles():
    output = run(sys.executable, "-c", READ_A_TILE, env=os.environ | {"NUMBA_BOUNDSCHECK": "1"}).stdout
    assert output.split() == ["64.0", "refused", "refused"]
