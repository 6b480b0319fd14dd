"""Columns of thousands of levels take shortcuts, none of which changes a result."""

import numpy as np
import pandas as pd
import pytest
from dask.callbacks import Callback
from dask.sizeof import sizeof

import daskproto as dp
from daskproto.solver import level_counts, many_levels
from tests.tables import assert_same_model


def shops(n_rows, n_levels, seed):
    """Groups that overlap, each with shops of its own, and one shop that is common."""
    rng = np.random.default_rng(seed)
    group = rng.integers(0, 8, n_rows)
    shop = (group * n_levels // 8 + rng.integers(0, n_levels // 3, n_rows)) % n_levels
    shop[rng.random(n_rows) < 0.3 * (group == 2)] = 0
    x = np.where(rng.random(n_rows) < 0.05, np.nan, rng.normal(group, 1.5))
    names = [f"shop {number}" for number in range(n_levels)]
    columns = {"x": x, "y": rng.normal(group % 3), "weight": rng.uniform(0, 2, n_rows)}
    return pd.DataFrame(columns | {"shop": pd.Categorical.from_codes(shop, names)})


@pytest.mark.parametrize("dissimilarity", ["matching", "frequency", "hybrid"])
@pytest.mark.parametrize("k", [5, 70])
def test_rough_costs_give_the_exact_search(monkeypatch, dissimilarity, k):
    frame = shops(12_000, 600, seed=k)
    model = dp.KPrototypes(
        k, dissimilarity=dissimilarity, gamma=0.3, n_init=2, chunk_rows=4000, random_state=0
    )
    in_doubt = many_levels.RoughLevels.in_doubt
    shares = []

    def counted(self, *costs):
        found = in_doubt(self, *costs)
        shares.append(len(found) / len(self.norms))
        return found

    monkeypatch.setattr(many_levels.RoughLevels, "in_doubt", counted)
    model.fit(frame, sample_weight="weight").save("rough.json")
    assert 0 < np.mean(shares) < 1
    monkeypatch.setattr(many_levels, "FEWEST_SKIPPED", 10**6)
    assert_same_model(model.fit(frame, sample_weight="weight"), dp.load_model("rough.json"))


def test_tallies_of_many_levels_are_small_and_exact(monkeypatch):
    frame = shops(16_000, 4000, seed=0)
    store = dp.ingest(frame.assign(branch=frame["shop"]), "store", chunk_rows=1000)

    def fit_and_measure():
        sizes = []
        model = dp.KPrototypes(
            80, ignore=["branch"], strategy="lloyd", init="random", max_iter=2, random_state=0
        )
        with Callback(posttask=lambda key, result, *_: sizes.append(sizeof(result))):
            model.fit(store, sample_weight="weight")
            score = model.score(store)
        return model, score, max(sizes)

    model, score, largest = fit_and_measure()
    monkeypatch.setattr(level_counts, "FEWEST_COMPACTED", 10**9)
    dense_model, dense_score, dense_largest = fit_and_measure()
    assert_same_model(model, dense_model)
    pd.testing.assert_frame_equal(model.profile(), dense_model.profile(), check_exact=True)
    assert score == dense_score
    assert largest < dense_largest / 4
