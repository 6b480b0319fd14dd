"""What a fit minimises, fixed for one table."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

from ..features.encoder import Encoder
from ..features.kinds import feature_from_json, feature_to_json, schema_from_json, unscaled_feature
from ..features.protocol import Feature
from ..solver.costs import DISSIMILARITIES, Dissimilarity
from ..solver.kernels.arrays import Metric
from ..table.column import Column, Usage
from ..table.schema import Schema
from .constants import Constants


@dataclass(frozen=True, eq=False, kw_only=True)
class Objective:
    schema: Schema  # with tidy levels, and of a left-out column only its common ones
    encoder: Encoder  # of the clustered columns
    dissimilarity: Dissimilarity
    gamma: float
    coordinates: list[str]
    described: list[str]  # the columns that are left out, and yet have figures for each cluster
    weights: dict[str, float]  # of the clustered columns; the encoder has them built in
    reasons: dict[str, list[str]]  # for the columns that were compressed or reweighted
    true_means: bool  # whether prototypes are shown as their rows' means, and not decoded
    constants: Constants  # that the scales and weights were chosen by

    @property
    def metric(self) -> Metric:
        return self.encoder.metric

    @property
    def map_feature(self) -> Feature | None:
        return next((feature for feature in self.encoder.features if feature.draws_map), None)

    @property
    def mapped(self) -> bool:
        """Whether the rows can be drawn on a map."""
        return self.map_feature is not None or len(self.coordinates) > 1

    def described_as(self, usage: Usage) -> list[Column]:
        columns = [self.schema.columns[name] for name in self.described]
        return [column for column in columns if column.usage is usage]

    @property
    def described_columns(self) -> list[Column]:
        """The described numbers, and then the described categories."""
        return self.described_as(Usage.NUMERIC) + self.described_as(Usage.CATEGORICAL)

    @property
    def numbers(self) -> list[Column]:
        """The columns that have a mean for each cluster: the clustered ones, then the described."""
        return self.encoder.number_columns + self.described_as(Usage.NUMERIC)

    @cached_property
    def described_encoder(self) -> Encoder:
        """Codes the described categories, so that their levels can be counted."""
        features = tuple(map(unscaled_feature, self.described_as(Usage.CATEGORICAL)))
        return Encoder(features, self.encoder.folding)

    def to_json(self) -> dict[str, Any]:
        return self.schema.to_json() | {
            "features": [feature_to_json(feature) for feature in self.encoder.features],
            "folding": self.encoder.folding,
            "dissimilarity": self.dissimilarity.name,
            "gamma": self.gamma,
            "coordinates": self.coordinates,
            "described": self.described,
            "weights": self.weights,
            "reasons": self.reasons,
            "true_means": self.true_means,
            "constants": asdict(self.constants),
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        schema = schema_from_json(saved)

        def known(names: list[str]) -> list[str]:
            """Raise a KeyError for a column that the schema lacks."""
            return list(schema.only(names).columns)

        features = tuple(feature_from_json(feature, schema) for feature in saved["features"])
        return cls(
            schema=schema,
            encoder=Encoder(features, bool(saved["folding"])),
            dissimilarity=DISSIMILARITIES[saved["dissimilarity"]],
            gamma=float(saved["gamma"]),
            coordinates=known(saved["coordinates"]),
            described=known(saved["described"]),
            weights={column.name: float(saved["weights"][column.name]) for column in schema.features},
            reasons={name: list(map(str, saved["reasons"][name])) for name in known(saved["reasons"])},
            true_means=bool(saved["true_means"]),
            constants=Constants(**saved["constants"]),
        )
