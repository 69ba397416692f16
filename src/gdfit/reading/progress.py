"""A progress bar for long reads: on a terminal, and never in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

DELAY_SECONDS = 0.5


@contextmanager
def progress_bar(name: str, total: int | None) -> Iterator[Callable[[int], object]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from tqdm import tqdm

    shape = "{l_bar}{bar}| {elapsed}<{remaining}" if total else None
    with tqdm(
        desc=name,
        total=total,
        bar_format=shape,
        unit="B",
        unit_scale=True,
        delay=DELAY_SECONDS,
        leave=False,
    ) as bar:
        yield bar.update
