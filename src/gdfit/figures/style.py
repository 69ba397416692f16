"""One look for all figures, the same bytes on each run, and users' text kept as text."""

import io
import warnings
from collections.abc import Callable, Mapping
from functools import cache

import matplotlib.style
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from noto_cjk_sans_otc import FONT_PATH

from gdfit.common.names import find, shortened
from gdfit.common.rows import Floats

# Okabe and Ito's colours, which colour-blind readers tell apart.
BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#666666"
LINES = ((BLUE, "-"), (ORANGE, (0, (4, 3))))  # for two runs that may coincide

_STYLE = {
    "font.family": ["DejaVu Sans", "Noto Sans CJK SC"],
    "font.size": 10,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 6),
    "grid.color": "#ececec",
    "legend.frameon": False,
    "lines.linewidth": 1.8,
}


@cache
def _add_font() -> None:
    font_manager.fontManager.addfont(str(FONT_PATH))


def png(draw: Callable[[Figure], object], width: float = 6.4, height: float = 4.4) -> bytes:
    _add_font()
    image = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((width, height), dpi=150, layout="constrained")
        draw(figure)
        figure.savefig(image, format="png", metadata={"Software": None})
    return image.getvalue()


def literal(text: str, width: int = 38) -> str:
    """Short enough to fit, and with no dollar sign that would start mathematics."""
    return shortened(text, width).replace("$", r"\$")


def label(labels: Mapping[str, str], column: str) -> str:
    at = find(list(labels), column)
    return literal(column if at is None else list(labels.values())[at])


def scatter(axes: Axes, x: Floats, y: Floats, name: str = "", colour: str = GREY) -> None:
    """Smaller and fainter as points grow many, so that density shows."""
    size, alpha = (4.0, 0.65) if len(x) < 500 else (2.8, 0.4) if len(x) < 5000 else (1.8, 0.25)
    axes.plot(x, y, "o", ms=size, alpha=alpha, mew=0, color=colour, label=name)


def legend(axes: Axes) -> None:
    """Above the axes, where it covers no data."""
    shown = axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0.3)
    for line in shown.get_lines():
        line.set(alpha=1, markersize=min(max(line.get_markersize(), 4), 10))
