"""The classic objective, against its definition."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning

from tests import naive
from tests.tables import Classic, blobs

PLANS = [{}, {"chunk_rows": 450}, {"strategy": "lloyd", "chunk_rows": 450}]


def test_by_hand():
    frame = pd.DataFrame({"x": [0.0, 2, 4, 20, 22], "c": ["b", "a", None, "z", "z"]})
    model = Classic(2, scale=None, gamma=3, random_state=0).fit(frame)
    assert model.prototypes_.to_dict("list") == {"x": [2, 21], "c": ["a", "z"]}
    assert (model.cost_, model.sizes_.tolist(), model.labels_.tolist()) == (16, [3, 2], [0, 0, 0, 1, 1])
    assert model.transform(pd.DataFrame({"c": ["new", "z"], "x": [3, np.nan]})).tolist() == [[4, 327], [3, 0]]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("numbers", "categories"), [(5, 3), (3, 0), (0, 6)])
@pytest.mark.parametrize("chunk_rows", [None, 333])
def test_agrees_with_naive_lloyd(seed, numbers, categories, chunk_rows):
    frame = blobs(1000, 5, numbers, categories, seed, missing=0.05 * (seed % 2), spread=1.5)
    start = frame.dropna().drop_duplicates()[:5].reset_index(drop=True)
    model = Classic(5, init=start, strategy="lloyd", max_iter=4, tol=0, chunk_rows=chunk_rows).fit(frame)
    prototypes, labels = naive.lloyd(frame, start, naive.auto_gamma(frame), 4)
    assert model.gamma_ == pytest.approx(naive.auto_gamma(frame))
    assert model.labels_.tolist() == labels.tolist()
    assert (
        naive.costs(model.prototypes_, prototypes, 1, frame.std(numeric_only=True)).diagonal().max() < 1e-10
    )


def test_gamma_0_is_k_means():
    frame = blobs(spread=1)
    numbers = frame.iloc[:, :3].to_numpy()
    ours = Classic(6, init=frame[:6], gamma=0, scale=None, tol=0).fit(frame)
    theirs = KMeans(6, init=numbers[:6], tol=0).fit(numbers)
    assert ours.labels_.tolist() == theirs.labels_.tolist()
    assert ours.cost_ == pytest.approx(theirs.inertia_)


def test_gamma_on_iris_is_that_of_clustmixtype():
    iris = load_iris(as_frame=True).frame
    model = Classic(3, scale=None, categorical=["target"]).fit(iris)
    assert model.gamma_ * 150 / 149 == pytest.approx(1.714859, abs=1e-6)


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("scale", ["standard", "minmax", None])
def test_labels_and_cost_are_true(plan, scale):
    frame, weights = blobs(missing=0.1, categories=3), {"x0": 2.5, "x1": 0, "c1": 0.3}
    model = Classic(5, scale=scale, column_weights=weights, random_state=0, **plan).fit(frame)
    numbers = frame.iloc[:, :3]
    scales = {"standard": None, "minmax": numbers.max() - numbers.min(), None: dict.fromkeys(numbers, 1)}[
        scale
    ]
    costs = naive.costs(frame, model.prototypes_, model.gamma_, scales, weights)
    np.testing.assert_allclose(model.transform(frame), costs, rtol=1e-4, atol=1e-5)
    assert (
        model.labels_.tolist()
        == model.predict(frame).tolist()
        == model.transform(frame).argmin(axis=1).tolist()
    )
    assert model.cost_ == pytest.approx(costs.min(axis=1).sum()) == -model.score(frame)
    assert model.sizes_.tolist() == np.bincount(model.labels_).tolist() == sorted(model.sizes_, reverse=True)


def test_a_column_of_weight_0_still_has_its_means():
    frame = blobs()
    model = Classic(4, column_weights={"x1": 0}, random_state=0).fit(frame)
    np.testing.assert_allclose(model.prototypes_["x1"], frame["x1"].groupby(model.labels_).mean(), atol=1e-5)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("n", [3000, 150_000])
def test_numbering_by_size_keeps_ties_with_the_lowest_cluster(seed, n):
    frame = blobs(n, 1, 0, 4, seed, levels=6).apply(
        lambda column: column.sample(frac=1, random_state=seed).to_numpy()
    )
    frame[:] = np.random.default_rng(seed).choice(list("abcdef"), frame.shape)
    model = Classic(7, chunk_rows=n // 3, refine=0, random_state=seed).fit(frame)
    labels = naive.costs(frame[:3000], model.prototypes_, 1).argmin(axis=1)
    assert model.labels_[:3000].tolist() == labels.tolist()
    assert (
        model.sizes_.tolist()
        == np.bincount(model.predict(frame)).tolist()
        == sorted(model.sizes_, reverse=True)
    )


@pytest.mark.parametrize("params", [{}, {"log": ["x0"]}, {"scale": "minmax"}, {"dissimilarity": "frequency"}])
def test_whole_weights_are_repeated_rows(params):
    frame, weights = blobs(600, missing=0.05, spread=2), np.random.default_rng(0).integers(0, 4, 600)
    fit = Classic(4, init=frame.dropna()[:4], tol=0, **params).fit
    repeated = fit(frame.loc[frame.index.repeat(weights)])
    prototypes, cost, sizes = repeated.prototypes_, repeated.cost_, repeated.sizes_
    for table, given in ((frame, weights), (frame.assign(w=weights), "w")):
        weighted = fit(table, sample_weight=given)
        pd.testing.assert_frame_equal(weighted.prototypes_, prototypes, atol=1e-5)
        assert (weighted.cost_, weighted.sizes_.tolist()) == (pytest.approx(cost), sizes.tolist())


@pytest.mark.parametrize(
    "plan", [*PLANS, {"init": "random"}, {"init": "density"}, {"init": "threshold", "chunk_rows": 900}]
)
def test_rows_of_weight_0_count_for_nothing(plan):
    frame, weights = blobs(12_000), np.zeros(12_000)
    weights[[5, 6, 7001]] = 1, 2, 3
    model = Classic(3, random_state=0, **plan).fit(frame, sample_weight=weights)
    np.testing.assert_allclose(model.prototypes_["x0"], frame["x0"][[7001, 6, 5]], atol=1e-5)


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("dissimilarity", ["matching", "frequency"])
def test_a_converged_model_is_a_fixed_point(plan, dissimilarity):
    frame = blobs(spread=1, missing=0.05)
    model = Classic(5, dissimilarity=dissimilarity, random_state=0).fit(frame)
    for init in (model, model.prototypes_)[: 1 + (dissimilarity == "matching")]:
        again = Classic(5, init=init, dissimilarity=dissimilarity, **plan).fit(frame)
        assert again.labels_.tolist() == model.labels_.tolist()
        pd.testing.assert_frame_equal(again.prototypes_, model.prototypes_, atol=1e-5)


@pytest.mark.parametrize("plan", PLANS)
def test_units_change_no_label(plan):
    frame, model = blobs(), Classic(4, random_state=0, **plan)
    other = frame.assign(x0=frame["x0"] * 1e-30, x1=frame["x1"] * 1000 + 1e9, x2=frame["x2"] * 1e80)
    assert model.fit_predict(frame).tolist() == model.fit_predict(other).tolist()


def test_one_outlier_does_not_blur_the_rest():
    frame = pd.DataFrame({"x": np.r_[1e12, np.repeat([1.0, 1.5], [600, 400])]})
    assert Classic(3, random_state=0).fit(frame).sizes_.tolist() == [600, 400, 1]


@pytest.mark.parametrize("plan", PLANS)
def test_300_clusters(plan):
    frame = blobs(3000)
    model = Classic(300, n_init=1, random_state=0, **plan).fit(frame)
    assert len(set(model.labels_)) == 300
    assert (model.labels_ == naive.costs(frame, model.prototypes_, model.gamma_).argmin(axis=1)).all()


def test_merged_means_are_those_of_the_observed_values():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], [3000, 2000])
    frame = pd.DataFrame(
        {"side": np.array(["a", "b"])[labels], "x": rng.normal(labels * 50), "y": rng.normal(size=5000)}
    )
    frame.loc[(rng.random(5000) < np.linspace(0, 0.9, 5000)), "y"] = np.nan
    frame["z"] = np.where(labels == 0, rng.normal(7, size=5000), np.nan)
    model = Classic(2, gamma=100, chunk_rows=700, refine=0, random_state=0).fit(frame)
    pd.testing.assert_frame_equal(model.prototypes_, naive.centres(frame, labels), atol=1e-6)


@pytest.mark.parametrize("plan", PLANS)
def test_an_empty_cluster_takes_the_costliest_row(plan):
    frame = pd.DataFrame({"x": np.r_[np.linspace(0, 1, 999), 40]})
    model = Classic(2, init=pd.DataFrame({"x": [0.5, -1e6]}), **plan).fit(frame)
    assert model.prototypes_["x"].tolist() == pytest.approx([0.5, 40])


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("init", ["k-means++", "random", "density", "threshold"])
def test_seeding_never_fails(plan, init):
    frame = pd.DataFrame(
        {"x": np.repeat([1.5, 2.5, 9.0], [7000, 1, 1]), "c": np.repeat(list("aab"), [7000, 1, 1])}
    )
    assert Classic(3, init=init, random_state=0, **plan).fit(frame).sizes_.tolist() == [7000, 1, 1]
    with pytest.warns(ConvergenceWarning, match="Found 3 clusters where 5"):
        model = Classic(5, init=init, random_state=0, **plan).fit(frame)
    assert (model.n_clusters_, model.cost_) == (3, 0)


def test_coordinates_share_one_scale():
    frame = blobs(categories=0).eval("x0 = 10 * x0")
    model, shared = (
        Classic(3, coordinates=["x0", "x1"]).fit(frame),
        frame[["x0", "x1"]].var(ddof=0).mean() ** 0.5,
    )
    scales = {"x0": shared, "x1": shared, "x2": frame["x2"].std(ddof=0)}
    np.testing.assert_allclose(
        model.transform(frame), naive.costs(frame, model.prototypes_, 1, scales), atol=1e-4
    )


def test_log_clusters_on_asinh_and_shows_the_users_units():
    frame = blobs().assign(x0=lambda frame: np.exp(frame["x0"]).where(frame.index % 3 > 0, 0))
    pivot = frame["x0"][frame["x0"] != 0].median()
    model = Classic(4, log="auto", random_state=0).fit(frame)
    by_hand = Classic(4, random_state=0).fit(frame.assign(x0=np.arcsinh(frame["x0"] / pivot)))
    assert model.labels_.tolist() == by_hand.labels_.tolist()
    np.testing.assert_allclose(model.prototypes_["x0"], np.sinh(by_hand.prototypes_["x0"]) * pivot, rtol=1e-5)
    means = model.profile().query("column == 'x0'")["mean"]
    np.testing.assert_allclose(means, frame["x0"].groupby(model.labels_).mean(), rtol=1e-5)


@pytest.mark.parametrize("dissimilarity", ["frequency", "hybrid"])
@pytest.mark.parametrize("plan", [{}, {"strategy": "lloyd", "chunk_rows": 450, "tol": 0}])
def test_level_costs_follow_their_definitions(dissimilarity, plan):
    frame = blobs(missing=0.05, categories=4)
    model = Classic(4, dissimilarity=dissimilarity, random_state=0, **plan).fit(frame)
    costs = naive.costs(frame, model.prototypes_, 0) + model.gamma_ * naive.level_costs(
        frame, model.labels_, dissimilarity
    )
    np.testing.assert_allclose(model.transform(frame), costs, atol=1e-4)
    assert model.cost_ == pytest.approx(costs.min(axis=1).sum())


def test_entropy_weights():
    frame = pd.DataFrame({"even": list("abab"), "wide": list("abcd"), "tilted": list("aaab")})
    redundancy = 1 - np.array([1 / 2, 2 / 4, 0.811278 / 2])
    model = Classic(1, column_weights="entropy").fit(frame)
    probes = pd.DataFrame(np.where(np.eye(3), "z", "a"), columns=frame.columns)
    np.testing.assert_allclose(model.transform(probes)[:, 0], redundancy / redundancy.mean(), rtol=1e-5)


@pytest.mark.parametrize("init", ["k-means++", "density", "threshold"])
@pytest.mark.parametrize("chunk_rows", [None, 700])
def test_auto_finds_the_planted_k(init, chunk_rows):
    frame = blobs(3000, 5, numbers=6, categories=4, spread=8)
    assert Classic("auto", init=init, chunk_rows=chunk_rows, random_state=0).fit(frame).n_clusters_ == 5


def test_one_pass_matches_the_best_of_ten_lloyd_runs():
    frame = blobs(30_000, 12, spread=2).sort_values("x0")
    best = Classic(12, strategy="lloyd", n_init=10, random_state=0).fit(frame).cost_
    for chunk_rows in (2000, 150):  # flat, and through a tree that has to condense
        assert Classic(12, chunk_rows=chunk_rows, random_state=0).fit(frame).cost_ < 1.005 * best
