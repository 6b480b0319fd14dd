import numpy as np
import pandas as pd
import pytest

import daskproto as dp
from tests.tables import PENGUINS

RNG, N = np.random.default_rng(0), 900
ROWS = np.arange(N)
ASSIGNED = RNG.choice(10**8, N, replace=False) + 7 * 10**8
REPEATED = np.repeat(ASSIGNED[:45], 20)
POSTCODES = RNG.choice([20101, 60614, 94110, 70988, 10001], N)


def role_of(name, values, **options):
    frame = pd.DataFrame({name: values, "x": np.sin(np.arange(len(values)))})
    return dp.KPrototypes(2, random_state=0, **options).fit(frame).roles_[name]


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        *((name, ASSIGNED, "ignored") for name in ("CLIENTNUM", "userid", "account_number", "Invoice No.")),
        *((name, REPEATED, "ignored") for name in ("patient_nbr", "customer_id", "OrderNumber", "customer")),
        ("customer_id", [f"C{row // 30}" for row in ROWS], "ignored"),
        ("page", [f"https://example.org/{row // 30}" for row in ROWS], "ignored"),
        ("contact", [f"u{row // 30}@example.org" for row in ROWS], "ignored"),
        ("id", ROWS[:20] + 100, "ignored"),
        ("Unnamed: 0", np.r_[ROWS[:450], ROWS[:450]], "ignored"),
        ("site", [f"https://example.org/{row % 3}" for row in ROWS], "categorical"),
        *((name, POSTCODES, "categorical") for name in ("zip", "ZIP Code", "postcode", "zip5", "PLZ")),
        ("store_id", ROWS % 30, "categorical"),
        ("customer_type_id", ROWS % 15, "categorical"),
        ("agent", RNG.choice(np.arange(1, 500, 7), N), "categorical"),
        ("subject", [f"topic {chr(97 + row % 15)}" for row in ROWS], "categorical"),
        (
            "diagnosis",
            [f"V{row % 7 + 20}" if row % 99 == 50 else str(400 + row % 9) for row in ROWS],
            "categorical",
        ),
        ("salary", RNG.choice(90_000, N, replace=False) + 30_000, "numeric"),
        ("salary", 30_000 + 50 * RNG.permutation(N), "numeric"),
        ("num_orders", RNG.poisson(20, N), "numeric"),
        ("order_num", RNG.poisson(20, N), "numeric"),
        ("week_number", ROWS % 52 + 1, "numeric"),
        ("company", ROWS % 5 + 1, "numeric"),
        *((name, ASSIGNED, "numeric") for name in ("amountpaid", "bid", "uric acid", "covid", "loan")),
        ("Year", ROWS[:140] + 1880, "numeric"),
        ("index", RNG.integers(90, 130, N), "numeric"),
    ],
)
def test_roles(name, values, role):
    assert role_of(name, values) == role


@pytest.mark.parametrize(("n_rows", "kept"), [(344, 0.97), (1000, 0.3), (300_000, 0.8), (300_000, 0.1)])
@pytest.mark.parametrize("first", [0, 5000])
def test_a_counter_stays_one_after_rows_are_dropped_and_shuffled(n_rows, kept, first):
    rng = np.random.default_rng(n_rows)
    counter = first + rng.permutation(n_rows)[: int(kept * n_rows)]
    assert role_of("n", counter) == role_of("n", np.sort(counter) * 1.0, chunk_rows=9999) == "ignored"
    assert role_of("n", first + rng.integers(0, n_rows, len(counter))) == "numeric"


def test_a_saved_index_is_no_feature():
    pd.read_csv(PENGUINS).dropna().sample(30, random_state=0).to_csv("t.csv")
    assert dp.KPrototypes(2).fit("t.csv").roles_["Unnamed: 0"] == "ignored"


@pytest.mark.parametrize("slip", ["5K", "12kg", "1O", "R100"])
def test_a_slip_among_amounts_is_no_code(slip):
    with pytest.raises(ValueError, match=f"is numeric, but holds '{slip}'"):
        role_of("price", [f"{row}.5" for row in ROWS] + [slip])


def test_years_and_codes_have_no_thousands_mark():
    frame = pd.DataFrame({"born": [1986, 1988] * 5, "zip": [70988.0] * 9 + [np.nan], "pay": [2e4, 3e4] * 5})
    assert "born: 1987, zip: 70988 90%, pay: 25,000" in dp.KPrototypes(1).fit(frame).summary()
