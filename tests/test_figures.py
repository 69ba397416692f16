"""Figures are judged by the data in their axes, and by the boxes around their text."""

import csv
from functools import partial
from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.ft2font import FT2Font
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.linear_model import lasso_path
from sklearn.preprocessing import scale
from support import EXAMPLE, contents, random_frame, run_stages

import gdfit
from gdfit.figures.descent import draw_cost_curves
from gdfit.figures.forking import in_turn, side_by_side
from gdfit.figures.style import png

pytestmark = pytest.mark.filterwarnings("error")

CITIES = pd.read_csv(EXAMPLE, sep=r"\s+")
X, Y = CITIES.to_numpy().T
KINDS = random_frame(1, columns=2, levels=3)


def text_boxes(axes):
    texts = [axes.title, axes.xaxis.label, axes.yaxis.label]
    if axes.axison:
        texts += [*axes.get_xticklabels(), *axes.get_yticklabels()]
    boxes = [(text.get_text(), text.get_window_extent()) for text in texts if text.get_text()]
    if legend := axes.get_legend():
        boxes.append(("the legend", legend.get_window_extent()))
    return boxes


def assert_legible(figure):
    """No text meets other text, covers the data, or leaves the figure."""
    boxes = [box for axes in figure.axes for box in [*text_boxes(axes), ("the data", axes.bbox)]]
    for name, box in boxes:
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max), name
    for axes in figure.axes:
        assert min(axes.bbox.size) > 60
    numbers = [(t.get_text(), t.get_window_extent()) for a in figure.axes for t in a.texts]
    for (name, box), (other_name, other) in [*combinations(boxes, 2), *combinations(numbers, 2)]:
        assert not box.overlaps(other), (name, other_name)


@pytest.fixture
def drawn(monkeypatch):
    """The figures so far, each found legible."""
    figures, render = [], FigureCanvasAgg.print_to_buffer

    def record(canvas):
        pixels = render(canvas)
        assert_legible(canvas.figure)
        figures.append(canvas.figure)
        return pixels

    monkeypatch.setattr(FigureCanvasAgg, "print_to_buffer", record)
    return figures


@pytest.fixture
def draw(drawn, tmp_path, monkeypatch):
    """Fits, and gives the result and the axes of one figure."""

    def call(name, table=EXAMPLE, **options):
        def only(drawings):
            return {name: drawings[name]()}

        monkeypatch.setattr("gdfit.figures.gallery.figure_files.__defaults__", (only,))
        result = gdfit.fit(table, **options)
        result.save(tmp_path)
        return result, *drawn[-1].axes

    return call


def lines(axes):
    return {line.get_label(): line.get_xydata() for line in axes.get_lines()}


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def band(axes, x):
    """The band's two ends at an x of the data."""
    corners = axes.collections[0].get_paths()[0].vertices
    heights = corners[corners[:, 0] == x, 1]
    return heights.min(), heights.max()


def test_points_keep_their_pairs_and_the_band_is_statsmodels(draw):
    _, axes = draw("fit", alpha=0.02)
    assert_array_equal(lines(axes)["97 rows"], CITIES)
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("population", "profit")
    expected = smf.ols("profit ~ population", CITIES).fit().get_prediction(CITIES[:1])
    assert_allclose(band(axes, X[0]), expected.conf_int(obs=True)[0])


def test_a_descent_that_stopped_short_has_its_own_line_and_no_band(draw):
    result, axes = draw("fit", alpha=0.001)
    found = lines(axes)
    short = found["gradient descent (stopped short)"]
    assert_allclose(np.polyfit(*short.T, 1)[::-1], list(result.theta.values()))
    assert_allclose(np.polyfit(*found["scikit-learn"].T, 1), np.polyfit(X, Y, 1))
    assert not axes.collections


def test_a_log_target_is_drawn_in_its_own_units(draw):
    frame = CITIES.assign(profit=Y + 4)
    _, axes = draw("fit", frame, formula="log(profit) ~ log(population)")
    assert_array_equal(lines(axes)["97 rows"], frame)
    expected = smf.ols("np.log(profit) ~ np.log(population)", frame).fit()
    x, y = lines(axes)["gradient descent, median"].T
    assert_allclose(y, np.exp(expected.predict(pd.DataFrame({"population": x}))))
    interval = expected.get_prediction(frame[:1]).conf_int(obs=True)[0]
    assert_allclose(band(axes, X[0]), np.exp(interval))


@pytest.mark.parametrize("every", ["1s", "7min", "h", "D", "W", "MS", "YS"])
def test_dates_are_marked_as_dates(draw, every):
    frame = pd.DataFrame({"day": pd.date_range("1969-12-01", periods=97, freq=every), "y": Y})
    _, axes = draw("fit", frame, features=["day"])

    def days(dates):
        return (pd.to_datetime(dates) - pd.Timestamp(0)) / pd.Timedelta(days=1)

    assert_allclose(lines(axes)["97 rows"], np.column_stack([days(frame["day"]), Y]))
    marks = [text.get_text() for text in axes.get_xticklabels()]
    assert len(marks) > 1
    assert_allclose(axes.get_xticks(), days(marks))


def test_rows_with_a_gap_are_counted_where_they_cannot_be_drawn(draw):
    frame = CITIES.assign(population=np.where(np.arange(97) < 7, np.nan, X))
    _, axes = draw("fit", frame, missing="fill")
    assert "97 rows (7 with a gap are not drawn)" in legend(axes)
    assert_allclose(np.polyfit(*lines(axes)["gradient descent"].T, 1), np.polyfit(X[7:], Y[7:], 1))


def test_predicted_against_actual_is_drawn_once_where_both_fits_agree(draw):
    expected = np.column_stack([KINDS["y"], smf.ols("y ~ c0 + c1 + kind", KINDS).fit().predict()])
    _, axes = draw("fit", KINDS)
    assert legend(axes) == ["gradient descent and scikit-learn agree", "perfect prediction"]
    assert_allclose(axes.get_lines()[0].get_xydata(), expected)
    assert axes.get_xlabel().startswith("Actual y")

    result, axes = draw("fit", KINDS, alpha=1e-4, scale=True)
    assert_allclose(lines(axes)["scikit-learn"], expected)
    short = lines(axes)["gradient descent (stopped short)"]
    assert_allclose(short[:, 1], result.predict(KINDS)["prediction"])


def test_residuals_are_actual_less_fitted(draw):
    frame = CITIES.assign(profit=Y + 4, w=np.arange(1.0, 98))
    _, left, right = draw("residuals", frame, formula="sqrt(profit) ~ population", weight="w")
    expected = smf.wls("np.sqrt(profit) ~ population", frame, weights=frame["w"]).fit()
    assert_allclose(left.get_lines()[0].get_data(), [expected.fittedvalues, expected.wresid])
    assert left.get_xlabel() == "Fitted sqrt(profit)"
    normal = stats.norm.ppf((np.arange(97) + 0.5) / 97)
    assert_allclose(right.get_lines()[0].get_data(), [normal, np.sort(expected.wresid)], atol=1e-12)


def test_a_level_is_drawn_as_the_change_from_its_reference(draw):
    _, axes = draw("coefficients", KINDS)
    fit = smf.ols("y ~ c0 + c1 + kind", KINDS).fit()
    table = pd.concat([fit.params, fit.conf_int()], axis=1)
    expected = {c: table.loc[c] * KINDS[c].std(ddof=0) for c in ("c0", "c1")} | {
        f"kind=level {x} vs level a": table.loc[f"kind[T.level {x}]"] for x in "bc"
    }
    names = [label.get_text() for label in axes.get_yticklabels()]
    dots = {names[int(y)]: x for line in axes.get_lines()[1:] for x, y in line.get_xydata()}
    bars = {names[int(s[0, 1])]: s[:, 0] for c in axes.collections for s in c.get_segments()}
    assert dots.keys() == expected.keys()
    for name, row in expected.items():
        assert_allclose([dots[name], *bars[name]], row)


def test_absorbed_levels_count_in_predictions_and_are_never_named(draw):
    options = {"formula": "y ~ c0 | kind", "errors": "robust"}
    expected = smf.ols("y ~ c0 + kind", KINDS).fit()
    _, axes = draw("fit", KINDS, **options)
    assert_allclose(axes.get_lines()[0].get_data(), [KINDS["y"], expected.predict()])
    _, axes = draw("coefficients", KINDS, **options)
    assert [label.get_text() for label in axes.get_yticklabels()] == ["c0"]
    within = (KINDS["c0"] - KINDS.groupby("kind")["c0"].transform("mean")).std(ddof=0)
    effect = lines(axes)["for one standard deviation of the term, within the absorbed levels"]
    assert_allclose(effect, [[expected.params["c0"] * within, 0]])
    assert "(robust)" in axes.get_title()


def test_coefficients_show_where_a_short_descent_stopped(draw):
    result, axes = draw("coefficients", alpha=0.001)
    stopped = lines(axes)["where the descent stopped"]
    assert_allclose(stopped, [[result.theta["population"] * X.std(), 0]])


def test_an_odd_reference_does_not_crowd_out_the_terms_that_matter(draw):
    frame = random_frame(0, 2000, 1).assign(shop=[f"shop {n % 40}" for n in range(2000)])
    frame.loc[0, ["shop", "y"]] = "a kiosk", 50
    _, axes = draw("coefficients", frame, target="y")
    assert "c0" in [label.get_text() for label in axes.get_yticklabels()]
    assert "the 30 of 41 terms" in axes.get_title()


def test_a_search_is_drawn_below_the_terms_that_the_lasso_keeps(draw):
    frame = random_frame(3, 80, 12)
    frame["y"] = frame["c0"] / frame["c0"].std() + np.random.default_rng(0).normal(size=80)
    result, effects, errors, paths = draw("coefficients", frame, lasso="auto")
    chosen, slopes = result.penalty["lasso"], list(result.theta.items())[1:]
    kept = {name for name, value in slopes if value}
    assert {label.get_text() for label in effects.get_yticklabels()} == kept
    assert f"sets {12 - len(kept)} to 0" in effects.get_title()

    penalties, rmse = errors.get_lines()[0].get_data()
    assert penalties[rmse.argmin()] == errors.get_lines()[1].get_xdata()[0] == chosen
    assert rmse[20] == pytest.approx(gdfit.fit(frame, lasso=penalties[20]).scores["cv"]["rmse"])
    expected = lasso_path(scale(frame.drop(columns="y")), frame["y"], alphas=penalties, tol=1e-9)[1]
    assert_allclose(paths.get_lines()[0].get_ydata().reshape(12, -1)[:, :-1], expected, atol=1e-5)
    assert legend(paths)[0].endswith("c0")
    assert_allclose(paths.get_lines()[1].get_ydata(), expected[0], atol=1e-5)


def test_the_cost_is_the_history(draw):
    result, left, right = draw("cost", method="minibatch", batch_size=8, alpha=0.005)
    steps, costs = result.history.iterations, result.history.costs
    least = np.polyfit(X, Y, 1, full=True)[1][0] / (2 * 97)
    assert_array_equal(left.get_lines()[0].get_data(), [steps, costs])
    assert_allclose(right.get_lines()[0].get_data(), [steps, costs - least])
    assert_allclose(left.get_lines()[1].get_ydata(), least)


def test_the_path_marks_its_early_steps(draw):
    _, axes = draw("path", alpha=0.02)
    design, thetas = np.column_stack([np.ones(97), X]), [np.zeros(2)]
    for _ in range(1500):
        thetas.append(thetas[-1] - 0.02 * design.T @ (design @ thetas[-1] - Y) / 97)
    assert_allclose(axes.get_lines()[0].get_xydata(), thetas, atol=1e-12)
    assert_allclose(lines(axes)["steps"], [*thetas[1:11], thetas[100], thetas[1000]])
    assert_allclose(lines(axes)["optimum"], [np.polyfit(X, Y, 1)[::-1]])
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("θ: intercept", "θ: population")
    numbered = {text.get_text(): text.xy for text in axes.texts}
    for step in (1, 2, 3, 100):
        assert_allclose(numbered[str(step)], thetas[step])


@pytest.mark.parametrize(
    "penalty", [{}, {"ridge": 2.0}, {"ridge": 0.5, "lasso": 2.0}, {"lasso": 99.0}]
)
def test_contours_are_of_the_cost_with_its_penalty(draw, penalty):
    result, axes = draw("path", **penalty)
    contours = axes.collections[0]
    for level, contour in list(zip(contours.levels, contours.get_paths(), strict=True))[2:]:
        intercept, slope = contour.vertices.T
        cost = np.mean((intercept + slope * X[:, None] - Y[:, None]) ** 2, axis=0) / 2
        cost += penalty.get("ridge", 0) / 2 * (slope * X.std()) ** 2
        cost += penalty.get("lasso", 0) * np.abs(slope * X.std())
        # All but the tips, which fall between the grid's points.
        assert_allclose(np.quantile(cost - result.cost, [0.1, 0.9]), level, rtol=0.02)


def swept(folder, drawn, **sweep):
    run_stages(folder, None, {f"sweep.{k}": v for k, v in sweep.items()}, ("load", "sweep"))
    return drawn[-1].axes[0]


def test_a_diverging_alpha_leaves_the_sweeps_chart(drawn, tmp_path):
    axes = swept(tmp_path, drawn, alpha=[0.01, 0.02, 0.03, 1e200])
    found, (bottom, top) = lines(axes), axes.get_ylim()
    diverging = found["alpha 0.03 diverges (limit 0.0243)"][:, 1]
    assert np.all(np.diff(diverging) >= 0) and diverging[2] < top < diverging[-1]
    steps, excess = found["alpha 0.01"].T
    assert (steps[-1], excess[-1]) == (1500, pytest.approx(4.4833883 - 4.4769714, 1e-4))
    assert bottom < found["alpha 0.02 (best)"][-1, 1] < excess[-1]


def test_the_sweep_compares_methods(drawn, tmp_path):
    axes = swept(tmp_path, drawn, alpha=[0.01], method=["batch", "momentum", "minibatch", "auto"])
    assert legend(axes) == ["batch 0.01", "momentum 0.01", "minibatch 0.01", "auto (best)"]
    table = pd.read_csv(tmp_path / "plots/sweep.csv")
    assert [line.get_xdata()[-1] for line in axes.get_lines()] == table["iterations"].tolist()
    assert len({line.get_color() for line in axes.get_lines()}) == 4


@pytest.mark.parametrize("alphas", [[], [5.0], np.geomspace(1e-4, 1, 30).tolist()])
def test_any_sweep_is_legible(drawn, tmp_path, alphas):
    axes = swept(tmp_path, drawn, alpha=alphas, method=["batch", "momentum"] if alphas else [])
    assert len(axes.get_lines()) == 2 * len(alphas)


def test_two_runs_costs_share_a_chart_whatever_their_units(drawn):
    runs = {"new": gdfit.fit(CITIES * 1e3).history, "base": gdfit.fit(CITIES, alpha=0.01).history}
    png(lambda figure: draw_cost_curves(figure.subplots(), runs))
    (axes,) = drawn[0].axes
    assert axes.get_yscale() == "log"
    for title, history in runs.items():
        assert_array_equal(lines(axes)[title].T, [history.iterations, history.costs])


def test_chinese_comes_from_the_bundled_font(drawn):
    png(lambda figure: figure.text(0, 0, "城市"))
    family = drawn[0].texts[0].get_family()[-1]
    font = findfont(FontProperties(family=[family]), fallback_to_default=False)
    assert FT2Font(font).get_char_index(ord("城"))


def test_many_long_and_odd_names_stay_text_and_fit_the_figure(drawn, tmp_path):
    frame = random_frame(0, 300, 200)
    frame.columns = [f"=$\\oops{{ 很长的名字 {'W' * 25} $ {n}" for n in range(201)]
    gdfit.fit(frame).save(tmp_path)
    labels = drawn[-1].axes[0].get_yticklabels()
    assert len({label.get_text() for label in labels}) == 30
    assert all(label.get_text().startswith("=$\\oops{") for label in labels)
    assert drawn[-1].axes[0].get_position().width > 0.4
    with (tmp_path / "plots/history.csv").open(encoding="utf-8") as file:
        assert next(csv.reader(file))[3] == f"'{frame.columns[0]}"


@pytest.mark.parametrize(
    ("x", "unit", "options"),
    [
        (np.arange(9.0), 1e-30, {"intercept": False}),
        (1.7e12 + np.arange(9.0), 1e9, {}),
        (np.arange(9.0), 0, {}),
        (list("abcabcabc"), 1, {"formula": "log(y) ~ 0 + x"}),
        ([-9.0, -7, -4, -3, 2, 3, 5, 6, 9], 1, {"formula": "y ~ sqrt(x^2 - 4)"}),
    ],
)
def test_awkward_fits_are_legible(drawn, tmp_path, x, unit, options):
    y = unit * np.array([1, 3, 2, 5, 4, 7, 9, 8, 8])
    gdfit.fit(pd.DataFrame({"x": x, "y": y}), **options).save(tmp_path)
    assert len(drawn) == 5
    for axis in (axis for f in drawn[:-1] for a in f.axes for axis in (a.xaxis, a.yaxis)):
        texts = [label.get_text() for label in axis.get_ticklabels()]
        assert len(set(texts)) == len(texts) > 0
        if axis.get_scale() == "linear":
            read = [float(text.replace(",", "").replace("−", "-")) for text in texts]
            assert_allclose(read, axis.get_ticklocs(), 0, 1e-2 * np.ptp(axis.get_view_interval()))


def test_the_bytes_depend_on_neither_the_process_nor_the_users_style(origin, tmp_path):
    with matplotlib.rc_context({"lines.linewidth": 9, "axes.facecolor": "red"}):
        run_stages(tmp_path, stages=("load", "fit", "evaluate", "baseline", "plot"))
    ours, theirs = contents(tmp_path, "plots"), contents(origin.path, "plots")
    assert len(ours) == 6 and ours.items() <= theirs.items()


def test_an_error_in_another_process_is_raised_in_this_one():
    drawings = {str(size): partial(bytes, size) for size in (1, 200_000, 3)}
    assert side_by_side(drawings) == in_turn(drawings)
    with pytest.raises(ValueError, match="negative"):
        side_by_side(drawings | {"fourth": partial(bytes, -1)})
