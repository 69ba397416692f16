"""What a column is: numbers in any notation, levels, dates, identifiers and missing values."""

import random
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from reader_support import csv_of, last_fix, read, refused

import gdfit
from gdfit.reading.cells.arrays import strings_of
from gdfit.reading.cells.shapes import count_forms
from gdfit.reading.plan import ColumnPlan
from gdfit.reading.values import read_cells

NUMBERS = {
    "unit": (["74 bhp", "103.5 bhp", "0", "90bhp"], [74, 103.5, 0, 90], "bhp"),
    "plural": (["1 year", "2 years", "3 Years", "4 years"], [1, 2, 3, 4], "years"),
    "percent": (["27%", "-1.5%", "+3 %", "0.125%"], [27, -1.5, 3, 0.125], "%"),
    "money": (["$1,200", "-$3.50", "($1,000,000)", "15"], [1200, -3.5, -1e6, 15], "$"),
    "euros": (["1.200,50 €", "3 €", "\u22127,25\u00a0€", "9 €"], [1200.5, 3, -7.25, 9], "€"),
    "rupees": (["Rs. 1,23,456", "Rs. 12,34,567.5", "Rs. 3"], [123456, 1234567.5, 3], "Rs."),
    "Chinese": (["89平米", "120.5平米", "\uff17\uff15平米", "60平米"], [89, 120.5, 75, 60], "平米"),
    "squares": (["50 m2", "62.5 m2", "7 m2", "1e2 m2"], [50, 62.5, 7, 100], "m2"),
    "an e in the unit": (["5 feet", "6 feet", "7 feet", "8.5 feet"], [5, 6, 7, 8.5], "feet"),
    "spaces for thousands": (["1 234,5", "12 345", "7", "0,125"], [1234.5, 12345, 7, 0.125], ""),
    "apostrophes": (["1'234.5", "12'345", "7", ".5"], [1234.5, 12345, 7, 0.5], ""),
    "one stray zero": (["05", "16", "17", "18"], [5, 16, 17, 18], ""),
}  # fmt: skip


@pytest.mark.parametrize("case", NUMBERS)
def test_numbers_as_people_write_them(table, case):
    cells, values, unit = NUMBERS[case]
    opened, columns = read(table(csv_of(k=cells)))
    assert columns["k"] == values
    assert opened.account.notes == ([f"Read k in {unit}."] if unit else [])


@pytest.mark.parametrize("header", ["a,b\n", "Weights\n\na,b\n", ""])
def test_a_table_whose_every_cell_has_a_unit(table, header):
    _, columns = read(table(header + "".join(f"{n} kg,{n * n} cm\n" for n in range(9))))
    assert list(columns.values()) == [list(range(9)), [n * n for n in range(9)]]


@pytest.mark.parametrize("seed", range(20))
def test_random_amounts_are_read_exactly(table, seed):
    chance = random.Random(seed)
    values = [round(chance.uniform(-1, 1) * 10 ** chance.randrange(9), 2) for _ in range(200)]
    group, decimal = chance.choice([",.", ".,", " ,", "'.", "\u202f,"])
    pattern = chance.choice(["{}", "{} kg", "{}%", "{} m²", "{}元", "{} km/h", "EUR {}"])
    marks = str.maketrans(",.", group + decimal)
    cells = [pattern.format(f"{value:,.2f}".translate(marks)) for value in values]
    assert read(table(csv_of(chance.choice(",;\t"), k=cells)))[1]["k"] == values


LEVELS = {
    "postcodes": ["02134", "10001", "01002"],
    "ordinals": ["1st", "2nd", "3rd"],
    "styles": ["1Story", "2Story", "1.5Fin", "SLvl"],
    "sizes": ["4GB", "8GB", "512MB"],
    "seasons": ["2010-11", "2019-20"],
    "labels in brackets": ["(1)", "(2)"],
    "seats": [f"{row}{seat}" for row in range(1, 20) for seat in "ABCDF"],
}


@pytest.mark.parametrize("case", LEVELS)
def test_what_looks_like_numbers_but_is_levels(table, case):
    assert read(table(csv_of(k=LEVELS[case] * 4)))[1]["k"] == LEVELS[case] * 4


COUNT = [str(n) for n in range(1, 1300)]
LEFT_OUT = {
    "Id": (COUNT, "an identifier"),
    "Serial No.": (COUNT[:-9] + COUNT[:9], "an identifier"),
    "customerID": ([f"{n}.0" for n in COUNT], "an identifier"),
    "sold": ([f"201405{n % 28 + 1:02}T000000" for n in range(99)], "dates"),
    "day": ([f"201405{n % 28 + 1:02}" for n in range(99)], "dates"),
    "month": (["2019-01", "2019-12"] * 9, "dates"),
    "shop": ([f"s{n}" for n in COUNT[:501]] * 3, "text with over 500 values"),
    "account": ([n.zfill(6) for n in COUNT], "codes with leading zeros, too many for levels"),
}


@pytest.mark.parametrize("name", LEFT_OUT)
def test_left_out_by_name_unless_listed(table, name):
    cells, reason = LEFT_OUT[name]
    path = table(csv_of(**{name: cells}))
    assert read(path)[0].roles.left_out == {name: reason}
    assert read(path, listed=[name])[0].roles.features == [name, "x"]
    assert read(path, features=[name])[0].roles.features == [name]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("year", COUNT),
        ("store_id", COUNT[:5] * 9),
        ("No", [f"{n}.5" for n in COUNT]),
        ("price index", COUNT),
        ("people", ["20140502", "20149999", "20150101"]),
    ],
)
def test_numbers_that_only_resemble_identifiers_or_dates(table, name, cells):
    assert read(table(csv_of(**{name: cells})))[1][name] == list(map(float, cells))


@pytest.mark.parametrize("name", ["Id", "day", "account"])
def test_numbers_overrules_what_a_column_looks_like(table, name):
    cells = LEFT_OUT[name][0]
    assert read(table(csv_of(**{name: cells})), numbers=name)[1][name] == list(map(float, cells))


MOMENTS = [datetime(2024, 2, 29, 18, 5, 9) + n * timedelta(days=37, hours=7) for n in range(12)]
DATE_FORMATS = """%Y-%m-%d|%Y/%m/%d %H:%M|%Y-%m-%dT%H:%M:%S+02:00|%Y-%m-%d %H:%M:%S.250Z|%d/%m/%Y|\
%m/%d/%Y %I:%M %p|%d.%m.%Y %H:%M:%S|%m-%d-%y|%d %b %Y|%d-%b-%y|%B %d, %Y|%a, %d %b %Y %H:%M:%S GMT|\
%Y年%m月%d日|%Y%m%d|%Y%m%dT%H%M%S|%Y%m%d%H%M%S|%Y-%m|%b %Y"""


@pytest.mark.parametrize("pattern", DATE_FORMATS.split("|"))
def test_dates_are_days_by_the_local_clock(table, pattern):
    cells = [moment.strftime(pattern) for moment in MOMENTS]
    epoch = datetime(1970, 1, 1) - timedelta(seconds=0.25 if ".250" in pattern else 0)
    days = [(datetime.strptime(cell, pattern) - epoch) / timedelta(days=1) for cell in cells]
    path = table(csv_of(when=cells))
    assert read(path)[0].roles.left_out == {"when": "dates"}
    opened, columns = read(path, keys=["when"])
    assert (opened.roles.dates, columns["when"]) == (["when"], pytest.approx(days, abs=1e-9))


def test_typed_dates_are_days_by_the_local_clock():
    moments = pd.Series(MOMENTS)
    days = ((moments - pd.Timestamp(0)) / pd.Timedelta(days=1)).tolist()
    frame = pd.DataFrame({"a": moments, "b": moments.dt.tz_localize("Asia/Tokyo"), "y": range(12)})
    _, columns = read(frame.assign(c=moments.dt.date), target="y", features=["a", "b", "c"])
    assert columns["a"] == columns["b"] == pytest.approx(days, abs=1e-9)
    assert columns["c"] == np.floor(days).tolist()


def test_day_and_month_either_way_round(table):
    cells = [f"0{n % 9 + 1}/02/2024" for n in range(3000)]
    error = refused(path := table(csv_of(day=cells)), features=["day"])
    assert list(error.choices.values()) == [{"dates": "dmy"}, {"dates": "mdy"}]
    assert read(path, features=["day"], dates="mdy")[1]["day"][:2] == [19724, 19755]
    path = table(csv_of(day=[*cells, "01/13/2024"]))
    assert read(path, features=["day"])[1]["day"][:2] == [19724, 19755]
    path = table(csv_of(day=[*cells, "13/01/2024", "31/02/2024"]))
    assert "'31/02/2024' is not a date" in str(refused(path, features=["day"]))


@pytest.mark.parametrize(
    ("first", "later", "value"),
    [("", "2.5", 2.5), ("NA", "1", 1), ("7", "0.5", 0.5), ("7", "1,234,567", 1234567)],
)
def test_a_column_that_shows_itself_late(table, small_blocks, first, later, value):
    small_blocks(2000)
    cells = [first] * 2500 + [later, "3"] * 20
    assert read(table(csv_of(k=cells)), missing="fill")[1]["k"][-2:] == [value, 3]


@pytest.mark.parametrize("surveyed_bytes", [10**8, 100])
def test_later_rows_decide_what_is_left_out(table, small_blocks, monkeypatch, surveyed_bytes):
    small_blocks(500)
    monkeypatch.setattr("gdfit.reading.table.SURVEYED_BYTES", surveyed_bytes)
    shops = ["a", "b"] * 1200 + [f"s{n}" for n in range(600)]
    result = gdfit.fit(table(csv_of(shop=shops, id=[*range(1000, 3400), *[1, 2] * 300])))
    assert result.left_out == {"shop": "text with over 500 values"}
    assert list(result.theta) == ["intercept", "id", "x"]


def test_late_leading_zeros_make_levels_of_the_earlier_rows(table, small_blocks):
    small_blocks(2000)
    cells = ["90210", "10001"] * 1300 + ["02134"] * 5
    assert read(table(csv_of(k=cells)))[1]["k"] == cells


def test_late_thousands_marks_are_not_read_as_decimals(table, small_blocks):
    small_blocks(2000)
    cells = ["7", "12"] * 1300 + ["1.299"]
    error = refused(table(csv_of(";", k=cells)))
    assert list(error.choices.values()) == [{"decimal": "."}, {"decimal": ","}]
    assert read(table(csv_of(";", k=[*cells, "0,5"])))[1]["k"][-2:] == [1299, 0.5]


def test_a_column_that_is_not_fitted_can_prove_the_mark(table, small_blocks):
    small_blocks(2000)
    path = table(csv_of(";", k=["1.299", "7"] * 1300, z=["1"] * 2599 + ["0,5"]))
    assert read(path, features=["k"])[1]["k"][0] == 1299


def test_a_bad_cell_in_a_column_that_is_watched_in_vain(table):
    path = table(csv_of(k=["1.299"] * 2599 + ["0.5"], z=["1.5"] * 2599 + ["oops"]))
    assert read(path, features=["k"])[1]["k"][0] == 1.299


def test_columns_keep_their_own_decimal_marks(table):
    opened, columns = read(table(csv_of(";", a=["1,5", "2.000"], b=["1.5", "2.000"])))
    assert (columns["a"], columns["b"]) == ([1.5, 2000], [1.5, 2])
    assert opened.account.notes == ["The decimal mark is a comma in a, and a point in b."]


def test_one_stray_comma_does_not_make_thousands_of_a_column(table):
    cells = [f"{n % 9 + 1}.125" for n in range(50)] + ["1,5"]
    assert "'1,5' has another decimal mark" in str(refused(table(csv_of("\t", k=cells))))


@pytest.mark.parametrize("other", ["{} lb", "{}"])
def test_two_units_are_refused_with_their_counts(table, other):
    cells = [f"{n} kg" for n in range(1, 41)] + [other.format(n) for n in range(1, 21)]
    error = refused(table(csv_of(k=cells)))
    assert "kg in 40 cells" in error.message and "in 20 cells" in error.message
    assert error.fix == {"ignore": ["k"]}


def test_markers_in_text_follow_the_number_columns(table):
    kinds, sizes = ["NA", "b", "?", "c"] * 3, ["1", "NA", "2"] * 4
    opened, columns = read(table(csv_of(k=kinds, z=sizes)), missing="fill", features=["k"])
    assert columns["k"][:4] == ["(missing)", "b", "?", "c"]
    assert (opened.account.missing, opened.roles.never_reference) == ({"k": 3}, {"k": ["?"]})
    theta = gdfit.fit(table(csv_of(k=kinds))).theta
    assert set(theta) == {"intercept", "k=?", "k=NA", "k=c", "x"}


AGES = [str(18 + n % 40) for n in range(60)]


@pytest.mark.parametrize("codes", [["-999"], ["9999"], ["-999.0"], ["998", "999"], ["-200"]])
def test_codes_far_from_the_rest_are_refused_until_named(table, codes):
    path = table(csv_of(age=AGES + codes * 2))
    as_numbers, as_missing = refused(path).choices.values()
    assert gdfit.fit(path, **as_missing).missing == {"age": 2 * len(codes)}
    assert read(path, **as_numbers)[1]["age"][-1] == float(codes[-1])
    assert read(path, categories=["age"])[1]["age"][-1] == float(codes[-1])


@pytest.mark.parametrize(
    "cells",
    [[*AGES, "-999"], [*AGES, "99", "99", "97", "80"], ["-1", "0", "1"] * 9, ["0", "99"] * 9],
)
def test_such_numbers_among_their_like_are_numbers(table, cells):
    assert read(table(csv_of(k=cells)))[1]["k"] == list(map(float, cells))


def test_a_code_in_one_column_is_a_number_in_another(table):
    path = table(csv_of(age=[*AGES, "999", "999"], pay=[str(970 + n) for n in range(62)]))
    fix = last_fix(refused(path))
    assert fix == {"missing_values": ["age=999"], "missing": "fill"}
    assert gdfit.fit(path, **fix).missing == {"age": 2}


def test_one_refusal_lists_all_and_its_command_keeps_the_most_rows(table):
    count = len(AGES)
    path = table(
        csv_of(
            age=["-999", "-999", *AGES[2:]],
            smokes=["Yes", "yes", "no"] * (count // 3),
            load=[f"{n} {'kg' if n % 3 else 'lb'}" for n in range(count)],
            kids=["0", "1", "2", "3+"] * (count // 4),
            size=["", "unknown", *map(str, range(count - 2))],
            x=[n % 7 for n in range(count)],
            y=[*range(count - 2), "on request", ""],
        )
    )
    error = refused(path)
    for words in ("age (2)", "'smokes'", "lb in 20", "'3+'", "'unknown'", "size (1), y (1)"):
        assert words in error.message
    result = gdfit.fit(path, **last_fix(error))
    assert (result.rows, result.left_out["load"]) == (count - 2, "ignored")
    assert result.missing == {"age": 2, "kids": 15, "size": 2, "y": 2}


def test_a_last_column_of_text_costs_no_second_refusal(table):
    path = table(csv_of(x=["1", "", "3", "4", "6"], y=[2, 3, 5, 4, 9], note=list("abcde")))
    assert refused(path).fix == {"target": "y", "missing": "fill"}


def test_a_doubt_about_the_header_costs_no_second_refusal(table):
    path = table("2019,2020\n" + "".join(f"{n or ''},{n * n}\n" for n in (1, 2, 0, 4, 5, 7)))
    assert refused(path).fix == {"header": 1, "missing": "fill"}


def test_markers_do_not_make_free_text_repeat(table):
    cabins = [f"C{n}" for n in range(20)] + ["?"] * 40
    assert read(table(csv_of(cabin=cabins)))[0].roles.left_out == {"cabin": "free text"}


def test_a_large_table_is_refused_for_its_start(table, small_blocks, monkeypatch):
    small_blocks(200)
    monkeypatch.setattr("gdfit.reading.table.SURVEYED_BYTES", 1000)
    error = refused(table(csv_of(k=["", *COUNT * 3])))
    rows = int(error.message.split()[2].replace(",", ""))
    assert rows < 1000 and error.fix == {"missing": "fill"}


@pytest.mark.parametrize("short", [0, 2500])
def test_codes_too_long_for_a_float_stay_apart(table, short):
    cells = ["7"] * short + [str(10**18 + n % 3) for n in range(30)]
    path = table(csv_of(shop=cells))
    for origin in (path, pd.read_csv(path)):
        assert read(origin, listed=["shop"], categories=["shop"])[1]["shop"] == cells


@pytest.mark.parametrize("kind", ["s{}", "{}", "Straße {}", "{:08x}-a"])
def test_a_key_with_very_many_levels(table, kind):
    cells = [kind.format(n * 7919 % 5000) for n in range(10_000)]
    found = read(table(csv_of(shop=cells)), keys=["shop"])[1]["shop"]
    assert found == (list(map(float, cells)) if kind == "{}" else cells)


@pytest.mark.parametrize("seed", range(3))
def test_free_text_is_profiled_as_it_would_be_cell_by_cell(seed):
    chance = random.Random(seed)
    bits = "1|25|0|,|.|-| | |$|(|)|e|kg|sq|ft|m|2|%|NA|Jan|:|/|平米|\u00a0|room"
    cells = ["".join(chance.choices(bits.split("|"), k=chance.randint(1, 7))) for _ in range(6000)]
    found = read_cells(strings_of(cells), ColumnPlan("forms", counts_levels=True)).profile
    assert found.levels is None and found.forms == count_forms(cells)
