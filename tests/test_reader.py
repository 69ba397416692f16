"""Files as people save them give the clean file's fit, or a message that names the cause."""

import csv
import gzip
import io
import random

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import least_squares, random_frame, values

import gdfit

ROWS = [(1, 3.5), (2, 5.25), (3, 7.5), (4, 8.75), (5, 11.5), (6, 12.25)]
THETA = [1.75, 51 / 28]


def rows(pattern="{},{}\n"):
    return "".join(pattern.format(*row) for row in ROWS)


def refusal(path, **options):
    with pytest.raises(gdfit.GdfitError) as caught:
        gdfit.fit(path, **options)
    return str(caught.value)


SAME_FIT = {
    "title": ("Sales by load\n\nx,y\n" + rows(), "x"),
    "padded title": ("Sales,\n,\nx,y\n" + rows(), "x"),
    "title with commas": ("Sales, by load, 2024\nx,y\n" + rows(), "x"),
    "year as title": ("2024\nx,y\n" + rows(), "x"),
    "title and no header": ("Sales\n" + rows(), "x1"),
    "export details": ("Exported,2024-01-01\nRows,6\n\nx,y\n" + rows(), "x"),
    "sep line": ("sep=;\nx;y\n" + rows("{};{}\n"), "x"),
    "code fence": ("```csv\nx,y\n" + rows() + "```\n", "x"),
    "comments": ('# say, "hi\nx,y\n#9,9\n' + rows("{},{}\n# a, b\n") + "#end\n", "x"),
    "numpy header": ("# x y\n" + rows("{:e} {:e}\n"), "x"),
    "aligned": ("   x      y\n" + rows("{:4} \t{:6}  \n"), "x"),
    "double tabs": ("x\ty\n" + rows("{}\t\t{}\n"), "x"),
    "spaced header over tabs": ("x y\n" + rows("{}\t{}\n"), "x"),
    "bars": ("x | y\n" + rows("{} | {}\n"), "x"),
    "space before quote": ("x, y\n" + rows('{}, "{}"\n'), "x"),
    "bare separators": ("x,y\n" + rows("{},{}\n,\n  \n"), "x"),
    "uneven trailing separators": ("x,y,\n" + rows().replace("5\n", "5,,\n", 2), "x"),
    "trailing separators, no header": (rows("{},{},\n"), "x1"),
    "line break in a name": ('"the\r\nload",y\n' + rows(), "the load"),
    "single quotes": ("'x' 'y'\n" + rows("{} {}\n"), "x"),
    "money": ("x,y\n" + rows("${},{}\n"), "x"),
    "totals": ("who,x,y\n" + rows("p{0}q,{0},{1}\n") + "Total,21,48.75\n", "x"),
    "notes below": ("x,y\n" + rows() + "\nSource: the census,\nAll rights reserved\n", "x"),
    "row numbers": (",x,y\n" + rows("1{0},{0},{1}\n"), "x"),
    "pandas twice": ("Unnamed: 0,x,y\n" + rows("{0}{0},{0},{1}\n"), "x"),
    "row names from R": ('"x" "y"\n' + rows('"{0}" {0} {1}\n'), "x"),
    "dates": ("day,x,y\n" + rows("2024-01-01,{},{}\n"), "x"),
    "free text with hashes": ("id,x,y\n" + rows("#f{0}a,{0},{1}\n"), "x"),
    "stray quotes": ("part,x,y\n" + rows('{0}" pipe,{0},{1}\n'), "x"),
    "semicolons in text": ("tags,x,y\n" + rows("a{0};b;c,{0},{1}\n"), "x"),
    "numbers in text": ("room\tx\ty\n" + rows("Room {0} 1\t{0}\t{1}\n"), "x"),
    "empty column": ("x,note,y\n" + rows("{},,{}\n"), "x"),
    "full-width digits": ("x,y\n" + rows().replace("12.25", "\uff11\uff12\uff0e25"), "x"),
    "a column called intercept": ("intercept,y\n" + rows(), "intercept'"),
}


@pytest.mark.parametrize("case", SAME_FIT)
def test_same_fit(table, case):
    text, feature = SAME_FIT[case]
    result = gdfit.fit(table(text))
    assert (result.rows, list(result.theta)) == (6, ["intercept", feature])
    assert_allclose(values(result.theta), THETA)


REFUSED = {
    "empty": ("\n \n", ["empty"]),
    "header only": ("x,y\n", ["no rows"]),
    "one row": ("x,y\n1,2\n", ["too few rows"]),
    "one column": ("x\n1\n2\n3\n", ["one column"]),
    "short row": ("x,y\n1,2\n3\n" + rows(), ["line 3", "expected 2 cells, found 1"]),
    "short first row": ("7\n" + rows(), ["line 1"]),
    "long row": ("x,y\n" + rows() + "1,2,3\n", ["line 8", "found 3"]),
    "unquoted decimal commas": ("x,y\n" + rows().replace(".", ","), ["line 2", "found 3"]),
    "bad first row": ("x,y\nabout 1,2\n" + rows(), ["line 2", "'x'", "about 1"]),
    "bad first row, no header": ("about 1,2\n" + rows(), ["line 1", "header="]),
    "missing first row": ("x,y\nNA,NA\n" + rows(), ["line 2", "missing"]),
    "spreadsheet error first": ("x,y\n#DIV/0!,2\n" + rows(), ["line 2", "#DIV/0!"]),
    "#N/A is no comment": ("x,y\n" + rows() + "#N/A,2\n", ["line 8", "missing='fill'"]),
    "repeated header": ("x,y\n" + rows() + "x,y\n" + rows(), ["line 8"]),
    "few values and a typo": ("x,y\n" + "1,2\n0,3\n" * 9 + "l,4\n", ["line 20", "'l'"]),
    "underscore": ("x,y\n" + rows() + "1_000,2\n", ["line 8"]),
    "superscript": ("x,y\n" + rows() + "10²,2\n", ["line 8"]),
    "infinity": ("x,y\n" + rows() + "2,-Infinity\n", ["line 8", "'y'"]),
    "mixed decimal marks": ("x;y\n" + rows("{};{}\n") + "7;1,5\n", ["line 8", "decimal"]),
    "thousands or decimals": ("x\ty\n1\t1,234\n2\t2,500\n3\t900\n", ["1,234", "decimal="]),
    "points among semicolons": ("x;y\n1;1.234\n2;2.500\n3;900\n", ["1.234", "decimal="]),
    "points beside commas": ('k,y\n"1,2",1.234\n"2,3",2.500\n"1,3",3.125\n', ["1.234", "decimal="]),
    "units row": ("x,y\nkg,m\n" + rows(), ["line 1", "line 2", "header="]),
    "years as names": ("2019,2020\n" + rows(), ["line 1", "header="]),
    "wavelengths as names": ("id,400,410,425\n" + rows("s{0},0.{0},{1},{1}\n"), ["header=1"]),
    "names with spaces": ("living area price\n" + rows("{} {}\n"), ["line 1", "3 words"]),
    "false totals": ("who,x,y\n" + rows("p{0}q,{0},{1}\n") + "Total,9,8\n", ["footer=1"]),
    "open quote": ('n,x,y\na,1,2\n"b,2,3\nc,3,5\n"d",4,4\ne,5,9\n', ["line 3", "quote"]),
    "open quote at the end": ('x,y,n\n1,2,a\n2,3,"b\n3,5,c\n4,4,d\n', ["line 3", "quote"]),
    "same name twice": ("x,x,y\n" + rows("{0},{0},{1}\n"), ["2 columns called 'x'"]),
    "text target": ("x,y\n" + rows("{},no. {}\n"), ["'y'", "target="]),
    "letter case": ("k,y\n" + "Yes,1\nyes,2\nno,3\n" * 3, ["'Yes'", "'yes'", "case="]),
    "full stop": ("k,y\n" + "Yes,1\nYes.,2\nno,3\n" * 3, ["'Yes.'", "case="]),
    "cut last line": ("k,x,y\n" + rows("pen,{},{}\n") + "pe", ["line 8", "found 1"]),
    "fenced JSON": ('```json\n{"x": 1, "y": 2}\n```\n', ["line 1", "JSON"]),
    "constant feature": ("x,y\n1,2\n1,3\n1,5\n", ["no feature varies"]),
    "not text": (bytes(range(256)) * 9, ["not text"]),
    "cut gzip": (gzip.compress(rows().encode())[:-9], ["damaged"]),
    "cut Parquet": (b"PAR1\x15\x04 and no more", ["damaged"]),
    "other zip": (b"PK\x03\x04 and no more", ["workbook"]),
    "long line": ("x,y\n" + rows() + "9" * 2**21 + ",1\n", ["line 8", "limit"]),
    "many levels": ("k,y\n" + "".join(f"k{n % 600},{n}\n" for n in range(2000)), ["k (", "500"]),
    "many columns": ("1.5," * 10_000 + "2\n", ["10,000 columns"]),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refusal_names_the_cause(table, case):
    content, words = REFUSED[case]
    message = refusal(table(content))
    assert [word for word in ["table.csv", *words] if word not in message] == [], message


@pytest.mark.parametrize(
    ("text", "options", "theta"),
    [
        ("x\ty\n1\t1,234\n2\t2,234\n", {"decimal": ","}, [0.234, 1]),
        ("x\ty\n1\t1,234\n2\t2,234\n", {"decimal": "."}, [234, 1000]),
        ('x,y\n1,"1,234.5"\n2,"2,234.5"\n', {}, [234.5, 1000]),
        ("x;y\n1;1.234,5\n2;2\u00a0234,5\n", {}, [234.5, 1000]),
        ("x;y\n" + "1;2\n2;4\n" * 3000 + "0,5;1\n", {}, [0, 2]),
        ("x;y\n" + "1;2\n2;4\n" * 3000 + "0.5;1\n", {}, [0, 2]),
        ("2019,2020\n" + rows(), {"header": True}, THETA),
        ("a,b\nx,y\n" + rows(), {"header": 2}, THETA),
        ("living area price\n" + rows("{} {}\n"), {"header": False}, THETA),
        (rows("{}:{}\n"), {"separator": ":"}, THETA),
        ("x,y\n?,1\n" + rows() + "9,n/a\n", {"missing": "drop"}, THETA),
        ("k,y\n" + "Yes.,1\n\uff59es ,3\nno,5\n" * 3, {"case": "merge"}, [5, -3]),
        ("k,y\n" + "Aa,1\naa,3\n" * 3, {"case": "keep"}, [1, 2]),
        ("k,y\n" + "NA,1\nNone,3\nEU,7\n" * 3, {}, [7, -6, -4]),
        ("Y ,z,X\n" + rows("{1},9{0}{0}e,{0}\n"), {"target": "y", "features": [" x"]}, THETA),
        ("y,z,x\n" + rows("{1},{1},{0}\n"), {"target": 1, "ignore": ["z"]}, THETA),
    ],
)
def test_options_and_notations(table, text, options, theta):
    assert_allclose(values(gdfit.fit(table(text), **options).theta), theta, atol=1e-12)


def test_columns_of_a_table_without_a_header(table):
    result = gdfit.fit(table(rows("{1} {0}\n")), target=1)
    assert (result.target, result.theta["x1"]) == ("y", pytest.approx(THETA[1]))
    assert "x1, y" in refusal(table(rows()), target="price")


def test_negative_weight_is_refused_by_line(table):
    assert "line 3" in refusal(table("x,w,y\n1,1,1\n2,-1,3\n3,1,4\n"), weight="w")


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("gbk", "建筑面积"),
        ("cp1252", "Größe"),
        ("cp1251", "площадь"),
        ("utf-16-le", "面积"),
        ("utf-32", "é"),
    ],
)
def test_encodings(table, encoding, name):
    path = table((f"{name},y\n" + rows() * 200).encode(encoding))
    assert list(gdfit.fit(path).theta) == ["intercept", name]


def test_encoding_that_shows_only_late(table):
    text = "k,y\n" + "a,1\nb,2\n" * 300_000 + "Genève,3\n"
    for encoding in ("utf-8", "cp1252"):
        assert gdfit.fit(table(text.encode(encoding))).theta["k=a"] == pytest.approx(-2)
    path = table(b"k,y\n" + "Zürich,1\nb,2\n".encode() * 9 + "Zürich,3\n".encode("cp1252"))
    assert "line 20" in refusal(path) and "encoding=" in refusal(path)
    assert "cannot be read as klingon" in refusal(path, encoding="klingon")


def in_random_dialect(frame, seed):
    pick = random.Random(seed).choice
    separator, end = pick([",", ";", "\t", " ", "|"]), pick(["\n", "\r\n", "\r"])
    decimal, quoting = pick(".,"), pick([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    padding = [""] * pick([0, 0, 1, 2]) * (separator != " ")
    notes = pick([None, ['say "{}", twice', "{} on\ntwo lines", "{}; \t|", "plain {}"]])
    text = io.StringIO()
    text.write(pick(["", f"Monthly report{end}{end}", f"# exported, by hand{end}", end]))
    writer = csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting)
    writer.writerow(["note"] * bool(notes) + list(frame.columns) + padding * pick([0, 1]))
    for at, row in enumerate(frame.itertuples(index=False)):
        cells = [c if isinstance(c, str) else str(c).replace(".", decimal) for c in row]
        note = [pick(notes).format(f"n{at}").replace("\n", end)] if notes else []
        writer.writerow(note + cells + padding)
        text.write(pick([""] * 30 + [end, f"# remark{end}", separator * 3 + end]))
    content = text.getvalue().encode(pick(["utf-8", "utf-8", "utf-8-sig", "utf-16"]))
    return pick([bytes, bytes, gzip.compress])(content)


@pytest.mark.parametrize("seed", range(60))
def test_random_tables_in_random_dialects(table, small_blocks, seed):
    frame = random_frame(seed, 20 + seed, 1 + seed % 3, levels=3 * (seed % 2))
    clean = gdfit.fit(table(frame.to_csv(index=False), "clean.csv"))
    small_blocks(random.Random(seed).choice([100, 700, 2**20]), sample_rows=1000)
    result = gdfit.fit(table(in_random_dialect(frame, seed)))
    assert (result.theta, result.scores) == (clean.theta, clean.scores)
    assert_allclose(values(result.theta), least_squares(frame), rtol=1e-9)


def test_parquet_xlsx_frames_and_shards_give_the_same_result(tmp_path):
    frame = random_frame(0, levels=3)
    frame.insert(0, "day", pd.date_range("2024-01-01", periods=300))
    expected = gdfit.fit(frame)
    assert expected.left_out == {"day": "dates"}
    frame.set_index(np.arange(300) ** 2).to_parquet(tmp_path / "t.parquet", row_group_size=70)
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Read me": ["The table is on the next sheet."]}).to_excel(book, index=False)
        frame.to_excel(book, sheet_name="Data", startrow=2, startcol=1)
    (shards := tmp_path / "shards").mkdir()
    frame[:3].to_csv(shards / "0.csv", index=False)
    frame[:0].to_csv(shards / "1.csv", index=False)
    frame[3:99].iloc[:, ::-1].rename(columns=str.upper).to_csv(
        shards / "2.tsv.gz", sep="\t", index=False
    )
    frame[99:].to_parquet(shards / "3.parquet", index=False)
    (shards / "_SUCCESS").touch()
    others = (frame.astype({"kind": "category", "c0": object}), shards)
    for origin in (tmp_path / "t.parquet", tmp_path / "t.xlsx", *others):
        result = gdfit.fit(origin)
        assert (result.theta, result.scores) == (expected.theta, expected.scores), origin

    frame.drop(columns="c1").to_csv(shards / "4.csv", index=False)
    assert "4.csv has the columns" in refusal(shards)
    frame.loc[250, "c1"] = None
    frame.to_parquet(tmp_path / "t.parquet", row_group_size=70)
    assert "row 251, column 'c1'" in refusal(tmp_path / "t.parquet")


def test_a_workbook_with_two_tables_asks_which(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        for seed in (1, 2):
            random_frame(seed, 10 * seed).to_excel(book, sheet_name=f"Year {seed}", index=False)
    assert "Year 1, Year 2" in refusal(path)
    assert gdfit.fit(path, sheet="year 2").rows == gdfit.fit(path, sheet=2).rows == 20
