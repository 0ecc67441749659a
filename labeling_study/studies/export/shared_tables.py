"""The files that every study's export has."""

import json
import re
from collections import UserString
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from labeling_study.studies.export.tables import Column, Table, in_groups
from labeling_study.studies.models import (
    Batch,
    ConsentText,
    Demographics,
    Event,
    Participant,
    Payment,
    QuestionAnswer,
    Study,
)
from labeling_study.studies.payments.demographics import anonymous
from labeling_study.studies.questionnaires.answers import questions_of
from labeling_study.studies.tasks import Summary, task_of
from spreadsheets import name_text, no_formula, typed_text

_CODE: Column[Any] = Column("participant", "As in participants.csv.", lambda r: r.participant.code)


def _events(participants: QuerySet[Participant]) -> Iterator[tuple[Any, ...]]:
    """Yield the cells of events.csv. Its many rows repeat, so they are parsed through caches."""
    fields = ("participant", "page", "trial", "step", "kind", "time_ms", "duration_ms")
    as_text = (Cast(name, TextField()) for name in ("detail", "received_at"))
    columns: tuple[Any, ...] = (*fields, *as_text)
    for people in in_groups(participants):
        events = Event.objects.filter(participant__in=people).order_by("participant_id", "pk")
        for person, *cells, detail, at in events.values_list(*columns).iterator(5000):
            yield people[person].code, *cells, _detail(detail), _time(at)


@lru_cache(4096)
def _detail(stored: str) -> str:
    text = json.dumps(json.loads(stored), ensure_ascii=False, sort_keys=True)
    # An escaped semicolon starts no formula, and needs no apostrophe that would change the value.
    return text if no_formula(text) == text else text.replace(";", r"\u003b")


@lru_cache(16)
def _time(stored: str) -> datetime:
    return datetime.fromisoformat(stored).replace(tzinfo=UTC)


def _payments(people: QuerySet[Participant]) -> Iterator[Payment]:
    """Yield each person's payments with the base pay first, but for those of cancelled batches."""
    payments = Payment.objects.filter(participant__in=people).select_related("participant", "batch")
    payments = payments.exclude(state=Payment.State.STRUCK, batch__cancelled_at__isnull=False)
    if people.filter(study__scrubbed_at__isnull=False).exists():
        # In people's order, a rare bonus would tell when its owner arrived.
        return payments.order_by("batch__number", "part", "amount", "state").iterator()
    payments = payments.alias(is_other=~Q(part=Payment.Part.REWARD))
    return payments.order_by("participant_id", "is_other", "part", "pk").iterator()


def _batch_history(people: QuerySet[Participant]) -> Iterator[dict[str, Any]]:
    batches = Batch.objects.filter(
        study__in=people.values("study"), cohort__in=people.values("cohort")
    )
    for batch in batches.order_by("number"):
        yield from (entry | {"batch": batch} for entry in batch.history)


# fmt: off
_PARTICIPANT_COLUMNS: list[Column[Summary]] = [
    Column("participant", "A pseudonym. It starts P if real, SIM if simulated, PRE if a preview.",
           lambda s: s.participant.code),
    Column("cohort", "real, simulated or preview.", lambda s: s.participant.cohort),
    Column("condition", "The condition, or several in their order, joined by +.",
           lambda s: s.participant.arm),
    Column("status",
           "finished, unfinished, withdrawn (their answers and events are erased), or missing "
           "(they joined or finished after a backup that was then restored).",
           lambda s: s.participant.status),
    Column("exclusion_reason", "Empty unless a researcher excluded them by hand.",
           lambda s: typed_text(s.participant.exclusion_reason)),
    Column("flags", "Quality flags, with spaces between them. The codebook has their rules.",
           lambda s: " ".join(s.flags)),
    Column("last_page", "The page that they reached.", lambda s: s.participant.page),
    Column("consent", "The text that they agreed to, as in consents.csv.",
           lambda s: s.participant.consent_id),
    Column("consented_at", "When they agreed to take part, in UTC.",
           lambda s: s.participant.consented_at),
    Column("finished_at", "When they reached the last page, in UTC.",
           lambda s: s.participant.finished_at),
    Column("minutes", "From consented_at to finished_at. Empty once the ids are destroyed.",
           lambda s: _minutes(s.participant)),
    Column("comprehension_attempts",
           "Tries at the comprehension questions; 0 if they were not asked.",
           lambda s: s.participant.comprehension_attempts),
    Column("bonus", "Earned on top of the base pay.", lambda s: s.participant.bonus),
]
_EVENT_COLUMNS = {
    "participant": _CODE.description,
    "page": "The page that they were on.",
    "trial": "The trial, from 1. Empty in practice and attention checks.",
    "step": "The trial's step, from 1.",
    "kind": "What happened. The codebook lists each kind.",
    "time_ms": "When it began, from the painting of the item.",
    "duration_ms": "How long it lasted.",
    "detail": "A JSON object, whose names depend on the kind.",
    "received_at": "When the server saved it, in UTC.",
}
EVENTS: Table[tuple[Any, ...]] = Table(
    "events.csv",
    [Column(*column, itemgetter(place)) for place, column in enumerate(_EVENT_COLUMNS.items())],
    _events,
)
_PAYMENTS: Table[Payment] = Table(
    "payments.csv",
    [
        Column("participant", "As in participants.csv. Empty once the ids are destroyed.",
               lambda p: "" if p.participant.study.scrubbed_at else p.participant.code),
        Column("part",
               "base, bonus, extra (a screen-out reward or a top-up), or unknown (not made here).",
               lambda p: Payment.Part.BASE if p.part == Payment.Part.REWARD else p.part),
        Column("amount", "In the study's currency.", lambda p: p.amount),
        Column("batch", "The batch's number.", lambda p: p.batch.number),
        Column("paid_at", "When the batch was marked as paid, in UTC.", lambda p: p.batch.paid_at),
        Column("state", "What is known of it: open, struck, awaited, paid or seen.",
               lambda p: p.state, [(s.value, f"It {s.label}.") for s in Payment.State]),
    ],
    _payments,
)
_BATCH_HISTORY: Table[dict[str, Any]] = Table(
    "batch_history.csv",
    [
        Column("batch", "The batch's number.", lambda e: e["batch"].number),
        Column("kind", "approval, bonus, direct, or approved (found at the recruiter).",
               lambda e: e["batch"].kind),
        Column("act", "What was done, such as made, sent to Prolific or marked as paid.",
               lambda e: e["act"]),
        Column("by", "The console account.", lambda e: name_text(e["by"])),
        Column("at", "When, in UTC.", lambda e: e["at"]),
    ],
    _batch_history,
)
_CONSENTS: Table[ConsentText] = Table(
    "consents.csv",
    [
        Column("consent", "The text's SHA-256.", lambda c: c.checksum),
        # A UserString gets no apostrophes before its Markdown lists, and so keeps its checksum.
        Column("text", "The overview and the consent text, as shown.",
               lambda c: UserString(c.text)),
    ],
    lambda people: ConsentText.objects.filter(pk__in=people.values("consent")).order_by("pk"),
)
RECRUITER_IDS: Table[Participant] = Table(
    "recruiter_ids.csv",
    [
        Column("participant", "As in participants.csv.", lambda p: p.code),
        Column("recruiter_id", "The recruiter's id in their link.", lambda p: p.recruiter_id),
    ],
    lambda people: people.exclude(recruiter_id="").iterator(),
)
# fmt: on


def _minutes(participant: Participant) -> float | None:
    if not participant.finished_at or participant.study.scrubbed_at:
        return None
    return round((participant.finished_at - participant.consented_at).total_seconds() / 60, 2)


def tables_of(study: Study) -> list[Table[Any]]:
    task = task_of(study)
    by_protocol: Column[Summary] = Column(
        "excluded_by_protocol",
        "1 if one of their flags is an exclusion rule of the protocol.",
        lambda summary: summary.is_excluded_by_protocol,
    )
    columns = [*_PARTICIPANT_COLUMNS, by_protocol, *task.participant_columns(study)]
    participants = Table("participants.csv", columns, partial(task.summaries, study))
    shared: list[Table[Any]] = [participants, EVENTS, _PAYMENTS, _BATCH_HISTORY, _CONSENTS]
    return [*task.tables(study), *shared, _questionnaires(study), *_demographics(study)]


def _questionnaires(study: Study) -> Table[QuestionAnswer]:
    questions = questions_of(study)
    columns: list[Column[QuestionAnswer]] = [
        _CODE,
        Column("questionnaire", "The questionnaire's name.", lambda a: name_text(a.questionnaire)),
        Column(
            "question",
            "The question's name. The codebook has its wording.",
            lambda a: name_text(a.question),
            [(name, f"In {page}: {q.meaning()}") for (page, name), q in questions.items()],
        ),
        Column(
            "answer",
            "A scale's point from 1 (never reversed), an option's text, a number, or their own "
            "words. Empty if they left out an optional question. An apostrophe is put before text "
            "that a spreadsheet would take for a formula, number or date.",
            lambda a: a.answer and questions[a.questionnaire, a.question].cell(a.answer),
        ),
        Column("trial", "The trial that the question followed, if any.", lambda a: a.trial or None),
    ]
    return Table(
        "questionnaires.csv",
        columns,
        lambda people: (
            QuestionAnswer.objects.filter(participant__in=people)
            .select_related("participant")
            .order_by("participant_id", "pk")
            .iterator()
        ),
    )


def _demographics(study: Study) -> list[Table[Demographics]]:
    """Return the table of the recruiter's file, with that file's columns, if one was joined."""
    rows = Demographics.objects.filter(participant__study=study) if study.pk else []
    headings = sorted(
        {name for row in rows for name in anonymous(study, row.values)} - {_CODE.name}
    )

    def cell(heading: str, row: Demographics) -> str | Decimal:
        # The first release stored rows as they came, so they are cleaned here too.
        text = anonymous(study, {heading: row.values.get(heading, "")})[heading]
        if re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+|,[0-9]{1,2})?", text):
            return Decimal(text.replace(",", "."))
        return text if text.isdecimal() else typed_text(text)

    columns = [Column(name, "From the recruiter's file.", partial(cell, name)) for name in headings]
    table = Table(
        "demographics.csv",
        [_CODE, *columns],
        lambda people: (
            Demographics.objects.filter(participant__in=people)
            .select_related("participant")
            .order_by("participant_id")
            .iterator()
        ),
    )
    return [table] if headings else []
