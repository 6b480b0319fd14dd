"""Models and stores of each format still give what they gave. A README in each folder describes them."""

import json
import shutil
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import daskproto as dp
from tests.tables import ROOT, assert_same_model

RELEASED = ROOT / "tests/formats/2-balanced"
EXPECTED = json.loads((RELEASED / "expected.json").read_text())
N_FITTED = 300  # the model saw this many of the rows, and the store had the rest appended


def read(name):
    return pd.read_csv(RELEASED / name, parse_dates=["joined"])


def assert_same_values(found, expected):
    """Compare as CSV files do, which keep no dtypes."""
    pd.testing.assert_frame_equal(
        found.astype(expected.dtypes).reset_index(drop=True), expected.reset_index(drop=True), rtol=1e-9
    )


@pytest.fixture
def rows():
    return read("rows.csv")


@pytest.fixture
def predictions():
    return pd.read_csv(RELEASED / "predictions.csv")


@pytest.fixture
def released_model():
    return dp.load_model(RELEASED / "model.json")


@pytest.fixture(params=["as released", "saved again"])
def model(request, released_model):
    if request.param == "as released":
        return released_model
    released_model.save("again.json")
    return dp.load_model("again.json")


@pytest.fixture
def store():
    shutil.copytree(RELEASED / "store.zarr", "store.zarr")
    return dp.open_store("store.zarr")


def test_the_model_has_its_attributes(model):
    expected = EXPECTED["model"]
    assert model.objective == "balanced"
    assert model.names_ == expected["names"]
    assert model.roles_ == expected["roles"]
    assert model.sizes_.tolist() == expected["sizes"]
    assert model.cost_ == expected["cost"]
    assert model.gamma_ == expected["gamma"]
    assert model.column_weights_.to_dict() == expected["column_weights"]
    assert "compressed" in model.column_weights_.attrs["reasons"]["spend"]
    assert_same_values(model.prototypes_, read("prototypes.csv"))


def test_the_model_gives_its_labels_and_costs(model, rows, predictions):
    costs = predictions.drop(columns="cluster")
    assert model.predict(rows).tolist() == predictions["cluster"].tolist()
    assert model.predict(RELEASED / "rows.csv").compute().tolist() == predictions["cluster"].tolist()
    np.testing.assert_allclose(model.transform(rows), costs, rtol=1e-5)
    np.testing.assert_allclose(model.explain(rows).sum(axis=1), costs.min(axis=1), rtol=1e-5)
    assert -model.score(rows[:N_FITTED]) == pytest.approx(EXPECTED["model"]["cost"])


def test_saving_again_loses_nothing(released_model):
    released_model.save("again.json")
    again = dp.load_model("again.json")
    assert_same_model(again, released_model)
    assert again.get_params() == released_model.get_params()
    pd.testing.assert_frame_equal(again.profile(), released_model.profile())
    pd.testing.assert_frame_equal(again.stability(), released_model.stability())


def test_the_profile_describes_the_column_that_was_left_out(model, rows, predictions):
    means = rows["visits"][:N_FITTED].groupby(predictions["cluster"]).mean()
    assert model.profile().query("column == 'visits'")["mean"].tolist() == pytest.approx(means.tolist())


@pytest.mark.parametrize("with_rows", [False, True])
def test_the_model_reports(released_model, rows, with_rows):
    released_model.report("report.html", rows if with_rows else None, outcome="visits")
    page = Path("report.html").read_text(encoding="utf-8")
    for word in [*EXPECTED["model"]["names"], *EXPECTED["model"]["column_weights"], "visits"]:
        assert word in page
    assert ("Typical rows" in page) == with_rows


def test_the_model_finds_drift(model, rows):
    fitted_rows = rows[:N_FITTED]
    assert not model.drift(fitted_rows).drifted
    dearer = fitted_rows.assign(spend=fitted_rows["spend"] * 5)
    assert model.drift(dearer).columns.query("drifted").index.tolist() == ["spend"]
    assert model.drift(rows[N_FITTED:]).columns.query("drifted").index.tolist() == ["plan"]


def test_the_model_refits(model, rows, predictions):
    refitted = model.refit(rows)
    assert refitted.names_ == EXPECTED["model"]["names"]
    assert refitted.column_weights_.to_dict() == EXPECTED["model"]["column_weights"]
    assert not refitted.changes_["changed"].any()
    assert (refitted.labels_ == predictions["cluster"]).mean() > 0.98
    assert refitted.prototypes_["age"].max() < 70  # the marker 999 is still missing
    assert "business" in refitted.profile()["level"].tolist()


def test_the_model_scores_in_sql(model, rows, predictions):
    with duckdb.connect() as database:
        database.register(
            "customers", rows.astype(dict.fromkeys(["customer", "size", "plan", "day"], object))
        )
        scored = database.sql(model.to_sql("customers")).df().sort_values("customer")
    assert scored["cluster"].tolist() == predictions["cluster"].tolist()
    assert scored["name"].tolist() == [model.names_[cluster] for cluster in predictions["cluster"]]


def test_the_store_gives_its_rows(store):
    assert store.roles == EXPECTED["store"]["roles"]
    assert list(store.key) == EXPECTED["store"]["key"]
    assert_same_values(store.to_dask_dataframe().compute(), read("stored_rows.csv"))


def test_the_model_labels_the_store(released_model, store, predictions):
    assert released_model.predict(store).compute().tolist() == predictions["cluster"].tolist()


def test_the_store_is_fitted_as_it_was(store):
    expected = EXPECTED["fit_of_store"]
    model = dp.KPrototypes(3, random_state=0).fit(store)
    assert model.column_weights_.to_dict() == pytest.approx(expected["column_weights"])
    assert model.sizes_.tolist() == expected["sizes"]
    assert model.cost_ == pytest.approx(expected["cost"], rel=1e-5)


def test_the_index_changes_no_result(store):
    assert store.index
    pruned = dp.KPrototypes(8, strategy="lloyd", pruning="bitmap", random_state=0).fit(store)
    unpruned = dp.KPrototypes(8, strategy="lloyd", pruning=None, random_state=0).fit(store)
    assert np.asarray(pruned.labels_).tolist() == np.asarray(unpruned.labels_).tolist()
    assert pruned.cost_ == pytest.approx(unpruned.cost_)


def test_the_store_takes_more_rows(store, rows):
    more = rows[:200].assign(customer="new " + rows["customer"], plan=rows["plan"].replace("pro", "agency"))
    store.append(more)
    longer = dp.open_store("store.zarr")

    all_rows = pd.concat([rows, more], ignore_index=True)
    all_rows["age"] = all_rows["age"].replace(999, np.nan)
    all_rows["plan"] = all_rows["plan"].mask(all_rows["plan"] == "unknown")
    assert_same_values(longer.to_dask_dataframe().compute(), all_rows)

    assert longer.index
    from_store = dp.KPrototypes(3, pruning="bitmap", random_state=0).fit(longer)
    from_frame = dp.KPrototypes(
        3,
        key=["customer"],
        ignore=["visits"],
        ordered={"size": ["S", "M", "L", "XL"]},
        cyclic={"hour": 24, "day": ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]},
        location=("lat", "lon"),
        chunk_rows=longer.chunk_rows,
        random_state=0,
    ).fit(all_rows)
    assert np.asarray(from_store.labels_).tolist() == from_frame.labels_.tolist()
    assert from_store.cost_ == pytest.approx(from_frame.cost_)


def test_a_store_of_format_3_gives_its_rows_and_takes_more(rows):
    shutil.copytree(ROOT / "tests/formats/3/store.zarr", "store.zarr")
    store = dp.open_store("store.zarr")
    rows = rows[list(store.roles)]
    pd.testing.assert_frame_equal(store.to_dask_dataframe().compute(), rows, check_exact=True)
    options = {"n_clusters": 3, "pruning": "bitmap", "random_state": 0}
    from_rows = dp.KPrototypes(key="customer", location=("lat", "lon"), chunk_rows=80, **options).fit(rows)
    assert dp.KPrototypes(**options).fit(store).labels_.compute().tolist() == from_rows.labels_.tolist()
    longer = pd.concat([rows, rows[:9]], ignore_index=True)
    pd.testing.assert_frame_equal(store.append(rows[:9]).to_dask_dataframe().compute(), longer)


def test_a_model_of_format_3_keeps_its_weights_and_what_it_held_back(rows):
    folder = ROOT / "tests/formats/3"
    expected = pd.read_csv(folder / "predictions.csv")
    costs = expected.drop(columns="cluster")
    rows["weight"] = 1 + rows.index % 3

    model = dp.load_model(folder / "model.json")
    assert model.names_ == ["Night owls", "Families", "Big spenders"]
    assert model.predict(rows).tolist() == expected["cluster"].tolist()
    np.testing.assert_allclose(model.transform(rows), costs, rtol=1e-5)
    assert model.sizes_.tolist() == rows["weight"].groupby(expected["cluster"]).sum().tolist()
    assert -model.score(rows) == pytest.approx(costs.min(axis=1) @ rows["weight"], rel=1e-5)
    assert not model.drift(rows).drifted

    means = model.profile().set_index("column")["mean"]
    assert means["visits"].notna().all()
    assert means["refund"].isna().all()
