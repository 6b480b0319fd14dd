"""Figures for the user's own screen."""

import io
import os
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from ..features.words import brief, percent
from ..files.paths import local_output
from ..files.staging import replacing
from ..model.model import Model, Scores
from ..table.column import Reason
from .charts import cluster_colours, draw_sweep, scatter_sample
from .panels import heat_cells
from .profile import by_importance, views

PLOTTED_CLUSTERS, PLOTTED_COLUMNS = 40, 12


class ShownOnce(Figure):
    """A notebook shows pyplot's open figures after each cell, and so would show a returned one twice."""

    def _ipython_display_(self) -> None:
        from IPython.display import display_png

        self.savefig(image := io.BytesIO(), format="png", dpi=100)
        display_png(image.getvalue(), raw=True)
        pyplot.close(self)


def new_figure(width: float, height: float) -> Any:
    return pyplot.figure(figsize=(width, height), layout="constrained", FigureClass=ShownOnce)


def check_picture_path(path: str | os.PathLike[str]) -> None:
    if local_output(path).suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"{path} is not named as a picture. End it in .png, .svg or .pdf.")


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    with replacing(path) as file:
        figure.savefig(file, dpi=130)


def plot_sweep(scores: Scores) -> Figure:
    return draw_sweep(scores, new_figure(10, 3))


def plot_clusters(model: Model) -> Figure:
    """Draw the clusters against the columns that matter most, and the sample if there is one."""
    k = min(model.prototypes.k, PLOTTED_CLUSTERS)
    shown = [view for view in by_importance(model, views(model)) if view.column.reason is not Reason.CONSTANT]
    cells = [heat_cells(view, k)[:k] for view in shown[:PLOTTED_COLUMNS]]
    table_height = 1.2 + 0.42 * k
    figure = new_figure(12, table_height + (4.5 if model.sample else 0))
    parts = figure.subfigures(2, height_ratios=[table_height, 4.5]) if model.sample else [figure]
    axes = parts[0].add_subplot()
    axes.imshow(
        np.swapaxes([[to_rgb(colour) for colour, _ in column] for column in cells], 0, 1), aspect="auto"
    )
    for across, column in enumerate(cells):
        for down, (_, text) in enumerate(column):
            text = "\n".join(brief(part, 13) for part in text.rsplit(" vs ", 1)[0].rsplit(" ", 1))
            axes.text(across, down, text, ha="center", va="center", fontsize=8, parse_math=False)
    shares = model.sizes / model.sizes.sum()
    names = [f"{model.names[cluster]} ({percent(shares[cluster])})  {cluster}" for cluster in range(k)]
    titles = [brief(view.column.name, 22) for view in shown[:PLOTTED_COLUMNS]]
    axes.set_yticks(range(k), names, parse_math=False)
    axes.set_xticks(range(len(titles)), titles, rotation=25, ha="left", parse_math=False)
    axes.tick_params(top=False, bottom=False, labeltop=True, labelbottom=False, left=False)
    axes.scatter([-0.58] * k, range(k), c=cluster_colours(k), marker="s")
    axes.spines[:].set_visible(False)
    if model.sample:
        scatter_sample(parts[1].add_subplot(), model, model.sample)
    return figure
