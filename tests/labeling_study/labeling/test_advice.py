"""A condition's adviser, its explanations, its words and its timing."""

import re
from datetime import timedelta
from html import unescape

import pytest
from django.db.models import F
from PIL import Image

from labeling_study.errors import StudyError
from labeling_study.labeling.design.settings import read_study_file
from labeling_study.studies.design.protocol import protocol_of
from labeling_study.studies.flow.sequence import pages_of
from labeling_study.studies.tasks import task_of
from labeling_study.studies.templatetags.studies import markdown
from tests.bundles import make_advisers_bundle
from tests.labeling_study.visitor import preview

TRIALS = '[trials]\nanswer = "buttons"\ncount = 2\npractice = 0\n'
A, B = (f'[[conditions]]\nname = "{name}"\n' for name in "ab")
NONE, TOP_1 = 'display = "none"\n', 'display = "top_k"\nk = 1\n'
EXPERT = 'display = "given"\nadviser = "expert"\n'


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return make_advisers_bundle(tmp_path_factory.mktemp("advisers") / "bundle", count=8)


@pytest.fixture
def start(load_design, bundle):
    return lambda config: preview(load_design(bundle, config), "a").go_to("trials-1")


def ask(visitor, ms=1234):
    body = {"position": visitor.due["position"], "response_ms": ms}
    return visitor.api("advice", body).json()["trial"]


def let_pass(visitor, seconds):
    visitor.record.trials.update(served_at=F("served_at") - timedelta(seconds=seconds))


def test_advice_on_request_and_its_pictures_are_held_until_they_are_asked_for(start, export):
    visitor = start(f'{TRIALS}{A}{TOP_1}reveal = "request"\nexplanations = ["saliency"]')
    address = f"{visitor.url}pictures/{visitor.due['position']}/1/"
    assert (visitor.due["display"], visitor.due["explanations"]) == (None, [])
    assert visitor.client.get(address).status_code == 404
    assert len(ask(visitor)["display"]["labels"]) == 1
    assert ask(visitor, 9999) == visitor.due
    assert visitor.client.get(address).status_code == 200
    visitor.answer(0)
    assert visitor.due["display"] is None
    visitor.answer(0)
    seen = [(r["advice_shown"], r["advice_ms"]) for r in export(visitor.study)["responses"]]
    assert seen == [("1", "1234"), ("0", "")]


def test_no_advice_is_given_and_no_answer_is_taken_during_a_delay(start, export):
    visitor = start(f"{TRIALS}{A}{TOP_1}delay_seconds = 30")
    assert ask(visitor)["display"] is None
    let_pass(visitor, 25)
    assert ask(visitor)["display"] is None
    assert visitor.answer(0).status_code == 400
    let_pass(visitor, 5)
    assert ask(visitor, 30_010)["display"]
    assert visitor.answer(0).json()["trial"]["wait_ms"] == 30_000
    (row,) = export(visitor.study)["responses"]
    assert row["advice_ms"] == "30010"


def test_a_delay_starts_after_a_first_answer_which_can_t_ask_for_the_advice(start):
    visitor = start(f"{TRIALS}{A}{TOP_1}delay_seconds = 30\nfirst_answer = true")
    assert (visitor.due["held"], visitor.due["wait_ms"]) == (None, 0)
    let_pass(visitor, 60)
    assert ask(visitor)["display"] is None
    assert visitor.answer(0).json()["trial"]["held"] == "delay"
    assert ask(visitor)["display"] is None


def test_no_answer_is_taken_before_the_minimum_time(start):
    visitor = start(f"{TRIALS}minimum_seconds = 20\n{A}{NONE}")
    assert visitor.answer(0).status_code == 400
    let_pass(visitor, 20)
    assert visitor.answer(0).json()["saved"]


def test_an_abstention_lifts_the_limit_on_answers_and_is_exported(start, export):
    visitor = start(f"{TRIALS.replace('2', '8')}{A}{EXPERT}limit_answers = true")
    for _ in range(8):
        shown = visitor.due["display"]
        other = next(label for label in range(4) if label not in shown["labels"])
        assert visitor.answer(other).status_code == (200 if "abstained" in shown else 400)
        if shown["labels"]:
            assert shown["scores"] == ["70.0%"]
            visitor.answer(shown["labels"][0])
    rows = export(visitor.study)["responses"]
    found = [(r["abstained"], r["advice_shown"], r["top1_label"] == "") for r in rows]
    assert sorted(found) == [("0", "1", False)] * 6 + [("1", "0", True)] * 2


@pytest.mark.parametrize("language", ["en", "de"])
@pytest.mark.parametrize("display", [EXPERT, 'display = "set"\n', 'display = "dialogue"\n'])
def test_with_a_name_no_page_says_ai(load_design, bundle, language, display):
    named = 'adviser_name = "the <b>100% expert"\nexplanations = ["why"]\n'
    config = f'[study]\nlanguage = "{language}"\n{TRIALS}{A}{display}{named}'
    visitor, pages = preview(load_design(bundle, config), "a"), []
    for page in pages_of(visitor.record):
        html = visitor.go_to(page.name).client.get(visitor.url).text
        assert "<b>" not in html
        pages += [unescape(re.sub(r"<script.*?</script>", "", html)), str(visitor.due)]
        if page.name == "survey":
            break
    words = " ".join(pages)
    assert not re.findall(r".*(?:\bAI\b|\bKI\b|\{adviser).*", words)
    assert {"en": "The <b>100% expert can be", "de": "The <b>100% expert kann"}[language] in words


def test_each_part_calls_its_adviser_by_its_own_name(load_design, bundle):
    config = f'[study]\ndesign = "within"\n{TRIALS}{A}{TOP_1}adviser_name = "Alex"\n{B}{TOP_1}'
    visitor = preview(load_design(bundle, config), "a+b")
    titles = [visitor.go_to(f"trials-{part}").due["display"]["title"] for part in (1, 2)]
    assert titles == ["Alex’s top prediction", "The AI’s top prediction"]
    survey = visitor.go_to("survey").client.get(visitor.url).text
    assert "see Alex’s top" in survey
    assert "see the AI’s top" in survey


@pytest.mark.parametrize(
    ("condition", "is_taught"),
    [
        (TOP_1, True),
        ('display = "given"\nadviser = "panel"\n', True),
        (NONE, False),
        (f'{TOP_1}reveal = "request"', False),
        ('display = "dialogue"\nrounds = 1', False),
    ],
)
def test_the_search_from_a_prediction_is_taught_where_one_is_in_view(
    load_design, bundle, condition, is_taught
):
    visitor = preview(load_design(bundle, f"[trials]\ncount = 2\n{A}{condition}"), "a")
    visitor.go_to("practice-1")
    taught = []
    while due := visitor.due:
        taught += due["practise"]
        visitor.answer(0)
    assert taught == ["dropdown", "keyword", *["bottom_up"] * is_taught]


def test_a_stated_accuracy_is_told_and_needs_a_debriefing_unless_it_is_true(load_design, bundle):
    def debriefing(config):
        study = load_design(bundle, config)
        return study, [c.status for c in task_of(study).checklist(study) if c.title == "Debriefing"]

    false = f"{TRIALS}{A}{TOP_1}stated_accuracy = 0.99"
    study, status = debriefing(false)
    visitor = preview(study, "a").go_to("display-1")
    assert "label 99% of the time" in visitor.client.get(visitor.url).text
    assert status == ["advised"]
    assert debriefing(f'[study]\ndebriefing = "It was less."\n{false}')[1] == ["done"]
    study, _ = debriefing(f"{TRIALS}{A}{TOP_1}tell_accuracy = true")
    told = re.search(r"(\d+)% of", " ".join(task_of(study).description(study)["told"]["a"]))[1]
    assert debriefing(f"{TRIALS}{A}{TOP_1}stated_accuracy = 0.{told}")[1] == []


def test_a_set_s_stated_accuracy_is_compared_with_its_coverage(load_design, bundle):
    study = load_design(bundle, f'{TRIALS}{A}display = "set"\nstated_accuracy = 0.01')
    (condition,) = study.materials.design.conditions
    covered = [item.true_label in condition.labels(bundle, item) for item in bundle.stimuli]
    (check,) = (c for c in task_of(study).checklist(study) if c.title == "Debriefing")
    assert f"not the true one, {sum(covered) / len(covered):.0%}." in check.text
    assert "label 1% of the time" in " ".join(task_of(study).description(study)["told"]["a"])


@pytest.mark.parametrize(
    ("one", "other", "is_alike"),
    [
        (TOP_1, f'{TOP_1}adviser = "strong"\nfactors = {{ model = "b" }}', True),
        (NONE, f'{NONE}adviser = "weak"\nadviser_name = "Alex"', True),
        (TOP_1, f'{TOP_1}adviser = "weak"', False),
        (TOP_1, f'{TOP_1}adviser_name = "Alex"', False),
        (TOP_1, f'{TOP_1}reveal = "request"', False),
        (f'{NONE}explanations = ["why"]\n', f'{NONE}explanations = ["weights"]', False),
    ],
)
def test_conditions_that_look_the_same_get_a_warning(load_design, bundle, one, other, is_alike):
    study = load_design(bundle, f"{TRIALS}{A}{one}{B}{other}")
    assert ["look the same" in text for text in task_of(study).warnings(study)] == [True] * is_alike


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (f'{A}{TOP_1}adviser = "wek"', "advisers are strong, weak, expert, panel"),
        (f'{A}{TOP_1}adviser = "expert"', 'set display to "given"'),
        (f'{A}display = "given"', "the adviser has scores"),
        (f'{A}{NONE}explanations = ["map"]', '"map", but this adviser has'),
        (f'{A}{TOP_1}reveal = "request"\ndelay_seconds = 3', "leave delay_seconds out"),
        (f"{A}{NONE}delay_seconds = 3", "need advice"),
        (f'{A}display = "dialogue"\nreveal = "request"', "a dialogue can't have"),
        (f"time_limit_seconds = 3\n{A}{TOP_1}delay_seconds = 3", "must be shorter"),
        (f"time_limit_seconds = 3\nminimum_seconds = 3\n{A}{NONE}", "must be shorter"),
        (f'exposure_ms = 90\n{A}{NONE}explanations = ["saliency"]', "drawn on the item"),
        (f'{A}{NONE}factors = {{ site = "x" }}', "a column of the export"),
    ],
)
def test_what_can_t_be_shown_is_refused_with_its_cause(load_design, bundle, config, cause):
    with pytest.raises(StudyError, match=cause):
        load_design(bundle, TRIALS + config)


def test_instructions_take_their_pictures_into_the_protocol(load_design, bundle, tmp_path):
    (folder := tmp_path / "pages").mkdir()
    (folder / "map.md").write_text('![A "map"](my map.png)\n\n![Far](https://example.org/a.png)')
    (path := tmp_path / "study.toml").write_text(f'{A}{NONE}instructions = "pages/map.md"')
    with pytest.raises(StudyError, match="there is no picture"):
        read_study_file(path)
    Image.new("RGB", (3000, 20)).save(folder / "my map.png")
    text = read_study_file(path).conditions[0].instructions
    (address,) = re.findall(r'<img [^>]*src="(.*?)" alt="A &quot;map', markdown(text))
    assert markdown(text).count("<img") == 1
    study = load_design(bundle, f"{TRIALS}{A}{NONE}instructions = '''{text}'''\n{B}{TOP_1}")
    visitor = preview(study, "a").go_to("instructions-1")
    assert address in visitor.client.get(visitor.url).text
    assert address in protocol_of(study)
    assert "instructions-1" not in [page.name for page in pages_of(preview(study, "b").record)]


def test_the_review_has_the_fields_and_each_adviser_s_explanation(load_design, bundle, researcher):
    explained = 'explanations = ["saliency"]\n'
    study = load_design(bundle, f"{TRIALS}{A}{NONE}{explained}{B}{EXPERT}{explained}")
    page = researcher.get(f"/console/s/{study.slug}/review/", follow=True)
    assert "habitat: wood &amp; &lt;field&gt;" in page.text
    card = page.context["cards"][0]
    assert [*card["explanations"]] == ["saliency (strong)", "saliency (expert)"]
    (address,) = card["explanations"]["saliency (expert)"]["files"]
    file = card["candidate"].advice["expert"].explanations["saliency"].files[0]
    assert researcher.get(address).content == (bundle.folder / file).read_bytes()
    assert researcher.get(f"{address.partition('=')[0]}=manifest.json").status_code == 404
