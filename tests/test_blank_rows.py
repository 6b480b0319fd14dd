"""A row with no value in any clustered column keeps its place, gets -1, and changes nothing else."""

from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import daskproto as dp
from daskproto.cli import main
from tests.tables import blobs

CLEAN = blobs(600, missing=0.02).assign(line=np.arange(600) + 1, country="Chile")
# The same rows, at random places among 100 blank ones.
PLACES = np.sort(np.random.default_rng(0).choice(np.arange(1, 699), 600, replace=False))
GAPPED = CLEAN.set_axis(PLACES).reindex(range(700))


def saved(suffix):
    GAPPED.to_csv("t.csv", index=False)
    GAPPED.to_parquet("t.parquet")
    return f"t.{suffix}"


SOURCES = {
    "frame": lambda: GAPPED,
    "blank text": lambda: GAPPED.fillna({"c0": "", "c1": " "}),
    "csv": lambda: saved("csv"),
    "parquet": lambda: saved("parquet"),
    "dask": lambda: dd.from_pandas(GAPPED, 3),
    "store": lambda: dp.ingest(GAPPED, "store", chunk_rows=200),
}


@pytest.mark.parametrize("chunk_rows", [700, 200])
@pytest.mark.parametrize("kind", SOURCES)
def test_they_take_no_part(kind, chunk_rows):
    source = SOURCES[kind]()
    params = {"dissimilarity": "frequency", "random_state": 0}
    clean = dp.KPrototypes(4, **params).fit(CLEAN)
    model = dp.KPrototypes(4, chunk_rows=chunk_rows, **params)
    labels = np.full(700, -1)
    labels[PLACES] = clean.labels_
    assert np.asarray(model.fit_predict(source)).tolist() == labels.tolist()
    assert np.asarray(clean.predict(source)).tolist() == labels.tolist()
    assert model.roles_ == clean.roles_
    assert model.sizes_.tolist() == clean.sizes_.tolist()
    assert model.gamma_ == pytest.approx(clean.gamma_)
    assert model.cost_ == pytest.approx(clean.cost_)
    assert -model.score(source) == pytest.approx(clean.cost_)
    assert dp.silhouette_score(model, source) == pytest.approx(dp.silhouette_score(clean, CLEAN))
    pd.testing.assert_frame_equal(model.profile(), clean.profile())


@pytest.mark.parametrize("columns", [["x0", "x1"], ["c0", "c1"], ["x0", "c0"]])
def test_only_the_clustered_columns_count(columns):
    frame = blobs(missing=0.3)
    weights = np.arange(2000) % 3
    blank = frame[columns].isna().all(axis=1)
    model = dp.KPrototypes(3, columns=columns, random_state=0).fit(frame, sample_weight=weights)
    clean = dp.KPrototypes(3, columns=columns).fit(frame[~blank], sample_weight=weights[~blank])
    assert ((model.labels_ == -1) == blank).all()
    assert model.gamma_ == pytest.approx(clean.gamma_)
    assert model.sizes_.sum() == weights[~blank].sum()


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("a,b,c\n,,\n1,2,3\n\n,,\n  \n4,5,6\n,\n7,8,9\n,,\n", "infer"),
        ('a\n1\n""\n\n4\n \n7\n', "infer"),
        (",\n1,2\n,\n3,4\n", None),
        ("title,\n,\nmore,\na,b\n1,2\n,\n3,4\n", 3),
    ],
)
def test_rows_are_numbered_as_pandas_numbers_them(text, header):
    Path("t.csv").write_text(text)
    assert main(["cluster", "t.csv", "-k", "2", "--header", str(header), "-o", "out"]) == 0
    labels = pd.read_parquet("out/labels.parquet")
    blank = pd.read_csv("t.csv", header=header).isna().all(axis=1)
    assert labels["row"].tolist() == blank.index.tolist()
    assert (labels["cluster"] == -1).tolist() == labels["cost"].isna().tolist() == blank.tolist()


def test_a_table_of_blank_rows_alone_is_refused():
    with pytest.raises(ValueError, match="No row has a value"):
        dp.KPrototypes(2, numeric=["x"]).fit(pd.DataFrame({"x": [np.nan] * 5}))
