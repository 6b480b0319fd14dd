"""Each spelling of a date has its own order of day and month."""

import json
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import daskproto as dp
from daskproto.table.runner import Runner

DAYS = pd.Series(pd.date_range("2011-01-01", periods=365))
SLASHED = pd.Series([f"{day.month}/{day.day}/{day:%y}" for day in DAYS])
DASHED = DAYS.dt.strftime("%d-%m-%Y")
EARLY = DAYS.dt.day <= 12  # these fit both orders


def table(*parts):
    return pd.DataFrame({"day": pd.concat(parts, ignore_index=True)})


def stored_days(store):
    chunk = Runner(store.table()).head(["day"], store.n_rows)
    return pd.to_datetime(chunk.columns["day"].to_pylist()).tolist()


def as_csv_files(frame):
    Path("parts").mkdir()
    for number, start in enumerate(range(0, len(frame), 100)):
        frame[start : start + 100].assign(x=1.5).to_csv(f"parts/{number}.csv", index=False)
    return "parts"


def as_parquet(frame):
    frame.to_parquet("t.parquet", row_group_size=100)
    return "t.parquet"


def as_workbook(frame):
    frame.assign(x=1.5).to_excel("t.xlsx", index=False)
    return "t.xlsx"


@pytest.fixture(params=[pd.DataFrame, as_csv_files, as_parquet, as_workbook, lambda t: dd.from_pandas(t, 5)])
def source(request):
    return request.param


def test_each_spelling_is_settled_by_its_own_values(source, caplog):
    store = dp.ingest(source(table(DASHED[EARLY], SLASHED, DASHED[~EARLY])), "store")
    assert stored_days(store) == [*DAYS[EARLY], *DAYS, *DAYS[~EARLY]]
    assert "day first in dates spelt like '13-01-2011'" in caplog.text


def test_a_spelling_that_proves_nothing_is_an_error_with_a_remedy_that_works(source):
    data = source(table(SLASHED[~EARLY], DASHED[EARLY]))
    with pytest.raises(ValueError, match=r"'day' may have the day.*'02-01-2011'.*'1/13/11'.*dayfirst=True"):
        dp.ingest(data, "store")
    assert stored_days(dp.ingest(data, "store", dayfirst=True)) == [*DAYS[~EARLY], *DAYS[EARLY]]


def test_the_length_of_the_year_is_part_of_a_spelling():
    with pytest.raises(ValueError, match="may have the day or the month first"):
        dp.ingest(table(SLASHED, DASHED[EARLY].str.replace("-", "/")), "store")


def test_another_column_settles_only_the_same_spelling():
    open_dates = DASHED[EARLY].sample(365, replace=True, random_state=0)
    frame = table(open_dates)
    with pytest.raises(ValueError, match="'day' may have the day or the month first"):
        dp.ingest(frame.assign(other=SLASHED), "store")
    assert stored_days(dp.ingest(frame.assign(other=DASHED), "store")) == DAYS[open_dates.index].tolist()


def test_a_loaded_model_remembers_each_spelling():
    dp.KPrototypes(6, chunk_rows=100, random_state=0).fit(table(SLASHED, DASHED)).save("model.json")
    model = dp.load_model("model.json")
    expected = model.transform(table(DAYS[EARLY], DAYS[EARLY]))
    np.testing.assert_array_equal(model.transform(table(SLASHED[EARLY], DASHED[EARLY])), expected)
    with pytest.raises(ValueError, match="may have the day or the month first"):
        model.predict(table(DASHED[EARLY].str.replace("-", ".")))


def test_a_model_without_spellings_settles_a_column_of_one_spelling():
    dp.KPrototypes(6, random_state=0).fit(table(DASHED)).save("model.json")
    saved = json.loads(Path("model.json").read_text())
    del saved["objective"]["date_orders"]
    Path("model.json").write_text(json.dumps(saved))
    model = dp.load_model("model.json")
    np.testing.assert_array_equal(model.transform(table(DASHED[EARLY])), model.transform(table(DAYS[EARLY])))
    with pytest.raises(ValueError, match="may have the day or the month first"):
        model.predict(table(DASHED, SLASHED[EARLY]))


def test_an_append_takes_no_order_from_another_spelling():
    dp.ingest(table(SLASHED), "store")
    with pytest.raises(ValueError, match="may have the day or the month first"):
        dp.open_store("store").append(table(DASHED[EARLY]))
    dp.open_store("store").append(table(SLASHED[EARLY], DASHED))
    assert stored_days(dp.open_store("store")) == [*DAYS, *DAYS[EARLY], *DAYS]


def test_a_store_learns_the_spellings_of_appended_rows():
    dp.ingest(table(DAYS.dt.strftime("%Y-%m-%d")), "store")
    dp.open_store("store").append(table(SLASHED))
    with pytest.raises(ValueError, match="may have the day or the month first"):
        dp.open_store("store").append(table(DASHED[EARLY]))
    dp.open_store("store").append(table(SLASHED[EARLY]))
    assert stored_days(dp.open_store("store")) == [*DAYS, *DAYS, *DAYS[EARLY]]


def test_a_refit_learns_the_spellings_of_its_rows():
    model = dp.KPrototypes(3, random_state=0).fit(table(DAYS)).refit(table(SLASHED))
    np.testing.assert_array_equal(model.transform(table(SLASHED[EARLY])), model.transform(table(DAYS[EARLY])))
    with pytest.raises(ValueError, match="may have the day or the month first"):
        model.predict(table(DASHED[EARLY]))
