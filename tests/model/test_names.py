from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import daskproto as dp
from tests.tables import blobs


def test_suggested_names_say_what_sets_a_cluster_apart(penguins):
    model = dp.KPrototypes(3, ignore=["sex", "year"], random_state=0).fit(penguins)
    assert [name.split(",")[0] for name in model.names_] == model.prototypes_["species"].tolist()
    assert dp.KPrototypes(1).fit(penguins).names_ == ["Near the average"]


@pytest.mark.parametrize(("k", "numbers", "categories"), [(20, 1, 0), (60, 3, 2), (12, 0, 2)])
def test_suggested_names_are_short_and_distinct(k, numbers, categories):
    frame = blobs(numbers=numbers, categories=categories).add_prefix("How much would you say that you like ")
    names = dp.KPrototypes(k, random_state=0).fit(frame).names_
    assert len(set(names)) == k and max(map(len, names)) <= 50


def test_names_are_saved_and_shown_everywhere():
    frame = blobs(missing=0.5)
    model = dp.KPrototypes(3, random_state=0).fit(frame)
    model.write_labels(frame, "labels.csv")
    assert "name" not in pd.read_csv("labels.csv")
    suggested = model.names_
    assert model.rename({0: "=Retirees", suggested[2]: "Young"}) is model
    model.save("model.json")
    loaded = dp.load_model("model.json")
    assert loaded.names_ == ["=Retirees", suggested[1], "Young"]
    assert "Young" in loaded.summary() and "Young" in loaded._repr_html_()
    assert loaded.profile().groupby("cluster")["name"].first().tolist() == loaded.names_
    loaded.write_labels(frame, "labels.parquet")
    names = pd.read_parquet("labels.parquet")["name"].fillna("")
    assert names.tolist() == [[*loaded.names_, ""][label] for label in model.labels_]
    loaded.write_labels(frame, "labels.csv")
    assert "'=Retirees" in pd.read_csv("labels.csv")["name"].tolist()
    assert model.fit(frame).names_ == suggested


@pytest.mark.parametrize("names", [{3: "a"}, {-1: "a"}, {0: ""}, {0: 5}, {0: "a", 1: "a"}, ["a"], "abc"])
def test_bad_names_change_nothing(names):
    before = (model := dp.KPrototypes(3).fit(blobs())).names_
    with pytest.raises(ValueError):
        model.rename(names)
    assert model.names_ == before


@pytest.mark.parametrize("source", ["frame", "t.csv", "t.parquet", "store"])
def test_keep_puts_source_columns_beside_the_labels(source):
    frame = (
        blobs(500)
        .round(3)
        .assign(code=[f"{row:05}" for row in range(500)], cost=np.arange(500) % 7, name="n")
    )
    frame.to_csv("t.csv", index=False)
    frame.to_parquet("t.parquet")
    dp.ingest(frame, "store", chunk_rows=128)
    model = dp.KPrototypes(3, chunk_rows=128).fit(frame[["x0", "c0"]]).rename(list("abc"))
    source = frame if source == "frame" else source
    model.write_labels(source, "some.parquet", key="code", keep=["c1", "x0"])
    assert pd.read_parquet("some.parquet").columns.tolist() == ["code", "c1", "x0", "cluster", "cost", "name"]
    model.write_labels(source, "all.parquet", keep="all")
    found = pd.read_parquet("all.parquet")
    assert found["cluster"].tolist() == model.labels_.tolist()
    kept = found.drop(columns=["row", "cluster", "cost", "name"]).rename(
        columns=lambda name: name.removeprefix("source_")
    )
    pd.testing.assert_frame_equal(kept, frame, check_dtype=False)
    with pytest.raises(ValueError, match="keep names 'cdoe'"):
        model.write_labels(source, "all.parquet", keep=["cdoe"])


def test_labels_as_a_folder_of_parts():
    store = dp.ingest(blobs(1200), "store", chunk_rows=100)
    model = dp.KPrototypes(3).fit(store)
    model.write_labels(store, "labels.parquet", keep=["c0"])
    model.write_labels(store, "parts/", keep=["c0"])
    assert len(list(Path("parts").iterdir())) == 12
    pd.testing.assert_frame_equal(pd.read_parquet("parts"), pd.read_parquet("labels.parquet"))
    model.write_labels(blobs(50), Path("parts"))
    assert len(pd.read_parquet("parts")) == 50
    Path("parts/notes.txt").touch()
    with pytest.raises(FileExistsError, match="other than labels"):
        model.write_labels(store, "parts/")


def test_csv_keeps_every_kind_of_column_and_runs_none():
    kept = {
        "=sum": [" =1+1", "-x", 'a "b",\nc', None],
        "took": pd.to_timedelta([1, 2, None, 90_000], "s"),
        "at": pd.date_range("2024-01-01", periods=4, tz="Europe/Paris"),
        "tags": [[1], [], None, [2, 3]],
    }
    frame = pd.DataFrame({"x": [-1.5, 2, 3, 4]} | kept)
    dp.KPrototypes(2, chunk_rows=3).fit(frame[["x"]]).write_labels(frame, "labels.csv", keep="all")
    found = pd.read_csv("labels.csv")
    assert found["'=sum"].fillna("").tolist() == ["' =1+1", "'-x", 'a "b",\nc', ""]
    assert found["x"].tolist() == [-1.5, 2, 3, 4] and found["tags"][3] == "[2, 3]"
    assert pd.to_timedelta(found["took"]).tolist() == frame["took"].tolist()
    assert pd.to_datetime(found["at"]).tolist() == frame["at"].tolist()


@pytest.mark.parametrize(
    ("question", "asked"),
    [("Do you ever gamble?", "gamble"), ("Do you have a car?", "car"), ("Pets?", "Pets")],
)
def test_a_question_is_named_by_what_it_asks(question, asked):
    answers = ["Yes"] * 60 + ["No"] * 40
    model = dp.KPrototypes(2, random_state=0).fit(pd.DataFrame({question: answers}))
    assert model.names_ == [asked.capitalize(), f"No {asked}"]
