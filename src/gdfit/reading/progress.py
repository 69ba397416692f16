"""A progress bar for long reads: on a terminal, and never in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

DELAY_SECONDS = 0.5


@contextmanager
def progress_bar(name: str, total: Callable[[], int | None]) -> Iterator[Callable[[int], object]]:
    """Gives the function that advances the bar. `total` is called only if there is a bar."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from tqdm import tqdm

    size = total()
    shape = "{l_bar}{bar}| {elapsed}<{remaining}" if size else None
    with tqdm(
        desc=name,
        total=size,
        bar_format=shape,
        unit="B",
        unit_scale=True,
        delay=DELAY_SECONDS,
        leave=False,
    ) as bar:
        yield bar.update
