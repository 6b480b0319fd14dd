"""Row weights hold in everything that sums over rows."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import daskproto as dp
from tests.tables import assert_same_model, blobs

SURVEY = blobs(120, 2).assign(w=np.arange(120) % 2 * 200 + 100, bought=np.arange(120) % 2 == 0)


def page(path="report.html"):
    return " ".join(Path(path).read_text(encoding="utf-8").split())


@pytest.fixture(params=["fitted", "loaded"])
def model(request):
    fitted = dp.KPrototypes(2, ignore=["bought"], random_state=0).fit(SURVEY, sample_weight="w")
    fitted.save("model.json")
    return fitted if request.param == "fitted" else dp.load_model("model.json")


@pytest.mark.parametrize("source", ["frame", "csv", "store"])
def test_the_fits_column_of_weights_holds_for_a_given_table(model, source):
    SURVEY.to_csv("t.csv", index=False)
    table = {"frame": SURVEY, "csv": "t.csv", "store": dp.ingest(SURVEY, "store", chunk_rows=50)}[source]
    model.report("report.html", table, outcome="bought")
    assert "vs 25% overall" in page()
    assert model.score(table) == pytest.approx(-model.cost_)
    assert dp.silhouette_score(model, table) == dp.silhouette_score(model, table, "w")
    np.testing.assert_allclose(model.drift(table).clusters["new_share"], model.sizes_ / 24_000)
    pd.testing.assert_frame_equal(model.stability(table), model.stability(table, "w"))


def test_other_weights_can_be_given_and_absent_ones_get_a_notice(model, caplog):
    model.report("report.html", SURVEY, outcome="bought", sample_weight=1)
    assert "vs 50% overall" in page() and not caplog.text
    model.report("report.html", SURVEY.assign(new=SURVEY["bought"]), outcome="new")
    assert "vs 25% overall" in page()
    model.report("report.html", SURVEY.drop(columns="w"), outcome="bought")
    assert "vs 50% overall" in page() and "lacks the fit's weights, 'w'" in caplog.text


def test_rows_and_their_weight_are_told_apart(model):
    model.report("report.html")
    labels = model.predict(SURVEY)
    first = f"{(labels == 0).sum()} rows, weighted to {SURVEY['w'][labels == 0].sum():,}"
    for text in page(), model.summary(), model._repr_html_():
        assert "120 rows, weighted to 24,000" in text and first in text
        assert not re.search(r"\d,\d\d\d rows", text)


@pytest.mark.parametrize("weights", ["mostly zero", "a few heavy", "mostly blank"])
def test_a_few_rows_that_carry_the_table_set_its_scales(weights):
    frame = blobs(60_000, 4).assign(x2=lambda rows: np.exp(rows["x2"] / 3))
    chosen = np.arange(60_000) % 300 == 7
    alone = dp.KPrototypes(4, random_state=0).fit(frame[chosen])
    if weights == "mostly blank":
        model = dp.KPrototypes(4, random_state=0).fit(frame[chosen].reindex(frame.index))
    else:
        rest = 0 if weights == "mostly zero" else 1e-9
        model = dp.KPrototypes(4, random_state=0).fit(frame, sample_weight=np.where(chosen, 1, rest))
    pd.testing.assert_series_equal(model.column_weights_, alone.column_weights_, rtol=0.05)
    assert model.cost_ == pytest.approx(alone.cost_, rel=0.02)
    assert model.stability()["jaccard"].notna().all()


def test_the_sample_by_weight_depends_on_neither_source_nor_chunks():
    weights = np.random.default_rng(0).pareto(1, 40_000) * (np.arange(40_000) % 2)
    frame = blobs(40_000).assign(w=weights)
    from_frame = dp.KPrototypes(4, chunk_rows=9000, random_state=0).fit(frame, sample_weight="w")
    store = dp.ingest(frame, "store", chunk_rows=9000)
    assert_same_model(dp.KPrototypes(4, random_state=0).fit(store, sample_weight="w"), from_frame)
    one_chunk = dp.KPrototypes(4, random_state=0).fit(frame, sample_weight="w")
    pd.testing.assert_series_equal(one_chunk.column_weights_, from_frame.column_weights_)
