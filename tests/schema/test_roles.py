from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import daskproto as dp
from tests.tables import blobs

N = 120
ROWS = np.arange(N)
COLUMNS = {
    "text": (np.array(["a", "b", "c"])[ROWS % 3], "categorical"),
    "flag": (ROWS % 2 == 0, "categorical"),
    "bits": (np.where(ROWS % 7, ROWS % 2, np.nan), "categorical"),
    "coded": (pd.Categorical(ROWS % 5), "categorical"),
    "storeID": (ROWS % 9, "categorical"),
    "zip code": (pd.array([None, *(ROWS[1:] % 9)], "Int64"), "categorical"),
    "Paid": (ROWS % 9, "numeric"),
    "share_key": (ROWS % 9 / 7, "numeric"),
    "nullable": (pd.array([None, *(ROWS[1:] % 9)], "Int64"), "numeric"),
    "money": ([Decimal(int(row)) / 4 for row in ROWS], "numeric"),
    "day": (pd.date_range("2024-01-01", periods=N), "numeric"),
    "wait": (pd.to_timedelta(ROWS, "min"), "numeric"),
    "size": (pd.Categorical.from_codes(ROWS % 3, ["small", "mid", "big"], ordered=True), "numeric"),
    "distinct": (ROWS * 300 + 5, "numeric"),
    "line": (ROWS + 1, "ignored"),
    "name": ([f"n{row % 61}" for row in ROWS], "ignored"),
    "half": ([f"n{row % 60}" for row in ROWS], "categorical"),
    "customer_id": (ROWS * 3 + 5, "ignored"),
    "same": (np.array(["Oslo", "oslo "])[ROWS % 2], "ignored"),
    "seven": (np.full(N, 7), "ignored"),
    "nothing": (np.full(N, np.nan), "ignored"),
}
FRAME = pd.DataFrame({name: values for name, (values, _) in COLUMNS.items()})
ROLES = {name: role for name, (_, role) in COLUMNS.items()}


@pytest.mark.parametrize("chunk_rows", [None, 7])
def test_inferred_roles(chunk_rows, caplog):
    assert dp.KPrototypes(2, chunk_rows=chunk_rows).fit(FRAME).roles_ == ROLES
    assert "line (identifier)" in caplog.text and "seven (constant), nothing (empty)" in caplog.text
    store = dp.ingest(FRAME, "store", chunk_rows=chunk_rows)
    assert store.roles == dp.KPrototypes(2).fit(store).roles_ == ROLES


def test_fewer_than_50_values_are_no_identifier():
    roles = dp.KPrototypes(2).fit(FRAME[:49]).roles_
    assert (roles["line"], roles["name"]) == ("numeric", "categorical")


@pytest.mark.parametrize("stored", [False, True])
def test_every_choice_can_be_overridden(stored):
    choices = {
        "categorical": ["Paid", "name", "day", "money", "size", "seven", "nothing"],
        "numeric": ["line", "flag", "storeID", "bits"],
        "ignore": ["text"],
    }
    model = dp.KPrototypes(2, random_state=0, **choices).fit(dp.ingest(FRAME, "store") if stored else FRAME)
    overridden = {
        name: role.replace("ignore", "ignored") for role, names in choices.items() for name in names
    }
    assert model.roles_ == ROLES | overridden
    assert model.predict(FRAME).tolist() == np.asarray(model.labels_).tolist()
    assert model.prototypes_["day"].isin(FRAME["day"]).all()
    assert dp.KPrototypes(2, init=model, **choices).fit(FRAME).cost_ == pytest.approx(model.cost_)
    assert dp.ingest(FRAME, "chosen", **choices).roles == ROLES | overridden


def test_prototypes_keep_the_columns_kinds():
    frame = FRAME[["day", "wait", "size", "flag", "storeID"]].assign(
        size=FRAME["size"].mask(ROWS % 3 == 0, "big")
    )
    shown = dp.KPrototypes(1).fit(frame).prototypes_.iloc[0]
    assert abs(shown["day"] - frame["day"].mean()) < pd.Timedelta("1s")
    assert abs(shown["wait"] - frame["wait"].mean()) < pd.Timedelta("1ms")
    assert (shown["size"], shown["flag"], shown["storeID"]) == ("big", False, 0)


def test_spellings_are_one_level(caplog):
    spellings = ["Zürich"] * 4 + ["zu\u0308rich", " ZÜRICH "] + ["M"] * 2 + ["m", "m "]
    frame = pd.DataFrame({"city": spellings})
    store = dp.ingest(frame, "store")
    model = dp.KPrototypes(3, random_state=0).fit(store)
    assert (model.prototypes_["city"][0], model.sizes_.tolist(), model.cost_) == ("Zürich", [6, 2, 2], 0)
    assert "are one level" in caplog.text
    assert model.transform(pd.DataFrame({"city": ["zÜrich\t"]})).tolist() == [[0, 2, 2]]
    assert store.to_dask_dataframe().compute()["city"].tolist() == spellings
    assert dp.KPrototypes(3, objective="classic", fold_levels=False).fit(store).cost_ == 3


def test_text_past_the_level_limit():
    frame = blobs(200_000, categories=0).assign(word=[f"u{row}" for row in range(200_000)])
    assert dp.KPrototypes(2, chunk_rows=30_000).fit(frame).roles_["word"] == "ignored"
    frame["word"] = [f"u{row % 70_000}" for row in range(200_000)]
    with pytest.raises(ValueError, match=r"'word' has about (69|70|71),\d+ levels, and the limit is 65,000"):
        dp.KPrototypes(2).fit(frame)
    assert (
        dp.ingest(frame, "store", ignore=["word"]).to_dask_dataframe().compute()["word"].tolist()
        == frame["word"].tolist()
    )
