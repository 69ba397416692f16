"""A comparison as Markdown."""

import re

from gdfit.project.comparison import Comparison

MOST_ROWS = 60  # a pull request's comment has a size limit


def _literal(text: str) -> str:
    """All but plain words and numbers go in a code span, where nothing is a link or a tag."""
    text = " ".join(text.split())
    if not re.search(r"[\\`*\[\]<>|~&#@$!:]|(?<![^\W_])_|_(?![^\W_])|www\.|GH-\d", text):
        return text
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}"


def _table(header: list[str], rows: list[list[str]]) -> str:
    def line(cells: list[str]) -> str:
        # A backslash before a bar would undo the bar's escape, so a zero-width space parts them.
        escaped = (
            _literal(cell[:300]).replace("\\|", "\\\u200b|").replace("|", r"\|") for cell in cells
        )
        return f"| {' | '.join(escaped)} |"

    rule = "|:--|" + "--:|" * (len(header) - 1)
    more = [f"\n…and {len(rows) - MOST_ROWS:,} more"] if len(rows) > MOST_ROWS else []
    return "\n".join([line(header), rule, *map(line, rows[:MOST_ROWS]), *more])


def as_markdown(comparison: Comparison) -> str:
    verdict = comparison.verdict
    parts = [f"## {verdict.word}: {_literal(verdict.detail)}"]
    parts += [f"{comparison.data_note}."] if comparison.data_note else []
    folded = []
    for section in comparison.sections:
        if section.changed:
            parts += [f"### {section.title}", _table(section.header, section.changed)]
        if section.unchanged:
            values = [[row[0], row[2]] for row in section.unchanged]
            folded.append(_table([section.title, "value"], values))
    if folded:
        parts += ["<details><summary>Unchanged</summary>", *folded, "</details>"]
    return "\n\n".join(parts) + "\n"
