import numpy as np
import pandas as pd
import pytest

import daskproto as dp
from tests.tables import blobs

KEYS = {
    "integer": lambda numbers: numbers + 2**60,
    "float": lambda numbers: numbers / 2,
    "text": lambda numbers: np.char.add("customer ", numbers.astype(str)),
    "categorical": lambda numbers: pd.Categorical(numbers.astype(str)),
    "date": lambda numbers: pd.to_datetime(numbers, unit="D"),
}


@pytest.mark.parametrize("kind", KEYS)
def test_a_key_that_repeats_gets_a_notice_from_a_fit_and_from_labels(kind, caplog):
    model = dp.KPrototypes(2, key="who", chunk_rows=70)
    model.fit(blobs(280).assign(who=KEYS[kind](np.arange(280))))
    assert "repeats" not in caplog.text
    purchases = blobs(280).assign(who=KEYS[kind](np.arange(280) % 140))
    model.fit(purchases).write_labels(purchases, "labels.csv")
    assert caplog.text.count("The key 'who' repeats: 280 rows have only 140 different values") == 2


def test_a_key_of_two_columns_repeats_only_as_a_pair_and_gaps_are_no_repeats(caplog):
    frame = blobs(100).assign(shop=np.arange(100) // 10, till=np.arange(100.0) % 10)
    frame.loc[:5, "till"] = np.nan
    dp.KPrototypes(2, key=["shop", "till"]).fit(frame)
    assert "repeats" not in caplog.text


def test_a_long_table_is_judged_by_some_of_its_keys(caplog):
    frame = pd.DataFrame({"x": np.arange(600_000) % 7.5, "who": np.arange(600_000) % 400_000})
    dp.KPrototypes(2, key="who").fit(frame)
    assert "about 50% of its values stand in several rows" in caplog.text
