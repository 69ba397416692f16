"""A comparison as one HTML page that needs no other file and no network."""

from base64 import b64encode
from html import escape
from pathlib import Path

from matplotlib.figure import Figure

from gdfit.figures.descent import draw_cost_curves
from gdfit.figures.fits import draw_fit, draw_lines, only_feature
from gdfit.figures.style import png
from gdfit.outputs.fitting import HISTORY, MODEL, parse_history
from gdfit.outputs.prepared import PREPARED, read_prepared
from gdfit.project.comparison import Comparison
from gdfit.project.snapshot import Snapshot
from gdfit.solve.model import Model

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 64rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.35rem; border-left: 6px solid #888; padding-left: .7rem }
h1.Better { border-color: #009E73 } h1.Worse, h1.Out { border-color: #D55E00 }
h2 { font-size: 1.05rem; margin: 1.4rem 0 .3rem }
img { width: 31rem; max-width: 100% }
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


def _fits(runs: dict[str, Snapshot], new: Snapshot) -> str:
    stored = {title: run.json(MODEL) for title, run in runs.items()}
    models = {title: Model.from_json(model, MODEL) for title, model in stored.items() if model}
    labels = {
        str(k): str(v) for k, v in new.yaml("params.yaml").get("plot", {}).get("labels", {}).items()
    }
    summary = read_prepared() if Path(PREPARED).is_dir() else None
    drawable = {
        title: model
        for title, model in models.items()
        if summary
        and model.target == summary.roles.target
        and set(model.ranges) <= set(summary.sample.names)
        and set(model.levels) <= set(summary.sample.categories)
    }

    def draw(figure: Figure) -> None:
        if summary and drawable:
            draw_fit(figure.subplots(), drawable, summary.training_sample, summary.whole, labels)
        else:
            draw_lines(figure.subplots(), models, None, "", labels)

    if not drawable and not only_feature(models):
        return "<p>To see the fits against the data, run <code>dvc repro</code> first.</p>"
    absent = [title for title in models if drawable and title not in drawable]
    notes = (f"<p>Not drawn, since it uses other columns: {escape(title)}.</p>" for title in absent)
    return _image(png(draw), "The fits") + "".join(notes)


def as_page(comparison: Comparison) -> str:
    verdict = comparison.verdict
    runs = {"workspace": comparison.new, f"base: {comparison.base.name}": comparison.base}
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width">',
        f"<title>gdfit: {verdict.word}</title><style>{_STYLE}</style>",
        f'<h1 class="{verdict.word}">{verdict.word}: {escape(verdict.detail)}</h1>',
        f"<p>{escape(comparison.data_note)}.</p>" if comparison.data_note else "",
        _costs(runs),
        _fits(runs, comparison.new),
    ]
    for section in comparison.sections:
        parts.append(f"<h2>{section.title}</h2>")
        parts += [_table(section.header, section.changed)] if section.changed else []
        if section.unchanged:
            table = _table(section.header[:3], [row[:3] for row in section.unchanged])
            parts.append(
                f"<details><summary>{len(section.unchanged)} unchanged</summary>{table}</details>"
            )
    return "\n".join([*parts, "</html>\n"])
