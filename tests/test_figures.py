import csv

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.ft2font import FT2Font
from support import EXAMPLE, random_frame

import gdfit
from gdfit.figures.style import png


@pytest.fixture
def drawn(monkeypatch):
    """The figures that were saved, in order."""
    figures, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda f, *a, **k: figures.append(f) or save(f, *a, **k))
    return figures


def test_points_keep_their_pairs_and_lines_are_the_fits(drawn, tmp_path):
    result = gdfit.fit(EXAMPLE, alpha=0.001)
    result.save(tmp_path)
    points, descent, library = drawn[0].axes[0].get_lines()
    np.testing.assert_array_equal(points.get_xydata(), np.loadtxt(EXAMPLE, skiprows=1))
    for line, theta in ((descent, result.theta), (library, result.exact["theta"])):
        assert np.polyfit(*line.get_data(), 1) == pytest.approx(list(theta.values())[::-1])


def test_chinese_comes_from_the_bundled_font(drawn):
    png(lambda figure: figure.text(0, 0, "城市"))
    family = drawn[0].texts[0].get_family()[-1]
    font = findfont(FontProperties(family=[family]), fallback_to_default=False)
    assert FT2Font(font).get_char_index(ord("城"))


@pytest.mark.filterwarnings("error")
def test_many_long_and_odd_names_stay_text_and_fit_the_figure(drawn, tmp_path):
    frame = random_frame(0, 500, 200)
    frame.columns = [f"=$\\oops{{ 很长的名字 {'x' * 60} $ {n}" for n in range(201)]
    gdfit.fit(frame).save(tmp_path)
    labels = drawn[-1].axes[0].get_yticklabels()
    assert len({label.get_text() for label in labels}) == 30
    assert drawn[-1].axes[0].get_position().width > 0.5
    with (tmp_path / "plots/history.csv").open(encoding="utf-8") as file:
        assert next(csv.reader(file))[3] == f"'{frame.columns[0]}"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("x", "options"),
    [
        (np.arange(9.0), {"intercept": False}),
        (1.7e12 + np.arange(9.0), {}),
        (list("abcabcabc"), {}),
    ],
)
def test_awkward_fits_draw_without_a_warning(tmp_path, x, options):
    gdfit.fit(pd.DataFrame({"x": x, "y": [1, 3, 2, 5, 4, 7, 9, 8, 8]}), **options).save(tmp_path)
    assert len(list(tmp_path.glob("plots/*.png"))) == 5
