"""A model's file: versioned JSON, with no pickle, labels or rows.

A field of `Model` is written in `model_to_json`, and read in `model_from_json`. Reading knows the present
format alone: migrations.py first brings an older document up to it, and gives it the entries that it lacks.

Every key is spelt out here, so that renaming a field of a record does not change the format.
"""

import json
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..arrays import NO_LEVEL, Array, Floats, ratio
from ..files.outputs import Output
from ..objective.objective import Objective
from ..solver.kernels.arrays import Metric, Prototypes, Totals
from ..table.weights import WeightSums
from .migrations import Document, upgraded
from .model import Effort, Model, Scores
from .notes import QUANTILES, Change, Distributions, Notes
from .privacy import shareable
from .statistics import RowWeights, Spreads, Tally, weights_with_values

FORMAT = 3  # the version that is written, and the newest that is read
# What reading raises where an entry is absent, or has the wrong type, shape or depth.
SIGNS_OF_DAMAGE = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)

Parameters = dict[str, Any]  # of the estimator that made the fit


# Files and text


def save_model(model: Model, parameters: Parameters, output: Output) -> None:
    with output.replacing() as file:
        file.write_text(model_to_text(model, parameters), encoding="utf-8")


def read_model(file: Output) -> tuple[Model, Parameters]:
    return model_from_text(file.read_bytes(), str(file))


def model_to_text(model: Model, parameters: Parameters) -> str:
    """Give the text that a model's file and its pickle hold. It has only what may be shared."""
    saved = {"format_version": FORMAT, "parameters": parameters} | model_to_json(shareable(model))
    return json.dumps(saved, default=plain_value)


def plain_value(value: Any) -> Any:
    """Give JSON the NumPy values and the collections that a model and its parameters hold."""
    return value.tolist() if hasattr(value, "tolist") else list(value)


def model_from_text(text: str | bytes, origin: str) -> tuple[Model, Parameters]:
    """Give a saved model, and the parameters of its fit. Errors name the `origin`."""
    try:
        saved = json.loads(text)
        version = saved["format_version"]
        if version <= FORMAT:
            saved = upgraded(saved)
            return model_from_json(saved), dict(saved["parameters"])
    except SIGNS_OF_DAMAGE as error:
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"{origin} is not a daskproto model, or is damaged ({cause}).") from None
    raise ValueError(f"{origin} has format version {version}, which needs a newer daskproto.")


# The document


def model_to_json(model: Model) -> Document:
    return {
        "objective": model.objective.to_json(),
        "prototypes": prototypes_to_json(model.prototypes),
        "totals": totals_to_json(model.tally.totals),
        "spreads": spreads_to_json(model.tally.spreads),
        "described_counts": counts_to_json(model.tally.described_counts),
        "held_back": model.held_back,
        "row_weights": row_weights_to_json(model.row_weights),
        "effort": effort_to_json(model.effort),
        "sweep": scores_to_json(model.scores) if model.scores else None,
        # These are read only along with the notes.
        "source": model.source,
        "names": model.names,
        "renamed": model.renamed,
        "notes": notes_to_json(model.notes) if model.notes else None,
        "changes": [change_to_json(change) for change in model.changes],
    }


def model_from_json(saved: Document) -> Model:
    objective = Objective.from_json(saved["objective"])
    prototypes = prototypes_from_json(saved["prototypes"], objective.metric)
    tally = tally_from_json(saved, prototypes.k, objective)
    held_back = saved["held_back"]
    if held_back is not None:
        held_back = checked(held_back, tally.described_rows.shape, bool)
    model = Model(
        objective=objective,
        prototypes=prototypes,
        tally=tally,
        held_back=held_back,
        row_weights=row_weights_from_json(saved["row_weights"]),
        effort=effort_from_json(saved["effort"]),
        scores=scores_from_json(saved["sweep"]) if saved["sweep"] else None,
    )
    if not saved.get("notes"):  # an early file has none, and no label depends on them
        return model

    model = replace(
        model,
        source=str(saved["source"]),
        names=[str(name) for name in saved["names"]],
        renamed=bool(saved["renamed"]),
        notes=notes_from_json(saved["notes"], objective),
        changes=[change_from_json(change) for change in saved["changes"]],
    )
    check_one_to_a_cluster(model)
    return model


def checked(values: ArrayLike, shape: tuple[int, ...], dtype: DTypeLike = float) -> Array:
    """Read an array. Kernels trust shapes, so a file's are checked here."""
    array = np.array(values, dtype)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"an array should hold {shape} finite numbers")
    return array


def check_one_to_a_cluster(model: Model) -> None:
    assert model.notes
    lengths = {len(model.names), len(model.notes.traits)}
    for optional in (model.notes.stability, model.changes):
        if optional:
            lengths.add(len(optional))
    if lengths != {model.prototypes.k}:
        raise ValueError("the names or notes are not one to a cluster")


# Its entries, each written and then read


def prototypes_to_json(prototypes: Prototypes) -> Document:
    return {
        "means": prototypes.means,
        "modes": prototypes.modes,
        "table": prototypes.table,
        "tabled": prototypes.tabled,
    }


def prototypes_from_json(saved: Document, metric: Metric) -> Prototypes:
    k = len(saved["means"])
    tabled = bool(saved["tabled"])
    prototypes = Prototypes(
        means=checked(saved["means"], (k, metric.n_numbers), np.float32),
        modes=checked(saved["modes"], (k, metric.n_categories), np.uint16),
        table=checked(saved["table"], (k, metric.n_levels if tabled else 0), np.float32),
        tabled=tabled,
    )
    n_codes = np.diff(metric.offsets)
    is_valid = (prototypes.modes < n_codes) | (prototypes.modes == NO_LEVEL)
    if not is_valid.all():
        raise ValueError("a mode is not one of its column's levels")
    return prototypes


def counts_to_json(counts: Floats) -> Document:
    """Keep of (clusters, levels) only what is not 0, since most clusters lack most of a column's levels."""
    places = np.flatnonzero(counts)
    return {"places": places, "weights": counts.reshape(-1)[places]}


def counts_from_json(saved: Document, k: int, metric: Metric) -> Floats:
    places = np.array(saved["places"], int)
    counts = np.zeros((k, metric.n_levels))
    counts.reshape(-1)[places] = checked(saved["weights"], places.shape)
    return counts


def totals_to_json(totals: Totals) -> Document:
    return {
        "members": totals.members,
        "sizes": totals.sizes,
        "absent": totals.absent,
        "sums": totals.sums,
        "squares": totals.squares,
        "level_counts": counts_to_json(totals.level_counts),
    }


def totals_from_json(saved: Document, k: int, metric: Metric) -> Totals:
    by_dimension = (k, metric.n_numbers)
    return Totals(
        members=checked(saved["members"], (k,), np.int64),
        sizes=checked(saved["sizes"], (k,)),
        absent=checked(saved["absent"], by_dimension),
        sums=checked(saved["sums"], by_dimension),
        squares=checked(saved["squares"], by_dimension),
        level_counts=counts_from_json(saved["level_counts"], k, metric),
    )


def spreads_to_json(spreads: Spreads) -> Document:
    return {"weights": spreads.weights, "means": spreads.means, "variances": spreads.variances}


def spreads_from_json(saved: Document, k: int, objective: Objective) -> Spreads:
    shape = (k, len(objective.numbers))
    return Spreads(
        weights=checked(saved["weights"], shape),
        means=checked(saved["means"], shape),
        variances=checked(saved["variances"], shape),
    )


def tally_from_json(saved: Document, k: int, objective: Objective) -> Tally:
    """Read the three entries of the whole document that make up a tally."""
    totals = totals_from_json(saved["totals"], k, objective.metric)
    spreads = spreads_from_json(saved["spreads"], k, objective)
    described_counts = counts_from_json(saved["described_counts"], k, objective.described_encoder.metric)
    return Tally(
        totals=totals,
        spreads=spreads,
        described_counts=described_counts,
        described_rows=estimated_rows(totals, spreads, described_counts, objective),
    )


def estimated_rows(
    totals: Totals, spreads: Spreads, described_counts: Floats, objective: Objective
) -> Floats:
    """Give the rows behind each described figure. A file has their weight, which is exact if all weigh 1."""
    rows_per_weight = ratio(totals.members, totals.sizes)[:, None]
    rows = np.ceil(weights_with_values(spreads, described_counts, objective) * rows_per_weight)
    if np.array_equal(totals.members, totals.sizes):
        return rows
    # One heavy row could pass for many. Where a number has gaps and does not vary, it may be just that.
    variances = spreads.variances[:, len(objective.encoder.number_columns) :]
    of_numbers = rows[:, : variances.shape[1]]  # a view
    has_values_and_gaps = (of_numbers > 0) & (of_numbers < totals.members[:, None])
    of_numbers[has_values_and_gaps & (variances == 0)] = 1
    return rows


def row_weights_to_json(row_weights: RowWeights) -> Document:
    sums = row_weights.sums
    return {
        "total": sums.total,
        "squares": sums.squares,
        "heaviest": sums.heaviest,
        "blank": row_weights.blank,
    }


def row_weights_from_json(saved: Document) -> RowWeights:
    sums = WeightSums(
        total=float(saved["total"]), squares=float(saved["squares"]), heaviest=float(saved["heaviest"])
    )
    return RowWeights(sums=sums, blank=float(saved["blank"]))


def effort_to_json(effort: Effort) -> Document:
    return {"n_iter": effort.n_iter, "n_passes": effort.n_passes, "n_distances": effort.n_distances}


def effort_from_json(saved: Document) -> Effort:
    return Effort(
        n_iter=int(saved["n_iter"]), n_passes=int(saved["n_passes"]), n_distances=int(saved["n_distances"])
    )


def scores_to_json(scores: Scores) -> Document:
    return {
        "k": scores.k,
        "cost": scores.cost,
        "silhouette": scores.silhouette,
        "smallest_cluster": scores.smallest_cluster,
        "candidates": scores.candidates,
        "structured": scores.structured,
        "stability": scores.stability,
        "gain": scores.gain,
    }


def scores_from_json(saved: Document) -> Scores:
    return Scores(
        k=saved["k"],
        cost=saved["cost"],
        silhouette=saved["silhouette"],
        smallest_cluster=saved["smallest_cluster"],
        candidates=saved["candidates"],
        structured=saved["structured"],
        stability=saved.get("stability", ()),  # an early sweep measured neither of these
        gain=saved.get("gain", ()),
    )


def notes_to_json(notes: Notes) -> Document:
    return {
        "traits": notes.traits,
        "stability": [None if np.isnan(value) else value for value in notes.stability],  # JSON has no NaN
        "distributions": distributions_to_json(notes.distributions) if notes.distributions else None,
    }


def notes_from_json(saved: Document, objective: Objective) -> Notes:
    distributions = None
    if saved["distributions"]:
        distributions = distributions_from_json(saved["distributions"], objective.metric)
    return Notes(
        traits=[list(objective.schema.only(names).columns) for names in saved["traits"]],  # checks the names
        stability=np.array(saved["stability"], float).tolist(),  # None becomes NaN
        distributions=distributions,
    )


def distributions_to_json(distributions: Distributions) -> list[Floats]:
    return [distributions.cuts, distributions.shares, distributions.counts]


def distributions_from_json(saved: list[Any], metric: Metric) -> Distributions:
    cuts, shares, counts = saved
    shape = (metric.n_numbers, len(QUANTILES))  # which an empty list does not have of itself
    return Distributions(
        cuts=np.array(cuts, np.float32).reshape(shape),
        shares=np.reshape(shares, shape),
        counts=checked(counts, (metric.n_numbers,)),
    )


def change_to_json(change: Change) -> list[Any]:
    return [change.overlap, change.changed, change.how]


def change_from_json(saved: list[Any]) -> Change:
    overlap, changed, how = saved
    return Change(overlap=overlap, changed=changed, how=how)
