"""A report as it is put together: one HTML file that needs no other, and the files beside it."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib.figure import Figure

from spreadsheets import no_formula
from study_analysis.plotting import figure_files

FILE = "report.html"


class Report:
    """`mark` says that the data are not real people's. `failures` are results that are withheld."""

    def __init__(self, title: str, mark: str) -> None:
        self.title, self.mark, self.subtitle = title, mark, ""
        self.failures: list[str] = []
        self._blocks: list[dict[str, Any]] = []
        self._files: dict[str, bytes] = {}
        self._ending = ""

    def section(self, title: str) -> None:
        self._add("heading" if self._ending else "section", text=title)

    def say(self, text: str) -> None:
        self._add("text", text=text)

    def warn(self, text: str) -> None:
        self._add("warning", text=text)

    def left_out(self, what: str, reason: str) -> None:
        self._add("left_out", text=f"Left out: {what}, because {reason}.")

    def table(self, caption: str, table: pd.DataFrame, words: int = 0) -> None:
        """The index heads the rows. The first `words` columns are set as text, not as numbers."""
        flat = table.reset_index()
        self._add(
            "table",
            text=caption,
            headings=[str(name)[:1].upper() + str(name)[1:] for name in flat.columns],
            rows=flat.astype(object).where(flat.notna(), "–").to_numpy().tolist(),
            keys=table.index.nlevels,
            words=table.index.nlevels + words,
        )

    def figure(self, name: str, caption: str, figure: Figure) -> None:
        name += self._ending
        self._files |= figure_files(name, figure, self.mark)
        png = base64.b64encode(self._files[f"{name}.png"]).decode()
        self._add(
            "figure", text=caption, name=name, png=png, width=int(100 * figure.get_figwidth())
        )

    def csv(self, name: str, table: pd.DataFrame) -> None:
        table = table.assign(data=self.mark.lower()) if self.mark else table
        self._files[name] = csv_bytes(table)

    @contextmanager
    def folded(self, summary: str) -> Iterator[None]:
        self._add("fold", text=summary)
        yield
        self._add("unfold", text="")

    @contextmanager
    def variant(self, title: str, ending: str) -> Iterator[None]:
        """Earlier sections again, for other data. Their figures' names get the `ending`."""
        self.section(title)
        self._ending = ending
        with self.folded("Show them"):
            yield
        self._ending = ""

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
    safe = table.map(lambda cell: no_formula(cell) if isinstance(cell, str) else cell)
    return safe.to_csv(index=False, float_format="%.4f", lineterminator="\r\n").encode()
