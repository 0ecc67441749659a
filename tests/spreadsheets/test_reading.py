import csv
import io

import pytest

from spreadsheets import Sheet, SheetError

ROWS = [
    "file,label,site,notes",
    "a.jpg,cat,north,fine",
    "b.jpg,dog,north,a bit dark",
    "c.jpg,fox,south,at night",
    "d.jpg,cat,south,on a sofa",
]


def read(text, *columns):
    sheet = Sheet.from_bytes("labels.csv", text.encode(), {"file": ()})
    return list(sheet.rows(*(columns or ["file"])))


@pytest.mark.parametrize("delimiter", [",", ", ", ";", "|"])
@pytest.mark.parametrize(
    ("edits", "line"),
    [
        ({"a bit": '"a bit'}, 3),
        ({"on a sofa": '"on a sofa'}, 5),
        ({"b.jpg": '"b.jpg'}, 3),
        ({"a bit": '"a bit', "on a sofa": '"on a sofa'}, 3),
        ({"a bit": '"a bit', "on a sofa": 'on a sofa"'}, 3),
        ({"a bit": '"a bit', "at night": 'at night"'}, 3),
        ({"a bit": '"a bit', "south,at night": "south", "sofa": 'sofa"'}, 3),
        ({"dog": '"dog', "fox": 'fox"'}, 3),
        ({"b.jpg": '"b.jpg', "c.jpg": 'c.jpg"'}, 3),
        ({"b.jpg,dog": '"b.jpg,"dog"'}, 3),
    ],
)
def test_a_stray_quote_is_refused_with_its_line(edits, line, delimiter):
    text = "\n".join(ROWS)
    for old, new in edits.items():
        text = text.replace(old, new)
    with pytest.raises(SheetError, match=f"labels.csv, line {line}, has a quote"):
        read(text.replace(",", delimiter))


def test_a_stray_quote_in_a_long_file_is_refused_with_its_line():
    with pytest.raises(SheetError, match="line 6, has a quote"):
        read("\n".join([*ROWS, 'e.jpg,cat,south,"far', *ROWS[1:] * 5000]))


@pytest.mark.parametrize("notes_first", [False, True])
@pytest.mark.parametrize(
    "notes",
    [
        "First I looked, then I searched,\nand then, at last, I chose.",
        'I typed "dog", then\n\n"cat", "fox", or, well, anything',
        "1. look\n2. search\n3. choose one of 1,000",
    ],
)
def test_a_cell_of_several_lines_is_read_whole(notes, notes_first):
    rows = [["file", "label", "notes"], ["a.jpg", "cat", notes], ["b.jpg", "dog", "fine"]]
    text = io.StringIO()
    csv.writer(text).writerows(row[::-1] if notes_first else row for row in rows)
    assert read(text.getvalue(), "file", "notes") == [
        (2, ["a.jpg", notes]),
        (3 + notes.count("\n"), ["b.jpg", "fine"]),
    ]


def test_harmless_quotes_are_read():
    text = 'file,notes\na.jpg,a 5" nail\nb.jpg,"dark, blurred" \nc.jpg,"say ""a,b""" '
    notes = [cells[0] for _, cells in read(text, "notes")]
    assert notes == ['a 5" nail', "dark, blurred", 'say "a,b"']


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Lesions\n\nlesion;file;dx\n1;a;nv\n", 'no column "label".*: "lesion", "file", "dx"'),
        (",id,dx\n0,a,nv\n", 'no column "file" or "label".*: "id", "dx"'),
        ("", 'headings found are: ""'),
    ],
)
def test_a_missing_column_is_named_beside_the_headings_found(text, message):
    with pytest.raises(SheetError, match=message):
        Sheet.from_bytes("labels.csv", text.encode(), {"file": (), "label": ()})
