"""The map in two levels, refining on a sample, and looking levels up."""

import os
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from llvmlite.binding import get_host_cpu_features

import daskproto as dp
from daskproto.objective import pooling
from daskproto.solver.distances import cost_matrix
from daskproto.solver.groups import GroupedRows, Grouping
from daskproto.solver.seeding import nested_seeds, plus_plus
from tests.tables import ROOT, blobs, places, run


def block_of(frame):
    model = dp.KPrototypes(1).fit(frame)._model
    return model.sample.points.block(), model.metric


@pytest.mark.parametrize(
    "frame",
    [
        blobs(3001, 30),
        blobs(3001, missing=0.1),
        blobs(3001, numbers=0, categories=5),
        places(3001)[["x", "y"]],
        blobs(3001, 30, missing=0.002).sort_values("x0"),
        places(3001).sort_values(["band", "zone"])[["x", "y"]],
    ],
)
def test_a_row_gets_the_nearest_of_what_its_group_considers(frame):
    block, metric = block_of(frame)
    seeds = plus_plus(block, metric, 90, np.random.default_rng(0))
    narrow, costs = Grouping.of(block, seeds, metric, 0.1), cost_matrix(block, seeds, metric)
    groups = cost_matrix(block, narrow.coarse_centres, metric).argmin(axis=1)
    for grouping in narrow, narrow._replace(considered=np.ones_like(narrow.considered)):
        rows = GroupedRows(block, metric, grouping)
        rows.begin(seeds.k)
        assert rows.step(seeds).sizes.sum() == block.n_rows
        expected = np.where(grouping.considered[groups], costs, np.inf).argmin(axis=1)
        assert rows.labels.reshape(-1)[: block.n_rows].tolist() == expected.tolist()
    assert frame.shape[1] > 2 or rows.n_distances < 0.8 * costs.size  # by the triangle test alone


def test_nested_seeds_are_distinct_and_nearly_as_good():
    block, metric = block_of(blobs(8000, 50))
    nested, flat = (
        draw(block, metric, 600, np.random.default_rng(0))
        for draw in (nested_seeds, partial(plus_plus, trials=2))
    )
    assert len(np.unique(nested.means, axis=0)) == 600
    assert (
        cost_matrix(block, nested, metric).min(axis=1).sum()
        < 1.25 * cost_matrix(block, flat, metric).min(axis=1).sum()
    )


def test_a_default_fit_prunes_its_map_at_little_cost():
    frame = blobs(300_000, 60, 6, 4, spread=3)
    auto, plain = (dp.KPrototypes(60, pruning=each, random_state=0).fit(frame) for each in ("auto", None))
    assert auto.n_distances_ < 0.6 * plain.n_distances_ and auto.cost_ < 1.005 * plain.cost_


def test_rows_that_lie_in_order_are_pruned_where_they_are():
    frame = places(100_000).sort_values(["band", "zone", "y"])
    model = dp.KPrototypes(60, random_state=0).fit(frame)
    once = {"n_clusters": 60, "init": model, "strategy": "lloyd", "max_iter": 1, "chunk_rows": 50_000}
    auto, plain = (dp.KPrototypes(pruning=each, **once).fit(frame) for each in ("auto", None))
    assert auto.labels_.tolist() == plain.labels_.tolist() and auto.n_distances_ < 0.2 * plain.n_distances_


@pytest.mark.parametrize("objective", ["balanced", "classic"])
def test_the_sample_refines_as_well_as_two_passes_would(objective):
    store = dp.ingest(blobs(400_000, 1, 4, 3), "store", chunk_rows=50_000)
    default, unrefined = (
        dp.KPrototypes(12, objective=objective, refine=most, random_state=0).fit(store) for most in (2, 0)
    )
    passes = dp.KPrototypes(12, objective=objective, init=unrefined, strategy="lloyd", max_iter=2).fit(store)
    assert default.n_passes_ == 2 and default.cost_ < min(unrefined.cost_, 1.001 * passes.cost_)
    assert dp.KPrototypes(12, objective=objective, tol=0, random_state=0).fit(store).n_passes_ == 4


LOOKUP = """
import numpy as np, pandas as pd, daskproto as dp
for levels in 2, 6, 7, 14, 15, 30, 62, 63, 126, 127, 300:
    frame = pd.DataFrame({"c": pd.Categorical(np.arange(2000) ** 2 // 7 % levels), "x": np.arange(2000) % 3})
    model = dp.KPrototypes(3, gamma=1, column_weights={"x": 1e6, "c": 1}, random_state=0).fit(frame)
    shares = pd.crosstab(model.labels_, frame["c"], normalize="index")
    own = shares.to_numpy()[model.labels_, frame["c"].cat.codes]
    expected = 1 - 2 * own + (shares**2).sum(axis=1).to_numpy()[model.labels_]
    np.testing.assert_allclose(model.transform(frame).min(axis=1), expected, atol=1e-5)
"""


def test_levels_cost_the_same_in_short_and_long_tables():
    exec(LOOKUP)


@pytest.mark.slow
@pytest.mark.parametrize("features", ["", "+avx,+avx2"])
def test_and_on_cpus_with_narrower_permutes(features, tmp_path):
    if features and "avx2" not in get_host_cpu_features().flatten().replace("-avx2", ""):
        pytest.skip("this CPU has no AVX2")
    cpu = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(tmp_path)}
    run(sys.executable, "-c", LOOKUP, env=os.environ | cpu, cwd=ROOT)


def test_the_rarest_levels_are_pooled_where_their_shares_would_not_fit(monkeypatch, caplog):
    monkeypatch.setattr(pooling, "MOST_UNPOOLED_COUNTS", 1000)
    frame = blobs(5000).assign(shop=pd.Categorical(np.random.default_rng(0).zipf(1.2, 5000) % 900))
    model = dp.KPrototypes(10, random_state=0).fit(dp.ingest(frame, "store", chunk_rows=2000))
    assert "all but the 90 commonest" in caplog.text
    shops = model.profile().query("column == 'shop'")
    counts = (shops["share"] * shops["size"]).groupby(shops["level"].astype(str)).sum().round()
    assert counts["(other)"] == frame["shop"].value_counts().iloc[90:].sum() and len(counts) == 91
    assert (
        model.labels_.compute().tolist() == model.predict(frame).tolist() and not model.drift(frame).drifted
    )
    assert "(other)" not in dp.KPrototypes(10, objective="classic").fit(frame).profile()["level"].tolist()
