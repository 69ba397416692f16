"""Every format gives the fit of the plain file, whatever the order and the cut of its rows."""

import bz2
import gzip
import io
import lzma
import random
import re
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from reader_support import last_fix, read, refused
from support import random_frame, values

import gdfit
from gdfit.model.model_file import model_bytes
from gdfit.reading.formats.source import Source
from gdfit.reading.formats.workbook import sheet_as_text

FRAME = random_frame(0, 60, levels=3)


def zipped(content, **others):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in {
            "data/table.csv": content,
            "__MACOSX/._table.csv": "",
            **others,
        }.items():
            archive.writestr(name, member)
    return packed.getvalue()


def written(write):
    def content(frame):
        write(frame, stream := io.BytesIO())
        return stream.getvalue()

    return content


def as_csv(frame, **options):
    return frame.to_csv(index=False, **options).encode()


PACKERS = {
    "gzip": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda content: pa.compress(content, "zstd", asbytes=True),
    "zip": lambda content: zipped(content, README="About this table"),
}
WRITERS = {
    "CSV": as_csv,
    "tabs": lambda frame: as_csv(frame, sep="\t", lineterminator="\r\n"),
    "UTF-16": lambda frame: frame.to_csv(index=False).encode("utf-16"),
    "JSON lines": lambda frame: frame.to_json(orient="records", lines=True).encode(),
    "JSON array": lambda frame: frame.to_json(orient="records", indent=1).encode(),
    "Parquet": lambda frame: frame.to_parquet(index=False),
    "xlsx": written(lambda frame, stream: frame.to_excel(stream, index=False)),
    "Stata": written(lambda frame, stream: frame.to_stata(stream, write_index=False)),
    "Stata 14": written(
        lambda frame, stream: frame.to_stata(stream, write_index=False, version=118)
    ),
}


@pytest.mark.parametrize("packer", [None, *PACKERS])
@pytest.mark.parametrize("writer", WRITERS)
def test_formats_and_compressions(table, writer, packer):
    content = PACKERS.get(packer, bytes)(WRITERS[writer](FRAME))
    assert gdfit.fit(table(content, "table")).theta == gdfit.fit(FRAME).theta


@pytest.mark.parametrize("packer", PACKERS)
def test_a_packed_file_that_is_cut_short(table, packer):
    assert "damaged" in str(refused(table(PACKERS[packer](as_csv(FRAME))[:-40])))


def test_json_lines_with_late_keys_mixed_values_and_a_broken_line(table, small_blocks):
    small_blocks(200)
    lines = [f'{{"x": {n}, "y": {n % 5}}}\n' for n in range(50)]
    lines += ['\n{"y": 1, "z": 2.5, "x": "NA"}\n', '{"z": 4, "x": 7, "y": 2}\n']
    _, columns = read(table("".join(lines)), target="y", missing="fill")
    assert (columns["x"][-3:], columns["z"][-3:]) == ([49, None, 7], [None, 2.5, 4])
    assert "line 54 is no JSON object" in str(refused(table("".join(lines) + '{"x": 1,\n')))


@pytest.mark.parametrize("writer", ["CSV", "Parquet"])
def test_partitions_are_columns(tmp_path, writer):
    frame = FRAME.assign(year=[2023, 2024] * 30).sort_values(["kind", "year"])
    for (kind, year), rows in frame.groupby(["kind", "year"]):
        folder = tmp_path / f"kind={kind.replace(' ', '%20')}/year={year}"
        folder.mkdir(parents=True)
        (folder / "part").write_bytes(WRITERS[writer](rows.drop(columns=["kind", "year"])))
    assert gdfit.fit(tmp_path).theta == pytest.approx(gdfit.fit(frame, "y").theta)
    (tmp_path / "old").mkdir()
    assert "holds the folder old" in str(refused(tmp_path))


@pytest.mark.parametrize("writer", ["CSV", "JSON lines", "Parquet", "xlsx"])
def test_predictions_copy_the_rows_of_small_partitioned_shards(cli, table, tmp_path, writer):
    result = gdfit.fit(FRAME)
    model = table(model_bytes(result.model), "model.json")
    frame = FRAME.sort_values("kind", kind="stable")
    for kind, rows in frame.groupby("kind"):
        (folder := tmp_path / f"new/kind={kind}").mkdir(parents=True)
        for at, half in enumerate([rows[:7], rows[7:].iloc[:, ::-1]]):
            (folder / str(at)).write_bytes(WRITERS[writer](half.drop(columns="kind")))
    found = pd.read_csv(
        io.StringIO(cli("predict", model, folder.parent).stdout), sep=None, engine="python"
    )
    assert found[frame.columns].to_numpy().tolist() == frame.to_numpy().tolist()
    assert found["prediction"].tolist() == pytest.approx(result.predict(frame)["prediction"])


def test_empty_files_and_what_dvc_ignores_are_no_shards(table, tmp_path):
    (tmp_path / ".dvc").mkdir()
    table("*.bak\n/data/old*\n", ".dvcignore")
    table("!keep.bak\n", "data/.dvcignore")
    for name in ("1.csv", "2.bak", "keep.bak", "old.csv"):
        table(as_csv(FRAME), f"data/{name}")
    table("", "data/0.csv")
    result = gdfit.fit(tmp_path / "data")
    assert result.rows == 120 and "Skipped 1 empty file." in result.reading


def test_a_folder_has_one_encoding(table):
    cities = ["Zürich", "Besançon", "Tromsø", "Nîmes", "Città", "Genève"]
    for at, city in enumerate(cities):
        text = f"city,y\n{city},1\n{city},2\nZürich,3\n"
        folder = table(text.encode("utf-8" if at == 3 else "cp1252"), f"folder/{at}.csv").parent
    assert set(read(folder)[1]["city"]) == set(cities)


def test_small_parquet_shards_need_not_agree_in_order_or_type(table):
    shards = [FRAME[:20], FRAME[20:40].astype({"c0": str}), FRAME[40:].iloc[:, ::-1]]
    for at, shard in enumerate([FRAME] * 40 + shards):
        folder = table(shard.to_parquet(index=False), f"folder/{at:02}").parent
    assert read(folder)[1] == read(pd.concat([FRAME] * 41))[1]
    table(FRAME.rename(columns={"c1": "z"}).to_parquet(index=False), "folder/42")
    assert "42 has the columns" in str(refused(folder))


def test_parquet_honours_pandas_index_and_categoricals(table):
    sizes = pd.Categorical(["small", "large", "medium"] * 20, ["small", "medium", "large", "huge"])
    frame = FRAME.assign(kind=sizes, c0=pd.Categorical([10, 9, 2] * 10 + [2, 9] * 15))
    frame.index = pd.Index(np.linspace(0, 1, 60), name="depth")
    for origin in (frame, table(frame.to_parquet())):
        result = gdfit.fit(origin)
        assert result.target == "y"
        assert list(result.theta)[1:] == ["c0=9", "c0=10", "c1", "c2", "kind=medium", "kind=large"]
    assert result.left_out == {"depth": "the stored index"}
    assert "depth" in gdfit.fit(origin, features=["depth"]).theta


@pytest.fixture
def book(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Sales"], ["group", "x", "y"], *(["ab"[n // 4], n, n * n] for n in range(8))]:
        book.active.append(row)

    def saved():
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    book.saved = saved
    return book


def test_merged_cells_hold_for_their_range(book):
    for cells in ("A1:C1", "A3:A6", "A7:A10"):
        book.active.merge_cells(cells)
    assert read(book.saved())[1]["group"] == list("aaaabbbb")


def test_a_hidden_sheet_is_not_chosen(book):
    hidden = book.copy_worksheet(book.active)
    hidden.sheet_state, hidden["B3"] = "hidden", 77
    book.move_sheet(hidden, -1)
    assert read(book.saved())[1]["x"][0] == 0
    assert read(book.saved(), sheet=hidden.title)[1]["x"][0] == 77


def test_formulas_without_values_are_named(book):
    for row in range(3, 11):
        book.active[f"B{row}"] = f"=C{row}*2"
    error = refused(book.saved())
    assert "line 3, column 'x': a formula has no value" in error.message
    assert gdfit.fit(book.saved(), **error.fix).features == ["group"]


def test_a_stray_cell_in_the_last_row_costs_nothing(book):
    book.active["B1048576"] = "x"
    assert sheet_as_text(Source("book", book.saved()), None).count(b"\n") < 2000
    assert gdfit.fit(book.saved()).rows == 8


def test_an_integer_label_is_a_name_before_it_is_a_position():
    frame = pd.DataFrame(FRAME.drop(columns="kind").to_numpy())
    options = {"features": frame.columns[1:3], "maxloop": np.int64(99), "scale": np.True_}
    result = gdfit.fit(frame, frame.columns[-1], **options)
    assert (result.target, result.features) == ("3", ["1", "2"])
    assert gdfit.fit(FRAME, np.int64(1), ridge=np.float32(0.5)).target == "c0"


@pytest.mark.parametrize(
    "labels",
    [
        [0.5, 1.5, 2.5],
        pd.date_range("2024", periods=3),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)]),
    ],
)
def test_labels_of_any_type(labels):
    frame = FRAME[["c0", "c1", "y"]].set_axis(labels, axis=1)
    result = gdfit.fit(frame, frame.columns[-1], features=frame.columns[:1])
    assert values(result.theta) == values(gdfit.fit(FRAME, features=["c0"]).theta)


def test_a_target_of_true_and_false(table):
    frame = FRAME.assign(y=FRAME["y"] > FRAME["y"].median())
    for origin in (frame, table(as_csv(frame))):
        assert gdfit.fit(origin).theta == gdfit.fit(frame.astype({"y": int})).theta


def test_an_unused_column_of_any_type_is_harmless():
    odd = {
        "lists": [[n] for n in range(60)],
        "arrays": list(np.eye(60)),
        "objects": [object() for _ in range(60)],
        "complex": np.arange(60) * 1j,
        "huge": [10**30 + n for n in range(60)],
        "bytes": [b"\xff"] * 60,
        "surrogates": pd.Series(["\ud800"] * 60, dtype=object),
        "periods": pd.period_range("2020", periods=60, freq="M"),
        "spans": pd.to_timedelta(np.arange(60), "h"),
        "bins": pd.cut(np.arange(60), 3),
        "intervals": pd.interval_range(0, 60),
        "sparse": pd.arrays.SparseArray(np.arange(60.0) % 7),
        "decimals": [Decimal(n % 11) / 10 for n in range(60)],
        "halves": np.arange(60, dtype=np.float16) ** 0.5,
        "nothing": None,
    }
    frame = FRAME.assign(**odd)
    assert gdfit.fit(frame, "y", features=FRAME.columns[:-1]).theta == gdfit.fit(FRAME).theta
    result = gdfit.fit(frame, "y", ignore=["huge", "surrogates"])
    assert result.features[4:] == ["bins", "sparse", "decimals", "halves"]
    assert "neither numbers nor text" in str(refused(frame, target="y", features=["lists"]))


def test_digit_strings_in_a_frame():
    frame = FRAME.assign(kind=["10", "2", "7"] * 20)
    assert [name for name in gdfit.fit(frame).theta if "kind" in name] == ["kind=7", "kind=10"]
    assert "kind" in gdfit.fit(frame.astype(str)).theta
    assert "kind" in gdfit.fit(frame.replace("7", "?"), missing="drop").theta


def test_arrays_and_series_get_a_sentence():
    x, y = FRAME.drop(columns="y"), FRAME["y"]
    assert "X.assign(y=y)" in str(refused(x, target=y))
    assert "GradientDescentRegressor" in str(refused(x.to_numpy(), target=y.to_numpy()))
    assert "GradientDescentRegressor" in str(refused(x.to_numpy()))
    assert "a Series is one column" in str(refused(y))
    assert "no columns" in str(refused(pd.DataFrame()))


def troubled_frame(seed, rows=240):
    """Columns with the faults of real tables, each on a few rows that stand together."""
    chance, random_ = random.Random(seed), np.random.default_rng(seed)
    frame = random_frame(seed, rows, 2, levels=3)
    whole = random_.integers(1, 90, rows)
    troubles = {
        "late": lambda: [""] * (rows - 40) + [f"{n}.5" for n in whole[:40]],
        "marker": lambda: [str(n) if at < rows - 9 else "NA" for at, n in enumerate(whole)],
        "region": lambda: ["EU", "US"] * (rows // 2 - 5) + ["NA"] * 10,
        "code": lambda: [*whole[:-3], -999, -999, -999],
        "word": lambda: [f"{n}.25" for n in whole[:-2]] + ["on request"] * 2,
        "zip": lambda: ["90210", "10001"] * (rows // 2 - 4) + ["02134"] * 8,
        "mass": lambda: [f"{n} kg" for n in whole],
        "mixed": lambda: [f"{n} {'kg' if at < rows - 30 else 'lb'}" for at, n in enumerate(whole)],
        "thousands": lambda: [f"{n}.5" for n in whole[:-2]] + ["1,234", "12,345"],
        "doubtful": lambda: [str(n) for n in whole[:-2]] + ["1,234", "NA"],
        "answer": lambda: ["Yes", "no"] * (rows // 2 - 3) + ["yes"] * 6,
        "id": lambda: random_.permutation(rows),
        "day": lambda: [f"2024-01-{n % 28 + 1:02}" for n in whole],
        "remark": lambda: ["none given"] * 100 + [f"call {n}" for n in range(rows - 100)],
    }
    for name in chance.sample(sorted(troubles), 4):
        frame.insert(0, name, troubles[name]())
    return frame


def outcome(origin):
    """The remedy, if there is a refusal, and then the fit: by what does not depend on names."""
    try:
        fix, counts, result = {}, [], gdfit.fit(origin, "y")
    except gdfit.GdfitError as error:
        fix, counts = last_fix(error), sorted(re.findall(r"\w+ \(\d+\)|\d+ cells", error.message))
        result = gdfit.fit(origin, "y", **fix)
    options = {key: sorted(v) if isinstance(v, list) else v for key, v in fix.items()}
    facts = (result.rows, result.missing, set(result.features), len(result.theta))
    return options, counts, facts, pytest.approx(result.scores["train"]["rmse"], 1e-9)


@pytest.mark.parametrize("seed", range(40))
def test_order_shards_format_and_names_change_nothing(table, small_blocks, monkeypatch, seed):
    chance, frame = random.Random(seed), troubled_frame(seed)
    expected = outcome(table(as_csv(frame)))
    small_blocks(chance.choice([600, 5000, 2**20]), sample_rows=1000)
    monkeypatch.setattr("gdfit.reading.opening.HEAD_ROWS", 50)
    if chance.random() < 0.5:
        frame = frame.sample(frac=1, random_state=seed)
    frame = frame[chance.sample(list(frame.columns), frame.shape[1])]
    frame = frame.replace({"kind": {"level a": "Zeta", "level b": "ähnlich"}})
    cuts = sorted(chance.sample(range(1, len(frame)), chance.choice([0, 1, 5])))
    writers = chance.sample(["CSV", "tabs", "UTF-16", "JSON lines", "Parquet", "xlsx"], 2)
    for at, (start, stop) in enumerate(zip([0, *cuts], [*cuts, None], strict=True)):
        content = WRITERS[chance.choice(writers)](frame[start:stop])
        folder = table(chance.choice([bytes, gzip.compress])(content), f"folder/{at}").parent
    found = outcome(folder)
    assert found[:3] == expected[:3] and found[3].expected == expected[3]
