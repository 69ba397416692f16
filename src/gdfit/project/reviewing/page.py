"""A report as one HTML page that needs no other file and no network."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import chdir
from html import escape
from pathlib import Path

from gdfit.figures.descent import draw_cost_curves
from gdfit.figures.fits import draw_fit
from gdfit.figures.style import png
from gdfit.model.folds import Folds
from gdfit.model.model import Model
from gdfit.model.model_file import MODEL
from gdfit.model.prepared import PREPARED, read_prepared
from gdfit.project.reviewing.comparison import Comparison
from gdfit.project.reviewing.verdict import Word
from gdfit.project.snapshot import Snapshot
from gdfit.solving.outputs import HISTORY, parse_history

_FIT = "plots/fit.png"
_GOOD, _BAD = "#009E73", "#D55E00"
_COLOURS = {
    Word.BETTER: _GOOD,
    Word.REFRESHED: _GOOD,
    Word.WORSE: _BAD,
    Word.SHIFTED: _BAD,
    Word.OUT_OF_DATE: _BAD,
}
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 64rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.35rem; border-left: 6px solid #888; padding-left: .7rem }
h2 { font-size: 1.05rem; margin: 1.4rem 0 .3rem }
img { width: 31rem; max-width: 100% }
figure { display: inline-block; margin: 0; text-align: center }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; min-width: min(34rem, 100%) }
th, td { padding: .15rem .8rem; border-bottom: 1px solid #ddd; text-align: right }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
summary { color: #666; cursor: pointer; margin-top: .3rem }
"""


def _table(header: list[str], rows: list[list[str]]) -> str:
    def line(cells: list[str], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    return f"<table>{line(header, 'th')}{''.join(line(row, 'td') for row in rows)}</table>"


def _image(content: bytes, description: str) -> str:
    return f'<img alt="{description}" src="data:image/png;base64,{b64encode(content).decode()}">'


def _costs(runs: dict[str, Snapshot]) -> str:
    found = {title: run.read(HISTORY) for title, run in runs.items()}
    histories = {title: parse_history(content) for title, content in found.items() if content}
    return _image(png(lambda f: draw_cost_curves(f.subplots(), histories)), "Cost by iteration")


def _can_draw(model: Model, folds: Folds) -> bool:
    """Whether the sample has the model's target and columns, each of the kind that it knows."""
    if model.lacks_effects:
        return False
    return model.design.target == folds.design.target and all(
        column
        in (folds.sample.categories if column in model.roles.categories else folds.sample.names)
        for column in model.features
    )


def _fits(runs: dict[str, Snapshot], new: Snapshot) -> str:
    """On one chart where the workspace's sample has both runs' columns, else each run's own."""
    models = {title: run.model for title, run in runs.items()}
    folds = read_prepared() if Path(PREPARED).is_dir() else None
    if folds and all(_can_draw(model, folds) for model in models.values()):
        rows, labels = folds.sampled(folds.training), new.params.plot.labels
        chart = png(lambda f: draw_fit(f.subplots(), models, rows, folds.whole, labels))
        return _image(chart, "The fits")
    charts = {title: run.read(_FIT) for title, run in runs.items()}
    return (
        "<div>"
        + "".join(
            f"<figure>{_image(chart, 'The fit')}<figcaption>{escape(title)}</figcaption></figure>"
            for title, chart in charts.items()
            if chart
        )
        + "</div>"
    )


def _of_pipeline(comparison: Comparison) -> Iterator[str]:
    word, base, new = comparison.verdict.word, comparison.base, comparison.new
    if comparison.folder != Path():
        yield f"<h2>{escape(comparison.folder.as_posix())}</h2>"
    yield f'<h1 style="border-color: {_COLOURS.get(word, "#888")}">'
    yield f"{word}: {escape(comparison.detail)}</h1>"
    yield from (f"<p>{escape(note)}</p>" for note in comparison.notes)
    named = {"workspace": new, f"base: {base.name}": base}
    with chdir(comparison.folder):
        if runs := {title: run for title, run in named.items() if run.scores and run.read(MODEL)}:
            yield from (_costs(runs), _fits(runs, new))
    for section in comparison.sections:
        yield f"<h2>{section.title}</h2>"
        if section.changed:
            yield _table(section.header, section.changed)
        if section.unchanged:
            yield f"<details><summary>{len(section.unchanged)} unchanged</summary>"
            yield _table(["", "value"], section.unchanged) + "</details>"


def as_page(comparisons: Sequence[Comparison]) -> str:
    """Each pipeline's headline, notes, charts and tables."""
    words = ", ".join(comparison.verdict.word for comparison in comparisons)
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width">',
        f"<title>gdfit: {words}</title><style>{_STYLE}</style>",
        *(part for comparison in comparisons for part in _of_pipeline(comparison)),
        "</html>\n",
    ]
    return "\n".join(parts)
