"""Build a report: one self-contained HTML file, with figures, LaTeX and CSV files beside it."""

import base64
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from spreadsheets import name_text
from study_analysis.estimation.intervals import MIN_PEOPLE
from study_analysis.reporting.fonts import choose_fonts
from study_analysis.reporting.latex import latex_table
from study_analysis.reporting.plotting import figure_files, interval_figure
from study_analysis.reporting.wording import in_each, listed

FILE = "report.html"
_TEMPLATES = Environment(loader=PackageLoader("study_analysis"), autoescape=True)
_TEMPLATES.globals["MIN_PEOPLE"] = MIN_PEOPLE
_TEMPLATES.filters |= {"formatted": format, "in_each": in_each, "listed": listed}


class Report:
    """A report in the making. `notice` marks data as not real; `failures` are withheld results.

    `names` has each condition's name by its title. The CSV files, which `tables` holds, use names.
    """

    def __init__(self, title: str, notice: str) -> None:
        self.title, self.notice, self.subtitle = title, notice, ""
        self.failures: list[str] = []
        self.methods: list[str] = []
        self.names: dict[str, str] = {}
        self.tables: dict[str, pd.DataFrame] = {}
        self._blocks: list[dict[str, Any]] = []
        self._files: dict[str, bytes] = {}
        self._suffix, self._section = "", "report"
        self._tables_in: Counter[str] = Counter()

    def section(self, title: str) -> None:
        self._section = "_".join(re.findall("[a-z]+", title.lower())[:7])
        self._add("heading" if self._suffix else "section", text=title)

    def say(self, text: str) -> None:
        self._add("text", text=text)

    def write(self, template: str, **context: Any) -> None:
        """Add the paragraphs of a template."""
        html = " ".join(_TEMPLATES.get_template(template).render(context).split())
        self._add("paragraphs", text=html.replace("</p> ", "</p>\n"))

    def method(self, sentence: str) -> None:
        """Keep a sentence for the methods section, about something that was just run."""
        if not self._suffix and sentence not in self.methods:
            self.methods.append(sentence)

    def warn(self, text: str) -> None:
        self._add("warning", text=text)

    def left_out(self, what: str, reason: str) -> None:
        self._add("left_out", text=f"Left out: {what}, because {reason}.")

    def table(self, caption: str, table: pd.DataFrame, words: int = 0, spec: str = "") -> None:
        """Add a table whose index heads its rows, with its cells in the format `spec`.

        Empty columns are left out. The first `words` columns are aligned left.
        """
        texts = table.astype(object).map(lambda cell: format(cell, spec), na_action="ignore")
        flat = texts.dropna(axis=1, how="all").reset_index(allow_duplicates=True)
        # A heading starts with a capital, unless it starts with a p-value's p or a condition.
        start = f"^(?!(?:{'|'.join(map(re.escape, ['p', *self.names]))})(?!\\S))[a-z]"
        headings = [re.sub(start, lambda m: m[0].upper(), str(name)) for name in flat.columns]
        rows = flat.astype(object).where(flat.notna(), "–").map(str).to_numpy().tolist()
        keys = table.index.nlevels
        self._tables_in[section := self._section + self._suffix] += 1
        name = f"{section}_{self._tables_in[section]}"
        marked = f"{self.notice}. {caption}" if self.notice else caption
        self._files[f"{name}.tex"] = latex_table(name, marked, [headings, *rows], keys, words)
        parts = {"headings": headings, "rows": rows, "keys": keys, "words": keys + words}
        self._add("table", text=caption, name=name, **parts)

    def figure(self, name: str, caption: str, figure: Figure) -> None:
        name, caption = name + self._suffix, caption + choose_fonts(figure)
        self._files |= figure_files(name, figure, self.notice)
        png = base64.b64encode(self._files[f"{name}.png"]).decode()
        self._add("figure", text=caption, name=name, png=png)

    def chart(
        self, name: str, caption: str, table: pd.DataFrame, spec: str, label: str, ticks: Any = None
    ) -> None:
        """Add a table of intervals as a figure whose x axis has the `label`, and folded below."""
        self.figure(name, caption, interval_figure(table, spec, label, ticks))
        with self.folded("The same as a table"):
            self.table(caption, table, spec=spec)

    def csv(self, name: str, table: pd.DataFrame) -> None:
        table = table.assign(data=self.notice.lower()) if self.notice else table.copy()
        for column in {"condition", "reference"} & set(table):
            table[column] = [self.names.get(title, title) for title in table[column]]
        self.tables[name.replace(".csv", self._suffix)] = table

    @contextmanager
    def folded(self, summary: str) -> Iterator[None]:
        self._add("fold", text=summary)
        yield
        self._add("unfold", text="")

    @contextmanager
    def variant(self, title: str, suffix: str) -> Iterator[None]:
        """Fold away sections that repeat for other data, and add `suffix` to their files' names."""
        self.section(title)
        self._suffix = suffix
        with self.folded("Show these results"):
            yield
        self._suffix = ""

    def files(self) -> dict[str, bytes]:
        html = _TEMPLATES.get_template(FILE).render(
            report=self, blocks=self._blocks, version=version("labeling-study")
        )
        tables = {f"{name}.csv": csv_bytes(table) for name, table in self.tables.items()}
        return self._files | tables | {FILE: html.encode()}

    def _add(self, kind: str, **parts: Any) -> None:
        self._blocks.append({"kind": kind, **parts})


def csv_bytes(table: pd.DataFrame) -> bytes:
    safe = table.map(lambda cell: name_text(cell) if isinstance(cell, str) else cell)
    for name in {"p", "p_holm"} & set(safe.select_dtypes("number")):
        safe[name] = safe[name].map("{:.6g}".format, na_action="ignore")
    return safe.to_csv(index=False, float_format="%.4f", lineterminator="\r\n").encode()
