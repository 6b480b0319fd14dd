import gc
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import daskproto as dp
from tests.tables import PENGUINS, assert_same_model, blobs

EXEMPT = {"check_sample_weight_equivalence_on_dense_data": "its random starts differ, as those of KMeans do"}


@pytest.mark.filterwarnings("ignore:Found")
@parametrize_with_checks([dp.KPrototypes(n_init=2)], expected_failed_checks=lambda _: EXEMPT)
def test_scikit_learn(estimator, check):
    check(estimator)


def test_pipeline_clone_and_pickle(penguins):
    frame, species = penguins.drop(columns="species"), penguins["species"]
    assert (
        make_pipeline(dp.KPrototypes(6, random_state=0), LogisticRegression(max_iter=2000))
        .fit(frame, species)
        .score(frame, species)
        > 0.95
    )
    model = dp.KPrototypes(3, random_state=0).fit(frame)
    assert_same_model(clone(dp.KPrototypes(3, init=model)).fit(frame), model)
    assert pickle.loads(pickle.dumps(model)).predict(frame).tolist() == model.labels_.tolist()
    assert model.set_output(transform="pandas").transform(frame).columns.tolist() == [
        f"kprototypes{c}" for c in range(3)
    ]


def test_fit_changes_neither_input_nor_parameters():
    frame, weights = blobs(missing=0.1), np.arange(2000.0)
    params = {"ignore": ["x2"], "column_weights": {"x0": 2}, "init": frame.dropna()[:3], "n_clusters": 3}
    before = pickle.dumps((frame, weights, params))
    model = dp.KPrototypes(**params).fit(frame, sample_weight=weights)
    assert pickle.dumps((frame, weights, params)) == before
    assert all(model.get_params()[name] is value for name, value in params.items())


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"n_clusters": 0}, "n_clusters must be"),
        ({"n_clusters": 10**6}, "from 1 to 10,000"),
        ({"n_clusters": 2.5}, "whole number"),
        ({"n_clusters": 5000}, "too few rows"),
        ({"gamma": -1}, "gamma must be"),
        ({"gamma": np.nan}, "gamma must be"),
        ({"alpha": 2}, "alpha must be"),
        ({"pruning": "fast"}, "pruning must be one of"),
        ({"init": "Huang"}, "init must be"),
        ({"init": blobs(3)}, "init has 3 prototypes"),
        ({"init": blobs(8)[["x0"]]}, "init lacks the columns 'x1'"),
        ({"chunk_rows": 0}, "chunk_rows must be"),
        ({"random_state": "seed"}, "random_state must be"),
        ({"categorical": ["xo"]}, "no such column"),
        ({"ignore": ["X1"]}, "Did you mean 'x1'"),
        ({"categorical": ["x0"], "numeric": [0]}, "both categorical and numeric"),
        ({"numeric": ["c0"]}, "'c0' is numeric, but holds"),
        ({"column_weights": {"x0": -1}}, "weight of 'x0'"),
        ({"log": ["c0"]}, "not clustered as a number"),
        ({"columns": []}, "no usable column"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises(ValueError, match=message):
        dp.KPrototypes(**params).fit(blobs())


@pytest.mark.parametrize(
    ("table", "weights", "message"),
    [
        (blobs()[:0], None, "no rows"),
        (blobs().assign(x1=np.r_[np.ones(1999), -np.inf]), None, "'x1' holds infinity"),
        (blobs().assign(x1=np.inf), None, "'x1' holds infinity"),
        (blobs(), -np.ones(2000), "not negative, but row 0 has -1"),
        (blobs().assign(w=np.nan), "w", "finite and not negative"),
        (blobs(), np.zeros(2000), "all zero"),
        (blobs(), np.ones(3), "2,000 rows"),
        (pd.DataFrame({"a": [1.5] * 9, "b": None}), None, r"no usable column: a \(constant\), b \(empty\)"),
        (blobs().set_axis(list("abcda"), axis=1), None, "More than one column is named 'a'"),
        (np.ones((9, 10_001)), None, "the limit is 10,000"),
    ],
)
def test_bad_tables(table, weights, message):
    with pytest.raises(ValueError, match=message):
        dp.KPrototypes(2).fit(table, sample_weight=weights)


def test_predict_matches_by_name_and_names_what_is_wrong(penguins):
    with pytest.raises(NotFittedError):
        dp.KPrototypes().predict(penguins)
    model = dp.KPrototypes(3, random_state=0).fit(penguins)
    reordered = penguins.iloc[:, ::-1].assign(extra=[[1]] * 344).rename(columns={"sex": "Sex "})
    assert (
        model.predict(reordered).tolist()
        == model.predict(penguins.to_numpy()).tolist()
        == model.labels_.tolist()
    )
    assert model.predict(penguins[200:201].assign(island=np.nan, year=None)).tolist() == [model.labels_[200]]
    assert (model.predict(penguins[:0]).dtype, model.transform(penguins[:0]).shape) == (np.int32, (0, 3))
    for table, message in (
        (penguins.drop(columns="sex"), "lacks the column 'sex'"),
        (penguins.assign(year="late"), "'year' should hold numbers"),
        (penguins.assign(island=3), "'island' should hold text"),
        (penguins.assign(island=3.5), "'island' should hold text"),
        (penguins.assign(year=np.inf), "'year' holds infinity in row 0"),
    ):
        with pytest.raises(ValueError, match=message):
            model.predict(table)


@pytest.mark.parametrize(
    "params", [{}, {"dissimilarity": "hybrid", "log": ["year"], "ignore": ["sex"], "n_clusters": range(2, 5)}]
)
def test_a_saved_model_is_the_model(penguins, params):
    frame = penguins.assign(
        tag=[f"bird{row}" for row in range(344)],
        day=pd.date_range("2020-01-01", periods=344, tz="Asia/Tokyo"),
    )
    model = dp.KPrototypes(**{"n_clusters": 3, "random_state": 0} | params).fit(frame)
    model.save("model.json")
    loaded = dp.load_model("model.json")
    assert_same_model(loaded, model)
    assert (loaded.transform(frame) == model.transform(frame)).all()
    assert (loaded.roles_, loaded.n_iter_) == (model.roles_, model.n_iter_)
    pd.testing.assert_frame_equal(loaded.profile(), model.profile())
    assert "bird7" not in Path("model.json").read_text() and not hasattr(loaded, "labels_")


@pytest.mark.parametrize(
    "damage",
    [
        lambda saved: saved.clear(),
        lambda saved: saved["prototypes"]["means"].pop(),
        lambda saved: saved["prototypes"]["modes"][0].__setitem__(0, 999),
        lambda saved: saved["prototypes"]["means"][0].__setitem__(0, None),
        lambda saved: saved["objective"]["features"][0].update(columns=["nothing"]),
        lambda saved: saved["objective"]["columns"][0].update(type="?"),
        lambda saved: saved["totals"]["level_counts"]["places"].__setitem__(0, 10**9),
    ],
)
def test_a_malformed_model_is_refused(penguins, damage):
    dp.KPrototypes(3).fit(penguins).save(path := Path("model.json"))
    damage(saved := json.loads(path.read_text()))
    path.write_text(json.dumps(saved))
    with pytest.raises(ValueError, match="not a daskproto model, or is damaged"):
        dp.load_model(path)


def test_a_newer_model_is_refused():
    Path("model.json").write_text('{"format_version": 4}')
    with pytest.raises(ValueError, match="format version 4, which needs a newer daskproto"):
        dp.load_model("model.json")


def test_a_pickle_keeps_the_labels_of_a_text_file():
    pickled = pickle.dumps(dp.KPrototypes(3, random_state=0).fit(PENGUINS))
    gc.collect()
    model = pickle.loads(pickled)
    assert np.bincount(model.labels_.compute()).tolist() == model.sizes_.tolist()


@pytest.mark.parametrize("names", [np.arange(10, 15), pd.MultiIndex.from_product([["a"], list("vwxyz")])])
def test_names_that_are_not_text(names):
    frame = blobs().set_axis(names, axis=1)
    model = dp.KPrototypes(3, column_weights={np.int64(0): np.float32(2)}).fit(frame)
    assert (
        list(model.prototypes_)
        == list(model.roles_)
        == list(model.profile()["column"].unique())
        == list(names)
    )
    model.save("model.json")
    assert dp.load_model("model.json").predict(frame).tolist() == model.labels_.tolist()


def test_the_key_may_be_the_index():
    frame = blobs().set_axis(pd.Index(np.arange(2000) * 3, name="customer"))
    model = dp.KPrototypes(3, key="customer", ignore=[0]).fit(frame)
    model.write_labels(frame, "labels.parquet")
    assert model.roles_["x0"] == "ignored"
    assert pd.read_parquet("labels.parquet")["customer"].tolist() == frame.index.tolist()


def test_fit_transform_reads_the_file_as_fit_does():
    Path("t.csv").write_text("x\n1\n2\n-999\n8\n9\n")
    model = dp.KPrototypes(2, random_state=0)
    costs = model.fit_transform("t.csv", missing=["-999"]).compute()
    assert (costs == model.transform("t.csv", missing=["-999"]).compute()).all() and costs.max() < 5


def test_a_notebook_shows_the_clusters():
    model = dp.KPrototypes(2)
    assert "2 clusters" not in model._repr_mimebundle_()["text/html"]
    assert "2 clusters of 2,000 rows" in model.fit(blobs())._repr_mimebundle_()["text/html"]


def test_every_way_to_fit_reads_a_stream_once():
    def stream():
        return pa.table(blobs(300)).to_reader()

    model = dp.KPrototypes(3, random_state=0)
    assert model.fit_transform(stream()).argmin(axis=1).tolist() == model.labels_.tolist()
    model.fit_write(stream(), "results", refit=True, keep=["x0"])
    assert pd.read_parquet("results/labels.parquet")["cluster"].tolist() == model.labels_.tolist()
