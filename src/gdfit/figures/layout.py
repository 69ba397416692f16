"""Margins, ticks and legends, so that no text meets another or leaves its figure.

Matplotlib's layout engines measure every artist several times over, which takes longer than
drawing them. Here each axes starts as large as its cell, and gives up the room for its text once.
"""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from matplotlib.ticker import FixedFormatter, FixedLocator, NullLocator
from matplotlib.transforms import Bbox, IdentityTransform

from gdfit.common.names import display_width, shortened
from gdfit.figures.ticks import Ticks, ticks_for

DPI = 150

# Lengths are in pixels, for text of 10 points.
_LINE = 25  # the height of a line of text
_GAP = 10  # between two texts, and at the edge of a cell
_TICK = 15  # from an axis to its ticks' labels
_NARROWEST = 6  # the width of an i
_LEGEND_ROW = 32
_LEGEND_KEY = 85  # an entry's symbol, and the space around it
_MOST_TICKS = 8


def lay_out(axes: Axes) -> None:
    """Marks the axes and shrinks them, with their title and then a legend above."""
    cell = axes.bbox.frozen()
    if isinstance(axes.yaxis.get_major_locator(), FixedLocator):  # names, not numbers
        y_labels = axes.yaxis.get_major_formatter().format_ticks(list(axes.get_yticks()))
    else:
        y_labels = _marked(axes.yaxis, ticks_for(axes.yaxis, _MOST_TICKS)).labels
    left = cell.x0 + _GAP + _height(axes.yaxis.label) + _widest(axes, y_labels) + _TICK
    x_labels = _marked(axes.xaxis, _x_ticks(axes, cell.x1 - _GAP - left)).labels
    overhang = _widest(axes, x_labels) / 2
    left, right = max(left, cell.x0 + _GAP + overhang), cell.x1 - _GAP - overhang
    bottom = cell.y0 + _GAP + _height(axes.xaxis.label) + _LINE + _TICK

    # Headings start where the axes do, unless long names leave them too little room there.
    start = left if left - cell.x0 < cell.width / 4 else cell.x0 + _GAP
    top, room = cell.y1 - _GAP, cell.x1 - _GAP - start
    _place(axes, axes.title, (start, top), room, ha="left", va="top")
    top -= _height(axes.title)
    top -= _add_legend(axes, (start, top), room) + _GAP

    for axis in (axes.xaxis, axes.yaxis):
        axis.set_label_coords(0, 0)  # or Matplotlib would place the label again
    below, beside = ((left + right) / 2, cell.y0 + _GAP), (cell.x0 + _GAP, (bottom + top) / 2)
    _place(axes, axes.xaxis.label, below, right - left, ha="center", va="bottom")
    _place(axes, axes.yaxis.label, beside, top - bottom, ha="center", va="top")
    box = Bbox.from_extents(left, bottom, right, top)
    axes.set_position(box.transformed(axes.figure.transFigure.inverted()))


def fitting(axes: Axes, text: str, room: float) -> str:
    """One line of text, with its middle cut out until it is no wider than `room` pixels."""
    length = min(display_width(text), int(room / _NARROWEST))
    cut = shortened(text, length)
    while length > 1 and (width := _widest(axes, [cut])) > room:
        length = int(length * room / width)
        cut = shortened(text, length)
    return cut


def _widest(axes: Axes, texts: Sequence[str]) -> float:
    canvas, font = axes.figure.canvas, axes.xaxis.label.get_fontproperties()
    assert isinstance(canvas, FigureCanvasAgg)
    measure = canvas.get_renderer().get_text_width_height_descent  # type: ignore[no-untyped-call]
    return float(max((measure(text, font, ismath=False)[0] for text in texts), default=0))


def _height(text: Text) -> float:
    """The room that a text needs, with the gap after it."""
    return _LINE * len(text.get_text().splitlines()) + _GAP if text.get_text() else 0


def _place(axes: Axes, text: Text, at: tuple[float, float], room: float, **aligned: str) -> None:
    lines = [fitting(axes, line, room) for line in text.get_text().splitlines()]
    text.set(text="\n".join(lines), position=at, transform=IdentityTransform(), **aligned)


def _marked(axis: Axis, ticks: Ticks) -> Ticks:
    axis.set_major_locator(FixedLocator(ticks.values.tolist()))
    axis.set_major_formatter(FixedFormatter(ticks.labels))
    axis.set_minor_locator(NullLocator())
    return ticks


def _x_ticks(axes: Axes, room: float) -> Ticks:
    """As many ticks as have room for their labels."""
    to_scale = axes.xaxis.get_transform().transform
    low, high = to_scale(np.array(axes.get_xlim()))
    for most in range(_MOST_TICKS, 0, -1):
        ticks = ticks_for(axes.xaxis, most)
        widths = np.array([_widest(axes, [label]) for label in ticks.labels])
        length = room - widths.max(initial=0)
        spaces = np.diff(to_scale(ticks.values)) / (high - low) * length
        if np.all(spaces > (widths[:-1] + widths[1:]) / 2 + 2 * _GAP):
            break
    return ticks


def _add_legend(axes: Axes, at: tuple[float, float], room: float) -> float:
    """Adds a legend in as few rows as fit, if anything has a label. Returns its height."""
    handles, labels = axes.get_legend_handles_labels()
    if not handles:
        return 0
    labels = [fitting(axes, label, room - _LEGEND_KEY) for label in labels]
    widths = np.array([_widest(axes, [label]) + _LEGEND_KEY for label in labels])
    columns = len(labels)
    while columns > 1 and sum(part.max() for part in np.array_split(widths, columns)) > room:
        columns -= 1
    rows = math.ceil(len(labels) / columns)
    legend = axes.legend(handles, labels, ncols=columns, loc="upper left")
    legend.set_bbox_to_anchor(at, IdentityTransform())
    for line in legend.get_lines():
        line.set(alpha=1, markersize=min(max(line.get_markersize(), 4), 10))
    return rows * _LEGEND_ROW
