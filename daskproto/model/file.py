"""A model's file: versioned JSON, with no pickle, labels or rows."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..io.staging import replacing
from ..kernels.arrays import NO_LEVEL, Array, Metric, Prototypes, Totals
from ..solver.centres import ratio
from ..table.schema import Schema
from .model import Effort, Model, Scores
from .notes import LEVELS, Change, Distributions, Notes
from .objective import COMPRESSED, Objective
from .spreads import Spreads
from .tally import Tally

FORMAT = 2


def plain_value(value: Any) -> Any:
    """Give JSON the NumPy values and the collections that a model and its parameters hold."""
    return value.tolist() if hasattr(value, "tolist") else list(value)


def sparse_to_json(counts: Array) -> dict[str, Array]:
    places = np.flatnonzero(counts)
    return {"places": places, "weights": counts.reshape(-1)[places]}


def notes_to_json(notes: Notes) -> dict[str, Any]:
    stability = [None if np.isnan(value) else value for value in notes.stability]
    return notes._asdict() | {"stability": stability}


def save_model(model: Model, parameters: dict[str, Any], path: str | os.PathLike[str]) -> None:
    totals, spreads, described_counts = model.tally
    saved = {
        "format_version": FORMAT,
        "parameters": parameters,
        "objective": model.objective.to_json(),
        "prototypes": model.prototypes._asdict(),
        "totals": totals._asdict() | {"level_counts": sparse_to_json(totals.level_counts)},
        "spreads": spreads._asdict(),
        "described_counts": sparse_to_json(described_counts),
        "effort": model.effort._asdict(),
        "sweep": model.scores._asdict() if model.scores else None,
        "source": model.source,
        "names": model.names,
        "renamed": model.renamed,
        "notes": notes_to_json(model.notes) if model.notes else None,
        "changes": model.changes,
    }
    with replacing(path) as file:
        file.write_text(json.dumps(saved, default=plain_value), encoding="utf-8")


def read_model(path: str | os.PathLike[str]) -> tuple[Model, dict[str, Any]]:
    """Give a saved model, and the parameters of its fit."""
    text = Path(path).expanduser().read_bytes()
    try:
        saved = json.loads(text)
        if (version := saved["format_version"]) <= FORMAT:
            saved = upgraded_from_1(saved) if version == 1 else saved
            saved = saved if "objective" in saved["parameters"] else as_classic(saved)
            return model_from_json(saved), dict(saved["parameters"])
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(
            f"{path} is not a daskproto model, or is damaged ({type(error).__name__}: {error})."
        ) from None
    raise ValueError(f"{path} has format version {version}, which needs a newer daskproto.")


def checked(values: Any, shape: tuple[int, ...], dtype: Any = float) -> Array:
    """Kernels trust shapes, so a file's are checked here."""
    array = np.array(values, dtype)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"an array should hold {shape} finite numbers")
    return array


def sparse_from_json(saved: dict[str, Any], k: int, metric: Metric) -> Array:
    counts, places = np.zeros((k, metric.offsets[-1])), np.array(saved["places"], int)
    counts.reshape(-1)[places] = checked(saved["weights"], places.shape)
    return counts


def model_from_json(saved: dict[str, Any]) -> Model:
    objective, given = Objective.from_json(saved["objective"]), saved["prototypes"]
    metric, k, tabled = objective.metric, len(given["means"]), bool(given["tabled"])
    prototypes = Prototypes(
        checked(given["means"], (k, len(metric.centre)), np.float32),
        checked(given["modes"], (k, len(metric.weights)), np.uint16),
        checked(given["table"], (k, metric.offsets[-1] if tabled else 0), np.float32),
        tabled,
    )
    if ((prototypes.modes >= np.diff(metric.offsets)) & (prototypes.modes != NO_LEVEL)).any():
        raise ValueError("a mode is not one of its column's levels")
    totals = Totals.zeros(k, metric)._replace(
        level_counts=sparse_from_json(saved["totals"]["level_counts"], k, metric)
    )
    for name, values in zip(Totals._fields[:-1], totals, strict=False):
        values[:] = checked(saved["totals"][name], values.shape, values.dtype)
    spreads = Spreads(
        *(checked(saved["spreads"][name], (k, len(objective.numbers))) for name in Spreads._fields)
    )
    described_counts = sparse_from_json(saved["described_counts"], k, objective.described_encoder.metric)
    effort = Effort(*(int(saved["effort"][name]) for name in Effort._fields))
    scores = Scores(**saved["sweep"]) if saved["sweep"] else None
    return with_notes(
        Model(objective, prototypes, Tally(totals, spreads, described_counts), effort, scores), saved
    )


def with_notes(model: Model, saved: dict[str, Any]) -> Model:
    """Add what a file may lack, and what no label depends on."""
    if not (notes := saved.get("notes")):
        return model
    traits = [list(model.objective.schema.only(names).columns) for names in notes["traits"]]
    stability, distributions = np.array(notes["stability"], float).tolist(), None
    if notes["distributions"]:
        (cuts, shares, counts), size = notes["distributions"], len(model.metric.centre)
        shape = size, len(LEVELS)
        distributions = Distributions(
            np.array(cuts, np.float32).reshape(shape), np.reshape(shares, shape), checked(counts, (size,))
        )
    names, changes = list(map(str, saved["names"])), [Change(*each) for each in saved["changes"]]
    if {len(each) for each in (names, traits, stability or names, changes or names)} != {model.prototypes.k}:
        raise ValueError("the names or notes are not one to a cluster")
    kept = Notes(traits, stability, distributions, float(notes["efficiency"]))
    return replace(
        model,
        source=str(saved["source"]),
        names=names,
        renamed=bool(saved["renamed"]),
        notes=kept,
        changes=changes,
    )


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
