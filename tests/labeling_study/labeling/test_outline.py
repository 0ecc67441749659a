from labeling_study.labeling.researcher_pages.new_study.reading import outline_table
from spreadsheets import formats


def test_a_spreadsheet_s_columns_are_guessed_under_a_title(tmp_path):
    rows = "Results;;;;\n;Body;dx;p_a;p_b\n0;One;a;0,9;0,1\n\n1;Two;b;0,2;0,8\n"
    (path := tmp_path / "mine.csv").write_text(rows)
    found = outline_table(path)
    assert found["roles"].items() >= {"id": "Unnamed: 0", "text": "Body", "label": "dx"}.items()
    assert (found["rows"], found["scores"], found["are_shares"]) == (2, ["p_a", "p_b"], True)


def test_a_long_file_is_judged_by_a_start_that_ends_inside_a_cell(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "GLANCE_BYTES", 9 + 21 * 100 + 8)
    (path := tmp_path / "long.csv").write_text("text,a,b\n" + '"Two\nlines",-1.5,2.5\n' * 300)
    found = outline_table(path)
    assert (found["rows"], found["is_counted"], found["are_shares"]) == (300, False, False)
