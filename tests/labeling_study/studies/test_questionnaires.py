import json
import tomllib

import pytest
from django.core.exceptions import ValidationError
from django.urls import reverse

from labeling_study.counting.creation import create_study
from labeling_study.counting.settings import CountingFile
from labeling_study.errors import StudyError
from labeling_study.labeling.design.settings import StudyFile
from labeling_study.studies.design.protocol import protocol_of
from labeling_study.studies.design.settings_file import parse_settings, settings_text
from labeling_study.studies.flow.sequence import pages_of
from labeling_study.studies.language.active import speaking
from labeling_study.studies.language.catalogs import Language
from labeling_study.studies.models import QuestionAnswer, Study
from labeling_study.studies.privacy.erasure import withdraw
from labeling_study.studies.questionnaires.kinds import Number
from labeling_study.studies.simulation.participants import simulate
from tests.labeling_study.conftest import SHORT
from tests.labeling_study.console.tab import Tab
from tests.labeling_study.visitor import Visitor, at_once, preview

ABOUT = """
[[questionnaires]]
name = "about"
when = "before"
questions = [
  { name = "age", text = "How old are you?", kind = "number", min = 18, max = 99, whole = true },
  { name = "change", text = "By how much?", kind = "number", required = false },
  { name = "years", text = "For <b>how</b> long?", kind = "choice", options = ["1-2", "=3", 4] },
  { name = "method", text = "Anything else?", kind = "text", max_length = 20 },
]
"""
TRUST = """
[[questionnaires]]
name = "trust"
conditions = ["top1"]
questions = [
  { name = "reliable", text = "The AI was reliable.", kind = "scale", points = 7 },
  { name = "wary", text = "I was wary.", kind = "scale", reversed = true, labels = ["No", "Yes"] },
]
"""
GOOD = {"answer_age": "30", "answer_change": "-1,25", "answer_years": 2, "answer_method": "=1+1"}


def names_of_pages(visitor):
    return [page.name for page in pages_of(visitor.record)]


def test_answers_are_saved_once_exported_as_text_and_erased(make_study, export, researcher):
    study = make_study(SHORT + ABOUT + TRUST)
    visitor = preview(study, "top1")
    assert "For &lt;b&gt;how" in visitor.client.get(visitor.url).text
    at_once(*[lambda: visitor.send(page="about", **GOOD)] * 2)
    visitor.send(page="about", **GOOD | {"answer_age": "31"})
    visitor.go_to("trust").send(answer_reliable=7, answer_wary=1)
    files = export(study)
    assert [tuple(row.values())[:4] for row in files["questionnaires"]] == [
        ("PRE0001", "about", "age", "30"),
        ("PRE0001", "about", "change", "-1.25"),
        ("PRE0001", "about", "years", "'=3"),
        ("PRE0001", "about", "method", "'=1+1"),
        ("PRE0001", "trust", "reliable", "7"),
        ("PRE0001", "trust", "wary", "1"),
    ]
    (person,) = files["participants"]
    assert (person["status"], person["willingness_to_pay"], person["strategy"]) == (
        "finished",
        "",
        "",
    )
    meanings = {row["value"]: row["description"] for row in files["codebook"]}
    assert "I was wary. From 1 (No) to 5 (Yes). A reversed item" in meanings["wary"]
    last = researcher.get(reverse("participant", args=[study, "preview", 1]) + "?page=99").text
    assert '<dt>reliable</dt><dd class="lines">7<' in last
    withdraw(visitor.record)
    assert not QuestionAnswer.objects.exists()


def test_a_faulty_answer_saves_nothing_and_keeps_what_was_typed(make_study):
    visitor = Visitor(make_study(SHORT + ABOUT)).consent()
    for faulty, message in [
        ({"answer_age": "17"}, "Enter a whole number from 18 to 99."),
        ({"answer_age": "30.5"}, "Enter a whole number from 18 to 99."),
        ({"answer_age": ""}, "Enter a whole number from 18 to 99."),
        ({"answer_years": "4"}, "Choose an answer."),
        ({"answer_method": "x" * 21}, "Use at most 20 characters."),
    ]:
        html = visitor.send(**GOOD | faulty).text
        assert f"<li>{message}</li>" in html
        assert 'value="-1,25"' in html
    assert not QuestionAnswer.objects.exists()
    visitor.send(answer_age="18", answer_years=3, answer_method="\0")
    assert [a.answer for a in QuestionAnswer.objects.order_by("pk")] == ["18", "", "4", ""]


@pytest.mark.parametrize(
    ("language", "typed", "read"),
    [
        *(("en", typed, "1.5") for typed in ("1,5", "1.500", " +1.50", "１．５")),
        *(("de", typed, "1.5") for typed in ("1,500", "1.5")),
        ("de", "−1000", "-1000"),
        ("en", "-0", "0"),
        ("en", "0,125", "0.125"),
        *(("en", typed, None) for typed in ("1,500", "1e3", "NaN", "1.000,5", "9" * 13)),
        ("de", "1.500", None),
    ],
)
def test_a_number_takes_a_decimal_comma_or_point_unless_it_could_be_thousands(
    language, typed, read
):
    with speaking(Language.of(language, {})):
        field = Number(name="n", kind="number", text="?").field()
        if read is None:
            with pytest.raises(ValidationError):
                field.clean(typed)
        else:
            assert field.clean(typed) == read


def test_a_questionnaire_is_for_its_conditions_and_follows_their_block(make_study):
    assert "trust" not in names_of_pages(preview(make_study(SHORT + TRUST), "raps"))
    within = make_study(SHORT + '[study]\ndesign = "within"\n' + TRUST + ABOUT)
    names = names_of_pages(preview(within, "baseline+top1+raps+top10"))
    assert (names[0], names[names.index("trust") - 1]) == ("about", "trials-2")


def test_an_empty_list_leaves_the_survey_out_also_in_the_file_that_is_written_back(make_study):
    study = make_study("questionnaires = []\n" + SHORT)
    assert names_of_pages(preview(study, "raps"))[-2:] == ["trials-1", "complete"]
    assert tomllib.loads(settings_text(study.materials.design))["questionnaires"] == []


@pytest.mark.parametrize("model", [StudyFile, CountingFile])
def test_questionnaires_are_written_back_as_they_were_read(model):
    design = parse_settings(model, "study.toml", ABOUT.encode())
    assert parse_settings(model, "study.toml", settings_text(design).encode()) == design


def test_the_console_edits_questionnaires(make_study, researcher):
    study = make_study(SHORT + ABOUT)
    assert Tab(researcher, study).save(questionnaires__0__questions__0__max="120")
    (about,) = Study.named(study.slug).materials.design.questionnaires
    assert about.questions[0].max == 120


def test_simulated_participants_of_a_counting_study_answer_every_kind(transactional_db, export):
    config = (
        "[trials]\ncount = 1\npractice = 0\n" + ABOUT + TRUST.replace('conditions = ["top1"]', "")
    )
    study = create_study("shapes", CountingFile.model_validate(tomllib.loads(config)))
    list(simulate(study, 1))
    answers = {row["question"]: row["answer"] for row in export(study)["questionnaires"]}
    assert list(answers) == ["age", "change", "years", "method", "reliable", "wary"]
    assert all(answers.values())
    _, trust = json.loads(protocol_of(study))["settings"]["questionnaires"]
    assert (trust["questions"][1]["points"], trust["questions"][1]["reversed"]) == (5, True)


def test_a_text_question_named_strategy_fills_the_column_and_can_be_coded(
    make_study, export, researcher
):
    study = make_study(SHORT + ABOUT.replace('"method"', '"strategy"'))
    Visitor(study).consent().send(**GOOD, answer_strategy="I guessed")
    assert export(study)["participants"][0]["strategy"] == "I guessed"
    assert "I guessed" in researcher.get(f"/console/s/{study}/strategies/real/1/").text


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (TRUST.replace("top1", "top2"), 'set for "top2". Choose one of: baseline'),
        (TRUST + TRUST, 'two questionnaires are named "trust"'),
        (TRUST.replace('"wary"', '"Reliable"'), 'two questions are named "reliable"'),
        (TRUST.replace('"trust"', '"complete"'), 'another page is named "complete"'),
        (TRUST.replace('"scale", points', '"slider", points'), "questions.1: kind must be one of"),
        (TRUST.replace('"No",', '"No", "Maybe",'), "questions.2: give 2 labels or 5, not 3"),
        (TRUST.replace("points = 7", "options = []"), "questions.1.options is not a setting"),
        (TRUST.replace('"wary"', '"strategy"'), 'rename the question "strategy"'),
        (ABOUT.replace('"age"', '"willingness_to_pay"'), 'give it kind = "willingness_to_pay"'),
        (ABOUT.replace("max = 99", "max = 17"), "no whole number lies between min and max"),
        (ABOUT.replace('"=3"', '"4"'), 'two options are "4"'),
    ],
)
def test_a_faulty_questionnaire_is_refused_with_its_place(config, message):
    with pytest.raises(StudyError, match=message):
        parse_settings(StudyFile, "study.toml", config.encode())
