"""Text gets the same type from every source."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

import daskproto as dp
from tests.tables import blobs

ROWS = np.arange(600)
FRAME = blobs(600).assign(
    charges=np.where(ROWS % 97, (ROWS * 1.37).round(2).astype(str), " "),
    price=[f"${row * 91 % 3000:,}.50" for row in ROWS],
    joined=pd.date_range("2020-01-01", periods=600).strftime("%d/%m/%Y"),
    wait=[f"{row % 24}:{row % 60:02}" for row in ROWS],
    internet=np.where(ROWS % 5, "None", "fibre"),
)


def parquet():
    pd.read_csv("t.csv").to_parquet("t.parquet", row_group_size=250)
    return "t.parquet"


COPIES = {
    "pandas": lambda: pd.read_csv("t.csv"),
    "all text": lambda: pd.read_csv("t.csv", dtype=str),
    "parquet": parquet,
    "polars": lambda: pl.read_csv("t.csv"),
    "dask": lambda: dd.from_pandas(pd.read_csv("t.csv"), 4),
}


@pytest.mark.parametrize("chunk_rows", [None, 170])
@pytest.mark.parametrize("copy", COPIES)
def test_a_path_and_its_copies_give_the_same_roles_and_labels(copy, chunk_rows):
    FRAME.to_csv("t.csv", index=False)
    source = COPIES[copy]()
    of_path, of_copy = (
        dp.KPrototypes(4, chunk_rows=chunk_rows, random_state=0).fit(t) for t in ("t.csv", source)
    )
    assert of_copy.roles_ == of_path.roles_ == dp.ingest(source, "store").roles
    assert [name for name, role in of_path.roles_.items() if role != "numeric"] == ["c0", "c1", "internet"]
    assert of_copy.prototypes_["joined"].dt.year.between(2020, 2021).all()
    costs = np.asarray(of_path.transform("t.csv"))
    for model, table in ((of_path, source), (of_copy, source), (of_copy, "t.csv")):
        np.testing.assert_allclose(np.asarray(model.transform(table)), costs, rtol=1e-4)
    assert np.asarray(of_copy.labels_).tolist() == of_path.labels_.compute().tolist()


def test_a_categorical_has_declared_itself():
    digits = pd.DataFrame({"n": (ROWS % 7).astype(str)})
    assert dp.KPrototypes(2).fit(digits).roles_ == {"n": "numeric"}
    for model in (
        dp.KPrototypes(1).fit(digits.astype("category")),
        dp.KPrototypes(1, categorical="n").fit(digits),
    ):
        assert model.prototypes_["n"].tolist() == ["0"]


def test_a_stray_word_in_a_frame_is_named_with_a_remedy_that_works():
    frame = pd.DataFrame({"age": ["31", "42"] * 300 + ["forty"]})
    with pytest.raises(
        ValueError, match=r"'age' is numeric, but holds 'forty' in row 600.*missing=\['forty'\]"
    ):
        dp.KPrototypes(2, chunk_rows=100).fit(frame)
    assert dp.KPrototypes(2).fit(frame, missing=["forty"]).sizes_.tolist() == [300, 300]


def test_codes_that_pandas_read_as_numbers_keep_their_levels():
    pd.DataFrame({"zip": ["00501", "10001", "02134"] * 9}).to_csv("t.csv", index=False)
    model = dp.KPrototypes(3).fit("t.csv")
    assert model.predict(pd.read_csv("t.csv")).tolist() == model.labels_.compute().tolist()
