"""Read a report as a person would."""

import html
import re

from study_analysis.description import read_description
from study_analysis.labeling.data import read_export


def read(folder, cohort=None):
    return read_export(folder, read_description(folder), cohort)


def text_of(report):
    """Of a `Report` or a results folder. A table's row is its cells, with | between them."""
    page = report.files()["report.html"] if hasattr(report, "files") else None
    page = (page or (report / "report.html").read_bytes()).decode()
    return html.unescape(re.sub(r"<[^>]+>", "", re.sub(r"</t[dh]><t[dh][^>]*>", " | ", page)))
