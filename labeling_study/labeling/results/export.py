"""stimuli.csv and review.csv: the items that a study uses, and the decisions that chose them."""

from functools import partial

from labeling_study.labeling.models import Decision
from labeling_study.studies.export.tables import Column, Table
from labeling_study.studies.models import Study
from spreadsheets import name_text
from stimuli_pipeline.bundle import Candidate, stimulus_columns


def stimuli_table(study: Study) -> Table[Candidate]:
    materials, bundle = study.materials, study.materials.bundle
    columns: list[Column[Candidate]] = [
        Column(name, meaning, partial(lambda value, c: value(c, bundle), value))
        for name, (meaning, value) in stimulus_columns(bundle).items()
    ]
    return Table("stimuli.csv", columns, lambda _: materials.stimuli_in_use)


def review_table(study: Study) -> Table[Decision]:
    def photo(decision: Decision) -> str:
        candidate = study.materials.bundle.candidates.get(decision.subject)
        return name_text(candidate.source) if candidate else ""

    reasons = ", ".join(Decision.Reason.values)
    columns: list[Column[Decision]] = [
        Column("subject", "A candidate's id, or a label picture's file.", lambda d: d.subject),
        Column("source", "The candidate's photo, or its text's id.", photo),
        Column("verdict", "keep, reject, undo or swap. The last one counts.", lambda d: d.verdict),
        Column("reason", f"For a rejection: {reasons}.", lambda d: d.reason),
        Column("reviewer", "The console account.", lambda d: name_text(d.reviewer)),
        Column("at", "When, in UTC.", lambda d: d.at),
    ]
    return Table("review.csv", columns, lambda _: study.decisions.order_by("pk"))
