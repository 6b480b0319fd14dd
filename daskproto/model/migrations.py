"""Bringing a model's document from an earlier format version to the present one."""

from typing import Any

import numpy as np

from ..arrays import ratio
from ..objective.objective import COMPRESSED
from ..table.schema import Schema
from ..table.weights import WeightSums
from .spreads import Spreads


def upgraded(saved: dict[str, Any]) -> dict[str, Any]:
    version = saved["format_version"]
    if version < 2:
        saved = upgraded_from_1(saved)
    if "objective" not in saved["parameters"]:
        saved = as_classic(saved)
    if version < 3:
        saved = upgraded_from_2(saved)
    return saved


def upgraded_from_2(saved: dict[str, Any]) -> dict[str, Any]:
    """Format 2 held nothing back, and knew of the row weights only how uneven they were in the sample."""
    n_rows, total = sum(saved["totals"]["members"]), sum(saved["totals"]["sizes"])
    efficiency = (saved.get("notes") or {}).get("efficiency", 1.0)
    sums = WeightSums(total=total, squares=total**2 / (n_rows * efficiency), heaviest=total / n_rows)
    return saved | {"row_weights": sums._asdict() | {"blank": blank_rows_of(saved)}, "held_back": None}


def blank_rows_of(saved: dict[str, Any]) -> float:
    """A column's count of missing values includes the blank rows, and the clusters' totals do not."""
    totals, features = saved["totals"], saved["objective"]["features"]
    if totals["members"] != totals["sizes"]:  # the count ignores row weights, so the two do not compare
        return 0.0
    columns = Schema.from_json(saved["objective"]).columns
    if features["numbers"]:
        column = columns[features["numbers"][0]["column"]]
        counted = np.array(totals["absent"])[:, 0].sum()
    else:
        column = columns[next(iter(features["categories"]))]
        counted = column.counts[-1]
    return float(max(column.n_missing - counted, 0))


def as_classic(saved: dict[str, Any]) -> dict[str, Any]:
    """A file that names no objective has the classic one, and its weights follow from its parameters."""
    objective, given = saved["objective"], saved["parameters"].get("column_weights")
    features, names = objective["features"], list(Schema.from_json(objective).columns)
    given = given if isinstance(given, dict) else {}
    named = {name if name in names else names[int(name)]: weight for name, weight in given.items()}
    weights = dict.fromkeys(names, 1.0) | named
    if gamma := objective["gamma"]:
        weights |= {name: weight / gamma for name, weight in features["categories"].items()}
    logged = [number["column"] for number in features["numbers"] if number["curve"] == "log"]
    reasons = {name: [COMPRESSED] for name in logged}
    return saved | {
        "parameters": saved["parameters"] | {"objective": "classic"},
        "objective": objective | {"weights": weights, "reasons": reasons, "true_means": False},
    }


def upgraded_from_1(saved: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept left-out and compressed columns as "extras", with totals in working units."""
    about, objective = saved["about"], saved["objective"]
    features, extras, spreads = objective["features"], objective["extras"], {}
    for part, totals in ((features, saved["totals"]), (extras, saved["extra_totals"])):
        weights = np.array(totals["sizes"])[:, None] - np.array(totals["absent"])
        means, squares = (ratio(np.array(totals[name]), weights) for name in ("sums", "squares"))
        for number, weight, mean, square in zip(part["numbers"], weights.T, means.T, squares.T, strict=True):
            offset, factor, pivot = number["offset"], number["factor"], number["pivot"]
            spreads[number["column"]] = (
                weight,
                mean / factor + offset,
                np.maximum(square - mean**2, 0) / factor**2,
            )
            number["curve"], number["shape"] = ("log", {"pivot": pivot}) if pivot else ("linear", {})
            number["dimensions"] = [(offset, factor, number["centre"])]
    by_field = np.reshape(list(spreads.values()), (len(spreads), 3, len(saved["totals"]["sizes"]))).transpose(
        1, 2, 0
    )
    described = [*list(spreads)[len(features["numbers"]) :], *extras["categories"]]
    return saved | {
        "objective": about
        | objective
        | {"described": described, "dissimilarity": saved["parameters"]["dissimilarity"]},
        "prototypes": saved["prototypes"] | {"tabled": bool(saved["prototypes"]["table"][0])},
        "spreads": dict(zip(Spreads._fields, by_field, strict=True)),
        "described_counts": saved["extra_totals"]["level_counts"],
        "effort": about,
        "sweep": about["sweep"],
    }
