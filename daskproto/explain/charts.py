"""What both the report and `plot` draw: the clusters' colours, the sample and the scores of a sweep."""

import re

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from ..arrays import Floats
from ..features.views import View
from ..model.model import Model, Scores
from ..model.statistics import LabelledSample
from ..solver.kernels.arrays import Metric
from ..solver.points import Points

INK = "#1f2933"  # the colour of the report's text
DPI = 130  # sharp in print, and small enough to send
SWEEP_INCHES = (10, 3)
# matplotlib's palettes, and how many colours to take of each. The last two end in a grey, as tab10 has one.
PALETTES = {"tab10": 10, "tab20b": 20, "Set2": 7, "Dark2": 7}

# A heat map uses only the pale part of its colours, on which dark text can be read.
SIGNED_DEPTH = 0.3  # each way from the white middle of red and blue
UNSIGNED_DEPTH = 0.6
DEEPEST_DEPARTURE = 2  # deviations; a mean that is farther gets no deeper colour

NORTHWARD = re.compile(r"(^|[^a-z])(lat|north|y$)|latitude")  # names of a map's upward axis
# The main directions take time as the cube of the axes. Those that vary least would hardly turn them.
MOST_AXES = 400
MOST_LEVEL_AXES = 20  # of one category: its commonest levels
# In square points. The dots share one area, so that they neither blot the picture out nor vanish in it.
AREA_OF_DOTS = 8000
SMALLEST_DOT = 5
LARGEST_DOT = 24
MOST_NUMBERED = 60  # clusters; more numbers would hide the rows


def cluster_colours(k: int) -> list[str]:
    colours = [to_hex(colormaps[name](place)) for name, size in PALETTES.items() for place in range(size)]
    return [colours[cluster % len(colours)] for cluster in range(k)]


def heat_colours(view: View, k: int) -> list[str]:
    """Colour the first clusters by how far each is from the table: red above, blue below, or else purple."""
    distances = view.distances()[:k]
    if view.on_a_line:
        departures = np.clip(distances / DEEPEST_DEPARTURE, -1, 1)
        colours = colormaps["RdBu_r"](0.5 + departures * SIGNED_DEPTH)
    else:
        colours = colormaps["Purples"](distances * UNSIGNED_DEPTH)
    return [to_hex(colour) for colour in colours]


def draw_sample(axes: Axes, model: Model, sample: LabelledSample) -> None:
    """Draw each sampled row in its cluster's colour, and each cluster's number amid its rows."""
    colours = np.array(cluster_colours(model.prototypes.k))
    places = place_rows(axes, model, sample)
    labels = sample.labels
    dot = float(np.clip(AREA_OF_DOTS / len(labels), SMALLEST_DOT, LARGEST_DOT))
    axes.scatter(places[:, 0], places[:, 1], c=colours[labels], s=dot, linewidths=0, alpha=0.7)
    has_place = ~np.isnan(places).any(axis=1)
    for cluster in np.unique(labels[has_place])[:MOST_NUMBERED]:
        across, up = np.median(places[has_place & (labels == cluster)], axis=0)
        ring = {"boxstyle": "circle,pad=0.25", "fc": "white", "ec": colours[cluster], "lw": 1.5}
        axes.text(across, up, str(cluster), ha="center", va="center", fontsize=8, color=INK, bbox=ring)
    axes.spines[["top", "right"]].set_visible(False)


def place_rows(axes: Axes, model: Model, sample: LabelledSample) -> Floats:
    """Give each sampled row its (across, up) in the picture, and label the axes. North is up."""
    objective = model.objective
    values = {column.name: sample.values[:, place] for place, column in enumerate(objective.numbers)}
    if objective.map_feature:
        return objective.map_feature.draw_map(axes, values)
    if len(objective.coordinates) < 2:
        axes.set(xticks=[], yticks=[], xlabel="first direction", ylabel="second direction")
        return principal_components(sample.points, model.metric)

    across, up = objective.coordinates[:2]
    if NORTHWARD.search(across.lower()):
        up, across = objective.coordinates[:2]
    axes.set_aspect("equal", "datalim")
    axes.set_xlabel(across, parse_math=False)
    axes.set_ylabel(up, parse_math=False)
    return np.column_stack([values[across], values[up]])


def principal_components(sample: Points, metric: Metric) -> Floats:
    """Place the rows along their two main directions, where squared distance is the matching cost."""
    numbers = np.where(np.isnan(sample.numbers), metric.centre, sample.numbers)
    spare = np.zeros((len(sample.weights), 2))  # so that even a table of one column has two directions
    parts = [numbers, spare]
    for codes, weight in zip(sample.codes.T, metric.weights, strict=True):
        commonest = np.argsort(-np.bincount(codes), kind="stable")[:MOST_LEVEL_AXES]
        # Each level has an axis. Rows of two levels differ along two axes, so each bears half the cost.
        parts.append((codes[:, None] == commonest) * np.sqrt(weight / 2))
    points = np.hstack(parts)

    widest = np.argsort(-points.var(axis=0), kind="stable")[:MOST_AXES]
    centred = (points - points.mean(axis=0))[:, widest]
    _, directions = np.linalg.eigh(centred.T @ centred)  # from the least variance up
    return centred @ directions[:, ::-1][:, :2]


def draw_sweep(figure: Figure, scores: Scores) -> None:
    """Draw three scores against k, with a solid line at the best candidate and dotted ones at the others."""
    curves = {
        "silhouette": scores.silhouette,
        "cost": scores.cost,
        "smallest cluster": scores.smallest_cluster,
    }
    for axes, title in zip(figure.subplots(1, len(curves)), curves, strict=True):
        axes.plot(scores.k, curves[title], "o-", markersize=3)
        for k in scores.candidates:
            style = "-" if k == scores.candidates[0] else ":"
            axes.axvline(k, color="tab:orange", linewidth=1, linestyle=style, zorder=0)
        axes.set(xlabel="k", title=f"{title} (estimate)")
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.spines[["top", "right"]].set_visible(False)
