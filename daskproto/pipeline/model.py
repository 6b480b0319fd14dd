"""A fitted model, and its file."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..kernels.arrays import NO_LEVEL, Array, Metric, Prototypes, Totals
from ..solver.centres import moments, total_cost
from ..table.staging import replacing
from .census import Picked
from .encoding import show_levels
from .objective import Objective
from .spreads import Spreads

FORMAT = 1


@dataclass
class Model:
    objective: Objective
    prototypes: Prototypes
    totals: Totals
    extra_totals: Totals
    spreads: Spreads  # of the objective's described numbers
    about: dict[str, Any]  # labels, plain, formats, key, n_iter, n_passes, n_distances and sweep
    # Rows, and what only makes sense with rows, stay out of the file.
    sample: Picked | None = None
    rivals: tuple[Prototypes, ...] = field(default=())

    @property
    def metric(self) -> Metric:
        return self.objective.features.metric

    @property
    def cost(self) -> float:
        return total_cost(self.totals, self.prototypes, self.metric)

    def label(self, name: str) -> Any:
        """Give a column's name as the user has it."""
        return self.about["labels"].get(name, name)

    def frame(self) -> pd.DataFrame:
        """Give the prototypes in the user's names, order, units and levels."""
        encoding, shown = self.objective.features, {}
        for number, means, exact in zip(
            encoding.numbers, self.prototypes.means.T, self.spreads.means.T, strict=False
        ):
            rounded = np.isclose(number.to_working(exact), means, rtol=2.0**-22, atol=0)  # only by float32
            values, moments = np.where(rounded, exact, number.to_user(means)), number.column.moments
            shown[number.column.name] = number.show(
                np.clip(values, moments.low, moments.high) if moments else values
            )
        for column, modes in zip(encoding.categories, self.prototypes.modes.T, strict=True):
            shown[column.name] = show_levels(column, modes)
        return pd.DataFrame(
            {self.label(name): shown[name] for name in self.objective.columns if name in shown}
        )

    def save(self, path: str | os.PathLike[str], parameters: dict[str, Any]) -> None:
        labels = {
            name: label for name, label in self.about["labels"].items() if isinstance(label, int | float)
        }
        saved = {
            "format_version": FORMAT,
            "parameters": parameters,
            "about": self.about | {"labels": labels},
            "objective": self.objective.to_json(),
            "prototypes": {
                name: values.tolist()
                for name, values in self.prototypes._asdict().items()
                if name != "tabled"
            },
            "totals": totals_to_json(self.totals),
            "extra_totals": totals_to_json(self.extra_totals),
            "spreads": [field.tolist() for field in self.spreads],
        }
        with replacing(path) as file:
            file.write_text(json.dumps(saved, default=plain_value), encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> tuple["Model", dict[str, Any]]:
        """Give a saved model, and the parameters of its fit."""
        text = Path(path).expanduser().read_bytes()
        try:
            saved = json.loads(text)
            if (version := saved["format_version"]) <= FORMAT:
                return cls.from_json(saved), dict(saved["parameters"])
        except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
            raise ValueError(
                f"{path} is not a daskproto model, or is damaged ({type(error).__name__}: {error})."
            ) from None
        raise ValueError(f"{path} has format version {version}, which needs a newer daskproto.")

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Model":
        objective, given = Objective.from_json(saved["objective"]), saved["prototypes"]
        metric, k = objective.features.metric, len(given["means"])
        prototypes = Prototypes(
            checked(given["means"], (k, len(metric.centre)), np.float32),
            checked(given["modes"], (k, len(metric.weights)), np.uint16),
            checked(given["table"], (k, metric.offsets[-1] if given["table"][0] else 0), np.float32),
            bool(given["table"][0]),
        )
        if ((prototypes.modes >= np.diff(metric.offsets)) & (prototypes.modes != NO_LEVEL)).any():
            raise ValueError("a mode is not one of its column's levels")
        totals = totals_from_json(saved["totals"], k, metric)
        extra_totals = totals_from_json(saved["extra_totals"], k, objective.extras.metric)
        kinds = {"labels": dict, "plain": bool, "formats": dict, "key": list, "sweep": dict}
        about = {
            name: kind(saved["about"][name]) for name, kind in (kinds | dict.fromkeys(COUNTS, int)).items()
        }
        if "spreads" in saved:
            shape = k, len(objective.described_numbers)
            spreads = Spreads(*(checked(field, shape, float) for field in saved["spreads"]))
        else:
            spreads = spreads_from(objective, totals, extra_totals)
        return cls(objective, prototypes, totals, extra_totals, spreads, about)


def spreads_from(objective: Objective, totals: Totals, extra_totals: Totals) -> Spreads:
    """Work out the spreads of a model file that holds only totals in working units."""
    found = {}
    for encoding, own in ((objective.features, totals), (objective.extras, extra_totals)):
        means, variances = moments(own)
        for place, number in enumerate(encoding.numbers):
            spread = number.to_user(means[:, place]), variances[:, place] / number.factor**2
            found[number.column.name] = own.observed[:, place], *spread
    return Spreads(*np.reshape(list(found.values()), (len(found), 3, len(totals.sizes))).transpose(1, 2, 0))


COUNTS = ("n_iter", "n_passes", "n_distances")


def plain_value(value: Any) -> Any:
    """Give JSON the NumPy values and collections that parameters may hold."""
    return value.tolist() if hasattr(value, "tolist") else list(value)


def checked(values: Any, shape: tuple[int, ...], dtype: Any) -> Array:
    """Kernels trust shapes, so a file's are checked here."""
    array = np.array(values, dtype)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"an array should hold {shape} finite numbers")
    return array


def totals_to_json(totals: Totals) -> dict[str, Any]:
    places = np.flatnonzero(totals.level_counts)
    counts = {"places": places.tolist(), "weights": totals.level_counts.reshape(-1)[places].tolist()}
    return {
        name: counts if name == "level_counts" else values.tolist()
        for name, values in totals._asdict().items()
    }


def totals_from_json(saved: dict[str, Any], k: int, metric: Metric) -> Totals:
    totals = Totals.zeros(k, metric)
    for name, values in zip(Totals._fields[:-1], totals, strict=False):
        values[:] = checked(saved[name], values.shape, values.dtype)
    places = np.array(saved["level_counts"]["places"], int)
    totals.level_counts.reshape(-1)[places] = checked(saved["level_counts"]["weights"], places.shape, float)
    return totals
