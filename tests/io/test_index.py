import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import zarr

import daskproto as dp
from daskproto.cli import main
from tests.tables import assert_same_model, places

FRAME = (
    places(30_000)
    .assign(ward=lambda frame: (frame["x"] // 1 * 100 + frame["y"] // 1).astype(str))
    .astype({"ward": "category"})
)
FRAME.loc[::50, "y"] = np.nan


def fit(store, pruning="bitmap", k=12, **params):
    return dp.KPrototypes(k, pruning=pruning, alpha=1, n_init=1, random_state=0, **params).fit(store)


@pytest.fixture
def store():
    return dp.ingest(FRAME, "store", chunk_rows=11_000)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"columns": ["y", "ward"]},
        {"scale": None, "column_weights": {"x": 9}},
        {"log": ["x"]},
        {"numeric": ["band"]},
    ],
)
@pytest.mark.parametrize(("method", "k"), [("bitmap", 12), ("auto", 400)])
def test_one_index_serves_any_objective(params, method, k):
    store = dp.ingest(FRAME if method == "bitmap" else FRAME.dropna(), "store", chunk_rows=15_000)
    pruned, plain = fit(store, method, k, **params), fit(store, None, k, **params)
    assert_same_model(pruned, plain)
    if (
        method == "bitmap" or "numeric" not in params
    ):  # "auto" builds no index for a column that the stored one lacks
        assert pruned.n_distances_ < plain.n_distances_


def test_it_serves_a_model_with_other_levels(store):
    model = fit(
        FRAME[FRAME["x"] > 40].assign(band=lambda frame: frame["band"].cat.rename_categories("{} ".format))
    )
    assert model.predict(store).compute().tolist() == model.set_params(pruning=None).predict(FRAME).tolist()


def edit(path, values):
    zarr.open_array(f"store/{path}")[: len(values)] = values


@pytest.mark.parametrize(
    "damage",
    [
        lambda: Path("store/index/boxes/c/1/0/0/0").unlink(),
        lambda: Path("store/index/order/c/0").write_bytes(b"rubbish"),
        lambda: shutil.copy("store/index/order/c/1", "store/index/order/c/0"),
        lambda: shutil.copy("store/index/bitmaps/c/1/0/0", "store/index/bitmaps/c/0/0/0"),
        lambda: edit("index/order", np.zeros(9, np.uint32)),
        lambda: edit("x", np.full(9, 50.0)),
        lambda: edit("band", np.full(9, 3, np.uint8)),
        lambda: shutil.copytree(
            dp.ingest(places(), "other").path + "/index", "store/index", dirs_exist_ok=True
        ),
    ],
)
def test_a_bad_index_is_an_error_until_it_is_rebuilt(store, damage):
    damage()
    with pytest.raises(OSError, match="index"):
        fit("store")
    assert main(["index", "store"]) == 0
    assert_same_model(fit("store"), fit("store", None))


def test_auto_checks_the_index_that_it_uses():
    store = dp.ingest(places(60_000), "store", chunk_rows=30_000)
    shutil.copy("store/index/order/c/1", "store/index/order/c/0")
    with pytest.raises(OSError, match="index"):
        fit(store, "auto", 400)


def test_an_index_can_be_added_later(capsys):
    assert dp.ingest(places(), "store", index=False).index is None
    assert main(["info", "store"]) == main(["index", "store"]) == 0
    output = capsys.readouterr().out
    assert "no index" in output and "256 rows to a cell" in output
    assert sum(file.stat().st_size for file in Path("store/index").rglob("*") if file.is_file()) < 5 * 20_000


def test_rows_that_lie_in_cells_keep_their_order():
    steps = np.random.default_rng(0).normal(0, 1, (40_000, 2)) + 0.5
    frame = pd.DataFrame(steps.cumsum(axis=0), columns=["x", "y"])
    store = dp.ingest(frame, "store", chunk_rows=20_000)
    assert zarr.open_array("store/index/order")[:20_000].tolist() == list(range(20_000))
    pruned, plain = fit(store, k=20), fit(store, None, k=20)
    assert_same_model(pruned, plain)
    assert pruned.n_distances_ < 0.7 * plain.n_distances_
