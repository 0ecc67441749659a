"""Build a report: one self-contained HTML file, with figures and CSV files beside it."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib.figure import Figure

from spreadsheets import name_text
from study_analysis.reporting.plotting import figure_files

FILE = "report.html"


class Report:
    """A report in the making. `notice` marks data as not real; `failures` are withheld results."""

    def __init__(self, title: str, notice: str) -> None:
        self.title, self.notice, self.subtitle = title, notice, ""
        self.failures: list[str] = []
        self.methods: list[str] = []
        self._blocks: list[dict[str, Any]] = []
        self._files: dict[str, bytes] = {}
        self._suffix = ""

    def section(self, title: str) -> None:
        self._add("heading" if self._suffix else "section", text=title)

    def say(self, text: str) -> None:
        self._add("text", text=text)

    def method(self, sentence: str) -> None:
        """Keep a sentence for the methods section, about something that was just run."""
        if not self._suffix and sentence not in self.methods:
            self.methods.append(sentence)

    def warn(self, text: str) -> None:
        self._add("warning", text=text)

    def left_out(self, what: str, reason: str) -> None:
        self._add("left_out", text=f"Left out: {what}, because {reason}.")

    def table(self, caption: str, table: pd.DataFrame, words: int = 0) -> None:
        """Add a table whose index heads its rows. The first `words` columns are aligned left."""
        flat = table.reset_index(allow_duplicates=True)
        self._add(
            "table",
            text=caption,
            headings=[str(name)[:1].upper() + str(name)[1:] for name in flat.columns],
            rows=flat.astype(object).where(flat.notna(), "–").to_numpy().tolist(),
            keys=table.index.nlevels,
            words=table.index.nlevels + words,
        )

    def figure(self, name: str, caption: str, figure: Figure) -> None:
        name += self._suffix
        self._files |= figure_files(name, figure, self.notice)
        png = base64.b64encode(self._files[f"{name}.png"]).decode()
        self._add("figure", text=caption, name=name, png=png, inches=figure.get_figwidth())

    def csv(self, name: str, table: pd.DataFrame) -> None:
        table = table.assign(data=self.notice.lower()) if self.notice else table
        self._files[name.replace(".csv", f"{self._suffix}.csv")] = csv_bytes(table)

    @contextmanager
    def folded(self, summary: str, is_open: bool = False) -> Iterator[None]:
        self._add("fold", text=summary, is_open=is_open)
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
        loader = FileSystemLoader(Path(__file__).parent)
        environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
        html = environment.get_template(FILE).render(
            report=self, blocks=self._blocks, version=version("labeling-study")
        )
        return self._files | {FILE: html.encode()}

    def _add(self, kind: str, **parts: Any) -> None:
        self._blocks.append({"kind": kind, **parts})


def csv_bytes(table: pd.DataFrame) -> bytes:
    safe = table.map(lambda cell: name_text(cell) if isinstance(cell, str) else cell)
    return safe.to_csv(index=False, float_format="%.4f", lineterminator="\r\n").encode()
