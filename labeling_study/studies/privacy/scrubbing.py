"""Remove what would still tie a study's people to the recruiter's records once the ids are gone.

That is the order of arrival, exact times, the recruiter's bookkeeping, and typed ids and addresses.
"""

import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC
from functools import lru_cache, partial
from random import SystemRandom
from typing import Any

from django.db import models, transaction
from django.db.models import QuerySet
from django.db.models.functions import TruncDay

from labeling_study.hosting.data_folder import analysis_folder
from labeling_study.studies.export.tables import in_groups
from labeling_study.studies.models import (
    Cohort,
    Demographics,
    Event,
    PastParticipant,
    QuestionAnswer,
    Study,
)
from labeling_study.studies.payments.demographics import anonymous
from labeling_study.studies.questionnaires.answers import questions_of
from labeling_study.studies.questionnaires.kinds import Text
from spreadsheets import plain_heading

_TELLING_HEADING = re.compile(r"status|.*(timetaken|completiontime|approval|rejection|bonus).*")
# One of Prolific's ids, or enough of one to find it by.
_PROLIFIC_ID = re.compile(r"(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{12,}", re.IGNORECASE)
_EMAIL_ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+")
# An id may have signs in it, or be joined by one to another word.
_WORDS = re.compile(r"[^\W_]+(?:[_.@-]+[^\W_]+)*"), re.compile(r"[^\W_]+")


def scrub(study: Study, digests: Mapping[int, str]) -> None:
    """Scrub the real participants' rows, a few people at a time so that others can save answers.

    `digests` has the digest of each person's id, by their primary key, if the id was still known.
    """
    past = set(PastParticipant.objects.values_list("pk", flat=True))

    @lru_cache(4096)
    def scrubbed(person: int, text: str, is_prose: bool = False) -> str:
        def unless_id(match: re.Match[str]) -> str:
            word, digest = match[0], study.digest(match[0])
            is_theirs = digest == digests[person] if person in digests else digest in past
            # A short number equals an id by chance, as an age equals a lab's running number.
            is_sure = len(word) >= (4 if word.isdecimal() else 2)
            is_in_own_words = is_prose and person in digests and word != text
            return "" if is_theirs and (is_sure or is_in_own_words) else word

        text = _PROLIFIC_ID.sub("", text)
        for words in _WORDS:
            text = words.sub(unless_id, text)
        return _EMAIL_ADDRESS.sub("", text) if is_prose else text

    def scrubbed_values(person: int, values: dict[str, Any]) -> dict[str, Any]:
        return {k: scrubbed(person, v) if isinstance(v, str) else v for k, v in values.items()}

    def scrubbed_row(person: int, row: dict[str, str]) -> dict[str, str]:
        # The first release stored the recruiter's exact times.
        row = scrubbed_values(person, anonymous(study, row))
        return row | {name: "" for name in row if _TELLING_HEADING.fullmatch(plain_heading(name))}

    real, in_prose = study.real_participants, partial(scrubbed, is_prose=True)
    _rewrite(real, "exclusion_reason", in_prose, "pk")
    for (page, name), question in questions_of(study).items():
        answers = QuestionAnswer.objects.filter(questionnaire=page, question=name)
        answers = answers.filter(participant__in=real)
        given = answers.exclude(answer="").values_list("participant", "answer")
        are_ids = [study.digest(answer) == digests.get(person) for person, answer in given]
        # A question that most people answer with their id asks for it, however short it is.
        if sum(are_ids) > max(1, len(are_ids) / 2):
            answers.update(answer="")
        _rewrite(answers, "answer", in_prose if isinstance(question, Text) else scrubbed)
    for people in in_groups(real):
        with transaction.atomic():
            _rewrite(Event.objects.filter(participant__in=people), "detail", scrubbed_values)
            _rewrite(Demographics.objects.filter(participant__in=people), "values", scrubbed_row)
            for model, path in _own_rows(real.model, "pk"):
                times = (f.name for f in model._meta.fields if isinstance(f, models.DateTimeField))
                if dates := {name: TruncDay(name, tzinfo=UTC) for name in times}:
                    model._default_manager.filter(**{f"{path}__in": people}).update(**dates)
    shutil.rmtree(analysis_folder(study.token, Cohort.REAL), ignore_errors=True)


def shuffle_pseudonyms(study: Study) -> None:
    """Give people new pseudonyms in a random order.

    The new ones follow the old, so that an old one in someone's notes never means another person.
    """
    numbers = list(study.real_participants.values_list("number", flat=True))
    SystemRandom().shuffle(numbers)
    for new, old in enumerate(numbers, max(numbers, default=0) // 1000 * 1000 + 1001):
        study.real_participants.filter(number=old).update(number=new)


def _rewrite(
    rows: QuerySet[Any], field: str, change: Callable[[int, Any], Any], path: str = "participant"
) -> None:
    for pk, person, value in rows.values_list("pk", path, field):
        if (changed := change(person, value)) != value:
            rows.filter(pk=pk).update(**{field: changed})


def _own_rows(model: type[models.Model], path: str) -> Iterator[tuple[type[models.Model], str]]:
    """Yield each model whose rows are deleted with a participant, and its path to their key."""
    yield model, path
    for relation in model._meta.related_objects:
        if relation.on_delete is models.CASCADE:
            yield from _own_rows(relation.related_model, f"{relation.field.name}__{path}")
