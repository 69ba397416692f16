"""Names of columns and levels, as people type them."""

import re
import unicodedata
from collections.abc import Sequence

_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x9f\u200b\ufeff]")
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}  # Unicode's full-width ASCII


def tidy(text: str) -> str:
    """Without stray spaces, line breaks and control characters."""
    return unicodedata.normalize("NFC", " ".join(_INVISIBLE.sub("", text).split()))


def folded(level: str) -> str:
    """One spelling for `Leeds`, `LEEDS`, `Leeds.` and the same in full-width letters."""
    level = (level if level.isascii() else level.translate(_NARROW)).casefold()
    return level.removesuffix(".") if level[-2:-1].isalpha() else level


def find(names: Sequence[str], wanted: str) -> int | None:
    """The position of a name, letter case and stray spaces aside where that leaves no doubt."""
    if wanted in names:
        return names.index(wanted)
    key = tidy(wanted).casefold()
    matches = [at for at, name in enumerate(names) if name.casefold() == key]
    return matches[0] if len(matches) == 1 else None


def listing(names: Sequence[str], most: int = 30) -> str:
    """Names with commas between them, and a count in place of the last of very many."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def display_width(text: str) -> int:
    """The columns that a text takes on a terminal, where a Chinese character takes two."""
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    accents = sum(unicodedata.combining(character) > 0 for character in text)
    return len(text) + wide - accents


def shortened(text: str, width: int) -> str:
    """With its middle cut out, since long names tend to differ at their ends."""
    if display_width(text) <= width:
        return text
    keep = max(1, len(text) * width // display_width(text) // 2)
    return f"{text[:keep]}…{text[-keep:]}"
