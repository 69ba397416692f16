"""One look for all figures, the same bytes on each run, and users' text kept as text."""

import io
import warnings
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from noto_cjk_sans_otc import FONT_PATH
from PIL import Image

from gdfit.common.names import find, tidy
from gdfit.common.rows import Floats
from gdfit.figures.layout import DPI, lay_out
from gdfit.model.variables import Variable, name_of, renamed

Labels = Mapping[str, object]  # by column, what to call it on an axis

# Okabe and Ito's colours, which colour-blind readers tell apart.
BLUE, ORANGE, GREEN, PINK, GREY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#666666"
SKY, AMBER, PALE = "#56B4E9", "#E69F00", "#bbbbbb"
LINES = ((BLUE, "-"), (ORANGE, (0, (4, 3))))  # for two runs that may coincide

_STYLE: dict[Any, Any] = {
    "font.size": 10,
    "text.hinting": "no_hinting",  # which takes time, and gains nothing at this resolution
    "text.parse_math": False,  # a dollar sign in a name is a dollar sign
    "axes.titlesize": 10,
    "axes.titley": 1,  # any number, so that Matplotlib leaves the title where `lay_out` puts it
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#ececec",
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.6,
    "lines.linewidth": 1.8,
}
_CHINESE = "Noto Sans CJK SC"
_COMPRESSION = 3  # zlib's default takes half as long again, to save a tenth of the size


@cache
def _fonts() -> dict[Any, Any]:
    """The fonts to use. Before Matplotlib 3.11, only the bundled font's first face is seen."""
    font_manager.fontManager.addfont(str(FONT_PATH))
    faces = [font.name for font in font_manager.fontManager.ttflist if font.fname == str(FONT_PATH)]
    return {"font.family": ["DejaVu Sans", _CHINESE if _CHINESE in faces else faces[0]]}


def _defaults() -> dict[Any, Any]:
    """Matplotlib's own value for each setting that the user has changed."""
    ours, own = matplotlib.rcParams, matplotlib.rcParamsDefault
    return {key: own[key] for key in own if key != "backend" and ours[key] != own[key]}


def png(draw: Callable[[Figure], object], width: float = 6.4, height: float = 4.4) -> bytes:
    """A figure of this many inches, whatever the user's matplotlibrc says."""
    with matplotlib.rc_context(_defaults() | _STYLE | _fonts()), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((width, height), dpi=DPI)
        figure.subplots_adjust(0, 0, 1, 1, 0, 0)  # `lay_out` makes the margins
        canvas = FigureCanvasAgg(figure)
        draw(figure)
        for axes in figure.axes:
            lay_out(axes)
        pixels, size = canvas.print_to_buffer()  # type: ignore[no-untyped-call]
    file = io.BytesIO()
    image = Image.frombuffer("RGBA", size, pixels).convert("RGB")
    image.save(file, "png", compress_level=_COMPRESSION, dpi=(DPI, DPI))
    return file.getvalue()


def label(labels: Labels, variable: Variable) -> str:
    """The variable's name, with each column as `plot.labels` calls it."""

    def called(column: str) -> str:
        at = find(list(labels), column)
        return column if at is None else tidy(str(list(labels.values())[at] or column))

    return name_of(renamed(variable, called))


def scatter(axes: Axes, x: Floats, y: Floats, name: str = "", colour: str = GREY) -> None:
    """Draws points, smaller and fainter as they grow many, so that their density shows."""
    size, alpha = (4.0, 0.65) if len(x) < 500 else (2.8, 0.4) if len(x) < 5000 else (1.8, 0.25)
    axes.plot(x, y, "o", ms=size, alpha=alpha, mew=0, color=colour, label=name)
