import numpy as np
import pandas as pd
import pytest

import daskproto as dp
from tests.tables import assert_same_model, blobs, places

METHODS = ["partial", "triangle", "grid", "bitmap", "auto"]


def awkward(seed):
    """A table of ties, duplicates, lattice points, gaps and constants, with parameters to match."""
    rng = np.random.default_rng(seed)
    n, columns = int(rng.choice([70, 257, 1500, 9001])), {}
    for j in range(rng.integers(0, 4)):
        values = [rng.integers(0, 6, n) / 2, rng.normal(size=n), rng.standard_cauchy(n), np.full(n, 3.0)][
            rng.integers(4)
        ]
        columns[f"x{j}"] = np.where(rng.random(n) < rng.choice([0, 0, 0.02, 0.6]), np.nan, values)
    for j in range(rng.integers(not columns, 4)):
        follows = np.nan_to_num(columns.get("x0", np.arange(n) / n) * 40).astype(int) % 130
        codes = [rng.integers(0, 3, n), rng.integers(0, 200, n), follows, np.zeros(n, int)][rng.integers(4)]
        columns[f"c{j}"] = pd.Series(codes.astype(str)).mask(rng.random(n) < 0.03)
    frame = pd.DataFrame(columns)
    roles = {
        role: [name for name in frame if name[0] == first]
        for role, first in (("numeric", "x"), ("categorical", "c"))
    }
    params = {
        "n_clusters": int(rng.choice([1, 2, 7, 40])),
        "gamma": [0, 1e-3, 1, "auto", 1e9][rng.integers(5)],
        "scale": ["standard", "minmax", None, "robust"][seed // 3 % 4],
        "column_weights": {name: rng.choice([0, 0.1, 1, 1, 30]) for name in frame},
        "log": roles["numeric"][: rng.integers(2)],
        "dissimilarity": ["matching", "frequency", "matching", "frequency", "hybrid"][seed % 5],
        "random_state": seed,
    }
    return frame, roles, params, rng.choice([0, 0.5, 1, 100], n) if seed % 3 == 0 else None


@pytest.mark.filterwarnings("ignore:Found")
@pytest.mark.parametrize("seed", range(60))
def test_every_method_gives_the_labels_of_none(seed):
    frame, roles, params, weights = awkward(seed)
    plan = [
        {"strategy": "lloyd", "max_iter": 6, "tol": 0},
        {"chunk_rows": 4000, "strategy": "one-pass", "n_init": 1},
    ][seed % 2]
    fit = {
        method: dp.KPrototypes(pruning=method, alpha=1, **roles, **params, **plan)
        for method in [None, *METHODS]
    }
    plain = fit[None].fit(frame, sample_weight=weights)
    store = dp.ingest(frame, "store", chunk_rows=3000, **roles)
    for method in METHODS:
        assert fit[method].fit(frame, sample_weight=weights).labels_.tolist() == plain.labels_.tolist(), (
            method
        )
        plain.set_params(pruning=method, chunk_rows=None)
        assert (
            plain.predict(store).compute().tolist() == plain.predict(frame).tolist() == plain.labels_.tolist()
        ), method


def distances(table, **params):
    params = {"n_clusters": 20, "strategy": "lloyd", "max_iter": 10, "tol": 0, "random_state": 0} | params
    return {
        method: dp.KPrototypes(pruning=method, **params).fit(table).n_distances_
        for method in [None, *METHODS]
    }


@pytest.mark.parametrize("objective", ["balanced", "classic"])
def test_each_method_prunes_where_it_should(objective):
    counts = distances(places(60_000), objective=objective, n_clusters=60, max_iter=30, scale=None, gamma=30)
    assert counts["bitmap"] < counts["grid"] < 0.3 * counts[None]
    assert max(counts["partial"], counts["triangle"], counts["auto"]) < 0.4 * counts[None]


@pytest.mark.parametrize("strategy", ["one-pass", "lloyd"])
def test_each_method_prunes_out_of_core(strategy):
    counts = distances(
        dp.ingest(places(60_000), "store", chunk_rows=20_000),
        scale=None,
        gamma=1,
        strategy=strategy,
        n_init=1,
    )
    assert all(counts[method] < 0.7 * counts[None] for method in METHODS[:-1]), counts


@pytest.mark.parametrize("strategy", ["one-pass", "lloyd"])
def test_auto_prunes_a_store_where_its_index_pays(strategy):
    store = dp.ingest(places(200_000), "store", chunk_rows=100_000)
    params = {"scale": None, "gamma": 1, "strategy": strategy, "n_init": 1, "max_iter": 3, "alpha": 1}
    auto, plain = (
        dp.KPrototypes(300, pruning=method, random_state=0, **params).fit(store) for method in ("auto", None)
    )
    assert auto.n_distances_ < 0.3 * plain.n_distances_
    assert auto.labels_.compute().tolist() == plain.labels_.compute().tolist()


def test_unpruned_counts_every_pair():
    frame = blobs(1000, spread=1)
    model = dp.KPrototypes(7, init=frame[:7], pruning=None, strategy="lloyd", max_iter=3).fit(frame)
    assert (model.n_iter_, model.n_distances_) == (3, 1000 * 7 * 4)


def test_auto_does_not_prune_noise():
    counts = distances(blobs(20_000, 1, numbers=12, categories=0))
    assert counts["auto"] == counts[None]


@pytest.mark.parametrize(("objective", "dearest"), [("classic", 1.02), ("balanced", 1.05)])
def test_alpha_saves_distances_but_leaves_the_last_labels_exact(objective, dearest):
    frame, params = (
        blobs(10_000, 1, 5, 5),
        {"n_clusters": 100, "strategy": "lloyd", "max_iter": 30, "tol": 0, "random_state": 0},
    )
    plain, early, late = (
        dp.KPrototypes(objective=objective, **params, **more).fit(frame)
        for more in ({"pruning": None}, {"alpha": 0.1}, {"alpha": 0.1, "prune_from": 9})
    )
    assert early.n_distances_ < 0.2 * 31 * 100 * len(frame) < late.n_distances_
    assert early.cost_ < dearest * plain.cost_
    assert early.labels_.tolist() == early.transform(frame).argmin(axis=1).tolist()


def test_a_store_and_its_frame_give_one_model():
    frame = places(70_000)
    params = {"n_clusters": 100, "chunk_rows": 30_000, "random_state": 0}
    assert_same_model(
        dp.KPrototypes(**params).fit(frame),
        dp.KPrototypes(**params).fit(dp.ingest(frame, "s", chunk_rows=30_000)),
    )


def test_auto_takes_the_triangle_test_where_boxes_are_too_loose():
    counts = distances(blobs(30_000, 100, numbers=30, categories=0), n_clusters=200, max_iter=30)
    assert counts["auto"] < 0.5 * min(counts["bitmap"], counts[None])
