from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score, mutual_info_score, silhouette_score

import daskproto as dp
from daskproto.features.curves import Bounded
from daskproto.features.measurements import SampledColumns
from daskproto.objective.association import information
from daskproto.solver.validity import agreement
from tests import naive
from tests.tables import ROOT, blobs

RNG = np.random.default_rng(1)
CLEAN = blobs(3000, 4, numbers=5, seed=3)
SPOILED = CLEAN.assign(
    month=RNG.integers(1, 13, 3000),
    flag=RNG.choice(list("ab"), 3000),
    amount=np.where(RNG.random(3000) < 0.96, 0, RNG.lognormal(4, 1, 3000)),
    copy=CLEAN["x0"] * 3 + 7,
    x1=CLEAN["x1"].mask(RNG.random(3000) < 0.01, 1e4),
)


def fit(table, k=4, **params):
    return dp.KPrototypes(k, random_state=0, **params).fit(table)


def test_copies_noise_and_wild_values_do_not_move_the_clusters():
    assert adjusted_rand_score(fit(CLEAN).labels_, fit(SPOILED).labels_) > 0.95
    assert adjusted_rand_score(fit(CLEAN).labels_, fit(SPOILED, objective="classic").labels_) < 0.8


@pytest.mark.parametrize("absurd", [1e4, 1e9, -1e9, 1e15])
def test_one_absurd_value_leaves_the_groups_in_its_column(absurd):
    rng = np.random.default_rng(0)
    group = rng.integers(0, 2, 2000)
    frame = pd.DataFrame(rng.normal(size=(2000, 2)), columns=["noise", "more noise"])
    frame["age"] = rng.normal(30 + 30 * group, 4)
    frame.loc[0, "age"] = absurd
    labels = dp.KPrototypes(2, random_state=0).fit_predict(frame)
    assert adjusted_rand_score(group, labels) > 0.99


def test_every_choice_is_shown_with_its_reason():
    fit(SPOILED).save("model.json")
    model = dp.load_model("model.json")
    weights, reasons = model.column_weights_, model.column_weights_.attrs["reasons"]
    assert weights[["month", "flag"]].max() < 0.1 and weights["copy"] == weights["x0"]
    model.report("report.html")
    for name, words in {"copy": "shares a vote with x0", "flag": "quietened", "amount": "compressed"}.items():
        assert (
            words in reasons[name] and words in model.summary() and words in Path("report.html").read_text()
        )


def test_each_option_overrides_only_itself():
    automatic = fit(SPOILED).column_weights_
    assert fit(SPOILED, column_weights={"flag": 2}).column_weights_.to_dict() == {**automatic, "flag": 2}
    assert (fit(SPOILED, column_weights=None).column_weights_ == 1).all()
    assert fit(SPOILED, coordinates=["x0", "month"]).column_weights_[["x0", "month"]].tolist() == [1, 1]
    parts = {"scale": "standard", "dissimilarity": "matching", "column_weights": None}
    assert fit(SPOILED, **parts).cost_ == fit(SPOILED, objective="classic").cost_


def test_the_objective_depends_on_neither_source_nor_chunks():
    frame = blobs(20_000, missing=0.1).sort_values("x0")
    frame.to_parquet("table.parquet", index=False)
    for table in ("table.parquet", dp.ingest(frame, "store", chunk_rows=3000)):
        np.testing.assert_allclose(fit(table, chunk_rows=3000).column_weights_, fit(frame).column_weights_)


def test_row_weights_act_as_repeated_rows():
    frame, weights = SPOILED[:1000], np.arange(1000) % 4
    weighted = dp.KPrototypes(4, random_state=0).fit(frame, sample_weight=weights)
    repeated = fit(frame.loc[frame.index.repeat(weights)])
    np.testing.assert_allclose(weighted.column_weights_, repeated.column_weights_)
    assert weighted.cost_ == pytest.approx(repeated.cost_, rel=1e-3)


@pytest.mark.parametrize("chunk_rows", [None, 700])
def test_prototypes_are_the_true_means(chunk_rows):
    model, numeric = fit(SPOILED, chunk_rows=chunk_rows), naive.split(SPOILED)[0]
    np.testing.assert_allclose(model.prototypes_[numeric], SPOILED[numeric].groupby(model.labels_).mean())


def test_a_lone_column_of_parted_modes_is_heard():
    modes, (shared, own, a, b) = np.arange(3000) % 3, np.random.default_rng(0).normal(size=(4, 3000))
    frame = pd.DataFrame({"modes": 8 * modes + own, "a": shared + a, "b": shared + b})
    assert adjusted_rand_score(modes, fit(frame, 3).labels_) > 0.95


def test_cost_silhouette_and_importances_are_those_of_weighted_one_hot_columns():
    frame = blobs(600, spread=2)
    model = fit(frame, scale=None, tol=0)
    parts = {
        name: (pd.get_dummies(values) * model.gamma_**0.5 if name[0] == "c" else values.to_frame())
        * model.column_weights_[name] ** 0.5
        for name, values in frame.items()
    }
    within = pd.Series(
        {
            name: ((part - part.groupby(model.labels_).transform("mean")) ** 2).sum().sum()
            for name, part in parts.items()
        }
    )
    falls = pd.Series({name: part.var(ddof=0).sum() * 600 for name, part in parts.items()}) - within
    expected = silhouette_score(np.hstack(list(parts.values())), model.labels_, metric="sqeuclidean")
    assert model.cost_ == pytest.approx(within.sum(), rel=1e-5)
    assert dp.silhouette_score(model, frame) == pytest.approx(expected, abs=1e-5)
    np.testing.assert_allclose(model.importances_, falls / falls.sum(), atol=1e-5)


@pytest.mark.parametrize("knee", [0, 2])
def test_the_bounded_curve_keeps_order_and_can_be_undone(knee):
    curve, values = Bounded(knee, 0.5, 0.7, 2.5), np.sort(RNG.standard_cauchy(2000))
    bounded = curve.forward(values)
    assert (np.diff(bounded) > 0).all() and np.abs(bounded).max() < 3.5
    np.testing.assert_allclose(curve.backward(bounded), values, rtol=1e-6)


def test_information_and_agreement_are_scikit_learns():
    first = RNG.integers(0, 5, 5000)
    second, ones = (first + RNG.integers(0, 2, 5000)) % 3, np.ones(5000)
    shared, _ = information(np.array([first, second], np.uint8), SampledColumns({}, ones))
    assert shared[0, 1] == pytest.approx(mutual_info_score(first, second) - 4 * 2 / 10_000)
    assert agreement(first, second, ones) == pytest.approx(adjusted_rand_score(first, second), abs=1e-3)


def test_a_released_model_has_the_classic_objective():
    [path] = (ROOT / "tests/formats/1").glob("model*.json")
    model = dp.load_model(path)
    assert model.objective == "classic"
    assert list(model.column_weights_.index) == list(model.prototypes_)


def test_columns_that_are_all_unrelated_keep_even_weights():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 13, (20_000, 10)))
    np.testing.assert_allclose(fit(frame, categorical=[0, 1, 2]).column_weights_, 1, atol=0.25)
