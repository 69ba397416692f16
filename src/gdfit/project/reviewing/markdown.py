"""A report as Markdown."""

import re
from collections.abc import Sequence
from pathlib import Path

from gdfit.project.reviewing.comparison import Comparison

# A pull request's comment has a size limit.
_MOST_ROWS = 60
_MOST_CHARACTERS = 300
# What GitHub could take for markup, a link, a mention or an emoji.
_ACTIVE = re.compile(r"[\\`*\[\]<>|~&#@$!]|:\S|(?<![^\W_])_|_(?![^\W_])|www\.|GH-\d")


def as_markdown(comparisons: Sequence[Comparison]) -> str:
    """Each pipeline's headline, notes and changes, with all that is unchanged folded away."""
    return "\n".join(map(_of_pipeline, comparisons))


def _of_pipeline(comparison: Comparison) -> str:
    headline = f"## {comparison.verdict.word}: {_literal(comparison.detail)}"
    parts = [headline, *map(_literal, comparison.notes)]
    if comparison.folder != Path():
        parts.insert(0, f"# {_literal(comparison.folder.as_posix())}")
    folded = []
    for section in comparison.sections:
        if section.changed:
            parts += [f"### {section.title}", _table(section.header, section.changed)]
        if section.unchanged:
            folded.append(_table([section.title, "value"], section.unchanged))
    if folded:
        parts += ["<details><summary>Unchanged</summary>", *folded, "</details>"]
    return "\n\n".join(parts) + "\n"


def _literal(text: str) -> str:
    """All but plain words and numbers go in a code span, where nothing is a link or a tag."""
    text = " ".join(text.split())
    if not _ACTIVE.search(text):
        return text
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}"


def _cell(text: str) -> str:
    # A backslash before a bar would undo the bar's escape, so a zero-width space parts them.
    return _literal(text[:_MOST_CHARACTERS]).replace("\\|", "\\\u200b|").replace("|", r"\|")


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(map(_cell, cells))} |" for cells in (header, *rows[:_MOST_ROWS])]
    lines.insert(1, "|:--|" + "--:|" * (len(header) - 1))
    if len(rows) > _MOST_ROWS:
        lines.append(f"\n…and {len(rows) - _MOST_ROWS:,} more")
    return "\n".join(lines)
