"""stimuli.csv and review.csv: the items that a study uses, and the decisions that chose them."""

from functools import partial
from typing import Any

from labeling_study.labeling.models import Decision
from labeling_study.studies.export.tables import Column, Table, public
from labeling_study.studies.models import Study
from spreadsheets import name_text
from stimuli_pipeline.bundle import Candidate, stimulus_columns


def tables(study: Study) -> list[Table[Any]]:
    def source(decision: Decision) -> str | None:
        return name_text(c.source) if (c := bundle.candidates.get(decision.subject)) else None

    bundle = study.materials.bundle
    stimuli: list[Column[Candidate]] = [
        Column(name, meaning, partial(lambda value, c: value(c, bundle), value))
        for name, (meaning, value) in stimulus_columns(bundle).items()
    ]
    review: list[Column[Decision]] = [
        Column("subject", "A candidate's id, or a label picture's file.", lambda d: d.subject),
        Column("source", "The candidate's photo, or its text's id.", source),
        Column("verdict", "keep, reject, undo or swap. The last one counts.", lambda d: d.verdict),
        Column("reason", f"For a rejection: {', '.join(Decision.Reason)}.", lambda d: d.reason),
        Column("reviewer", "The console account.", lambda d: name_text(d.reviewer)),
        Column("at", "When, in UTC.", lambda d: d.at),
    ]
    return [
        Table("stimuli.csv", public(stimuli), lambda _: study.materials.stimuli_in_use),
        Table("review.csv", review, lambda _: study.decisions.order_by("pk")),
    ]
