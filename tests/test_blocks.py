"""Speed changes no answer: not block size, not threads, and not the fast parser."""

import random

import pytest
from numpy.testing import assert_allclose
from support import assert_same_figures, figures, least_squares, random_frame, values

import gdfit
from gdfit.reading.formats.text import TextShard

ODD = """| |NA|nan|-nan|nan(1)|inf|1e999|1e200|+1|1.|.5|1e|0x10|1_0|1d3| 2 |"3"| "3"|"3" |"3|3"|\
""|"a,b"|"a\nb"|"a""b"|#|# x|#N/A|1,2|\u22121|\t4|\ufeff5|5\x00|"\n"|level a |true"""


def outcome(path, **options):
    try:
        return gdfit.fit(path, **options).to_dict()
    except gdfit.GdfitError as error:
        return str(error)


@pytest.mark.parametrize("seed", range(120))
def test_fast_and_general_parsers_agree_on_damaged_files(table, small_blocks, monkeypatch, seed):
    chance = random.Random(seed)
    frame = random_frame(seed, 60, 2, levels=2).assign(note=[f"n{n}" for n in range(60)])
    frame = frame[chance.sample(list(frame.columns), 5)].replace(" ", "_", regex=True)
    lines = [line.split(",") for line in frame.to_csv(index=False).splitlines()]
    for _ in range(chance.choice([1, 1, 2, 3])):
        chance.choice(lines[30:])[chance.randrange(5)] = chance.choice(ODD.split("|"))
    separator, end = chance.choice(",,\t "), chance.choice(["\n", "\r\n", "\r"])
    path = table(end.join(map(separator.join, lines)) + chance.choice(["", end]))
    options = {"target": "y", "missing": chance.choice(["error", "drop"])}

    fast = outcome(path, **options)
    small_blocks(chance.randrange(40, 400), sample_rows=1000)
    assert outcome(path, **options) == fast
    monkeypatch.setattr("gdfit.reading.formats.text.parse_fast", lambda *_: None)
    assert outcome(path, **options) == fast


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("separator", [",", "\t", " "])
def test_ordinary_files_take_the_fast_path(table, monkeypatch, separator, end):
    frame = random_frame(0, levels=3)
    frame.insert(0, "note", [f'#{n}: "one",\ntwo' for n in range(300)])
    frame.loc[5, "c0"] = None
    path = table(frame.to_csv(index=False, sep=separator, lineterminator=end, na_rep="NA"))
    monkeypatch.delattr(TextShard, "_parse_general")
    assert gdfit.fit(path, missing="drop").rows == 299


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_line_of_a_bad_cell_in_the_last_block_after_quoted_line_breaks(table, small_blocks, end):
    rows = "".join(f'"note{end}{n}{end}",{n},{n % 7}{end}{end}' for n in range(200))
    path = table(f"Title{end}n,x,y{end}{rows}last,oops,1{end}")
    for size in (16, 17, 61, 1000):
        small_blocks(size)
        assert "line 803, column 'x': 'oops'" in outcome(path)


@pytest.mark.parametrize("late", ["a", "level ab", "z"])
def test_level_first_seen_in_the_last_block(table, small_blocks, late):
    small_blocks()
    frame = random_frame(0, 2500, levels=3).sort_values("kind")
    frame.iloc[-3:, frame.columns.get_loc("kind")] = late
    result = gdfit.fit(table(frame.to_csv(index=False)))
    assert_allclose(values(result.theta), least_squares(frame), rtol=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_block_size_and_threads_change_nothing(table, small_blocks, monkeypatch, seed):
    frame = random_frame(seed, 1500, levels=4)
    frame.loc[::13, "c1"] = None
    path = table(frame.to_csv(index=False))
    results = []
    for size, threads in ((2**20, 1), (150, 4), (9000, 2), (9000, 1)):
        small_blocks(size)
        monkeypatch.setattr("gdfit.reading.table.cores", lambda threads=threads: threads)
        results.append(figures(gdfit.fit(path, missing="drop", holdout=0.2, degree=2, seed=seed)))
    assert results[2] == results[3]
    for result in results[1:]:
        assert_same_figures(result, results[0])
