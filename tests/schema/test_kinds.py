"""Ordered, cyclic and located columns, and markers of missing."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import NearestNeighbors

import daskproto as dp
from daskproto.cli import main
from daskproto.explain.report.pictures import sample_figure
from tests.tables import assert_same_model, blobs

LIKERT = ["Strongly disagree", "Disagree", "Neither, really", "Agree", "Strongly agree"]
WEEK = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
PLACE = ("lat", "lon")


def fit(frame, k=4, **parameters):
    return dp.KPrototypes(k, random_state=0, **parameters).fit(frame)


def vectors(frame):
    lat, lon = np.radians(frame[list(PLACE)].to_numpy()).T
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def located(frame, points):
    x, y, z = points.T
    return frame.assign(lat=np.degrees(np.arctan2(z, np.hypot(x, y))), lon=np.degrees(np.arctan2(y, x)))


def towns(n, seed, lat=-17, lon=180, spread=3):
    rng, frame = np.random.default_rng(seed), blobs(n, seed=seed, numbers=2, categories=1)
    centre = vectors(pd.DataFrame({"lat": [lat], "lon": [lon]}))
    offsets = rng.normal(size=(12, 3))[rng.integers(0, 12, n)] + rng.normal(0, 0.4, (n, 3))
    return located(frame, centre + np.radians(spread) * offsets)


def sources(frame):
    frame.to_csv("t.csv", index=False)
    frame.to_parquet("t.parquet")
    return frame, "t.csv", "t.parquet", dp.ingest(frame, "store", overwrite=True)


def test_an_order_is_an_ordered_categorical_from_any_source():
    answers = np.random.default_rng(0).choice(LIKERT[:2] + LIKERT[3:], 500)
    frame = blobs(500).assign(q=answers)
    expected = fit(frame.assign(q=pd.Categorical(answers, LIKERT, ordered=True)))
    frame.loc[::7, "q"] = frame["q"].str.upper()
    for source in sources(frame):
        assert_same_model(model := fit(source, ordered={"q": LIKERT}), expected)
        model.save("model.json")
        assert dp.load_model("model.json").predict(frame).tolist() == expected.labels_.tolist()
    assert_same_model(fit(dp.ingest("t.csv", "ordered", ordered={"q": LIKERT})), expected)


def test_numbers_may_be_given_an_order():
    frame = pd.DataFrame({"band": [3, 3, 3, 9, 1, 1]})
    for source in sources(frame):
        assert fit(source, 2, ordered={"band": [3, 9, 2, 5, 1]}).prototypes_["band"].tolist() == [3, 1]


def test_a_level_outside_the_order_is_named_and_may_be_missing():
    frame = pd.DataFrame({"q": ["Agree", "Disagree", "Unsure", "Agree"]})
    model = dp.KPrototypes(2, ordered={"q": LIKERT})
    with pytest.raises(ValueError, match=r"'q' holds 'Unsure'.*missing=\['Unsure'\]"):
        model.fit(frame)
    assert model.fit(frame, missing=["Unsure"]).labels_.tolist() == [0, 1, -1, 0]


@pytest.mark.parametrize("objective", ["balanced", "classic"])
@pytest.mark.parametrize("seed", range(4))
def test_shifting_the_clock_changes_no_label(seed, objective):
    rng, frame = np.random.default_rng(seed), blobs(1500, seed=seed, spread=1)
    hours = (3 * frame["x0"] + rng.normal(0, 3, 1500)).round(seed % 2 * 3).mask(rng.random(1500) < 0.02)
    first, *others = (
        fit(frame.assign(hour=(hours + shift) % 24), cyclic={"hour": 24}, objective=objective)
        for shift in (0, 5, 12)
    )
    for model, shift in zip(others, (5, 12), strict=True):
        assert model.labels_.tolist() == first.labels_.tolist()
        moved = model.prototypes_["hour"] - first.prototypes_["hour"]
        np.testing.assert_allclose(moved % 24, shift, atol=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_turning_the_globe_changes_no_label(seed):
    frame = towns(1500, seed, spread=[3, 30][seed % 2])
    expected = fit(frame, 5, location=PLACE).labels_.tolist()
    assert fit(frame.assign(lon=(frame["lon"] + 77) % 360), 5, location=PLACE).labels_.tolist() == expected
    turn = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))[0]
    assert fit(located(frame, vectors(frame) @ turn), 5, location=PLACE).labels_.tolist() == expected


@pytest.mark.parametrize(("lat", "lon"), [(-17, 180), (90, 0), (51, 0)])
def test_a_location_costs_its_squared_chord_and_is_shown_at_its_centre(lat, lon):
    frame = towns(600, 0, lat, lon)[list(PLACE)]
    model, points = fit(frame, location=PLACE, objective="classic"), vectors(frame)
    centres = np.array([points[model.labels_ == cluster].mean(axis=0) for cluster in range(4)])
    chords = ((points[:, None] - centres) ** 2).sum(axis=2)
    np.testing.assert_allclose(model.transform(frame), chords / points.var(axis=0).sum(), atol=1e-4)
    expected = centres / np.linalg.norm(centres, axis=1, keepdims=True)
    np.testing.assert_allclose(vectors(model.prototypes_), expected, atol=1e-6)
    means = model.profile().pivot(index="cluster", columns="column", values="mean")
    np.testing.assert_allclose(vectors(means), expected, atol=1e-6)
    assert model.importances_.tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    ("values", "period", "expected"),
    [
        ([22, 23, 0, 23], 24, 23),
        ([11, 12, 1, 12], 12, 12),
        ([-170, 175, -170, 175], 360, -177.5),
        (["Sat", "Sun", "Mon", "Sun"], WEEK, "Sun"),
        (["23:00", "01:00", "02:00", "00:00"], 24, pd.Timedelta(minutes=30)),
    ],
)
def test_a_circle_is_shown_in_its_own_terms(values, period, expected):
    model = fit(pd.DataFrame({"at": values}), 1, cyclic={"at": period})
    assert model.prototypes_["at"][0] == (pytest.approx(expected) if period in (12, 360) else expected)


def test_place_gives_regions_until_its_weight_is_lowered():
    frame = towns(4000, 1)
    neighbours = NearestNeighbors(n_neighbors=1).fit(vectors(frame)).kneighbors()[1][:, 0]
    regions, speckle = (
        fit(frame, 8, location=PLACE, column_weights=weights) for weights in ("auto", {"location": 0.2})
    )
    assert (regions.labels_ == regions.labels_[neighbours]).mean() > 0.9
    assert (speckle.labels_ == speckle.labels_[neighbours]).mean() < 0.6
    assert speckle.column_weights_[list(PLACE)].tolist() == [0.2, 0.2]


@pytest.mark.parametrize(("lat", "lon"), [(-17, 180), (88, 0), (40, -100)])
def test_the_index_prunes_a_location_and_a_circle(lat, lon):
    frame = towns(30_000, 2, lat, lon)[list(PLACE)].assign(hour=lambda rows: rows["lat"] * 5 % 24)
    frame = frame.mask(np.arange(frame.size).reshape(frame.shape) % 9973 == 0)
    store = dp.ingest(frame, "store", location=PLACE, cyclic={"hour": 24}, chunk_rows=15_000)
    plain, pruned = (
        fit(store, 40, pruning=pruning, strategy="lloyd", max_iter=8) for pruning in (None, "bitmap")
    )
    pd.testing.assert_frame_equal(plain.prototypes_, pruned.prototypes_)
    assert np.array_equal(pruned.labels_.compute(), plain.predict(frame))
    assert pruned.n_distances_ < 0.7 * plain.n_distances_


def test_maps_have_north_up_and_cross_the_date_line():
    frame = towns(500, 0)
    for parameters in {"location": PLACE}, {"coordinates": PLACE}, {"coordinates": PLACE[::-1]}:
        model = fit(frame, **parameters)._model
        across, up = sample_figure(model, model.sample).axes[0].collections[0].get_offsets().T
        np.testing.assert_allclose(up, frame["lat"])
        assert np.ptp(across) < 40 or "coordinates" in parameters


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"location": PLACE[::-1]}, "latitude and then a longitude, in degrees, but 'lon' reaches"),
        ({"location": "lat"}, "must name a latitude and a longitude"),
        ({"location": PLACE, "ignore": ["lat"]}, "both ignore and location"),
        ({"location": PLACE, "column_weights": {"lat": 1, "lon": 2}}, "one weight"),
        ({"location": PLACE, "log": ["lat"]}, "not clustered as a plain number"),
        ({"cyclic": ["x0"]}, "must be a dict"),
        ({"cyclic": {"x0": 0}}, "positive number"),
        ({"cyclic": {"c0": 7}}, "'c0' is numeric"),
        ({"cyclic": {"day": 24}}, "holds dates"),
        ({"ordered": {"c9": LIKERT}}, "ordered names 'c9'"),
        ({"ordered": {"x0": LIKERT}}, "no order for it"),
        ({"ordered": {"c0": ["a", "a"]}}, "each once"),
    ],
)
def test_bad_kinds_are_refused(parameters, message):
    with pytest.raises(ValueError, match=message):
        fit(towns(100, 0).assign(day=pd.date_range("2024", periods=100)), **parameters)


def test_markers_by_column_are_missing_from_any_source_and_remembered():
    rows, frame = np.arange(600), blobs(600)
    frame = frame.assign(
        wait=rows % 30, other=rows % 5 + 995, day=pd.Timestamp("2024") + pd.to_timedelta(rows, "D")
    )
    missing = {"wait": [999, -1], "c0": "unknown", "day": ["1900-01-01"]}
    gaps = {"wait": rows % 4 == 0, "c0": rows % 9 == 0, "day": rows % 11 == 0}
    marks = {"wait": np.where(rows % 8, 999, -1), "c0": "unknown", "day": pd.Timestamp("1900")}
    expected = fit(frame.assign(**{name: frame[name].mask(gap) for name, gap in gaps.items()}))
    frame = frame.assign(**{name: frame[name].mask(gap, marks[name]) for name, gap in gaps.items()})
    every = sources(frame)
    models = [dp.KPrototypes(4, random_state=0).fit(source, missing=missing) for source in every]
    for model in [*models, fit(dp.ingest("t.csv", "marked", missing=missing))]:
        assert model.cost_ == pytest.approx(expected.cost_)
        model.save("model.json")
        for source in every:
            assert np.array_equal(np.asarray(dp.load_model("model.json").predict(source)), expected.labels_)
    with pytest.raises(ValueError, match="missing names 'wiat'.*'wait'"):
        expected.predict(frame, missing={"wiat": [999]})


def test_markers_in_an_array_and_in_an_ordered_categorical():
    values = np.array([[1.0, 5], [2, 999], [9, 7]])
    model = dp.KPrototypes(1).fit(values, missing={1: [999]})
    assert model.prototypes_.iloc[0].tolist() == [4, 6]
    assert model.transform(values[1:2]) == model.transform(np.array([[2, np.nan]]))
    answers = pd.Categorical(["low", "unsure", "mid", "high"], ["low", "unsure", "mid", "high"], ordered=True)
    assert (
        dp.KPrototypes(1).fit(pd.DataFrame({"q": answers}), missing={"q": ["unsure"]}).profile()["mean"][0]
        == 1
    )


def test_kinds_on_the_command_line():
    rng = np.random.default_rng(0)
    frame = towns(300, 0).assign(
        q0=rng.choice(LIKERT, 300),
        q1=rng.choice(LIKERT, 300),
        day=rng.choice(WEEK, 300),
        hour=rng.integers(0, 24, 300),
        wait=rng.choice([1, 2, 3, -1], 300),
    )
    frame.to_csv("t.csv", index=False)
    order = 'q0,q1=Strongly disagree,Disagree,"Neither, really",Agree,Strongly agree'
    flags = ["--ordered", order, "--cyclic", "hour=24", "--cyclic", f"day={','.join(WEEK)}"]
    assert (
        main(
            [
                "cluster",
                "t.csv",
                "-k",
                "4",
                "-o",
                "out",
                *flags,
                "--location",
                "lat,lon",
                "--missing",
                "wait=-1",
            ]
        )
        == 0
    )
    kinds = {"ordered": {"q0": LIKERT, "q1": LIKERT}, "cyclic": {"hour": 24, "day": WEEK}, "location": PLACE}
    expected = dp.KPrototypes(4, random_state=0, **kinds).fit("t.csv", missing={"wait": [-1]})
    assert_same_model(loaded := dp.load_model("out/model.json"), expected)
    assert loaded.predict(frame).tolist() == expected.labels_.compute().tolist()
    assert "A map of the sample" in Path("out/report.html").read_text()
