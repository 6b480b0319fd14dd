"""What users share (a model, a report, a pickle, a terminal) holds no more than it should."""

import copy
import json
import pickle
import pickletools
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import daskproto as dp
from daskproto.cli import main
from tests.tables import ROOT, assert_same_model, blobs

# Every address has under 1% of the rows, but for one that has just that.
EMAILS = [f"user{row % 200}@work" for row in range(2000)]
EMAILS[:20] = ["shared@work"] * 20
FRAME = blobs().assign(email=EMAILS, phone=5_550_100_000 + np.arange(2000) * 7)


def everything_shared(model, *table):
    model.save("model.json")
    model.report("report.html", *table)
    return Path("model.json").read_bytes() + Path("report.html").read_bytes()


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("params", [{"ignore": ["email", "phone"]}, {"columns": ["x0", "c0"]}])
def test_rare_levels_of_a_left_out_column_are_pooled(params, stored, ordered):
    frame = FRAME.astype({"email": pd.CategoricalDtype(ordered=True)}) if ordered else FRAME
    model = dp.KPrototypes(3, **params).fit(dp.ingest(frame, "store", chunk_rows=700) if stored else frame)
    shared = everything_shared(model) + pickle.dumps(model)
    assert b"shared@" in shared and b"user1" not in shared
    assert b"5550100000" not in shared and b"5550113993" not in shared
    emails = model.profile().query("column == 'email'")
    assert (emails["share"] * emails["size"]).groupby(emails["level"]).sum().round().to_dict() == {
        "(other)": 1980,
        "shared@work": 20,
    }


@pytest.mark.parametrize(
    "parts",
    [[FRAME[:9], FRAME[20:60]], [FRAME, FRAME[20:], FRAME[20:60]]],
    ids=["under 10 rows", "under 1 percent"],
)
def test_a_level_needs_10_rows_and_1_percent(parts):
    frame = pd.concat(parts)
    assert b"shared@" not in everything_shared(dp.KPrototypes(3, ignore=["email"]).fit(frame))
    dp.KPrototypes(3, ignore=["email"]).fit(FRAME).report("report.html", frame)
    assert "shared@" not in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("chunk_rows", [None, 700])
def test_a_pickle_holds_no_credentials(s3, chunk_rows):
    remote = {"storage_options": s3.options}
    FRAME.to_parquet("s3://bucket/t.parquet", **remote)
    store = dp.ingest(FRAME, "s3://bucket/store", chunk_rows=chunk_rows, **remote)
    for source in (store, "s3://bucket/t.parquet"):
        model = dp.KPrototypes(3, chunk_rows=chunk_rows).fit(source, **remote)
        pickled = pickle.dumps(model)
        assert b"dummy" not in pickled
        assert pickle.loads(pickled).predict(FRAME).tolist() == model.labels_.compute().tolist()


def test_the_terminal_is_sent_no_escapes(capsys):
    names = {"x0": "a\x1b[2Jb", "c0": "c\x1b]0;d\x07", "seven": "e\x9bf"}
    blobs().assign(seven=7).replace("level0", "\x1b[31m").rename(columns=names).to_parquet("t.parquet")
    assert main(["ingest", "t.parquet", "store"]) == main(["info", "store"]) == 0
    assert main(["cluster", "store", "-o", "out"]) == main(["info", "out/model.json"]) == 0
    assert main(["cluster", "store", "--ignore", "nothing"]) == 1
    printed = "".join(capsys.readouterr())
    assert r"a\x1b[2Jb" in printed and printed.replace("\n", "").isprintable()


def staff(n_apart=1):
    """Two large groups and a far small one. Its salaries and diagnoses stand out, as does a lone bonus."""
    rng = np.random.default_rng(0)
    group = np.r_[np.arange(600) % 2, [9] * n_apart]
    frame = pd.DataFrame(
        {
            "x": 10 * group + rng.normal(size=len(group)),
            "salary": np.where(group == 9, 87_654.0, rng.normal(40_000, 3000, len(group)).round()),
            "ill": (group == 9) | (np.arange(len(group)) % 10 == 0),
            "bonus": np.nan,
        }
    )
    frame.loc[:1, "bonus"] = 7_531.0, 8_642.0
    return frame


def fit_staff(frame, **options):
    model = dp.KPrototypes(3, objective="classic", ignore=["salary", "ill", "bonus"], random_state=0)
    return model.fit(frame, **options)


@pytest.mark.parametrize("weight", [None, 500.0])
@pytest.mark.parametrize("n_apart", [1, 9])
def test_left_out_figures_of_under_ten_rows_are_held_back(n_apart, weight):
    frame = staff(n_apart)
    weights = None
    if weight:  # each bonus is on one heavy row, which must not pass for many
        weights = np.where(frame["bonus"].notna(), 1000 * weight, weight)
    model = fit_staff(frame, sample_weight=weights)
    shared = everything_shared(model) + pickle.dumps(model)
    model.report("given.html", frame, outcome="salary", sample_weight=weights)
    shared += Path("given.html").read_bytes()
    for secret in b"87654", b"87,65", b"7531.", b"7,531", b"8642.", b"8,642":
        assert secret not in shared
    profile = dp.load_model("model.json").profile().query("role == 'ignored'")
    assert profile.query("cluster == 2")[["mean", "std", "missing", "share"]].isna().all(axis=None)
    assert profile.query("column == 'bonus'")["mean"].isna().all()
    assert profile.query("column == 'salary' and cluster < 2")["mean"].between(30_000, 50_000).all()


def test_ten_rows_are_enough_and_the_fitted_profile_is_whole():
    assert b"87654" in everything_shared(fit_staff(staff(10)))
    assert fit_staff(staff(1)).profile().query("column == 'salary'")["mean"].max() == 87_654


def test_a_held_back_figure_does_not_follow_from_the_others():
    """Two tables that differ only in the small cluster's left-out values give the same file."""
    first = staff(1)
    second = first.copy()
    second.loc[600, ["salary", "ill", "bonus"]] = np.nan, False, 5.0
    for name, frame in {"first": first, "second": second}.items():
        fit_staff(frame).save(name)
    assert Path("first").read_text() == Path("second").read_text()


def test_small_clusters_that_are_many_rows_together_keep_the_overall_figure():
    frame = pd.DataFrame({"x": np.arange(40) // 8 * 10.0 + np.arange(40) % 2, "paid": np.arange(40) ** 2})
    dp.KPrototypes(5, ignore=["paid"], random_state=0).fit(frame).report("report.html", outcome="paid")
    assert Path("report.html").read_text(encoding="utf-8").count("<b>–</b> average paid <small>vs 514 ") == 5


@pytest.mark.parametrize("objective", ["balanced", "classic"])
def test_a_file_has_no_extreme_of_a_clustered_column(objective):
    frame = pd.DataFrame({"x": np.r_[-1234.5, np.linspace(0, 100, 58), 4321.5]})
    dp.KPrototypes(1, objective=objective).fit(frame).save("model.json")
    text = Path("model.json").read_text()
    assert "1234.5" not in text and "4321.5" not in text
    cuts_by_dimension, _, _ = json.loads(text)["notes"]["distributions"]
    (cuts,) = cuts_by_dimension
    assert cuts[0] == cuts[4] and cuts[-1] == cuts[-5]


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_model_is_held_back_when_it_is_saved_again(version):
    saved = json.loads((ROOT / f"tests/formats/{version}/model.json").read_text())
    columns = {column["name"]: column for column in saved["objective"]["columns"]}
    columns["sex"] |= {"levels": ["Zed", "female", "male"], "counts": [1, 165, 178, 0]}
    saved["totals"]["members"][2] = 1  # as if its weight were one row's
    Path("old.json").write_text(json.dumps(saved))
    old = dp.load_model("old.json")
    old.save("new.json")
    new = dp.load_model("new.json")
    text = Path("new.json").read_text()
    assert "Zed" not in text and '"low": 32.1' not in text and '"low": 2007' not in text
    assert old.profile().query("column == 'year'")["mean"].notna().tolist() == [True] * 3
    assert new.profile().query("column == 'year'")["mean"].notna().tolist() == [True, True, False]
    assert_same_model(old, new)
    new.save("again.json")
    assert Path("again.json").read_text() == text


def test_a_pickle_holds_no_rows_and_names_no_inner_module():
    frame = blobs().assign(salary=np.random.default_rng(0).normal(size=2000))
    model = dp.KPrototypes(3, ignore=["salary"], init=frame[:3]).fit(frame).rename(list("abc"))
    pickled = pickle.dumps(model)
    assert not any(struct.pack("<d", value) in pickled for value in [*frame["salary"], *frame["x0"][3:]])
    texts = {text for _, text, _ in pickletools.genops(pickled) if isinstance(text, str)}
    assert {text for text in texts if text.startswith("daskproto")} == {"daskproto"}
    loaded = pickle.loads(pickled)
    assert_same_model(loaded, model)
    assert loaded.labels_.tolist() == model.labels_.tolist()
    assert loaded.names_ == list("abc")
    pd.testing.assert_frame_equal(loaded.stability(), model.stability())


def test_a_copy_keeps_the_sample_and_has_names_of_its_own():
    model = dp.KPrototypes(3).fit(blobs())
    copy.deepcopy(model).rename(list("abc")).report("report.html")
    assert "Typical rows" in Path("report.html").read_text(encoding="utf-8") and "a" not in model.names_


def test_a_pickle_of_an_earlier_release_says_what_to_do():
    with pytest.raises(ValueError, match="call save, and open that file with load_model"):
        dp.KPrototypes().__setstate__({"n_clusters": 3})
