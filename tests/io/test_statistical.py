import datetime

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import daskproto as dp
from daskproto.io.statistical import catalog_labels
from tests.io.reading import stored_rows

HOUR = 3600.0
STEPS = {1: "low", 2: "mid", 3: "high"}


@pytest.mark.parametrize(
    ("write", "path", "form", "units_a_second"),
    [
        (pyreadstat.write_sav, "t.sav", "TIME8", 1),
        (pyreadstat.write_sav, "t.sav", "DTIME11", 1),
        (pyreadstat.write_por, "t.por", "TIME8", 1),
        (pyreadstat.write_xport, "t.xpt", "TIME8.", 1),
        (pyreadstat.write_xport, "t.xpt", "HHMM5.", 1),
        (pyreadstat.write_dta, "t.dta", "%tcHH:MM:SS", 1000),
    ],
)
def test_durations_keep_their_days_and_their_sign(write, path, form, units_a_second):
    seconds = pd.Series([np.nan, 2 * HOUR + 0.5, 26 * HOUR, 300 * HOUR, -HOUR])
    write(pd.DataFrame({"T": seconds * units_a_second, "X": 1.0}), path, variable_format={"T": form})
    np.testing.assert_array_equal(stored_rows(path)["T"].dt.total_seconds(), seconds)


def test_times_are_durations_in_every_file_if_they_are_in_one():
    for path, hours in {"1.sav": [1, 23], "2.sav": [2, 50]}.items():
        pyreadstat.write_sav(
            pd.DataFrame({"t": np.array(hours) * HOUR}), path, variable_format={"t": "TIME8"}
        )
    assert stored_rows("1.sav")["t"].tolist() == [datetime.time(1), datetime.time(23)]
    assert (stored_rows("?.sav")["t"].dt.total_seconds() / HOUR).tolist() == [1, 23, 2, 50]
    assert dp.KPrototypes(2).fit("1.sav").predict("2.sav").compute().tolist() in ([0, 1], [1, 0])


def test_a_full_date_that_is_shown_as_a_clock_is_a_time_of_day():
    milliseconds = (np.array([9, 17]) + 24 * 20_000) * HOUR * 1000
    pyreadstat.write_dta(pd.DataFrame({"t": milliseconds}), "t.dta", variable_format={"t": "%tcHH:MM"})
    assert stored_rows("t.dta")["t"].tolist() == [datetime.time(9), datetime.time(17)]


def test_a_sas_format_finds_its_labels_whatever_its_width():
    catalog = {"Q1F": STEPS, "$SEX.": {"m": "Male"}}
    formats = {"a": "Q1F", "b": "Q1F8.", "c": "q1f8.2", "d": "$SEX1", "e": "BEST12."}
    expected = {"a": STEPS, "b": STEPS, "c": STEPS, "d": {"m": "Male"}, "e": {}}
    assert catalog_labels(catalog, formats) == expected


def write_wave(number, codes, labels, measure="ordinal"):
    pyreadstat.write_sav(
        pd.DataFrame({"v": codes}, dtype=float),
        f"{number}.sav",
        variable_value_labels={"v": labels} if labels else None,
        variable_measure={"v": measure},
    )


@pytest.mark.parametrize(
    ("codes", "labels", "measure"),
    [([1, 1], STEPS, "ordinal"), ([1, 1], {}, "nominal"), ([10, 10], {10: "low", 20: "mid"}, "ordinal")],
)
def test_labels_have_one_order_over_all_files(codes, labels, measure):
    write_wave(1, [3, 2, np.nan], STEPS)
    write_wave(2, codes, labels, measure)
    found = stored_rows("?.sav")["v"]
    assert found.cat.ordered
    assert list(found.cat.categories) == ["low", "mid", "high"]
    assert found.dropna().tolist() == ["high", "mid", "low", "low"]


def test_codes_are_labels_in_all_files_or_in_none():
    write_wave(1, [1, 2, 3], STEPS, "nominal")
    write_wave(2, [3, 4], STEPS, "nominal")
    assert stored_rows("?.sav")["v"].tolist() == ["low", "mid", "high", "high", "4"]
    write_wave(2, [3, 4, 5, 6, 7], STEPS, "nominal")
    assert stored_rows("?.sav")["v"].tolist() == [1, 2, 3, 3, 4, 5, 6, 7]


def test_each_file_keeps_its_own_meaning_of_a_code():
    write_wave(1, [1, 2], {1: "yes", 2: "no"}, "nominal")
    write_wave(2, [1, 2], {1: "no", 2: "yes"}, "nominal")
    assert stored_rows("?.sav")["v"].tolist() == ["yes", "no", "no", "yes"]
