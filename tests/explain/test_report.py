import re
import subprocess
import sys
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import daskproto as dp
from daskproto.errors import for_command_line
from tests import naive
from tests.tables import blobs


def page(model, *table, **options):
    model.report("report.html", *table, **options)
    return Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("chunk_rows", [None, 300])
def test_the_profile_is_a_group_by(chunk_rows):
    frame = blobs(missing=0.1).assign(id=[f"r{row}" for row in range(2000)], ticket=np.arange(2000) * 2)
    model = dp.KPrototypes(3, ignore=["x2", "c1"], key="ticket", chunk_rows=chunk_rows).fit(frame)
    profile = model.profile()
    assert set(profile["column"]) == {"x0", "x1", "x2", "c0", "c1"}
    for row in profile.itertuples():
        column = frame[row.column][model.labels_ >= 0]
        own = frame[row.column][model.labels_ == row.cluster]
        assert (row.size, row.missing) == (len(own), pytest.approx(own.isna().mean()))
        if row.column.startswith("x"):
            assert (row.mean, row.std) == pytest.approx((own.mean(), own.std(ddof=0)), abs=1e-5)
        else:
            share, overall = (
                (values.isna() if pd.isna(row.level) else values == row.level).mean()
                for values in (own, column)
            )
            assert (row.share, row.lift) == pytest.approx((share, share / overall))


def test_importances_are_shares_of_the_fall_in_cost():
    frame = blobs()
    model = dp.KPrototypes(4, objective="classic", random_state=0).fit(frame)

    def cost(name, labels):
        return naive.costs(frame[[name]], naive.centres(frame, labels), model.gamma_)[
            np.arange(2000), labels
        ].sum()

    falls = pd.Series({name: cost(name, np.zeros(2000, int)) - cost(name, model.labels_) for name in frame})
    np.testing.assert_allclose(model.importances_[frame.columns], falls / falls.sum(), atol=1e-6)


def test_users_text_stays_text_and_the_page_stands_alone():
    names = {"x0": r"$\frac{$", "x1": "$x_1$", "c0": '"><img src=x>'}
    frame = (
        blobs()
        .replace("level0", "<script>alert(1)</script>")
        .replace("level1", "{{ 7 * 7 }}")
        .rename(columns=names)
    )
    model = dp.KPrototypes(5, coordinates=[names["x0"], names["x1"]], random_state=0).fit(frame)
    for html in (page(model), model._repr_html_(), dp.ingest(frame, "store")._repr_html_()):
        assert "<script>" not in html and "<img src=x" not in html and names["c0"] in unescape(html)
    assert "A map of the sample" in page(model)
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page(model)))


def test_what_it_says(penguins):
    model = dp.KPrototypes(range(3, 5), ignore=["sex", "year"], random_state=0).fit(penguins)
    text = page(model)
    median = penguins["body_mass_g"][model.labels_ == 0].median()
    for words in (
        "species is Gentoo",
        "high bill_length_mm",
        "The choice of k",
        f">{median:,.0f}</td>",
    ):
        assert words in text
    model.save("model.json")
    loaded = dp.load_model("model.json")
    assert "holds no rows" in page(loaded) and f">{median:,.0f}</td>" in page(loaded, penguins)


def test_it_takes_dates_ranks_and_a_single_column():
    frame = pd.DataFrame(
        {"day": pd.date_range("2024-01-01", periods=90), "wait": pd.to_timedelta(range(90), "h")}
    )
    frame["size"] = pd.cut(np.arange(90), 3, labels=["small", "mid", "big"])
    text = page(dp.KPrototypes(3, random_state=0).fit(frame))
    assert re.search("late day|high wait|high size", text) and "2024-03-1" in text and "small" in text
    assert "1 cluster of 90 rows" in page(dp.KPrototypes(1).fit(frame[["day"]]))


def test_a_clear_result_raises_no_doubt():
    assert "doubt</h2>" not in page(
        dp.KPrototypes(6, random_state=0).fit(blobs(3000, 6, numbers=4, spread=6))
    )


@pytest.mark.parametrize("ignore", [None, ["x"]])
@pytest.mark.parametrize("chunk_rows", [None, 700])
def test_spreads_do_not_cancel(ignore, chunk_rows):
    noise = np.random.default_rng(0).normal(size=3000)
    x = np.r_[noise, np.full(2000, 999_999_999), 5e8 + noise[:1000] / 100]
    frame = pd.DataFrame({"x": x, "c": np.repeat(list("abc"), [3000, 2000, 1000])})
    model = dp.KPrototypes(3, ignore=ignore, chunk_rows=chunk_rows, random_state=0).fit(frame)
    model.save("model.json")
    found = dp.load_model("model.json").profile().query("column == 'x'")
    assert found["std"].tolist() == pytest.approx([noise.std(), 0, noise[:1000].std() / 100], rel=1e-5)
    assert found["mean"].tolist() == pytest.approx([noise.mean(), 999_999_999, x[5000:].mean()], rel=1e-12)


def test_a_report_on_new_rows_describes_them_alone():
    frame = pd.DataFrame({"x": np.repeat([1000.0, 5000, 9000], [60, 50, 40]), "outcome": np.arange(150) / 7})
    model = dp.KPrototypes(3, ignore=["outcome"], random_state=0).fit(frame)
    assert "the rows that the model was fitted on" in page(model)
    text = page(model, pd.DataFrame({"x": [1100.0, 1100, 1700, 5200]}))
    assert "3 clusters of 4 rows" in text and "a model fitted on 150 rows" in text
    assert ">1,300</td>" in text and ">1,100</td>" in text and "no row belongs here" in text
    assert not re.search(r"1,000|9,000|\bnan\b", re.sub(r'"data:[^"]*"', "", text))


def test_report_refuses_keywords_that_it_would_not_use():
    model = dp.KPrototypes(2).fit(blobs())
    for keyword in ("titel", "sep"):
        with pytest.raises(TypeError, match=keyword):
            model.report("report.html", **{keyword: ";"})


def first_page(model, *table, **options):
    html = page(model, *table, **options)
    return " ".join(unescape(re.sub("<[^>]*>", " ", html[html.index("<body>") : html.index("<h2")])).split())


SALES = blobs(3000, 3, spread=6, seed=1)
SALES["bought"] = np.where(
    np.random.default_rng(0).random(3000) < 0.004 + 0.01 * (SALES["x0"] > 0), "yes", "no"
)
SALES["spend"] = SALES["x1"] * 3 + 100


def test_the_first_page_stands_alone():
    Path("private").mkdir()
    SALES.to_parquet("private/sales.parquet")
    model = dp.KPrototypes(3, ignore=["spend"], random_state=0).fit("private/sales.parquet")
    model.rename({1: "<b>Ours</b>"}).save("model.json")
    for each in model, dp.load_model("model.json"):
        text = first_page(each, title="Q3 & after")
        assert text.startswith("Q3 & after 3,000 rows of sales.parquet") and "private" not in page(each)
        assert all(name in text for name in model.names_) and text.count("Very stable") == 3
        assert not re.search(r"=|--|cluster|prototype|bootstrap|gamma|cost|[Jj]accard", text)


@pytest.mark.parametrize("outcome", ["bought", {"bought": "NO"}, "spend"])
@pytest.mark.parametrize("fitted_with_it", [True, False])
def test_cards_lead_with_the_outcome(outcome, fitted_with_it):
    features = SALES.columns[:5].tolist()
    model = dp.KPrototypes(3, columns=features, random_state=0).fit(
        SALES if fitted_with_it else SALES[features]
    )
    text = first_page(model, *([] if fitted_with_it else [SALES]), outcome=outcome)
    values = (
        SALES["spend"]
        if outcome == "spend"
        else 100 * (SALES["bought"] == ("yes" if outcome == "bought" else "no"))
    )
    found = re.findall(r"([\d.]+)%? (?:average spend|bought: \w+) vs ([\d.]+)%? overall", text)
    expected = [(mean, values.mean()) for mean in values.groupby(model.labels_).mean()]
    np.testing.assert_allclose(np.array(found, float), expected, atol=0.5)


def test_an_outcome_must_be_one_figure():
    model = dp.KPrototypes(3).fit(SALES)
    for outcome, message in ("c0", "Name one"), ({"c0": "x"}, "no level 'x'"), ("bougt", "mean 'bought'"):
        with pytest.raises(ValueError, match=message):
            page(model, outcome=outcome)


@pytest.mark.parametrize(
    ("outcome", "advice"), [("c0", r"as in --outcome c0=\w+\.$"), ({"spend": 1}, r"Pass --outcome spend\.$")]
)
def test_advice_on_an_outcome_has_a_flag_for_the_command_line(outcome, advice):
    with pytest.raises(ValueError) as raised:
        page(dp.KPrototypes(3).fit(SALES), outcome=outcome)
    assert re.search(advice, for_command_line(raised.value))


def test_libraries_for_drawing_load_only_when_needed():
    code = """
import sys, daskproto.estimator
assert "matplotlib" not in sys.modules
import daskproto.explain.plots
assert "daskproto.explain.report" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_traits_say_no_fact_twice_and_mark_what_is_left_out():
    rng = np.random.default_rng(0)
    size, group = rng.normal(size=2000), rng.integers(0, 2, 2000)
    frame = pd.DataFrame({name: size + 6 * group + rng.normal(0, 0.1, 2000) for name in "xyz"})
    frame["age"] = rng.normal(size=2000) + group
    model = dp.KPrototypes(2, ignore=["age"], random_state=0).fit(frame)
    model.save("model.json")
    for text in first_page(model), first_page(dp.load_model("model.json")):
        assert len(re.findall(r"low [xyz] \(", text)) == 1 and "low age (left out)" in text


def test_a_share_is_set_beside_that_of_the_same_level():
    frame = pd.DataFrame(
        {"c": np.repeat(["a", "b", "b", "a"], [700, 100, 180, 20]), "x": np.repeat([0, 9], [800, 200])}
    )
    assert ">b 90% vs 28%<" in page(dp.KPrototypes(2, column_weights={"x": 50}, random_state=0).fit(frame))


def test_typical_rows_hold_no_key_or_left_out_column():
    frame = SALES.assign(account=np.arange(3000) + 77_000, note=np.where(np.arange(3000) % 2, "odd", "even"))
    html = page(dp.KPrototypes(3, key="account", ignore=["note", "spend"], random_state=0).fit(frame))
    rows = html[html.index("<h2>Typical rows") : html.index("<h2>The sample")]
    assert rows.count("<td>") == 3 * 3 * 6 and not re.search("account|note|spend|odd|even", rows)


def test_plot_names_the_clusters():
    model = dp.KPrototypes(3, random_state=0).fit(SALES).rename(["$a_", "b", "c$"])
    figure = model.plot()
    figure.savefig("plot.png")
    assert [label.get_text()[:3].strip("( ") for label in figure.axes[0].get_yticklabels()] == model.names_


@pytest.mark.parametrize("name", ["r.pdf", "r.xlsx", "r"])
def test_a_report_is_named_as_html(name):
    with pytest.raises(ValueError, match="must end in .html"):
        dp.KPrototypes(2).fit(blobs(100)).report(name)
    assert not Path(name).exists()
