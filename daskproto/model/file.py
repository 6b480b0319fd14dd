"""A model's file: versioned JSON, with no pickle, labels or rows."""

import json
import os
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import NO_LEVEL, Array, ratio
from ..files.paths import filesystem, is_local
from ..files.staging import replacing
from ..objective.objective import Objective
from ..solver.kernels.arrays import Metric, Prototypes, Totals
from ..table.weights import WeightSums
from .migrations import upgraded
from .model import Effort, Model, Scores
from .notes import LEVELS, Change, Distributions, Notes
from .privacy import shareable
from .spreads import Spreads
from .tally import RowWeights, Tally, weights_with_values

FORMAT = 3


def plain_value(value: Any) -> Any:
    """Give JSON the NumPy values and the collections that a model and its parameters hold."""
    return value.tolist() if hasattr(value, "tolist") else list(value)


def sparse_to_json(counts: Array) -> dict[str, Array]:
    places = np.flatnonzero(counts)
    return {"places": places, "weights": counts.reshape(-1)[places]}


def notes_to_json(notes: Notes) -> dict[str, Any]:
    stability = [None if np.isnan(value) else value for value in notes.stability]
    return notes._asdict() | {"stability": stability}


def model_to_text(model: Model, parameters: dict[str, Any]) -> str:
    """Give the document that a model's file and its pickle hold."""
    model = shareable(model)
    tally = model.tally
    saved = {
        "format_version": FORMAT,
        "parameters": parameters,
        "objective": model.objective.to_json(),
        "prototypes": model.prototypes._asdict(),
        "totals": tally.totals._asdict() | {"level_counts": sparse_to_json(tally.totals.level_counts)},
        "spreads": tally.spreads._asdict(),
        "described_counts": sparse_to_json(tally.described_counts),
        "held_back": model.held_back,
        "row_weights": model.row_weights.sums._asdict() | {"blank": model.row_weights.blank},
        "effort": model.effort._asdict(),
        "sweep": model.scores._asdict() if model.scores else None,
        "source": model.source,
        "names": model.names,
        "renamed": model.renamed,
        "notes": notes_to_json(model.notes) if model.notes else None,
        "changes": model.changes,
    }
    return json.dumps(saved, default=plain_value)


def model_from_text(text: str | bytes, origin: str) -> tuple[Model, dict[str, Any]]:
    """Give a saved model, and the parameters of its fit. Errors name the `origin`."""
    try:
        saved = json.loads(text)
        version = saved["format_version"]
        if version <= FORMAT:
            saved = upgraded(saved)
            return model_from_json(saved), dict(saved["parameters"])
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(
            f"{origin} is not a daskproto model, or is damaged ({type(error).__name__}: {error})."
        ) from None
    raise ValueError(f"{origin} has format version {version}, which needs a newer daskproto.")


def save_model(model: Model, parameters: dict[str, Any], path: str | os.PathLike[str]) -> None:
    with replacing(path) as file:
        file.write_text(model_to_text(model, parameters), encoding="utf-8")


def read_model(path: str | os.PathLike[str]) -> tuple[Model, dict[str, Any]]:
    fs, within = filesystem(path)
    if not is_local(fs):
        raise ValueError(f"{path} is a remote address. Copy the model to a local path, and load that.")
    return model_from_text(fs.cat_file(within), os.fspath(path))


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
    sums = WeightSums(*(float(saved["row_weights"][name]) for name in WeightSums._fields))
    rows = estimated_rows(totals, spreads, described_counts, objective)
    held_back = saved["held_back"]
    model = Model(
        objective=objective,
        prototypes=prototypes,
        tally=Tally(totals=totals, spreads=spreads, described_counts=described_counts, described_rows=rows),
        row_weights=RowWeights(sums, float(saved["row_weights"]["blank"])),
        effort=effort,
        scores=scores,
        held_back=None if held_back is None else checked(held_back, rows.shape, bool),
    )
    return with_notes(model, saved)


def estimated_rows(totals: Totals, spreads: Spreads, described_counts: Array, objective: Objective) -> Array:
    """Give the rows behind each described figure. A file has their weight, which is exact if all weigh 1."""
    weights = weights_with_values(spreads, described_counts, objective)
    rows = np.ceil(weights * ratio(totals.members, totals.sizes)[:, None])
    if np.array_equal(totals.members, totals.sizes):
        return rows
    # One heavy row could pass for many. Where a number has gaps and does not vary, it may be just that.
    variances = spreads.variances[:, len(objective.encoder.number_columns) :]
    of_numbers = rows[:, : variances.shape[1]]
    of_numbers[(variances == 0) & (of_numbers > 0) & (of_numbers < totals.members[:, None])] = 1
    return rows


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
    kept = Notes(traits, stability, distributions)
    return replace(
        model,
        source=str(saved["source"]),
        names=names,
        renamed=bool(saved["renamed"]),
        notes=kept,
        changes=changes,
    )
