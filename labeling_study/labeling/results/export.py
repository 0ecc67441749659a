"""What a labeling study adds to an export, besides responses.csv."""

from functools import partial

from labeling_study.labeling.design.survey import PRICE, STRATEGY
from labeling_study.labeling.models import Decision
from labeling_study.labeling.results.quality import LabelingSummary
from labeling_study.studies.export.tables import Column, Table
from labeling_study.studies.models import Study
from spreadsheets import name_text, typed_text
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


def _willingness_to_pay(summary: LabelingSummary, condition: str | None = None) -> str | None:
    if condition:
        return summary.questions.get(f"{PRICE}_{condition}")
    amounts = [amount for name, amount in summary.questions.items() if name.startswith(PRICE)]
    return amounts[0] if len(amounts) == 1 else None


def participant_columns(study: Study) -> list[Column[LabelingSummary]]:
    design = study.materials.design
    by_condition: list[Column[LabelingSummary]] = [
        Column(
            f"willingness_to_pay_{condition.name}",
            f"The most they would pay for the display of {condition.name}.",
            partial(_willingness_to_pay, condition=condition.name),
        )
        for condition in design.conditions
        if design.study.design != "between" and condition.shows_labels
    ]
    return [
        Column("n_answered", "Scored trials answered.", lambda s: len(s.response_ms)),
        Column("n_correct", "Of those, the correct ones.", lambda s: s.n_correct),
        Column("attention_checks", "Attention checks answered.", lambda s: len(s.attention)),
        Column("attention_passed", "Of those, the passed ones.", lambda s: sum(s.attention)),
        Column(
            "willingness_to_pay",
            "The most they would pay for their display. Empty if they had none. If they had "
            "several, each has a column willingness_to_pay_CONDITION.",
            _willingness_to_pay,
        ),
        *by_condition,
        Column(
            "strategy",
            "Their own words. An apostrophe is put before text that a spreadsheet would take for a "
            "formula, number or date: at the start, or after a semicolon, tab or line break.",
            lambda s: typed_text(s.questions.get(STRATEGY, "")),
        ),
    ]
