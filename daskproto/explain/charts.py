"""The report's pictures."""

import base64
import io
import re
import warnings

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from ..arrays import Array
from ..model.model import Model, Scores
from ..model.tally import Sample
from ..solver.kernels.arrays import Metric
from ..solver.points import Points

INK = "#1f2933"
NORTHWARD = r"(^|[^a-z])(lat|north|y$)|latitude"  # names of a map's upward axis
MOST_AXES = 400  # that the 2-D view is projected from


def cluster_colours(k: int) -> list[str]:
    listed = [
        colormaps[name](place)
        for name, size in (("tab10", 10), ("tab20b", 20), ("Set2", 7), ("Dark2", 7))
        for place in range(size)
    ]
    return [to_hex(listed[cluster % len(listed)]) for cluster in range(k)]


def heat_colours(departures: Array, signed: bool) -> list[str]:
    if signed:
        return list(map(to_hex, colormaps["RdBu_r"](0.5 + np.clip(departures / 2, -1, 1) * 0.3)))
    return list(map(to_hex, colormaps["Purples"](departures * 0.6)))


def embedded(figure: Figure) -> str:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(buffer, format="png", dpi=130, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


def project(sample: Points, metric: Metric) -> Array:
    """Give the sample's two main directions, in a space where squared distance is the matching cost."""
    axes = [
        np.where(np.isnan(sample.numbers), metric.centre, sample.numbers),
        np.zeros((len(sample.weights), 2)),
    ]
    for codes, weight in zip(sample.codes.T, metric.weights, strict=True):
        common = np.argsort(-np.bincount(codes), kind="stable")[:20]
        axes.append((codes[:, None] == common) * np.sqrt(weight / 2))
    points = np.hstack(axes)
    points = (points - points.mean(axis=0))[:, np.argsort(-points.var(axis=0), kind="stable")[:MOST_AXES]]
    return points @ np.linalg.eigh(points.T @ points)[1][:, :-3:-1]


def place_rows(axes: Axes, model: Model, sample: Sample) -> Array:
    """Give each sampled row its place in the picture, and label the axes. North is up."""
    objective = model.objective
    values = dict(zip((column.name for column in objective.numbers), sample.values.T, strict=True))
    if objective.map_feature:
        return objective.map_feature.draw_map(axes, values)
    if len(names := objective.coordinates[:2]) == 2:
        across, up = names[::-1] if re.search(NORTHWARD, names[0].lower()) else names
        axes.set_aspect("equal", "datalim")
        axes.set_xlabel(across, parse_math=False)
        axes.set_ylabel(up, parse_math=False)
        return np.column_stack([values[across], values[up]])
    axes.set(xticks=[], yticks=[], xlabel="first direction", ylabel="second direction")
    return project(sample.points, model.metric)


def draw_sample(model: Model, sample: Sample) -> Figure:
    figure = Figure(figsize=(8, 6.5 if model.objective.mapped else 4.6))
    scatter_sample(figure.add_axes((0.11, 0.12, 0.87, 0.86)), model, sample)
    return figure


def scatter_sample(axes: Axes, model: Model, sample: Sample) -> None:
    colours = np.array(cluster_colours(model.prototypes.k))
    places, labels = place_rows(axes, model, sample), sample.labels
    size = float(np.clip(8000 / len(labels), 5, 24))
    axes.scatter(places[:, 0], places[:, 1], c=colours[labels], s=size, linewidths=0, alpha=0.7)
    known = ~np.isnan(places).any(axis=1)
    for cluster in np.unique(labels[known])[:60]:
        box = {"boxstyle": "circle,pad=0.25", "fc": "white", "ec": colours[cluster], "lw": 1.5}
        x, y = np.median(places[known & (labels == cluster)], axis=0)
        axes.text(x, y, str(cluster), ha="center", va="center", fontsize=8, color=INK, bbox=box)
    axes.spines[["top", "right"]].set_visible(False)


def draw_sweep(scores: Scores, figure: Figure | None = None) -> Figure:
    figure = figure or Figure(figsize=(10, 3), layout="constrained")
    for axes, score in zip(figure.subplots(1, 3), ("silhouette", "cost", "smallest_cluster"), strict=True):
        axes.plot(scores.k, getattr(scores, score), "o-", markersize=3)
        for rank, k in enumerate(scores.candidates):
            axes.axvline(k, color="tab:orange", linewidth=1, linestyle=":" if rank else "-", zorder=0)
        axes.set(xlabel="k", title=f"{score.replace('_', ' ')} (estimate)")
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.spines[["top", "right"]].set_visible(False)
    return figure
