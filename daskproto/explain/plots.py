"""Figures for the user's own screen."""

import io

from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from ..features.views import View
from ..features.words import brief, percent
from ..files.outputs import Output
from ..model.model import Model, Scores
from .charts import DPI, SWEEP_INCHES, cluster_colours, draw_sample, draw_sweep, heat_colours
from .profile import by_importance, varying, views

# As many as can be read on one screen. The report has more.
MOST_CLUSTERS = 40
MOST_COLUMNS = 12
# The layout, in inches.
WIDTH = 12
HEADINGS_HEIGHT = 1.2
CLUSTER_HEIGHT = 0.42  # for two lines of text
SAMPLE_HEIGHT = 4.5
# The characters that fit.
LONGEST_IN_CELL = 13
LONGEST_HEADING = 22
SWATCH_PLACE = -0.58  # of each cluster's colour: just left of the first column, which starts at -0.5
NOTEBOOK_DPI = 100  # at which the figure is about as wide as a notebook


class ShownOnce(Figure):
    """A notebook shows pyplot's open figures after each cell, and so would show a returned one twice."""

    def _ipython_display_(self) -> None:
        from IPython.display import display_png

        image = io.BytesIO()
        self.savefig(image, format="png", dpi=NOTEBOOK_DPI)
        display_png(image.getvalue(), raw=True)
        pyplot.close(self)


def new_figure(width: float, height: float) -> Figure:
    return pyplot.figure(figsize=(width, height), layout="constrained", FigureClass=ShownOnce)


def check_picture_output(output: Output) -> None:
    file_type = output.suffix.removeprefix(".")
    if file_type not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"{output} is not named as a picture. End it in .png, .svg or .pdf.")
    output.check_file()


def save_figure(figure: Figure, output: Output) -> None:
    with output.replacing() as file:
        figure.savefig(file, dpi=DPI)


def plot_sweep(scores: Scores) -> Figure:
    figure = new_figure(*SWEEP_INCHES)
    draw_sweep(figure, scores)
    return figure


def plot_clusters(model: Model) -> Figure:
    """Draw the clusters against the columns that matter most, and the sample if there is one."""
    k = min(model.prototypes.k, MOST_CLUSTERS)
    shown = by_importance(model, varying(views(model)))[:MOST_COLUMNS]
    table_height = HEADINGS_HEIGHT + CLUSTER_HEIGHT * k
    if not model.sample:
        figure = new_figure(WIDTH, table_height)
        draw_heat_map(figure.add_subplot(), model, shown, k)
        return figure
    figure = new_figure(WIDTH, table_height + SAMPLE_HEIGHT)
    above, below = figure.subfigures(2, height_ratios=[table_height, SAMPLE_HEIGHT], squeeze=False).flat
    draw_heat_map(above.add_subplot(), model, shown, k)
    draw_sample(below.add_subplot(), model, model.sample)
    return figure


def draw_heat_map(axes: Axes, model: Model, shown: list[View], k: int) -> None:
    """Draw a row for each of the first `k` clusters, with its mean or its mode in each column."""
    by_column = [heat_colours(view, k) for view in shown]
    axes.imshow([[to_rgb(colours[cluster]) for colours in by_column] for cluster in range(k)], aspect="auto")
    for across, view in enumerate(shown):
        for cluster in range(k):
            text = on_two_lines(view.typical_text(cluster))
            axes.text(across, cluster, text, ha="center", va="center", fontsize=8, parse_math=False)

    shares = model.sizes / model.sizes.sum()
    names = [f"{model.names[cluster]} ({percent(shares[cluster])})  {cluster}" for cluster in range(k)]
    headings = [brief(view.column.name, LONGEST_HEADING) for view in shown]
    axes.set_yticks(range(k), names, parse_math=False)
    axes.set_xticks(range(len(shown)), headings, rotation=25, ha="left", parse_math=False)
    axes.tick_params(top=False, bottom=False, labeltop=True, labelbottom=False, left=False)
    axes.scatter([SWATCH_PLACE] * k, range(k), c=cluster_colours(k), marker="s")
    axes.spines[:].set_visible(False)


def on_two_lines(text: str) -> str:
    """Put the last word, such as a level's share or a date's time, under the rest."""
    return "\n".join(brief(line, LONGEST_IN_CELL) for line in text.rsplit(" ", 1))
