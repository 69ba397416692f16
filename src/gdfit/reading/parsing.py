"""Parses pieces, and joins them into blocks of a good size, however small or wide they are."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np
import pyarrow as pa

from gdfit.reading.cells.arrays import arrow_of, strings_of
from gdfit.reading.formats.shard import FULL, Parsed, Piece, Shard, gathered
from gdfit.reading.formats.text import parse_together
from gdfit.reading.plan import Plan

# Reducing a block costs as much for each column as for a row, so a block should be tall.
ROWS_PER_COLUMN = 4
MAX_BLOCK_CELLS = 2**22
# A column that comes as text takes dozens of calls in each block, for which threads wait on each
# other. Where most columns do, a block has this many rows, or else this many times the usual bytes.
TEXT_ROWS, TEXT_SHARE = 40_000, 2.5


def pieces_of(shards: Iterable[Shard]) -> Iterator[list[Piece]]:
    """What to parse in one go: a piece of a large shard, or the pieces of many small ones."""
    pieces = (piece for shard in shards for piece in shard.pieces())
    return gathered(pieces, lambda piece: piece.share, FULL)


def parse(plan: Plan, pieces: list[Piece]) -> list[Parsed]:
    """The plan's columns: in one, unless the pieces differ in which of those came out plain."""
    together = parse_together(pieces, plan) if len(pieces) > 1 else None
    found = [together] if together else [piece.shard.parse(piece, plan) for piece in pieces]
    alike = [joined(list(group)) for _, group in groupby(found, lambda parsed: parsed.plain)]
    return [_finished(parsed, plan) for parsed in alike]


def _finished(parsed: Parsed, plan: Plan) -> Parsed:
    """With the columns that come from the names of folders, and without what it was parsed from."""
    origins, texts = parsed.origins, parsed.texts.copy()
    for at, values in enumerate(zip(*(o.piece.shard.partition for o in origins), strict=True)):
        if at in plan.columns:
            origin_of_row = np.repeat(np.arange(len(origins)), [o.rows for o in origins])
            texts[at] = strings_of(values).take(arrow_of(origin_of_row))
    if not plan.keeps_all_rows:  # a prediction is written beside its row's text
        origins = [o._replace(piece=o.piece._replace(content=None)) for o in origins]
    return parsed._replace(texts=texts, origins=origins)


def in_blocks(parsed: Iterable[Parsed], plan: Plan) -> Iterator[list[Parsed]]:
    """What to join into each block: more than one only if the table is wide, or mostly text."""
    width = max(len(plan.used), 1)
    least_rows = min(ROWS_PER_COLUMN * width, MAX_BLOCK_CELLS // width)

    def fullness(one: Parsed) -> float:
        if len(one.texts) <= len(one.plain):
            return one.rows / least_rows
        return min(one.rows / least_rows, max(one.rows / TEXT_ROWS, one.share / TEXT_SHARE))

    for _, alike in groupby(parsed, lambda one: one.plain):
        yield from gathered(alike, fullness, 1)


def joined(alike: list[Parsed]) -> Parsed:
    """The rows of all, which have the same plain columns, one after another."""
    first = alike[0]
    if len(alike) == 1:
        return first
    numbers = np.hstack([one.numbers for one in alike])
    texts = {at: pa.concat_arrays([one.texts[at] for one in alike]) for at in first.texts}
    return Parsed(first.plain, numbers, texts, [origin for one in alike for origin in one.origins])
