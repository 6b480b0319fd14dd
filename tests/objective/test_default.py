"""The balanced objective, against its definition in tests/naive_objective.py.

The tables are made so that every constant of the objective matters: each threshold has columns close to it on
both sides. A small change to any constant therefore fails a test here.
"""

import re
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import daskproto as dp
from tests.naive_objective import Balanced
from tests.tables import blobs

N_CLUSTERS = 3
WEEK = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
SIZES = pd.CategoricalDtype(["XS", "S", "M", "L", "XL"], ordered=True)
KINDS = {"cyclic": {"hour": 24, "day": WEEK}, "location": ("lat", "lon")}


@dataclass
class Case:
    frame: pd.DataFrame
    parameters: dict = field(default_factory=dict)
    row_weights: np.ndarray | None = None


def bell(n):
    """Give a normal distribution without sampling noise, in order."""
    return stats.norm.ppf((np.arange(n) + 0.5) / n)


def with_replaced(codes, share, rng):
    """Give a copy in which a share of the rows take the value of another row."""
    return np.where(rng.random(len(codes)) < share, rng.permutation(codes), codes)


def as_levels(codes):
    return [f"level {code:03}" for code in codes]


def customers(seed=0, n=600):
    """Give every kind of column, with three groups of rows behind them."""
    rng = np.random.default_rng(seed)
    group = rng.choice(3, n, p=[0.6, 0.3, 0.1])
    # The dates and the ranks have long tails, which must not be compressed.
    days_ago = rng.exponential(100 + 300 * group).round()
    size_codes = np.minimum(rng.poisson(0.2 + group**2 / 2), 4)
    frame = pd.DataFrame(
        {
            "age": rng.normal(35 + 10 * group, 8),
            "spend": rng.lognormal(3 + group, 1) * (rng.random(n) < 0.7),
            "joined": pd.Timestamp("1971-01-01") + pd.to_timedelta(days_ago, "D"),
            "size": pd.Categorical.from_codes(size_codes, dtype=SIZES),
            "plan": as_levels(with_replaced(group, 0.3, rng)),
            "colour": as_levels(rng.integers(0, 4, n)),
            "hour": rng.normal(22 + 5 * group, 1) % 24,
            "day": np.array(WEEK)[(rng.binomial(4, 0.5, n) + 2 * group + 4) % 7],
            "lat": rng.normal(-17 + group, 0.7),
            "lon": (rng.normal(179 + 2 * group, 0.6) + 180) % 360 - 180,
        }
    )
    frame.loc[:4, "lat"] += 40  # a few far places, which must not widen the radius
    return frame


def customers_with_gaps(seed):
    frame = customers(seed)
    gaps = np.random.default_rng(seed).random(frame.shape) < 0.08
    gaps[10:20] = True  # blank rows
    return frame.mask(gaps)


def every_kind():
    return Case(customers(), KINDS)


def missing_values():
    return Case(customers_with_gaps(1), KINDS)


def whole_row_weights():
    return Case(customers_with_gaps(2), KINDS, np.random.default_rng(2).integers(0, 4, 600))


def fractional_row_weights():
    return Case(customers_with_gaps(3), KINDS, np.random.default_rng(3).lognormal(0, 0.7, 600))


def given_weights():
    frame = customers_with_gaps(4).drop(columns=["lat", "lon"])
    return Case(frame, {"cyclic": KINDS["cyclic"], "column_weights": {"age": 2.5, "plan": 0}})


def one_column():
    """Its modes would raise its weight, if there were another column to compare it with."""
    return Case(pd.DataFrame({"x": np.r_[bell(200), bell(100) + 10]}))


def two_columns():
    return Case(customers()[["hour", "plan"]], {"cyclic": {"hour": 24}})


def a_location_alone():
    return Case(customers()[["lat", "lon"]], {"location": KINDS["location"]})


def tails():
    """Skewness on both sides of the threshold, in both directions, and tails that asinh would lengthen."""
    rng = np.random.default_rng(5)
    columns = {f"tail {width}": np.exp(width * bell(1000)) for width in (0.45, 0.48, 1.5)}
    columns["debts"] = -np.exp(bell(1000))
    columns["ceiling"] = 100 - np.exp(0.8 * bell(1000))
    columns["nearly all zeros"] = np.r_[np.zeros(988), rng.lognormal(3, 1, 12)]
    # Far values make a long tail only if they are more than the share that is clipped.
    for count in (19, 21):
        columns[f"{count} high"] = np.r_[bell(1000 - count), np.full(count, 50)]
        columns[f"{count} low"] = -columns[f"{count} high"]
    return Case(pd.DataFrame({name: rng.permutation(values) for name, values in columns.items()}))


def wild_values():
    """Values so far out that three rounds of clipping do not settle, or reach the least deviation."""
    frame = pd.DataFrame(np.random.default_rng(6).normal(size=(2000, 3)), columns=["one", "few", "many"])
    frame.loc[0, "one"] = 1e5
    frame.loc[1:5, "few"] = -400
    frame.loc[6:35, "many"] = 30
    frame["absurd"] = np.r_[bell(1990), np.full(10, 1e9)]
    frame["one not zero"] = np.r_[np.zeros(1999), 7.0]
    frame["hour"] = np.r_[np.full(15, 12.0), bell(1985) / 3 % 24]
    return Case(frame, {"cyclic": {"hour": 24}})


def modes():
    """From two to seven modes, from merged to far apart."""
    rng = np.random.default_rng(7)
    columns = {}
    for count in range(2, 8):
        for gap in (3, 4, 5, 7):
            mode = rng.choice(count, 500, p=rng.dirichlet(np.full(count, 8)))
            columns[f"{count} modes {gap} apart"] = rng.normal(gap * mode)
    return Case(pd.DataFrame(columns))


def faint_modes():
    """Two modes that draw apart, so that the factor for modes passes 0.5 and 1 in small steps."""
    rng = np.random.default_rng(8)
    columns = {}
    for gap in np.linspace(3.3, 4.0, 36):
        columns[f"gap {gap:.2f}"] = rng.permutation(np.r_[bell(200), bell(200) + gap])
    # Related columns, beside which the others have little relevance.
    common = rng.normal(size=400)
    columns |= {f"related {place}": common + rng.normal(0, 0.5, 400) for place in range(4)}
    return Case(pd.DataFrame(columns))


def tied_values():
    """Ties on both sides of the limits for modes, and of the limit for a bin of their own."""
    rng = np.random.default_rng(9)
    columns = {}
    for count in (29, 30):
        two_modes = np.arange(count) + 100.5 * (np.arange(count) >= 15)
        columns[f"{count} values"] = np.resize(two_modes, 600)
    for tied in (57, 63):
        columns[f"{tied} tied"] = np.r_[np.zeros(tied), bell(300 - tied), bell(300) + 20]
    related = {}
    order = np.argsort(rng.normal(size=600))
    for tied in (144, 156):
        values = bell(600)
        values[220 : 220 + tied] = 0
        related[f"{tied} tied"] = values[order]
    # Three quartiles with bins of their own make the most bins, and missing must still have another.
    related["ratings"] = np.repeat([1, 2, 3, 4, np.nan], [140, 140, 140, 100, 80])[order]
    related["rough copy"] = bell(600)[order] + rng.normal(size=600)
    return Case(pd.DataFrame({name: rng.permutation(values) for name, values in columns.items()} | related))


def copies():
    """Families of ever rougher copies, which share their votes to every degree."""
    rng = np.random.default_rng(10)
    columns = {}
    for family in range(12):
        original = rng.integers(0, 4, 400)
        columns[f"family {family}"] = as_levels(original)
        for copy in range(1 + family % 5):
            rough = with_replaced(original, rng.uniform(0.02, 0.3), rng)
            columns[f"copy {copy} of {family}"] = as_levels(rough)
    return Case(pd.DataFrame(columns))


def relevance():
    """Columns that follow one factor, from closely to not at all."""
    rng = np.random.default_rng(11)
    common = rng.normal(size=800)
    columns = {}
    for loading in np.linspace(0, 0.95, 40):
        columns[f"loading {loading:.2f}"] = loading * common + rng.normal(0, np.sqrt(1 - loading**2), 800)
    return Case(pd.DataFrame(columns))


def many_levels():
    rng = np.random.default_rng(12)
    shop = rng.integers(0, 90, 1500)
    columns = {
        "shop": as_levels(shop),
        "region": as_levels(with_replaced(shop % 5, 0.2, rng)),
        "sales": rng.normal(shop % 5),
    }
    return Case(pd.DataFrame(columns))


def wide(n_columns):
    rng = np.random.default_rng(13)
    original = rng.integers(0, 2, 40)
    columns = {f"q{place}": as_levels(with_replaced(original, 0.6, rng)) for place in range(n_columns)}
    # Uneven weights keep any two pairs of columns from being exactly as redundant.
    return Case(pd.DataFrame(columns), row_weights=rng.uniform(1, 2, 40))


def widest_single_run():
    return wide(256)


def two_runs():
    return wide(257)


CASES = [
    every_kind,
    missing_values,
    whole_row_weights,
    fractional_row_weights,
    given_weights,
    one_column,
    two_columns,
    a_location_alone,
    tails,
    wild_values,
    modes,
    faint_modes,
    tied_values,
    copies,
    relevance,
    many_levels,
    widest_single_run,
    two_runs,
]


@dataclass
class Fitted:
    case: Case
    model: dp.KPrototypes
    oracle: Balanced


@cache
def fit(make_case):
    case = make_case()
    # With tol=0 the prototypes are the centres of the final labels, from which the oracle finds them.
    model = dp.KPrototypes(N_CLUSTERS, n_init=1, tol=0, random_state=0, **case.parameters)
    model.fit(case.frame, sample_weight=case.row_weights)
    return Fitted(case, model, Balanced(case.frame, case.row_weights, N_CLUSTERS, **case.parameters))


@pytest.fixture(params=CASES, scope="module")
def fitted(request):
    return fit(request.param)


def assert_close_costs(found, expected):
    """The package computes costs in float32."""
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5 * np.median(expected))


def test_weights_and_gamma(fitted):
    expected = {name: vote.weight for name, vote in fitted.oracle.votes.items()}
    assert fitted.model.column_weights_.to_dict() == pytest.approx(expected, rel=1e-7)
    assert fitted.model.gamma_ == pytest.approx(fitted.oracle.gamma, rel=1e-7)


def test_reasons(fitted):
    reasons = fitted.model.column_weights_.attrs["reasons"]
    for name, column in fitted.oracle.columns.items():
        vote = fitted.oracle.votes[name]
        reason = reasons.get(name, "")
        sharing = re.search("shares a vote with ([^;]*)", reason)
        assert (sharing[1].split(", ") if sharing else []) == vote.shared_with, name
        assert ("compressed" in reason) == column.compressed, name
        assert ("raised" in reason) == vote.raised, name
        assert ("little related" in reason) == vote.lowered, name


def test_costs(fitted):
    model = fitted.model
    oracle = fitted.oracle
    expected = oracle.costs(oracle.frame, model.labels_)
    assert_close_costs(model.transform(oracle.frame), expected)
    assert model.cost_ == pytest.approx(expected.min(axis=1) @ oracle.row_weights, rel=1e-5)


def test_new_rows_are_measured_on_the_scales_of_the_fit_even_after_saving():
    fitted = fit(fractional_row_weights)
    rows = customers(seed=20, n=100)
    rows["age"] = np.linspace(-100, 200, 100)
    rows["spend"] = np.geomspace(1e-3, 1e9, 100)
    rows.loc[::7, "plan"] = "unseen"
    expected = fitted.oracle.costs(rows, fitted.model.labels_)

    fitted.model.save("model.json")
    for model in (fitted.model, dp.load_model("model.json")):
        assert_close_costs(model.transform(rows), expected)
        assert model.predict(rows).tolist() == expected.argmin(axis=1).tolist()
        assert_close_costs(model.explain(rows).sum(axis=1), expected.min(axis=1))


def test_a_location_is_weighted_by_the_number_of_clusters():
    frame = customers()
    model = dp.KPrototypes(7, n_init=1, random_state=0, **KINDS).fit(frame)
    expected = Balanced(frame, None, 7, **KINDS).votes["lat"].weight
    assert model.column_weights_["lat"] == pytest.approx(expected, rel=1e-7)


def test_the_default_matches_the_best_of_ten_lloyd_runs():
    frame = blobs(12_000, 12, spread=2).sort_values("x0")
    best = dp.KPrototypes(12, strategy="lloyd", n_init=10, random_state=0).fit(frame).cost_
    for chunk_rows in (None, 2000, 120):  # one chunk, a flat merge, and a tree that has to condense
        model = dp.KPrototypes(12, chunk_rows=chunk_rows, random_state=0).fit(frame)
        assert model.cost_ < 1.005 * best
