import doctest
import shutil

import numpy as np
import pandas as pd
import pytest

import daskproto as dp
from daskproto.cli import main
from daskproto.explain import drift as drift_module
from tests.tables import ROOT


def customers(n, seed, odds=(0.5, 0.3, 0.17, 0.03)):
    rng = np.random.default_rng(seed)
    group = rng.choice(4, n, p=odds)
    return pd.DataFrame(
        {
            "x": 6 * group + rng.normal(size=n),
            "plan": np.array(list("abcd"))[np.where(rng.random(n) < 0.9, group, 0)],
            "age": np.where(rng.random(n) < 0.05, np.nan, rng.normal(40, 10, n).round()),
            "claims": np.where(rng.random(n) < 0.9, 0, rng.lognormal(5, 2, n)),
            "town": np.char.add("town ", (rng.zipf(1.6, n) % 5000).astype(str)),
            "channel": rng.choice(["web", "shop", "phone"], n, p=[0.6, 0.3, 0.1]),
            "hour": rng.normal(23, 2, n).round() % 24,
        }
    )


def fitted(n, objective="balanced", **options):
    parameters = {"cyclic": {"hour": 24}, "categorical": ["town"], "column_weights": {"x": 20}}
    dp.KPrototypes(4, objective=objective, random_state=0, **parameters).fit(customers(n, 0), **options).save(
        "model.json"
    )
    return dp.load_model("model.json")


def flagged(found):
    return found.columns.index[found.columns["drifted"]].tolist()


@pytest.mark.parametrize("objective", ["balanced", "classic"])
@pytest.mark.parametrize("n_fit", [300, 50_000])
def test_a_fresh_sample_is_quiet_at_any_size(objective, n_fit):
    model = fitted(n_fit, objective)
    for seed, n in enumerate([1, 5, 30, 30, 100, 100, 1000, 1000, 10_000, 400_000], 1):
        assert repr(model.drift(customers(n, seed))) == "Nothing has drifted."


@pytest.mark.parametrize("objective", ["balanced", "classic"])
@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ("age", lambda age: age + 3, "the mean was"),
        ("age", lambda age: (age - 40) * 1.5 + 40, "its spread is 1.5"),
        ("age", lambda age: age.mask(age.index % 10 == 0), "was missing, now 1"),
        ("claims", lambda claims: claims * 1000, "the mean was"),
        ("hour", lambda hour: (hour + 1) % 24, "the mean was 2"),
        ("channel", lambda channel: channel.mask(channel.index % 5 == 0, "phone"), "phone was 10%, now 2"),
        (
            "channel",
            lambda channel: channel.mask(channel.index % 100 == 0, "app"),
            "1% of the rows have a level",
        ),
    ],
)
def test_what_has_moved_is_flagged_alone(objective, column, change, words):
    frame = customers(6000, 1)
    found = fitted(20_000, objective).drift(frame.assign(**{column: change(frame[column])}))
    assert flagged(found) == [column] and found.drifted and words in repr(found)


def test_shares_are_those_of_predict_and_flag_only_clusters_that_moved():
    model, frame = fitted(20_000), customers(5000, 1, (0.4, 0.3, 0.17, 0.13))
    found = model.drift(dp.ingest(frame, "store", chunk_rows=999))
    assert found.clusters["drifted"].tolist() == [True, False, False, True]
    np.testing.assert_allclose(found.clusters["new_share"], np.bincount(model.predict(frame)) / 5000)
    assert flagged(found) == ["x", "plan"]


def test_blank_rows_count_as_missing():
    frame = customers(3000, 1)
    assert len(flagged(fitted(5000).drift(frame.reindex(range(3600))))) == len(frame.columns)


def test_row_weights_hold_on_both_sides():
    model = fitted(20_000, sample_weight=np.where(customers(20_000, 0)["channel"] == "phone", 9, 1))
    frame = customers(5000, 1)
    assert not model.drift(frame, np.where(frame["channel"] == "phone", 9, 1)).drifted
    assert flagged(model.drift(frame)) == ["channel"]


def test_a_model_of_format_1_compares_means():
    shutil.copytree(ROOT / "tests/formats/1", "old")
    model, frame = (
        dp.load_model("old/model.json"),
        dp.open_store("old/store.zarr").to_dask_dataframe().compute(),
    )
    assert not model.drift(frame).drifted
    assert flagged(model.drift(frame.assign(bill_depth_mm=frame["bill_depth_mm"] + 2))) == ["bill_depth_mm"]


def test_the_command_fails_on_drift_only_when_asked(capsys):
    fitted(5000)
    customers(3000, 1).to_csv("same.csv", index=False)
    customers(3000, 1).assign(channel="web").to_csv("moved.csv", index=False)
    assert main(["drift", "model.json", "same.csv", "--fail-on-drift"]) == 0
    assert main(["drift", "model.json", "moved.csv"]) == 0
    assert main(["drift", "model.json", "moved.csv", "--fail-on-drift"]) == 3
    assert "channel: web was 59%, now 100%" in capsys.readouterr().out


def test_rows_of_weight_zero_are_not_missing_and_blank_rows_have_their_weight():
    frame = customers(5000, 1).reindex(range(5500))
    weights = np.r_[np.arange(5000) % 4, [3] * 500]
    model = dp.KPrototypes(4, random_state=0).fit(frame, sample_weight=weights)
    found = model.drift(frame, weights)
    assert not found.drifted
    np.testing.assert_allclose(found.columns.loc["x", ["fit_missing", "new_missing"]].tolist(), 1500 / 9000)


def test_a_few_very_heavy_rows_raise_no_alarm():
    rng = np.random.default_rng(0)
    model = fitted(20_000, sample_weight=rng.pareto(1.1, 20_000))
    for seed in range(1, 16):
        assert not model.drift(customers(20_000, seed), rng.pareto(1.1, 20_000)).drifted


@pytest.mark.parametrize("as_number", [False, True])
def test_a_rare_flag_that_grows_is_flagged(as_number):
    def with_flag(rate, seed):
        return customers(20_000, seed)[["x", "age"]].assign(flag=np.arange(20_000) % 1000 < 1000 * rate)

    model = dp.KPrototypes(4, numeric=["flag"] if as_number else None).fit(with_flag(0.002, 0))
    assert flagged(model.drift(with_flag(0.003, 1))) == []
    found = model.drift(with_flag(0.045, 1))
    assert flagged(found) == ["flag"] and (as_number or "True was 0.2%, now 4%" in repr(found))


@pytest.mark.parametrize("objective", ["balanced", "classic"])
@pytest.mark.parametrize("column", ["age", "claims"])
def test_a_few_values_in_another_unit_are_flagged(objective, column):
    frame = customers(10_000, 1)
    frame.loc[::25, column] *= 1e6
    found = fitted(20_000, objective).drift(frame)
    assert flagged(found) == [column] and "far outside the fit's range" in repr(found)


def test_the_example_of_drift_runs():
    found = doctest.testmod(drift_module)
    assert found.attempted and not found.failed
