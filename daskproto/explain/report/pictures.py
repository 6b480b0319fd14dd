"""The report's pictures, as addresses that hold the image itself, so that the report is one file."""

import base64
import io
import warnings

from matplotlib.figure import Figure

from ...model.model import Model, Scores
from ...model.statistics import LabelledSample
from ..charts import DPI, SWEEP_INCHES, draw_sample, draw_sweep

SCATTER_INCHES = (8, 4.6)
MAP_INCHES = (8, 6.5)  # taller, since a map cannot be stretched to fit
AXES_BOX = (0.11, 0.12, 0.87, 0.86)  # left, bottom, width and height, as shares: it leaves room for labels


def sample_figure(model: Model, sample: LabelledSample) -> Figure:
    figure = Figure(figsize=MAP_INCHES if model.objective.mapped else SCATTER_INCHES)
    draw_sample(figure.add_axes(AXES_BOX), model, sample)
    return figure


def sweep_figure(scores: Scores) -> Figure:
    figure = Figure(figsize=SWEEP_INCHES, layout="constrained")
    draw_sweep(figure, scores)
    return figure


def embedded(figure: Figure) -> str:
    image = io.BytesIO()
    with warnings.catch_warnings():
        # The font may lack the letters of a column's name, which the page shows rightly elsewhere.
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(image, format="png", dpi=DPI, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
