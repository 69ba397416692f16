"""Joins pieces into blocks of a good size, however small the shards or wide the table."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa

from gdfit.reading.cells.arrays import arrow_of, empty_matrix, strings_of
from gdfit.reading.formats.shard import Parsed, Piece, Request
from gdfit.reading.formats.text_piece import TextPiece, parse_together
from gdfit.reading.opening import Member
from gdfit.reading.plan import Plan

FULL_SHARE = 0.6  # of a block; the pieces of a large shard are a little under or over 1
SMALL_SHARE = 0.1  # under this, a call to the parser costs more than the parsing
# Reducing a block costs as much for each column as for a row, so a block should be tall.
ROWS_PER_COLUMN = 4
MAX_BLOCK_CELLS = 2**22


@dataclass(frozen=True)
class Cut:
    """A piece, and how to read it."""

    member: Member
    piece: Piece
    request: Request


def request_for(plan: Plan, member: Member) -> Request:
    """What a plan asks of one shard."""
    columns = plan.columns
    if member.partition:
        columns = {at: column for at, column in columns.items() if member.positions[at] >= 0}
    footer = plan.footers.get(member.index, plan.footer or 0)
    keeps_all = plan.missing == "keep"
    return Request(columns, member.positions, plan.gaps, plan.decimal, keeps_all, footer)


def jobs(plan: Plan, members: Iterable[Member], tall: bool = True) -> Iterator[list[Cut]]:
    """The pieces of each block, in table order."""
    width = max(len(plan.used), 1)
    least_rows = min(ROWS_PER_COLUMN * width, MAX_BLOCK_CELLS // width) if tall else 0
    job: list[Cut] = []
    share = rows = 0.0
    for member in members:
        request = request_for(plan, member)
        for piece in member.shard.pieces():
            job.append(Cut(member, piece, request))
            share, rows = share + piece.extent.share, rows + piece.extent.rows
            if share >= FULL_SHARE and rows >= least_rows:
                yield job
                job, share, rows = [], 0, 0
    if job:
        yield job


def parse_job(plan: Plan, job: list[Cut]) -> Iterator[tuple[Parsed, list[Cut]]]:
    """The job's columns: in one go, unless its pieces differ in which of them are plain."""
    found = [pair for _, cuts in groupby(job, _parser) for pair in _parse_alike(list(cuts))]
    for _, group in groupby(found, lambda pair: pair[0].plain):
        alike = list(group)
        parsed = _joined([parsed for parsed, _ in alike])
        cuts = [cut for _, cuts in alike for cut in cuts]
        partition = partition_columns(cuts, parsed.counts)
        parsed.texts |= {at: cells for at, cells in enumerate(partition) if at in plan.columns}
        yield parsed, cuts


def partition_columns(cuts: list[Cut], counts: list[int]) -> list[pa.Array]:
    """The table's first columns, whose values are in the names of the shards' folders."""
    columns = list(zip(*(cut.member.partition for cut in cuts), strict=True))
    if not columns:
        return []
    piece_of_row = arrow_of(np.repeat(np.arange(len(cuts)), counts))
    return [strings_of(values).take(piece_of_row) for values in columns]


def _parser(cut: Cut) -> object:
    """Equal for the small pieces that can be parsed as one text."""
    if isinstance(cut.piece, TextPiece) and cut.piece.extent.share < SMALL_SHARE:
        return id(cut.piece.layout), id(cut.member.positions)
    return id(cut)


def _parse_alike(cuts: list[Cut]) -> list[tuple[Parsed, list[Cut]]]:
    texts = [cut.piece for cut in cuts if isinstance(cut.piece, TextPiece)]
    if len(texts) > 1 and (parsed := parse_together(texts, [cut.request for cut in cuts])):
        return [(parsed, cuts)]
    return [(cut.piece.parse(cut.request), [cut]) for cut in cuts]


def _joined(parts: list[Parsed]) -> Parsed:
    if len(parts) == 1:
        return parts[0]
    numbers = empty_matrix(len(parts[0].plain), sum(part.count for part in parts))
    return Parsed(
        [count for part in parts for count in part.counts],
        parts[0].plain,
        np.concatenate([part.numbers for part in parts], axis=1, out=numbers),
        {at: pa.concat_arrays([part.texts[at] for part in parts]) for at in parts[0].texts},
        sum((part.skipped for part in parts), Counter()),
        [fault for part in parts for fault in part.faults],
        [rows for part in parts for rows in part.labelled],
    )
