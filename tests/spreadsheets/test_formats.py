"""Every format gives the same table."""

import csv
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spreadsheets import Sheet, SheetError

HEADINGS = ["id", "text", "score"]
PIECES = [
    '"',
    '""',
    ",",
    ";",
    "\t",
    "|",
    "\n",
    "\r\n",
    "\r",
    " ",
    "\\",
    "1,250",
    "NA",
    "007",
    "é",
    "字",
    "😂",
    "[",
    "a",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join).map(str.strip)
ROWS = st.lists(st.tuples(TEXTS, st.floats(-1e6, 1e6, width=32)), min_size=1, max_size=6).map(
    lambda rows: [[f"0{n}", *row] for n, row in enumerate([("First", 0.5), *rows])]
)


def delimited(rows, **options):
    csv.writer(text := io.StringIO(), **options).writerows([HEADINGS, *rows])
    return text.getvalue().encode()


def workbook(**pages):
    book = openpyxl.Workbook()
    for title, rows in pages.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append([c.replace("\r", "_x000D_") if isinstance(c, str) else c for c in row])
    book.save(file := io.BytesIO())
    return file.getvalue()


def frame(rows):
    return pd.DataFrame(rows, columns=HEADINGS)


def with_decimal_commas(rows):
    return delimited([[*row[:2], str(row[2]).replace(".", ",")] for row in rows], delimiter=";")


WRITERS = {
    "a.csv": delimited,
    "quoted.csv": lambda rows: delimited(rows, quoting=csv.QUOTE_ALL),
    "german.csv": with_decimal_commas,
    "a.tsv": lambda rows: delimited(rows, delimiter="\t"),
    "a.jsonl": lambda rows: "\n".join(
        json.dumps(dict(zip(HEADINGS, r, strict=True))) for r in rows
    ).encode(),
    "a.xlsx": lambda rows: workbook(Data=[["My title"], [], HEADINGS, *rows]),
    "a.parquet": lambda rows: frame(rows).to_parquet(),
    "frame": frame,
}


def read(name, source):
    return Sheet(name, source.encode() if isinstance(source, str) else source, {"id": ()}, ["text"])


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=40, derandomize=True, deadline=None)
@given(ROWS)
def test_any_table_comes_out_of_each_format_as_it_went_in(name, rows):
    sheet, (ids, texts, scores) = read(name, WRITERS[name](rows)), zip(*rows, strict=True)
    assert (sheet.headings, sheet.cells(0), sheet.cells(1)) == (HEADINGS, [*ids], [*texts])
    assert sheet.numbers([2])[:, 0] == pytest.approx(scores, rel=1e-12)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.text('"a, ', min_size=1, max_size=6).map(str.strip), min_size=1, max_size=4))
def test_a_tsv_without_quoting_keeps_its_texts_or_names_a_line(texts):
    # A whole text in quotes with a doubled quote inside can't be told from one that was quoted.
    texts = [text.replace('""', '"a"').replace('""', '"a"') for text in texts]
    lines = ["id\ttext\tlabel", *(f"{n}\t{text}\tx" for n, text in enumerate(texts))]
    try:
        found = read("a.tsv", "\n".join(lines)).cells(1)
    except SheetError as error:
        line = int(re.findall(r"line (\d+)", str(error))[0])
        found = texts if texts[line - 2].startswith('"') else error
    assert found == texts


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_line_break_of_any_kind_stays_in_its_text_and_counts_as_one_line(end):
    text = 'Title\nid,text,label\n1,"Two\nlines",a\n\n2,Fine,"b\nc"\n'.replace("\n", end)
    sheet = read("a.csv", text)
    assert (sheet.lines, sheet.cells(1)) == ([3, 6], [f"Two{end}lines", "Fine"])
    with pytest.raises(SheetError, match="line 6, has a line break"):
        sheet.cells(2)
    with pytest.raises(SheetError, match="line 8, has a quote"):
        read("a.csv", f'{text}3,"Open')


def test_a_text_may_hold_what_looks_like_rows_and_no_other_column_a_line_break():
    sheet = read("a.csv", 'id,text,label\n1,"Totals,x\n2,250",a\n\n2,Fine,"b\nc"\n')
    assert (sheet.lines, sheet.cells(1)) == ([2, 5], ["Totals,x\n2,250", "Fine"])
    with pytest.raises(SheetError, match='line 5, has a line break under "label"'):
        sheet.cells(2)
    with pytest.raises(SheetError, match="line 5, has a quote"):
        read("a.csv", 'Title\nid,text\n1,"Two\nlines"\n2,"Open\n3,Fine\n')


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,384", "0.5", "1,250,000"], [1384, 0.5, 1_250_000]),
        (["1.384", "0,5", "1 250,5"], [1384, 0.5, 1250.5]),
        (["1,384", "12,25"], [1.384, 12.25]),
        (["0.5", "0.25", "0,75", "n/a"], [0.5, 0.25, np.nan, np.nan]),
        (["80%", "−2e1", "$1.50"], [0.8, -20, 1.5]),
    ],
)
def test_a_file_has_one_decimal_mark(cells, numbers):
    sheet = read("a.csv", "\n".join(["id;n", *(f"x;{cell}" for cell in cells)]))
    assert sheet.numbers([1])[:, 0] == pytest.approx(numbers, nan_ok=True)


@pytest.mark.parametrize(
    "text", ['id,n\na,12\nb,"1,384"', "id;n\na;12\nb;1.384", "id\tn\na\t1\nb\t1,384"]
)
def test_a_mark_that_could_be_either_is_refused(text):
    with pytest.raises(
        SheetError, match=r'line 3, has "1.384", which could have decimals or thousands'
    ):
        read("a.csv", text).numbers([1])


def test_between_commas_a_point_is_a_decimal_point():
    assert read("a.csv", "id,ms\na,652.125").numbers([1]).tolist() == [[652.125]]


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_a_nested_key_replaces_no_outer_one(name):
    rows = pd.DataFrame([{"id": 1, "label": "cat", "model": {"label": "dog"}}])
    sheet = read(
        name, rows.to_parquet() if "parquet" in name else rows.to_json(orient="records", lines=True)
    )
    assert list(sheet.rows("label", "model.label")) == [(1, ["cat", "dog"])]


@pytest.mark.parametrize("orient", ["dict", "list", "index"])
def test_json_without_an_object_for_each_row_is_refused_with_the_form_that_is_read(orient):
    rows = frame([["a", "First", 0.5], ["b", "Second", 0.25]])
    with pytest.raises(SheetError, match='orient="records"'):
        read("a.json", json.dumps(rows.to_dict(orient)))
    assert read("a.json", rows.to_json(orient="records")).cells(0) == ["a", "b"]


def test_short_rows_empty_cells_at_the_end_and_row_names_are_read():
    sheet = read("a.csv", "id,text,n\n1,a\n  \n2,b,3,,\n")
    assert list(sheet.rows(0, 1, 2)) == [(2, ["1", "a", ""]), (4, ["2", "b", "3"])]
    sheet = read("a.tsv", '"id"\t"n"\n"1"\t"a"\t5\n"2"\t"b"\t6\n')
    assert list(sheet.rows("id", "n")) == [(2, ["a", "5"]), (3, ["b", "6"])]


def test_a_workbook_s_one_table_is_found_and_two_are_refused():
    table = [HEADINGS, [1, "a", 0.5]]
    assert read("a.xlsx", workbook(About=[["Read me"]], Data=table)).lines == [2]
    with pytest.raises(SheetError, match='the sheets "train", "test"'):
        read("a.xlsx", workbook(train=table, test=table))


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_a_damaged_file_is_named(name):
    with pytest.raises(SheetError, match=f"{name} can't be read as a table"):
        read(name, "id,text\n1,a")


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_a_glance_reads_only_the_start(name):
    sheet = Sheet(name, WRITERS[name]([["x", "y", 1.5]] * 1000), {"id": ()}, glance=True)
    assert len(sheet.lines) <= 200
    assert len(sheet.lines) / sheet.share == pytest.approx(1000, rel=0.02)


def test_the_libraries_are_loaded_only_to_read_a_table():
    code = "import sys, spreadsheets; print({'pyarrow', 'openpyxl', 'numpy'} & {*sys.modules})"
    home = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", code], cwd=home, text=True) == "set()\n"


def test_a_number_with_an_exponent_has_no_thousands():
    assert read("a.csv", "id;n\na;1,342E-01").numbers([1]).tolist() == [[0.1342]]


def test_a_32_bit_number_and_a_date_are_written_as_they_were_typed():
    times = pd.to_datetime(["2020-03-04 00:00", "2020-03-04 05:06"])
    sheet = read("a frame", pd.DataFrame({"id": np.float32([0.1, 7]), "day": times}))
    assert [sheet.texts(0), sheet.texts(1)] == [["0.1", "7"], ["2020-03-04", "2020-03-04 05:06:00"]]
