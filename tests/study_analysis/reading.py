"""Read a report as a person would."""

import hashlib
import html
import json
import re

from study_analysis.labeling.export import read_export
from study_analysis.labeling.report import make_report
from study_analysis.reading.description import read_description
from study_analysis.reading.trials import Trials
from study_analysis.reporting.report import Report


def read(folder, cohort=None, by=(), **options):
    trials = Trials(folder / "responses.csv", by=by)
    return read_export(folder, read_description(folder), cohort, trials, **options)


def section(make, export, *more):
    """Return the text of one section, followed by what it adds to the methods."""
    make(report := Report("", ""), export, *more)
    return text_of(report) + " ".join(report.methods)


def quick(export):
    """Return the text of a whole report without the models."""
    return text_of(make_report(export, 0, quick=True))


def bare(text):
    """Return a report's text without its intervals."""
    return re.sub(r" \[.*?\]", "", text)


def text_of(report):
    """Of a `Report` or a results folder. A table's row is its cells, with | between them."""
    page = report.files()["report.html"] if hasattr(report, "files") else None
    page = (page or (report / "report.html").read_bytes()).decode()
    return html.unescape(re.sub(r"<[^>]+>", "", re.sub(r"</t[dh]><t[dh][^>]*>", " | ", page)))


def as_version_0_1_wrote_it(out):
    """Take the source out of a results folder's records, and the id out of its study.json."""
    checksums = {}
    if (described := out / "study.json").exists():
        described.write_text(json.dumps(json.loads(described.read_text()) | {"study_id": ""}))
        checksums["study.json"] = hashlib.sha256(described.read_bytes()).hexdigest()
    for record in out.glob(".*.json"):
        files = json.loads(record.read_text())
        del files[".source"]
        record.write_text(json.dumps({name: checksums.get(name, files[name]) for name in files}))
