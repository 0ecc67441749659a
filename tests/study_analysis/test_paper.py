"""Tables and figures as a paper needs them."""

import re
from itertools import combinations
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from study_analysis.labeling.averages import overall_averages
from study_analysis.reporting import fonts, plotting
from study_analysis.reporting.report import Report
from tests.study_analysis.reading import read, text_of
from tests.study_analysis.simulated import simulate_design, write


def latex(table, notice=""):
    (report := Report("", notice)).section("A part")
    report.table("Up 5%.", table)
    return report.files()["a_part_1.tex"].decode()


def test_a_name_stays_text_in_a_latex_table():
    names = pd.Index([r"\input{x}", "[a]_b & $1 #2"], name="name")
    text = latex(pd.DataFrame({"α": ["−1.0%", "< 2"]}, names), "Simulated participants")
    for line in (
        r"\begin{table}",
        r"\caption{Simulated participants. Up 5\%.}\label{tab:a_part_1}",
        r"\toprule",
        r"$\backslash$input\{x\} & $-$1.0\% \\",
        r"{[}a]\_b \& \$1 \#2 & $<$ 2 \\",
    ):
        assert line in text.splitlines()
    assert text.isascii()


def test_a_large_table_spans_the_page_and_is_continued_with_all_its_cells():
    table = pd.DataFrame([[f"cell {r}/{c} of the table" for c in range(8)] for r in range(70)])
    text = latex(table)
    assert text.count(r"\begin{table*}") == 4
    assert sorted(re.findall(r"cell \S+ of the table", text)) == sorted(table.to_numpy().ravel())


def drawn(folder, names):
    answers = simulate_design(0, each=5, conditions=names)[0]
    report = Report("", "")
    with patch.object(report, "figure", wraps=report.figure) as added:
        overall_averages(read(write(folder, answers)))["accuracy"].show_figure(report, "overall")
    return report, added.call_args.args[2]


def test_long_names_do_not_collide_in_a_figure_of_one_column_s_width(tmp_path):
    names = [f"A prediction set with its scores and a written explanation {n}" for n in range(6)]
    report, figure = drawn(tmp_path, names)
    assert b"/MediaBox [ 0 0 239.76 " in report.files()["overall.pdf"]
    assert min(text.get_fontsize() for text in figure.findobj(Text)) >= 7
    boxes = [label.get_window_extent() for label in figure.axes[0].get_yticklabels()]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert min(box.x0 for box in boxes) >= 0


@pytest.mark.parametrize(("count", "pages"), [(12, [2, 1]), (13, [3]), (31, [1, 1, 1])])
def test_confusion_matrices_fit_a_column_and_a_page_without_collisions(count, pages):
    labels = [f"A long name of a class {n}" for n in range(count)]
    shares = pd.DataFrame(np.eye(count), labels, labels)
    figures = [*plotting.matrix_figures(dict.fromkeys("abc", shares))]
    assert [len(figure.axes) for figure in figures] == pages
    (figure := figures[0]).set_layout_engine("constrained")
    figure.draw_without_rendering()
    assert figure.get_figwidth() == 3.33
    assert figure.get_figheight() < 8.5
    assert min(text.get_fontsize() for text in figure.findobj(Text)) >= 7
    for axis in (figure.axes[0].xaxis, figure.axes[0].yaxis):
        boxes = [label.get_window_extent() for label in axis.get_ticklabels()]
        assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_a_heading_keeps_the_case_of_a_condition_s_name():
    (report := Report("", "")).names = {"kNN": "kNN", "a": "a"}
    report.table("", pd.DataFrame([[1] * 3], columns=["kNN", "kNN − a", "accuracy"]))
    assert "kNN | kNN − a | Accuracy" in text_of(report)


def test_a_name_that_no_installed_font_has_is_numbered_and_not_drawn_as_boxes(
    tmp_path, monkeypatch, recwarn
):
    monkeypatch.setattr(fonts.font_manager, "findSystemFonts", list)
    monkeypatch.setattr(fonts, "_family_with", fonts._family_with.__wrapped__)
    report, figure = drawn(tmp_path, ["AI 建议", "सलाह", "Совет"])
    labels = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert labels == ["AI [1]", "Совет", "[2]"]
    assert "[1] is 建议; [2] is सलाह" in text_of(report)
    assert not [warning for warning in recwarn if "Glyph" in str(warning.message)]
