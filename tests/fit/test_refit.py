from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import daskproto as dp
from daskproto.cli import main
from tests.tables import blobs

FRAME = blobs(6000, 4, spread=6, seed=2).assign(
    size=np.array(["S", "M", "L"])[np.arange(6000) % 3],
    wait=np.array([1, 2, 3, 999])[np.arange(6000) % 4],
    outcome=np.arange(6000) % 7,
)
OLD, NEW = FRAME[:2000], FRAME[2000:]


def fitted(objective="balanced"):
    model = dp.KPrototypes(
        4, objective=objective, ordered={"size": list("SML")}, ignore=["outcome"], random_state=0
    )
    model.fit(OLD, missing={"wait": [999]}).rename(list("abcd")).save("model.json")
    return dp.load_model("model.json")


@pytest.mark.parametrize("objective", ["balanced", "classic"])
@pytest.mark.parametrize("source", ["frame", "csv", "store"])
def test_a_refit_keeps_settings_scales_numbers_and_names(objective, source, caplog):
    old, frame = (
        fitted(objective),
        NEW.assign(c0=NEW["c0"].mask(NEW.index % 50 == 0, "a new level"), more=1.5),
    )
    frame = frame[
        (old.predict(frame) != 0) | (frame.index % 5 == 0)
    ]  # the largest cluster becomes the smallest
    frame.to_csv("t.csv", index=False)
    before = old.prototypes_.copy()
    new = old.refit(
        {"frame": frame, "csv": "t.csv", "store": dp.ingest(frame, "store", chunk_rows=900)}[source]
    )
    pd.testing.assert_frame_equal(old.prototypes_, before)
    assert (new.names_, new.roles_, new.gamma_) == (old.names_, old.roles_, old.gamma_)
    pd.testing.assert_series_equal(new.column_weights_, old.column_weights_)
    labels = np.asarray(new.labels_)
    assert (labels == old.predict(frame)).mean() > 0.99 and new.sizes_.argmin() == 0
    assert labels.tolist() == new.predict(frame).tolist() and new.prototypes_["wait"].max() < 4
    assert new.cost_ <= -old.score(frame) and "a new level" in new.profile()["level"].tolist()
    np.testing.assert_allclose(new.prototypes_["x0"], frame["x0"].groupby(labels).mean(), atol=0.02)
    assert not new.changes_["changed"].any() and "meaning" not in caplog.text

    def unit(model):
        rows = pd.concat([model.prototypes_[:1]] * 2).assign(x0=lambda rows: rows["x0"] + [0, 0.5])
        return np.diff(np.sqrt(model.explain(rows)["x0"]))

    assert unit(new) == pytest.approx(unit(old), rel=0.02)


def test_a_refit_says_which_clusters_changed_their_meaning(caplog):
    old = fitted()
    moved = old.predict(NEW) == 2
    new = old.refit(NEW.assign(c1=NEW["c1"].mask(moved, "elsewhere")))
    new.save("new.json")
    for model in new, dp.load_model("new.json"):
        assert model.changes_["changed"].tolist() == [False, False, True, False]
        assert "changed the meaning of some clusters: c (c1 was elsewhere in 0%, now 100%)" in " ".join(
            model.summary().split()
        )
    assert "changed the meaning" in caplog.text and not hasattr(old, "changes_")


def test_a_refit_of_an_array_a_sweep_or_weighted_rows():
    values = FRAME[["x0", "x1", "x2"]].to_numpy()
    old = dp.KPrototypes("auto", ignore=[2], random_state=0).fit(values[:2000])
    assert (old.refit(values).predict(values) == old.predict(values)).mean() > 0.99
    weighted = dp.KPrototypes(4, random_state=0).fit(OLD, sample_weight="outcome")
    assert weighted.refit(NEW).sizes_.sum() == NEW["outcome"].sum()


def test_init_says_what_it_does_not_inherit(caplog):
    dp.KPrototypes(4, ordered={"size": list("SML")}, ignore=["outcome"], init=fitted("classic")).fit(NEW)
    assert "not its objective. To keep those, use refit" in caplog.text


@pytest.mark.parametrize("running", [[], pytest.param(["--workers", "2"], marks=pytest.mark.slow)])
def test_the_whole_cycle_on_the_command_line(running, capsys):
    def run(*words):
        assert main([*words, *([] if words[0] == "rename" else running)]) == 0
        return capsys.readouterr().out

    OLD.to_csv("old.csv", index=False)
    NEW.to_csv("new.csv", index=False)
    run("ingest", "old.csv", "store", "--chunk-rows", "900", "--missing", "wait=999")
    assert "outcome (left out)" in run("cluster", "store", "-k", "4", "-o", "one", "--outcome", "outcome")
    model = "one/model.json"
    assert "1 'Young = free'" in run("rename", model, "0=Retirees", "1=Young = free")
    run("report", model, "store", "-o", "report.html", "--title", "Ours", "--outcome", "size=L")
    assert "size: L" in Path("report.html").read_text()
    run("plot", model, "-o", "plot.png")
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
    assert "Retirees" in run("stability", model, "store")
    assert run("outliers", model, "store", "-n", "3").count("\n") == 4
    run("explain", model, "store", "-o", "parts.csv", "--keep", "outcome")
    assert {"outcome", "name", "cost_x0"} <= set(pd.read_csv("parts.csv"))
    assert "6,000 rows in 7 chunks" in run("ingest", "new.csv", "store", "--append")
    assert "Nothing has drifted" in run("drift", model, "store")
    assert "Retirees" in run("refit", model, "store", "-o", "two", "--keep", "all")
    labels = pd.read_parquet("two/labels.parquet")
    assert labels["x0"].tolist() == pytest.approx(FRAME["x0"].tolist())
    assert (
        labels["name"].iloc[(labels["cluster"] == 0).argmax()]
        == pd.read_csv("two/prototypes.csv")["name"][0]
        == "Retirees"
    )


def three_price_bands():
    rng = np.random.default_rng(0)
    band = np.arange(3000) % 3
    frame = pd.DataFrame({"price": 100 + 8 * band + rng.normal(size=3000), "other": rng.normal(size=3000)})
    return frame.assign(other=frame["other"] + 3 * (band == 1))


@pytest.mark.parametrize("change", [lambda x: x + 30, lambda x: x * 100, lambda x: -1000 + x / 10])
def test_a_column_that_has_moved_past_its_bounds_is_measured_again(change, caplog):
    frame = three_price_bands()
    old = dp.KPrototypes(3, random_state=0).fit(frame)
    old.save("model.json")
    moved = frame.assign(price=change(frame["price"]), w=np.arange(3000) % 2 + 1)
    new = dp.load_model("model.json").refit(moved, sample_weight="w")
    assert (new.labels_ == old.labels_).mean() > 0.99
    assert "Column 'price' has moved past the bounds" in caplog.text and "'other'" not in caplog.text
    assert "measured again" in new.column_weights_.attrs["reasons"]["price"]
    assert "measured again" not in new.refit(moved).summary()


def test_a_classic_refit_follows_a_moved_column():
    frame = three_price_bands()
    old = dp.KPrototypes(3, objective="classic", random_state=0).fit(frame)
    moved = frame.assign(price=frame["price"] + 30)
    assert old.refit(moved).cost_ == pytest.approx(old.cost_, rel=0.01)
