"""Each row's cost by column, the oddest rows, and each cluster's stability."""

import dask.dataframe
import numpy as np
import pandas as pd
import pytest

import daskproto as dp
from tests import naive
from tests.tables import blobs

OBJECTIVES = ["balanced", "classic"]


def test_parts_are_the_costs_of_single_columns():
    frame = blobs(500, missing=0.1).set_axis(np.arange(500) * 3)
    model = dp.KPrototypes(3, objective="classic", random_state=0).fit(frame)
    parts, own = model.explain(frame), (np.arange(500), model.labels_)
    assert parts.index.equals(frame.index) and parts.columns.tolist() == frame.columns.tolist()
    for name in frame:
        expected = naive.costs(frame[[name]], model.prototypes_, model.gamma_)[own]
        np.testing.assert_allclose(parts[name], expected, atol=1e-4)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_parts_add_up_to_the_cost_from_any_source(objective):
    frame = blobs(900, numbers=4, missing=0.4)
    model = dp.KPrototypes(
        4, objective=objective, location=("x0", "x1"), cyclic={"x2": 9}, chunk_rows=200
    ).fit(frame)
    parts, costs = (
        model.explain(frame),
        np.where(model.labels_ < 0, np.nan, model.transform(frame).min(axis=1)),
    )
    np.testing.assert_allclose(parts.sum(axis=1, min_count=1), costs, rtol=1e-4, atol=1e-5)
    for source in dp.ingest(frame, "store", chunk_rows=200), dask.dataframe.from_pandas(frame, 3):
        pd.testing.assert_frame_equal(model.explain(source).compute(), parts, check_index_type=False)
    model.write_labels(frame, "labels.parquet", explain=True)
    np.testing.assert_allclose(pd.read_parquet("labels.parquet").filter(like="cost_"), parts, rtol=1e-6)


def shop(seed, n=20_000):
    rng = np.random.default_rng(seed)
    return blobs(n, seed=seed, missing=0.01).assign(
        order=[f"A{row}" for row in range(n)],
        price=rng.lognormal(3, 0.8, n).round(2),
        refund=np.where(rng.random(n) < 0.05, rng.lognormal(2, 1, n), 0),
    )


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("in_the_fit", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_a_price_typed_a_thousand_times_too_large_comes_first(objective, in_the_fit, seed):
    frame = (clean := shop(seed)).copy()
    frame.loc[7777, "price"] *= 1000
    frame.loc[123, ["x0", "x1", "x2", "c0"]] = 14, -14, 14, "new"
    model = dp.KPrototypes(5, objective=objective, key="order", random_state=0).fit(
        frame if in_the_fit else clean
    )
    model.save("model.json")
    found = dp.load_model("model.json").outliers(frame)
    first = found.iloc[0]
    assert (first["order"], first["column"], first["value"]) == ("A7777", "price", frame["price"][7777])
    assert first["cluster"] == model.predict(frame[7777:7778])[0]
    assert len(found) == 20 and found["oddness"].is_monotonic_decreasing


def test_outliers_do_not_depend_on_chunks_and_name_a_rare_level():
    frame = blobs(3000, numbers=0, categories=4, levels=2)
    frame.loc[2500, "c2"] = "typo"
    model = dp.KPrototypes(2, random_state=0).fit(frame)
    found = model.outliers(frame, 5)
    assert found.loc[0, ["row", "column", "value"]].tolist() == [2500, "c2", "typo"]
    pd.testing.assert_frame_equal(model.outliers(dp.ingest(frame, "store", chunk_rows=100), 5), found)
    assert len(model.outliers(frame[:3])) == 3 and model.outliers(frame[:0]).empty


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_far_group_is_stable_and_the_cuts_of_a_ring_are_not(objective):
    rng, angles = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 3000)
    points = np.vstack([np.c_[np.cos(angles), np.sin(angles)], rng.normal(5, 0.1, (400, 2))])
    frame = pd.DataFrame(points, columns=["x", "y"])
    model = dp.KPrototypes(4, objective=objective, coordinates=["x", "y"], random_state=0).fit(frame)
    model.save("model.json")
    found = model.stability(frame)
    assert found["jaccard"][3] == 1 and found["jaccard"][:3].max() < 0.75
    loaded = dp.load_model("model.json")
    for same in loaded.stability(), loaded.stability(dp.ingest(frame, "store", chunk_rows=500)):
        pd.testing.assert_frame_equal(same, found)
    assert all(f"{name} (" in " ".join(loaded.summary().split()) for name in model.names_[:3])
