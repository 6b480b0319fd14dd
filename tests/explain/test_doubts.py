import html
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import daskproto as dp
from daskproto.cli import main
from daskproto.explain.doubts import doubts
from daskproto.explain.profile import views
from tests.tables import Classic, blobs

RNG = np.random.default_rng(0)
CLEAR = blobs(3000, 3, numbers=5, spread=5, seed=5)
EARLY = np.arange(3000) < 900
DAYS = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.where(EARLY, 0, 400) + RNG.uniform(0, 30, 3000), "D")


def doubts_of(model, words=""):
    return [doubt for doubt in doubts(model._with_stability(), views(model._model)) if words in doubt.seen]


@pytest.mark.parametrize(
    ("make", "frame", "words"),
    [
        (Classic, CLEAR.assign(gain=np.r_[np.full(9, 1e5), np.arange(2991) / 3]), "cluster 3 by gain"),
        (Classic, CLEAR.assign(twin=CLEAR["x1"].round()).sort_values("x1"), "x1 and twin"),
        (Classic, CLEAR.assign(twin=CLEAR["c0"] + "s"), "c0 and twin"),
        (dp.KPrototypes, CLEAR.assign(branch=np.arange(3000) % 4), "may be codes: branch"),
        (dp.KPrototypes, CLEAR.assign(wait=np.where(EARLY, 999, RNG.integers(0, 30, 3000))), "wait = 999"),
        (
            dp.KPrototypes,
            CLEAR.assign(c0=CLEAR["c0"].mask(EARLY), c1=CLEAR["c1"].mask(EARLY))[["c0", "c1", "x0"]],
            "lack c0, c1",
        ),
        (dp.KPrototypes, CLEAR[["x0", "c0"]].assign(day=DAYS), "periods of time, by day"),
    ],
)
def test_following_the_advice_cures_the_doubt(make, frame, words):
    model = make(4, random_state=0).fit(frame)
    [doubt] = doubts_of(model, words)
    model.report("report.html")
    assert words in Path("report.html").read_text()
    [option] = doubt.advice.options
    advice = {option.name: option.value}
    cured = model.fit(frame, **advice) if option.name == "missing" else model.set_params(**advice).fit(frame)
    assert not doubts_of(cured, words)


def test_any_cut_of_a_ring_is_unstable():
    angles = np.linspace(0, 2 * np.pi, 3000)
    ring = pd.DataFrame({"x": np.cos(angles), "y": np.sin(angles)})
    assert doubts_of(dp.KPrototypes(3, random_state=0).fit(ring), "resampled rows disagree")


def test_counts_ratings_and_columns_that_share_a_vote_raise_none():
    frame = CLEAR.assign(
        children=RNG.poisson(1.5, 3000), stars=RNG.integers(1, 6, 3000), twin=CLEAR["x1"] * 2
    )
    assert doubts_of(dp.KPrototypes(3, random_state=0).fit(frame)) == []


def test_advice_is_in_the_syntax_of_the_interface(capsys):
    CLEAR.assign(**{"my branch": np.arange(3000) % 4}).to_csv("table.csv", index=False)
    assert main(["cluster", "table.csv", "-k", "3"]) == 0
    assert "--categorical 'my branch'" in capsys.readouterr().out
    assert "categorical=['my branch']" in dp.KPrototypes(3).fit("table.csv").summary()


def test_the_report_spells_advice_both_ways():
    frame = CLEAR.assign(**{"my branch": np.arange(3000) % 4})
    dp.KPrototypes(3, random_state=0).fit(frame).report("report.html")
    page = html.unescape(Path("report.html").read_text(encoding="utf-8"))
    assert "pass categorical=['my branch'] or --categorical 'my branch'<" in page
