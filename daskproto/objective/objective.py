"""What a fit minimises, fixed for one table."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..features.angles import Circle, Sphere
from ..features.curves import Bounded, Curve, Log
from ..features.encoder import Dimension, Encoder, Number
from ..solver.costs import DISSIMILARITIES, Dissimilarity
from ..solver.kernels.arrays import Metric
from ..table.column import Column, Usage
from ..table.schema import Schema

COMPRESSED = "compressed, for its long tail"  # one of an objective's `reasons`
# By their names in a model file.
CURVES = {"linear": Curve, "log": Log, "bounded": Bounded, "circle": Circle, "sphere": Sphere}


@dataclass(frozen=True, eq=False)
class Objective:
    schema: Schema  # with tidy levels, and nothing that speaks of single rows
    encoder: Encoder  # of the clustered columns
    dissimilarity: Dissimilarity
    gamma: float
    coordinates: list[str]
    described: list[str]  # the columns that are left out, and yet in the profile
    weights: dict[str, float]  # of the clustered columns; the encoder has them built in
    reasons: dict[str, list[str]]  # for the columns that were compressed or reweighted
    true_means: bool  # whether prototypes are shown as their rows' means, and not decoded

    @property
    def metric(self) -> Metric:
        return self.encoder.metric

    @property
    def mapped(self) -> bool:
        return bool(self.schema.location) or len(self.coordinates) > 1

    def described_as(self, usage: Usage) -> list[Column]:
        return [column for name in self.described if (column := self.schema.columns[name]).usage is usage]

    @property
    def numbers(self) -> list[Column]:
        """The columns that have a mean for each cluster: the clustered ones, then the described."""
        return self.encoder.number_columns + self.described_as(Usage.NUMERIC)

    @property
    def described_columns(self) -> list[Column]:
        """The described numbers, and then the described categories."""
        return self.described_as(Usage.NUMERIC) + self.described_as(Usage.CATEGORICAL)

    @cached_property
    def described_encoder(self) -> Encoder:
        categories = self.described_as(Usage.CATEGORICAL)
        return Encoder((), tuple(categories), (1.0,) * len(categories), self.encoder.folding)

    def to_json(self) -> dict[str, Any]:
        encoder, curve_names = self.encoder, {kind: name for name, kind in CURVES.items()}
        numbers = [
            {
                "column": columns[0].name,
                "curve": curve_names[type(curve)],
                "shape": asdict(curve),
                "dimensions": dimensions,
            }
            for columns, curve, dimensions in encoder.numbers
        ]
        categories = dict(zip((column.name for column in encoder.categories), encoder.weights, strict=True))
        return self.schema.to_json() | {
            "features": {"numbers": numbers, "categories": categories, "folding": encoder.folding},
            "dissimilarity": self.dissimilarity.name,
            "gamma": self.gamma,
            "coordinates": self.coordinates,
            "described": self.described,
            "weights": self.weights,
            "reasons": self.reasons,
            "true_means": self.true_means,
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Objective":
        schema = Schema.from_json(saved)
        coordinates, described = (
            list(schema.only(saved[part]).columns) for part in ("coordinates", "described")
        )
        encoder = encoder_from_json(saved["features"], schema)
        return cls(
            schema,
            encoder,
            DISSIMILARITIES[saved["dissimilarity"]],
            float(saved["gamma"]),
            coordinates,
            described,
            {column.name: float(saved["weights"][column.name]) for column in schema.features},
            {name: list(map(str, saved["reasons"][name])) for name in schema.only(saved["reasons"]).columns},
            bool(saved["true_means"]),
        )


def encoder_from_json(saved: dict[str, Any], schema: Schema) -> Encoder:
    numbers = []
    for each in saved["numbers"]:
        curve = CURVES[each["curve"]](**each["shape"])
        dimensions = tuple(Dimension(*map(float, values)) for values in each["dimensions"])
        names = schema.location if isinstance(curve, Sphere) else [each["column"]]
        outputs = curve.forward(*np.ones((len(names), 1)))
        if (
            len(outputs) != len(dimensions)
            or not np.isfinite([*np.ravel(outputs), *np.ravel(dimensions)]).all()
        ):
            raise ValueError(f"the scale of {each['column']!r} is not valid")
        numbers.append(Number(tuple(schema.columns[name] for name in names), curve, dimensions))
    weights = tuple(map(float, saved["categories"].values()))
    factors = [dimension.factor for number in numbers for dimension in number.dimensions]
    if not all(0 <= value < np.inf for value in (*weights, *factors)):
        raise ValueError("a scale or weight is negative or not finite")
    categories = tuple(schema.columns[name] for name in saved["categories"])
    return Encoder(tuple(numbers), categories, weights, bool(saved["folding"]))
