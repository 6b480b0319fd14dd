"""Bringing a model's document from an earlier format version to the present one.

Each step takes one version to the next, and adds the entries that file.py reads in that one. The steps speak
of documents alone, and of the values that those releases had, so none changes when the rest of the code does.
"""

from typing import Any

import numpy as np

from ..arrays import ratio

Document = dict[str, Any]

# Format 2 did not save these.
CONSTANTS_OF_FORMAT_2 = {
    "wild_share": 0.02,
    "long_tail_skew": 1.0,
    "core_deviations": 3.0,
    "clipping_rounds": 3,
    "most_shrinking": 1000.0,
    "edge": 2.5,
    "least_unit": 0.5,
    "most_bins": 64,
    "most_compared": 256,
    "redundancy_power": 3.0,
    "slight_association": 0.01,
    "chance_association": 2.0,
    "relevance_rounds": 3,
    "least_influence": 0.1,
    "relevance_power": 1.5,
    "least_relevance": 0.05,
    "most_relevance": 1.5,
    "separated_weight": 5.0,
    "fewest_distinct": 30,
    "most_tied_share": 0.1,
    "separation_quantiles": 256,
    "most_groups": 6,
    "unseparated": 0.8,
    "separation_range": 0.4,
    "leading_margin": 1.5,
}


def upgraded(saved: Document) -> Document:
    """Give a document in the present format, by every step that it has yet to take."""
    version = saved["format_version"]
    if version < 2:
        saved = from_format_1(saved)
    if "objective" not in saved["parameters"]:
        saved = as_classic(saved)
    if version < 3:
        saved = from_format_2(saved)
    return saved


def columns_by_name(objective: Document) -> dict[str, Document]:
    return {column["name"]: column for column in objective["columns"]}


def from_format_1(saved: Document) -> Document:
    """Format 1 kept left-out and compressed columns as "extras", with their totals in working units."""
    about = saved["about"]
    features = saved["objective"]["features"]
    extras = saved["objective"]["extras"]
    # A compressed column is among the extras too, uncompressed. That entry takes the place of the first.
    spreads = spreads_of(features, saved["totals"]) | spreads_of(extras, saved["extra_totals"])
    described_numbers = list(spreads)[len(features["numbers"]) :]

    numbers = []
    for number in features["numbers"]:
        curve = {"curve": "linear", "shape": {}}
        if number["pivot"]:
            curve = {"curve": "log", "shape": {"pivot": number["pivot"]}}
        dimension = [number["offset"], number["factor"], number["centre"]]
        numbers.append({"column": number["column"], "dimensions": [dimension]} | curve)

    objective = about | saved["objective"]
    objective["features"] = features | {"numbers": numbers}
    objective["described"] = [*described_numbers, *extras["categories"]]
    objective["dissimilarity"] = saved["parameters"]["dissimilarity"]
    shape = len(spreads), len(saved["totals"]["sizes"])
    return saved | {
        "objective": objective,
        "prototypes": saved["prototypes"] | {"tabled": bool(saved["prototypes"]["table"][0])},
        "spreads": {
            field: np.reshape([spread[field] for spread in spreads.values()], shape).T
            for field in ("weights", "means", "variances")
        },
        "described_counts": saved["extra_totals"]["level_counts"],
        "effort": about,
        "sweep": about["sweep"],
    }


def spreads_of(part: Document, totals: Document) -> dict[str, Document]:
    """Give each number's weight, mean and variance by cluster, in the table's units."""
    weights = np.array(totals["sizes"])[:, None] - np.array(totals["absent"])
    means = ratio(np.array(totals["sums"]), weights)
    variances = np.maximum(ratio(np.array(totals["squares"]), weights) - means**2, 0)
    return {
        number["column"]: {
            "weights": weights[:, place],
            "means": means[:, place] / number["factor"] + number["offset"],
            "variances": variances[:, place] / number["factor"] ** 2,
        }
        for place, number in enumerate(part["numbers"])
    }


def as_classic(saved: Document) -> Document:
    """A file that names no objective has the classic one, and its weights follow from its parameters."""
    objective = saved["objective"]
    features = objective["features"]
    names = list(columns_by_name(objective))
    weights = dict.fromkeys(names, 1.0)
    given = saved["parameters"].get("column_weights")
    if isinstance(given, dict):
        weights |= {name if name in names else names[int(name)]: weight for name, weight in given.items()}
    if objective["gamma"]:
        weights |= {name: weight / objective["gamma"] for name, weight in features["categories"].items()}
    logged = [number["column"] for number in features["numbers"] if number["curve"] == "log"]
    reasons = {name: ["compressed, for its long tail"] for name in logged}
    return saved | {
        "parameters": saved["parameters"] | {"objective": "classic"},
        "objective": objective | {"weights": weights, "reasons": reasons, "true_means": False},
    }


def from_format_2(saved: Document) -> Document:
    """Format 2 told kinds of column by their curves, saved no constants, and held nothing back."""
    objective = saved["objective"]
    numbers = objective["features"]["numbers"]
    categories = objective["features"]["categories"]
    features = [feature_of_number(number, objective) for number in numbers]
    features += [
        {"kind": "category", "columns": [name], "weight": weight} for name, weight in categories.items()
    ]
    added = {
        "features": features,
        "folding": objective["features"]["folding"],
        "constants": CONSTANTS_OF_FORMAT_2,
    }
    return saved | {"objective": objective | added, "row_weights": row_weights_of(saved), "held_back": None}


def feature_of_number(number: Document, objective: Document) -> Document:
    name = number["column"]
    if number["curve"] == "sphere":
        return number | {"kind": "location", "columns": objective["location"]}
    if number["curve"] == "circle":
        return number | {"kind": "cyclic", "columns": [name]}
    shape = dict(number["shape"])
    if "pivot" in shape:
        shape["knee"] = shape.pop("pivot")
    if number["curve"] == "bounded":
        shape["edge"] = CONSTANTS_OF_FORMAT_2["edge"]
    kind = "ordered" if columns_by_name(objective)[name]["ordered"] else "number"
    return number | {"kind": kind, "columns": [name], "shape": shape}


def row_weights_of(saved: Document) -> Document:
    """Format 2 knew only how uneven the weights were in the sample."""
    n_rows = sum(saved["totals"]["members"])
    total = sum(saved["totals"]["sizes"])
    effective_rows = n_rows * (saved.get("notes") or {}).get("efficiency", 1.0)
    return {
        "total": total,
        "squares": total**2 / effective_rows,
        "heaviest": total / n_rows,
        "blank": blank_rows_of(saved),
    }


def blank_rows_of(saved: Document) -> float:
    """A column's count of missing values includes the blank rows, and the clusters' totals do not."""
    totals = saved["totals"]
    features = saved["objective"]["features"]
    if totals["members"] != totals["sizes"]:  # the count ignores row weights, so the two do not compare
        return 0.0
    columns = columns_by_name(saved["objective"])
    if features["numbers"]:
        column = columns[features["numbers"][0]["column"]]
        in_clusters = np.array(totals["absent"])[:, 0].sum()
    else:
        column = columns[next(iter(features["categories"]))]
        in_clusters = column["counts"][-1]
    return float(max(column["n_missing"] - in_clusters, 0))
