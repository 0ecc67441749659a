"""Coding of participants' strategies: the list of codes, each coder's codes, and agreement."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import F, Max, QuerySet

from labeling_study.errors import StudyError
from labeling_study.labeling.design.survey import STRATEGY
from labeling_study.labeling.models import Coding, StrategyCode
from labeling_study.studies.console_pages import fingerprint
from labeling_study.studies.export.tables import Column, Table, public
from labeling_study.studies.locks import locked
from labeling_study.studies.models import Participant, QuestionAnswer, Study
from spreadsheets import typed_text
from study_analysis.agreement import krippendorff_alpha

Codings = dict[int, dict[str, Coding]]
MAX_CODES = 100
STALE = (
    "Nothing was saved: this was changed in another tab, or by a colleague, after you opened the "
    "page. It now shows the latest version. Make your change again."
)


def strategies(study: Study, cohort: str) -> QuerySet[QuestionAnswer]:
    """Return what people wrote, in a fixed random order.

    Codes are added during the coding, so in the order of arrival they would tell who came first.
    """
    answers = QuestionAnswer.objects.filter(participant__study=study, participant__cohort=cohort)
    written = answers.filter(question=STRATEGY).exclude(answer="")
    return written.select_related("participant").order_by("participant__key")


def coding_version(study: Study, strategy: QuestionAnswer, coder: str) -> str:
    """Return a fingerprint of the codes on offer, and of those that this coder has given."""
    offered = study.strategy_codes.order_by("number").values_list("number", "name")
    return fingerprint([*offered], [*strategy.codings.filter(coder=coder).values_list("codes")])


def save_coding(
    study: Study, strategy: QuestionAnswer, coder: str, numbers: list[int], version: str | None
) -> None:
    """Save a coder's codes for a strategy, unless `version` shows that their page was stale."""
    # The lock keeps a code from being deleted, or the participant erased, while this is saved.
    with locked(study):
        known = set(study.strategy_codes.values_list("number", flat=True))
        if {*numbers} - known or not QuestionAnswer.objects.filter(pk=strategy.pk).exists():
            raise StudyError("Nothing was saved: a code or this strategy was deleted meanwhile.")
        own = strategy.codings.filter(coder=coder).first()
        if version not in (None, coding_version(study, strategy, coder)):
            if own and own.codes == sorted({*numbers}):
                return
            raise StudyError(STALE)
        first = set(numbers)
        if own and strategy.codings.exclude(coder=coder).exists():
            first = {*own.first_codes, *(number for number in first if number > own.codes_up_to)}
        own = own or Coding(strategy=strategy, coder=coder)
        own.codes, own.first_codes = sorted({*numbers}), sorted(first)
        own.codes_up_to = max(known, default=0)
        own.save()


def up_to_date(study: Study) -> QuerySet[Coding]:
    """Return the codings that were made with every present code on offer."""
    last = study.strategy_codes.aggregate(last=Max("number", default=0))["last"]
    return Coding.objects.filter(strategy__participant__study=study, codes_up_to__gte=last)


def code_version(code: StrategyCode) -> str:
    return fingerprint(code.name, code.description)


def save_code(study: Study, number: int | None, name: str, text: str, version: str | None) -> None:
    """Change a code's name and its describing `text`, or add a code if there is no `number`."""
    if not 0 < len(name) <= 80 or len(text) > 500 or "\0" in name + text:
        raise StudyError("Give a name of up to 80 characters, and a description of up to 500.")
    with locked(study):
        codes = study.strategy_codes
        # The second click of a double click finds its work done.
        same = codes.filter(name=name, description=text)
        if (same if number is None else same.filter(number=number)).exists():
            return
        if number is not None:
            _unchanged(study, number, version).update(name=name, description=text)
        elif codes.count() >= MAX_CODES:
            raise StudyError(f"A study can have up to {MAX_CODES} codes.")
        else:
            last = codes.aggregate(last=Max("number", default=0))["last"]
            codes.create(number=last + 1, name=name, description=text)


def _unchanged(study: Study, number: int, version: str | None) -> QuerySet[StrategyCode]:
    """Return the code with this number, if it still is as the researcher's page showed it."""
    codes = study.strategy_codes.filter(number=number)
    if not any(version in (None, code_version(code)) for code in codes):
        raise StudyError(STALE)
    return codes


def delete_code(study: Study, number: int, version: str | None = None) -> None:
    with locked(study):
        code = _unchanged(study, number, version)
        given = Coding.objects.filter(strategy__participant__study=study)
        if uses := sum(number in coding.codes + coding.first_codes for coding in given):
            raise StudyError(f"Code {number} is kept, as it is in use. Times given: {uses}.")
        code.delete()
        # The next new code may get this number again.
        last = max(study.strategy_codes.values_list("number", flat=True), default=0)
        given.filter(codes_up_to__gt=last).update(codes_up_to=last)


def codings(study: Study, cohort: str) -> Codings:
    """Return a cohort's codings, by the participant's number and then by coder."""
    found: Codings = defaultdict(dict)
    rows = Coding.objects.filter(strategy__in=strategies(study, cohort)).order_by("coder")
    for coding in rows.annotate(number=F("strategy__participant__number")):
        found[coding.number][coding.coder] = coding
    return dict(found)


def tallies(study: Study, given: Codings) -> Iterator[dict[str, Any]]:
    """Yield how many strategies were given each code, and how well the coders agree on it."""
    for code in study.strategy_codes.order_by("number"):
        read = [[c for c in of.values() if code.number <= c.codes_up_to] for of in given.values()]
        uses = sum(any(code.number in c.codes for c in unit) for unit in read)
        alpha = krippendorff_alpha([code.number in c.first_codes for c in unit] for unit in read)
        yield {"code": code, "uses": uses, "alpha": alpha}


def _given(people: QuerySet[Participant]) -> Iterator[tuple[Coding, int | None]]:
    rows = Coding.objects.filter(strategy__participant__in=people)
    rows = rows.select_related("strategy__participant")
    for coding in rows.order_by("strategy__participant_id", "coder").iterator():
        for number in sorted({*coding.codes, *coding.first_codes}) or [None]:
            yield coding, number


def tables(study: Study) -> tuple[Table[StrategyCode], Table[tuple[Coding, int | None]]]:
    codes: list[Column[StrategyCode]] = [
        Column("code", "The code's number.", lambda c: c.number),
        Column("name", "Its name.", lambda c: typed_text(c.name)),
        Column("description", "When it is given.", lambda c: typed_text(c.description)),
    ]
    given: list[Column[tuple[Coding, int | None]]] = [
        Column("participant", "Whose strategy.", lambda g: g[0].strategy.participant.code),
        Column("coder", "The console account.", lambda g: typed_text(g[0].coder)),
        Column("code", "A row for each code given. Empty if they gave none.", lambda g: g[1]),
        Column("at_first", "1 if given without seeing others.", lambda g: g[1] in g[0].first_codes),
        Column("at_last", "1 if it is given now.", lambda g: g[1] in g[0].codes),
        Column("codes_up_to", "Later codes were not yet on offer.", lambda g: g[0].codes_up_to),
    ]
    in_order = study.strategy_codes.order_by
    return (
        Table("strategy_codes.csv", public(codes), lambda _: in_order("number")),
        Table("codings.csv", public(given), _given),
    )
