"""The files that every study's export has."""

import json
import re
from collections import UserString
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache, partial
from itertools import filterfalse
from operator import attrgetter, itemgetter
from typing import Any

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from labeling_study.studies.export.tables import Column, People, Table, in_groups, public
from labeling_study.studies.flow.events import event_kinds
from labeling_study.studies.models import (
    ConsentText,
    Demographics,
    Event,
    Payment,
    QuestionAnswer,
    Study,
)
from labeling_study.studies.payments.demographics import anonymous
from labeling_study.studies.questionnaires.answers import personal_questions, questions_of
from labeling_study.studies.tasks import Summary, task_of
from spreadsheets import name_text, no_formula, typed_text

_CODE: Column[Any] = Column("participant", "As in participants.csv.", lambda r: r.participant.code)
_UNTIL_DESTROYED = "Empty once the ids are destroyed."
RECRUITER_IDS: Table[Any] = Table(
    "recruiter_ids.csv",
    [
        replace(_CODE, value=attrgetter("code")),
        Column("recruiter_id", "The recruiter's id in their link.", attrgetter("recruiter_id")),
    ],
    lambda people: people.exclude(recruiter_id="").iterator(),
)


def tables_of(study: Study) -> list[Table[Any]]:
    shared = _participants, _events, _payments, _batch_history, _consents, _questionnaires
    return [*task_of(study).tables(study), *(make(study) for make in shared), *_demographics(study)]


def _rows_of(model: Any, people: People) -> QuerySet[Any]:
    rows = model.objects.filter(participant__in=people).select_related("participant")
    return rows.order_by("participant_id", "pk")


def _known_to_recruiter(
    study: Study,
    table: Table[Any],
    is_known: Callable[[Any], bool] = lambda row: True,
    remark: str = _UNTIL_DESTROYED,
) -> Table[Any]:
    """Give a table its `participant` column, which is empty once the ids are destroyed.

    The recruiter has some of these rows too, and would recognise a rare one. So those are then tied
    to nobody, and are sorted by their content.
    """
    is_public = any(column.is_public for column in table.columns)
    code = replace(_CODE, description=f"{_CODE.description} {remark}", is_public=is_public)
    if not study.scrubbed_at:
        return replace(table, columns=[code, *table.columns])

    def content(row: Any) -> list[tuple[int, str]]:
        return [(len(text), text) for text in (str(c.value(row)) for c in table.columns)]

    def rows(people: People) -> Iterator[Any]:
        yield from sorted(filter(is_known, table.rows(people)), key=content)
        yield from filterfalse(is_known, table.rows(people))

    untied = replace(code, value=lambda row: "" if is_known(row) else code.value(row))
    return Table(table.file, [untied, *table.columns], rows)


# fmt: off
def _participants(study: Study) -> Table[Summary]:
    def own(name: str, description: str, field: str = "") -> Column[Summary]:
        return Column(name, description, attrgetter(f"participant.{field or name}"))

    def minutes(summary: Summary) -> float | None:
        if study.scrubbed_at or not (end := summary.participant.finished_at):
            return None
        return round((end - summary.participant.consented_at).total_seconds() / 60, 2)

    task = task_of(study)
    columns = public([
        own("participant",
            "A pseudonym. It starts P if real, SIM if simulated, PRE if a preview.", "code"),
        own("cohort", "real, simulated or preview."),
        own("condition", "The condition, or several in their order, joined by +.", "arm"),
        own("status", "finished, unfinished, withdrawn (their answers and events are erased), or "
            "missing (they joined or finished after a backup that was then restored)."),
        Column("exclusion_reason", "Empty unless a researcher excluded them by hand.",
               lambda s: typed_text(s.participant.exclusion_reason)),
        Column("flags", "Quality flags, with spaces between them. The codebook has their rules.",
               lambda s: " ".join(s.flags), [*task.flags(study).items()]),
        own("last_page", "The page that they reached.", "page"),
        own("consent", "The text that they agreed to, as in consents.csv.", "consent_id"),
        own("consented_at", "When they agreed to take part, in UTC."),
        own("finished_at", "When they reached the last page, in UTC."),
        Column("minutes", f"From consented_at to finished_at. {_UNTIL_DESTROYED}", minutes),
        own("comprehension_attempts",
            "Tries at the comprehension questions; 0 if they were not asked."),
        Column("bonus", f"Earned on top of the base pay. {_UNTIL_DESTROYED}",
               lambda s: None if study.scrubbed_at else s.participant.bonus),
        Column("excluded_by_protocol",
               "1 if one of their flags is an exclusion rule of the protocol.",
               lambda s: s.is_excluded_by_protocol),
    ], but=["consent", "consented_at", "finished_at", "minutes", "bonus"])
    columns += task.participant_columns(study)
    return Table("participants.csv", columns, partial(task.summaries, study))


def _events(study: Study) -> Table[tuple[Any, ...]]:
    columns = {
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

    def rows(participants: People) -> Iterator[tuple[Any, ...]]:
        # The last two cells often repeat, so they are read as text and parsed through caches.
        *plain, detail, at = columns
        fields: list[Any] = [*plain, Cast(detail, TextField()), Cast(at, TextField())]
        time = lru_cache(16)(lambda text: datetime.fromisoformat(text).replace(tzinfo=UTC))
        for people in in_groups(participants):
            events = Event.objects.filter(participant__in=people).order_by("participant_id", "pk")
            for person, *cells, detail, at in events.values_list(*fields).iterator(5000):
                yield people[person].code, *cells, _detail(detail), time(at)

    kinds = [*event_kinds(study).items()]
    return Table("events.csv", [
        Column(name, description, itemgetter(place), kinds if name == "kind" else [])
        for place, (name, description) in enumerate(columns.items())
    ], rows)


@lru_cache(4096)
def _detail(stored: str) -> str:
    text = json.dumps(json.loads(stored), ensure_ascii=False, sort_keys=True)
    # An escaped semicolon starts no formula, and needs no apostrophe that would change the value.
    return text if no_formula(text) == text else text.replace(";", r"\u003b")


def _payments(study: Study) -> Table[Payment]:
    def rows(people: People) -> Iterator[Payment]:
        payments = _rows_of(Payment, people).select_related("batch")
        payments = payments.exclude(state=Payment.State.STRUCK, batch__cancelled_at__isnull=False)
        payments = payments.alias(is_other=~Q(part=Payment.Part.REWARD))
        return payments.order_by("participant_id", "is_other", "part", "pk").iterator()

    return _known_to_recruiter(study, Table("payments.csv", [
        Column("part",
               "base, bonus, extra (a screen-out reward or a top-up), or unknown (not made here).",
               lambda p: Payment.Part.BASE if p.part == Payment.Part.REWARD else p.part),
        Column("amount", "In the study's currency.", lambda p: p.amount),
        Column("batch", "The batch's number.", lambda p: p.batch.number),
        Column("paid_at", "When the batch was marked as paid, in UTC.", lambda p: p.batch.paid_at),
        Column("state", "What is known of it: open, struck, awaited, paid or seen.",
               lambda p: p.state, [(s.value, f"It {s.label}.") for s in Payment.State]),
    ], rows))


def _batch_history(study: Study) -> Table[dict[str, Any]]:
    def rows(people: People) -> Iterator[dict[str, Any]]:
        for batch in study.batches.filter(cohort__in=people.values("cohort")).order_by("number"):
            yield from (vars(batch) | entry for entry in batch.history)

    return Table("batch_history.csv", [
        Column("batch", "The batch's number.", itemgetter("number")),
        Column("kind", "approval, bonus, direct, or approved (found at the recruiter).",
               itemgetter("kind")),
        Column("act", "What was done, such as made, sent to Prolific or marked as paid.",
               itemgetter("act")),
        Column("by", "The console account.", lambda entry: name_text(entry["by"])),
        Column("at", "When, in UTC.", itemgetter("at")),
    ], rows)


def _consents(study: Study) -> Table[ConsentText]:
    return Table("consents.csv", [
        Column("consent", "The text's SHA-256.", lambda c: c.checksum),
        # A UserString gets no apostrophes before its Markdown lists, and so keeps its checksum.
        Column("text", "The overview and the consent text, as shown.",
               lambda c: UserString(c.text), is_public=True),
    ], lambda people: ConsentText.objects.filter(pk__in=people.values("consent")).order_by("pk"))


def _questionnaires(study: Study) -> Table[QuestionAnswer]:
    questions, personal = questions_of(study), set(personal_questions(study))
    remark = "Empty for a personal question once the ids are destroyed."
    return _known_to_recruiter(study, Table("questionnaires.csv", public([
        Column("questionnaire", "The questionnaire's name.", lambda a: name_text(a.questionnaire)),
        Column("question", "The question's name. The codebook has its wording.",
               lambda a: name_text(a.question),
               [(name, f"In {page}: {q.meaning()}") for (page, name), q in questions.items()]),
        Column("answer",
               "A scale's point from 1 (never reversed), an option's text, a number, or their own "
               "words. Empty if they left out an optional question. An apostrophe is put before "
               "text that a spreadsheet would take for a formula, number or date.",
               lambda a: a.answer and questions[a.questionnaire, a.question].cell(a.answer)),
        Column("trial", "The trial that the question followed, if any.", lambda a: a.trial or None),
    ]), lambda people: _rows_of(QuestionAnswer, people).iterator()),
        lambda a: (a.questionnaire, a.question) in personal, remark)
# fmt: on


def _demographics(study: Study) -> list[Table[Demographics]]:
    """Return the table of the recruiter's file, with that file's columns, if one was joined."""
    rows = Demographics.objects.filter(participant__study=study) if study.pk else []
    names = sorted({name for row in rows for name in anonymous(study, row.values)} - {_CODE.name})

    def cell(heading: str, row: Demographics) -> str | Decimal:
        # The first release stored rows as they came, so they are cleaned here too.
        text = anonymous(study, {heading: row.values.get(heading, "")})[heading]
        if re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+|,[0-9]{1,2})?", text):
            return Decimal(text.replace(",", "."))
        return text if text.isdecimal() else typed_text(text)

    columns = [Column(name, "From the recruiter's file.", partial(cell, name)) for name in names]
    table = Table("demographics.csv", columns, partial(_rows_of, Demographics))
    return [_known_to_recruiter(study, table)] if names else []
