"""A place on the sphere, as a latitude and a longitude in degrees: `location=("lat", "lon")`."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..arrays import Floats, allocate, frozen
from ..errors import Message, Option
from ..parameters import listed
from ..solver.kernels.curves import on_sphere
from ..table.column import Column
from ..table.distribution import Distribution
from ..table.schema import Schema
from ..table.values import Kind
from .angles import AngleView, AngularFeature, cos_range, sin_range
from .measurements import Binned, Measurements, quartile_bins
from .protocol import Declaration, Sql, SqlWriter
from .views import Figures, Trait, View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")
FARTHEST_DEGREES = (90, 360)  # a longitude may run from 0 to 360
# A degree of longitude shrinks to nothing at a pole. A map is stretched for that only down to this share.
NARROWEST_DEGREE = 0.3


def degrees_text(value: float, sides: str) -> str:
    """Write a latitude with `sides` "SN", or a longitude with "WE"."""
    value = (value + 180) % 360 - 180
    side = sides[int(value > 0)] if value % 180 else ""
    return f"{abs(value):.7g}°{side}"


def product_range(first: Floats, second: Floats) -> Floats:
    """Give the range of a product, which is between its lowest and highest corners."""
    corners = np.hstack([first * second, first * second[:, ::-1]])
    return np.column_stack([corners.min(axis=1), corners.max(axis=1)])


@dataclass(frozen=True, eq=False, kw_only=True)
class LatitudeView(AngleView):
    """It speaks for the whole place."""

    longitudes: Floats  # the means of the other column

    def value_trait(self, cluster: int) -> Trait:
        latitude = self.means[cluster]
        longitude = self.longitudes[cluster]
        northward = latitude - self.means[-1]
        eastward = self.gap(self.longitudes[-1], longitude) * math.cos(math.radians(self.means[-1]))
        turns_from_north = math.atan2(eastward, northward) / math.tau
        side = COMPASS[round(turns_from_north * len(COMPASS)) % len(COMPASS)]
        centre = f"{degrees_text(round(latitude, 2), 'SN')} {degrees_text(round(longitude, 2), 'WE')}"
        return Trait(f"in the {side}", f"around {centre}", side)


@dataclass(frozen=True, eq=False, kw_only=True)
class LongitudeView(AngleView):
    def strengths(self) -> Floats:
        """It is never a trait, since the latitude's says where a cluster lies."""
        return np.zeros(len(self.departures))


@dataclass(frozen=True, eq=False)
class Location(AngularFeature):
    """Three dimensions: east, north and up, for someone who stands at the table's centre.

    On those axes, the boxes of degrees that an index keeps stay tight.
    """

    kind = "location"
    leads = True
    draws_map = True
    needs_numbers = True

    latitude: float  # of the centre
    longitude: float
    start: float  # the least longitude that is shown: -180 or 0

    @property
    def full_turn(self) -> float:
        return 360.0

    @property
    def tilt(self) -> tuple[float, float]:
        """The cosine and the sine of the centre's latitude."""
        angle = math.radians(self.latitude)
        return math.cos(angle), math.sin(angle)

    @property
    def owners(self) -> list[list[str]]:
        latitude, longitude = self.names
        return [[longitude], [latitude], [latitude, longitude]]

    @classmethod
    def declare(cls, given: Any) -> Declaration:
        columns = listed(given)
        if columns and (len(columns) != 2 or columns[0] == columns[1]):
            raise ValueError(
                Message(Option(cls.kind), f" must name a latitude and a longitude, not {given!r}.")
            )
        return Declaration(columns, {})

    @classmethod
    def groups(cls, declared: list[str]) -> list[list[str]]:
        return [declared] if declared else []

    @classmethod
    def settle(cls, chosen: Any, stored: Any, usable: Collection[str], schema: Schema) -> list[str]:
        names = list(chosen)
        if not names and all(name in usable for name in stored):
            names = list(stored)
        for name, limit in zip(names, FARTHEST_DEGREES, strict=False):
            column = schema.columns[name]
            farthest = max(column.moments.low, column.moments.high, key=abs) if column.moments else 0
            if column.kind is not Kind.NUMBER or column.ordered or abs(farthest) > limit:
                message = Message(
                    Option(cls.kind),
                    f" takes a latitude and then a longitude, in degrees, but {name!r} reaches {farthest:g}.",
                    " Check their order; name a code for no value in ",
                    Option("missing"),
                    ", or flat axes in ",
                    Option("coordinates"),
                    ".",
                )
                raise ValueError(message)
        return names

    @classmethod
    def fit(cls, columns: tuple[Column, ...], measurements: Measurements) -> Self:
        anywhere = cls(columns=columns, scaling=(), latitude=0.0, longitude=0.0, start=-180.0)
        latitude, longitude = anywhere.backward(list(anywhere.cloud(measurements.sample).mean))
        longitudes = columns[1].moments
        start = 0.0 if longitudes and longitudes.high > 180 else -180.0
        centred = replace(anywhere, latitude=float(latitude), longitude=float(longitude), start=start)
        return centred.standardised(measurements)

    def binned(self, measurements: Measurements) -> Binned:
        """Cut the places into eighths along their own main directions, so turning the map changes nothing."""
        cloud = self.cloud(measurements.sample)
        bins = np.zeros(len(measurements.sample.weights), int)  # 0 for a row with no place
        if not len(cloud.rows):
            return Binned(bins)
        centred = cloud.points - cloud.mean
        covariance = (centred.T * cloud.weights) @ centred
        _, directions = np.linalg.eigh(covariance)  # from the least variance to the most
        along = centred @ directions[:, :0:-1]
        # An eigenvector's sign is arbitrary, so point each one toward its longer tail.
        along *= np.where(cloud.weights @ along**3 < 0, -1, 1)
        main, second = (quartile_bins(values, Distribution.of(values, cloud.weights)) for values in along.T)
        in_upper_half = second > 1
        bins[cloud.rows] = 1 + 2 * main + in_upper_half
        return Binned(bins)

    def forward(self, *columns: Floats) -> list[Floats]:
        latitudes = frozen(columns[0], float)
        longitudes = frozen(columns[1], float)
        east, north, up = allocate((3, len(latitudes)), float)
        on_sphere(latitudes, longitudes, self.latitude, self.longitude, east, north, up)
        return [east, north, up]

    def backward(self, outputs: list[Floats]) -> list[Floats]:
        east, north, up = outputs
        cos, sin = self.tilt
        # Undo the tilt: `height` is along the Earth's axis, and `outward` lies in the plane of the equator.
        height = north * cos + up * sin
        outward = up * cos - north * sin
        latitudes = np.degrees(np.arctan2(height, np.hypot(east, outward)))
        longitudes = np.degrees(np.arctan2(east, outward)) + self.longitude
        return [latitudes, (longitudes - self.start) % 360 + self.start]

    def enclose(self, *boxes: Floats) -> list[Floats]:
        """Follow `forward` in interval arithmetic. A negative factor flips a range, hence the sorting."""
        latitude_turns = boxes[0] / 360
        longitude_turns = (boxes[1] - self.longitude) / 360
        cos, sin = self.tilt
        ring = cos_range(latitude_turns)  # the radius of the circle of latitude
        height = sin_range(latitude_turns)
        outward = product_range(ring, cos_range(longitude_turns))
        east = product_range(ring, sin_range(longitude_turns))
        north = np.sort(height * cos) + np.sort(outward * -sin)
        up = np.sort(height * sin) + np.sort(outward * cos)
        return [east, north, up]

    def views(self, figures: Figures) -> list[View]:
        latitude, longitude = self.angle_views(figures)
        return [LatitudeView(**vars(latitude), longitudes=longitude.means), LongitudeView(**vars(longitude))]

    def treatment(self) -> str:
        return "location, on the sphere"

    def draw_map(self, axes: "Axes", values: Mapping[str, Floats]) -> Floats:
        cos, _ = self.tilt
        axes.set_aspect(1 / max(cos, NARROWEST_DEGREE), "datalim")
        axes.xaxis.set_major_formatter(lambda value, _: degrees_text(value, "WE"))
        axes.yaxis.set_major_formatter(lambda value, _: degrees_text(value, "SN") if abs(value) <= 90 else "")
        latitudes, longitudes = (values[name] for name in self.names)
        west_edge = self.longitude - 180  # so that the map's seam lies opposite the rows
        return np.column_stack([(longitudes - west_edge) % 360 + west_edge, latitudes])

    def to_json(self) -> dict[str, Any]:
        shape = {"latitude": self.latitude, "longitude": self.longitude, "start": self.start}
        return {"shape": shape, "dimensions": self.scaling}

    def outputs_in_sql(self, writer: SqlWriter, *values: Sql) -> list[Sql]:
        """Each output is NULL if either column is."""
        lat = writer.scaled(values[0], 0, math.radians(1))
        lon = writer.scaled(values[1], self.longitude, math.radians(1))
        cos, sin = self.tilt
        east = "COS(:lat) * SIN(:lon)"
        north = "SIN(:lat) * :cos - COS(:lat) * COS(:lon) * :sin"
        up = "SIN(:lat) * :sin + COS(:lat) * COS(:lon) * :cos"
        return [writer.step(axis, lat=lat, lon=lon, cos=cos, sin=sin) for axis in (east, north, up)]
