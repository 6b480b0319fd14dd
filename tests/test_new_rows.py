"""New rows get their true labels, however their types differ from the fit's, or an error."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import daskproto as dp
from tests.tables import blobs

TIMES = pd.Series(pd.date_range("2024-01-01", periods=48, freq="h"))


def through_csv(frame):
    frame.to_csv("t.csv", index=False)
    return "t.csv"


@pytest.mark.parametrize("convey", [pd.DataFrame, through_csv])
@pytest.mark.parametrize(("fitted", "given"), [(None, "Asia/Tokyo"), ("UTC", None)])
def test_zoned_and_naive_times_are_not_mixed(fitted, given, convey):
    model = dp.KPrototypes(4).fit(pd.DataFrame({"at": TIMES.dt.tz_localize(fitted)}))
    with pytest.raises(ValueError, match="'at' had (a|no) time zone"):
        model.predict(convey(pd.DataFrame({"at": TIMES.dt.tz_localize(given)})))


def test_zones_may_differ_and_a_text_file_is_in_the_models():
    frame = pd.DataFrame({"at": TIMES.dt.tz_localize("Asia/Tokyo")})
    model = dp.KPrototypes(4).fit(frame)
    in_another_zone = pd.DataFrame({"at": frame["at"].dt.tz_convert("America/Lima")})
    without_a_zone = through_csv(TIMES.rename("at"))
    for table in (in_another_zone, without_a_zone):
        assert np.asarray(model.predict(table)).tolist() == model.labels_.tolist()


@pytest.mark.parametrize(
    "levels",
    [
        np.array([0.1, 0.2, 0.7], np.float32),
        np.array([Decimal("0.07"), Decimal("1.15"), Decimal("4.35")]),
        np.array(["", "a", "b"]),
        np.array([" ", None, "b"]),
        pd.to_timedelta([1, 2, 1500], "ms").to_numpy(),
    ],
)
@pytest.mark.parametrize("fold_levels", [False, True])
def test_levels_survive_a_text_file(levels, fold_levels):
    frame = pd.DataFrame({"c": levels[np.arange(90) % 3], "x": np.arange(90) / 7})
    model = dp.KPrototypes(3, categorical=["c"], gamma=50, fold_levels=fold_levels).fit(frame)
    if levels.dtype.kind != "m":
        np.testing.assert_allclose(model.transform(through_csv(frame)), model.transform(frame))
    assert model.predict(through_csv(frame)).compute().tolist() == model.labels_.tolist()


def test_float32_rows_match_float64_levels():
    frame = pd.DataFrame({"c": [0.1, 0.2, 0.7] * 9})
    model = dp.KPrototypes(3, categorical=["c"]).fit(frame)
    assert model.predict(frame.astype(np.float32)).tolist() == model.labels_.tolist()


@pytest.mark.parametrize("convey", [pd.DataFrame, through_csv])
def test_a_column_that_says_nothing_gets_a_notice(convey, caplog):
    frame = blobs()
    model = dp.KPrototypes(3, chunk_rows=500).fit(frame)
    model.predict(convey(frame.assign(x0=frame["x0"].mask(frame.index < 1999))))
    assert not caplog.text  # one value, in the last row, is enough
    model.predict(convey(frame.assign(x0=np.nan, c0="new", c1=None)))
    assert [record.message.split(",")[0] for record in caplog.records] == [
        "Column 'x0' has no usable value",
        "Column 'c0' has only levels that the fit never saw",
        "Column 'c1' has no usable value",
    ]


@pytest.mark.parametrize("pruning", [None, "bitmap", "triangle"])
@pytest.mark.parametrize("dissimilarity", ["matching", "frequency"])
def test_a_wild_value_picks_the_prototype_on_its_side(pruning, dissimilarity):
    frame = blobs(k=6)
    model = dp.KPrototypes(
        6, objective="classic", pruning=pruning, dissimilarity=dissimilarity, random_state=0
    ).fit(frame)
    wild = frame[:6].assign(x0=[-1e7, -1e9, -1e30, 1e7, 1e9, 1e30])
    means = model.prototypes_["x0"]
    expected = [means.argmin()] * 3 + [means.argmax()] * 3
    assert model.predict(wild).tolist() == expected
    assert model.transform(wild).argmin(axis=1)[[0, 1, 3, 4]].tolist() == expected[1:5]


def test_the_other_columns_decide_where_a_wild_one_cannot():
    frame = pd.DataFrame({"x": [0.0, 0, 9] * 5, "c": list("abb") * 5})
    model = dp.KPrototypes(3).fit(frame)
    assert model.predict(frame[:2].assign(x=-1e12)).tolist() == model.labels_[:2].tolist()
